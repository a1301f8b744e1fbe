"""The blocks of a whole document, and their redrawing when a definition reaches back."""

from __future__ import annotations

from typing import Any, NamedTuple

from ipystream.formats.markdown.block.definitions import Definitions
from ipystream.formats.markdown.block.nodes import Container, Node
from ipystream.formats.markdown.drawing.renderer import NodeRenderer
from ipystream.formats.markdown.drawing.text import InlineContext
from ipystream.formats.markdown.inline.scan import References
from ipystream.model.annotations import Annotations
from ipystream.model.blocks import Block, to_html
from ipystream.model.options import Options


class _Waiting(NamedTuple):
    """A closed node that cites a label which is not defined yet, and where its blocks are."""

    node: Node[Any]
    start: int
    end: int


class DocumentRenderer:
    def __init__(
        self, options: Options, definitions: Definitions, annotations: Annotations
    ) -> None:
        self._definitions = definitions
        self._references = References(definitions.targets)
        self._inline = InlineContext(options, self._references, annotations)
        self._renderer = NodeRenderer(self._inline)
        self._closed: list[Block] = []
        self._waiting_for: dict[str, set[_Waiting]] = {}
        self._assuming: set[_Waiting] = set()

    @property
    def work(self) -> int:
        """How many characters have been read for drawing, in all."""
        return self._inline.work + self._definitions.work

    def draw(self, document: Container, *, last: bool) -> list[Block]:
        """Return every block. The document's closed nodes are taken out of it."""
        self._renderer.last_frame = self._references.complete = last
        stale = self._take_stale(last)
        for node in document.items:
            self._add(node)
        document.items.clear()
        if stale:
            self._redraw(stale)
        return self._closed + [
            block for node in document.extra for block in self._renderer.draw(node)
        ]

    def _take_stale(self, last: bool) -> set[_Waiting]:
        if self._definitions.more_follow and not last:
            return set()  # a long list that cites them all is drawn again only once
        labels, references = self._definitions.new, self._references
        stale = {waiting for label in labels for waiting in self._waiting_for.pop(label, ())}
        if not labels.isdisjoint(references.missed) or (last and references.assumed):
            self._renderer.forget()  # the node that was open is among them
        labels.clear()
        return stale.union(self._assuming) if last else stale

    def _add(self, node: Node[Any]) -> None:
        start = len(self._closed)
        self._closed += self._renderer.draw(node)
        self._renderer.forget()
        self._note_misses(_Waiting(node, start, len(self._closed)))

    def _redraw(self, stale: set[_Waiting]) -> None:
        references = self._references
        of_open_node = references.missed, references.assumed
        references.missed, references.assumed = set(), False
        for waiting in stale:
            blocks = self._renderer.draw(waiting.node)
            if to_html(blocks) != to_html(self._closed[waiting.start : waiting.end]):
                self._closed[waiting.start : waiting.end] = blocks
            self._note_misses(waiting)
        references.missed, references.assumed = of_open_node

    def _note_misses(self, waiting: _Waiting) -> None:
        references = self._references
        for label in references.missed:
            self._waiting_for.setdefault(label, set()).add(waiting)
        if references.assumed:
            self._assuming.add(waiting)
        references.missed, references.assumed = set(), False
