"""Preformatted text, in which a carriage return goes back over the line as in a terminal."""

from __future__ import annotations

from array import array
from collections.abc import Sequence

from ipystream.model.annotations import UNANNOTATED, Annotations, located
from ipystream.model.blocks import LEAF_CHARS, Block, Leaves, element
from ipystream.model.frame import Note
from ipystream.model.markup import escape
from ipystream.model.patterns import pattern

_CONTROL = pattern(r"([\r\n])")


class TextFormat:
    """Draws the text in pages of one size, so that one endless line stays cheap too."""

    def __init__(self, annotations: Annotations = UNANNOTATED) -> None:
        self._annotations = annotations
        self._pages: list[str] = []
        self._sources = array("q")  # where each character that is shown is in the source
        self._drawn: dict[int, list[Block]] = {}  # by the page's number
        self._leaves = Leaves()
        self._fed = 0
        self._line_start = self._cursor = 0
        self._closed = False
        self.is_cut = False

    def feed(self, text: str) -> None:
        for piece in _CONTROL.split(text):
            if piece == "\r":
                self._cursor = self._line_start
            elif piece == "\n":
                self._cursor = len(self._sources)
                self._write(piece)
                self._line_start = self._cursor
            else:
                self._write(piece)
            self._fed += len(piece)

    def close(self, *, cut: bool) -> None:
        self._closed, self.is_cut = True, cut

    def blocks(self) -> Sequence[Block]:
        children = []
        for number in range(len(self._pages)):
            if number not in self._drawn:
                self._drawn[number] = self._leaves.of(self._html(number))
            children += self._drawn[number]
        if not children:
            return []
        # Directly inside <pre>, a browser would drop a leading line end.
        content = element("<span>", children, settled=self._closed)
        return [element('<pre class="ips-text">', [content], settled=self._closed)]

    def notes(self) -> Sequence[Note]:
        return ()

    def _write(self, text: str) -> None:
        """Put `text` at the cursor, over what is there."""
        sources = array("q", range(self._fed, self._fed + len(text)))
        self._sources[self._cursor : self._cursor + len(text)] = sources
        done = 0
        while done < len(text):
            number, start = divmod(self._cursor, LEAF_CHARS)
            if number == len(self._pages):
                self._pages.append("")
            page, piece = self._pages[number], text[done : done + LEAF_CHARS - start]
            self._pages[number] = page[:start] + piece + page[start + len(piece) :]
            self._drawn.pop(number, None)
            self._cursor += len(piece)
            done += len(piece)

    def _html(self, number: int) -> str:
        page, start = self._pages[number], number * LEAF_CHARS
        if not self._annotations:
            return escape(page)
        annotations = self._annotations.at(0)
        annotations.place(0, map(located, page, self._sources[start : start + LEAF_CHARS]))
        return annotations.html(page, 0)
