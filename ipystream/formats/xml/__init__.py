"""XML: repaired, and drawn as a tree, as it arrives."""

from __future__ import annotations

from ipystream.formats.document import DocumentFormat, Recording
from ipystream.formats.xml.drawer import XmlDrawer
from ipystream.formats.xml.listener import XmlListener
from ipystream.formats.xml.parser import XmlParser
from ipystream.formats.xml.repair import StreamingXMLRepair
from ipystream.formats.xml.writer import XmlWriter

__all__ = ["StreamingXMLRepair", "XmlFormat"]


class XmlFormat(DocumentFormat[XmlParser, XmlWriter]):
    """Its value is what there is so far, as one well-formed document."""

    name = "XML"

    def _parser(self, listener: XmlListener, first: XmlParser | None = None) -> XmlParser:
        return XmlParser(listener, self._max_depth, embedded=self._embedded, first_reading=first)

    def _reread(self, first: XmlParser, text: str) -> Recording[XmlParser]:
        return Recording(lambda listener: self._parser(listener, first), text)

    def _builder(self) -> XmlWriter:
        return XmlWriter()

    def _drawer(self) -> XmlDrawer:
        return XmlDrawer(self._max_depth)

    def _snapshot(self) -> list[str]:
        if not self.found:
            return []
        document = self._building.listener().document()
        if self._source.closed:  # once only: a check of every frame would be quadratic
            _check(document)
        return [document]


def _check(document: str) -> None:
    from lxml import etree

    parser = etree.XMLParser(resolve_entities=False, no_network=True, huge_tree=True)
    try:
        etree.fromstring(document.encode(), parser)
    except etree.XMLSyntaxError as error:
        if "Excessive depth" in str(error):  # lxml's own ceiling, which `max_depth` may exceed
            return
        raise ValueError(f"lxml refuses the repaired XML: {error}") from error
