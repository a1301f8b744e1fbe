"""A code block that grows.

A line that no later line can change is lexed once, as it arrives. A lexer cannot be paused, so the
other lines are coloured in two passes. Each frame *sketches* the newest ones, from the last line at
which the lexer can start afresh. The *final* colours are lexed in windows that follow from the text
alone, and one window holds nearly any real block. Where the sketch was right, as it mostly is, its
leaves are kept.
"""

from __future__ import annotations

import copy
from bisect import bisect_right
from collections.abc import Sequence
from typing import Protocol

from ipystream.formats.markdown.drawing.highlight import (
    Painted,
    SettledRows,
    edit_side,
    find_lexer,
    paint,
    rows_html,
)
from ipystream.model.annotations import Annotations, located
from ipystream.model.blocks import LEAF_CHARS, Block, Leaves, common_prefix, leaf
from ipystream.model.buffer import TextBuffer
from ipystream.model.patterns import pattern

_ROW = pattern(r"[^\n]{0,499}\n|[^\n]{500}")
_NEXT_CHARACTER = pattern(r"(\s*)(\S)")
_WINDOW_CHARS = 8_000
_SKETCH_CHARS = 400


class Indenter(Protocol):
    """Changes the white space in code, whatever its chunking."""

    def feed(self, text: str, /) -> str: ...

    def flush(self) -> str: ...


class Layout:
    """Indents code, and moves its annotations along with it."""

    def __init__(self, indenter: Indenter, annotations: Annotations) -> None:
        self.annotations = annotations.at(0)
        self._indenter = indenter
        self._source, self._shown = TextBuffer(), TextBuffer()
        self._aligned = 0, 0  # how much of each

    def feed(self, text: str, *, last: bool = False) -> str:
        shown = self._indenter.feed(text) + (self._indenter.flush() if last else "")
        self._source.append(text)
        self._shown.append(shown)
        if self.annotations:
            self._aligned = self._align(self._source.read(), self._shown.read())
        return shown

    def preview(self, text: str) -> str:
        shown = copy.deepcopy(self._indenter).feed(text)
        if self.annotations:
            self._align(self._source.read() + text, self._shown.read() + shown)
        return shown

    def _align(self, source: str, shown: str) -> tuple[int, int]:
        """Only white space differs. Where it does, or holds a line end, it is from no source."""
        read, done = self._aligned
        pieces = []
        for gap, character in _NEXT_CHARACTER.findall(shown, done, len(shown.rstrip())):
            is_kept = "\n" not in gap and source.startswith(gap + character, read)
            pieces += [located(gap, read if is_kept else -len(gap))] if gap else []
            read = source.find(character, read) + 1
            pieces.append(located(character, read - 1))
        self.annotations.place(done, [*pieces, located("", -len(shown))])
        return read, done + sum(map(len, pieces))


class Code:
    def __init__(
        self, language: str, annotations: Annotations, layout: Layout | None = None
    ) -> None:
        self.count = 0  # how many of its node's items it holds
        self._lexer = find_lexer(language)
        self._annotations = layout.annotations if layout else annotations
        self._layout = layout
        self._final: list[Block] = []
        self._rows: list[str] = []  # those of the open window
        self._starts = [0]  # where each of them starts, and where the last ends
        self._sides = [""]  # likewise, in which half of an edit
        self._unfinished_row = ""
        self._settled = SettledRows(self._lexer)
        self._sketch = _PackedRows()
        self._tail = Leaves()  # for what follows the sketch

    def extend(self, pieces: Sequence[str]) -> None:
        """Take code that will not change."""
        text = "".join(pieces)
        self.count += len(pieces)
        self._add(self._layout.feed(text) if self._layout else text)

    def preview(self, text: str) -> list[Block]:
        """Return the blocks as they would be with `text` at the end."""
        if self._layout and text:
            text = self._layout.preview(text)
        sketch, first = self._sketch, len(self._sketch.rows)
        rows, painted = self._rows[first:], self._paint(first, self._unfinished_row + text)
        html = rows_html(painted, self._starts[first], self._annotations)
        done = len(self._settled.painted) - first
        if done < len(rows):
            insist = sum(map(len, rows)) > _SKETCH_CHARS
            done = max(done, _fresh_start(rows, painted, insist=insist))
        sketch.add(html[:done])
        tail = self._tail.of("".join(html[done:]), settled=False)
        return self._final + sketch.blocks(settled=False) + tail

    def finish(self, text: str) -> list[Block]:
        """Return the finished blocks, with `text` at the end."""
        self._add(self._layout.feed(text, last=True) if self._layout else text)
        self._make_final(self._paint(0, self._unfinished_row))
        return self._final

    def _add(self, text: str) -> None:
        text = self._unfinished_row + text
        rows = _ROW.findall(text)
        self._unfinished_row = text[sum(map(len, rows)) :]
        for row in rows:
            self._rows.append(row)
            self._starts.append(self._starts[-1] + len(row))
            self._sides.append(edit_side(self._lexer, self._sides[-1], row))
            self._settled.catch_up(self._rows)
            if self._starts[-1] - self._starts[0] >= _WINDOW_CHARS:
                self._finish_window()

    def _finish_window(self) -> None:
        painted, half = self._settled.painted, len(self._rows) // 2
        done = len(painted)
        if done <= half:
            painted = self._paint(0, "")
            done = half + _fresh_start(self._rows[half:], painted[half:], insist=True)
            done = done if done > half else len(painted)
        self._make_final(painted[:done])
        del self._rows[:done], self._starts[:done], self._sides[:done], self._settled.painted[:done]

    def _make_final(self, painted: Sequence[Painted]) -> None:
        packed, self._sketch = self._sketch, _PackedRows()
        packed.replace(rows_html(painted, self._starts[0], self._annotations))
        self._final += packed.blocks(settled=True)

    def _paint(self, first: int, unfinished: str) -> list[Painted]:
        """Colour the window's rows from number `first` on, and then `unfinished`."""
        settled = self._settled.painted[first:]
        rows, side = self._rows[first + len(settled) :], self._sides[first + len(settled)]
        if not unfinished:
            return settled + paint(self._lexer, rows, side)
        # Lexers need a line end, so one is added and then taken off again.
        painted = paint(self._lexer, rows + _ROW.findall(unfinished + "\n"), side)
        runs = painted[-1].runs
        runs[-1] = "", runs[-1][1].removesuffix("\n")
        return settled + painted


class _PackedRows:
    """Packs rows of HTML into leaves, and sanitises each row once."""

    def __init__(self) -> None:
        self.rows: list[str] = []
        self._leaves: list[Block] = []
        self._loose = ""  # what does not fill a leaf yet
        self._ends: list[int] = []  # how many rows there are up to the end of each leaf

    def add(self, rows: Sequence[str]) -> None:
        html = ""
        for row in rows:
            self.rows.append(row)
            html += row
            if len(self._loose) + len(html) >= LEAF_CHARS:
                self._leaves.append(Block(self._loose + leaf(html).start))
                self._ends.append(len(self.rows))
                self._loose = html = ""
        self._loose += leaf(html).start if html else ""

    def replace(self, rows: Sequence[str]) -> None:
        """Hold these rows instead, and keep the leaves up to the first that differs."""
        same = common_prefix(self.rows, rows)
        if same < len(self.rows):
            kept = bisect_right(self._ends, same)
            del self._leaves[kept:], self._ends[kept:]
            del self.rows[max(self._ends, default=0) :]
            self._loose = ""
        self.add(rows[len(self.rows) :])

    def blocks(self, *, settled: bool) -> list[Block]:
        return self._leaves + ([Block(self._loose, settled=settled)] if self._loose else [])


def _fresh_start(rows: Sequence[str], painted: Sequence[Painted], *, insist: bool) -> int:
    """Return the last row at which a lexer can start afresh, or 0. Unindented ones are safest."""
    clean = [index for index in range(1, len(rows)) if painted[index - 1].ends_clean]
    outermost = [index for index in clean if rows[index][0].isalpha()]
    if outermost or not insist:
        return max(outermost, default=0)
    return max(clean, default=len(rows) if sum(map(len, rows)) > 4 * _SKETCH_CHARS else 0)
