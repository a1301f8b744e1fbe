"""Inline text of any length, drawn in segments so that only the last one is ever redrawn.

A segment ends where no mark is open, so the segments mean what the whole text would. Where they
end follows from the text alone. A mark is given up once it has stayed open for `_LONGEST_SPAN`
characters, or across `_MOST_MARKS` other marks.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from ipystream.formats.markdown.block.nodes import Ending
from ipystream.formats.markdown.inline.rules import SPECIAL
from ipystream.formats.markdown.inline.scan import References, Scan
from ipystream.formats.markdown.inline.writer import inline_html
from ipystream.model.options import Options

_SEGMENT_CHARS = 700
_LONGEST_SPAN = 4_000
_MOST_MARKS = 200
_WORK_PER_RUN = 20  # what even an empty cell costs, in characters
_REACH = 100  # how far to look for a good place to cut
_GOOD_CUTS = (re.compile(r"(?s).*[ \n](?=\S)"), re.compile(r"(?s).*[^\W_](?=[^\W_])"))


class _Segment(NamedTuple):
    html: str
    length: int  # of its source


class InlineContext:
    """Draws runs of text for one document, and counts the characters that it reads."""

    def __init__(self, options: Options, references: References) -> None:
        self.options = options
        self.references = references
        self.work = 0

    def scan(self, text: str, ending: Ending, *, in_cell: bool) -> Scan:
        self.work += len(text) + _WORK_PER_RUN
        return Scan(text, ending, self.options, self.references, in_cell)


class TextRenderer:
    """One paragraph, heading or cell."""

    def __init__(self, inline: InlineContext, *, in_cell: bool = False) -> None:
        self._inline = inline
        self._in_cell = in_cell
        self._text = ""  # what follows the finished segments
        self._next_try = _SEGMENT_CHARS

    def extend(self, text: str) -> Iterator[str]:
        """Take text that will not change, and yield the HTML of each segment that it finishes."""
        text, start = self._text + text, 0
        while len(text) - start > self._next_try:
            segment = self._segment(text[start : _cut_before(text, start + self._next_try)])
            if segment is None:
                self._next_try += self._next_try // 2
            else:
                start, self._next_try = start + segment.length, _SEGMENT_CHARS
                yield segment.html
        self._text = text[start:]

    def rest(self, text: str, ending: Ending, *, draft: bool) -> str:
        """Return the HTML of all that follows the finished segments, and then `text`."""
        trial = TextRenderer(self._inline, in_cell=self._in_cell)
        trial._text, trial._next_try = self._text, self._next_try
        html = "".join(trial.extend(text))
        last = trial._text.rstrip(" \t\n") if ending is Ending.EXACT else trial._text
        scan = self._inline.scan(last, ending, in_cell=self._in_cell)
        return html + inline_html(scan, draft=draft)

    def _segment(self, text: str) -> _Segment | None:
        """Return the segment that `text` starts with, or None if more text is needed."""
        scan, segment = self._try(text, Ending.OPEN)
        if scan.open_from is None:
            return segment
        if scan.open_from > 2 * _REACH:
            earlier, segment = self._try(text[: _cut_before(text, scan.open_from)], Ending.OPEN)
            if earlier.open_from is None:
                return segment
        span = text[: scan.formula_from]  # a formula has a limit of its own
        if len(span) < _LONGEST_SPAN and len(SPECIAL.findall(span)) < _MOST_MARKS:
            return None
        return self._try(span, Ending.EXACT)[1]

    def _try(self, text: str, ending: Ending) -> tuple[Scan, _Segment]:
        scan = self._inline.scan(text, ending, in_cell=self._in_cell)
        return scan, _Segment(inline_html(scan), len(text))


def _cut_before(text: str, end: int) -> int:
    """Return the best place to cut, at `end` or a little before it."""
    for pattern in _GOOD_CUTS:
        if found := pattern.match(text, end - _REACH, end + 1):
            return found.end()
    return end
