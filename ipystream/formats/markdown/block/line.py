"""One source line, from which container marks are taken off the front."""

from __future__ import annotations

TAB_STOP = 4


class Line:
    """`body` is what follows the indentation, and `indent` is that indentation in columns."""

    __slots__ = ("_column", "_space", "body", "indent")
    _column: int
    _space: str
    body: str
    indent: int

    def __init__(self, text: str) -> None:
        self._start_at(0, text)

    @property
    def rest(self) -> str:
        return self._space + self.body

    def skip(self, length: int) -> None:
        """Drop the indentation, and `length` characters of the body."""
        self._start_at(self._column + self.indent + length, self.body[length:])

    def dedent(self, columns: int) -> None:
        """Drop up to `columns` of indentation. What is left of a tab turns into spaces."""
        columns = min(columns, self.indent)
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
        self._space = text[: len(text) - len(self.body)]
        offset = column % TAB_STOP
        self.indent = len((" " * offset + self._space).expandtabs(TAB_STOP)) - offset
