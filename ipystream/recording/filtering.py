"""Applies a user's filters to events, over the same runs of text as a display does."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from ipystream.model.events import Event, Finish, Reasoning, Text, ToolCall, ToolResult
from ipystream.model.options import Filter
from ipystream.pipeline.chain import FilterChain, apply_filters
from ipystream.pipeline.controls import Controls
from ipystream.transcript.ending import is_cut_short
from ipystream.transcript.parts import as_text


class EventFilter:
    def __init__(self, filters: Sequence[Filter]) -> None:
        # An escape sequence in the middle of a secret must not hide it from the filters.
        self._filters = [Controls(keep_returns=True), *filters] if filters else []
        self._run: tuple[type[Text | Reasoning], FilterChain] | None = None
        self._calls: dict[str, FilterChain] = {}

    def whole(self, text: str) -> str:
        return apply_filters(self._filters, text)

    def feed(self, event: Event) -> Iterator[Event]:
        if isinstance(event, Text | Reasoning):
            yield from self._write(type(event), event.text)
        elif isinstance(event, ToolCall):
            yield from self._call(event)
        elif isinstance(event, ToolResult):
            yield from self._end_run()
            yield from self._end_call(event.id)
            yield ToolResult(event.id, self._value(event.content))
        else:
            if isinstance(event, Finish):
                yield from self.flush(cut=is_cut_short(event.reason))
            yield event

    def flush(self, *, cut: bool) -> Iterator[Event]:
        yield from self._end_run(cut=cut)
        for call_id in list(self._calls):
            yield from self._end_call(call_id, cut=cut)

    def _write(self, kind: type[Text | Reasoning], text: str) -> Iterator[Event]:
        if not text:
            return
        if self._run is None or self._run[0] is not kind:
            yield from self._end_run()
            self._run = kind, FilterChain(self._filters)
        if text := self._run[1].feed(text):
            yield kind(text)

    def _call(self, call: ToolCall) -> Iterator[Event]:
        if call.id not in self._calls:
            yield from self._end_run()
            self._calls[call.id] = FilterChain(self._filters)
        if isinstance(call.arguments, str | None):
            arguments = self._calls[call.id].feed(call.arguments or "")
        else:
            yield from self._end_call(call.id)
            arguments = self._value(call.arguments)
        yield ToolCall(call.id, self.whole(call.name), arguments)

    def _value(self, value: Any) -> Any:
        text = self.whole(as_text(value))
        if not isinstance(value, str):
            with suppress(ValueError):  # a filter may have broken the JSON, which stays text then
                return json.loads(text)
        return text

    def _end_run(self, *, cut: bool = False) -> Iterator[Event]:
        run, self._run = self._run, None
        if run and (text := run[1].flush(cut=cut)):
            yield run[0](text)

    def _end_call(self, call_id: str, *, cut: bool = False) -> Iterator[Event]:
        chain = self._calls.pop(call_id, None)
        if chain and (text := chain.flush(cut=cut)):
            yield ToolCall(call_id, "", text)
