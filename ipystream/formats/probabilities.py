"""How likely a value was: the product of the tokens that hold its own characters."""

from __future__ import annotations

import math
from bisect import bisect_right
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from ipystream.formats.json.listener import ValueBuilder
from ipystream.model.events import Token

if TYPE_CHECKING:
    from ipystream.formats.segments import Segment
    from ipystream.formats.table.records import Record


class Probabilities:
    """The probabilities in one answer. `is_whole` says that its text has ended, and was not cut."""

    def __init__(self, text: str, tokens: Sequence[Token], *, is_whole: bool) -> None:
        self._text = text
        self._tokens = tokens
        self._starts = [token.start or 0 for token in tokens]
        self._is_whole = is_whole
        self._builders: dict[Segment, _Builder] = {}

    def of_text(self) -> float | None:
        """White space at its ends is no part of an answer."""
        return self._of_span(len(self._text) - len(self._text.lstrip()), len(self._text.rstrip()))

    def of_json(self, segment: Segment) -> list[Any]:
        """Return the segment's values, with a probability or `None` for each scalar."""
        return self._read(segment).snapshot()

    def of_row(self, segment: Segment, record: Record) -> dict[str, float | None]:
        if segment.kind == "json":
            cells = self._read(segment).objects.get(record.position, {})
            return {key: joint(cells.get(key)) for key in record.row or ()}
        return {key: self._of_cell(segment, record, key) for key in record.row or ()}

    def _of_cell(self, segment: Segment, record: Record, key: str) -> float | None:
        """A Markdown cell's marks, such as `**`, are left out where they only surround it."""
        start, end = _located(segment, *record.spans.get(key, (0, 0)))
        written, value = self._text[start:end], record.cells.get(key, "")
        if (at := written.find(value)) >= 0:
            return self._of_span(start + at, start + at + len(value))
        is_as_written = key in record.written or written == value.replace('"', '""')
        return self._of_span(start, end) if is_as_written else None

    def _read(self, segment: Segment) -> _Builder:
        if segment not in self._builders:
            reading = segment.read().reading(partial(_Builder, partial(self._of_scalar, segment)))
            self._builders[segment] = reading.listener()
            self._builders[segment].finish()
        return self._builders[segment]

    def _of_scalar(self, segment: Segment, start: int, end: int, is_inside: bool) -> float | None:
        start, end = _located(segment, start, end)
        may_go_on = end == len(self._text) and self._text[-1].isdigit()
        may_be_cut = may_go_on and (is_inside or not self._is_whole)
        return None if may_be_cut else self._of_span(start, end)

    def _of_span(self, start: int, end: int) -> float | None:
        logprob, covered = 0.0, start
        first, last = (bisect_right(self._starts, each) for each in (start, end - 1))
        for token in self._tokens[max(first - 1, 0) : last]:
            if not (token.start or 0) <= covered < (token.start or 0) + len(token.text):
                return None
            logprob, covered = logprob + token.logprob, (token.start or 0) + len(token.text)
        return math.exp(logprob) if start < end <= covered else None


def joint(probabilities: Any) -> float | None:
    """Return the product of all the probabilities in a value, or `None` if it lacks any."""
    factors, values = [], [probabilities]
    while values:
        value = values.pop()
        if isinstance(value, dict | list):
            values += value.values() if isinstance(value, dict) else value
        else:
            factors.append(value)
    return math.prod(factors) if factors and None not in factors else None


def _located(segment: Segment, start: int, end: int) -> tuple[int, int]:
    return (segment.locate(start), segment.locate(end - 1) + 1) if start < end else (0, 0)


class _Builder(ValueBuilder):
    def __init__(self, measure: Callable[[int, int, bool], float | None]) -> None:
        super().__init__()
        self.objects: dict[int, Any] = {}  # by where they start
        self._measure = measure

    def needs_source(self) -> bool:
        return True

    def open(self, bracket: str, position: int) -> None:
        super().open(bracket, position)
        self.objects[position] = self._container

    def scalar(self, value: object, written: str) -> None:
        if not isinstance(value, dict | list):
            span = self.own_span(value)
            value = span and self._measure(*span, bool(self._open))
        super().scalar(value, written)

    def finish(self) -> None:
        """A string that is still open has no probability yet."""
        if self._string:
            self._string = []
            super().scalar(None, "")
