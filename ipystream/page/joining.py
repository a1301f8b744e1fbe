"""Joins one frame after another into HTML, without walking again what they share."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from operator import attrgetter
from typing import Generic, TypeVar

from ipystream.model.blocks import Block, common_prefix, to_html

Item = TypeVar("Item")
Piece = TypeVar("Piece")


class PrefixCache(Generic[Item, Piece]):
    """Turns items into pieces, but no item that it saw the time before.

    The leading items that are the same as then are not even visited.
    """

    def __init__(self, convert: Callable[[Item], Iterable[Piece]]) -> None:
        self._convert = convert
        self._items: Sequence[Item] = ()
        self._pieces: list[Piece] = []
        self._starts = [0]  # of each item's pieces, and then their end

    def pieces(self, items: Sequence[Item]) -> Sequence[Piece]:
        """Return all the pieces, which are good until the next call."""
        old, pieces, starts = self._items, self._pieces, self._starts
        same = common_prefix(old, items)
        known = {id(old[n]): pieces[starts[n] : starts[n + 1]] for n in range(same, len(old))}
        self._items = ()  # should a conversion fail, nothing stale is trusted
        del pieces[starts[same] :], starts[same + 1 :]
        for item in items[same:]:
            pieces += known[id(item)] if id(item) in known else self._convert(item)
            starts.append(len(pieces))
        self._items = items
        return pieces


class Joiner:
    """Gives what `to_html` does. It keeps a cache for each level of the block that is growing."""

    def __init__(self) -> None:
        self._levels: list[PrefixCache[Block, str]] = []

    def html(self, blocks: Sequence[Block]) -> str:
        pieces: list[str] = []
        endings: list[str] = []
        while blocks:
            if len(endings) == len(self._levels):
                self._levels.append(PrefixCache(lambda block: [to_html([block])]))
            # A stream grows in its last block, or in the one before a small marker.
            growing = max(blocks[-2:], key=attrgetter("size"))
            index = len(blocks) - (1 if growing is blocks[-1] else 2)
            pieces += self._levels[len(endings)].pieces(blocks[:index])
            pieces.append(growing.start)
            endings.append(growing.end + to_html(blocks[index + 1 :]))
            blocks = growing.children
        pieces += reversed(endings)
        return "".join(pieces)
