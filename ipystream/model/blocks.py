"""Blocks: the sanitised, balanced HTML that formats make, and views show or crop.

The rules that keep a stream's cost linear:

- A block never changes. A format returns the *same object* for what has not changed since the
  last frame, so a view finds the changes by identity. A block's key is its path of indexes.
- A leaf is a run of complete sibling nodes, and is sent whole when it changes. Keep one that is
  still growing to about a kilobyte, and a finished one to a few.
- Whatever can grow without bound is an element whose children are blocks.
- How content is divided into blocks may depend on when frames were drawn. Its HTML may not.

Pages and views ask for a block's `role`, and never look into its HTML.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from itertools import accumulate, compress, count, takewhile
from operator import attrgetter, ne
from typing import Protocol

from ipystream.model.markup import escape, sanitize
from ipystream.model.patterns import pattern
from ipystream.model.roles import Role, count_items, numbered_from_later, role_of

LEAF_CHARS = 1_000

_size = attrgetter("size")
_FEW = 8
_END_TAG = pattern(r"</\w+>")
_DEEPEST = 200


class Block:
    """A leaf, whose HTML is all in `start`, or one element around its children.

    Formats make blocks with `leaf` and `element`, which sanitise. `settled` says that the block
    is not expected to change, so a view may freeze it; a format can still replace it later.
    """

    __slots__ = ("children", "end", "settled", "size", "start")

    def __init__(
        self, start: str, children: Iterable[Block] = (), end: str = "", *, settled: bool = True
    ) -> None:
        self.start = start
        self.children = tuple(children)
        self.end = end
        self.settled = settled
        self.size: int = len(start) + len(end) + (sum(map(_size, self.children)) if children else 0)

    @property
    def is_leaf(self) -> bool:
        return not self.end

    @property
    def role(self) -> Role | None:
        """What the element is, or the first element of a leaf."""
        return role_of(self.start)

    def html(self) -> str:
        return to_html([self]) if self.end else self.start

    def __deepcopy__(self, _: object) -> Block:
        return self

    def __reduce__(self) -> tuple[object, ...]:
        """Pickle the tree as a flat list, since blocks may nest deeper than pickle can recurse."""
        nodes, stack = [], [self]
        while stack:
            block = stack.pop()
            nodes.append((block.start, len(block.children), block.end, block.settled))
            stack += block.children
        return _unflatten, (nodes,)

    def __repr__(self) -> str:
        return f"Block({self.html()!r}, settled={self.settled})"


def _unflatten(nodes: Sequence[tuple[str, int, str, bool]]) -> Block:
    built: list[Block] = []
    for start, children, end, settled in reversed(nodes):
        first = len(built) - children
        built[first:] = [Block(start, built[first:], end, settled=settled)]
    return built[0]


def leaf(html: str, *, settled: bool = True, images: bool = False) -> Block:
    """Return a block of balanced HTML."""
    return Block(sanitize(html, images=images), settled=settled)


def element(start_tag: str, children: Iterable[Block], *, settled: bool = True) -> Block:
    """Return the element that `start_tag` opens, around `children`."""
    start, end = _tags(start_tag)
    return Block(start, children, end, settled=settled)


@lru_cache(maxsize=256)
def _tags(start_tag: str) -> tuple[str, str]:
    start, bracket, end = sanitize(start_tag).rpartition("</")
    outside_values = "".join(start.split('"')[::2])  # older nh3 leaves a "<" in a value as it is
    if not start or "</" in outside_values:
        raise ValueError(f"not one start tag that the policy allows: {start_tag!r}")
    return start, bracket + end


def wrap(start_tag: str, children: Sequence[Block], *, settled: bool) -> Block:
    """Return an element, which is one leaf for as long as it is small."""
    start, end = _tags(start_tag)
    if len(start) + len(end) + sum(map(_size, children)) >= LEAF_CHARS:
        return Block(start, children, end, settled=settled)
    return Block(start + "".join([child.html() for child in children]) + end, settled=settled)


class PackedBlocks:
    """Finished siblings. Small ones are packed into leaves, which then stay the same objects."""

    def __init__(self) -> None:
        self.count = 0  # how many times blocks were added
        self._sealed: list[Block] = []
        self._loose = ""

    def add(self, blocks: Iterable[Block]) -> None:
        self.count += 1
        for block in blocks:
            if block.size < LEAF_CHARS:
                self._loose += block.html()
            if self._loose and max(block.size, len(self._loose)) >= LEAF_CHARS:
                self._sealed.append(Block(self._loose))
                self._loose = ""
            if block.size >= LEAF_CHARS:
                self._sealed.append(block)

    def blocks(self, *, settled: bool) -> list[Block]:
        return self._sealed + ([Block(self._loose, settled=settled)] if self._loose else [])


class Leaves:
    """Cuts inline HTML into leaves. As it grows, those before its last stay the same objects."""

    def __init__(self, *, images: bool = False) -> None:
        self._images = images
        self._full: list[tuple[str, Block]] = []  # the last call's, each with its HTML as given

    def of(self, html: str, *, settled: bool = True) -> list[Block]:
        if len(html) <= LEAF_CHARS:
            return [leaf(html, settled=settled, images=self._images)] if html else []
        full, start = [], 0
        for piece, block in self._full:
            if not html.startswith(piece, start):
                break
            full.append((piece, block))
            start += len(piece)
        scanned, depth = start, 0
        while end_tag := _END_TAG.search(html, max(scanned, start + LEAF_CHARS)):
            stretch, scanned = html[scanned : end_tag.end()], end_tag.end()
            empty_tags = sum(map(stretch.count, ("<br", "<img", "/>")))
            depth += stretch.count("<") - 2 * stretch.count("</") - empty_tags
            if not depth:
                piece, start = html[start:scanned], scanned
                full.append((piece, leaf(piece, images=self._images)))
        self._full = full or self._full
        blocks = [block for _, block in full]
        if start < len(html):
            blocks.append(leaf(html[start:], settled=settled, images=self._images))
        return blocks


def to_html(blocks: Iterable[Block], edit: Callable[[str], str] | None = None) -> str:
    """Return the blocks as one string. `edit` rewrites each leaf and each start tag."""
    pieces: list[str] = []
    # A stack, since blocks may nest deeper than Python can recurse.
    stack = [(iter(blocks), "")]
    while stack:
        for block in stack[-1][0]:
            pieces.append(edit(block.start) if edit else block.start)
            if block.end:
                stack.append((iter(block.children), block.end))
                break
        else:
            pieces.append(stack.pop()[1])
    return "".join(pieces)


def common_prefix(old: Sequence[object], new: Sequence[object]) -> int:
    """Return how many leading items are equal. Blocks are equal only if they are one object."""
    length = min(len(old), len(new))
    # Most often only the last few differ, and comparing slices is many times faster than a loop.
    start = max(0, length - _FEW)
    start = start if old[:start] == new[:start] else 0
    return next(compress(count(start), map(ne, old[start:], new[start:])), length)


class Sized(Protocol):
    @property
    def size(self) -> int: ...


def end_sizes(limit: int) -> tuple[int, int]:
    """Return how much of its start, and of its end, a text past the display limit shows."""
    return limit // 10, limit // 100 + 1


def count_fitting(items: Iterable[Sized], room: int) -> int:
    """Return how many of the first items fit."""
    return len(list(takewhile(room.__ge__, accumulate(item.size for item in items))))


def omission(remark: str, *, settled: bool) -> Block:
    return Block(f'<p class="ips-limit">{escape(remark)}</p>', settled=settled)


def split_heading(block: Block) -> tuple[Sequence[Block], Sequence[Block]]:
    """Return the child that heads an element, if one does, and the other children."""
    children = block.children
    cut = int(len(children) > 1 and children[0].role == "heading")
    return children[:cut], children[cut:]


def end_of(block: Block, room: int, depth: int = _DEEPEST) -> Block:
    """Return the block with about that much of its end. Headings and list numbers stay right."""
    if block.size <= room or not block.children or not depth:
        return block
    heading, body = split_heading(block)
    first = len(body) - count_fitting(reversed(body), room)
    kept = list(body[first:])
    left = room - sum(child.size for child in kept)
    if first and left > room // 4:
        first -= 1
        kept.insert(0, end_of(body[first], left, depth - 1))
    if not first and kept[0] is body[0]:
        return block
    start = block.start
    if block.role == "numbered":
        start = numbered_from_later(start, sum(count_items(item.start) for item in body[:first]))
    return Block(start, [*heading, *kept], block.end, settled=False)
