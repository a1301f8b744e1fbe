"""Sorts events into ordered parts.

Text and thoughts form runs: a run ends when anything else arrives. Tool calls stay open side by
side, told apart by id, until their result or the end of their response.
"""

from __future__ import annotations

import json
from dataclasses import replace
from typing import Any, Literal

from ipystream.model.errors import LimitError
from ipystream.model.events import ToolCall, ToolResult
from ipystream.model.frame import PartKind
from ipystream.model.options import FormatName, Options
from ipystream.pipeline.chain import apply_filters
from ipystream.pipeline.controls import printable
from ipystream.transcript.part import Part

RunKind = Literal["text", "reasoning"]


class Parts:
    """The parts so far. `now` is the driver's time, if there is a driver."""

    def __init__(self, options: Options) -> None:
        self.all: list[Part] = []
        self.now: float | None = None
        self._options = options
        self._options_without_schema = replace(options, schema=None)
        self._run: Part | None = None
        self._first: dict[bool, Part] = {}  # by whether it is reasoning
        self._open_calls: dict[str, Part] = {}
        self._tool_names: dict[str, str] = {}

    def of_kind(self, kind: PartKind) -> list[Part]:
        return [part for part in self.all if part.kind == kind]

    @property
    def held(self) -> int:
        return self._run.filters.held if self._run else 0

    def first_time(self, *, reasoning: bool) -> float | None:
        """Return when the first reasoning, or the first of anything else, arrived."""
        return self._first[reasoning].started_at if reasoning in self._first else None

    def write(self, kind: RunKind, text: str) -> None:
        if self._run is None or self._run.kind != kind:
            self._end_run()
            self._run = self._start_run(kind)
        self._run.write(text, self.now)
        self._note_first(self._run)

    def relabel(self, kind: RunKind) -> None:
        """Turn the current run into the other kind, as a bare `</think>` does."""
        old = self._run
        if old is None or old.kind == kind:
            return
        self._end_run()
        self.all.pop()
        self._first = {key: part for key, part in self._first.items() if part is not old}
        self._run = self._start_run(kind)
        self._run.started_at = old.started_at
        self._run.append(old.text())
        self._note_first(self._run)

    def call(self, event: ToolCall, arguments: str) -> None:
        part = self._open_calls.get(event.id)
        if part is None:
            self._end_run()
            part = self._open_calls[event.id] = self._start("tool_call", "json")
            part.tool_id, part.started_at = event.id, self.now
            self._note_first(part)
        if event.name:
            self._tool_names[event.id] = self.filtered(event.name)
            part.rename(self._tool_names[event.id])
        part.write(arguments, self.now)
        if not isinstance(event.arguments, str | None):
            self._end_call(event.id)

    def answer(self, event: ToolResult, content: str) -> None:
        self._end_run()
        self._end_call(event.id)
        is_value = not isinstance(event.content, str) or _is_json_container(content)
        part = self._start("tool_result", "json" if is_value else "text")
        part.rename(self._tool_names.get(event.id, ""))
        part.write(content, self.now)
        part.finish(self.now, cut=False)

    def finish(self, *, cut: bool) -> None:
        """End every open part, even if a filter fails in one of them."""
        open_parts = [*self._open_calls.values(), *([self._run] if self._run else [])]
        self._run, self._open_calls = None, {}
        errors = []
        for part in open_parts:
            try:
                part.finish(self.now, cut=cut)
            except Exception as error:
                errors.append(error)
        if errors:
            raise errors[0]

    def filtered(self, text: str) -> str:
        """Return a short text that is shown outside any part, filtered as theirs is."""
        return printable(apply_filters(self._options.filters, printable(text)))

    def _note_first(self, part: Part) -> None:
        if part.started_at is not None:
            self._first.setdefault(part.kind == "reasoning", part)

    def _start_run(self, kind: RunKind) -> Part:
        return self._start(kind, self._options.format if kind == "text" else "markdown")

    def _start(self, kind: PartKind, format_name: FormatName) -> Part:
        if len(self.all) >= self._options.max_parts:
            raise LimitError("the number of parts", "max_parts", self._options.max_parts)
        options = self._options if kind == "text" else self._options_without_schema
        self.all.append(Part(kind, format_name, options))
        return self.all[-1]

    def _end_run(self) -> None:
        run, self._run = self._run, None
        if run:
            run.finish(self.now, cut=False)

    def _end_call(self, call_id: str) -> None:
        if call_id in self._open_calls:
            self._open_calls.pop(call_id).finish(self.now, cut=False)


def as_text(value: Any) -> str:
    """Return a tool's arguments or result as text: a `str` as it is, anything else as JSON."""
    if isinstance(value, str):
        return value
    try:
        return json.dumps(value, ensure_ascii=False, default=_plain)
    except (TypeError, ValueError):  # odd keys, or a cycle
        return json.dumps(repr(value), ensure_ascii=False)
    except RecursionError:
        raise ValueError("a tool's value is nested too deeply to be written as JSON") from None


def _plain(value: Any) -> Any:
    return value.model_dump() if hasattr(value, "model_dump") else str(value)


def _is_json_container(text: str) -> bool:
    try:
        return isinstance(json.loads(text), dict | list)
    except (ValueError, RecursionError):
        return False
