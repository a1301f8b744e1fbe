"""One source line: its indentation, from which container marks are taken, and its direction."""

from __future__ import annotations

import unicodedata

from ipystream.model.patterns import pattern

TAB_STOP = 4
# Some models indent with these, since Markdown does not strip them. Each has a width in columns.
_WIDE_SPACES = {"\u2003": 2, "\u3000": 2, "\u2002": 1, "\xa0": 1}
SPACES = " \t" + "".join(_WIDE_SPACES)
_AS_ASCII = {ord(space): " " * width for space, width in _WIDE_SPACES.items()}

_CODE_OR_WORD = pattern(r"`[^`]*`?|([^\W\d_])\S*")
_LETTER = pattern(r"[^\W\d_]")
_RIGHT_TO_LEFT_SCRIPTS = pattern(r"[\u0590-\u08ff]")
_JUDGED_CHARS = 200


class Line:
    """`body` is what follows the indentation, and `indent` is that indentation in columns."""

    __slots__ = ("_column", "_space", "body", "indent", "source", "wide_space")
    _column: int
    _space: str
    body: str
    indent: int

    def __init__(self, text: str, *, chat: bool = False) -> None:
        """In the `chat` dialect wide spaces indent too, and `wide_space` is the first of them."""
        self.source, self.wide_space = text, ""
        self._start_at(0, text)
        if chat and self.body[:1] in _WIDE_SPACES:
            self.wide_space, body = self.body[0], text.lstrip(SPACES)
            self._start_at(0, text[: len(text) - len(body)].translate(_AS_ASCII) + body)

    @property
    def rest(self) -> str:
        return self._space + self.body

    @property
    def visible_indent(self) -> str:
        """What is left of an indentation with wide spaces, which text keeps."""
        return self.wide_space and self.wide_space * (self.indent // _WIDE_SPACES[self.wide_space])

    def skip(self, length: int) -> None:
        """Drop the indentation, and `length` characters of the body."""
        self._start_at(self._column + self.indent + length, self.body[length:])

    def dedent(self, columns: int) -> None:
        """Drop up to `columns` of indentation. What is left of a tab turns into spaces."""
        columns = min(columns, self.indent)
        if not columns:
            return
        target, used = self._column + columns, 0
        while self._column < target:
            is_tab = self._space[used] == "\t"
            self._column += TAB_STOP - self._column % TAB_STOP if is_tab else 1
            used += 1
        self._space = " " * (self._column - target) + self._space[used:]
        self._column = target
        self.indent -= columns

    def _start_at(self, column: int, text: str) -> None:
        self._column = column
        self.body = text.lstrip(" \t")
        self.indent = len(text) - len(self.body)
        self._space = text[: self.indent]
        if "\t" in self._space:
            offset = column % TAB_STOP
            self.indent = len((" " * offset + self._space).expandtabs(TAB_STOP)) - offset


def direction_of(text: str) -> str:
    """Return "rtl" if the first letter or most of the first words are, "" if there is no letter."""
    letter = _LETTER.search(text)
    if not letter:
        return ""
    if text.isascii():
        return "ltr"
    if _is_right_to_left(letter[0]):
        return "rtl"
    if not _RIGHT_TO_LEFT_SCRIPTS.search(text, 0, _JUDGED_CHARS):
        return "ltr"
    initials = [first for first in _CODE_OR_WORD.findall(text, 0, _JUDGED_CHARS) if first]
    return "rtl" if 2 * sum(map(_is_right_to_left, initials)) > len(initials) else "ltr"


def _is_right_to_left(letter: str) -> bool:
    return unicodedata.bidirectional(letter) in ("R", "AL")
