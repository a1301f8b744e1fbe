"""A run of bytes or undecided text, which is either a model's text or a provider's raw stream."""

from __future__ import annotations

import codecs
from collections.abc import Iterator
from typing import NamedTuple

from ipystream.transport.sniffing import Media, Sniffer
from ipystream.transport.sse import Framer, Message

Bytes = bytes | bytearray | memoryview


class Raw(NamedTuple):
    """A chunk that may be SSE or NDJSON. The first of its run says what it was declared to be."""

    data: str | Bytes
    opens: Media | None = None


class Body:
    def __init__(self, media: Media = "unknown") -> None:
        self.is_wire: bool | None = None
        self._utf8 = codecs.getincrementaldecoder("utf-8")("replace")
        self._sniffer = Sniffer(media)
        self._framer = Framer()
        self._held: list[str] = []
        self._at_start = True
        self._first_bytes = b""

    def feed(self, data: str | Bytes) -> Iterator[str | Message]:
        """Yield text, or the messages of a raw stream."""
        text = data if isinstance(data, str) else self._decode(bytes(data))
        if not text:
            return
        unmarked = text.removeprefix("\ufeff") if self._at_start else text
        self._at_start = False
        if self.is_wire is None:
            self._held.append(text)
            self.is_wire = self._sniffer.feed(unmarked)
            if self.is_wire is None:
                return
            text, self._held = "".join(self._held), []
            unmarked = text.removeprefix("\ufeff")
        if self.is_wire:
            yield from self._framer.feed(unmarked)
        else:
            yield text

    def close(self) -> Iterator[str | Message]:
        yield from self.feed(self._utf8.decode(b"", final=True))
        if self._held:
            yield "".join(self._held)
        yield from self._framer.close()

    def _decode(self, data: bytes) -> str:
        self._first_bytes += data[: 2 - len(self._first_bytes)]
        if self._first_bytes in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
            self._held = []
            raise ValueError(
                "these bytes open with a UTF-16 BOM, and bytes are read as UTF-8:"
                ' open the file as text, with encoding="utf-16"'
            )
        return self._utf8.decode(data)
