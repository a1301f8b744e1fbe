"""How content is left out of a display: how much of it stays, and what stands in for the rest."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import accumulate, takewhile
from typing import Protocol

from ipystream.model.blocks import Block
from ipystream.model.markup import escape
from ipystream.model.roles import count_items, numbered_from_later

_DEEPEST = 200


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
    count = int(len(children) > 1 and children[0].role == "heading")
    return children[:count], children[count:]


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
