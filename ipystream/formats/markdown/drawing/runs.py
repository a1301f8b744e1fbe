"""Keeps the number and the size of blocks in bounds."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from ipystream.model.blocks import Block, element, to_html

LEAF_CHARS = 1_000


class Run:
    """Finished siblings. Small ones are packed into leaves, which then stay the same objects."""

    def __init__(self) -> None:
        self.count = 0  # how many of its node's items it holds
        self._sealed: list[Block] = []
        self._loose = ""

    def add(self, blocks: Iterable[Block]) -> None:
        """Take the blocks of the next item."""
        self.count += 1
        for block in blocks:
            if block.size < LEAF_CHARS:
                self._loose += to_html([block])
            if self._loose and max(block.size, len(self._loose)) >= LEAF_CHARS:
                self._sealed.append(Block(self._loose))
                self._loose = ""
            if block.size >= LEAF_CHARS:
                self._sealed.append(block)

    def blocks(self, *, settled: bool) -> list[Block]:
        return self._sealed + ([Block(self._loose, settled=settled)] if self._loose else [])


def wrap(start_tag: str, children: Sequence[Block], *, settled: bool) -> Block:
    """Return an element, which is one leaf for as long as it is small."""
    block = element(start_tag, children, settled=settled)
    return Block(to_html([block]), settled=settled) if block.size < LEAF_CHARS else block
