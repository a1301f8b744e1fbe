"""The records in a Markdown table. Markdown draws the table itself."""

from __future__ import annotations

import re

from ipystream.formats.markdown.block.tables import split_row
from ipystream.formats.repairs import CUT
from ipystream.formats.table.records import Record, Records, column_names
from ipystream.model.options import Options

# Only marks around a whole cell are taken off. Any others may be data, as in 2*3*4.
_MARKED = re.compile(r"(\*{1,3}|`)([^*`\s](?:[^*`]*[^*`\s])?)\1")


class PipeTable:
    """Takes the header's line and then those of the body."""

    def __init__(self, options: Options) -> None:
        self.records = Records(options, are_text=True)
        self._chat = options.dialect == "chat"
        self._header: list[str] | None = None
        self._line = ""
        self._position = 0

    def feed(self, text: str) -> None:
        *lines, self._line = (self._line + text).split("\n")
        for line in lines:
            self._take(line, is_cut=False)

    def close(self, *, cut: bool) -> None:
        if self._line:
            self._take(self._line, is_cut=cut)

    def _take(self, line: str, *, is_cut: bool) -> None:
        record = Record(self._position, {})
        self._position += len(line) + 1
        cells = [_plain(cell) for cell in split_row(line, chat=self._chat)]
        if self._header is None:
            self._header = column_names(cells)
        elif any(cells):
            is_whole = len(cells) >= len(self._header) and line.rstrip().endswith("|")
            if is_cut and not is_whole:
                record.errors[None] = CUT
            self.records.add_text(record, self._header, cells)


def _plain(cell: str) -> str:
    cell = cell.strip().replace("\\|", "|")
    marked = _MARKED.fullmatch(cell)
    return marked[2] if marked else cell
