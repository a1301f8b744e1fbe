"""The order of the parts on the page, and their frames.

The parts of one speaker's response stay together, so speakers that write at the same time do not
mix. Responses stand in the order in which they began. A frame draws only the parts that changed.
"""

from __future__ import annotations

from bisect import bisect
from collections.abc import Iterator, Sequence

from ipystream.model.blocks import count_fitting, end_sizes, omission
from ipystream.model.errors import LimitError
from ipystream.model.frame import PartFrame
from ipystream.model.options import Options
from ipystream.transcript.part import Part


class PartGroup:
    """The parts of one response. Its heading is the first entry of `frames`."""

    def __init__(self, speaker: str | None, label: str, role: str, index: int) -> None:
        self.speaker = speaker
        self.heading = PartFrame("speaker", name=label, role=role)
        self.index = index
        self.has_spoken = False
        self.parts: list[Part] = []
        self.frames: list[PartFrame | None] = [None]

    @property
    def voice(self) -> object:
        """What two groups share if one heading stands for both."""
        return self.speaker, self.heading.name, self.heading.role


class Parts:
    def __init__(self, options: Options) -> None:
        self.groups: list[PartGroup] = []
        self._options = options
        # Every group's frames in one list. It is kept for as long as only its last one changes.
        self._shown: list[PartFrame] = []
        self._places: dict[Part, tuple[PartGroup, int]] = {}
        self._sizes: dict[Part, int] = {}
        self._size = 0
        self._changed: dict[Part, None] = {}
        self._spoken: list[PartGroup] = []  # in order, those that have written or called a tool
        self._voices: set[object] = set()
        self._is_dialogue = False

    def __iter__(self) -> Iterator[Part]:
        return (part for group in self.groups for part in group.parts)

    def __contains__(self, part: Part) -> bool:
        return part in self._places

    def start_group(self, speaker: str | None, label: str, role: str) -> PartGroup:
        group = PartGroup(speaker, label, role, len(self.groups))
        self.groups.append(group)
        return group

    def rename(self, old: str | None, first: PartGroup) -> None:
        """From `first` on, give each group whose speaker is `old` the name that `first` has."""
        for group in self.groups[first.index :]:
            if group.speaker == old:
                group.speaker, group.heading = first.speaker, first.heading
                group.frames[0] = group.frames[0] and first.heading
        self._shown.clear()

    def add(self, group: PartGroup, part: Part) -> None:
        if len(self._places) >= self._options.max_parts:
            raise LimitError("the number of parts", "max_parts", self._options.max_parts)
        group.parts.append(part)
        group.frames.append(None)
        self._places[part] = group, len(group.parts)
        self.note_change(part)

    def remove(self, part: Part) -> None:
        """Take away a part that is the last of its group."""
        group, _ = self._places.pop(part)
        group.parts.pop()
        group.frames.pop()
        self._shown.clear()
        self._size -= self._sizes.pop(part)
        self._changed.pop(part, None)

    def note_change(self, part: Part) -> None:
        self._changed[part] = None
        size = part.size
        self._size += size - self._sizes.get(part, 0)
        self._sizes[part] = size
        group, _ = self._places[part]
        self._is_dialogue |= group.heading.role != "assistant"
        is_remark = part.kind in ("notice", "tool_result") and not self._is_dialogue
        if not group.has_spoken and part.is_shown and not is_remark:
            self._add_headings(group)

    def frames(self) -> list[PartFrame]:
        if self._size > self._options.max_display_chars:
            return self._frames_within_limit()
        for part in list(self._changed):
            self._draw(part)
        self._shown = self._shown or [f for group in self.groups for f in group.frames if f]
        return self._shown.copy()

    def _frames_within_limit(self) -> list[PartFrame]:
        head, gap, tail = _both_ends(
            [p for p in self if p.is_shown], self._options.max_display_chars
        )
        frames: list[PartFrame | None] = []
        for parts, following in ((head, gap), (tail, None)):
            previous = None
            for part in parts:
                group, _ = self._places[part]
                frames += [group.frames[0] if group is not previous else None, self._draw(part)]
                previous = group
            frames.append(following)
        return list(filter(None, frames))

    def _draw(self, part: Part) -> PartFrame | None:
        group, index = self._places[part]
        if part in self._changed:
            before, frame = group.frames[index], part.frame() if part.is_shown else None
            group.frames[index] = frame
            self._changed.pop(part, None)
            if frame and self._shown and before is self._shown[-1]:
                self._shown[-1] = frame
            else:
                self._shown.clear()
        return group.frames[index]

    def _add_headings(self, group: PartGroup) -> None:
        """Put a heading at each change of speaker, unless the assistant is the only one.

        A group's first content can add or remove three headings: its own, the next and the first.
        """
        group.has_spoken = True
        self._shown.clear()
        self._voices.add(group.voice)
        spoken = self._spoken
        place = bisect(spoken, group.index, key=lambda each: each.index)
        spoken.insert(place, group)
        for index in {0, place, min(place + 1, len(spoken) - 1)}:
            is_new_speaker = index == 0 or spoken[index - 1].voice != spoken[index].voice
            is_shown = is_new_speaker and (self._is_dialogue or len(self._voices) > 1)
            spoken[index].frames[0] = spoken[index].heading if is_shown else None


def _both_ends(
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
