"""The rows of a pipe table."""

from __future__ import annotations

from itertools import chain, repeat

from ipystream.formats.markdown.block.nodes import Ending, Table
from ipystream.formats.markdown.block.tables import split_row
from ipystream.formats.markdown.drawing.runs import Run
from ipystream.formats.markdown.drawing.text import InlineContext, TextRenderer
from ipystream.model.blocks import Block, leaf
from ipystream.model.markup import escape

# Or each lone "|" under a wide header would become kilobytes of empty cells.
_MOST_PADDING = 20


class Rows:
    """The header, the body, and the lines that are past the limit on cells."""

    def __init__(self, table: Table, inline: InlineContext, *, draft: bool) -> None:
        self._inline = inline
        self._chat = inline.options.dialect == "chat"
        self._aligns = table.aligns
        ending = _ending(table, table.header)
        cells = self._split(table.header, ending)
        self._columns = max(len(cells), 1)
        self._room = inline.options.max_table_cells // self._columns - 1  # rows in the body
        self._body, self._overflow = Run(), Run()
        self.header: Block | None = None
        if self._room < 0:
            self._overflow.add([leaf(escape(table.header))])
            self._overflow.count = 0
        else:
            self.header = self._row("th", cells, ending, settled=bool(table.aligns) or not draft)

    def draw(self, table: Table, *, settled: bool) -> tuple[list[Block], list[Block]]:
        """Return the body's blocks, and those of the lines that are shown as text."""
        for line in table.items[self._body.count + self._overflow.count :]:
            if self._body.count < self._room:
                self._body.add([self._body_row(line, Ending.EXACT, settled=True)])
            else:
                self._overflow.add([leaf(escape(line))])
        body, overflow = self._body.blocks(settled=settled), self._overflow.blocks(settled=settled)
        for line in table.extra:
            if self._body.count < self._room:
                body.append(self._body_row(line, _ending(table, line), settled=settled))
            else:
                overflow.append(leaf(escape(line), settled=settled))
        return body, overflow

    def _split(self, line: str, ending: Ending) -> list[str]:
        if ending is Ending.EXACT:
            return split_row(line, chat=self._chat)
        if ending is Ending.OPEN:
            line = line.removesuffix("\\")  # it may escape a pipe
        cells = split_row(line, chat=self._chat, is_open=True)
        # The last cell is drawn as open, which one that its pipe has closed is not.
        return cells if not cells or line.endswith(cells[-1]) else [*cells, ""]

    def _body_row(self, line: str, ending: Ending, *, settled: bool) -> Block:
        cells, last = self._split(line, ending), self._columns - 1
        if self._chat and len(cells) > self._columns:  # GFM drops the cells that are too many
            excess = [cell for cell in cells[last:] if cell.strip()]
            cells[last:] = ["|".join(excess)]
        return self._row("td", cells, ending, settled=settled)

    def _row(self, tag: str, cells: list[str], ending: Ending, *, settled: bool) -> Block:
        html = []
        padded = zip(chain(cells, repeat("")), chain(self._aligns, repeat("")), strict=False)
        columns = min(self._columns, len(cells) + _MOST_PADDING)
        for index, (cell, align) in zip(range(columns), padded, strict=False):
            cell_ending = ending if index == len(cells) - 1 else Ending.EXACT
            text = cell.strip(" \t") if cell_ending is Ending.EXACT else cell.lstrip(" \t")
            text = text.replace("\\|", "|")
            content = text and TextRenderer(self._inline, in_cell=True).rest(
                text, cell_ending, draft=not settled
            )
            html.append(f'<{tag} align="{align}">' if align else f"<{tag}>")
            html.append(f"{content}</{tag}>")
        images = bool(self._inline.options.images)
        return leaf(f"<tr>{''.join(html)}</tr>", settled=settled, images=images)


def _ending(table: Table, line: str) -> Ending:
    return Ending.EXACT if line.endswith("\n") else table.ending
