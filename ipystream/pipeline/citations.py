"""Moves a citation's position from the text that the model wrote to the text that is shown.

Markers and filters make the two differ. So a position is found again by the words before it.
"""

from __future__ import annotations

import re
from dataclasses import replace
from typing import NamedTuple

from ipystream.model.buffer import TextBuffer
from ipystream.model.events import Citation

_CONTEXT_SIZES = (40, 12, 4)  # the longest that is found counts


class _Unplaced(NamedTuple):
    citation: Citation
    position: int
    context: str


class CitationPlacer:
    def __init__(self) -> None:
        self._written = TextBuffer()
        self._shown = TextBuffer()
        self._unplaced: list[_Unplaced] = []

    def note_written(self, text: str) -> None:
        self._written.append(text)

    def note_shown(self, text: str) -> None:
        self._shown.append(text)

    def add(self, citation: Citation) -> list[Citation]:
        """Return the citation if its place is known now. If not, it waits for the run's end."""
        if citation.offset is None or not self._shown.size:
            return [replace(citation, offset=None)]
        position = max(0, self._written.size - citation.offset)
        context = self._written.read()[max(0, position - _CONTEXT_SIZES[0]) : position]
        is_at_end = citation.offset == 0 and self._shown.read().endswith(context)
        if is_at_end and not self._unplaced:
            return [citation]
        self._unplaced.append(_Unplaced(citation, position, context))
        return []

    def end_run(self) -> list[Citation]:
        shown, unplaced, self._unplaced = self._shown.take(), self._unplaced, []
        return [replace(each.citation, offset=self._offset(each, shown)) for each in unplaced]

    def _offset(self, unplaced: _Unplaced, shown: str) -> int | None:
        expected = self._written.size - unplaced.position
        for size in _CONTEXT_SIZES if unplaced.context else ():
            found = re.finditer(re.escape(unplaced.context[-size:]), shown)
            if offsets := [len(shown) - match.end() for match in found]:
                return min(offsets, key=lambda offset: abs(offset - expected))
        return None
