"""Preformatted text, in which a carriage return goes back over the line as in a terminal."""

from __future__ import annotations

from collections.abc import Sequence

from ipystream.model.blocks import Block, element, leaf
from ipystream.model.frame import Note
from ipystream.model.markup import escape

_LEAF_CHARS = 1_000


class TextFormat:
    """Keeps the open line in leaf-sized cells, so that one endless line stays cheap too."""

    def __init__(self) -> None:
        self._lines: list[Block] = []
        self._unsealed = ""  # finished lines that do not fill a leaf yet
        self._cells: list[str] = []
        self._cell_blocks: dict[int, Block] = {}
        self._column = 0
        self._closed = False
        self.is_cut = False

    def feed(self, text: str) -> None:
        *finished, rest = text.split("\n")
        for line in finished:
            self._write(line)
            self._end_line()
        self._write(rest)

    def close(self, *, cut: bool) -> None:
        self._closed, self.is_cut = True, cut

    def blocks(self) -> Sequence[Block]:
        children = list(self._lines)
        if self._unsealed:
            children.append(leaf(escape(self._unsealed)))
        for index, cell in enumerate(self._cells):
            if index not in self._cell_blocks:
                self._cell_blocks[index] = leaf(escape(cell))
            children.append(self._cell_blocks[index])
        if not children:
            return []
        # Directly inside <pre>, a browser would drop a leading line end.
        content = element("<span>", children, settled=self._closed)
        return [element('<pre class="ips-text">', [content], settled=self._closed)]

    def notes(self) -> Sequence[Note]:
        return ()

    def _write(self, text: str) -> None:
        for number, run in enumerate(text.split("\r")):
            if number:
                self._column = 0
            self._overwrite(run)

    def _overwrite(self, run: str) -> None:
        done = 0
        while done < len(run):
            index, offset = divmod(self._column, _LEAF_CHARS)
            if index == len(self._cells):
                self._cells.append("")
            cell, piece = self._cells[index], run[done : done + _LEAF_CHARS - offset]
            self._cells[index] = cell[:offset] + piece + cell[offset + len(piece) :]
            self._cell_blocks.pop(index, None)
            self._column += len(piece)
            done += len(piece)

    def _end_line(self) -> None:
        text = self._unsealed + "".join(self._cells) + "\n"
        self._cells, self._cell_blocks, self._column = [], {}, 0
        sealed = len(text) - len(text) % _LEAF_CHARS
        for start in range(0, sealed, _LEAF_CHARS):
            self._lines.append(leaf(escape(text[start : start + _LEAF_CHARS])))
        self._unsealed = text[sealed:]
