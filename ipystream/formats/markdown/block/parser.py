"""CommonMark's block algorithm as a push parser, which reads each line once.

markdown-it's block parser needs the whole text, and cannot go on from inside a list, so it is
quadratic in one long block. Here a line first passes the open containers, then the rules in
`starts.py`, and what is left of it is text. No step recurses.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from enum import Enum, auto

from ipystream.formats.markdown.block import diffs, fences, lists, unfenced
from ipystream.formats.markdown.block.definitions import Definitions, is_one_definition
from ipystream.formats.markdown.block.line import Line, direction_of
from ipystream.formats.markdown.block.looks import LOOK_CHARS, Deferred, Look
from ipystream.formats.markdown.block.nodes import (
    PHRASE_TAGS,
    Container,
    Diff,
    Fence,
    IndentedCode,
    Item,
    Leaf,
    List,
    Paragraph,
    Quote,
    Rule,
    Table,
    Tag,
    UnfencedCode,
    shallow_copy,
)
from ipystream.formats.markdown.maths import ENVIRONMENT
from ipystream.model.annotations import Located, located
from ipystream.model.options import Options
from ipystream.model.patterns import pattern

_TAGS_WITH_PARAGRAPHS = frozenset({"details", "div", "blockquote"})
_DOUBLE_DOLLAR = pattern(r"(?<![\\$])\$\$(?!\$)")
_NEVER_TEX = pattern(r"#{1,6}[ \t]|```|~~~")
_PROSE = pattern(r"(?:[-+*] |\d+[.)] )?(?:\*\*|[^\W\d_]{2,}[,:.]?(?: [^\W\d_]|$))")


class Outcome(Enum):
    """What a rule made of a line."""

    NO = auto()
    ENTERED = auto()  # it opened a container, in which the rest of the line goes on
    DONE = auto()


Start = Callable[["BlockParser", Line], Outcome]


class BlockParser:
    """The open containers, outermost first, and the open leaf inside them."""

    def __init__(self, options: Options, starts: Mapping[str, Sequence[Start]]) -> None:
        self.options = options
        self.chat = options.dialect == "chat"
        self.document = Container()
        self.containers = [self.document]
        self.leaf: Leaf | None = None
        self.code_and_tables: list[Leaf] = []  # in a fork, only those that it can change
        self.definitions = Definitions(chat=self.chat)
        self.matched = 1  # how many containers the current line has passed
        self.line_end = "\n"  # empty while an unfinished line is read
        self.position = 0  # how much of the source has been given
        self._line_start = self._line_stop = 0  # of the line that was read last
        self.blocks_opened = 0
        self.wrapper = ""  # the marker of a `markdown` fence around the whole answer
        self.open_tags = 0
        self.lapsed_tags: frozenset[str] = frozenset()  # closed before their end tag came
        self.too_deep = False
        self.deferred: Deferred | None = None
        self.after_lead_in = False  # the last line of text ended with a colon
        self.follows_code = False  # the line above is code that no fence opened
        self.has_headings = self.has_unfenced_code = False
        self._starts = starts
        # After a blank line: the innermost quote that it was in. Lists inside that turn loose.
        self._blank_inside: int | None = None

    def fork(self) -> BlockParser:
        """Return a parser that can read on without changing this one."""
        forked = shallow_copy(self)
        forked.containers = [container.fork() for container in self.containers]
        forked.document = forked.containers[0]
        forked.leaf = self.leaf and self.leaf.fork()
        was_open = self.code_and_tables[-1:] == [self.leaf]
        forked.code_and_tables = [forked.leaf] if forked.leaf and was_open else []
        return forked

    def read(self, text: str, *, whole: bool = True) -> None:
        """Take one line without its line end. If it isn't `whole`, more of it may follow."""
        start = self.position
        self.position += len(text) + whole
        if deferred := self.deferred:
            self.line_end = "\n" if whole else ""
            look = self._verdict(deferred, text)
            if look is None and (whole or not deferred.is_shown):
                self.deferred = deferred._replace(lines=(*deferred.lines, text))
                return
            self.read_deferred(look or Look.PROSE)
        self._read(text, start, "\n" if whole else "", None)

    def read_on(self, text: str) -> None:
        """Give the open leaf more of the line whose head was read."""
        if self.leaf:
            self.leaf.add(located(text, self.position))
        self.position += len(text)

    def locate(self, text: str, after: int = 0) -> Located:
        """Return a piece of the current line with its offset. `after` characters follow it."""
        return located(text, self._line_stop - after - len(text) + text.endswith("\n"))

    def read_deferred(self, look: Look = Look.PROSE) -> None:
        """Read the lines that were deferred, now that `look` says what they are."""
        deferred, self.deferred = self.deferred, None
        start = self._line_start  # reading stopped at the first of them
        for text in deferred.lines if deferred else ():
            self._read(text, start, "\n", look)
            start += len(text) + 1

    def finish(self) -> None:
        """Close everything."""
        self.read_deferred()
        self.matched = 1
        self.close_unmatched()

    @property
    def all_matched(self) -> bool:
        return self.matched == len(self.containers)

    @property
    def paragraph(self) -> Paragraph | None:
        """The open paragraph, if the current line is inside all that surrounds it."""
        return self.leaf if isinstance(self.leaf, Paragraph) and self.all_matched else None

    @property
    def in_list(self) -> bool:
        """Whether the innermost container that the current line has passed is part of a list."""
        return isinstance(self.containers[self.matched - 1], (List, Item))

    def can_judge(self, text: str) -> bool:
        """Say whether all that is judged of a line has arrived."""
        return bool(self.line_end) or len(text) > LOOK_CHARS

    def pass_containers(self, line: Line) -> None:
        self.matched = 1  # every line is in the document
        last = self.containers[-1]
        if last is self.document:
            return
        is_lenient = self.chat and not isinstance(self.leaf, Fence)
        for container in self.containers[1:]:
            has_content = container is not last or bool(self.leaf or container.count)
            is_taken = is_lenient and lists.takes_shallow_line(container, line)
            if not (is_taken or container.continues(line, has_content=has_content)):
                return
            self.matched += 1

    def has_room(self) -> bool:
        """Say whether the line may open one more container, and note it if not."""
        self.too_deep = self.containers[self.matched - 1].depth >= self.options.max_depth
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
        node.tentative, node.offset = self.document.tentative, self._line_start
        if isinstance(node, Leaf):
            self.leaf = node
            if isinstance(node, (Fence, IndentedCode, Table)):
                self.code_and_tables.append(node)
            return
        node.depth = parent.depth + (not isinstance(node, List))
        self.open_tags += isinstance(node, Tag)
        self.containers.append(node)
        self.matched += 1

    def close_unmatched(self) -> None:
        """Close the leaf, and the containers that the line has not passed."""
        if self.leaf:
            self.close_leaf()
        while len(self.containers) > self.matched:
            closed = self.containers.pop()
            self.containers[-1].add(closed)
            if isinstance(closed, Tag):
                self.open_tags -= 1
                self.lapsed_tags |= {closed.name}

    def close_leaf(self) -> None:
        leaf, self.leaf = self.leaf, None
        if leaf is None or (isinstance(leaf, Fence) and leaf.may_be_closer):
            return
        self.containers[-1].add(self.definitions.take_from(leaf, first=self.blocks_opened == 1))

    def add_text(self, text: str, after: int = 0) -> None:
        """Add a line, or part of one, to the open paragraph or to a new one."""
        # No table could start in a lazy line, and a row of pipes is meant as one.
        lazy_row = self.chat and not self.all_matched and text.startswith("|")
        if text.startswith("[") and len(self.containers) == 1:
            self._close_definition()
        paragraph = self.leaf
        if lazy_row or not isinstance(paragraph, Paragraph) or paragraph.too_deep != self.too_deep:
            paragraph = Paragraph(under_rule=isinstance(paragraph, Rule), too_deep=self.too_deep)
            self.open(paragraph)
            parent = self.containers[-1]
            if isinstance(parent, Tag) and parent.name not in _TAGS_WITH_PARAGRAPHS:
                paragraph.bare = not parent.count
        paragraph.last_line = paragraph.count
        paragraph.pipe_lines = paragraph.pipe_lines + 1 if text.startswith("|") else 0
        paragraph.add(self.locate(text, after))
        if self.chat and ("$$" in text or "\\" in text):
            _track_formula(paragraph, text)
        self.note_direction(text)

    def take_last_line(self, paragraph: Paragraph) -> None:
        """Remove the open paragraph's last line, which turned out to start something else."""
        kept = paragraph.pieces()[: paragraph.last_line]
        self.leaf = paragraph.with_pieces(kept) if kept else None

    def note_direction(self, text: str) -> None:
        """Give each open block that has no letter yet the direction of `text`."""
        if self.leaf and not self.leaf.direction and (direction := direction_of(text)):
            self.leaf.direction = direction
            for node in self.containers[1:]:
                node.direction = node.direction or direction

    def _read(self, text: str, start: int, line_end: str, look: Look | None) -> None:
        """`look` is what a deferred line has turned out to be."""
        line = Line(text, chat=self.chat and not isinstance(self.leaf, Fence))
        self.line_end, self.too_deep = line_end, False
        self._line_start, self._line_stop = start, start + len(text)
        self.pass_containers(line)
        is_blank = not line.body
        self.follows_code = self.leaf is not None and _is_unfenced_code(self.leaf)
        if self.leaf and self._leaf_takes(self.leaf, line, look):
            is_blank = is_blank and not isinstance(self.leaf, Fence)
        elif is_blank:
            self._end_at_blank_line()
        elif look and look is not Look.PROSE:
            unfenced.open_block(self, line, look)
        elif look or not (self.chat and unfenced.start(self, line)):
            self._start_blocks(line)
        if not self.deferred:
            self._blank_inside = self._innermost_quote() if is_blank else None
            if not is_blank:
                self.after_lead_in = text.rstrip(" *").endswith((":", "："))

    def _verdict(self, deferred: Deferred, text: str) -> Look | None:
        """Return what the deferred lines are, given the next one, or None if that is unclear."""
        if not isinstance(self.leaf, Fence):
            return unfenced.verdict(self, deferred, text)
        line = Line(text)
        self.pass_containers(line)
        if not self.all_matched:
            return Look.PROSE if self.can_judge(text) else None
        if isinstance(self.leaf, Diff):
            return diffs.verdict(self, self.leaf, deferred, line)
        return fences.verdict(self.leaf, deferred, line) if self.can_judge(text) else None

    def _leaf_takes(self, leaf: Leaf, line: Line, look: Look | None) -> bool:
        """Give the line to an open leaf in which no other block can start."""
        if isinstance(leaf, Paragraph):
            return bool(leaf.formula_closer) and self._formula_takes(leaf, line)
        if isinstance(leaf, Diff):
            return diffs.read_inside(self, leaf, line, look)
        if isinstance(leaf, Fence) and fences.holds(self, leaf, line):
            if rest := fences.read_inside(self, leaf, line, look):
                self._start_blocks(Line(rest))
            return True
        if not (isinstance(leaf, IndentedCode) and self.all_matched):
            return False
        if not isinstance(leaf, UnfencedCode):
            return fences.read_indented(self, leaf, line)
        if look is not None:  # it was deferred with the line that opened the block
            unfenced.add_line(self, leaf, line)
            return True
        belongs = unfenced.read_inside(self, leaf, line)
        if belongs is None:
            self.deferred = Deferred((line.source,))
        elif not belongs:
            self.close_leaf()
        return belongs is not False

    def _formula_takes(self, paragraph: Paragraph, line: Line) -> bool:
        """Add a line to the open formula, unless it shows that the closer was forgotten.

        A display formula stays in one paragraph, though its lines may look like lists or headings.
        """
        after_blank = paragraph.text(paragraph.last_line) == "\n"
        starts_item = not self.all_matched and lists.marker(line, chat=True)
        if starts_item or _NEVER_TEX.match(line.body) or (after_blank and _PROSE.match(line.body)):
            paragraph.formula_closer = ""
            if after_blank:
                self.close_leaf()
            return False
        self.add_text(line.body + self.line_end)
        return True

    def _close_definition(self) -> None:
        """Close a list of definitions line by line, or each frame would read all of it again."""
        if isinstance(self.leaf, Paragraph) and is_one_definition(self.leaf):
            self.close_leaf()
            self.blocks_opened -= 1  # the list counts as one block
            self.definitions.more_follow |= not self.document.tentative

    def _end_at_blank_line(self) -> None:
        innermost = self.containers[self.matched - 1]
        if isinstance(innermost, Tag) and innermost.name in PHRASE_TAGS:
            self.matched -= 1
        self.close_unmatched()

    def _start_blocks(self, line: Line) -> None:
        while line.body:
            for start in self._starts.get(line.body[0]) or self._starts[""]:
                outcome = start(self, line)
                if outcome is Outcome.DONE:
                    return
                if outcome is Outcome.ENTERED:
                    break

    def _note_looseness(self) -> None:
        """A list is loose once a blank line separates two of its items, or two blocks in one."""
        blank_inside, self._blank_inside = self._blank_inside, None
        parent, index = self.containers[-1], len(self.containers) - 1
        if blank_inside is not None and parent.count and index > blank_inside:
            owner = self.containers[-2] if isinstance(parent, Item) else parent
            if isinstance(owner, List):
                owner.loose = True

    def _innermost_quote(self) -> int:
        index = len(self.containers) - 1
        while index and not isinstance(self.containers[index], Quote):
            index -= 1
        return index


def _is_unfenced_code(leaf: Leaf) -> bool:
    is_code = isinstance(leaf, UnfencedCode) and not (leaf.is_drawing or leaf.blank_lines)
    return is_code or isinstance(leaf, Diff)


def _track_formula(paragraph: Paragraph, line: str) -> None:
    """Note the formula that `line` opens or closes."""
    line = line.lstrip()
    if "$$" in line:
        paragraph.odd_dollars ^= len(_DOUBLE_DOLLAR.findall(line)) % 2 == 1
    if paragraph.formula_closer:
        if paragraph.formula_closer in line:
            paragraph.formula_closer = ""
    elif line.startswith("$$") and paragraph.odd_dollars:
        # Elsewhere in a line it may as well be a restaurant's price class.
        paragraph.formula_closer = "$$"
    elif line.startswith("\\[") or line.rstrip().endswith("\\["):
        if line.rfind("\\]") < line.rfind("\\["):
            paragraph.formula_closer = "\\]"
    elif environment := ENVIRONMENT.match(line):
        closer = f"\\end{{{environment[1]}}}"
        paragraph.formula_closer = "" if closer in line else closer
