"""The stages that one speaker's events pass. No state is shared between speakers.

    text -> controls -> reasoning splitter -> the run's filters -> written calls -> emit

A run is unbroken text, or unbroken thoughts, and ends when the speaker sends anything else. Each
run and each tool call has filters of its own, since a stateful filter holds text back.
"""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from ipystream.model.events import (
    Citation,
    Event,
    Image,
    Notice,
    Reasoning,
    Relabel,
    Retract,
    Text,
    Token,
    ToolCall,
    ToolResult,
    Unshown,
)
from ipystream.model.frame import Metrics
from ipystream.model.options import FormatName, Options
from ipystream.model.values import DataFrameRows, as_rows, as_text, is_json
from ipystream.pipeline.chain import (
    FilterChain,
    cleaning_chain,
    filter_label,
    log_codes,
    masks_among,
    run_all,
)
from ipystream.pipeline.citations import CitationPlacer
from ipystream.pipeline.controls import Controls
from ipystream.pipeline.reasoning import Piece, ReasoningSplitter
from ipystream.pipeline.tool_calls.stage import RunKind, WrittenCallStage

if TYPE_CHECKING:
    from ipystream.pipeline.tokens import TokenTracker


class SpeakerStages:
    def __init__(
        self, speaker: str | None, options: Options, metrics: Metrics, emit: Callable[[Event], None]
    ) -> None:
        self._speaker = speaker
        self._options = options
        self._metrics = metrics
        self._emit = emit
        self._controls = self._new_controls()
        self._splitter: ReasoningSplitter | None = None
        self._has_reasoning_field = False
        self._kind: RunKind = Text
        self._run: FilterChain | None = None
        self._calls: dict[str, FilterChain] = {}
        self._citations = CitationPlacer()
        self._written_calls = WrittenCallStage(speaker, options)
        self._split_call_id = ""  # of the newest call that the splitter found
        self.tokens: TokenTracker | None = None
        """Made for a response's first token, so that a stream without any pays nothing."""

    def track_tokens(self) -> None:
        from ipystream.pipeline.tokens import TokenTracker

        # An alternative can be any piece of a secret, even of one that is still to come.
        stages, is_unfiltered = self._new_chain("text").size, not self._options.filters
        self.tokens = TokenTracker(self._speaker, stages, keeps_alternatives=is_unfiltered)
        self._controls.follow([self.tokens.controls])
        if self._run:
            self._run.follow(self.tokens.filters)

    def write_text(self, text: str) -> None:
        """Take text as the model wrote it, markers included."""
        self._citations.written.append(text)
        self._split(self._controls.feed(text))

    def write_reasoning(self, text: str) -> None:
        """Take thoughts that the provider has split off itself."""
        if text:
            self.note_reasoning_field()
            self._flush_splitter()
            self._trace_and_route([Reasoning(text)])

    def write_unshown(self, text: str) -> None:
        self._flush_splitter()
        if self.tokens:
            self.tokens.splitter.step("", text, 0)
        self._write(Unshown, text)

    def write_call(self, call: ToolCall, arguments: str) -> None:
        self._flush_splitter()
        self._write_call(call, arguments)

    def write_result(self, result: ToolResult, content: str) -> None:
        self._interrupt_run()
        self._end_call(result.id, cut=False)
        if not isinstance(result.content, Image):
            chain = self._new_chain("json" if is_json(result.content) else "text")
            result = replace(result, content=_value(result.content, chain.whole(content)))
        self._emit(result)

    def take(self, event: Citation | Image | Notice | Relabel | Retract) -> None:
        """Take an event that has no text to stream."""
        match event:
            case Citation(url, title, quote):
                url, title, quote = (self._label(text or "") for text in (url, title, quote))
                clean = replace(event, url=url or None, title=title, quote=quote)
                self._emit_all(self._citations.add(clean))
            case Image():
                self._interrupt_run()
                kind = filter_label(masks_among(self._options.filters), event.media_type)
                self._emit(replace(event, media_type=kind))
            case Notice(text):
                self._interrupt_run()
                self._emit(replace(event, text=self._label(text)))
            case Relabel():  # from a recording, in which the thoughts are already split off
                self._flush_splitter()
                self._route([event])
                self.note_reasoning_field()
            case Retract():
                self._controls, self._splitter, self._run = self._new_controls(), None, None
                self.tokens = None
                self._written_calls.end_run()  # what it still holds is taken back too
                self._emit(event)

    def end_response(self, *, cut: bool) -> None:
        """Release all that is held, even if a filter fails on some of it."""
        try:
            ends = self._end_text, self._end_run, self._end_calls
            run_all(partial(end, cut=cut) for end in ends)
        finally:
            self.tokens = None

    def _end_calls(self, *, cut: bool) -> None:
        run_all([partial(self._end_call, call_id, cut=cut) for call_id in self._calls])

    def _end_text(self, *, cut: bool) -> None:
        try:
            self._split(self._controls.flush())
            if self._splitter:
                self._trace_and_route(self._splitter.close(cut=cut))
        finally:
            self._controls, self._splitter = self._new_controls(), None

    def _split(self, text: str) -> None:
        if not text:
            return
        if self._options.reasoning == "off" or self._options.is_split:
            self._trace_and_route([Text(text)], text)
            return
        if self._splitter is None:
            model = self._options.model or self._metrics.model
            self._splitter = ReasoningSplitter(model, self._options)
            if self._has_reasoning_field:
                self._splitter.saw_field()
        splitter = self._splitter
        self._route(self.tokens.split(splitter, text) if self.tokens else splitter.feed(text))

    def _trace_and_route(self, pieces: list[Piece], given: str = "") -> None:
        """Route pieces that the splitter has held until now, or that never went through it."""
        if self.tokens:
            self.tokens.note_split(given, pieces, self._splitter.held if self._splitter else 0)
        self._route(pieces)

    def _route(self, pieces: Iterable[Piece]) -> None:
        if self._splitter and self._splitter.saw_marker and self._metrics.strategy != "field":
            self._metrics.strategy = "marker"
        for piece in pieces:
            if isinstance(piece, Relabel):
                self._kind = Text if piece.to == "text" else Reasoning
                self._emit_run_events(self._written_calls.relabel(piece.to))
            elif isinstance(piece, ToolCall):
                if piece.name:
                    self._split_call_id = self._written_calls.new_id()
                self._write_call(replace(piece, id=self._split_call_id), piece.arguments)
            elif piece.text:
                self._write(type(piece), piece.text)
        self._measure_held()

    def note_reasoning_field(self) -> None:
        self._has_reasoning_field, self._metrics.strategy = True, "field"
        if self._splitter:
            self._trace_and_route(self._splitter.saw_field())

    def _flush_splitter(self) -> None:
        """Release the text that might have been a marker, since something else comes after it."""
        if self._splitter:
            self._trace_and_route(self._splitter.flush())

    def _write(self, kind: RunKind, text: str) -> None:
        if self._run is None or self._kind is not kind:
            self._end_run()
            self._kind = kind
            self._run = self._new_chain("markdown" if kind is Reasoning else self._options.format)
            if self.tokens:
                self._run.follow(self.tokens.filters)
        self._emit_run(self._run.feed(text))
        self._measure_held()

    def _write_call(self, call: ToolCall, arguments: str) -> None:
        if call.id not in self._calls:
            self._end_run()
            self._calls[call.id] = self._new_chain("json")
        clean = self._calls[call.id].feed(arguments)
        name = self._label(call.name)
        if isinstance(call.arguments, str | None):
            self._emit(ToolCall(call.id, name, clean, self._speaker))
        else:
            clean += self._calls.pop(call.id).flush()
            self._emit(ToolCall(call.id, name, _value(call.arguments, clean), self._speaker))

    def _emit_run(self, text: str) -> None:
        if text:
            self._emit_run_events(self._written_calls.feed(self._kind, text), text)

    def _emit_run_events(self, events: list[Event], given: str = "") -> None:
        if self.tokens:
            held = self._written_calls.held if self._run else None
            events = list(self.tokens.mark(given, events, held))
        for event in events:
            if isinstance(event, Text | Token):
                self._citations.shown.append(event.text)
            elif isinstance(event, Unshown):  # it ends the part in which citations can be placed
                self._emit_all(self._citations.end_run())
            self._emit(event)

    def _interrupt_run(self) -> None:
        self._flush_splitter()
        self._end_run()

    def _end_run(self, *, cut: bool = False) -> None:
        run, self._run = self._run, None
        if run:
            try:
                self._emit_run(run.flush(cut=cut))
            finally:
                self._emit_run_events(self._written_calls.end_run(cut=cut))
            self._emit_all(self._citations.end_run())

    def _end_call(self, call_id: str, *, cut: bool) -> None:
        chain = self._calls.pop(call_id, None)
        if chain and (text := chain.flush(cut=cut)):
            self._emit(ToolCall(call_id, "", text, self._speaker))

    def _emit_all(self, events: Iterable[Event]) -> None:
        for event in events:
            self._emit(event)

    def _label(self, text: str) -> str:
        return filter_label(self._options.filters, text)

    def _new_chain(self, format_name: FormatName) -> FilterChain:
        return cleaning_chain(self._options.filters, format_name)

    def _new_controls(self) -> FilterChain:
        return FilterChain([Controls(log_codes(self._options.filters, self._options.format))])

    def _measure_held(self) -> None:
        held = self._written_calls.held + (self._run.held if self._run else 0)
        held += self._splitter.held if self._splitter else 0
        self._metrics.peak_held = max(self._metrics.peak_held, held)


def _value(original: Any, clean_text: str) -> Any:
    """Return a tool's own value if cleaning left its text alone, or else what the text says."""
    if isinstance(original, str):
        return clean_text
    if clean_text == as_text(original):
        return original
    try:
        value = json.loads(clean_text)
    except ValueError:  # a filter or a limit has broken the JSON, which stays text then
        return clean_text
    return DataFrameRows(value) if as_rows(original) and isinstance(value, list) else value
