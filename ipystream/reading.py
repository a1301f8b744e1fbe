"""Read the chunks of any source, and close it."""

from __future__ import annotations

from collections.abc import AsyncGenerator, Generator
from typing import Any


def is_async(source: object) -> bool:
    return not hasattr(source, "__iter__") and hasattr(source, "__aiter__")


def check_source(source: object) -> None:
    if not hasattr(source, "__iter__") and not hasattr(source, "__aiter__"):
        raise TypeError(f"cannot stream from {type(source).__name__}")


def chunks(source: Any) -> Generator[object, None, None]:
    try:
        yield from [source] if isinstance(source, str | bytes | dict) else source
    finally:
        close_unread(source)


async def achunks(source: Any) -> AsyncGenerator[object, None]:
    try:
        async for chunk in source:
            yield chunk
    finally:
        await aclose_unread(source)


def close_unread(source: Any) -> None:
    if hasattr(source, "close"):
        source.close()


async def aclose_unread(source: Any) -> None:
    if hasattr(source, "aclose"):
        await source.aclose()
