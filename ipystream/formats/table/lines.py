"""One line of CSV: its delimiter and its cells, and whether it is CSV at all."""

from __future__ import annotations

import csv
import re

SEPARATORS = "\t;,"  # the first wins a tie, as the later ones are likelier to be text
SENTENCE_END = re.compile(r"[.:!?。：！][*_)]*\s*\Z")

_LONGEST_HEADER = 4_000
_MARKDOWN = re.compile(r"\s*(?:[|`~<>\[{]|\*\*|(?:[-*+•]|#+|\d+[.)])\s)")
# What shows a line to be prose before it ends, so that it need not wait.
_PROSE = re.compile(r"[!:] |[a-z]{4}\. |(?<!\S)(?:[^\s,;]+ ){13}")
_TWO_LINES = re.compile(r"[^\n]*\n\s*(\S[^\n]*)\n")
# A formula, speech, half a parenthesis, half a number such as $13,258, or half a subscript.
_NOT_IN_A_NAME = re.compile(r'[=\\{}|"“”]|[(\[][^)\]]*\Z|^\d{3}\b|[$€£]\d+\Z|^[ᵢ-ᵪ₀-ₜ]')
_ABBREVIATION = re.compile(r"\b(?:[A-Z][a-z]{0,3}|no)\.\Z")


def starts_csv(head: str, *, ended: bool, is_first: bool = False, above: str = "") -> bool | None:
    """Say whether a line amid prose is a header, or return `None` until two lines have shown it.

    `above` is the line before it.
    """
    head = head[:_LONGEST_HEADER]
    ended |= len(head) == _LONGEST_HEADER
    first, newline, _ = head.partition("\n")
    if _MARKDOWN.match(first) or _PROSE.search(first):
        return False
    if not (newline or ended):
        return None
    delimiter = delimiter_of(first)
    names = cells_of(first, delimiter)
    if count_filled(cells_of(above, delimiter)) >= len(names) and not has_spaces(above, delimiter):
        return False  # a row, under a header that was not known for one
    is_one_name = is_first and first.isascii() and first.strip().isidentifier()
    # Prose has commas too, nearly always with a space after them.
    is_doubtful = is_one_name or any(
        f"{delimiter} " in part for part in first.rstrip().split('"')[::2]
    )
    if not (is_one_name or _are_names(names, most_words=3 if is_doubtful else 12)):
        return False
    lines = _TWO_LINES.match(head + "\n" * ended)
    if not lines:
        return not is_doubtful if ended else None
    row = lines[1]
    if not is_doubtful:
        return delimiter in row or row.startswith('"')
    fits = len(cells_of(row, delimiter_of(row) if is_one_name else delimiter)) == len(names)
    has_phrases = is_one_name or any(" " in name for name in names)
    is_prose = SENTENCE_END.search(first) or (has_phrases and SENTENCE_END.search(row))
    is_spaced = has_spaces(row.replace(f'{delimiter}"', f'{delimiter} "'), delimiter)
    is_odd = _MARKDOWN.match(row) or not names[-1] or not is_spaced
    return fits and not (is_prose or is_odd)


def _are_names(cells: list[str], most_words: int) -> bool:
    if count_filled(cells) < 2 or any(len(cell.split()) > most_words for cell in cells):
        return False
    if cells[-1].endswith((".", "!")) and not _ABBREVIATION.search(cells[-1]):
        return False
    return not any(map(_NOT_IN_A_NAME.search, cells)) and any(map(str.isalpha, "".join(cells)))


def cells_of(text: str, delimiter: str) -> list[str]:
    try:
        cells = next(csv.reader([text], delimiter=delimiter, skipinitialspace=True), [])
    except csv.Error:  # as for a cell past `csv.field_size_limit`
        return [text]
    # Spaces that pad a cell are no part of it, unless they are inside its quotes.
    return [cell.rstrip(" ") if _is_padded(cell, text) else cell for cell in cells]


def _is_padded(cell: str, text: str) -> bool:
    return cell.endswith(" ") and cell.replace('"', '""') + '"' not in text


def problem_in(text: str, delimiter: str) -> str:
    """Return what a strict reader objects to, such as text after a closing quote."""
    try:
        next(csv.reader([text], delimiter=delimiter, skipinitialspace=True, strict=True))
    except csv.Error as error:
        return str(error)
    return ""


def delimiter_of(line: str) -> str:
    best = max(SEPARATORS, key=lambda delimiter: len(cells_of(line, delimiter)))
    return best if len(cells_of(line, best)) > 1 else ","


def count_filled(cells: list[str]) -> int:
    return sum(1 for cell in cells if cell.strip())


def has_spaces(line: str, delimiter: str) -> bool:
    """Say whether a space follows every delimiter, as in prose."""
    return line.count(delimiter) == line.count(delimiter + " ")
