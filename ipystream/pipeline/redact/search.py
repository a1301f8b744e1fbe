"""Searches every reading of a text for every pattern, while the text is still arriving."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from operator import itemgetter
from typing import NamedTuple

from ipystream.pipeline.partial_match import partial_pattern, settled_matches
from ipystream.pipeline.redact.readings import DECODINGS, WRITTEN, Span, TextReading

_RESCAN_FREELY = 512
_LONGEST_STEP = 4096  # a reading takes memory for each character


class UndecidedMatch(NamedTuple):
    pattern: re.Pattern[str]
    text: str
    spans: list[Span]
    is_last: bool
    """Nothing was written after it, not even a mark that its reading drops."""


class SecretSearch:
    """Reports what to mask, as positions in the whole text, once more text cannot change it."""

    def __init__(self, patterns: list[re.Pattern[str]], mask: str) -> None:
        self.settled = 0
        """All that must be masked before this position has been reported."""
        self._patterns = patterns
        self._mask = mask
        self._reach_back = max((partial_pattern(each).reach_back for each in patterns), default=1)
        self._before = dict.fromkeys([WRITTEN, *DECODINGS], "")
        self._unsettled: list[str] = []
        self._searched_size = 0
        self._new_size = 0

    def feed(self, text: str) -> list[Span]:
        spans = []
        for start in range(0, len(text), _LONGEST_STEP):
            self._unsettled.append(text[start : start + _LONGEST_STEP])
            self._new_size += len(self._unsettled[-1])
            # A long undecided match is searched again only when it has grown by a share of its
            # length, which keeps the cost linear.
            if self._new_size * 8 >= self._searched_size - _RESCAN_FREELY:
                spans += self._search(final=False)
        return spans

    def close(self) -> list[Span]:
        return self._search(final=True)

    def undecided(self) -> Iterator[UndecidedMatch]:
        """Yield what would be a match if the text went on in the right way."""
        readings = self._readings(final=False)
        for reading in _distinct(readings):
            for pattern in self._patterns:
                start, end = _matches(pattern, reading, final=False)[1], len(reading.text)
                if start < end:
                    is_last = reading.ends[-1] == readings[WRITTEN].stop
                    spans = reading.spans_to_mask(start, end)
                    yield UndecidedMatch(pattern, reading.text[start:], spans, is_last)

    def _search(self, *, final: bool) -> list[Span]:
        readings = self._readings(final=final)
        written = readings[WRITTEN]
        # A text may pass twice, as a cached one does. What is a mask already stays as it is.
        masks, settled = [], written.stop
        if self._mask and self._mask[0] in written.text:
            found, undecided = _matches(re.compile(re.escape(self._mask)), written, final=final)
            masks, settled = [written.span(*match) for match in found], written.position(undecided)
        unbreakable = [*masks]
        to_mask: list[Span] = []
        for reading in _distinct(readings):
            unbreakable += reading.replaced
            for pattern in self._patterns:
                matches, undecided = _matches(pattern, reading, final=final)
                settled = min(settled, reading.position(undecided))
                for match in matches:
                    unbreakable.append(reading.span(*match))
                    to_mask += reading.spans_to_mask(*match)
        # The next search starts afresh, so it must not start inside a match or an escape.
        for start, end in sorted(unbreakable, reverse=True):
            if start < settled < end:
                settled = start
        self._settle(readings, settled)
        return [span for span in to_mask if span[0] < settled and not _is_inside(span, masks)]

    def _readings(self, *, final: bool) -> dict[str, TextReading]:
        text = "".join(self._unsettled)
        start, stop = self.settled, self.settled + len(text)
        starts, ends = range(start, stop), range(start + 1, stop + 1)
        readings = {WRITTEN: TextReading(self._before[WRITTEN], text, starts, ends, stop)}
        for name, decoding in DECODINGS.items():
            source = readings[decoding.source]
            readings[name] = source.decoded(decoding, self._before[name], final=final)
        return readings

    def _settle(self, readings: dict[str, TextReading], position: int) -> None:
        rest = readings[WRITTEN].text[position - self.settled :]
        self.settled, self._unsettled = position, [rest]
        self._searched_size, self._new_size = len(rest), 0
        for name, reading in readings.items():
            self._before[name] = reading.text_before(position)[-self._reach_back :]


def _is_inside(span: Span, others: list[Span]) -> bool:
    index = bisect_right(others, span[0], key=itemgetter(0))
    return bool(index) and span[1] <= others[index - 1][1]


def _distinct(readings: dict[str, TextReading]) -> Iterable[TextReading]:
    return {id(reading): reading for reading in readings.values()}.values()


def _matches(
    pattern: re.Pattern[str], reading: TextReading, *, final: bool
) -> tuple[list[Span], int]:
    """As `settled_matches`, with positions in `reading.text`."""
    skip = len(reading.before)
    matches, undecided = settled_matches(pattern, reading.before + reading.text, skip, final=final)
    return [(match.start() - skip, match.end() - skip) for match in matches], undecided - skip
