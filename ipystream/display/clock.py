"""Time, and the one alarm that wakes the scheduler. Tests replace this class, and never sleep."""

from __future__ import annotations

import asyncio
import threading
import time
from collections.abc import Callable
from contextlib import suppress

_IDLE_SECONDS = 5.0


class Clock:
    """The alarm rings on one thread, or on the event loop where there are no threads."""

    now = staticmethod(time.perf_counter)

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._alarm: tuple[float, Callable[[], None]] | None = None
        self._thread: threading.Thread | None = None
        self._loop_timer: asyncio.TimerHandle | None = None

    def set_alarm(self, seconds: float, ring: Callable[[], None]) -> None:
        """Replace the alarm."""
        with self._changed:
            if self._has_thread():
                self._alarm = self.now() + seconds, ring
                self._changed.notify()
            else:
                self._set_on_loop(seconds, ring)

    def stop(self) -> Callable[[], None]:
        """Cancel the alarm. Return a function that waits for its thread to end."""
        with self._changed:
            thread, self._thread, self._alarm = self._thread, None, None
            self._changed.notify_all()
            if self._loop_timer:
                self._loop_timer.cancel()
        return thread.join if thread and thread is not threading.current_thread() else lambda: None

    def _has_thread(self) -> bool:
        if not (self._thread and self._thread.is_alive()):
            self._thread = threading.Thread(target=self._run, name="ipystream-frames", daemon=True)
            try:
                self._thread.start()
            except RuntimeError:  # as in JupyterLite
                self._thread = None
        return self._thread is not None

    def _set_on_loop(self, seconds: float, ring: Callable[[], None]) -> None:
        if self._loop_timer:
            self._loop_timer.cancel()
        with suppress(RuntimeError):  # with no loop either, the next chunk draws the frame
            self._loop_timer = asyncio.get_running_loop().call_later(seconds, ring)

    def _run(self) -> None:
        while ring := self._wait():
            ring()

    def _wait(self) -> Callable[[], None] | None:
        """Return the alarm when it is due, or `None` when this thread is to end."""
        with self._changed:
            while self._thread is threading.current_thread():
                if self._alarm is None:
                    if not self._changed.wait(_IDLE_SECONDS) and self._alarm is None:
                        self._thread = None  # a stream that was never closed keeps no thread
                elif (seconds := self._alarm[0] - self.now()) > 0:
                    self._changed.wait(seconds)
                else:
                    (_, ring), self._alarm = self._alarm, None
                    return ring
        return None
