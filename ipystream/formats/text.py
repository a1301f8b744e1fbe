"""Preformatted text."""

from __future__ import annotations

from collections.abc import Sequence

from ipystream.formats import Format
from ipystream.model.annotations import UNANNOTATED, Annotations
from ipystream.model.blocks import LEAF_CHARS, Block, Leaves, element


class TextFormat(Format):
    """Draws the text in pages of one size, so that one endless line stays cheap too."""

    def __init__(self, annotations: Annotations = UNANNOTATED) -> None:
        self._annotations = annotations
        self._pages = [""]  # only the last is not full
        self._drawn: list[list[Block]] = []
        self._leaves = Leaves()
        self._closed = False

    def feed(self, text: str) -> None:
        del self._drawn[len(self._pages) - 1 :]
        text = self._pages.pop() + text
        self._pages += [text[at : at + LEAF_CHARS] for at in range(0, len(text) + 1, LEAF_CHARS)]

    def truncate(self, size: int) -> None:
        """Keep only the first characters."""
        number, rest = divmod(size, LEAF_CHARS)
        self._pages[number:] = [self._pages[number][:rest]]
        del self._drawn[number:]

    def close(self, *, cut: bool) -> None:
        self._closed = True

    def blocks(self) -> Sequence[Block]:
        for number in range(len(self._drawn), len(self._pages)):
            html = self._annotations.html(self._pages[number], number * LEAF_CHARS)
            self._drawn.append(self._leaves.of(html) if html else [])
        if not (children := [block for page in self._drawn for block in page]):
            return []
        # Directly inside <pre>, a browser would drop a leading line end.
        content = element("<span>", children, settled=self._closed)
        return [element('<pre class="ips-text">', [content], settled=self._closed)]
