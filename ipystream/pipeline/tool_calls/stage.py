"""Turns one speaker's filtered runs into events, with the calls that are written in the answer.

It comes after the filters, so they see the answer as one text, with or without calls in it. But
arguments are shown as JSON, which may match a pattern that their source did not. So `redact`, which
unlike other filters is safe to run twice, sees them again.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Literal

from ipystream.model.buffer import TextBuffer
from ipystream.model.events import Event, Reasoning, Relabel, Retract, Text, ToolCall, Unshown
from ipystream.model.options import Filter, Options
from ipystream.pipeline.chain import FilterChain
from ipystream.pipeline.controls import kept_controls
from ipystream.pipeline.tool_calls.detector import ToolCallDetector
from ipystream.pipeline.tool_calls.scanner import Output

RunKind = type[Text] | type[Reasoning] | type[Unshown]


class WrittenCallStage:
    def __init__(self, speaker: str | None, options: Options) -> None:
        self._speaker = speaker
        self._options = options
        self._is_on = options.reasoning != "off" and not kept_controls(options.format).is_log
        self._redactors = _redactors(options.filters)
        self._call: tuple[str, FilterChain] | None = None  # the newest call's id and redactors
        self._calls = 0
        self._detector: ToolCallDetector | None = None
        self._thoughts = TextBuffer()  # of this run, which may yet prove to be the answer

    @property
    def held(self) -> int:
        return self._detector.held if self._detector else 0

    def new_id(self) -> str:
        """A model's own ids repeat from one response to the next, and some come only at the end."""
        self._calls += 1
        return f"text_call_{self._calls}"

    def feed(self, kind: RunKind, text: str) -> list[Event]:
        if kind is Text and self._is_on:
            self._detector = self._detector or ToolCallDetector(self.new_id, self._options)
            return self._events(self._detector.feed(text))
        if kind is Reasoning:
            self._thoughts.append(text)
        return [kind(text, self._speaker)]

    def relabel(self, to: Literal["text", "reasoning"]) -> list[Event]:
        relabel = Relabel(to, self._speaker)
        if to == "reasoning":
            return [*self.end_run(), relabel]
        answer = self._thoughts.take()
        events = self.feed(Text, answer) if answer else []
        is_plain = not self.held and all(isinstance(event, Text) for event in events)
        return [relabel] if is_plain else [Retract(self._speaker), *events]

    def end_run(self, *, cut: bool = False) -> list[Event]:
        detector, self._detector = self._detector, None
        self._thoughts = TextBuffer()
        return [*self._events(detector.close()), *self._end_call(cut=cut)] if detector else []

    def _events(self, output: Iterable[Output]) -> list[Event]:
        events: list[Event] = []
        for event in output:
            if isinstance(event, ToolCall) and self._redactors:
                events += self._redacted(event)
                continue
            if isinstance(event, Text):
                events += self._end_call(cut=False)
            events.append(event if self._speaker is None else replace(event, speaker=self._speaker))
        return events

    def _redacted(self, call: ToolCall) -> list[Event]:
        events: list[Event] = []
        if self._call is None or self._call[0] != call.id:
            events += self._end_call(cut=False)
            self._call = call.id, FilterChain(self._redactors)
        arguments = self._call[1].feed(call.arguments)
        return [*events, ToolCall(call.id, call.name, arguments, self._speaker)]

    def _end_call(self, *, cut: bool) -> list[Event]:
        call, self._call = self._call, None
        if call and (rest := call[1].flush(cut=cut)):
            return [ToolCall(call[0], "", rest, self._speaker)]
        return []


def _redactors(filters: Sequence[Filter]) -> list[Filter]:
    if not filters:
        return []
    from ipystream.pipeline.redact import Redactor  # its patterns take a while to compile

    return [each for each in filters if isinstance(each, Redactor)]
