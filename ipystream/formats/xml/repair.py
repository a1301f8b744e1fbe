"""`StreamingXMLRepair`: broken XML in, well-formed XML out, for pipelines with no display."""

from __future__ import annotations

import codecs
from collections.abc import AsyncIterator

from ipystream.formats.xml.characters import legal_part
from ipystream.formats.xml.parser import XmlParser
from ipystream.formats.xml.writer import XmlWriter
from ipystream.model.annotations import Repair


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
