"""XML, repaired as it arrives: drawn as a tree, or passed on by `StreamingXMLRepair`."""

from __future__ import annotations

import codecs
from collections.abc import AsyncIterator

from ipystream.formats.document import DocumentFormat, StoredReading
from ipystream.formats.xml.characters import legal_part
from ipystream.formats.xml.drawer import XmlDrawer
from ipystream.formats.xml.listener import XmlListener, XmlWriter
from ipystream.formats.xml.parser import XmlParser
from ipystream.model.annotations import Repair

__all__ = ["StreamingXMLRepair", "XmlFormat"]


class XmlFormat(DocumentFormat[XmlParser, XmlWriter]):
    """Its value is what there is so far, as one well-formed document."""

    name = "XML"

    def parse(self, listener: XmlListener, first: XmlParser | None = None) -> XmlParser:
        return XmlParser(listener, self._max_depth, embedded=self._embedded, first_reading=first)

    def _reread(self, first: XmlParser, text: str) -> StoredReading[XmlParser]:
        return StoredReading(lambda listener: self.parse(listener, first), text)

    def _builder(self) -> XmlWriter:
        return XmlWriter()

    def _drawer(self) -> XmlDrawer:
        return XmlDrawer(self._max_depth, self._annotations)

    def _snapshot(self) -> list[str]:
        if not self.found:
            return []
        document = self._building.listener().document()
        if self.closed:  # once only: a check of every frame would be quadratic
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


class Pieces(list[str]):
    """A list of safe pieces of XML, which `async for` can iterate too."""

    __slots__ = ()

    async def __aiter__(self) -> AsyncIterator[str]:
        for piece in self:
            yield piece


class StreamingXMLRepair:
    """Repairs XML as it arrives. The pieces that it returns join to one well-formed document.

    Call `feed` with each chunk, and `finalize` at the end. Leaving a `with` or `async with` block
    calls `finalize` for you, and the text that it produced is then in the attribute `closing`.

    root  the name of an element to wrap the output in. Without it only the first top-level
          element is passed on, and any later one goes to `aside`
    """

    def __init__(self, root: str | None = None) -> None:
        if root is not None and not (isinstance(root, str) and legal_part(root) == root):
            raise ValueError(f"root must be an XML name without a prefix, not {root!r}")
        self.closing = ""
        self._writer = XmlWriter(root)
        self._parser = XmlParser(self._writer, one_root=root is None)
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._finalized = False

    @property
    def repairs(self) -> list[Repair]:
        """What has been changed so far. Positions index the joined input."""
        return self._parser.log.in_order()

    @property
    def aside(self) -> str:
        """The input that is no part of the document: chatter, fences, a DOCTYPE, surplus roots."""
        return "".join(self._writer.asides).strip()

    def feed(self, chunk: str | bytes) -> Pieces:
        """Return the pieces of XML that are now safe to pass on.

        chunk  the next part of the input, as `str` or as UTF-8 `bytes`
        """
        if self._finalized:
            raise ValueError("this StreamingXMLRepair is finalized, and takes no more chunks")
        if not isinstance(chunk, str):
            if not isinstance(chunk, bytes | bytearray):
                raise TypeError(f"a chunk must be str or bytes, not {type(chunk).__name__}")
            chunk = self._decoder.decode(chunk)
        pieces = self._writer.pieces = Pieces()
        self._parser.feed(chunk)
        return pieces

    def finalize(self) -> Pieces:
        """Return the pieces that end the document. A second call returns none."""
        if self._finalized:
            return Pieces()
        pieces = self.feed(self._decoder.decode(b"", final=True))
        self._finalized = True
        self._parser.close()
        self._writer.end_document(begun=self._parser.found)
        self.closing = "".join(pieces)
        return pieces

    def __enter__(self) -> StreamingXMLRepair:
        return self

    def __exit__(self, *_: object) -> None:
        self.finalize()

    async def __aenter__(self) -> StreamingXMLRepair:
        return self

    async def __aexit__(self, *_: object) -> None:
        self.finalize()
