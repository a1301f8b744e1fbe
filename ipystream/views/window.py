"""Keeps what is sent in every frame small: open blocks lose their start, and images wait."""

from __future__ import annotations

from collections.abc import Sequence

from ipystream.model.blocks import Block, end_of, omission, split_heading
from ipystream.model.roles import tag_editor

_NOTICE = omission(
    "Only the end of this block is shown. Its start returns when it is complete.", settled=False
)
_IMAGE_NOTICE = (
    '<span class="ips-limit">An image will show here when the answer is complete.</span>'
)
_LARGEST_IMAGE = 5_000  # more than most finished leaves, so those are not searched
_DEEPEST = 100
_replace_images = tag_editor(
    {"image": lambda tag: _IMAGE_NOTICE if len(tag) > _LARGEST_IMAGE else tag}
)


def window(blocks: Sequence[Block], size: int, largest_whole: int = 0) -> list[Block]:
    """Return the blocks, each one that is larger than both sizes cropped to about `size`."""
    shown = []
    for block in blocks:
        end = end_of(block, size) if block.size > largest_whole else block
        if end is block:
            shown.append(block)
            continue
        heading, body = split_heading(end)
        if heading and end.role != "table":
            shown.append(Block(end.start, [*heading, _NOTICE, *body], end.end, settled=False))
        else:
            shown += [_NOTICE, end]
    return shown


def without_images(blocks: Sequence[Block]) -> list[Block]:
    """Return the blocks with a remark for each image that is too large to send in every frame."""
    return [_without_images(block) if block.size > _LARGEST_IMAGE else block for block in blocks]


def _without_images(block: Block, depth: int = _DEEPEST) -> Block:
    start = _replace_images(block.start)
    children = tuple(
        _without_images(child, depth - 1) if depth and child.size > _LARGEST_IMAGE else child
        for child in block.children
    )
    if start is block.start and children == block.children:
        return block
    return Block(start, children, block.end, settled=block.settled)
