"""What the JSON and XML formats share: lazy reading, hindsight, and the notes on repairs.

A format only collects text. It is parsed for the value when that is read, and for the display
when that is drawn, so neither pays for the other. A push parser must guess where input is broken.
If it had to, the finished text is read once more with hindsight: knowing all that follows. That
reading stands, and it is stored, so that the page, the value and the rows are all made from it.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, ClassVar, Generic, Protocol, TypeVar

from ipystream.formats.repairs import RepairLog, tally
from ipystream.model.annotations import UNANNOTATED, Annotations, Repair
from ipystream.model.blocks import Block
from ipystream.model.errors import LimitError
from ipystream.model.frame import Note
from ipystream.model.options import Options

_FREE_CHARS = 2_000
_CREDIT_PER_CHAR = 8


class Backlog:
    """Keeps an unfinished token, and rations attempts to read it so that their cost is linear.

    A short token may always be tried again. A long one is tried only as often as the arrival of
    new text pays for. `offset` is the place in the whole text of what `take` last returned.
    """

    def __init__(self) -> None:
        self.offset = 0
        self._pieces: list[str] = []
        self._debt = 0

    def add(self, text: str) -> bool:
        """Add text, and say whether another attempt to read is paid for."""
        self._pieces.append(text)
        self._debt -= _CREDIT_PER_CHAR * len(text)
        return self._debt <= _FREE_CHARS

    def take(self) -> str:
        return "".join(self._pieces)

    def keep(self, text: str, start: int) -> None:
        """Put back `text[start:]`, the part of what was taken that is still unread."""
        self.offset += start
        self._debt = len(text) - start
        self._pieces = [text[start:]]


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
T = TypeVar("T")


class StoredReading(Generic[P]):
    """A reading of a whole text. It stands in for a listener, and keeps the calls for real ones."""

    def __init__(self, create: Callable[[Any], P], text: str) -> None:
        self._calls: list[tuple[str, tuple[Any, ...], dict[str, Any]]] = []
        self.parser = create(self)
        self.parser.feed(text)
        self.parser.close()

    def needs_source(self) -> bool:
        return True

    def __getattr__(self, name: str) -> Callable[..., None]:
        return lambda *values, **named: self._calls.append((name, values, named))

    def replay(self, listener: T) -> T:
        for name, values, named in self._calls:
            getattr(listener, name)(*values, **named)
        return listener


class Reading(Generic[P, L]):
    """One listener and its parser, which is fed the document's new text only on demand."""

    def __init__(self, document: DocumentFormat[P, Any], listen: Callable[[], L]) -> None:
        self._document = document
        self._listen = listen
        self._listener = listen()
        self._pieces_read = 0
        self._closed = False
        if document.broken:
            self._replay()
        else:
            self._parser = document.parse(self._listener)

    def parser(self) -> P:
        self._catch_up()
        return self._parser

    def listener(self) -> L:
        self._catch_up()
        return self._listener

    def _catch_up(self) -> None:
        if self._closed:
            return
        document, parser = self._document, self._parser
        if self._pieces_read < len(document.pieces):
            unread, self._pieces_read = document.pieces[self._pieces_read :], len(document.pieces)
            parser.feed("".join(unread))
        if document.closed:
            self._closed = True
            parser.close()
            if parser.log.guessed or parser.log.faults or parser.log.cuts:
                document.broken = parser
            if parser.log.guessed:
                self._listener = self._listen()
                self._replay()

    def _replay(self) -> None:
        stored = self._document.stored
        self._parser, self._closed = stored.parser, True
        stored.replay(self._listener)


class DocumentFormat(ABC, Generic[P, L]):
    """With `embedded`, the text is Markdown: prose is no fault, and only clear data counts."""

    name: ClassVar[str]

    def __init__(
        self, options: Options, annotations: Annotations = UNANNOTATED, *, embedded: bool = False
    ) -> None:
        self._options = options
        self._annotations = annotations
        self._max_depth = options.max_depth
        self._embedded = embedded
        self.pieces: list[str] = []
        self.closed = False
        self.broken: P | None = None  # a parser that has read all the text, and repaired it
        self._values: list[Any] | None = None
        self._blocks: Sequence[Block] | None = None
        self._is_cut = False
        self._tallied: tuple[RepairLog | None, int] = None, 0  # the faults that `_messages` counts
        self._messages: Counter[str] = Counter()

    def reading(self, listen: Callable[[], T]) -> Reading[P, T]:
        """Return a reading of the text for the listener that `listen` makes."""
        return Reading(self, listen)

    @cached_property
    def stored(self) -> StoredReading[P]:
        """The one reading of a broken text, which every listener is then given."""
        assert self.broken
        text = "".join(self.pieces)
        if self.broken.log.guessed:
            return self._reread(self.broken, text)
        return StoredReading(self.parse, text)

    @cached_property
    def _building(self) -> Reading[P, L]:
        return self.reading(self._builder)

    @cached_property
    def _drawing(self) -> Reading[P, Drawer]:
        return self.reading(self._drawer)

    def feed(self, text: str) -> None:
        self.pieces.append(text)
        self._values = self._blocks = None

    def close(self, *, cut: bool) -> None:
        self.closed, self._is_cut = True, cut
        self._values = self._blocks = None

    def blocks(self) -> Sequence[Block]:
        if self._blocks is None:
            self._blocks = self._drawing.listener().blocks()
        return self._blocks

    def notes(self) -> Sequence[Note]:
        parser, closed = self._drawing.parser(), self.closed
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
        """Count only the new faults, until the end: by then a parser may have reworded some."""
        last_log, count = self._tallied
        if log is not last_log or self.closed:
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

    def values(self) -> list[Any]:
        """Return the top-level values so far."""
        if self._building.parser().too_deep:
            raise LimitError(f"the {self.name}'s nesting", "max_depth", self._max_depth)
        if self._values is None:
            self._values = self._snapshot()
        return self._values

    def repairs(self) -> list[Repair]:
        return self._building.parser().log.in_order() if self.found else []

    @abstractmethod
    def parse(self, listener: Any) -> P: ...

    @abstractmethod
    def _reread(self, first: P, text: str) -> StoredReading[P]:
        """Read the whole text with hindsight, after the parser `first` had to guess."""

    @abstractmethod
    def _builder(self) -> L: ...

    @abstractmethod
    def _drawer(self) -> Drawer: ...

    @abstractmethod
    def _snapshot(self) -> list[Any]:
        """Return the values that the builder has so far."""
