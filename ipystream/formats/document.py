"""What the JSON and XML formats share: lazy reading, hindsight, and the notes on repairs.

A format only collects text. It is parsed for the value when that is read, and for the display
when that is drawn, so neither pays for the other. A push parser must guess where input is broken.
If it had to, the finished text is read once more, whole, and that reading stands.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from operator import attrgetter
from typing import Generic, Protocol, TypeVar

from ipystream.frame import Note
from ipystream.result import Repair

_MOST_DETAILS = 20
_LONGEST_QUOTE = 40
_position = attrgetter("position")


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
        return sorted(self.faults + self.cuts, key=_position)


def quoted(text: str) -> str:
    """Return model text as a repair's message cites it."""
    return repr(text[:_LONGEST_QUOTE] + "…" * (len(text) > _LONGEST_QUOTE))


class Parser(Protocol):
    log: RepairLog

    @property
    def found(self) -> bool: ...
    @property
    def is_open(self) -> bool: ...
    def feed(self, text: str) -> None: ...
    def close(self) -> None: ...


P = TypeVar("P", bound=Parser)
L = TypeVar("L")


class Source:
    """The text so far, in the pieces that it came in."""

    def __init__(self) -> None:
        self.pieces: list[str] = []
        self.closed = False


class Reading(Generic[P, L]):
    """One parser and its listener, brought up to date on demand.

    `parse(listener, hindsight)` makes the parser. For a second reading, `hindsight` is the first
    parser and the whole text.
    """

    def __init__(
        self,
        source: Source,
        listen: Callable[[], L],
        parse: Callable[[L, tuple[P, str] | None], P],
    ) -> None:
        self._source = source
        self._listen = listen
        self._parse = parse
        self._listener = listen()
        self._parser = parse(self._listener, None)
        self._pieces_read = 0
        self._closed = False

    def parser(self) -> P:
        self._catch_up()
        return self._parser

    def listener(self) -> L:
        self._catch_up()
        return self._listener

    def _catch_up(self) -> None:
        pieces = self._source.pieces
        if self._pieces_read < len(pieces):
            unread, self._pieces_read = pieces[self._pieces_read :], len(pieces)
            self._parser.feed("".join(unread))
        if self._source.closed and not self._closed:
            self._closed = True
            self._parser.close()
            if self._parser.log.guessed:
                self._read_again("".join(pieces))

    def _read_again(self, text: str) -> None:
        self._listener = self._listen()
        self._parser = self._parse(self._listener, (self._parser, text))
        self._parser.feed(text)
        self._parser.close()


def notes_on(name: str, parser: Parser, *, closed: bool) -> list[Note]:
    """Say how a reading stands. `name` is "JSON" or "XML"."""
    if not parser.found:
        return []
    log = parser.log
    notes = [Note(f"{name} incomplete")] if parser.is_open and not closed else []
    if log.faults:
        faults = sorted(log.faults, key=_position) if closed else log.faults
        notes.append(Note(f"{name} repaired", capped(faults), "warning"))
    if log.cuts:
        notes.append(Note(f"{name} cut short", capped(log.cuts), "warning"))
    return notes


def capped(details: Sequence[object]) -> list[str]:
    """Return as many details as a note should list."""
    rest = len(details) - _MOST_DETAILS
    return [*map(str, details[:_MOST_DETAILS]), *[f"and {rest:,} more"] * (rest > 0)]
