"""Pipe tables: where one starts, and how its rows split into cells."""

from __future__ import annotations

from ipystream.formats.markdown.block.line import Line
from ipystream.formats.markdown.block.nodes import Paragraph, Table
from ipystream.formats.markdown.block.parser import BlockParser, Outcome
from ipystream.formats.markdown.maths import Formula, find_formula
from ipystream.model.annotations import Located, located
from ipystream.model.patterns import pattern

DASHES = "-‐‑‒–—―−─="  # gfm takes only the first
_DELIMITER_CELL = pattern(":?-+:?")  # in the chat dialect, one dash in the whole row is enough
_ALIGNS = {
    (False, False): "",
    (True, False): "left",
    (False, True): "right",
    (True, True): "center",
}
_GFM_STOP = pattern(r"\\\||\|")
_CHAT_STOP = pattern(r"\\.|[|$]|`+")
# "|x| is the modulus" starts with a pipe as well. An unfinished "|x" could be either.
_BARS_OF_PROSE = pattern(r"\|+[^ |*][^|]*(?<! )\|+[ _^]|\|[:>=]")
_UNCLEAR_ROW = pattern(r"\|+[^ |*][^|]{0,11}\|*\Z")
_LONGEST_CELL_SPAN = 300


def start_table(parser: BlockParser, line: Line) -> Outcome:
    """A delimiter row turns the line above it into a header."""
    paragraph = parser.paragraph
    marks = "|: \t" + (DASHES + "+" if parser.chat else "-")
    if paragraph is None or "|" not in line.body or line.body.strip(marks):
        return Outcome.NO
    row = line.body.replace("+", "|")
    cells = [cell.strip(" \t") for cell in split_row(row, chat=False)]
    if not (row.strip("|: \t") and (parser.chat or all(map(_DELIMITER_CELL.fullmatch, cells)))):
        return Outcome.NO
    aligns = tuple(_ALIGNS[cell[:1] == ":", cell[1:].endswith(":")] for cell in cells)
    header = _last_line(paragraph)
    fits = "|" in header if parser.chat else len(split_row(header, chat=False)) == len(aligns)
    if not fits:
        return Outcome.NO
    _open_table(parser, paragraph, header, aligns)
    return Outcome.DONE


def add_row(parser: BlockParser, line: Line) -> Outcome:
    table = parser.leaf
    if not (isinstance(table, Table) and parser.all_matched):
        return Outcome.NO
    if parser.chat and table.header.startswith("|") and "|" not in line.body:
        return Outcome.NO  # prose, with no blank line above it
    table.add(parser.locate(line.body + parser.line_end))
    return Outcome.DONE


def guess_table(parser: BlockParser, *, may_wait: bool) -> None:
    """Take a last line that starts with a pipe for a header, ahead of its delimiter row."""
    paragraph = parser.leaf
    if not isinstance(paragraph, Paragraph) or paragraph.pipe_lines != 1:
        return
    header = _last_line(paragraph)
    if paragraph.formula_closer or _BARS_OF_PROSE.match(header):
        return
    if may_wait and _UNCLEAR_ROW.match(header):
        parser.take_last_line(paragraph)
    else:
        parser.matched = len(parser.containers)
        _open_table(parser, paragraph, header, ())


def split_row(row: str, *, chat: bool, is_open: bool = False) -> list[str]:
    """Return the cells' source. In the chat dialect, code and formulas keep their pipes."""
    row = row.rstrip("\n").removeprefix("|")
    stop = _CHAT_STOP if chat else _GFM_STOP
    cells, start, position = [], 0, 0
    while found := stop.search(row, position):
        position = found.end()
        if found[0] == "|":
            cells.append(row[start : found.start()])
            start = position
        elif chat and "|" in row[position : position + _LONGEST_CELL_SPAN]:
            ahead = row[found.start() : found.start() + _LONGEST_CELL_SPAN]
            reaches_edge = is_open and len(ahead) < _LONGEST_CELL_SPAN
            position = max(position, found.start() + _span(ahead, found[0], reaches_edge))
    return [*cells, row[start:]] if row[start:].strip() else cells


def _span(text: str, opener: str, is_open: bool) -> int:
    """Return the length of the code span or formula that `text` starts with, or 0."""
    if opener.startswith("`"):
        closer = text.find(opener, len(opener))
        is_lone = text[len(opener) :].startswith(" |")  # a cell about the backtick itself
        if is_lone or (closer < 0 and not is_open):
            return 0
        return len(text) if closer < 0 else closer + len(opener)
    formula = find_formula(text, 0, is_open=is_open)
    if isinstance(formula, Formula):
        return formula.end
    return len(text) if formula and is_open else 0


def _last_line(paragraph: Paragraph) -> Located:
    pieces = paragraph.pieces(paragraph.last_line)
    return located("".join(pieces), pieces[0].offset if pieces else paragraph.offset)


def _open_table(
    parser: BlockParser, paragraph: Paragraph, header: Located, aligns: tuple[str, ...]
) -> None:
    parser.take_last_line(paragraph)
    table = Table(header=header, aligns=aligns)
    parser.open(table)
    table.offset = header.offset if paragraph.last_line else paragraph.offset
    parser.note_direction(header)
