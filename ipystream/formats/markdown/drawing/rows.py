"""The rows of a pipe table."""

from __future__ import annotations

from itertools import accumulate, chain, repeat

from ipystream.formats.markdown.block.nodes import Ending, Table
from ipystream.formats.markdown.block.tables import split_row
from ipystream.formats.markdown.drawing.text import InlineContext, TextRenderer
from ipystream.model.annotations import Located, located
from ipystream.model.blocks import Block, PackedBlocks, leaf
from ipystream.model.patterns import pattern

# Or each lone "|" under a wide header would become kilobytes of empty cells.
_MOST_PADDING = 20
_WITHOUT_PIPE_ESCAPES = pattern(r"(?:[^\\]+|\\(?!\|))+")

_Cell = list[Located]  # more than one piece where a row has too many cells


class Rows:
    """The header, the body, and the lines that are past the limit on cells."""

    def __init__(self, table: Table, inline: InlineContext, *, draft: bool) -> None:
        self._inline = inline
        self._chat = inline.options.dialect == "chat"
        self._aligns = table.aligns
        ending = _ending(table, table.header)
        cells = split_cells(table.header, ending, self._chat)
        self._columns = max(len(cells), 1)
        self._room = inline.options.max_table_cells // self._columns - 1  # rows in the body
        self._body, self._overflow = PackedBlocks(), PackedBlocks()
        self.header: Block | None = None
        if self._room < 0:
            self._overflow.add([self._as_text(table.header)])
            self._overflow.count = 0
        else:
            self.header = self._row("th", cells, ending, settled=bool(table.aligns) or not draft)

    def draw(self, table: Table, *, settled: bool) -> tuple[list[Block], list[Block]]:
        """Return the body's blocks, and those of the lines that are shown as text."""
        for line in table.items[self._body.count + self._overflow.count :]:
            if self._body.count < self._room:
                self._body.add([self._body_row(line, Ending.EXACT, settled=True)])
            else:
                self._overflow.add([self._as_text(line)])
        body, overflow = self._body.blocks(settled=settled), self._overflow.blocks(settled=settled)
        for line in table.extra:
            if self._body.count < self._room:
                body.append(self._body_row(line, _ending(table, line), settled=settled))
            else:
                overflow.append(self._as_text(line, settled=settled))
        return body, overflow

    def _as_text(self, line: Located, *, settled: bool = True) -> Block:
        return leaf(self._inline.annotations.html(line, line.offset), settled=settled)

    def _body_row(self, line: Located, ending: Ending, *, settled: bool) -> Block:
        cells, last = split_cells(line, ending, self._chat), self._columns - 1
        if self._chat and len(cells) > self._columns:  # GFM drops the cells that are too many
            excess = [cell for [cell] in cells[last:] if cell.strip()]
            cells[last:] = [
                excess[:1] + [located(f"|{each}", each.offset - 1) for each in excess[1:]]
            ]
        return self._row("td", cells, ending, settled=settled)

    def _row(self, tag: str, cells: list[_Cell], ending: Ending, *, settled: bool) -> Block:
        html = []
        padded = zip(chain(cells, repeat([])), chain(self._aligns, repeat("")), strict=False)
        columns = min(self._columns, len(cells) + _MOST_PADDING)
        for index, (cell, align) in zip(range(columns), padded, strict=False):
            cell_ending = ending if index == len(cells) - 1 else Ending.EXACT
            html.append(f'<{tag} align="{align}">' if align else f"<{tag}>")
            html.append(f"{cell_html(self._inline, cell, cell_ending, draft=not settled)}</{tag}>")
        images = bool(self._inline.options.images)
        return leaf(f"<tr>{''.join(html)}</tr>", settled=settled, images=images)


def split_cells(line: Located, ending: Ending, chat: bool) -> list[_Cell]:
    # A backslash at the end may be about to escape a pipe.
    row = line.removesuffix("\\") if ending is Ending.OPEN else line
    texts = split_row(row, chat=chat, is_open=ending is not Ending.EXACT)
    if ending is not Ending.EXACT and texts and not row.endswith(texts[-1]):
        texts.append("")  # the last cell is drawn as open, but its pipe has closed this one
    offsets = accumulate(
        (len(text) + 1 for text in texts), initial=row.startswith("|") + line.offset
    )
    return [[cell] for cell in map(located, texts, offsets)]


def cell_html(inline: InlineContext, cell: _Cell, ending: Ending, *, draft: bool = False) -> str:
    pieces: list[Located] = []
    for piece in cell:
        is_closed = piece is cell[-1] and ending is Ending.EXACT
        start = len(piece) - len(piece.lstrip(" \t"))
        end = len(piece.rstrip(" \t") if is_closed else piece)
        for found in _WITHOUT_PIPE_ESCAPES.finditer(piece, start, end):
            pieces.append(located(found[0], piece.offset + found.start()))
    return TextRenderer(inline, in_cell=True).rest(pieces, ending, draft=draft) if pieces else ""


def _ending(table: Table, line: str) -> Ending:
    return Ending.EXACT if line.endswith("\n") else table.ending
