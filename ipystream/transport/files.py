"""Reads files and pipes without waiting for a whole line or a full buffer."""

from __future__ import annotations

import codecs
import io
from collections.abc import AsyncGenerator, Callable, Generator
from functools import partial
from typing import Any

BLOCK_SIZE = 65_536


def is_file(source: object) -> bool:
    return hasattr(source, "read") and hasattr(source, "seekable")


def is_async_pipe(source: object) -> bool:
    """Say whether this is like `asyncio.StreamReader`, which iterates by whole lines."""
    return hasattr(source, "read") and hasattr(source, "at_eof")


def read(file: Any) -> Generator[Any, None, None]:
    if hasattr(file, "read1"):
        yield from _until_empty(partial(file.read1, BLOCK_SIZE))
    elif isinstance(file, io.RawIOBase) or file.seekable():
        yield from _until_empty(partial(file.read, BLOCK_SIZE))
    elif _has_read_nothing(file):
        # A text pipe's read(n) waits for n characters, so the bytes under it are read.
        decoder = codecs.getincrementaldecoder(file.encoding)("replace")
        yield from map(decoder.decode, read(file.buffer))
        yield decoder.decode(b"", final=True)
    else:
        yield from _until_empty(partial(file.read, 1))


async def aread(pipe: Any) -> AsyncGenerator[bytes, None]:
    while block := await pipe.read(BLOCK_SIZE):
        yield block


def _until_empty(read_block: Callable[[], Any]) -> Generator[Any, None, None]:
    while block := read_block():
        yield block


def _has_read_nothing(file: Any) -> bool:
    """A text wrapper that has read ahead refuses an encoding, even the one it has."""
    try:
        file.reconfigure(encoding=file.encoding, errors=file.errors)
    except (AttributeError, io.UnsupportedOperation):
        return False
    return True
