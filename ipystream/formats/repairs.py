"""The record of what a parser changed, and how it is cited."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from operator import attrgetter

from ipystream.model.annotations import Repair
from ipystream.model.markup import escape
from ipystream.model.values import shortened

CUT = "cut short"

_MOST_DETAILS = 20
_LONGEST_QUOTE = 40


class RepairLog:
    """The repairs of one reading. `cuts` are those that the end of the text made necessary.

    `announce` is told of each repair as it is made, so that a display can mark the place.
    """

    def __init__(self, announce: Callable[[str], None]) -> None:
        self.faults: list[Repair] = []
        self.cuts: list[Repair] = []
        self.losses: list[int] = []  # where content was left out of the value
        self.guessed = False
        self._announce = announce

    def guess(self, position: int, message: str) -> None:
        """Record a repair that hindsight might make differently."""
        self.guessed = True
        self.fix(position, message)

    def lose(self, position: int, message: str) -> None:
        self.losses.append(position)
        self.guess(position, message)

    def fix(self, position: int, message: str) -> None:
        self.faults.append(Repair(position, message))
        self._announce(message)

    def cut(self, position: int, message: str) -> None:
        if not self.cuts or self.cuts[-1].position < position:
            self._announce(CUT)
        self.cuts.append(Repair(position, f"{CUT}: {message}"))

    def in_order(self) -> list[Repair]:
        return by_position(self.faults + self.cuts)


def by_position(repairs: Iterable[Repair]) -> list[Repair]:
    return sorted(repairs, key=attrgetter("position"))


def quoted(text: str) -> str:
    """Return model text as a message cites it. Text that is left out is cited whole instead."""
    return repr(shortened(text, _LONGEST_QUOTE))


def mark(messages: Iterable[str]) -> str:
    """Return the HTML that says, beside a line or in a cell, what is wrong there."""
    return f' <small class="ips-repair">⚠ {escape("; ".join(map(shortened, messages)))}</small>'


def tally(counts: Counter[str]) -> list[str]:
    """Return the details of a note: each message once, with how often it applies."""
    listed = [
        shortened(message) + (f" ({count:,} times)" if count > 1 else "")
        for message, count in islice(counts.items(), _MOST_DETAILS)
    ]
    return capped(listed, len(counts))


def capped(details: Sequence[str], total: int | None = None) -> list[str]:
    """Return as many details as a note should list."""
    rest = (total or len(details)) - _MOST_DETAILS
    return [*details[:_MOST_DETAILS], f"and {rest:,} more"] if rest > 0 else list(details)
