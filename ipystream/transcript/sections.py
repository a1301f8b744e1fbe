"""Picks the parts to show, within the display limit. `drawing` holds that inside one part."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import accumulate, takewhile

from ipystream.model.blocks import leaf
from ipystream.model.frame import PartFrame
from ipystream.transcript.part import Part

# Past the limit, each end shows the parts that fit in this share of it, and at least one.
_END_SHARE = 10


class Sections:
    """Looks only once at the finished parts that a stream starts with."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._passed = 0
        self._finished: list[Part] = []
        self._finished_size = 0
        self._drawn: list[PartFrame] = []

    def of(self, parts: Sequence[Part]) -> list[PartFrame]:
        while self._passed < len(parts) and (part := parts[self._passed]).finished:
            self._passed += 1
            if _shows(part):
                self._finished.append(part)
                self._finished_size += part.size
        rest = list(filter(_shows, parts[self._passed :]))
        if self._finished_size + sum(part.size for part in rest) > self._limit:
            return _both_ends(self._finished + rest, self._limit)
        self._drawn += [part.section() for part in self._finished[len(self._drawn) :]]
        return self._drawn + [part.section() for part in rest]


def _shows(part: Part) -> bool:
    return not part.is_blank or "tool" in part.kind


def _both_ends(parts: Sequence[Part], limit: int) -> list[PartFrame]:
    """Return the parts' sections, with a remark in place of the middle ones."""
    start = _count_fitting(parts, limit // _END_SHARE)
    end = len(parts) - _count_fitting(reversed(parts), limit // _END_SHARE)
    if start >= end:
        return [part.section() for part in parts]
    remark = leaf(
        f'<p class="ips-limit">{end - start:,} parts are left out here'
        f" (max_display_chars={limit:,}). The result has their text and tool calls.</p>",
        settled=parts[-1].finished,
    )
    gap = PartFrame("text", [remark], (), finished=True, read_text=str)
    return [*(p.section() for p in parts[:start]), gap, *(p.section() for p in parts[end:])]


def _count_fitting(parts: Iterable[Part], size: int) -> int:
    totals = accumulate(part.size for part in parts)
    return max(1, len(list(takewhile(lambda total: total <= size, totals))))
