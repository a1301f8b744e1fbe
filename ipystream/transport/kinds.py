"""What kind of source an object is."""

from __future__ import annotations

import inspect
import os
from collections.abc import Collection, Mapping
from typing import Any

from ipystream.adapters import adapter_of, as_message, stream_of
from ipystream.model.events import Event
from ipystream.transport import http
from ipystream.transport.body import Bytes, Raw

_PLAIN_CHUNK = (str, Mapping, Bytes, Event, Raw)


def is_chunk(value: object) -> bool:
    """Say whether this is one chunk or finished response, and not a stream of them."""
    if stream_of(value) is not None:
        return False
    if isinstance(value, _PLAIN_CHUNK):
        return True
    if isinstance(value, list | tuple):  # ["user", " says"] is a source of two chunks
        return adapter_of(value) is not None
    # Asking an HTTP response for its content would read it.
    return not http.is_response(value) and _is_from_client(value)


def is_conversation(source: object) -> bool:
    """Say whether this is a list that starts with messages, such as `[question, stream]`."""
    while isinstance(source, list | tuple) and source:
        source = source[0]
        if as_message(source) is not None:
            return True
    return False


def is_exchange(source: Any) -> bool:
    """Say whether this is a conversation with a stream or a response in it, and so no records."""
    return is_conversation(source) and any(is_nested(each) or adapter_of(each) for each in source)


def _is_from_client(value: object) -> bool:
    return adapter_of(value) is not None or as_message(value) is not None


def is_async(source: Any) -> bool:
    """Say whether the source needs an event loop.

    One that can be read both ways does not, unless its `asynchronous` is true (see `replay`).
    """
    if (held := stream_of(source)) is not None:
        return is_async(held)
    if http.is_response(source):
        return http.is_async(source)
    if is_chunk(source):
        return False
    if is_conversation(source):
        return any(is_nested(each) and is_async(each) for each in source)
    if hasattr(source, "__iter__"):
        # A future iterates too, but only for `yield from`.
        return inspect.isawaitable(source) or getattr(source, "asynchronous", None) is True
    return inspect.isawaitable(source) or any(
        hasattr(source, name) for name in ("__aiter__", "__aenter__")
    )


def check_source(source: object) -> None:
    """Raise a `TypeError` that says what to pass, if this cannot be streamed."""
    if _is_readable(source) or is_chunk(source) or stream_of(source) is not None:
        return
    raise TypeError(f"cannot stream {_advice(source)}")


def is_nested(value: object) -> bool:
    """Say whether something that a source yielded is a whole stream, and not one chunk."""
    if stream_of(value) is not None:
        return True
    if isinstance(value, _PLAIN_CHUNK) or not _is_readable(value) or is_chunk(value):
        return False
    if isinstance(value, list | tuple):  # a client's chunks, kept from an earlier call
        return bool(value) and (isinstance(value[0], Event) or _is_from_client(value[0]))
    return not isinstance(value, Collection)


def is_manager(source: object, enter: str) -> bool:
    """Say whether the stream is what entering `source` returns."""
    is_stream = hasattr(source, "__iter__") or hasattr(source, "__aiter__")
    return hasattr(source, enter) and not (is_stream or http.is_response(source))


def _is_readable(source: object) -> bool:
    # A pydantic model iterates over its fields, and a path was a context manager until 3.13.
    if hasattr(source, "model_dump") or isinstance(source, type | os.PathLike):
        return False
    ways = ("__iter__", "__aiter__", "__enter__", "__aenter__")
    return (
        any(hasattr(source, name) for name in ways)
        or inspect.isawaitable(source)
        or http.is_response(source)
    )


def _advice(source: object) -> str:
    name = getattr(source, "__name__", "source")
    if inspect.isgeneratorfunction(source) or inspect.isasyncgenfunction(source):
        return f"the generator function {name}: call it, and pass {name}()"
    if inspect.isroutine(source):
        return f"the function {name}: call it, and pass what {name}() returns"
    if isinstance(source, os.PathLike):
        return "a path: pass open(path) for its text, or replay(path) for a recording"
    return (
        f"an object of type {type(source).__name__}: pass an LLM client's stream,"
        " an iterable of str or bytes, a str, or an open file"
    )
