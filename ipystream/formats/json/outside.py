"""What lies outside the top-level values: where each starts and ends, and the text between."""

from __future__ import annotations

import re

from ipystream.formats.json.brackets import BracketIndex
from ipystream.formats.json.finder import Rank, ValueFinder
from ipystream.formats.json.listener import JsonListener
from ipystream.formats.repairs import RepairLog
from ipystream.model.annotations import Repair

VISIBLE = re.compile(r"[^\s\ufeff\u200b]")
_SET_ASIDE = "set aside text that is not JSON"


class TopLevel:
    """With `embedded`, the prose is the answer itself, and setting it aside is no repair."""

    def __init__(
        self, listener: JsonListener, log: RepairLog, index: BracketIndex | None, *, embedded: bool
    ) -> None:
        self.spans: list[list[int]] = []
        self._listener = listener
        self._log = log
        self._index = index
        self._embedded = embedded
        self._finder = ValueFinder(embedded=embedded, whole=index is not None)
        self._first_kept = 0  # the spans before this one were set aside
        self._repair: int | None = None  # the number of the one for the open run of prose
        self._prose: list[str] = []

    def read(self, text: str, start: int, offset: int, *, ended: bool) -> tuple[int, bool]:
        """Pass prose. Return where it stops for now, and whether a value has begun there."""
        self._end_span(offset + start)
        follows_value = self._finder.on_line_of_value
        stop, rank = self._finder.find(text, start, ended=ended)
        if self._index and not self.spans:
            unseen = next(iter(self._index.readings), stop)
            stop, rank = (unseen, Rank.STANDING) if start <= unseen < stop else (stop, rank)
        if word := VISIBLE.search(text, start, stop):
            # What looked like a value may have been the start of a sentence.
            self._log.guessed |= follows_value and "\n" not in text[start : word.start()]
            if self._repair is None and not self._embedded:
                self._repair = len(self._log.faults)
                self._log.fix(offset + word.start(), _SET_ASIDE)
        if stop > start:
            prose = text[start:stop].replace("\ufeff", "")
            self._listener.aside(prose)
            if self._repair is not None:
                self._prose.append(prose)
        if rank is not None:
            self._begin(text, offset + stop, rank)
        return stop, rank is not None

    def close(self, position: int) -> None:
        self._end_span(position)
        self._quote_prose()
        self._log.guessed |= not (self.spans or self._embedded)  # json-repair may find a value

    def _begin(self, text: str, position: int, rank: Rank) -> None:
        self._quote_prose()
        best = self._finder.best
        replace = best is not None and rank > best
        if replace:
            # Only a second reading still has their text, so this asks for one.
            for start, end in self.spans[self._first_kept :]:
                earlier = text[start:end] if self._index else ""
                self._log.guess(start, f"set aside a value that a clearer one follows: {earlier!r}")
            self._first_kept = len(self.spans)
        elif best is not None:
            self._log.fix(position, "made a list of several values")
        self._finder.took(rank)
        self.spans.append([position])
        self._listener.begin(replace=replace)

    def _end_span(self, position: int) -> None:
        if self.spans and len(self.spans[-1]) == 1:
            self.spans[-1].append(position)

    def _quote_prose(self) -> None:
        """A run of prose has ended, so its repair can now cite it."""
        if self._repair is not None:
            text = "".join(self._prose).replace("\u200b", "").strip()
            position = self._log.faults[self._repair].position
            self._log.faults[self._repair] = Repair(position, f"{_SET_ASIDE}: {text!r}")
            self._repair, self._prose = None, []
