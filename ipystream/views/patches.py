"""The difference between two pages, in the form that widget.js applies.

    node   "html"                        a leaf
           ["<start>", [node, ...]]      an element
           [from, to, "html"]            a leaf that starts with a quotation
    patch  [index, count, [node, ...]]   replace `count` children from `index` on
           [index, "<start>", [patch]]   go into one child; the start tag is null if unchanged

A block's key is its index in its parent. Patches apply in order. A quotation is a slice, in code
points, of the leaves that its patch replaces, joined. So a growing leaf is not sent again.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from ipystream.model.blocks import Block, common_prefix, to_html

# Below this, a block travels as a leaf: JSON encoders recurse.
_DEEPEST = 100
_SHORTEST_QUOTATION = 16
# A leaf goes on near where the one before it ended. Looking further could be quadratic.
_REACH = 200


def to_nodes(
    blocks: Sequence[Block], depth: int = 0, encode: Callable[[str], object] = str
) -> list[Any]:
    return [
        encode(to_html([block]))
        if _travels_whole(block, depth)
        else [block.start, to_nodes(block.children, depth + 1, encode)]
        for block in blocks
    ]


def diff(old: Sequence[Block], new: Sequence[Block], depth: int = 0) -> list[Any]:
    """Return the patches that turn `old` into `new`."""
    # A last block that is still there, such as the footer, need not move through every index.
    if old and new and old[-1] is new[-1]:
        old, new = old[:-1], new[:-1]
    patches: list[Any] = []
    run_start: int | None = None

    def end_run(old_end: int, new_end: int) -> None:
        nonlocal run_start
        if run_start is not None:
            replaced = old[run_start:old_end]
            quoter = _Quoter(to_html(b for b in replaced if _travels_whole(b, depth)))
            nodes = to_nodes(new[run_start:new_end], depth, quoter.encode)
            patches.append([run_start, len(replaced), nodes])
        run_start = None

    shared = min(len(old), len(new))
    for index in range(common_prefix(old, new), shared):
        before, after = old[index], new[index]
        if before is after or (after.is_leaf and before.is_leaf and before.start == after.start):
            end_run(index, index)
        elif before.end == after.end and not _travels_whole(after, depth):
            end_run(index, index)
            start = None if before.start == after.start else after.start
            inner = diff(before.children, after.children, depth + 1)
            if inner or start:
                patches.append([index, start, inner])
        elif run_start is None:
            run_start = index
    if run_start is None and len(old) != len(new):
        run_start = shared
    end_run(len(old), len(new))
    return patches


def _travels_whole(block: Block, depth: int) -> bool:
    return block.is_leaf or depth >= _DEEPEST


class _Quoter:
    """Encodes leaves, in reading order, against HTML that the browser already has."""

    def __init__(self, known: str) -> None:
        self._known = known
        self._position = 0

    def encode(self, html: str) -> object:
        known, opening = self._known, html[:_SHORTEST_QUOTATION]
        start = known.find(opening, self._position, self._position + _REACH)
        if start < 0 or len(opening) < _SHORTEST_QUOTATION:
            return html
        length = common_prefix(known[start : start + len(html)], html)
        self._position = start + length
        return [start, self._position, html[length:]]
