"""What every entry point does first: check the source, and make its stream."""

from __future__ import annotations

import inspect
import os
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any, TypeGuard

from ipystream.display.live import LiveStream
from ipystream.model.options import Options
from ipystream.transport import check_source, close_unread, is_async
from ipystream.views.base import View

CachePath = str | os.PathLike[str] | None


def is_function(source: object) -> TypeGuard[Callable[[], object]]:
    """Say whether the source is to be called for its stream."""
    try:
        check_source(source)
    except TypeError:
        if callable(source) and not isinstance(source, type):
            return True
        raise
    return False


def is_async_function(source: object) -> bool:
    return inspect.iscoroutinefunction(source) or inspect.isasyncgenfunction(source)


def opened(source: object) -> object:
    """Return the source, or what it returns if it is a function."""
    __tracebackhide__ = True
    if not is_function(source):
        return source
    stream = source()
    try:
        check_source(stream)
    except TypeError as error:
        raise TypeError(f"the source function must return a stream; {error}") from None
    return stream


def opened_when_read(function: object, advice: str) -> Iterator[object]:
    """Return a source that calls the function on the thread that reads it.

    `advice` says what to do if the function's stream turns out to be async.
    """
    stream: Any = opened(function)
    if is_async(stream):
        close_unread(stream)
        raise TypeError(f"this source is async: {advice}")
    is_list = isinstance(stream, Collection) and not isinstance(stream, str | bytes | Mapping)
    yield iter(stream) if is_list else stream


def check_cached(source: object) -> None:
    if not is_function(source):
        raise TypeError(
            "cache= needs a function that makes the stream, such as lambda: ask(...), not"
            f" {type(source).__name__}: once a stream exists, its request is already paid for"
        )


def open_stream(
    source: object, options: Options, make_view: Callable[[], View], cache: CachePath = None
) -> tuple[LiveStream, object]:
    """Return a stream, and the source that is still to be read into it."""
    is_function(source)  # raises for what is no source at all
    if cache is None:
        return LiveStream(options, make_view()), source

    from ipystream.display.cached import SavedStream, SavingStream
    from ipystream.recording.cache import CacheFile

    check_cached(source)
    file = CacheFile(cache)
    entries = file.read()
    if entries is None:
        return SavingStream(options, make_view(), file), source
    nothing = _nothing if is_async_function(source) else ()
    return SavedStream(options, make_view(), file.name, entries), nothing


async def _nothing() -> tuple[()]:
    return ()
