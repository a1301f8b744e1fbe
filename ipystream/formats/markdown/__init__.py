"""Markdown, drawn while it arrives.

    text -> block/ (a tree, line by line) -> drawing/ (blocks) -> inline/ (the HTML of text)

Finished HTML follows from the text alone. Guesses about the unfinished end are made on copies,
and are never kept.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Sequence
from operator import itemgetter

from ipystream.formats import Format
from ipystream.formats.markdown.block.nodes import Ending, Leaf, Paragraph
from ipystream.formats.markdown.block.parser import BlockParser
from ipystream.formats.markdown.block.reader import Reader
from ipystream.formats.markdown.drawing.renderer import DocumentRenderer
from ipystream.formats.markdown.flush import FlushBuffer
from ipystream.model.annotations import UNANNOTATED, Annotations
from ipystream.model.blocks import Block
from ipystream.model.options import Options

# A few odd shapes, such as one endless table row, must be read whole for each frame. So frames
# have a budget of characters, and while it is overdrawn the last frame stands.
_BUDGET_PER_FRAME = 2_000
_BUDGET_PER_CHARACTER = 4


class MarkdownFormat(Format):
    """Text is read, and blocks are drawn, only when a frame is asked for."""

    def __init__(self, options: Options, annotations: Annotations = UNANNOTATED) -> None:
        self._stream: _Stream | None = _Stream(options, annotations)
        self._unread: list[str] = []
        self._ending = Ending.OPEN
        self._blocks: Sequence[Block] = ()
        self._leaves: list[Leaf] = []
        self._starts = self._stream.starts
        self.links = self._stream.parsers[0].definitions.targets

    def feed(self, text: str) -> None:
        self._unread.append(text)

    def close(self, *, cut: bool) -> None:
        if self._ending is Ending.OPEN:
            self._ending = Ending.CUT if cut else Ending.EXACT

    def blocks(self) -> Sequence[Block]:
        if self._stream:
            self._blocks = self._read().draw(self._ending)
            if self._ending is not Ending.OPEN:
                self._leaves = self._stream.code_and_tables(self._ending, 0)
                self._stream = None  # the tree and the caches are let go
        return self._blocks

    def code_and_tables(self, first: int) -> list[Leaf]:
        """Return those leaves, from number `first` on. The open ones are tentative."""
        if self._stream is None:
            return self._leaves[first:]
        return self._read().code_and_tables(self._ending, first)

    def first_block_at(self, offset: int) -> int:
        """Return the index of the first finished block of the node that holds a character."""
        return self._starts[max(bisect_right(self._starts, offset, key=itemgetter(0)) - 1, 0)][1]

    def is_in_prose(self) -> bool:
        """Say whether the text so far ends outside all code, formulas and raw HTML."""
        parser = self._read().parsers[-1]
        leaf = parser.leaf
        is_text = leaf is None or (isinstance(leaf, Paragraph) and not leaf.formula_closer)
        return is_text and not parser.open_tags

    @property
    def wrapper(self) -> str:
        """The marker of the `markdown` fence around the whole answer, while that is open."""
        return self._read().parsers[-1].wrapper

    @wrapper.setter
    def wrapper(self, marker: str) -> None:
        for parser in self._read().parsers:
            parser.wrapper = marker

    def _read(self) -> _Stream:
        assert self._stream
        text, self._unread = "".join(self._unread), []
        self._stream.read(text)
        return self._stream


class _Stream:
    """All that is needed only while the text streams."""

    def __init__(self, options: Options, annotations: Annotations) -> None:
        self._buffer = FlushBuffer(options) if options.hold_blocks else None
        self._reader = Reader(options)
        # The last has seen every whole line, also those that `hold_blocks` holds.
        self.parsers = [each.parser for each in (self._reader, self._buffer) if each]
        self._document = DocumentRenderer(options, self._reader.parser.definitions, annotations)
        self._blocks: Sequence[Block] = ()
        self.starts = self._document.starts
        self._is_current = True
        self._annotations, self._annotations_seen = annotations, 0
        self._budget = 0

    def read(self, text: str) -> None:
        text = self._buffer.feed(text) if self._buffer else text
        self._reader.feed(text)
        self._is_current &= not text and len(self._annotations) == self._annotations_seen
        self._annotations_seen = len(self._annotations)
        self._budget += _BUDGET_PER_CHARACTER * len(text)

    def code_and_tables(self, ending: Ending, first: int) -> list[Leaf]:
        parser, last = self._reader.parser, self._parser_at(ending)
        if last is parser:
            return parser.code_and_tables[first:]
        closed = len(parser.code_and_tables) - (parser.code_and_tables[-1:] == [parser.leaf])
        return parser.code_and_tables[first:closed] + last.code_and_tables[max(first - closed, 0) :]

    def _parser_at(self, ending: Ending) -> BlockParser:
        """Return a parser that has read all the text so far, and closed every block."""
        if self._buffer and ending is not Ending.OPEN:
            self._reader.feed(self._buffer.flush())
        if ending is not Ending.EXACT:
            return self._reader.trial(ending)
        self._reader.finish()
        return self._reader.parser

    def draw(self, ending: Ending) -> Sequence[Block]:
        if ending is not Ending.OPEN:
            return self._document.draw(self._parser_at(ending).document, last=True)
        if not self._is_current:
            self._budget += _BUDGET_PER_FRAME
            if self._budget >= self._document.work:
                self._blocks = self._document.draw(self._reader.preview(ending), last=False)
                self._budget -= len(self._reader.unread)
                self._is_current = True
        return self._blocks
