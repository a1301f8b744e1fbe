"""Picks the parts to show past the display limit. `drawing` holds that limit inside one part."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import accumulate, takewhile

from ipystream.model.blocks import leaf
from ipystream.model.frame import PartFrame
from ipystream.transcript.part import Part

# Each end shows the parts that fit in this share of the limit, and at least one.
_END_SHARE = 10


def both_ends(
    parts: Sequence[Part], limit: int
) -> tuple[Sequence[Part], PartFrame | None, Sequence[Part]]:
    """Return the first parts, a remark on those that are left out, and the last parts."""
    start = _count_fitting(parts, limit // _END_SHARE)
    end = len(parts) - _count_fitting(reversed(parts), limit // _END_SHARE)
    if start >= end:
        return parts, None, ()
    remark = leaf(
        f'<p class="ips-limit">{end - start:,} parts are left out here'
        f" (max_display_chars={limit:,}). The result has their text and tool calls.</p>",
        settled=parts[-1].cut is not None,
    )
    return parts[:start], PartFrame("text", [remark]), parts[end:]


def _count_fitting(parts: Iterable[Part], size: int) -> int:
    totals = accumulate(part.size for part in parts)
    return max(1, len(list(takewhile(lambda total: total <= size, totals))))
