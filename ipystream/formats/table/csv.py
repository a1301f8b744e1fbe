"""CSV: where it starts amid prose, and which lines are its rows. The standard library reads them.

Prose has commas too. A line is told from a row by the ways in which it differs from those above.
"""

from __future__ import annotations

import csv
from itertools import islice

from ipystream.formats.repairs import CUT
from ipystream.formats.table.lines import Cell, Gap, LineTable, Verdict, lines_of
from ipystream.formats.table.records import Record
from ipystream.model.annotations import Annotations
from ipystream.model.options import Options
from ipystream.model.patterns import pattern
from ipystream.model.values import shortened

_SEPARATORS = "\t;,"  # the first wins a tie, as the later ones are likelier to be text
_FENCED_SEPARATORS = _SEPARATORS + "|，"  # these are too common elsewhere to be guessed at
_ONE_COLUMN = "\x1f"  # a delimiter that no line holds
_LOOK_LINES = 8
_SURELY_PROSE = 3  # so many differences from the rows show that a line after a gap is prose

_SENTENCE_END = pattern(r"(?:[.:!?。：！？।؟][*_)]*|[☀-➿🌀-🫿]\ufe0f?)\s*\Z")
_LEAD_IN_END = pattern(r"[:!：！][*_]*\s*\Z")
_NUMBER = pattern(r"\s*[-+−$€£(]{0,2}\.?\d")
_YEAR = pattern(r"\s*(?:1[89]|2[01])\d\d\b")
_MARKDOWN = pattern(r"\s*(?:[|`~<>\[{]|\*\*|(?:[-*+•]|#+|\d+[.)])\s)")
_OTHER_DATA = pattern(r'\s*(?:```|~~~|\[?\s*\{\s*["\n]|\[\s*\Z|\|.*\|\s*\Z)')
_PROSE = pattern(r"[!:] |[a-z]{4}\. |(?<!\S)(?:[^\s,;]+ ){13}")
# A formula, speech, half a parenthesis, half a number such as $13,258, or half a subscript.
_NOT_IN_A_NAME = pattern(r'[=\\{}|"“”]|[(\[][^)\]]*\Z|^\d{3}\b|[$€£]\d+\Z|^[ᵢ-ᵪ₀-ₜ]')
_COMMA_IN_VALUE = pattern(r"\d,\d|\w, \w")
_ABBREVIATION = pattern(r"\b(?:[A-Z][a-z]{0,3}|no)\.\Z")


class CsvFormat(LineTable):
    """An empty `delimiter` is taken from the header."""

    def __init__(
        self, options: Options, annotations: Annotations, delimiter: str = "", *, fenced: bool
    ) -> None:
        super().__init__(options, annotations, fenced=fenced)
        self._delimiter = delimiter
        self._separators = delimiter or (_FENCED_SEPARATORS if fenced else _SEPARATORS)
        self._width = 0  # of the header, with any empty cells at its end
        # What the rows so far have been like.
        self._words: list[int] = []  # the most in each column
        self._numeric: set[int] = set()
        self._has_spaces = self._has_sentences = self._has_labels = self._has_gaps = False

    def fits(self, line: str) -> bool:
        cells = _cells_of(line, self._delimiter)
        if len(cells) != len(self._header) or sum(map(bool, cells)) < 2:
            return False
        is_spaced = _is_spaced(line, self._delimiter) and not self._has_spaces
        return not (is_spaced or _SENTENCE_END.search(line)) or not self._differences(line, cells)

    def _judge(self, text: str, start: int) -> tuple[Verdict, str]:
        line = next(self._lines(text, start))
        if not line.strip():
            return Verdict.PROSE, line
        if not self._header:
            verdict = self._judge_first(text, start) if self._is_fenced else Verdict.ROW
            if verdict is not Verdict.ROW:
                return verdict, line
            self._delimiter = _delimiter_of(line, self._separators)
        elif not self._is_fenced and _OTHER_DATA.match(line):
            return Verdict.PROSE, line
        record = self._whole_record(text, start)
        verdict = self._judge_row(record) if self._header else Verdict.ROW
        return verdict, record if verdict is Verdict.ROW else line

    def _judge_first(self, text: str, start: int) -> Verdict:
        """In a fence, a title has one cell or is a lead-in, and a wider table follows it."""
        after_blank, wide = False, ""
        for number, line in enumerate(islice(self._lines(text, start), _LOOK_LINES)):
            delimiter = _delimiter_of(wide or line, self._separators)
            cells = _cells_of(line, delimiter)
            is_lead_in = not wide and _is_spaced(line, delimiter) and _LEAD_IN_END.search(line)
            is_wide = any(cell.strip() for cell in cells[1:]) and not is_lead_in
            if wide and line.strip():
                names = _cells_of(wide, delimiter)
                has_numbers = any(map(_NUMBER.match, cells)) and not any(map(_NUMBER.match, names))
                is_plain = after_blank or has_numbers or not _is_spaced(wide, delimiter)
                if not (is_plain and is_wide and len(cells) == len(names)):
                    break
                return Verdict.UNCLEAR if self._titles else Verdict.PROSE
            if is_wide and not number:
                break
            after_blank |= not (wide or line.strip())
            wide = wide or (line if is_wide else "")
        return Verdict.ROW

    def _whole_record(self, text: str, start: int) -> str:
        """Return a line with those that its quoted cells run on to."""
        taken: list[str] = []
        for line in self._lines(text, start):
            taken.append(line)
            reopened = '"' + line if len(taken) > 1 else line  # a later line starts in a quote
            if '"' in line and _ends_in_quote(reopened, self._delimiter):
                continue
            if '"' in line or len(taken) == 1:
                return "".join(taken)
        # A quote that is never closed must not swallow the later rows.
        return "".join(taken) if self._cut else taken[0]

    def _judge_row(self, line: str) -> Verdict:
        cells, width = _cells_of(line, self._delimiter), len(self._header)
        is_alone, differences = len(cells) == 1 < width, self._differences(line, cells)
        if self._repeats_header(cells):
            return Verdict.ROW
        if not any(map(str.isalnum, line)) and not (is_alone and self._gap is not Gap.NONE):
            return Verdict.ROW
        is_spaced = _is_spaced(line, self._delimiter)
        is_sentence, has_numbers = _SENTENCE_END.search(line), self._has_numbers(cells)
        if self._gap is Gap.NONE:
            if has_numbers or (self._cut and not line.endswith("\n")):
                return Verdict.ROW
            if is_alone:
                return Verdict.PROSE if is_sentence else Verdict.UNCLEAR
            is_unlike = len(cells) != width or not (self._has_spaces or self._is_fenced)
            is_odd = (is_sentence and is_unlike) or (differences > 1 and not self._is_fenced)
            return Verdict.UNCLEAR if is_spaced and is_odd else Verdict.ROW
        if is_alone or differences >= _SURELY_PROSE - (width == 1):
            return Verdict.PROSE
        has_words_only = not any(map(_NUMBER.match, cells)) and not is_sentence
        is_header = has_words_only and (self._numeric or len(cells) != width)
        if is_header and is_spaced <= self._has_spaces:
            return Verdict.HEADER
        return Verdict.ROW if differences <= (not is_spaced) else Verdict.UNCLEAR

    def _differences(self, line: str, cells: list[str]) -> int:
        """Count the ways in which a line is unlike the rows so far."""
        differences = [
            len(cells) != len(self._header),
            _is_spaced(line, self._delimiter) and not self._has_spaces,
            ": " in cells[0] and not self._has_labels,
        ]
        if not self._has_numbers(cells):
            differences += (
                bool(_SENTENCE_END.search(line)) and not self._has_sentences,
                any(len(c.split()) > most + 2 for c, most in zip(cells, self._words, strict=False)),
                any(cell and not _NUMBER.match(cell) for cell in self._in_numeric_columns(cells)),
            )
        return sum(differences)

    def _has_numbers(self, cells: list[str]) -> bool:
        """Say whether a line has a number wherever the first row has."""
        found = self._in_numeric_columns(cells)
        return bool(found) and all(map(_NUMBER.match, found))

    def _in_numeric_columns(self, cells: list[str]) -> list[str]:
        return [cells[column] for column in self._numeric if column < len(cells)]

    def _start(self, line: str, position: int) -> None:
        self._has_spaces = _is_spaced(line, self._delimiter)
        self._width = len(_cells_of(line, self._delimiter))
        numbers = [name for name in self._names if _NUMBER.match(name) and not _YEAR.match(name)]
        if any(not any(map(str.isalpha, name)) for name in numbers):
            self.records.remark(position, "the header may be a record, as it holds a number")
        elif _may_be_header(self.above, line):
            message = f"the header may be a record, under {shortened(self.above.strip())!r}"
            self.records.remark(position, message)

    def _cells(self, line: str, position: int) -> list[Cell]:
        cells, end = [], 0
        for value in _cells_of(line, self._delimiter):
            written = value if line.startswith(value, end) else value.replace('"', '""')
            start = max(line.find(written, end), end)
            cells.append(Cell(value, position + start, position + start + len(written)))
            end = line.find(self._delimiter, start + len(written)) + 1 or len(line)
        return cells

    def _may_have_shifted(self, line: str) -> bool:
        is_wider = self._delimiter == "," and len(_cells_of(line, ",")) > self._width
        return is_wider and any(map(_COMMA_IN_VALUE.search, line.split('"')[::2]))

    def _check(self, record: Record, line: str, cells: list[Cell], *, is_cut: bool) -> None:
        values, is_first = [cell.value for cell in cells], not self.records.count
        is_spaced = _is_spaced(line, self._delimiter)
        is_open = '"' in line and _ends_in_quote(line, self._delimiter)
        if is_cut or is_open:
            record.errors[None] = CUT if self._cut else "a quote is never closed"
        elif problem := _problem_in(line, self._delimiter):
            record.remarks.append(f"{problem}, in {shortened(line.strip())!r}")
        elif len(self._header) == 1 and len(_cells_of(line, _delimiter_of(line))) > 1:
            record.remarks.append("kept as one cell, as the header has one name")
        elif not (is_first or self._has_numbers(values) or len(cells) != len(self._header)):
            if self._gap is not Gap.NONE and not self._has_gaps:
                record.remarks.append("stands apart, and may be prose or another header")
            elif is_spaced and not self._is_fenced and self._differences(line, values):
                record.remarks.append("is unlike the rows above, and may be prose")
        numbers = {index for index, value in enumerate(values) if _NUMBER.match(value)}
        is_unusual = len(numbers) > 1 or (numbers and self._has_spaces and not is_spaced)
        if self.records.count == 1 and not self._numeric and is_unusual:
            message = "row 1 has none of the numbers of row 2, and may be a second header"
            self.records.remark(self.records.closed[-1].position, message)
        if is_first:
            self._words, self._has_gaps = [0] * len(self._header), self._gap is not Gap.NONE
            self._numeric = numbers
        for index, value in enumerate(values[: len(self._words)]):
            self._words[index] = max(self._words[index], len(value.split()))
        self._has_spaces |= is_spaced
        self._has_labels |= ": " in values[0]
        self._has_sentences |= bool(_SENTENCE_END.search(line))


def is_prose(start: str) -> bool:
    """Say whether the start of a line shows that it is no header, so that it need not wait."""
    return bool(_MARKDOWN.match(start) or _PROSE.search(start))


def starts_csv(head: str, above: str | None, *, ended: bool, fenced: bool) -> bool:
    """Say whether a line amid prose, or the first in a fence with no label, is a header."""
    lines = lines_of(head, 0, ended=ended)
    first = next(lines, "").removesuffix("\n")
    delimiter = _delimiter_of(first)
    names, is_spaced = _cells_of(first, delimiter), _has_a_space(first, delimiter)
    is_one_name = above is None and first.isascii() and first.strip().isidentifier()
    if not (is_one_name or _are_names(names)):
        return False
    if _may_be_header(above or "", first) and is_spaced >= _is_spaced(above or "", delimiter):
        return False  # a row, under a header that was not known for one
    row = next(filter(str.strip, islice(lines, 2)), "")
    if not (is_spaced or is_one_name):
        return not row or delimiter in row or row.startswith('"')
    cells = _cells_of(row, _delimiter_of(row) if is_one_name else delimiter)
    if fenced and len(cells) == len(names):
        return True
    if len(cells) != len(names) or _MARKDOWN.match(row) or _SENTENCE_END.search(first):
        return False
    longest = max(len(name.split()) for name in names)
    if is_one_name or not names[-1]:
        return is_one_name and not _SENTENCE_END.search(row)
    third = _cells_of(next(lines, ""), delimiter)
    has_numbers, fits = any(map(_NUMBER.match, cells)), len(third) == len(names)
    is_clause = first[0].isupper() and any(" " in name and name[0].islower() for name in names)
    has_sentence = longest > 1 and _SENTENCE_END.search(row) and not (fits and longest <= 3)
    if has_sentence or (is_clause and not has_numbers):
        return False
    if _has_a_space(row, delimiter):
        is_terse = len(names) > 2 or max(len(cell.split()) for cell in cells) == 1
        return longest <= 6 if fits else longest <= 3 and is_terse
    # The line below it has no spaces, so this one may be a greeting above the header.
    return has_numbers or (longest <= 2 and not any(map(_NUMBER.match, third)))


def _may_be_header(line: str, below: str) -> bool:
    """Say whether a line that was taken for prose has the shape of the one below it."""
    delimiter = _delimiter_of(below)
    width = len(_cells_of(below, delimiter))
    end = _LEAD_IN_END if _is_spaced(below, delimiter) else _SENTENCE_END
    is_lead_in = _is_spaced(line, delimiter) and end.search(line)
    cells = _cells_of(line.rstrip().rstrip(delimiter), delimiter)
    return not is_lead_in and width > 1 and len(cells) == width


def _are_names(cells: list[str]) -> bool:
    if len(cells) < 2 or not any(cells[1:]) or any(len(cell.split()) > 12 for cell in cells):
        return False
    if cells[-1].endswith((".", "!")) and not _ABBREVIATION.search(cells[-1]):
        return False
    return not any(map(_NOT_IN_A_NAME.search, cells)) and any(map(str.isalpha, "".join(cells)))


def _cells_of(text: str, delimiter: str) -> list[str]:
    try:
        cells = next(csv.reader([text], delimiter=delimiter, skipinitialspace=True), [])
    except csv.Error:  # as for a cell past `csv.field_size_limit`
        return [text]
    # Spaces that pad a cell are no part of it, unless they are inside its quotes.
    return [cell.rstrip(" ") if _is_padded(cell, text) else cell for cell in cells]


def _is_padded(cell: str, text: str) -> bool:
    return cell.endswith(" ") and cell.replace('"', '""') + '"' not in text


def _ends_in_quote(line: str, delimiter: str) -> bool:
    reader = csv.reader([line, ""], delimiter=delimiter, skipinitialspace=True)
    try:
        next(reader)
    except csv.Error:
        return False
    return reader.line_num > 1  # it asked for another line


def _problem_in(text: str, delimiter: str) -> str:
    """Return what a strict reader objects to, such as text after a closing quote."""
    try:
        next(csv.reader([text], delimiter=delimiter, skipinitialspace=True, strict=True))
    except csv.Error as error:
        return str(error)
    return ""


def _delimiter_of(line: str, separators: str = _SEPARATORS) -> str:
    best = max(separators, key=lambda delimiter: len(_cells_of(line, delimiter)))
    return best if len(_cells_of(line, best)) > 1 else _ONE_COLUMN


def _is_spaced(line: str, delimiter: str) -> bool:
    """Say whether a line has spaces as prose does: after every delimiter, if it holds any."""
    if delimiter not in line:
        return " " in line.strip()
    return line.count(delimiter) == line.count(delimiter + " ")


def _has_a_space(line: str, delimiter: str) -> bool:
    return any(f"{delimiter} " in part for part in line.rstrip().split('"')[::2])
