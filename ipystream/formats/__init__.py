"""Formats turn filtered text into blocks."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Protocol

from ipystream.model.blocks import Block
from ipystream.model.frame import Note


class Format(Protocol):
    """Turns text into blocks. It knows no clock, view or I/O.

    It is made with `Options`, and with the `Annotations` of the text that it will be fed.

    After `close`, the blocks' HTML depends on the joined text alone: not on how it was cut into
    pieces, nor on when `blocks` was called.
    """

    def feed(self, text: str) -> None:
        """Take the next piece of filtered text."""

    def close(self, *, cut: bool) -> None:
        """End the text. `cut` says that it stopped early, so open marks are healed, not shown."""

    def blocks(self) -> Sequence[Block]:
        """Return the content now, at a cost that follows what was fed since the last call."""

    def notes(self) -> Sequence[Note]:
        """Return what a view should say beside the content, such as "repaired"."""
        return ()
