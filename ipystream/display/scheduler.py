"""Decides when each stream's next frame is drawn, within one budget for all streams.

A frame costs the seconds of budget that its message, its size or its making uses up, whichever is
most. One second is earned each second. Streams that wait are served in the order in which they
fell due, by the next writer to come along or else by the alarm, so a stalled source still shows
all that it has sent.
"""

from __future__ import annotations

import math
from threading import RLock
from typing import Protocol
from weakref import WeakSet

from ipystream.display.clock import Clock
from ipystream.stream.interrupts import InterruptsDeferred

# Jupyter drops output past 1,000 messages a second, and a frame can take two.
_FRAMES_PER_SECOND = 130
_CHARACTERS_PER_SECOND = 120_000
_DRAWING_SHARE = 0.25  # of the time
_SLOWEST_FRAME_SECONDS = 2.0
_MOST_SAVED_SECONDS = 0.25


class Drawable(Protocol):
    def draw(self) -> float:
        """Draw a frame, and return its cost."""


def frame_cost(characters: int, seconds: float) -> float:
    """Return the cost of a frame of that size, which took that long to make."""
    shares = 1 / _FRAMES_PER_SECOND, characters / _CHARACTERS_PER_SECOND, seconds / _DRAWING_SHARE
    return min(max(shares), seconds + _SLOWEST_FRAME_SECONDS)


class Scheduler:
    def __init__(self, clock: Clock) -> None:
        self.clock = clock
        self._lock = RLock()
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

    def draw_due(self, now: float) -> None:
        """Draw the frames whose turn has come, and set the alarm for the next."""
        if now < self._next_turn == self._alarm_time:
            return
        with InterruptsDeferred():
            try:
                # Each stream at most once, so that a writer gets back to its source.
                for _ in range(len(self._waiting)):
                    if (stream := self._take_due()) is None:
                        break
                    self._spend(self.clock.now(), stream.draw())
            finally:
                self.set_alarm()

    def _take_due(self) -> Drawable | None:
        with self._lock:
            stream, turn = self._first_in_line()
            if stream is None or self.clock.now() < turn:
                return None
            del self._waiting[stream]
            return stream

    def _spend(self, started: float, cost: float) -> None:
        with self._lock:
            if self._streams:
                self._spent_until = max(self._spent_until, started - _MOST_SAVED_SECONDS) + cost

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
