"""Keeps a stream of many parts within the display limit. `drawing` does so inside one part."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import accumulate, takewhile

from ipystream.blocks import leaf
from ipystream.frame import Section
from ipystream.renderer.part import Part

# Past the limit, each end shows the parts that fit in this share of it, and at least one.
_END_SHARE = 10


def sections_within(parts: Sequence[Part], limit: int) -> list[Section]:
    """Return the parts' sections, with a remark in place of the middle ones if need be."""
    start = end = len(parts)
    if sum(part.size for part in parts) > limit:
        start = _count_fitting(parts, limit // _END_SHARE)
        end -= _count_fitting(reversed(parts), limit // _END_SHARE)
    if start >= end:
        return [part.section() for part in parts]
    remark = leaf(
        f'<p class="ips-limit">{end - start:,} parts are left out here'
        f" (max_display_chars={limit:,}). The result has their text and tool calls.</p>",
        settled=parts[-1].finished,
    )
    gap = Section("text", [remark], (), finished=True, read_text=str)
    return [*(p.section() for p in parts[:start]), gap, *(p.section() for p in parts[end:])]


def _count_fitting(parts: Iterable[Part], size: int) -> int:
    totals = accumulate(part.size for part in parts)
    return max(1, len(list(takewhile(lambda total: total <= size, totals))))
