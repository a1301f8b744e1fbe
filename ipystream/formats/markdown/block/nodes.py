"""The tree of blocks.

A node's `items` only ever grow, so whoever draws it can go on from where they stopped. An
unfinished line is tried out on *tentative* copies of the open nodes: a copy shares `items` with
its original, and keeps what the line adds in `extra`. Every other field is immutable.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from enum import Enum, auto
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from ipystream.formats.markdown.block.line import Line
from ipystream.model.annotations import Located, located

if TYPE_CHECKING:
    from typing_extensions import dataclass_transform
else:

    def dataclass_transform(**_):
        return lambda cls: cls


T = TypeVar("T")
L = TypeVar("L", bound="Leaf")
N = TypeVar("N", bound="Node[Any]")

# The raw elements that may only stand in certain others.
TAG_PARENTS = {
    **dict.fromkeys(("caption", "thead", "tbody", "tfoot"), ("table",)),
    "tr": ("thead", "tbody", "tfoot"),
    **dict.fromkeys(("td", "th"), ("tr",)),
    "li": ("ul", "ol"),
    **dict.fromkeys(("dt", "dd"), ("dl",)),
    "summary": ("details",),
}
PHRASE_TAGS = frozenset({"p", "h1", "h2", "h3", "h4", "h5", "h6", "summary", "caption", "dt"})
_TEXTLESS_TAGS = frozenset({"table", "thead", "tbody", "tfoot", "tr", "ul", "ol", "dl"})


def shallow_copy(original: T) -> T:
    """Like `copy.copy`, which takes several times as long."""
    other = object.__new__(type(original))
    other.__dict__ = original.__dict__.copy()
    return other


class Ending(Enum):
    """How a run of text ends."""

    EXACT = auto()  # it is complete, and a mark that is still open is just a character
    OPEN = auto()  # more may come: open marks are healed, and what is unclear waits
    CUT = auto()  # nothing more comes: open marks are healed, and nothing waits


@dataclass_transform(kw_only_default=True, eq_default=False)
class Node(Generic[T]):
    """Subclasses declare fields as dataclasses do. Real ones take a millisecond each to define."""

    def __init__(self, **fields: object) -> None:
        self.items: list[T] = []
        self.extra: list[T] = []
        self.key = object()  # the same in a node and its copies
        self.tentative = False
        self.offset = 0  # where its first line starts in the source
        self.direction = ""  # of its first letter
        self.__dict__.update(fields)

    @property
    def count(self) -> int:
        return len(self.items) + len(self.extra)

    def add(self, item: T) -> None:
        (self.extra if self.tentative else self.items).append(item)

    def fork(self: N) -> N:
        forked = shallow_copy(self)
        forked.tentative, forked.extra = True, []
        return forked


class Container(Node[Node[Any]]):
    """A node whose items are its closed children. Plain, it is the document."""

    depth: int = 0

    def continues(self, line: Line, *, has_content: bool) -> bool:
        """Say whether `line` goes on inside, and if so take this container's mark off it."""
        return True

    def can_hold(self, child: Node[Any]) -> bool:
        return True


class Quote(Container):
    alert: str = ""

    def continues(self, line: Line, *, has_content: bool) -> bool:
        if line.indent >= 4 or not line.body.startswith(">"):
            return False
        line.skip(1)
        line.dedent(1)
        return True


class List(Container):
    marker: str
    start: int | None
    loose: bool = False

    def can_hold(self, child: Node[Any]) -> bool:
        return isinstance(child, Item) and child.marker == self.marker


class Item(Container):
    marker: str
    marker_indent: int
    indent: int
    own_marker: bool = False  # a checkbox or a character in its text stands for the bullet

    def continues(self, line: Line, *, has_content: bool) -> bool:
        inside = line.indent >= self.indent if line.body else has_content
        if inside:
            line.dedent(self.indent)
        return inside


class Footnote(Container):
    label: str

    def continues(self, line: Line, *, has_content: bool) -> bool:
        inside = line.indent >= 2 or not line.body
        if inside:
            line.dedent(4)
        return inside


class Tag(Container):
    """A raw HTML element. What it holds is Markdown."""

    name: str
    attributes: str = ""
    unclosed: bool = False

    def can_hold(self, child: Node[Any]) -> bool:
        if self.name in PHRASE_TAGS:
            return isinstance(child, Paragraph) and not self.count
        if self.name in _TEXTLESS_TAGS:
            return isinstance(child, Tag) and self.name in TAG_PARENTS.get(child.name, ())
        return True


class Leaf(Node[Located]):
    """A node whose items are pieces of source text. Only their indentation may differ from it."""

    ending: Ending = Ending.EXACT
    size: int = 0

    def add(self, item: Located) -> None:
        (self.extra if self.tentative else self.items).append(item)
        self.size += len(item)

    def with_pieces(self: L, pieces: Iterable[Located]) -> L:
        """Return a new leaf like this one, but for its text."""
        other = shallow_copy(self)
        other.items, other.extra, other.key, other.size = [], [], object(), 0
        for piece in pieces:
            other.add(piece)
        return other

    def pieces(self, first: int = 0) -> list[Located]:
        """Return the pieces from number `first` on, the tentative ones included."""
        return self.items[first:] + self.extra[max(0, first - len(self.items)) :]

    def text(self, first: int = 0) -> str:
        """Return the text from piece number `first` on."""
        return "".join(self.pieces(first))


class Paragraph(Leaf):
    bare: bool = False  # it needs no <p>
    checked: bool | None = None
    bullet: str = ""  # the character that marks its item, where that is kept
    too_deep: bool = False  # it is past `max_depth`, and shows as typed
    under_rule: bool = False  # a row of dashes below it then frames it, and is no underline
    last_line: int = 0  # the piece with which its last line starts
    pipe_lines: int = 0  # how many of its last lines start with a pipe
    formula_closer: str = ""  # what ends the display formula that is open
    odd_dollars: bool = False


class Heading(Leaf):
    level: int


class Rule(Leaf):
    """A long one stays open for a line, since it may turn out to open code that has no fence."""

    marks: Located = located("", 0)
    indent: int = 0


class IndentedCode(Leaf):
    blank_lines: str = ""  # these belong to it only if more code follows

    def add_line(self, line: Line, text: Located) -> None:
        self.blank_lines += text
        if line.body:
            self.add(located(self.blank_lines, text.offset + len(text) - len(self.blank_lines)))
            self.blank_lines = ""


class UnfencedCode(IndentedCode):
    """Code, a drawing or columns, known only by the look of their lines."""

    indent: int
    rule: str = ""  # the row of dashes that opened it
    is_drawing: bool = False
    closer: str = ""  # what ends the string or comment that is open


class Fence(Leaf):
    marker: str
    indent: int
    language: str
    outdent: int | None = None  # the code's own indentation, where that is outside its list item
    after_blank: bool = False
    inner_fences: int = 0
    after_lead_in: bool = False
    is_diff: bool = False
    in_edit: bool = False  # between the markers of a SEARCH/REPLACE block
    may_be_closer: bool = False  # it is bare, and may rather close what stands above it


class Diff(Fence):
    """A diff or a SEARCH/REPLACE block that its own markers show, with no fence around it."""

    closer: re.Pattern[str] | None = None  # its last line, unless it is a unified diff
    lines_due: int = 0  # what its hunk still lacks of the old and the new text together


class Table(Leaf):
    """Its items are the lines of the body."""

    header: Located
    aligns: tuple[str, ...]
