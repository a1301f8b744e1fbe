"""Chunks in, events out."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from dataclasses import is_dataclass
from itertools import islice
from types import GeneratorType
from typing import Any

from ipystream.adapters import read_chunk
from ipystream.adapters.failures import is_failure, provider_error, reports_error
from ipystream.adapters.fields import string
from ipystream.adapters.stream import StreamState
from ipystream.model.errors import ProviderError
from ipystream.model.events import Event, Finish, HistoryItem, Image, Text, ToolCall, ToolResult
from ipystream.transport.body import Body, Bytes, Raw
from ipystream.transport.sse import Message

_KEEP_ALIVES = ("ping", "keepalive")


class Decoder:
    """Reads one display's chunks, which may come from several responses and providers.

    `own_adapter` is the user's `adapter=`, which sees each chunk first.
    """

    def __init__(self, own_adapter: Callable[[Any], object] | None = None) -> None:
        self.has_refused = False
        """Whether the last chunk was of an unknown type, and none of it was read."""
        self._own_adapter = own_adapter
        self._state = StreamState()
        self._own_kinds: set[type] = set()  # of the events that no adapter made
        self._has_history = False
        self._body: Body | None = None
        self._is_http_body = False
        self._body_is_providers = False

    @property
    def holds_text(self) -> bool:
        """Whether a `str` must pass through here: the first, or one that would overtake a body."""
        return self._body is not None or Text not in self._own_kinds

    def decode(self, chunk: object) -> Iterator[Event]:
        """Yield the chunk's events. An error in it is raised after the events before it."""
        self.has_refused = False
        try:
            adapted = self._adapted(chunk)
            for each in adapted:
                if not (yield from self._decode(each)):
                    self.has_refused = len(adapted) == 1
                    raise self._unknown(each)
        except ProviderError:
            # The error is the ending: no missing finish or rest of the body is left to report.
            self._body = None
            self._state.abandon()
            yield from self._state.take()
            raise

    def close(self) -> Iterator[Event]:
        """Yield what is held, and `Finish(None)` if a response ended without its finish event."""
        yield from self._end_body()
        self._state.end()
        if self._own_kinds & {ToolCall, ToolResult, Image}:
            self._state.rule_out_history("it holds tool events or images that no provider sent")
        elif Text in self._own_kinds and (self._has_history or self._state.adapter):
            self._state.rule_out_history("it mixes a provider's answer with other text")
        yield from self._state.take()

    def _adapted(self, chunk: object) -> Sequence[object]:
        """Return what the user's adapter makes of a chunk."""
        if isinstance(chunk, Raw) and chunk.opens:
            self._is_http_body = chunk.opens != "unknown"
        if self._own_adapter is None or (isinstance(chunk, Raw) and self._is_http_body):
            return (chunk,)  # the adapter gets such a body's messages instead
        given = chunk.data if isinstance(chunk, Raw) else chunk
        made = self._own_adapter(given)
        return (chunk,) if made is given and made is not None else _as_list(made)

    def _decode(self, chunk: object) -> Generator[Event, None, bool]:
        """Yield the chunk's events, and return whether its type is known."""
        if isinstance(chunk, Raw | Bytes):
            data, media = chunk if isinstance(chunk, Raw) else (chunk, None)
            if media or self._body is None:
                yield from self._end_body()
                self._body = Body(media or "unknown")
            yield from self._read_body(self._body.feed(data))
            return True
        if self._body is not None:
            if isinstance(chunk, str) and not chunk:  # between two events, from iter_lines()
                return True
            yield from self._end_body()
        return (yield from self._read_object(chunk))

    def _read_object(self, chunk: object) -> Generator[Event, None, bool]:
        if isinstance(chunk, str):
            yield from self._read_own(Text(str(chunk)))
        elif isinstance(chunk, Event):
            yield from self._read_own(chunk)
        else:
            return (yield from self._read_provider(chunk)) or self._is_empty(chunk)
        return True

    def _read_own(self, event: Event) -> Iterator[Event]:
        """Pass on an event that no adapter made."""
        if isinstance(event, Finish):
            if self._state.unnamed.is_open and not event.speaker:
                self._state.rule_out_history("a response was ended before its own finish event")
            (self._state.speaker(event.speaker) if event.speaker else self._state).abandon()
            yield from self._state.take()
        elif isinstance(event, HistoryItem):  # from a recording, in which it tells what came before
            self._has_history, self._own_kinds = True, set()
        elif not isinstance(event, Text) or event.text:
            self._own_kinds.add(type(event))
        if isinstance(event, ToolCall) and not event.id:
            calls = self._state.speaker(event.speaker).calls
            event = calls.add(None, "", event.name, event.arguments)
        yield event

    def _read_provider(self, chunk: object) -> Generator[Event, None, bool]:
        """Yield the chunk's events, and return whether it had a provider's shape."""
        is_known = read_chunk(chunk, self._state.unnamed)
        is_inside = self._state.unnamed.is_open or self._body_is_providers
        if not is_known and (is_failure(chunk) or (is_inside and reports_error(chunk))):
            raise provider_error(chunk)
        yield from self._state.take()
        return is_known

    def _is_empty(self, chunk: object) -> bool:
        """Say whether a chunk that no adapter claims is sure to hold nothing to show."""
        kind = string(chunk, "type")
        is_bare = bool(kind) and isinstance(chunk, dict) and len(chunk) == 1
        return kind in _KEEP_ALIVES or (is_bare and self._state.unnamed.is_open)

    def _end_body(self) -> Iterator[Event]:
        body, self._body = self._body, None
        if body is not None:
            yield from self._read_body(body.close())
        self._body_is_providers = False

    def _read_body(self, pieces: Iterable[str | Message]) -> Iterator[Event]:
        for piece in pieces:
            if isinstance(piece, str):
                yield from self._read_own(Text(piece))
            elif piece.kind == "done":
                self._state.end()
                yield from self._state.take()
            elif piece.event == "error":
                raise provider_error(piece.value or piece.text)
            elif self._own_adapter and self._is_http_body and piece.kind in ("json", "data"):
                value = piece.value if piece.kind == "json" else piece.text
                for each in _as_list(self._own_adapter(value)):
                    if not (yield from self._read_object(each)):
                        raise self._unknown(each)
            elif (yield from self._read_provider(piece.value)):
                self._body_is_providers = True
            else:
                yield from self._read_unknown(piece)

    def _read_unknown(self, message: Message) -> Iterator[Event]:
        """Inside a provider's response, this is one of its own events. Elsewhere it is content."""
        if self._body_is_providers and message.kind == "damaged":
            # Not quoted: it would be a fragment of text that no filter could judge.
            raise ProviderError("the stream holds an event that is not valid JSON")
        if self._body_is_providers and (self._state.unnamed.is_open or message.kind == "cut"):
            return
        if message.event not in _KEEP_ALIVES and not self._is_empty(message.value):
            yield from self._read_own(Text(message.text + "\n" * (message.kind == "json")))

    def _unknown(self, chunk: object) -> TypeError:
        if self._own_adapter:
            return TypeError(
                f"adapter= gave a chunk of type {_describe(chunk)}: it must give None, text,"
                " an ipystream event, a known client's chunk, or a list of them"
            )
        return TypeError(
            f"cannot stream a chunk of type {_describe(chunk)}: a chunk is str, bytes, an ipystream"
            " event, or what an LLM client's stream yields. To read it, pass adapter=, a function"
            " that turns such a chunk into text or events"
            + ". If each chunk is the whole value so far, pass snapshots=True"
            * _is_value(chunk)
        )


def _as_list(made: object) -> Sequence[object]:
    chunks = list(made) if isinstance(made, list | GeneratorType) else [made]
    return [chunk for chunk in chunks if chunk is not None]


def _is_value(chunk: object) -> bool:
    return isinstance(chunk, Mapping | list) or hasattr(chunk, "model_dump") or is_dataclass(chunk)


def _describe(chunk: object) -> str:
    """Name a chunk's shape, and none of its content."""
    is_mapping = isinstance(chunk, Mapping)
    fields = chunk if isinstance(chunk, Mapping) else getattr(chunk, "__dict__", ())
    names = [name for name in islice(fields, 8) if not str(name).startswith("_")]
    return type(chunk).__name__ + f" with the {'keys' if is_mapping else 'fields'} {names}" * bool(
        names
    )
