"""Sends what one cell prints to its stream."""

from __future__ import annotations

import sys
import threading
from collections.abc import Iterable
from contextvars import ContextVar
from typing import Any, TextIO

from ipystream.display.live import LiveStream

_capturing: ContextVar[CellStdout | None] = ContextVar("ipystream_capturing", default=None)


class CellStdout:
    """Takes the prints of one cell, and of the tasks and threads that it starts.

    It is the real stdout to everyone else, and to all once the stream has ended. That matters, as
    a logging handler or a library imported in the cell may keep hold of it.
    """

    def __init__(self, stream: LiveStream) -> None:
        self.real: TextIO = sys.stdout
        self._stream = stream
        self._outer = _capturing.get()
        self._other_threads = set(threading.enumerate())

    def capture(self) -> None:
        _capturing.set(self)
        sys.stdout = self

    def release(self) -> None:
        """Undo `capture`, however far it got. Releasing again changes nothing."""
        _capturing.set(self._outer)
        if sys.stdout is self:
            sys.stdout = self.real

    @property
    def buffer(self) -> CellStdout:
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
