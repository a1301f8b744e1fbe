"""Decides when each stream's next frame is drawn, within one budget for all streams.

A frame costs the seconds of budget that its message, its size or its making uses up, whichever is
most. One second is earned each second. Streams that wait are served in the order in which they
fell due, by their own writer or else by the alarm, so a stalled source still shows all that it has
sent.
"""

from __future__ import annotations

import asyncio
import math
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Protocol
from weakref import WeakSet

from ipystream.stream.interrupts import InterruptsDeferred

# Jupyter drops output past 1,000 messages a second, and a frame can take two.
_LEAST_COST = 1 / 130
_CHARACTERS_PER_SECOND = 120_000
_DRAWING_SHARE = 0.25  # of the time
_SLOWEST_FRAME_SECONDS = 2.0
_MOST_SAVED_SECONDS = 0.25  # of unused budget, which a burst of frames may spend
_IDLE_SECONDS = 5.0


class Drawable(Protocol):
    runs_user_code: bool
    """If so, drawing may take any time, and must not be done on the alarm's thread."""

    def draw(self) -> float:
        """Draw a frame, and return its cost."""


def frame_cost(characters: int, seconds: float) -> float:
    """Return the cost of a frame of that size, which took that long to make."""
    shares = _LEAST_COST, characters / _CHARACTERS_PER_SECOND, seconds / _DRAWING_SHARE
    return min(max(shares), seconds + _SLOWEST_FRAME_SECONDS)


class Clock:
    """Time, and the one alarm that wakes the scheduler. Tests replace it, and never sleep.

    The alarm rings on one thread, or on the event loop where there are no threads.
    """

    now = staticmethod(time.perf_counter)
    has_threads = True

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

    def run_apart(self, work: Callable[[], None]) -> None:
        """Do the work on a thread of its own, or here if none can be started."""
        try:
            threading.Thread(target=work, name="ipystream-frame", daemon=True).start()
        except RuntimeError:
            work()

    def _has_thread(self) -> bool:
        if not (self._thread and self._thread.is_alive()):
            self._thread = threading.Thread(target=self._run, name="ipystream-frames", daemon=True)
            try:
                self._thread.start()
            except RuntimeError:  # as in JupyterLite
                self._thread = None
        self.has_threads = self._thread is not None
        return self.has_threads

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


class Scheduler:
    def __init__(self, clock: Clock) -> None:
        self.clock = clock
        self._lock = threading.RLock()
        self._streams: WeakSet[Drawable] = WeakSet()
        self._waiting: dict[Drawable, float] = {}  # the time at which each falls due
        self._spent_until = -math.inf
        self._next_turn = self._alarm_time = math.inf

    def add(self, stream: Drawable) -> None:
        with self._lock:
            self._streams.add(stream)

    def remove(self, stream: Drawable) -> None:
        """Forget a stream that has ended. The alarm's thread ends with the last one."""
        with self._lock:
            self._streams.discard(stream)
            self._waiting.pop(stream, None)
            if self._streams:
                return
            self._spent_until, self._alarm_time = -math.inf, math.inf
            wait_for_thread = self.clock.stop()
        wait_for_thread()

    def request(self, stream: Drawable, due: float) -> None:
        """Ask for a frame at that time or later. Then call `draw_due`, with no lock held."""
        with self._lock:
            if stream in self._streams:
                self._waiting[stream] = due
                self._next_turn = min(self._next_turn, max(due, self._spent_until))

    def draw_due(self, now: float, writer: Drawable | None = None) -> None:
        """Draw the frames whose turn has come, and set the alarm for the next.

        A `writer` draws only its own frame, unless there is no thread to draw the others.
        """
        if now < self._next_turn == self._alarm_time:
            return
        with InterruptsDeferred():
            try:
                # Each stream at most once, so that a writer gets back to its source.
                for _ in range(len(self._waiting)):
                    stream = self._take_due(writer if self.clock.has_threads else None)
                    if stream is None:
                        break
                    if stream.runs_user_code and writer is None:
                        self.clock.run_apart(partial(self._draw_apart, stream))
                    else:
                        self._spend(stream.draw() - _LEAST_COST)
            finally:
                self.set_alarm()

    def _take_due(self, only: Drawable | None) -> Drawable | None:
        with self._lock:
            now, (stream, turn) = self.clock.now(), self._first_in_line()
            if stream is None or now < turn or only not in (None, stream):
                return None
            del self._waiting[stream]
            # Part of the cost is paid at once, or all that wait would be drawn at the same time.
            self._spent_until = max(self._spent_until, now - _MOST_SAVED_SECONDS) + _LEAST_COST
            return stream

    def _draw_apart(self, stream: Drawable) -> None:
        with suppress(KeyboardInterrupt):  # raised by a user's function, it has ended that stream
            self._spend(stream.draw() - _LEAST_COST)
        self.set_alarm()

    def _spend(self, cost: float) -> None:
        with self._lock:
            self._spent_until += cost

    def _first_in_line(self) -> tuple[Drawable | None, float]:
        stream = min(self._waiting, key=self._waiting.__getitem__, default=None)
        return stream, max(self._waiting[stream], self._spent_until) if stream else math.inf

    def set_alarm(self) -> None:
        """See to it that the next frame is drawn even if no writer comes along."""
        with self._lock:
            _, self._next_turn = self._first_in_line()
            if self._next_turn not in (self._alarm_time, math.inf):
                self.clock.set_alarm(self._next_turn - self.clock.now(), self._ring)
            self._alarm_time = self._next_turn

    def _ring(self) -> None:
        self._alarm_time = math.nan  # equal to no time, so the alarm is set again
        self.draw_due(self.clock.now())


SCHEDULER = Scheduler(Clock())
