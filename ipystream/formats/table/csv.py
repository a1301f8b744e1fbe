"""CSV, read by the standard library one record at a time."""

from __future__ import annotations

import csv
from collections.abc import Sequence

from ipystream.formats.base import Format
from ipystream.formats.repairs import CUT, shortened
from ipystream.formats.table.drawer import TableDrawer
from ipystream.formats.table.lines import (
    SENTENCE_END,
    SEPARATORS,
    cells_of,
    count_filled,
    delimiter_of,
    has_spaces,
    problem_in,
)
from ipystream.formats.table.records import Record, Records, column_names, named
from ipystream.formats.text import TextFormat
from ipystream.model.blocks import Block
from ipystream.model.frame import Note
from ipystream.model.options import Options

_OPEN_ROW_CHARS = 2_000
_MOST_TITLES = 4


class CsvFormat:
    """The first record is the header. With `prose`, lines that read as prose are given to it."""

    def __init__(self, options: Options, delimiter: str = "", prose: Format | None = None) -> None:
        self.records = Records(options, are_text=True)
        self._table = TableDrawer(self.records, options)
        self._delimiter = delimiter
        self._prose = prose
        self._title = TextFormat()
        self._header: list[str] | None = None
        self._header_is_spaced = False
        self._held: list[tuple[str, int]] = []  # lines of one cell: titles, or the only column
        self._line: list[str] = []
        self._lines: list[str] = []  # those of a record whose quoted cell is open
        self._start = ""  # of the open record
        self._position = 0
        self._after_blank = self._after_prose = self._is_done = False

    def feed(self, text: str) -> None:
        *lines, rest = text.split("\n")
        for line in lines:
            self._end_line(line + "\n")
        self._line.append(rest)
        self._start += rest[: max(_OPEN_ROW_CHARS - len(self._start), 0)]

    def close(self, *, cut: bool) -> None:
        if self._is_done:
            return
        last, self._is_done = "".join(self._line), True
        is_cut = (cut and bool(last.strip())) or self._ends_in_quote(last)
        self._take("".join(self._lines) + last, is_cut=is_cut)
        self._read_held()
        for around in filter(None, (self._title, self._prose)):
            around.close(cut=cut)

    def blocks(self) -> Sequence[Block]:
        growing = None
        may_be_prose = self._prose and (self._after_blank or self._after_prose)
        if self._header and self._start and not (may_be_prose or self._is_done):
            cells = cells_of(self._start, self._delimiter)
            growing = Record(self._position, named(self._header, cells))
        table = self._table.blocks(growing, done=self._is_done)
        return [*self._title.blocks(), *table, *(self._prose.blocks() if self._prose else ())]

    def notes(self) -> Sequence[Note]:
        return ()

    def _end_line(self, end: str) -> None:
        line, self._line = "".join(self._line) + end, []
        is_open = self._ends_in_quote(line) and not self._after_prose
        self._lines.append(line)
        self._start += end[: max(_OPEN_ROW_CHARS - len(self._start), 0)]
        if not is_open:
            text, self._lines, self._start = "".join(self._lines), [], ""
            self._take(text)

    def _ends_in_quote(self, line: str) -> bool:
        if '"' not in line:
            return bool(self._lines)
        line = '"' * bool(self._lines) + line.removeprefix("\ufeff")
        delimiter = self._delimiter or delimiter_of(line)
        reader = csv.reader([line, ""], delimiter=delimiter, skipinitialspace=True)
        try:
            next(reader)
        except csv.Error:
            return False
        return reader.line_num > 1  # it asked for another line

    def _take(self, text: str, *, is_cut: bool = False) -> None:
        position, self._position = self._position, self._position + len(text)
        if self._header is not None:
            self._add_row(text, position, is_cut=is_cut)
            return
        text = text.removeprefix("\ufeff")
        delimiter = self._delimiter or delimiter_of(text)
        filled = count_filled(cells_of(text, delimiter))
        if filled > 1 and not (self._held and has_spaces(text, delimiter)):
            self._title.feed(
                "".join(line.rstrip(f"{SEPARATORS}\n") + "\n" for line, _ in self._held)
            )
            self._held = []
            self._set_header(text)
        elif filled and is_cut and self._held:
            self._read_held()
            self._add_row(text, position, is_cut=True)
        elif filled:
            self._held.append((text, position))
            if filled > 1 or len(self._held) > _MOST_TITLES:
                self._read_held()

    def _read_held(self) -> None:
        """No wider line has followed, so these are a table of one column."""
        held, self._held = self._held, []
        if held:
            self._set_header(held[0][0])
        for text, position in held[1:]:
            self._add_row(text, position, is_cut=False)

    def _set_header(self, text: str) -> None:
        self._delimiter = self._delimiter or delimiter_of(text)
        self._header = column_names(cells_of(text, self._delimiter))
        self._header_is_spaced = has_spaces(text, self._delimiter)
        self.records.add_columns(self._header)

    def _add_row(self, text: str, position: int, *, is_cut: bool) -> None:
        record, cells = Record(position, {}), cells_of(text, self._delimiter)
        is_blank = not count_filled(cells)
        if self._prose and (self._after_prose if is_blank else self._is_prose(text, cells)):
            self._prose.feed(text)
            self._after_prose = True
        elif not is_blank:
            self._after_prose = False
            if is_cut:
                record.errors[None] = CUT
            elif problem := problem_in(text, self._delimiter):
                record.remarks.append(f"{problem}, in {shortened(text.strip())!r}")
            self.records.add_text(record, self._header or [], cells)
        self._after_blank = is_blank

    def _is_prose(self, line: str, cells: list[str]) -> bool:
        fits = len(cells) == len(self._header or ())
        is_spaced = has_spaces(line, self._delimiter)
        is_sentence = is_spaced and bool(SENTENCE_END.search(line))
        if self._after_prose:
            return not fits or is_sentence or (is_spaced and not self._header_is_spaced)
        if self._after_blank:
            return is_sentence or (is_spaced and not fits)
        return is_sentence and not fits and cells[0].count(" ") > 1
