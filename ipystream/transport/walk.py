"""Opens a source, yields its chunks and those of the streams inside it, and closes them all."""

from __future__ import annotations

import inspect
from collections.abc import AsyncGenerator, Generator
from typing import Any

from ipystream.adapters import stream_of
from ipystream.transport import files, http
from ipystream.transport.closing import aclosing, close_unread, closing
from ipystream.transport.kinds import check_source, is_async, is_chunk, is_manager, is_nested
from ipystream.transport.labels import Labeller


def chunks(source: object) -> Generator[object, None, None]:
    """Yield what a `Decoder` takes."""
    return _walk(source, Labeller())


def achunks(source: object) -> AsyncGenerator[object, None]:
    """Yield what a `Decoder` takes, from a source of either kind."""
    return _awalk(source, Labeller())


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
        with closing(source):
            yield from _walk(held, labeller)
    elif is_manager(source, "__enter__"):
        with source as stream:
            _check_entered(source, stream, "__enter__")
            yield from _walk(stream, labeller)
    else:
        with closing(source), closing(_unless(iterator := _iterate(source), source)):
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
    while (held := stream_of(source)) is None and inspect.isawaitable(source):
        source = await source
    check_source(source)
    if held is not None:
        async with aclosing(source), aclosing(inner := _awalk(held, labeller)):
            async for chunk in inner:
                yield chunk
    elif is_manager(source, "__aenter__"):
        async with source as stream:
            _check_entered(source, stream, "__aenter__")
            async with aclosing(inner := _awalk(stream, labeller)):
                async for chunk in inner:
                    yield chunk
    elif is_async(source) or hasattr(source, "__aiter__"):
        async with aclosing(source), aclosing(inner := _aread(source, labeller)):
            async for chunk in inner:
                yield chunk
    else:
        with closing(blocking := _walk(source, labeller)):
            for chunk in blocking:
                yield chunk


async def _aread(source: Any, labeller: Labeller) -> AsyncGenerator[object, None]:
    async with aclosing(_unless(iterator := _aiterate(source), source)):
        labeller.restart()
        async for chunk in iterator:
            if labeller.is_text and type(chunk) is str:
                yield chunk
            elif is_nested(chunk):
                async with aclosing(inner := _awalk(chunk, labeller)):
                    async for inner_chunk in inner:
                        yield inner_chunk
                labeller.restart()
            else:
                yield labeller.label(chunk)


def _iterate(source: Any) -> Any:
    if http.is_response(source):
        return http.read(source)
    return files.read(source) if files.is_file(source) else iter(source)


def _aiterate(source: Any) -> Any:
    if http.is_response(source):
        return http.aread(source)
    return files.aread(source) if files.is_async_pipe(source) else aiter(source)


def _unless(iterator: object, source: object) -> object:
    """A source that is its own iterator is closed once, as the source."""
    return None if iterator is source else iterator


def _check_entered(manager: object, stream: object, enter: str) -> None:
    if is_manager(stream, enter):
        raise TypeError(
            f"cannot stream an object of type {type(manager).__name__}: it has no chunks"
        )
