"""One part of a stream: a run of text or thoughts, a tool call, or a tool's result."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from ipystream.formats.base import Format
from ipystream.model.frame import Note, PartFrame, PartKind
from ipystream.model.options import FormatName, Options
from ipystream.model.repair import Repair
from ipystream.pipeline.chain import FilterChain
from ipystream.pipeline.controls import Controls, drop_high_controls
from ipystream.transcript.buffer import TextBuffer
from ipystream.transcript.drawing import Drawing

if TYPE_CHECKING:
    from ipystream.formats.data import Data


class Part:
    """Owns its filters, its text and its format."""

    def __init__(self, kind: PartKind, format_name: FormatName, options: Options) -> None:
        self.kind = kind
        self.tool_id = ""
        self.tool_name = ""
        self.finished = False
        self.is_blank = True
        self.started_at: float | None = None
        self._finished_at: float | None = None
        self._options = options
        self._keeps_high_controls = format_name == "json"
        self._may_be_json = format_name == "auto"
        controls = Controls(keep_returns=format_name == "text")
        # A user's filter gets clean text, and cannot put a control character back.
        own = [*options.filters, controls] if options.filters else []
        self.filters = FilterChain([controls, *own])
        self._text = TextBuffer()
        self._drawing = Drawing(format_name, options, self.text)
        self._section: PartFrame | None = None
        self._data_of: tuple[Format, Data] | None = None

    def write(self, text: str, now: float | None) -> None:
        if self.started_at is None and text.strip():
            self.started_at = now
        self.append(self.filters.feed(text))

    def append(self, filtered: str) -> None:
        """Add text that has passed the filters."""
        if self.is_blank and filtered.strip():
            self.is_blank = False
            self._keeps_high_controls |= self._may_be_json and filtered.lstrip()[0] in '{["'
        if not self._keeps_high_controls:
            filtered = drop_high_controls(filtered)
        if filtered:
            self._text.append(filtered)
            self._drawing.append(filtered)
            self._section = None

    def finish(self, now: float | None, *, cut: bool) -> None:
        if self.finished:
            return
        try:
            self.append(self.filters.flush(cut=cut))
        finally:
            self.finished, self._finished_at, self._section = True, now, None
            self._drawing.end(cut=cut)
            self._text.read()  # one string takes far less memory than its pieces

    @property
    def size(self) -> int:
        return self._text.size

    def text(self) -> str:
        return self._text.read()

    def rename(self, tool_name: str) -> None:
        self.tool_name, self._section = tool_name, None

    def section(self) -> PartFrame:
        if self._section is None:
            hidden = self.kind == "reasoning" and self._options.reasoning == "hide"
            blocks, notes = ((), ()) if hidden else self._drawing.draw()
            seconds = None
            if self.started_at is not None and self._finished_at is not None:
                seconds = self._finished_at - self.started_at
            self._section = PartFrame(
                self.kind, blocks, notes, self.finished, self.text, self.tool_name, seconds
            )
        return self._section

    def json(self) -> Any:
        return self._data().json(self.text, self.finished)

    def xml(self) -> str:
        return self._data().xml(self.text, self.finished)

    def parsed(self) -> Any:
        return self._data().parsed(self.text, self.finished)

    def repairs(self) -> list[Repair]:
        return self._data().repairs(self.text, self.finished)

    def schema_notes(self) -> Sequence[Note]:
        return self._data().notes(self.text, self.finished)

    def _data(self) -> Data:
        from ipystream.formats.data import Data

        format_ = self._drawing.format()
        if self._data_of is None or self._data_of[0] is not format_:
            self._data_of = format_, Data(format_, self._options)
        return self._data_of[1]
