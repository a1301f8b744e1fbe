"""Closes a source in whichever way it offers."""

from __future__ import annotations

import inspect
import sys
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from typing import Any

from ipystream.adapters import stream_of
from ipystream.transport import http


def close_unread(source: Any) -> None:
    """Close a sync source. A manager that was never entered has nothing open."""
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
def closing(source: Any) -> Iterator[None]:
    """Close the source at the end. An error from that never hides the one that ended it."""
    try:
        yield
    except BaseException:
        with suppress(Exception):
            close_unread(source)
        raise
    close_unread(source)


@asynccontextmanager
async def aclosing(source: Any) -> AsyncIterator[None]:
    """The same as `closing`, for a source of either kind."""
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
