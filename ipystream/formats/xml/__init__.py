"""XML: repaired, and drawn as a tree, as it arrives."""

from __future__ import annotations

from collections.abc import Sequence

from ipystream.blocks import Block
from ipystream.errors import LimitError
from ipystream.formats.document import Reading, Source, notes_on
from ipystream.formats.xml.drawer import XmlDrawer
from ipystream.formats.xml.listener import Listener
from ipystream.formats.xml.parser import XmlParser
from ipystream.formats.xml.repair import StreamingXMLRepair
from ipystream.formats.xml.writer import Writer
from ipystream.frame import Note
from ipystream.options import Options
from ipystream.result import Repair

__all__ = ["StreamingXMLRepair", "XmlFormat"]


class XmlFormat:
    """`wary` is for a document amid Markdown, where the prose around it is no fault."""

    def __init__(self, options: Options, *, wary: bool = False) -> None:
        self._max_depth = options.max_depth
        self._wary = wary
        self._source = Source()
        self._writing = Reading(self._source, Writer, self._parser)
        self._drawing = Reading(self._source, lambda: XmlDrawer(self._max_depth), self._parser)
        self._document: str | None = None
        self._blocks: Sequence[Block] | None = None

    def feed(self, text: str) -> None:
        self._source.pieces.append(text)
        self._document = self._blocks = None

    def close(self, *, cut: bool) -> None:
        self._source.closed = True
        self._document = self._blocks = None

    def blocks(self) -> Sequence[Block]:
        if self._blocks is None:
            self._blocks = self._drawing.listener().blocks()
        return self._blocks

    def notes(self) -> Sequence[Note]:
        return notes_on("XML", self._drawing.parser(), closed=self._source.closed)

    @property
    def found(self) -> bool:
        return self._writing.parser().found

    def value(self) -> str:
        """Return what there is so far, as one well-formed document."""
        if self._writing.parser().too_deep:
            raise LimitError("the XML's nesting", "max_depth", self._max_depth)
        if not self.found:
            raise ValueError("the answer holds no XML" + " yet" * (not self._source.closed))
        if self._document is None:
            document = self._writing.listener().document()
            if self._source.closed:  # once only: a check of every frame would be quadratic
                _check(document)
            self._document = document
        return self._document

    def repairs(self) -> list[Repair]:
        return self._writing.parser().log.in_order() if self.found else []

    def _parser(self, listener: Listener, hindsight: tuple[XmlParser, str] | None) -> XmlParser:
        first = hindsight[0] if hindsight else None
        return XmlParser(listener, self._max_depth, wary=self._wary, first_reading=first)


def _check(document: str) -> None:
    from lxml import etree

    parser = etree.XMLParser(resolve_entities=False, no_network=True, huge_tree=True)
    try:
        etree.fromstring(document.encode(), parser)
    except etree.XMLSyntaxError as error:
        raise ValueError(f"lxml refuses the repaired XML: {error}") from error
