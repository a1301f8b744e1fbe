"""Opens a source, yields its chunks and those of the streams inside it, and closes them all."""

from __future__ import annotations

import codecs
import inspect
import io
import sys
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Generator, Iterable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from functools import partial
from typing import Any

from ipystream.adapters import stream_of
from ipystream.transport import http
from ipystream.transport.body import BLOCK_SIZE, Labeller
from ipystream.transport.kinds import check_source, is_async, is_chunk, is_manager, is_nested


def chunks(source: object) -> Generator[object, None, None]:
    """Yield what a `Decoder` takes."""
    return _walk(source, Labeller())


def achunks(source: object) -> AsyncGenerator[object, None]:
    """Yield what a `Decoder` takes, from a source of either kind."""
    return _awalk(source, Labeller())


async def awaited(source: Any) -> Any:
    """Await a source until it is a stream.

    One that can also be iterated is left as it is: awaiting that may wait for the whole answer.
    """
    while inspect.isawaitable(source) and not hasattr(source, "__aiter__"):
        if stream_of(source) is not None:
            break
        previous, source = source, await source
        if source is previous:
            raise TypeError(f"cannot stream a {type(source).__name__}: awaited, it gives itself")
    return source


def _walk(source: Any, labeller: Labeller) -> Generator[object, None, None]:
    check_source(source)
    if is_chunk(source):
        yield source
    elif is_async(source):
        if inspect.iscoroutine(source):
            close_unread(source)
        raise TypeError(
            f"cannot read an async {type(source).__name__} inside a sync source:"
            " yield it from an `async def` generator, and await the display"
        )
    elif (held := stream_of(source)) is not None:
        with _closing(source):
            yield from _walk(held, labeller)
    elif is_manager(source, "__enter__"):
        with source as stream:
            _check_entered(source, stream, "__enter__")
            yield from _walk(stream, labeller)
    else:
        with _closing(source), _closing(_unless(iterator := _iterate(source), source)):
            labeller.restart()
            for chunk in iterator:
                if labeller.is_text and type(chunk) is str:
                    yield chunk
                elif is_nested(chunk):
                    yield from _walk(chunk, labeller)
                    labeller.restart()
                else:
                    yield labeller.label(chunk)


async def _awalk(source: Any, labeller: Labeller) -> AsyncGenerator[object, None]:
    source = await awaited(source)
    check_source(source)
    if (held := stream_of(source)) is not None:
        async with _aclosing(source), _aclosing(inner := _awalk(held, labeller)):
            async for chunk in inner:
                yield chunk
    elif is_manager(source, "__aenter__"):
        async with source as stream:
            _check_entered(source, stream, "__aenter__")
            async with _aclosing(inner := _awalk(stream, labeller)):
                async for chunk in inner:
                    yield chunk
    elif is_async(source) or hasattr(source, "__aiter__"):
        async with _aclosing(source), _aclosing(_unless(iterator := _aiterate(source), source)):
            labeller.restart()
            async for chunk in iterator:
                if labeller.is_text and type(chunk) is str:
                    yield chunk
                elif is_nested(chunk):
                    async with _aclosing(inner := _awalk(chunk, labeller)):
                        async for inner_chunk in inner:
                            yield inner_chunk
                    labeller.restart()
                else:
                    yield labeller.label(chunk)
    else:
        with _closing(blocking := _walk(source, labeller)):
            for chunk in blocking:
                yield chunk


def _iterate(source: Any) -> Any:
    if http.is_response(source):
        return http.read(source)
    return _read_file(source) if _is_file(source) else iter(source)


def _aiterate(source: Any) -> Any:
    if http.is_response(source):
        return http.aread(source)
    if isinstance(source, list | tuple):  # a conversation with an async stream in it
        return _one_by_one(source)
    return _aread_pipe(source) if _is_async_pipe(source) else aiter(source)


async def _one_by_one(items: Iterable[object]) -> AsyncGenerator[object, None]:
    for item in items:
        yield item


def _unless(iterator: object, source: object) -> object:
    """A source that is its own iterator is closed once, as the source."""
    return None if iterator is source else iterator


def _check_entered(manager: object, stream: object, enter: str) -> None:
    if is_manager(stream, enter):
        kind = type(manager).__name__
        raise TypeError(f"cannot stream an object of type {kind}: it has no chunks")


# Files and pipes


def _is_file(source: object) -> bool:
    return hasattr(source, "read") and hasattr(source, "seekable")


def _is_async_pipe(source: object) -> bool:
    """Say whether this is like `asyncio.StreamReader`, which iterates by whole lines."""
    return hasattr(source, "read") and hasattr(source, "at_eof")


def _read_file(file: Any) -> Generator[Any, None, None]:
    """Read a file or a pipe without waiting for a whole line or a full buffer."""
    if hasattr(file, "read1"):
        yield from _until_empty(partial(file.read1, BLOCK_SIZE))
    elif isinstance(file, io.RawIOBase) or file.seekable():
        yield from _until_empty(partial(file.read, BLOCK_SIZE))
    elif _has_read_nothing(file):
        # A text pipe's read(n) waits for n characters, so the bytes under it are read.
        decoder = codecs.getincrementaldecoder(file.encoding)("replace")
        yield from map(decoder.decode, _read_file(file.buffer))
        yield decoder.decode(b"", final=True)
    else:
        yield from _until_empty(partial(file.read, 1))


async def _aread_pipe(pipe: Any) -> AsyncGenerator[bytes, None]:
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


# Closing


def close_unread(source: Any) -> None:
    """Close a sync source. A manager that was never entered has nothing open."""
    if source is None:
        return
    if http.is_response(source):
        source = http.unwrapped(source)
        if getattr(source, "is_closed", False):
            return
    if _is_standard_input(source) or inspect.iscoroutinefunction(getattr(source, "close", None)):
        return
    if hasattr(source, "close"):
        source.close()
    elif hasattr(source, "__iter__") and hasattr(source, "__exit__"):
        source.__exit__(None, None, None)
    elif (held := stream_of(source)) is not None:
        close_unread(held)


async def aclose_unread(source: Any) -> None:
    """Close a source of either kind."""
    if http.is_response(source):
        source = http.unwrapped(source)
        if not http.is_async(source):
            return close_unread(source)
    if hasattr(source, "aclose"):
        await source.aclose()
    elif hasattr(source, "close") and not _is_standard_input(source):
        if inspect.isawaitable(outcome := source.close()):
            await outcome
    elif hasattr(source, "__aiter__") and hasattr(source, "__aexit__"):
        await source.__aexit__(None, None, None)
    else:
        close_unread(source)
    return None


@contextmanager
def _closing(source: Any) -> Iterator[None]:
    """Close the source at the end. An error from that never hides the one that ended it."""
    try:
        yield
    except BaseException:
        with suppress(Exception):
            close_unread(source)
        raise
    close_unread(source)


@asynccontextmanager
async def _aclosing(source: Any) -> AsyncIterator[None]:
    """The same as `_closing`, for a source of either kind."""
    try:
        yield
    except BaseException:
        with suppress(Exception):
            await aclose_unread(source)
        raise
    await aclose_unread(source)


def _is_standard_input(source: object) -> bool:
    streams = (sys.stdin, sys.__stdin__)
    return any(source is s or source is getattr(s, "buffer", s) for s in streams)
