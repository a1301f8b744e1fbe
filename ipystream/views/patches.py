"""The difference between two pages, in the form that widget.js applies.

    node   "html"                        a leaf
           ["<start>", [node, ...]]      an element
    patch  [index, count, [node, ...]]   replace `count` children from `index` on
           [index, "<start>", [patch]]   go into one child; the start tag is null if unchanged

A block's key is its index in its parent. Patches apply in order.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ipystream.blocks import Block, common_prefix, to_html
from ipystream.views.chrome import with_copy_buttons

# Below this, a block travels as a leaf: JSON encoders recurse.
_DEEPEST = 100


def to_nodes(blocks: Sequence[Block], depth: int = 0) -> list[Any]:
    return [
        with_copy_buttons(to_html([block]))
        if block.is_leaf or depth >= _DEEPEST
        else [with_copy_buttons(block.start), to_nodes(block.children, depth + 1)]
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
            nodes = to_nodes(new[run_start:new_end], depth)
            patches.append([run_start, old_end - run_start, nodes])
        run_start = None

    shared = min(len(old), len(new))
    for index in range(common_prefix(old, new), shared):
        before, after = old[index], new[index]
        if before is after or (after.is_leaf and before.is_leaf and before.start == after.start):
            end_run(index, index)
        elif not after.is_leaf and before.end == after.end and depth < _DEEPEST:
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
