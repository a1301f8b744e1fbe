"""Chunks in, events out."""

from __future__ import annotations

from collections.abc import Generator, Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import islice

from ipystream.adapters import adapter_of
from ipystream.adapters.failures import is_failure, provider_error
from ipystream.adapters.fields import string
from ipystream.adapters.response import ResponseState
from ipystream.model.errors import ProviderError
from ipystream.model.events import Event, Finish, Text, ToolCall
from ipystream.transport.body import Body, Bytes, Raw
from ipystream.transport.sse import Message

_KEEP_ALIVES = ("ping", "keepalive")
_SDKS = ("openai", "anthropic")


class Decoder:
    """Reads one display's chunks, which may come from several responses and providers."""

    def __init__(self) -> None:
        self._state = ResponseState()
        self._body: Body | None = None

    @property
    def is_reading_bytes(self) -> bool:
        """Whether a `str` must pass through here, so as not to overtake what is held."""
        return self._body is not None

    def decode(self, chunk: object) -> Iterator[Event]:
        """Yield the chunk's events. An error in it is raised after the events before it."""
        try:
            yield from self._decode(chunk)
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
        yield from self._state.take()

    def _decode(self, chunk: object) -> Iterator[Event]:
        if isinstance(chunk, Raw | Bytes):
            data, media = chunk if isinstance(chunk, Raw) else (chunk, None)
            if media or self._body is None:
                yield from self._end_body()
                self._body = Body(media or "unknown")
            yield from self._read_body(self._body.feed(data))
            return
        if self._body is not None:
            if chunk == "":  # the blank line between two events, from iter_lines()
                return
            yield from self._end_body()
        if isinstance(chunk, str):
            yield Text(str(chunk))
        elif isinstance(chunk, Event):
            yield self._own(chunk)
        elif not (yield from self._read_provider(chunk)) and not self._is_skippable(chunk):
            raise TypeError(
                f"cannot stream a chunk of type {_describe(chunk)}: a chunk is str, bytes,"
                " an ipystream event, or what an LLM client's stream yields"
            )

    def _own(self, event: Event) -> Event:
        if isinstance(event, Finish):
            self._state.abandon()
        elif isinstance(event, ToolCall) and not event.id:
            return replace(
                event, id=self._state.calls.add(None, "", event.name, event.arguments).id
            )
        return event

    def _read_provider(self, chunk: object) -> Generator[Event, None, bool]:
        """Yield the chunk's events, and return whether it had a provider's shape."""
        adapter = adapter_of(chunk)
        if adapter:
            adapter.read(chunk, self._state)
        elif is_failure(chunk):
            raise provider_error(chunk)
        yield from self._state.take()
        return adapter is not None

    def _is_skippable(self, chunk: object) -> bool:
        """Say whether this is an event of a known SDK that holds nothing to show."""
        kind = string(chunk, "type") or string(chunk, "object")
        is_known = self._state.adapter or type(chunk).__module__.partition(".")[0] in _SDKS
        return kind in _KEEP_ALIVES or bool(kind and is_known)

    def _end_body(self) -> Iterator[Event]:
        body, self._body = self._body, None
        if body is not None:
            yield from self._read_body(body.close())

    def _read_body(self, pieces: Iterable[str | Message]) -> Iterator[Event]:
        for piece in pieces:
            if isinstance(piece, str):
                yield Text(piece)
            elif piece.kind == "done":
                self._state.end()
                yield from self._state.take()
            elif piece.event == "error":
                raise provider_error(piece.value or piece.text)
            elif not (yield from self._read_provider(piece.value)):
                yield from self._read_unknown(piece)

    def _read_unknown(self, message: Message) -> Iterator[Event]:
        """In a provider's stream, this is an event to skip. In any other it is the content."""
        if message.kind == "stray" and not self._state.is_open:
            yield Text(message.text)
        elif self._state.adapter:
            if message.kind == "damaged":
                # Not quoted: it would be a fragment of text that no filter could judge.
                raise ProviderError("the stream holds an event that is not valid JSON")
        elif message.event not in _KEEP_ALIVES and not self._is_skippable(message.value):
            yield Text(message.text + "\n" * (message.kind == "json"))


def _describe(chunk: object) -> str:
    name = type(chunk).__name__
    return f"{name} with the keys {list(islice(chunk, 6))}" if isinstance(chunk, Mapping) else name
