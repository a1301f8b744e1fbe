"""Inline text of any length, drawn in segments so that only the last one is ever redrawn.

A segment ends where no mark is open, so the segments mean what the whole text would. Where they
end follows from the text alone. If a mark stays open for `_LONGEST_SPAN`, it is given up.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from ipystream.formats.markdown.block.nodes import Ending
from ipystream.formats.markdown.inline.scan import References, Scan
from ipystream.formats.markdown.inline.writer import inline_html
from ipystream.options import Options

_SEGMENT_CHARS = 700
_LONGEST_SPAN = 4_000
_REACH = 100  # how far to look for a good place to cut
_GOOD_CUTS = (re.compile(r"(?<=[ \n])\S"), re.compile(r"(?<=[^\W_]{2})[^\W_]"))


class Inline:
    """Draws runs of text for one document, and counts the characters that it reads."""

    def __init__(self, options: Options, references: References) -> None:
        self.options = options
        self.references = references
        self.work = 0

    def scan(self, text: str, ending: Ending, *, in_cell: bool) -> Scan:
        self.work += len(text)
        return Scan(text, ending, self.options, self.references, in_cell)


class Prose:
    """One paragraph, heading or cell."""

    def __init__(self, inline: Inline, *, in_cell: bool = False) -> None:
        self._inline = inline
        self._in_cell = in_cell
        self._text = ""  # what follows the finished segments
        self._next_try = _SEGMENT_CHARS

    def extend(self, text: str) -> Iterator[str]:
        """Take text that will not change, and yield the HTML of each segment that it finishes."""
        text, start = self._text + text, 0
        while len(text) - start >= self._next_try + _REACH:
            end = _cut(text, start + self._next_try)
            html = self._segment(text[start:end])
            if html is None:
                self._next_try += max(_REACH, self._next_try // 4)
            else:
                start, self._next_try = end, _SEGMENT_CHARS
                yield html
        self._text = text[start:]

    def rest(self, text: str, ending: Ending, *, draft: bool) -> str:
        """Return the HTML of all that follows the finished segments, and then `text`."""
        trial = Prose(self._inline, in_cell=self._in_cell)
        trial._text, trial._next_try = self._text, self._next_try
        html = "".join(trial.extend(text))
        last = trial._text.rstrip(" \t\n") if ending is Ending.EXACT else trial._text
        scan = self._inline.scan(last, ending, in_cell=self._in_cell)
        return html + inline_html(scan, draft=draft)

    def _segment(self, text: str) -> str | None:
        """Return `text` as HTML, if a segment can end where it does."""
        scan = self._inline.scan(text, Ending.OPEN, in_cell=self._in_cell)
        html = inline_html(scan)
        if not scan.unsure:
            return html
        if scan.in_formula or len(text) < _LONGEST_SPAN:  # a formula has a limit of its own
            return None
        return inline_html(self._inline.scan(text, Ending.EXACT, in_cell=self._in_cell))


def _cut(text: str, near: int) -> int:
    for pattern in _GOOD_CUTS:
        if found := pattern.search(text, near, near + _REACH):
            return found.start()
    return near
