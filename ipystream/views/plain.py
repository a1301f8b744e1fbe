"""The view for a pipe, a file or a terminal without rich: the answer as filtered text."""

from __future__ import annotations

from collections.abc import Callable
from typing import TextIO

from ipystream.filters.controls import printable
from ipystream.frame import Frame
from ipystream.result import Result
from ipystream.views.base import View


class PlainView(View):
    """Writes the answer to `out`, and tool calls and notes to `errors`, so that it pipes clean."""

    is_live = True
    is_visible = True

    def __init__(self, out: TextIO, errors: TextIO) -> None:
        self._out = out
        self._errors = errors
        self._written: dict[Callable[[], str], int] = {}
        self._at_line_start = True

    def draw(self, frame: Frame) -> int:
        for section in frame.sections:
            key = section.read_text
            if section.kind == "text":
                if key not in self._written and self._written:
                    self._end_line()
                text = section.read_text()
                self._write(text[self._written.get(key, 0) :])
                self._written[key] = len(text)
            elif section.kind == "tool_call" and section.finished and key not in self._written:
                self._written[key] = 0
                self._remark(f"{section.tool_name}({section.read_text()})")
        return 0

    def finish(self, frame: Frame, result: Result) -> None:
        self.draw(frame)
        self._end_line()
        for note in frame.notes:
            self._remark("; ".join([note.label, *note.details]))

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
