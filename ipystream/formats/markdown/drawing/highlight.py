"""Colours lines of code with Pygments."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, lru_cache, partial
from itertools import accumulate, groupby
from typing import TYPE_CHECKING

from ipystream.formats.fences import language_of
from ipystream.formats.markdown.block.looks import CONFLICT_START, EDIT_DIVIDER, EDIT_END
from ipystream.model.annotations import Annotations
from ipystream.model.markup import escape
from ipystream.model.patterns import pattern

if TYPE_CHECKING:
    from pygments.lexer import Lexer

_FOREIGN = "foreign"  # another language, as the page around PHP is. It gets no colour.
# The first prefix of a token's type that is listed here gives its class.
_CLASSES = {
    "Comment.Preproc": "ips-k",
    "Comment.PreprocFile": "ips-s",
    "Comment": "ips-c",
    "Keyword": "ips-k",
    "Operator.Word": "ips-k",
    "Operator": "ips-o",
    "Literal.String": "ips-s",
    "Literal.Number": "ips-n",
    "Name.Builtin": "ips-b",
    "Name.Exception": "ips-b",
    "Name.Function": "ips-f",
    "Name.Class": "ips-f",
    "Name.Decorator": "ips-f",
    "Name.Tag": "ips-t",
    "Name.Attribute": "ips-a",
    "Generic.Inserted": "ips-ins",
    "Generic.Deleted": "ips-del",
    "Generic.Heading": "ips-k",
    "Generic.Subheading": "ips-k",
    "Generic.Prompt": "ips-c",
    "Other": _FOREIGN,
}
_ALIASES = {
    "jsonc": "json",
    "yml": "yaml",
    "svg": "xml",
    "h": "c",
    "patch": "diff",
    "svelte": "html",
}
# Some lexers call these operators, and others punctuation, which has no colour.
_ACCESSORS = (".", "->")
_KEYED_LANGUAGES = ("JSON", "YAML")
# Some lexers take quadratic time or worse on a long run of white space, or on one long word.
_LONG_RUN = pattern(r"\s{100}|\w{200}")

# In these, only strings and comments reach across lines. In CSS, YAML or C, much else does.
_LINE_BY_LINE = ("Go", "Java", "JavaScript", "JSON", "PHP", "Python", "SQL", "TypeScript")
# A lexer may know a string or comment only by its closer. A heredoc's closer is not looked for.
_CLOSERS = {"/*": "*/", "`": "`", '"""': '"""', "'''": "'''", "<<<": None}
_SPAN_MARK = pattern(r"/\*", r"\*/", "`", '"""', "'''", "<<<")


class Painted:
    """A row, as runs of text with the class of each."""

    def __init__(self, runs: list[tuple[str, str]], ends_clean: bool = True) -> None:
        self.runs = runs
        self.ends_clean = ends_clean  # no string, comment or other language goes on below it
        self._html = ""

    def html(self) -> str:
        self._html = self._html or _coloured(self.runs)
        return self._html


class SettledRows:
    """Colours the leading rows of a block that no later row can change, each as it arrives.

    Rows are lexed in the smallest groups that leave no string or comment open. After the first
    doubt, no more rows settle.
    """

    def __init__(self, lexer: Lexer | None) -> None:
        self.painted: list[Painted] = []
        self._lexer = lexer
        # What must come before more rows can settle, or None if none can.
        self._awaited = "" if lexer and lexer.name in _LINE_BY_LINE else None

    def catch_up(self, rows: Sequence[str]) -> None:
        """`rows` start with those in `painted`, and have grown by one."""
        for mark in _SPAN_MARK.findall(rows[-1]):
            if self._awaited == "":
                self._awaited = _CLOSERS.get(mark, "")
            elif self._awaited == mark:
                self._awaited = ""
        if self._awaited == "":
            group = paint(self._lexer, rows[len(self.painted) :])
            if _leaves_nothing_open(group[-1]):
                self.painted += group
            else:
                self._awaited = None


def _leaves_nothing_open(row: Painted) -> bool:
    """A quote that has no colour may start a string which a later line closes."""
    plain = "".join([text for name, text in row.runs if not name])
    return row.ends_clean and plain.endswith("\n") and not ('"' in plain or "'" in plain)


def rows_html(rows: Sequence[Painted], start: int, annotations: Annotations) -> list[str]:
    """Return balanced HTML for each row. The first is at `start`."""
    if not annotations:
        return [row.html() for row in rows]
    html = []
    for row in rows:
        runs = row.runs
        starts = list(accumulate([len(text) for _, text in runs], initial=0))
        html.append(annotations.written(start, start + starts[-1], partial(_slice, runs, starts)))
        start += starts[-1]
    return html


def _slice(runs: list[tuple[str, str]], starts: list[int], first: int, last: int) -> str:
    indexes = range(bisect_right(starts, first) - 1, bisect_left(starts, last))
    return _coloured(
        (runs[i][0], runs[i][1][max(first - starts[i], 0) : last - starts[i]]) for i in indexes
    )


def find_lexer(language: str) -> Lexer | None:
    """Return the lexer that a fence names. Nothing is guessed: that takes half a second."""
    name = language_of(language)
    name = _ALIASES.get(name, name)
    return _lexer(name) if name and name in _known_names() else None


def paint(lexer: Lexer | None, rows: Sequence[str], side: str = "") -> list[Painted]:
    """Colour each row. A row is a line, or a piece of a very long one.

    `side` is what `edit_side` gave for the row above them.
    """
    painted: list[Painted] = []
    for is_plain, group in groupby(_flag_plain(rows), key=lambda flagged: flagged[1]):
        run = [row for row, _ in group]
        coloured = None if is_plain or lexer is None else _lex(lexer, "".join(run))
        painted += coloured or [Painted([("", row)]) for row in run]
    for index, row in enumerate(rows if _is_diff(lexer) else ()):
        above, side = side, edit_side(lexer, side, row)
        if above or side:
            text = row.removesuffix("\n")
            name = side if side == above else "ips-c"
            painted[index] = Painted([(name, text), ("", row[len(text) :])])
    return painted


def edit_side(lexer: Lexer | None, above: str, row: str) -> str:
    """Return the class of the rows under `row` while a SEARCH/REPLACE block is open in a diff."""
    if not above:
        return "ips-del" if _is_diff(lexer) and CONFLICT_START.match(row) else ""
    return "" if EDIT_END.match(row) else "ips-ins" if EDIT_DIVIDER.match(row) else above


def _is_diff(lexer: Lexer | None) -> bool:
    return lexer is not None and lexer.name == "Diff"


def _flag_plain(rows: Sequence[str]) -> Iterator[tuple[str, bool]]:
    blank_chars, in_long_line = 0, False
    for row in rows:
        blank_chars = blank_chars + len(row) if row.isspace() else 0
        is_piece = not row.endswith("\n")
        has_long_run = len(row) >= 100 and bool(_LONG_RUN.search(row))
        yield row, is_piece or in_long_line or blank_chars > 100 or has_long_run
        in_long_line = is_piece


def _lex(lexer: Lexer, code: str) -> list[Painted] | None:
    runs: list[tuple[str, str]] = []  # neighbouring tokens of one class
    current, run = "", ""
    try:
        for _, kind, text in lexer.get_tokens_unprocessed(code):
            name = _class(kind)
            if name == "ips-o" and text in _ACCESSORS:
                name = ""
            if name == current:
                run += text
            else:
                runs.append((current, run))
                current, run = name, text
    except Exception:  # of some 600 lexers, a few fail on odd input
        return None
    runs.append((current, run))
    if "".join([run for _, run in runs]) != code:
        return None
    renamed = {_FOREIGN: "", "ips-t": "ips-p" if lexer.name in _KEYED_LANGUAGES else "ips-t"}
    lines: list[Painted] = []
    line: list[tuple[str, str]] = []
    for name, run in runs:
        shown = renamed.get(name, name)
        while "\n" in run:
            text, _, run = run.partition("\n")
            goes_on = name in ("ips-s", _FOREIGN) or (name == "ips-c" and bool(run))
            line += (shown, text), ("", "\n")
            lines.append(Painted(line, not goes_on))
            line = []
        line.append((shown, run))
    return lines


def _coloured(runs: Iterable[tuple[str, str]]) -> str:
    html = ""
    for name, text in runs:
        if not text or text.isspace():
            html += text
        else:
            html += f'<span class="{name}">{escape(text)}</span>' if name else escape(text)
    return html


@cache
def _class(kind: tuple[str, ...]) -> str:
    names = (".".join(kind[:length]) for length in range(len(kind), 0, -1))
    return next((_CLASSES[name] for name in names if name in _CLASSES), "")


@cache
def _known_names() -> frozenset[str]:
    from pygments.lexers import get_all_lexers

    return frozenset(name for _, names, _, _ in get_all_lexers(plugins=False) for name in names)


@lru_cache(maxsize=64)
def _lexer(name: str) -> Lexer:
    from pygments.lexers import get_lexer_by_name

    return get_lexer_by_name(name, startinline=True)  # PHP is often shown without "<?php"
