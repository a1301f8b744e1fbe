"""Feeds a document those pieces of an `Outline` that belong to it."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable
from typing import Any, Generic, Protocol, TypeVar

from ipystream.formats.detect import is_html
from ipystream.formats.document import DocumentFormat
from ipystream.formats.markdown.block.nodes import Fence, Table
from ipystream.formats.markdown.outline import Piece
from ipystream.model.annotations import Repair
from ipystream.model.patterns import pattern

_LONGEST_SIMPLE_ELEMENT = 2_000
_DOCUMENT = pattern(
    rf"""(?<![\w`])(?:<\?xml\s|<(?P<name>[^\W\d][\w:.-]{{0,100}})(?P<rest>\s[^<>=]{{1,100}}=[^<>]*)?>
        (?:(?=\s{{0,100}}<[\w!]|[^<]{{0,{_LONGEST_SIMPLE_ELEMENT}}}</(?P=name)>)|(?P<bare>)))""",
    flags=re.VERBOSE,
)
_BEFORE_OPENER = pattern(r"[^\n]*?[^\s`~](?=[ \t]*(?:```|~~~))")


class TextSink(Protocol):
    def feed(self, text: str) -> None: ...
    def close(self, *, cut: bool) -> None: ...


D = TypeVar("D", bound=TextSink, covariant=True)
V = TypeVar("V", bound=DocumentFormat[Any, Any])


class Excerpt(Generic[D]):
    """A document that is fed parts of the answer, and remembers where they came from."""

    def __init__(self, document: D, position: int = 0) -> None:
        self.document = document
        self.position = position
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
        for node, _, position in [] if self.excerpt else unread:
            if node and (document := self._create(node)):
                self.excerpt, self._node = Excerpt(document, position), node
                unread = pieces  # a fence with no label shows what it holds only after some lines
                break
        for node, text, position in unread:
            if self.excerpt and node is self._node:
                self.excerpt.add(text, position)
        # Prose that follows a fence shows that it has ended. A table's lines are prose as well.
        is_followed = isinstance(self._node, Fence) and pieces[-1].node is not self._node
        if self.excerpt and (finished or is_followed):
            self._is_done = True
            self.excerpt.document.close(cut=cut and not is_followed)


class ProseSearch(Generic[V]):
    """Reads the prose and the fences that have no label, from where `find_start` says.

    A fence that starts while the document is open is a part of it, and is read as it was typed.
    """

    def __init__(self, document: V, find_start: Callable[[str, Piece], int | None] | None) -> None:
        self.excerpt = Excerpt(document)
        self._find_start = find_start
        self._fence: Fence | None = None  # the one without a label that is being read
        self._prose_end = 0
        self._after_prose = True
        self._is_enclosed = False  # whether the fences since `_prose_end` are in the document
        self._read = 0
        self._is_done = False

    def read(self, pieces: list[Piece], text: str, *, finished: bool, cut: bool) -> None:
        unread, self._read = pieces[self._read :], len(pieces)
        for piece in unread:
            if piece.node is None:
                self._leave_fences(text, piece.position)
                self._add(piece, text)
                self._prose_end = piece.position + len(piece.text)
            elif isinstance(piece.node, Fence):
                self._enter_fences(text)
                if not (self._is_enclosed or piece.node.language):
                    self._mark_fence(piece.node, piece.position)
                    self._add(piece, text)
        if finished and not self._is_done:
            self._is_done = True
            self._leave_fences(text, len(text))
            self.excerpt.document.close(cut=cut)

    def _enter_fences(self, text: str) -> None:
        """A misplaced opener has prose before it on its line."""
        if self._after_prose:
            self._after_prose = False
            if lead := _BEFORE_OPENER.match(text, self._prose_end):
                self._add(Piece(None, lead[0], lead.start()), text)
                self._prose_end = lead.end()
            self._is_enclosed = self.excerpt.document.is_open

    def _leave_fences(self, text: str, end: int) -> None:
        if self._is_enclosed:
            self.excerpt.add(text[self._prose_end : end], self._prose_end)
        elif end < len(text):
            self._mark_fence(None, end)
        self._after_prose, self._is_enclosed = True, False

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
