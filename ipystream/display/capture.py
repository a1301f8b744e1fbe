"""Sends what one cell prints to its stream."""

from __future__ import annotations

import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TextIO

from ipystream.display.live import LiveStream

_capturing: ContextVar[_CellStdout | None] = ContextVar("ipystream_capturing", default=None)


@contextmanager
def capturing_stdout(stream: LiveStream) -> Iterator[None]:
    """Capture this block's prints, and those of the tasks and threads that it starts."""
    stdout = _CellStdout(stream, sys.stdout)
    token = _capturing.set(stdout)
    sys.stdout = stdout
    try:
        yield
    finally:
        _capturing.reset(token)
        if sys.stdout is stdout:
            sys.stdout = stdout.real


class _CellStdout:
    """Is the real stdout to everyone else, and to all once the stream has ended.

    That matters, as a logging handler or a library imported in the cell may keep hold of it.
    """

    def __init__(self, stream: LiveStream, real: TextIO) -> None:
        self.real = real
        self._stream = stream
        self._other_threads = set(threading.enumerate())

    @property
    def buffer(self) -> _CellStdout:
        return self

    def write(self, text: str | bytes) -> int:
        is_ours = _capturing.get() is self or threading.current_thread() not in self._other_threads
        if not (is_ours and self._stream.write(text)):
            self.real.write(text if isinstance(text, str) else text.decode("utf-8", "replace"))
        return len(text)

    def writelines(self, lines: Iterable[str]) -> None:
        for line in lines:
            self.write(line)

    def isatty(self) -> bool:
        return self._stream.has_ended and self.real.isatty()

    def __getattr__(self, name: str) -> Any:
        return getattr(self.real, name)
