"""Feeds a document those pieces of an `Outline` that belong to it."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable
from typing import Generic, Protocol, TypeVar

from ipystream.formats.markdown.block.nodes import Fence, Table
from ipystream.formats.markdown.outline import Piece
from ipystream.formats.opening import is_html
from ipystream.model.repair import Repair

_LONGEST_SIMPLE_ELEMENT = 2_000
_DOCUMENT = re.compile(
    rf"""(?<![\w`])(?:<\?xml\s|<(?P<name>[^\W\d][\w:.-]{{0,100}})(?P<rest>\s[^<>=]{{1,100}}=[^<>]*)?>
        (?:(?=\s{{0,100}}<[\w!]|[^<]{{0,{_LONGEST_SIMPLE_ELEMENT}}}</(?P=name)>)|(?P<bare>)))""",
    re.VERBOSE,
)


class TextSink(Protocol):
    def feed(self, text: str) -> None: ...
    def close(self, *, cut: bool) -> None: ...


D = TypeVar("D", bound=TextSink, covariant=True)


class Excerpt(Generic[D]):
    """A document that is fed parts of the answer, and remembers where they came from."""

    def __init__(self, document: D, position: int = 0) -> None:
        self.document = document
        self.size = 0
        self._starts = [0]
        self._shifts = [position]

    def add(self, text: str, position: int) -> None:
        if self._shifts[-1] != position - self.size:
            self._starts.append(self.size)
            self._shifts.append(position - self.size)
        self.size += len(text)
        if text:
            self.document.feed(text)

    def located(self, repairs: Iterable[Repair]) -> list[Repair]:
        """Return the document's repairs with their positions in the answer."""
        return [Repair(self._in_answer(each.position), each.message) for each in repairs]

    def _in_answer(self, position: int) -> int:
        return position + self._shifts[bisect_right(self._starts, position) - 1]


class BlockSearch(Generic[D]):
    """Reads the first fence or table for which `create` makes a document."""

    def __init__(self, create: Callable[[Fence | Table], D | None]) -> None:
        self.excerpt: Excerpt[D] | None = None
        self._create = create
        self._node: Fence | Table | None = None
        self._read = 0
        self._is_done = False

    def read(self, pieces: list[Piece], *, finished: bool, cut: bool) -> None:
        if self._is_done:
            return
        unread, self._read = pieces[self._read :], len(pieces)
        for node, text, position in unread:
            if not self.excerpt and node and (document := self._create(node)):
                self.excerpt, self._node = Excerpt(document, position), node
            if self.excerpt and node is self._node:
                self.excerpt.add(text, position)
        # Prose that follows a fence shows that it has ended. A table's lines are prose as well.
        is_followed = isinstance(self._node, Fence) and pieces[-1].node is not self._node
        if self.excerpt and (finished or is_followed):
            self._is_done = True
            self.excerpt.document.close(cut=cut and not is_followed)


class ProseSearch(Generic[D]):
    """Reads the prose and the fences that have no label, from where `find_start` says."""

    def __init__(self, document: D, find_start: Callable[[str, Piece], int | None] | None) -> None:
        self.excerpt = Excerpt(document)
        self._find_start = find_start
        self._fence: Fence | None = None
        self._read = 0
        self._is_done = False

    def read(self, pieces: list[Piece], text: str, *, finished: bool, cut: bool) -> None:
        unread, self._read = pieces[self._read :], len(pieces)
        for piece in unread:
            if piece.node is None or (isinstance(piece.node, Fence) and not piece.node.language):
                self._mark_fence(piece.node, piece.position)
                self._add(piece, text)
        if finished and not self._is_done:
            self._is_done = True
            self.excerpt.document.close(cut=cut)

    def _mark_fence(self, fence: Fence | None, position: int) -> None:
        """The parsers take a fence's marks as the edge of a value."""
        if fence is not self._fence and not self._find_start:
            for _ in filter(None, (self._fence, fence)):
                self.excerpt.add("```\n", max(position - len("```\n"), 0))
        self._fence = fence

    def _add(self, piece: Piece, text: str) -> None:
        start = self._find_start(text, piece) if self._find_start else piece.position
        if start is not None:
            self._find_start = None
            self.excerpt.add(piece.text[start - piece.position :], start)


def xml_start(text: str, line: Piece) -> int | None:
    """Return the first tag in a line that has its closer, a child, or the answer to itself."""
    end = line.position + len(line.text)
    bracket = text.find("<", line.position, end)
    while bracket >= 0:
        tag = _DOCUMENT.match(text, bracket)
        if tag and not (tag["name"] and is_html(tag["name"], tag["rest"] or "")):
            stands_alone = bracket == line.position and text[tag.end() : tag.end() + 1] == "\n"
            if tag["bare"] is None or stands_alone or not text[: min(bracket, 100)].strip():
                return bracket
        bracket = text.find("<", bracket + 1, end)
    return None
