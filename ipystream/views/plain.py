"""The view for a pipe, a file or a terminal without rich: the answer as filtered text."""

from __future__ import annotations

from typing import TextIO
from weakref import WeakValueDictionary

from ipystream.model.frame import Frame, PartFrame
from ipystream.pipeline.controls import printable
from ipystream.views.base import View

_FORMS = {
    "tool_call": "{0}({1})",
    "tool_result": "{0} returned {1}",
    "image": "{1}",
    "sources": "{1}",
}

# The view that is writing to each file, by the file's id.
_owners: WeakValueDictionary[int, PlainView] = WeakValueDictionary()


class PlainView(View):
    """Writes the answer to `out`, and tools and notes to `errors`, so that it pipes clean.

    While one view streams to a file, any other writes to it only at its end, on lines of its own.
    """

    is_visible = True

    def __init__(self, out: TextIO, errors: TextIO) -> None:
        self._out = out
        self._errors = errors
        self._written: dict[object, int] = {}
        self._at_line_start = True
        self.is_live = _owners.setdefault(id(out), self) is self

    def draw(self, frame: Frame) -> int:
        for part in frame.parts:
            key = part.read_text
            if part.kind == "text":
                if key not in self._written and self._written:
                    self._end_line()
                text = part.read_text()
                self._write(text[self._written.get(key, 0) :])
                self._written[key] = len(text)
            elif part.kind != "reasoning" and part.finished:
                self._remark_on(part)
                if part.result:
                    self._remark_on(part.result._replace(name=part.name))
        return 0

    def finish(self, frame: Frame) -> None:
        if self.is_live:
            del _owners[id(self._out)]
        elif owner := _owners.get(id(self._out)):
            owner._end_line()
        self.draw(frame)
        self._end_line()
        if not self._written and frame.status == "complete":
            self._remark("Only thoughts, and no answer" if frame.parts else "The stream was empty")
        for note in frame.notes:
            self._remark("; ".join([note.label, *note.details]))

    def _remark_on(self, part: PartFrame) -> None:
        key = part.read_text if part.kind in _FORMS else id(part)
        if key not in self._written:
            self._written[key] = 0
            form = "{0} failed: {1}" if part.kind == "tool_result" and part.is_error else None
            text = (form or _FORMS.get(part.kind, "{0}")).format(part.name, part.read_text())
            self._remark("; ".join(filter(None, [text, *(note.label for note in part.notes)])))

    def _write(self, text: str) -> None:
        if text:
            _put(self._out, text)
            self._at_line_start = text.endswith("\n")

    def _end_line(self) -> None:
        self._write("" if self._at_line_start else "\n")

    def _remark(self, text: str) -> None:
        self._end_line()
        _put(self._errors, f"[{text}]\n")


def _put(file: TextIO, text: str) -> None:
    # A pipe's encoding may be narrower than the answer, as it is on Windows.
    encoding = getattr(file, "encoding", None) or "utf-8"
    file.write(printable(text).encode(encoding, "backslashreplace").decode(encoding))
    file.flush()
