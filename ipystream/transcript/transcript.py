"""The state of one stream, which a `Result` and a view read."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from ipystream.model.blocks import Block, element, leaf, to_html
from ipystream.model.events import ToolCall
from ipystream.model.frame import Frame, Note, PartFrame, Status
from ipystream.model.markup import escape
from ipystream.model.metrics import Metrics
from ipystream.model.options import Options
from ipystream.model.repair import Repair
from ipystream.transcript.ending import Stopped, error_note, error_status, is_cut_short, reason_note
from ipystream.transcript.intake import Intake
from ipystream.transcript.joining import Joiner, PrefixCache
from ipystream.transcript.part import Part
from ipystream.transcript.parts import Parts
from ipystream.transcript.sections import Sections


class Transcript:
    """Chunks go in through `add`. Call `catch_up` before reading anything."""

    def __init__(self, options: Options) -> None:
        if options.schema is not None:
            from ipystream.formats.data import check_schema

            check_schema(options.schema)
        self.options = options
        self.status: Status = "streaming"
        self.error: BaseException | None = None
        self.metrics = Metrics(model=options.model)
        self.parts = Parts(options)
        self._intake = Intake(options, self.parts, self.metrics)
        self._sections = Sections(options.max_display_chars)
        self._content = PrefixCache(_content)
        self._joiner = Joiner()
        self._cause: Note | None = None

    def add(self, chunk: object) -> None:
        if self.status != "streaming":
            raise ValueError("this stream has ended, and takes no more chunks")
        self._intake.add(chunk)

    def survives(self, error: Exception) -> bool:
        """Say whether `add` only refused a chunk of the wrong type, and nothing was lost."""
        return error is self._intake.refusal

    def catch_up(self) -> None:
        self._intake.catch_up()
        self._measure()

    def end(self, error: BaseException | None = None) -> None:
        """Let out what is held and fix the status. Only the first ending counts."""
        if self.status != "streaming":
            return
        try:
            self._intake.close(cut=error is not None)
        except Exception as late_error:
            if error is None:
                error = late_error
                raise
        finally:
            self._conclude(error)

    @property
    def finish_reason(self) -> str | None:
        return self._intake.finishes[-1].reason if self._intake.finishes else None

    def text(self) -> str:
        return _join_runs(part.text() for part in self.parts.of_kind("text"))

    def reasoning(self) -> str:
        return _join_runs(part.text() for part in self.parts.of_kind("reasoning")).strip()

    def raw(self) -> str:
        return self._intake.raw.read()

    def html(self) -> str:
        blocks = self._content.pieces(self._sections.of(self.parts.all))
        return self._joiner.html(blocks) if self.status == "streaming" else to_html(blocks)

    def json(self) -> Any:
        return self._answer().json()

    def xml(self) -> str:
        return self._answer().xml()

    def parsed(self) -> Any:
        return self._answer().parsed()

    def repairs(self) -> list[Repair]:
        answer = self._answer()
        repairs = answer.repairs()
        if repairs and len(self.parts.of_kind("text")) > 1:
            offset = self.text().rfind(answer.text())
            repairs = [Repair(offset + repair.position, repair.message) for repair in repairs]
        return repairs + [
            Repair(repair.position, f"in the arguments of {call.tool_name}: {repair.message}")
            for call in self.parts.of_kind("tool_call")
            for repair in call.repairs()
        ]

    def tool_calls(self) -> list[ToolCall]:
        calls = self.parts.of_kind("tool_call")
        return [ToolCall(call.tool_id, call.tool_name, _arguments(call)) for call in calls]

    def frame(self) -> Frame:
        return Frame(self._sections.of(self.parts.all), list(self._notes()), self.status)

    def _answer(self) -> Part:
        """Return the part that holds the data: in an agent loop, the last words."""
        for part in reversed(self.parts.all):
            if part.kind == "text" and not part.is_blank:
                return part
        empty = Part("text", self.options.format, self.options)
        if self.status != "streaming":
            empty.finish(None, cut=False)
        return empty

    def _notes(self) -> Iterator[Note]:
        if self._intake.choices > 1:
            yield Note(f"The first of {self._intake.choices} choices")
        if self.status == "streaming":
            return
        if self.options.schema is not None:
            yield from self._answer().schema_notes()
        reasons = dict.fromkeys(finish.reason for finish in self._intake.finishes)
        for reason in filter(is_cut_short, reasons):
            if reason is not None or self._cause is None:  # the cause explains a missing finish
                yield reason_note(reason)
        if self._cause:
            yield self._cause

    def _conclude(self, error: BaseException | None) -> None:
        self._measure()
        self._joiner = Joiner()  # lets go of its copy of the HTML
        if error is None:
            cut = self._intake.finishes and is_cut_short(self.finish_reason)
            self.status = "truncated" if cut else "complete"
            return
        self.error = None if isinstance(error, Stopped) else error
        message = ""
        # A message may quote a key, so without working filters it is left out.
        with suppress(Exception):
            message = self.parts.filtered(str(error))
        self.status, self._cause = error_status(error), error_note(error, message)

    def _measure(self) -> None:
        metrics, intake = self.metrics, self._intake
        if intake.saw_field or intake.saw_marker:
            metrics.strategy = "field" if intake.saw_field else "marker"
        metrics.time_to_reasoning = self.parts.first_time(reasoning=True)
        metrics.time_to_content = self.parts.first_time(reasoning=False)


def _join_runs(runs: Iterable[str]) -> str:
    """Join separate runs with a blank line, unless white space already parts them."""
    pieces: list[str] = []
    for run in filter(None, runs):
        if pieces and not (pieces[-1][-1].isspace() or run[0].isspace()):
            pieces.append("\n\n")
        pieces.append(run)
    return "".join(pieces)


def _content(section: PartFrame) -> Iterable[Block]:
    if section.kind == "text":
        return section.blocks
    if section.kind == "reasoning":
        return [element('<div class="ips-reasoning">', section.blocks)] if section.blocks else []
    name = leaf(f"<code>{escape(section.tool_name)}</code>")
    return [element('<div class="ips-tool">', [name, *section.blocks])]


def _arguments(call: Part) -> Any:
    if call.is_blank:
        return {}
    try:
        return call.json()
    except ValueError:
        return call.text()
