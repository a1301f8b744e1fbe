"""The base of `watch` and `frames`: a stream that the user's own loop drives."""

from __future__ import annotations

import weakref
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, AsyncIterator, Generator
from typing import Generic, TypeVar

from ipystream.display.live import LiveStream
from ipystream.hosts.tracebacks import hide_own_frames
from ipystream.model.ending import Stopped
from ipystream.stream.result import Result

T = TypeVar("T")


class LoopedStream(ABC, Generic[T]):
    """Can be read once, with `for` or `async for`."""

    def __init__(self, stream: LiveStream, source: object) -> None:
        self._stream = stream
        self._unread = [source]

    @property
    def result(self) -> Result:
        """The result so far."""
        return self._stream.result

    def __iter__(self) -> Generator[T, None, None]:
        source = self._take_source()
        try:
            yield from self._read(source)
        except BaseException as error:
            hide_own_frames(error)
            raise

    def __aiter__(self) -> AsyncIterator[T]:
        items = _AsyncItems(self._aread(self._take_source()))
        # After `break`, the event loop closes an async generator only when it next gets a turn.
        weakref.finalize(items, self._stream.end, Stopped())
        return items

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.result.status}; read it with a `for` loop>"

    @abstractmethod
    def _read(self, source: object) -> Generator[T, None, None]: ...

    @abstractmethod
    def _aread(self, source: object) -> AsyncGenerator[T, None]: ...

    def _take_source(self) -> object:
        if not self._unread:
            raise RuntimeError("this stream has been read already; its answer is in .result")
        return self._unread.pop()


class _AsyncItems(Generic[T]):
    """An async generator's items, from an object whose end of life is noticed at once."""

    def __init__(self, items: AsyncGenerator[T, None]) -> None:
        self._items = items

    def __aiter__(self) -> _AsyncItems[T]:
        return self

    async def __anext__(self) -> T:
        __tracebackhide__ = True
        return await anext(self._items)

    async def aclose(self) -> None:
        await self._items.aclose()
