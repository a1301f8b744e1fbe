"""Keeps an interrupt from landing in the middle of a step."""

from __future__ import annotations

import signal
import threading
from collections.abc import Callable
from importlib import import_module
from types import FrameType
from typing import Any

# `signal` wraps these two to return enums, which costs more than all the rest of a chunk.
_get_handler, _set_handler = (getattr(import_module("_signal"), n) for n in ("getsignal", "signal"))
_SIGINT = int(signal.SIGINT)


class InterruptsDeferred:
    """Holds an interrupt until the block ends. A second one gets through at once."""

    def __init__(self) -> None:
        self._previous: Callable[[int, FrameType | None], Any] | None = None
        self._held: list[FrameType | None] = []
        self._is_holding = False

    def __enter__(self) -> None:
        handler = _get_handler(_SIGINT)
        if isinstance(handler, InterruptsDeferred) and handler._is_holding:
            return
        if callable(handler) and threading.get_ident() == threading.main_thread().ident:
            self._previous, self._is_holding = handler, True
            _set_handler(_SIGINT, self)

    def __exit__(self, *_: object) -> None:
        if self._previous:
            self._is_holding = False
            _set_handler(_SIGINT, self._previous)
            if self._held:
                self._previous(_SIGINT, self._held.pop())

    def __call__(self, number: int, frame: FrameType | None) -> None:
        """Handle the signal."""
        if self._held and self._previous:
            self._is_holding = False
            _set_handler(_SIGINT, self._previous)
            self._previous(number, self._held.pop())
        else:
            self._held.append(frame)
