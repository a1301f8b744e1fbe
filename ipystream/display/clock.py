"""Time, kept behind one small class so that tests never sleep."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from contextvars import copy_context


class Clock:
    """Tells the time, and holds at most one alarm."""

    now = staticmethod(time.perf_counter)

    def __init__(self) -> None:
        self._timer: threading.Timer | None = None

    def set_alarm(self, seconds: float, ring: Callable[[], None]) -> None:
        timer = threading.Timer(seconds, copy_context().run, [ring])
        timer.name, timer.daemon = "ipystream-alarm", True
        try:
            timer.start()
        except RuntimeError:  # no threads, as in JupyterLite: the next chunk draws the frame
            return
        self._timer = timer

    def stop(self) -> None:
        """Cancel the alarm, and wait for its thread to end."""
        timer, self._timer = self._timer, None
        if timer and timer is not threading.current_thread():
            timer.cancel()
            timer.join()
