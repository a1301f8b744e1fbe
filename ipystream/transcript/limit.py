"""Picks the parts to show past the display limit. `drawing` holds that limit inside one part."""

from __future__ import annotations

from collections.abc import Sequence

from ipystream.model.crop import count_fitting, end_sizes, omission
from ipystream.model.frame import PartFrame
from ipystream.transcript.part import Part


def both_ends(
    parts: Sequence[Part], limit: int
) -> tuple[Sequence[Part], PartFrame | None, Sequence[Part]]:
    """Return the first parts, a remark on those that are left out, and the last parts."""
    room, _ = end_sizes(limit)  # the last parts are drawn already, so they get as much as the first
    start = max(1, count_fitting(parts, room))
    end = len(parts) - max(1, count_fitting(reversed(parts), room))
    if start >= end:
        return parts, None, ()
    remark = omission(
        f"{end - start:,} parts are left out here (max_display_chars={limit:,})."
        " The result has their text and tool calls.",
        settled=parts[-1].cut is not None,
    )
    return parts[:start], PartFrame("text", [remark]), parts[end:]
