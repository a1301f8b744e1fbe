"""Cuts server-sent events and NDJSON into messages.

`iter_lines()` hands over lines without their ends, and `iter_bytes()` pieces that end anywhere.
One grammar reads both, because it does not rely on line ends:

- A JSON object, bare or after `data:`, ends at its closing brace. It is damaged if a line ends
  inside one of its strings, or if a blank line or another object comes first.
- Any other line ends at a line end. Until the stream has shown that it has line ends, one also
  ends where `data: {` or `data: [DONE]` begins.
"""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

from ipystream.model.errors import ProviderError
from ipystream.model.json_strings import JsonNesting
from ipystream.model.patterns import pattern

LONGEST_MESSAGE = 64_000_000

_OBJECT_STARTS = ("data: {", "data:{", "{", "[{", ",{")  # the last two: Gemini's streamed array
_DONE = ("data: [DONE]", "data:[DONE]")
_STARTS = _OBJECT_STARTS + _DONE
_LOOKAHEAD = max(map(len, _STARTS))
_SILENT_FIELDS = ("", "id", "retry")

_SPACE = pattern(r"\s*")
_LINE_END = pattern(r"\n|(?=data: ?(?:\{|\[DONE\]))")
_NEWLINE = pattern(r"\n")
# A comment, or an `id`, `event` or `retry` field, between the data lines of one event.
_OTHER_FIELD = pattern(r"\n[:ier].*")


class Message(NamedTuple):
    """`json` has a parsed `value`, `data` is any other data line, and `stray` is no SSE at all."""

    kind: Literal["json", "data", "stray", "done", "damaged", "cut"]
    text: str = ""
    event: str = ""
    value: Any = None


class Framer:
    def __init__(self) -> None:
        self._text = ""  # not yet consumed; between feeds, a few characters at most
        self._at = 0
        self._parts: list[str] = []  # the consumed part of the line or object in hand
        self._size = 0
        self._reading: Literal["line", "object", None] = None
        self._nesting = JsonNesting("{}")
        self._at_line_start = False
        self._in_other_field = False
        self._after_return = False
        self._after_data = False
        self._event = ""
        self._has_line_ends = False
        self._line_ends = 0  # since the last text; two end an event
        self._data: Message | None = None  # the last in this event

    def feed(self, text: str) -> Iterator[Message]:
        if not text:
            return
        after_return, self._after_return = self._after_return, text.endswith("\r")
        text = text.removeprefix("\n") if after_return else text
        self._text = self._text[self._at :] + text.replace("\r\n", "\n").replace("\r", "\n")
        self._at = 0
        while True:
            if not self._reading:
                yield from self._skip_gap()
                if not self._start():
                    return
            if self._reading == "object":
                if not self._scan_object():
                    return
                yield self._payload(_OTHER_FIELD.sub("", self._take()).replace("\ndata:", "\n"))
            elif self._scan_line():
                yield from self._line(self._take())
            else:
                return

    def close(self) -> Iterator[Message]:
        was_object = self._reading == "object"
        self._consume(len(self._text))
        if rest := self._take():
            if was_object or any(start.startswith(rest) for start in (*_STARTS, "event:")):
                yield Message("cut", rest)
                return
            yield from self._line(rest)
        yield from self._end_event()

    def _skip_gap(self) -> Iterator[Message]:
        gap = _SPACE.match(self._text, self._at)
        assert gap
        self._at = gap.end()
        self._line_ends += gap[0].count("\n")
        self._has_line_ends |= self._line_ends > 0
        if self._line_ends > 1:
            yield from self._end_event()

    def _end_event(self) -> Iterator[Message]:
        """An event's name may follow its data, which has been passed on by then."""
        data, event = self._data, self._event
        self._data, self._event, self._after_data = None, "", False
        if data and event == "error" and data.event != "error" and self._has_line_ends:
            yield data._replace(event=event)

    def _start(self) -> bool:
        """Find out what comes next, and say whether that could be told."""
        head = self._text[self._at : self._at + _LOOKAHEAD]
        if head.startswith(_OBJECT_STARTS):
            self._at += head.index("{")
            self._reading, self._nesting, self._at_line_start = "object", JsonNesting("{}"), False
        elif head.startswith(_DONE) or not any(start.startswith(head) for start in _STARTS):
            self._reading = "line"
        return self._reading is not None

    def _scan_line(self) -> bool:
        if not self._parts and self._text.startswith(_DONE, self._at):
            self._consume(self._text.index("]", self._at) + 1)
            return True
        end = (_NEWLINE if self._has_line_ends else _LINE_END).search(self._text, self._at)
        self._consume(end.end() if end else max(self._at, len(self._text) - _LOOKAHEAD))
        return end is not None

    def _scan_object(self) -> bool:
        """An object that is damaged ends with its line in a string, or else with its event."""
        text, at, ended = self._text, self._at, False
        while at < len(text) and not ended:
            if self._at_line_start:
                self._in_other_field = bool(_OTHER_FIELD.match("\n" + text[at]))
                self._at_line_start, ended = False, text[at] in "\n{"
                continue
            if self._in_other_field:
                at = text.find("\n", at) + 1 or len(text)
            else:
                at = self._nesting.read_line(text, at)
            self._at_line_start = text[at - 1] == "\n"
            ended = not self._nesting.depth or (self._at_line_start and self._nesting.in_string)
        self._consume(at)
        return ended

    def _consume(self, end: int) -> None:
        if end > self._at:
            self._parts.append(self._text[self._at : end])
            self._size += end - self._at
            self._at = end
        if self._size > LONGEST_MESSAGE:
            self._take()
            raise ProviderError(f"one event of the stream is past {LONGEST_MESSAGE:,} characters")

    def _take(self) -> str:
        text = "".join(self._parts)
        self._parts, self._size, self._reading = [], 0, None
        self._line_ends = int(text.endswith("\n"))
        return text

    def _line(self, line: str) -> Iterator[Message]:
        name, colon, value = line.removesuffix("\n").partition(":")
        value = value.removeprefix(" ")
        if name == "data" and value.strip() == "[DONE]":
            yield Message("done")
        elif name == "data" and value.lstrip().startswith("{"):
            yield self._payload(value)
        elif name == "data":
            self._data = Message("data", ("\n" if self._after_data else "") + value, self._event)
            self._after_data = True
            yield self._data
        elif name == "error" and value.startswith("{"):  # llama.cpp's builds of 2025
            yield self._payload(value)._replace(event="error")
        elif colon and name == "event":
            self._event = value.strip()
        elif not (colon and name in _SILENT_FIELDS) and line.strip() not in ("[", ",", "]"):
            yield Message("stray", line)

    def _payload(self, text: str) -> Message:
        event, self._event = self._event, ""
        try:
            self._data = Message("json", text, event, json.loads(text, strict=False))
        except (ValueError, RecursionError):
            self._data = Message("damaged", text.rstrip("\n"), event)
        return self._data
