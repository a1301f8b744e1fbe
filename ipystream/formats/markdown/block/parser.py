"""CommonMark's block algorithm as a push parser, which reads each line once.

markdown-it's block parser needs the whole text, and cannot go on from inside a list, so it is
quadratic in one long block. Here a line first passes the open containers, then the rules in
`starts.py`, and what is left of it is text. No step recurses.
"""

from __future__ import annotations

import copy
import re
import unicodedata
from collections.abc import Callable, Sequence
from enum import Enum, auto
from typing import Any

from ipystream.formats.markdown.block import fences, formulas
from ipystream.formats.markdown.block.definitions import Definitions
from ipystream.formats.markdown.block.line import Line
from ipystream.formats.markdown.block.nodes import (
    PHRASE_TAGS,
    Container,
    Fence,
    IndentedCode,
    Item,
    Leaf,
    List,
    Node,
    Paragraph,
    Quote,
    Tag,
)
from ipystream.model.options import Options

LIST_MARKER = re.compile(r"(?:[-+*]|([0-9]{1,9})[.)])(?=[ \t]|$)")
_LETTER = re.compile(r"[^\W\d_]")
_TAGS_WITH_PARAGRAPHS = frozenset({"details", "div", "blockquote"})


class Outcome(Enum):
    """What a rule made of a line."""

    NO = auto()
    ENTERED = auto()  # it opened a container, in which the rest of the line goes on
    DONE = auto()


Start = Callable[["BlockParser", Line], Outcome]


class BlockParser:
    """The open containers, outermost first, and the open leaf inside them."""

    def __init__(self, options: Options, starts: Sequence[tuple[str, Start]]) -> None:
        self.chat = options.dialect == "chat"
        self.document = Container()
        self.containers = [self.document]
        self.leaf: Leaf | None = None
        self.definitions = Definitions(chat=self.chat)
        self.matched = 1  # how many containers the current line has passed
        self.line_end = "\n"  # empty while an unfinished line is read
        self.blocks_opened = 0
        self.wrapper = ""  # the fence that the whole answer stands in
        self.open_tags = 0
        self.lapsed_tags: frozenset[str] = frozenset()  # closed before their end tag came
        self.too_deep = False
        self._max_depth = options.max_depth
        self._starts = starts
        # After a blank line: the innermost quote that it was in. Lists inside that turn loose.
        self._blank_inside: int | None = None

    def fork(self) -> BlockParser:
        """Return a parser that can read on without changing this one."""
        forked = copy.copy(self)
        forked.containers = [container.fork() for container in self.containers]
        forked.document = forked.containers[0]
        forked.leaf = self.leaf and self.leaf.fork()
        return forked

    def read(self, text: str, *, whole: bool = True) -> None:
        """Take one line without its line end. If it isn't `whole`, more of it may follow."""
        line = Line(text)
        self.line_end, self.too_deep = "\n" if whole else "", False
        self.pass_containers(line)
        is_blank = not line.body
        if self._leaf_takes(line):
            is_blank = is_blank and not isinstance(self.leaf, Fence)
        elif is_blank:
            self._end_at_blank_line()
        else:
            self._start_blocks(line)
        self._blank_inside = self._innermost_quote() if is_blank else None

    def finish(self) -> None:
        """Close everything."""
        self.matched = 1
        self.close_unmatched()

    @property
    def all_matched(self) -> bool:
        return self.matched == len(self.containers)

    @property
    def paragraph(self) -> Paragraph | None:
        """The open paragraph, if the current line is inside all that surrounds it."""
        return self.leaf if isinstance(self.leaf, Paragraph) and self.all_matched else None

    def pass_containers(self, line: Line) -> None:
        self.matched = 0
        last = self.containers[-1]
        for container in self.containers:
            if self.chat and isinstance(container, Item) and _is_shallow_sublist(container, line):
                container.indent = line.indent
            has_content = container is not last or bool(self.leaf or container.count)
            if not container.continues(line, has_content=has_content):
                return
            self.matched += 1

    def has_room(self) -> bool:
        """Say whether the line may open one more container, and note it if not."""
        self.too_deep = self.containers[self.matched - 1].depth >= self._max_depth
        return not self.too_deep

    def open(self, node: Container | Leaf) -> None:
        """Start a block, in the innermost matched container that can hold it."""
        self.close_unmatched()
        while not self.containers[-1].can_hold(node):
            self.matched -= 1
            self.close_unmatched()
        parent = self.containers[-1]
        self._note_looseness()
        self.blocks_opened += 1
        node.tentative = self.document.tentative
        if isinstance(node, Leaf):
            self.leaf = node
            return
        node.depth = parent.depth + (not isinstance(node, List))
        self.open_tags += isinstance(node, Tag)
        self.containers.append(node)
        self.matched += 1

    def close_unmatched(self) -> None:
        """Close the leaf, and the containers that the line has not passed."""
        self.close_leaf()
        while len(self.containers) > self.matched:
            closed = self.containers.pop()
            self.containers[-1].add(closed)
            if isinstance(closed, Tag):
                self.open_tags -= 1
                self.lapsed_tags |= {closed.name}

    def close_leaf(self) -> None:
        leaf, self.leaf = self.leaf, None
        if leaf is None or (isinstance(leaf, Fence) and leaf.may_end_wrapper):
            return
        self.containers[-1].add(self.definitions.take_from(leaf, first=self.blocks_opened == 1))

    def add_text(self, text: str) -> None:
        """Add a line, or part of one, to the open paragraph or to a new one."""
        # No table could start in a lazy line, and a row of pipes is meant as one.
        lazy_row = self.chat and not self.all_matched and text.startswith("|")
        paragraph = self.leaf
        if lazy_row or not isinstance(paragraph, Paragraph):
            paragraph = Paragraph()
            self.open(paragraph)
            parent = self.containers[-1]
            if isinstance(parent, Tag) and parent.name not in _TAGS_WITH_PARAGRAPHS:
                paragraph.bare = not parent.count
        paragraph.too_deep |= self.too_deep
        paragraph.last_line = paragraph.count
        paragraph.pipe_lines = paragraph.pipe_lines + 1 if text.startswith("|") else 0
        paragraph.add(text)
        if self.chat:
            formulas.track(paragraph, text)
        self.note_direction(text)

    def take_last_line(self, paragraph: Paragraph) -> None:
        """Remove the open paragraph's last line, which turned out to start something else."""
        kept = (paragraph.items + paragraph.extra)[: paragraph.last_line]
        self.leaf = paragraph.with_text("".join(kept)) if kept else None

    def note_direction(self, text: str) -> None:
        """Give each open block that has no letter yet the direction of the first one in `text`."""
        if self.leaf is None or self.leaf.direction or not (letter := _LETTER.search(text)):
            return
        is_rtl = unicodedata.bidirectional(letter[0]) in ("R", "AL")
        nodes: list[Node[Any]] = [self.leaf, *self.containers[:0:-1]]
        for node in nodes:
            node.direction = node.direction or ("rtl" if is_rtl else "ltr")

    def _leaf_takes(self, line: Line) -> bool:
        """Give the line to an open leaf in which no other block can start."""
        leaf = self.leaf
        if isinstance(leaf, Paragraph) and leaf.formula_closer:
            starts_item = not self.all_matched and LIST_MARKER.match(line.body)
            if starts_item or not formulas.goes_on(leaf, line.body):
                formulas.give_up(self, leaf)
                return False
            self.add_text(line.body + self.line_end)
            return True
        if isinstance(leaf, Fence) and self.all_matched:
            fences.read_inside(self, leaf, line)
            return True
        if isinstance(leaf, IndentedCode) and self.all_matched:
            return fences.read_indented(self, leaf, line)
        return False

    def _end_at_blank_line(self) -> None:
        innermost = self.containers[self.matched - 1]
        if isinstance(innermost, Tag) and innermost.name in PHRASE_TAGS:
            self.matched -= 1
        self.close_unmatched()

    def _start_blocks(self, line: Line) -> None:
        while line.body:
            for first_characters, start in self._starts:
                if first_characters and line.body[0] not in first_characters:
                    continue
                outcome = start(self, line)
                if outcome is Outcome.DONE:
                    return
                if outcome is Outcome.ENTERED:
                    break

    def _note_looseness(self) -> None:
        """A list is loose once a blank line parts two of its items, or two blocks in one."""
        blank_inside, self._blank_inside = self._blank_inside, None
        parent, index = self.containers[-1], len(self.containers) - 1
        if blank_inside is not None and parent.count and index > blank_inside:
            owner = self.containers[-2] if isinstance(parent, Item) else parent
            if isinstance(owner, List):
                owner.loose = True

    def _innermost_quote(self) -> int:
        quotes = (i for i, node in enumerate(self.containers) if isinstance(node, Quote))
        return max(quotes, default=0)


def _is_shallow_sublist(item: Item, line: Line) -> bool:
    """Models indent a sub-list by two spaces, also where its parent's marker is wider."""
    is_shallow = item.marker_indent + 2 <= line.indent < item.indent
    return is_shallow and LIST_MARKER.match(line.body) is not None
