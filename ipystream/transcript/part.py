"""One thing on the page that text streams into: a run of text or thoughts, or a tool's."""

from __future__ import annotations

from ipystream.model.buffer import TextBuffer
from ipystream.model.frame import PartFrame, PartKind
from ipystream.model.options import Options
from ipystream.transcript.drawing import Drawing, DrawingName
from ipystream.transcript.marks import with_marks


class Part:
    """Holds a parser only from its first frame to its last."""

    def __init__(self, kind: PartKind, format_name: DrawingName, options: Options) -> None:
        self.kind = kind
        self.name = ""
        self.text = TextBuffer()
        self.is_blank = True
        self.cut: bool | None = None
        """Whether the part stopped early. `None` until it has ended."""
        self.started_at: float | None = None
        self.finished_at: float | None = None
        self.result: Part | None = None
        self.is_error = False
        self.caption = ""
        self._format_name = format_name
        self._options = options
        self._marks: list[tuple[int, str]] = []
        self._has_undrawn_marks = False
        self._drawing: Drawing | None = None
        self._content: PartFrame | None = None

    @classmethod
    def drawn(cls, content: PartFrame, options: Options) -> Part:
        """Return a part that arrives whole and needs no format, such as an image."""
        part = cls(content.kind, "text", options)
        part.is_blank, part.cut, part._content = False, False, content
        return part

    @property
    def size(self) -> int:
        return self.text.size + (self.result.size if self.result else 0)

    @property
    def is_shown(self) -> bool:
        return not self.is_blank or self.kind in ("tool_call", "tool_result")

    def append(self, text: str, now: float | None) -> None:
        if self.is_blank and text.strip():
            self.is_blank = False
            self.started_at = now if self.started_at is None else self.started_at
        self.text.append(text)
        self._draw_further(text)

    def mark(self, position: int, markdown: str) -> None:
        """Draw a citation's mark, which is no part of the text."""
        if (position, markdown) not in self._marks:
            self._marks.append((position, markdown))
            if position == self.text.size:
                self._draw_further(markdown)
            else:  # drawing the part again for each of these would be quadratic
                self._has_undrawn_marks = True

    def finish(self, now: float | None, *, cut: bool) -> None:
        self.cut, self.finished_at, self._content = cut, now, None
        self.text.read()  # one string takes far less memory than its pieces
        if self._has_undrawn_marks:
            self._drawing = None

    def frame(self) -> PartFrame:
        if self._content is None:
            self._content = self._draw()
        seconds = None
        if self.started_at is not None and self.finished_at is not None:
            seconds = self.finished_at - self.started_at
        result = self.result.frame() if self.result else None
        return self._content._replace(
            name=self.name,
            seconds=seconds,
            result=result,
            is_error=self.is_error,
            caption=self.caption,
        )

    def drop_parser(self) -> None:
        self._drawing = None

    def _draw_further(self, text: str) -> None:
        self._content = None
        if self._drawing:
            self._drawing.append(text)

    def _draw(self) -> PartFrame:
        content = PartFrame(self.kind, finished=self.cut is not None, read_text=self.text.read)
        if self.kind == "reasoning" and self._options.reasoning == "hide":
            return content
        drawing = self._drawing or Drawing(self._format_name, self._options, self._source)
        self._drawing = drawing if self.cut is None else None
        blocks, notes = drawing.draw(cut=self.cut)
        return content._replace(blocks=blocks, notes=notes)

    def _source(self) -> str:
        return with_marks(self.text.read(), self._marks)
