"""Turns a display's chunks into events.

    chunk -> the user's `adapter=` -> snapshots -> a raw stream's messages -> a client's adapter

The chunks may come from several responses and providers.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import islice
from types import GeneratorType
from typing import Any

from ipystream.adapters import adapter_of, as_message, message_reader, read_chunk
from ipystream.adapters.failures import is_failure, provider_error, reports_error
from ipystream.adapters.fields import fields_of, string
from ipystream.adapters.response import StreamState
from ipystream.model.errors import ProviderError
from ipystream.model.events import (
    Event,
    Finish,
    HistoryItem,
    Image,
    Text,
    Token,
    ToolCall,
    ToolResult,
    Turn,
)
from ipystream.model.options import Options
from ipystream.model.values import as_text, has_fields
from ipystream.pipeline.snapshots import Snapshots
from ipystream.transport.body import Body, Bytes, Raw
from ipystream.transport.sse import Message

_KEEP_ALIVES = ("ping", "keepalive")


class Decoder:
    def __init__(self, options: Options) -> None:
        self.refusal: TypeError | None = None
        """The error for the last chunk of an unknown type, if none of that chunk was read."""
        self._options = options
        self._own_adapter = options.adapter
        self._snapshots = Snapshots() if options.snapshots else None
        self._converts = bool(options.adapter or options.snapshots)
        self.are_records: bool | None = None if _may_be_table(options) else False
        """Whether dicts and models are a table's records. The first such chunk decides."""
        self._state = StreamState()
        self._own_kinds: set[type] = set()  # of the events that no adapter made
        self._has_history = False
        self._role = "assistant"
        self._has_prompt = False
        self.follows_message = False
        """Whether the last chunk was a message of a conversation, and not a lone answer."""
        self._body: Body | None = None
        self._is_http_body = False
        self._is_provider_body = False

    @property
    def model(self) -> Any:
        """The last snapshot, if it is a Pydantic model."""
        return self._snapshots.model if self._snapshots else None

    @property
    def passes_text(self) -> bool:
        """Whether the next `str` would only become a `Text`, and so need not come through here."""
        return not self._converts and self._body is None and Text in self._own_kinds

    def decode(self, chunk: object) -> Iterator[Event]:
        """Yield the chunk's events. An error in it is raised after the events before it."""
        try:
            chunks = [each for made in self._adapted(chunk) for each in self._flattened(made)]
            for each in chunks:
                if not self._read(each):
                    error = self._unknown(each)
                    self.refusal = error if len(chunks) == 1 else None
                    raise error
                yield from self._state.take()
        except ProviderError:
            # The error is the ending: no missing finish or rest of the body is left to report.
            self._body = None
            self._state.abandon()
            raise
        finally:
            yield from self._state.take()

    def close(self, *, cut: bool) -> Iterator[Event]:
        """Yield what is held, and `Finish(None)` if a response ended without its finish event."""
        try:
            self._end_body()
            self._end_turn()
        finally:
            yield from self._state.take()
        yield from self._snapshots.close(cut=cut) if self._snapshots else ()

    def note_tool(self, event: ToolCall | ToolResult) -> None:
        """Learn of a tool event that did not come through here, such as a call written as text."""
        if isinstance(event, ToolResult):
            self._state.ledger.answer(event.id, event.speaker)
        elif event.name:
            self._state.ledger.expect(event)

    def _end_turn(self) -> None:
        state = self._state
        state.end()
        state.ledger.end_round()
        if self._own_kinds & {ToolCall, ToolResult, Image}:
            state.rule_out_history("it holds tool events or images that no provider sent")
        elif Text in self._own_kinds and (self._has_history or state.adapter):
            state.rule_out_history("it mixes a provider's answer with other text")
        self._own_kinds, self._has_history, state.adapter = set(), False, None

    def _flattened(self, chunk: object) -> list[object]:
        """Return the items of a list of messages, or else the chunk alone."""
        if not isinstance(chunk, list | tuple) or as_message(chunk) or adapter_of(chunk):
            return [chunk]
        chunks = [each for item in chunk for each in self._flattened(item)]
        if any(map(adapter_of, chunks)):
            self.are_records = self.are_records or False
        elif chunks and not any(as_message(each) is not None for each in chunks):
            return [chunk]
        return chunks

    def _adapted(self, chunk: object) -> list[object]:
        if isinstance(chunk, Raw) and chunk.opens:
            self._is_http_body = chunk.opens != "unknown"
        if not self._converts or (isinstance(chunk, Raw) and self._is_http_body):
            return [chunk]  # of such a body, the messages are converted instead
        given = chunk.data if isinstance(chunk, Raw) else chunk
        made = self._converted(given)
        # A piece of a raw stream that comes back unchanged is still one.
        return [chunk] if len(made) == 1 and made[0] is given else made

    def _converted(self, chunk: object) -> list[object]:
        """Return what `adapter=` and `snapshots=` make of a chunk."""
        chunks = [chunk]
        if self._own_adapter:
            made = self._own_adapter(chunk)
            chunks = list(made) if isinstance(made, list | GeneratorType) else [made]
        if self._snapshots:
            return [each for one in chunks for each in self._snapshots.read(one)]
        return chunks

    def _read(self, chunk: object) -> bool:
        """Read a chunk, and say whether its type is known."""
        if isinstance(chunk, Raw | Bytes):
            data, media = chunk if isinstance(chunk, Raw) else (chunk, None)
            if media or self._body is None:
                self._end_body()
                self._body = Body(media or "unknown")
            self._read_body(self._body.feed(data))
            return True
        if self._body is not None:
            # `iter_lines()` yields an empty string between two events.
            if chunk is None or (isinstance(chunk, str) and not chunk):
                return True
            self._end_body()
        return self._read_object(chunk)

    def _read_object(self, chunk: object) -> bool:
        follows_message, self.follows_message = self.follows_message, False
        if isinstance(chunk, str):
            self._read_own(Text(str(chunk)))
        elif isinstance(chunk, Event):
            self._read_own(chunk)
        elif self._is_record(chunk):
            self._read_own(Text(as_text(chunk) + "\n"))
        elif (message := as_message(chunk)) is not None:
            self._read_message(message)
        elif follows_message and _is_unknown_item(chunk):
            self._read_message(chunk)
        elif chunk is not None:  # `delta.content` is None in a chunk with no text
            return self._read_provider(chunk) or self._is_empty(chunk)
        return True

    def _is_record(self, chunk: object) -> bool:
        if self.are_records is False or not has_fields(chunk):
            return False
        if self.are_records is None:
            is_turn = as_message(chunk) is not None and not _describes_messages(self._options)
            self.are_records = adapter_of(chunk) is None and not is_turn
        return self.are_records

    def _read_message(self, message: object) -> None:
        reader, state = message_reader(), self._state.unnamed
        if not reader.continues(message, state):
            self._end_turn()
        reader.read(message, state)
        self._has_history |= bool(state.paused)
        self._has_prompt |= reader.role_of(message) not in ("assistant", "tool")
        self.follows_message = self._has_prompt

    def _read_own(self, event: Event) -> None:
        """Pass on an event that no adapter made."""
        state = self._state
        if isinstance(event, Finish):
            if state.unnamed.is_open and not event.speaker:
                state.rule_out_history("a response was ended before its own finish event")
            (state.speaker(event.speaker) if event.speaker else state).abandon()
        elif isinstance(event, Turn):
            if self._role != "assistant":  # a recording's attachments and results are no answer
                self._own_kinds.clear()
            self._end_turn()
            self._role, self.are_records = event.role, self.are_records or False
            self.follows_message = True
        elif isinstance(event, HistoryItem):  # a recording's, which covers the events before it
            self._has_history, self._own_kinds = True, set()
        elif isinstance(event, Text | Token):
            if event.text:
                self._own_kinds.add(Text)
        else:
            self._own_kinds.add(type(event))
        if isinstance(event, ToolCall) and not event.id:
            event = state.speaker(event.speaker).calls.add(None, "", event.name, event.arguments)
        elif isinstance(event, ToolCall | ToolResult):
            event = state.ledger.attributed(event)
        state.events.append(event)

    def _read_provider(self, chunk: object) -> bool:
        """Read a chunk, and say whether it had a provider's shape."""
        is_known = read_chunk(chunk, self._state.unnamed)
        is_inside = self._state.unnamed.is_open or self._is_provider_body
        if not is_known and (is_failure(chunk) or (is_inside and reports_error(chunk))):
            raise provider_error(chunk)
        return is_known

    def _is_empty(self, chunk: object) -> bool:
        """Say whether a chunk that no adapter claims is sure to hold nothing to show."""
        kind = string(chunk, "type")
        is_bare = bool(kind) and isinstance(chunk, dict) and len(chunk) == 1
        return kind in _KEEP_ALIVES or (is_bare and self._state.unnamed.is_open)

    def _end_body(self) -> None:
        body, self._body = self._body, None
        if body is not None:
            self._read_body(body.close())
        self._is_provider_body = False

    def _read_body(self, pieces: Iterable[str | Message]) -> None:
        for piece in pieces:
            if isinstance(piece, str):
                self._read_own(Text(piece))
            elif piece.kind == "done":
                self._state.end()
            elif piece.event == "error":
                raise provider_error(piece.value or piece.text)
            elif self._converts and self._is_http_body and piece.kind in ("json", "data"):
                for each in self._converted(piece.value if piece.kind == "json" else piece.text):
                    if not self._read_object(each):
                        raise self._unknown(each)
            elif self._read_provider(piece.value):
                self._is_provider_body = True
            else:
                self._read_unknown(piece)

    def _read_unknown(self, message: Message) -> None:
        """Inside a provider's response, this is one of its own events. Elsewhere it is content."""
        if self._is_provider_body and message.kind == "damaged":
            # Not quoted: it would be a fragment of text that no filter could judge.
            raise ProviderError("the stream holds an event that is not valid JSON")
        if self._is_provider_body and (self._state.unnamed.is_open or message.kind == "cut"):
            return
        if message.event not in _KEEP_ALIVES and not self._is_empty(message.value):
            self._read_own(Text(message.text + ("\n" if message.kind == "json" else "")))

    def _unknown(self, chunk: object) -> TypeError:
        if self._own_adapter:
            return TypeError(
                f"adapter= gave a chunk of type {_describe(chunk)}: it must give None, text,"
                " an ipystream event, a known client's chunk, or a list of them"
            )
        message = (
            f"cannot stream a chunk of type {_describe(chunk)}: a chunk is str, bytes, an ipystream"
            " event, a message, or what an LLM client's stream yields. To read it, pass adapter=,"
            " a function that turns such a chunk into text or events"
        )
        if has_fields(chunk) or isinstance(chunk, list):
            message += ". If each chunk is the whole value so far, pass snapshots=True"
        return TypeError(message)


def _may_be_table(options: Options) -> bool:
    return options.format == "table" or (options.format == "auto" and options.schema is not None)


def _describes_messages(options: Options) -> bool:
    """Say whether records that look like messages are what the options ask for."""
    if options.format == "table":
        return True
    from pydantic import TypeAdapter

    with suppress(Exception):  # a type need not have a JSON Schema
        described = as_text(TypeAdapter(options.schema).json_schema())
        return '"role"' in described and '"content"' in described
    return False


def _is_unknown_item(chunk: object) -> bool:
    """A history for OpenAI's Responses API may hold new kinds of item, which have no role."""
    return bool(string(chunk, "type") and string(chunk, "id")) and adapter_of(chunk) is None


def _describe(chunk: object) -> str:
    """Name a chunk's shape, and none of its content."""
    noun = "keys" if isinstance(chunk, Mapping) else "fields"
    names = [name for name in islice(fields_of(chunk), 8) if not str(name).startswith("_")]
    return type(chunk).__name__ + (f" with the {noun} {names}" if names else "")
