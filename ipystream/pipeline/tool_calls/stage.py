"""Turns one speaker's filtered runs into events, with the calls that are written in the answer.

It comes after the filters, so they see the answer as one text, with or without calls in it.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import Literal

from ipystream.model.buffer import TextBuffer
from ipystream.model.events import Event, Reasoning, Relabel, Retract, Text, Unshown
from ipystream.pipeline.tool_calls.detector import ToolCallDetector
from ipystream.pipeline.tool_calls.scanner import Output

RunKind = type[Text] | type[Reasoning] | type[Unshown]


class WrittenCallStage:
    def __init__(self, speaker: str | None, *, is_on: bool) -> None:
        self._speaker = speaker
        self._is_on = is_on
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
            self._detector = self._detector or ToolCallDetector(self.new_id)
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

    def end_run(self) -> list[Event]:
        detector, self._detector = self._detector, None
        self._thoughts = TextBuffer()
        return self._events(detector.close()) if detector else []

    def _events(self, output: Iterable[Output]) -> list[Event]:
        if self._speaker is None:
            return list(output)
        return [replace(event, speaker=self._speaker) for event in output]
