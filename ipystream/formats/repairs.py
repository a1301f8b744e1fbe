"""The record of what a parser changed, and how it is cited."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from operator import attrgetter

from ipystream.model.repair import Repair

_MOST_DETAILS = 20
_LONGEST_QUOTE = 40


class RepairLog:
    """The repairs of one reading. `cuts` are those that the end of the text made necessary."""

    def __init__(self) -> None:
        self.faults: list[Repair] = []
        self.cuts: list[Repair] = []
        self.guessed = False

    def guess(self, position: int, message: str) -> None:
        """Record a repair that hindsight might make differently."""
        self.guessed = True
        self.fix(position, message)

    def fix(self, position: int, message: str) -> None:
        self.faults.append(Repair(position, message))

    def cut(self, position: int, message: str) -> None:
        self.cuts.append(Repair(position, f"cut short: {message}"))

    def in_order(self) -> list[Repair]:
        return by_position(self.faults + self.cuts)


def by_position(repairs: Iterable[Repair]) -> list[Repair]:
    return sorted(repairs, key=attrgetter("position"))


def quoted(text: str) -> str:
    """Return model text as a repair's message cites it."""
    return repr(text[:_LONGEST_QUOTE] + "…" * (len(text) > _LONGEST_QUOTE))


def capped(details: Sequence[object]) -> list[str]:
    """Return as many details as a note should list."""
    rest = len(details) - _MOST_DETAILS
    return [*map(str, details[:_MOST_DETAILS]), *[f"and {rest:,} more"] * (rest > 0)]
