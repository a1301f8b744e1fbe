"""Joins one frame after another into HTML, without walking again what they share."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Generic, TypeVar

from ipystream.model.blocks import Block, common_prefix

Item = TypeVar("Item")
Piece = TypeVar("Piece")

_GROUP = 32


class PrefixCache(Generic[Item, Piece]):
    """Turns items into pieces, but no item that it saw the time before.

    The leading items that are the same as then are not even visited.
    """

    def __init__(self, convert: Callable[[Item], Iterable[Piece]]) -> None:
        self._convert = convert
        self._items: list[Item] = []
        self._pieces: list[Piece] = []
        self._starts = [0]  # of each item's pieces, and then their end
        self.kept = 0  # how many leading pieces the last call left as they were

    def pieces(self, items: Sequence[Item]) -> Sequence[Piece]:
        """Return all the pieces, which are good until the next call."""
        old, pieces, starts = self._items, self._pieces, self._starts
        same = self._count_same(items)
        known = {id(old[n]): pieces[starts[n] : starts[n + 1]] for n in range(same, len(old))}
        self._items = []  # should a conversion fail, nothing stale is trusted
        self.kept = starts[same]
        del pieces[self.kept :], starts[same + 1 :]
        for item in items[same:]:
            pieces += known[id(item)] if id(item) in known else self._convert(item)
            starts.append(len(pieces))
        old[same:] = items[same:]
        self._items = old
        return pieces

    def _count_same(self, items: Sequence[Item]) -> int:
        """Mostly only the last item has changed, which can be told without copying the others."""
        old = self._items
        if not old or len(old) != len(items):
            return common_prefix(old, items)
        last, old[-1] = old[-1], items[-1]
        only_last_differs, old[-1] = old == items, last
        return len(old) - 1 if only_last_differs else common_prefix(old, items)


class _Siblings:
    """Keeps each block's HTML, and keeps that joined in groups, which are quicker to join again."""

    def __init__(self) -> None:
        self._blocks: Sequence[Block] = ()
        self._texts: list[str] = []
        self._groups: list[str] = []

    def pieces(self, blocks: Sequence[Block]) -> list[str]:
        old, texts, groups = self._blocks, self._texts, self._groups
        same = common_prefix(old, blocks)
        known = dict(zip(old[same:], texts[same:], strict=True))
        del texts[same:], groups[same // _GROUP :]
        for block in blocks[same:]:
            texts.append(known.get(block) or block.html())
            if len(texts) % _GROUP == 0:
                groups.append("".join(texts[-_GROUP:]))
        self._blocks = blocks
        return groups + texts[len(groups) * _GROUP :]


class Joiner:
    """Gives what `to_html` does. It keeps a cache for each level of the block that is growing."""

    def __init__(self) -> None:
        self._levels: list[_Siblings] = []

    def html(self, blocks: Sequence[Block]) -> str:
        pieces: list[str] = []
        endings: list[str] = []
        while blocks:
            if len(endings) == len(self._levels):
                self._levels.append(_Siblings())
            # A stream grows in its last block, or in the one before a small marker.
            index, marker = len(blocks) - 1, ""
            if index and not blocks[-2].settled and blocks[-2].size >= blocks[-1].size:
                index, marker = index - 1, blocks[-1].html()
            growing = blocks[index]
            if index:
                pieces += self._levels[len(endings)].pieces(blocks[:index])
            pieces.append(growing.start)
            endings.append(growing.end + marker)
            blocks = growing.children
        pieces += reversed(endings)
        return "".join(pieces)
