"""What CSV and Markdown tables share: reading records line by line, and losing none silently.

Each line becomes a row, or is plainly no data, or is named in a repair.
"""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import suppress
from enum import Enum, auto
from typing import Any, NamedTuple

from ipystream.formats import Format, schema
from ipystream.formats.detect import Unfinished
from ipystream.formats.document import Backlog
from ipystream.formats.repairs import CUT
from ipystream.formats.table.drawer import TableDrawer
from ipystream.formats.table.records import Record, Records
from ipystream.model.annotations import Annotations
from ipystream.model.blocks import Block, leaf
from ipystream.model.options import Options
from ipystream.model.patterns import pattern
from ipystream.model.values import counted

OPEN_ROW_CHARS = 2_000  # the rest of a row shows when it closes
_DASHES = "-‐‑‒–—―−─="
RULE = pattern(rf"(?=.*(?:[{_DASHES}]{{2}}|:-|-:))[{_DASHES}\s|:+,;]+")

_LONGEST_HEADER = 4_000
_ELLIPSES = pattern(r"(?=.*(?:\.\.\.|[…⋮⋯]))[.…⋮⋯\s|,;]+")


class Verdict(Enum):
    ROW = auto()
    UNCLEAR = auto()  # it reads as prose, but has the shape of a row
    HEADER = auto()  # of another table
    PROSE = auto()


class Gap(Enum):
    """What stands between the last row and the next line."""

    NONE = auto()
    BLANK = auto()
    PROSE = auto()


class Cell(NamedTuple):
    value: str
    start: int
    end: int
    html: str = ""  # where that is more than the value


class LineTable(Format):
    """A table whose records are lines.

    In a fence it is fed like any format. Amid prose it is offered each line, and takes only its
    own, so its rows can go on after a blank line or a remark.
    """

    _may_be_nameless = False  # a first line of empty cells is then the header

    def __init__(self, options: Options, annotations: Annotations, *, fenced: bool) -> None:
        self.records = Records(options, are_text=True)
        self._is_fenced = fenced
        self.above = ""  # the line of prose right above it
        self._is_superseded = False  # another table has begun
        self._options = options
        self._annotations = annotations
        self._drawer = TableDrawer(self.records, options, annotations)
        self._header: list[str] = []
        self._names: list[str] = []  # as they were written
        self._gap = Gap.NONE
        self._titles: list[Block] = []
        self._open_line: tuple[str, int] = "", 0  # the unfinished line, and its position
        self._refused: tuple[Verdict, str, int] | None = None  # what `offer` last turned down
        self._skipped: list[tuple[str, int]] = []  # the prose since the last row
        self._is_underlined = self._has_stray_rule = False
        self._unread = Backlog()
        self._cut: bool | None = None
        self._blocks: Sequence[Block] | None = None
        self._is_closed = False

    def feed(self, text: str) -> None:
        if self._unread.add(text):
            self._read(None)

    def close(self, *, cut: bool) -> None:
        if not self._is_closed:
            self._read(cut)
            self._is_closed, self._blocks = True, None

    def blocks(self) -> Sequence[Block]:
        if self._blocks is None:
            line, position = self._open_line
            growing = self._record(self._open_cells(line, position), position) if line else None
            is_done = self._is_closed or self._gap is Gap.PROSE
            self._blocks = [*self._titles, *self._drawer.blocks(growing, done=is_done)]
        return self._blocks

    def offer(self, text: str, start: int, position: int, cut: bool | None) -> int:
        """Take the record that starts at `text[start]` and return its length, or return 0.

        It is at `position` in the table's own text. `cut` is `None` while more text may come.
        """
        self._open_line, self._refused, self._cut = ("", 0), None, cut
        try:
            verdict, line = self._judge(text, start)
        except Unfinished:
            if self._header and self._gap is Gap.NONE and not self._is_superseded:
                self._open_line = text[start : start + OPEN_ROW_CHARS], position
                self._blocks = None
            raise
        if self._gap is not Gap.PROSE or verdict is not Verdict.PROSE:
            self._blocks = None
        if not line.strip() and self._gap is not Gap.PROSE:
            self._gap = Gap.BLANK if self._header else Gap.NONE
        elif verdict is Verdict.ROW and line.strip() and not self._is_superseded:
            self._take(line, position, is_cut=bool(cut) and not line.endswith("\n"))
        else:
            self._refused = verdict, line, position
            return 0
        return len(line)

    def skip_refused(self) -> None:
        """Note that the line which was last refused has turned out to be prose."""
        refused, self._refused = self._refused, None
        if refused and refused[1].strip():
            verdict, line, position = refused
            if verdict is Verdict.PROSE:
                self._skipped.append((line, position))
            else:
                self._report_doubtful(line, position)
            self._gap = Gap.PROSE

    @abstractmethod
    def fits(self, line: str) -> bool:
        """Say whether a line from elsewhere in the answer has the shape of these rows."""

    @abstractmethod
    def _judge(self, text: str, start: int) -> tuple[Verdict, str]:
        """Return what starts at `start`, and its text. Before the header, prose is a title."""

    @abstractmethod
    def _cells(self, line: str, position: int) -> list[Cell]: ...

    @abstractmethod
    def _check(self, record: Record, line: str, cells: list[Cell], *, is_cut: bool) -> None:
        """Add to a new record what this kind of table finds wrong with it."""

    @abstractmethod
    def _start(self, line: str, position: int) -> None:
        """Take note of the header."""

    def _open_cells(self, line: str, position: int) -> list[Cell]:
        return self._cells(line, position)

    def _may_have_shifted(self, line: str) -> bool:
        """Say whether empty cells past the header's end may be more than a stray delimiter."""
        return False

    def _lines(self, text: str, start: int) -> Iterator[str]:
        return lines_of(text, start, ended=self._cut is not None)

    def _read(self, cut: bool | None) -> None:
        text, start = self._unread.take(), 0
        with suppress(Unfinished):
            while start < len(text):
                position = self._unread.offset + start
                start += self.offer(text, start, position, cut) or self._skip_line(text, start)
        self._unread.keep(text, start)

    def _skip_line(self, text: str, start: int) -> int:
        """Account for a refused line that no other format is given, and return its length."""
        assert self._refused
        line = next(self._lines(text, start))
        verdict, _, position = self._refused
        self._is_superseded |= verdict is Verdict.HEADER
        if not self._is_fenced:
            self.skip_refused()
        elif not self._header:
            title = self._annotations.html(line.rstrip().rstrip(",;"), position)
            self._titles.append(leaf(f'<div class="ips-member">{title}</div>'))
            if verdict is Verdict.UNCLEAR:
                self._report_doubtful(line, position)
        elif line.strip():
            what = "a line of another table" if self._is_superseded else "a line of prose"
            self.records.leave_out(position, line, what)
        return len(line)

    def _report_doubtful(self, line: str, position: int) -> None:
        self.records.remark(position, doubtful_line(line))

    def _take(self, line: str, position: int, *, is_cut: bool) -> None:
        cells = self._cells(line, position)
        names = [cell.value.strip() for cell in cells]
        while names and not names[-1]:
            names.pop()
        for prose in self._skipped:  # it stands between rows
            self._report_doubtful(*prose)
        self._skipped.clear()
        if self._is_rule(line):
            is_underline = not self.records.closed or self.records.closed[-1].line
            if not (is_underline or self._has_stray_rule):  # the row above may be another header
                self._has_stray_rule = True
                self.records.leave_out(position, line, "a row of dashes")
            self._is_underlined = bool(self._header)
        elif not self._header and (names or self._may_be_nameless):
            self._names, self._header = names, _unique(names or [""] * len(cells))
            self.records.add_columns(self._header)
            self._start(line, position)
        elif names and self._repeats_header(names):
            self.records.leave_out(position, line, "a repeated header")
        elif _ELLIPSES.fullmatch(line):
            self.records.leave_out(position, line, "a row of dots")
        elif names:
            self._add(line, position, cells, is_cut=is_cut)
        self._gap = Gap.NONE

    def _repeats_header(self, values: list[str]) -> bool:
        return [*map(str.casefold, values)] == [*map(str.casefold, self._names)]

    def _is_rule(self, line: str) -> bool:
        return bool(RULE.fullmatch(line))

    def _add(self, line: str, position: int, cells: list[Cell], *, is_cut: bool) -> None:
        """A row of the wrong length keeps every cell. With a schema it is left out."""
        width = len(self._header)
        is_stray = len(cells) > width and not self._may_have_shifted(line)
        while is_stray and len(cells) > width and not cells[-1].value.strip():
            cells.pop()
        record = self._record(cells, position)
        self._check(record, line, cells, is_cut=is_cut)
        if len(cells) != width and not record.errors:
            fault = f"{counted(len(cells), 'cell')} where the header has {width:,}"
            record.cells |= dict.fromkeys(self._header[len(cells) :])
            if len(cells) > width and schema.record_type(self._options) is not None:
                record.errors[None] = fault  # or "laptop,1,200" would pass as a price of 1
            else:
                record.remarks.append(fault)
        if record.errors.get(None) == CUT:
            record.remarks.clear()
        self.records.add(record)

    def _record(self, cells: list[Cell], position: int) -> Record:
        """Cells past the header's end are named by their place."""
        record = Record(position, {})
        for number, (value, start, end, html) in enumerate(cells, 1):
            is_named = number <= len(self._header)
            key = self._header[number - 1] if is_named else _free_name("", number, record.cells)
            record.cells[key], record.spans[key] = value, (start, end)
            if html:
                record.written[key] = html
        return record


def table_at(
    text: str, start: int, above: str | None, *, ended: bool, fenced: bool = False
) -> str | None:
    """Return the kind of table whose header is the line at `start`, if it is one.

    `above` is the line before it, or `None` at the start of the answer.
    """
    from ipystream.formats.table.csv import is_prose, starts_csv

    head = text[start : start + _LONGEST_HEADER]
    ended |= len(head) == _LONGEST_HEADER
    if not head.startswith("|") and is_prose(head.partition("\n")[0]):
        return None
    if "|" not in next(lines_of(head, 0, ended=ended), ""):
        return "csv" if starts_csv(head, above, ended=ended, fenced=fenced) else None
    from ipystream.formats.table.pipes import starts_pipes

    return "pipes" if starts_pipes(head, above or "", ended=ended) else None


def doubtful_line(line: str) -> str:
    return f"left out a line that may be data: {line.strip()!r}"


def lines_of(text: str, start: int, *, ended: bool) -> Iterator[str]:
    """Yield whole lines, and raise `Unfinished` where the next one has not arrived."""
    while start < len(text) or not ended:
        end = text.find("\n", start) + 1
        if not (end or ended):
            raise Unfinished
        yield text[start : end or len(text)]
        start = end or len(text)


def _unique(names: list[str]) -> list[str]:
    unique: dict[str, None] = {}
    for number, name in enumerate(names, 1):
        unique[_free_name(name, number, unique)] = None
    return list(unique)


def _free_name(name: str, number: int, taken: dict[str, Any]) -> str:
    name = name or f"column_{number}"
    while name in taken:
        name += f"_{number}"
    return name
