"""Crops open blocks to their end, so that a huge one is not sent whole in every frame."""

from __future__ import annotations

import re
from collections.abc import Sequence

from ipystream.model.blocks import Block

_NOTICE = Block('<p class="ips-limit">The start of this block returns when it is complete.</p>')
_HEADS = ("<summary", "<thead")
# These follow their end within a capped height, so their start is out of sight anyway.
_SCROLLERS = ('<details class="ips-thoughts"', '<details class="ips-card"', '<div class="ips-tree')
_LIST_START = re.compile(r' start="(\d+)"')
_ITEM_TAG = re.compile(r"<(/?)li\b")
_DEEPEST = 200


def window(blocks: Sequence[Block], size: int, largest_whole: int = 0) -> list[Block]:
    """Return the blocks, each one that is larger than both sizes cropped to about `size`."""
    shown = []
    for block in blocks:
        if block.size <= max(size, largest_whole) or block.is_leaf:
            shown.append(block)
        elif block.start.startswith(_SCROLLERS):
            shown.append(_crop(block, size, _DEEPEST))
        else:
            shown += [_NOTICE, _crop(block, size, _DEEPEST)]
    return shown


def _crop(block: Block, size: int, depth: int) -> Block:
    children = block.children
    if not children or not depth:
        return block
    head = 1 if len(children) > 1 and children[0].start.startswith(_HEADS) else 0
    first, room = len(children), size
    while first > head and children[first - 1].size <= room:
        first -= 1
        room -= children[first].size
    kept = list(children[first:])
    if first > head and room > size // 4:
        first -= 1
        kept.insert(0, _crop(children[first], room, depth - 1))
    start = block.start
    if start.startswith("<ol"):
        start = _renumbered(start, sum(map(_count_items, children[:first])))
    return Block(start, [*children[:head], *kept], block.end, settled=False)


def _renumbered(start_tag: str, dropped: int) -> str:
    given = _LIST_START.search(start_tag)
    number = int(given[1]) if given else 1
    return f'{_LIST_START.sub("", start_tag)[:-1]} start="{number + dropped}">'


def _count_items(block: Block) -> int:
    if not block.is_leaf:
        return 1
    items = depth = 0
    for slash in _ITEM_TAG.findall(block.start):
        depth += -1 if slash else 1
        items += depth == 0
    return items
