"""What the views that print have in common: they can only append, but a page also grows inside."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterator
from typing import NamedTuple

from ipystream.model.frame import Frame, PartFrame


class KeyedPart(NamedTuple):
    key: Hashable
    """The same in every frame, wherever the part then stands."""
    part: PartFrame
    speaker: str | None


def keyed_parts(frame: Frame) -> Iterator[KeyedPart]:
    """Yield the parts that are not headings, each with the name in the heading above it."""
    speaker = None
    seen: Counter[Hashable] = Counter()
    for part in frame.parts:
        if part.kind == "speaker":
            speaker = part.name
        else:
            identity = part.kind, part.notes[0].label if part.kind == "notice" else part.read_text
            seen[identity] += 1
            yield KeyedPart((identity, seen[identity]), part, speaker)


class SpeakerHeadings:
    """Says when to print a speaker's name."""

    def __init__(self) -> None:
        self._current: str | None = None

    def for_printed(self, speaker: str | None) -> str | None:
        """A lone speaker has no heading, so the first is named only when a second joins."""
        if self._current is None and self.for_next(speaker):
            return f"Above: {speaker}"
        return None

    def for_next(self, speaker: str | None) -> str | None:
        if speaker is None or speaker == self._current:
            return None
        self._current = speaker
        return speaker
