"""A code block that grows.

A lexer cannot be paused, so colours come in two passes. Each frame *sketches* the newest lines,
from the last line at which the lexer can start afresh. The *final* colours are lexed in windows
that follow from the text alone, and one window holds nearly any real block. Where the sketch was
right, as it mostly is, its leaves are kept.
"""

from __future__ import annotations

import copy
from collections.abc import Iterable, Sequence
from typing import Protocol

from ipystream.formats.markdown.drawing.highlight import Painted, find_lexer, paint
from ipystream.formats.markdown.drawing.runs import LEAF_CHARS
from ipystream.model.blocks import Block, leaf
from ipystream.model.patterns import pattern

_ROW = pattern(r"[^\n]{0,499}\n|[^\n]{500}")
_WINDOW_CHARS = 8_000
_SKETCH_CHARS = 400


class Indenter(Protocol):
    """Changes the white space in code, whatever its chunking."""

    def feed(self, text: str, /) -> str: ...

    def flush(self) -> str: ...


class Code:
    def __init__(self, language: str, layout: Indenter | None) -> None:
        self.count = 0  # how many of its node's items it holds
        self._lexer = find_lexer(language)
        self._layout = layout
        self._final: list[Block] = []
        self._rows: list[str] = []  # those without final colours
        self._unfinished_row = ""
        self._sketched = 0  # how many of the rows are in the sketch
        self._sketch: list[Block] = []
        self._loose = ""  # sketched HTML that does not fill a leaf yet
        self._leaves: dict[str, Block] = {}  # the sketch's leaves, by their HTML

    def extend(self, pieces: Sequence[str]) -> None:
        """Take code that will not change."""
        text = "".join(pieces)
        self.count += len(pieces)
        self._add(self._layout.feed(text) if self._layout else text)

    def preview(self, text: str) -> list[Block]:
        """Return the blocks as they would be with `text` at the end."""
        if self._layout and text:
            text = copy.deepcopy(self._layout).feed(text)
        unfinished = self._unfinished_row + text
        rows = self._rows[self._sketched :]
        painted = self._paint(rows, unfinished)
        done = _fresh_start(rows, painted, insist=sum(map(len, rows)) > _SKETCH_CHARS)
        self._sketched += done
        self._loose = self._pack(self._loose, painted[:done], self._sketch)
        rest = self._loose + "".join(row.html for row in painted[done:])
        return self._final + self._sketch + ([leaf(rest, settled=False)] if rest else [])

    def finish(self, text: str) -> list[Block]:
        """Return the finished blocks, with `text` at the end."""
        if self._layout:
            text = self._layout.feed(text) + self._layout.flush()
        self._add(text)
        self._make_final(self._paint(self._rows, self._unfinished_row))
        return self._final

    def _add(self, text: str) -> None:
        text = self._unfinished_row + text
        rows = _ROW.findall(text)
        self._unfinished_row = text[sum(map(len, rows)) :]
        size = sum(map(len, self._rows))
        for row in rows:
            self._rows.append(row)
            size += len(row)
            if size >= _WINDOW_CHARS:
                self._finish_window()
                size = sum(map(len, self._rows))

    def _finish_window(self) -> None:
        painted = paint(self._lexer, self._rows)
        half = len(self._rows) // 2
        done = half + _fresh_start(self._rows[half:], painted[half:], insist=True)
        done = done if done > half else len(painted)
        self._make_final(painted[:done])
        self._rows = self._rows[done:]
        self._sketched, self._sketch, self._loose, self._leaves = 0, [], "", {}

    def _make_final(self, painted: Sequence[Painted]) -> None:
        if rest := self._pack("", painted, self._final):
            self._final.append(leaf(rest))

    def _paint(self, rows: list[str], unfinished: str) -> list[Painted]:
        if not unfinished:
            return paint(self._lexer, rows)
        # Lexers need a line end, so the last row is lent one.
        *painted, last = paint(self._lexer, rows + _ROW.findall(unfinished + "\n"))
        return [*painted, Painted(last.html.removesuffix("\n"), False)]

    def _pack(self, html: str, rows: Iterable[Painted], leaves: list[Block]) -> str:
        """Add `html` and the rows to `leaves`, and return what does not fill one."""
        for row in rows:
            html += row.html
            if len(html) >= LEAF_CHARS:
                if html not in self._leaves:
                    self._leaves[html] = leaf(html)
                leaves.append(self._leaves[html])
                html = ""
        return html


def _fresh_start(rows: Sequence[str], painted: Sequence[Painted], *, insist: bool) -> int:
    """Return the last row at which a lexer can start afresh, or 0. Unindented ones are safest."""
    clean = [index for index in range(1, len(rows)) if painted[index - 1].ends_clean]
    outermost = [index for index in clean if rows[index][0].isalpha()]
    if outermost or not insist:
        return max(outermost, default=0)
    return max(clean, default=len(rows) if sum(map(len, rows)) > 4 * _SKETCH_CHARS else 0)
