"""What the JSON and XML formats share: lazy reading, hindsight, and the notes on repairs.

A format only collects text. It is parsed for the value when that is read, and for the display
when that is drawn, so neither pays for the other. A push parser must guess where input is broken.
If it had to, the finished text is read once more, whole, and that reading stands.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Generic, Protocol, TypeVar

from ipystream.formats.repairs import RepairLog, tally
from ipystream.model.annotations import Repair
from ipystream.model.blocks import Block
from ipystream.model.errors import LimitError
from ipystream.model.frame import Note
from ipystream.model.options import Options


class PushParser(Protocol):
    log: RepairLog

    @property
    def found(self) -> bool: ...
    @property
    def is_open(self) -> bool: ...
    @property
    def too_deep(self) -> bool: ...
    def feed(self, text: str) -> None: ...
    def close(self) -> None: ...


class Drawer(Protocol):
    def blocks(self) -> Sequence[Block]: ...


P = TypeVar("P", bound=PushParser)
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


class DocumentFormat(ABC, Generic[P, L]):
    """`embedded` is for a document amid Markdown: only a clear one counts, and prose is fine."""

    name: ClassVar[str]

    def __init__(self, options: Options, *, embedded: bool = False) -> None:
        self._max_depth = options.max_depth
        self._embedded = embedded
        self._source = Source()
        self._building: Reading[P, L] = Reading(self._source, self._builder, self._parser)
        self._drawing = Reading(self._source, self._drawer, self._parser)
        self._values: list[Any] | None = None
        self._blocks: Sequence[Block] | None = None
        self._is_cut = False
        self._tallied: tuple[RepairLog | None, int] = None, 0
        self._messages: Counter[str] = Counter()

    def feed(self, text: str) -> None:
        self._source.pieces.append(text)
        self._values = self._blocks = None

    def close(self, *, cut: bool) -> None:
        self._source.closed, self._is_cut = True, cut
        self._values = self._blocks = None

    def blocks(self) -> Sequence[Block]:
        if self._blocks is None:
            self._blocks = self._drawing.listener().blocks()
        return self._blocks

    def notes(self) -> Sequence[Note]:
        parser, closed = self._drawing.parser(), self._source.closed
        if not parser.found:
            return []
        log = parser.log
        notes = [Note(f"{self.name} incomplete")] if parser.is_open and not closed else []
        if log.faults:
            notes.append(Note(f"{self.name} repaired", self._details(log), "warning"))
        if log.cuts and not self._is_cut:  # the stream's own note says why it was cut
            notes.append(Note(f"{self.name} cut short", (), "warning"))
        return notes

    def _details(self, log: RepairLog) -> list[str]:
        last_log, count = self._tallied
        if log is not last_log or self._source.closed:
            self._messages, count = Counter(), 0
        self._messages.update(repair.message for repair in log.faults[count:])
        self._tallied = log, len(log.faults)
        return tally(self._messages)

    @property
    def found(self) -> bool:
        return self._building.parser().found

    @property
    def is_open(self) -> bool:
        return self._building.parser().is_open

    def value(self) -> Any:
        """Return the value so far, or a list if there are several."""
        if self._building.parser().too_deep:
            raise LimitError(f"the {self.name}'s nesting", "max_depth", self._max_depth)
        if self._values is None:
            self._values = self._snapshot()
        if not self._values:
            raise ValueError(
                f"the answer holds no {self.name}" + " yet" * (not self._source.closed)
            )
        return self._values if len(self._values) > 1 else self._values[0]

    def repairs(self) -> list[Repair]:
        return self._building.parser().log.in_order() if self.found else []

    @abstractmethod
    def _parser(self, listener: Any, hindsight: tuple[P, str] | None) -> P: ...

    @abstractmethod
    def _builder(self) -> L: ...

    @abstractmethod
    def _drawer(self) -> Drawer: ...

    @abstractmethod
    def _snapshot(self) -> list[Any]:
        """Return the values that the builder has so far."""
