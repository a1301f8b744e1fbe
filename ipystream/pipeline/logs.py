"""Obeys what rewrites a log's line: a carriage return, a backspace, and the codes that erase."""

from __future__ import annotations

from collections.abc import Callable
from itertools import groupby

from ipystream.model.colours import COLOUR_CODE, Style
from ipystream.model.patterns import pattern
from ipystream.pipeline.controls import ERASE_CODE, HighControls

# A longer line wraps, as in a terminal, so that rewriting an endless one stays linear.
_WIDTH = 10_000
_CONTROL = pattern(rf"({COLOUR_CODE}|{ERASE_CODE}|[\r\n\x08])")
_PLAIN = Style()


class LineEditor:
    """Passes a line on as it is, until something rewrites it.

    From then on it takes back what it has sent of the line, with backspaces and an erase, and sends
    the new line whole. Rewriting can put a secret together, so that line passes `mask` again.
    `mask` is also told whether the line may go on.
    """

    def __init__(self, mask: Callable[[str, bool], str] | None = None) -> None:
        self._mask = mask
        self._high_controls = HighControls("text")
        self._style = _PLAIN
        self._start_line()

    def feed(self, text: str) -> str:
        sent = []
        for index, piece in enumerate(_CONTROL.split(self._high_controls.feed(text))):
            if piece == "\n":
                sent.append(self._end_line() + piece)
            elif index % 2:
                sent.append(self._obey(piece))
            else:
                while piece:
                    sent.append(self._end_line() if self._cursor == _WIDTH else "")
                    room = _WIDTH - self._cursor
                    sent.append(self._write(piece[:room]))
                    piece = piece[room:]
        return "".join(sent) + self._rewritten(may_go_on=True)

    def flush(self) -> str:
        return self._end_line()

    def _flush_cut(self) -> str:
        return self._rewritten(may_go_on=True)

    def _held_size(self) -> int:
        return 0

    def __deepcopy__(self, _: object) -> LineEditor:
        return LineEditor(self._mask)

    def _start_line(self) -> None:
        self._characters: list[str] = []
        self._styles: list[Style] = []
        self._cursor = self._sent = 0
        self._is_rewritten = self._has_changed = False

    def _end_line(self) -> str:
        self._has_changed |= self._is_rewritten and self._mask is not None
        line = self._rewritten(may_go_on=False)
        self._start_line()
        return line

    def _obey(self, control: str) -> str:
        if control == "\r":
            self._cursor = 0
        elif control == "\b":
            self._cursor = max(0, self._cursor - 1)
        elif control.endswith("m"):
            self._style = self._style.after(control)
            self._has_changed |= self._is_rewritten
            return "" if self._is_rewritten else control
        elif "1" in control:  # from the start of the line to the cursor
            erased = min(self._cursor + 1, len(self._characters))
            self._put(0, " " * erased, _PLAIN)
        else:
            kept = 0 if "2" in control else self._cursor
            self._note_rewrite(kept < len(self._characters))
            del self._characters[kept:], self._styles[kept:]
        return ""

    def _write(self, text: str) -> str:
        if (gap := self._cursor - len(self._characters)) > 0:
            self._put(len(self._characters), " " * gap, _PLAIN)
        self._put(self._cursor, text, self._style)
        self._cursor += len(text)
        if self._is_rewritten:
            return ""
        self._sent += len(text)
        return text

    def _put(self, start: int, text: str, style: Style) -> None:
        self._note_rewrite(start < len(self._characters))
        self._characters[start : start + len(text)] = text
        self._styles[start : start + len(text)] = [style] * len(text)

    def _note_rewrite(self, is_rewrite: bool) -> None:
        self._is_rewritten |= is_rewrite
        self._has_changed |= self._is_rewritten

    def _rewritten(self, *, may_go_on: bool) -> str:
        if not self._has_changed:
            return ""
        line, at = "", 0
        for style, run in groupby(self._styles):
            start, at = at, at + len(list(run))
            line += style.code() + "".join(self._characters[start:at])
        line = self._mask(line, may_go_on) if self._mask else line
        taken_back, self._sent = self._sent, len(_CONTROL.sub("", line))
        self._has_changed = False
        return "\b" * taken_back + "\x1b[K" + line + self._style.code()
