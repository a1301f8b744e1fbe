"""Chunks in, events out."""

from __future__ import annotations

import codecs
from collections.abc import Iterable

from ipystream.events import Event, Text


class Decoder:
    def __init__(self) -> None:
        self._utf8 = codecs.getincrementaldecoder("utf-8")("replace")

    def decode(self, chunk: object) -> Iterable[Event]:
        if isinstance(chunk, bytes | bytearray | memoryview):
            chunk = self._utf8.decode(bytes(chunk))
        if isinstance(chunk, str):
            return [Text(chunk)] if chunk else []
        if isinstance(chunk, Event):
            return [chunk]
        raise TypeError(f"cannot stream a chunk of type {type(chunk).__name__}")

    def close(self) -> Iterable[Event]:
        rest = self._utf8.decode(b"", final=True)
        return [Text(rest)] if rest else []
