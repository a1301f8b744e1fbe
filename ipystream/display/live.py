"""Drives one stream into one view: the clock, the throttle and the ending.

- The first chunk is drawn at once. After that a frame waits for its turn, which comes later
  when frames are slow to make or large to send.
- A chunk that misses its turn sets an alarm, so a stalled source still shows all that it sent.
- One lock guards the transcript and the view, for writers, the alarm and readers of the result.
- Every ending, good or bad, goes through `end`, and only the first one counts.
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from threading import RLock
from typing import TYPE_CHECKING

from ipystream.display.clock import Clock
from ipystream.display.interrupts import interrupts_deferred
from ipystream.display.milestones import Milestones
from ipystream.model.frame import Frame
from ipystream.pipeline.families import family_for
from ipystream.transcript.result import Result
from ipystream.transcript.transcript import Transcript
from ipystream.views.base import View
from ipystream.views.static import mark_on_screen

if TYPE_CHECKING:
    from types import TracebackType

FRAME_SECONDS = 0.05
_SLOWEST_FRAME_SECONDS = 2.0
_REST_PER_WORK = 3  # drawing takes at most a quarter of the time
_CHARACTERS_PER_SECOND = 120_000
# In a burst, chunks are filtered in batches this far apart. Metrics are exact to this.
_BATCH_SECONDS = 0.004
_MOST_HELD_FOR_THINKING = 100_000

_NOTHING_YET = Frame((), (), "streaming")


class LiveStream:
    """As a context manager, it ends with whatever ends the block."""

    newest: Result | None = None

    def __init__(self, transcript: Transcript, view: View, clock: Clock | None = None) -> None:
        self._transcript = transcript
        self._metrics = transcript.metrics
        self._view = view
        self._clock = clock or Clock()
        self._lock = RLock()
        self._started = self._clock.now()
        self._next_frame = self._next_batch = 0.0
        self._is_stale = self._has_alarm = self._has_shown_content = False
        self._waits_for_thinking = bool(transcript.options.wait_for_thinking)
        self._milestones = Milestones(self._metrics, type(view).__name__)
        self.result = LiveStream.newest = Result(transcript, self._lock)
        if view.is_visible:
            mark_on_screen(self.result)

    @property
    def has_ended(self) -> bool:
        return self._transcript.status != "streaming"

    def survives(self, error: Exception) -> bool:
        return self._transcript.survives(error)

    def start(self, stop: Callable[[], None] | None = None) -> None:
        """Show the waiting indicator."""
        if stop:
            self._view.offer_stop(stop)
        if self._view.is_live:
            self._view.draw(_NOTHING_YET)

    def write(self, chunk: object) -> bool:
        """Take a chunk. Return False, and drop it, if the stream has ended."""
        with self._lock:
            if self._transcript.status != "streaming":
                return False
            now = self._transcript.parts.now = self._clock.now() - self._started
            self._transcript.add(chunk)
            self._is_stale = True
            if now >= self._next_batch:
                if self._metrics.time_to_first_chunk is None:
                    self._metrics.time_to_first_chunk = now
                self._advance(now)
            elif not self._has_alarm:
                self._set_alarm(now)
            return True

    def end(self, error: BaseException | None = None) -> None:
        try:
            with interrupts_deferred(), self._lock:
                if not self.has_ended:
                    self._finish(error)
        finally:
            self._clock.stop()

    def __enter__(self) -> LiveStream:
        return self

    def __exit__(
        self, kind: object, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        self.end(error)

    def _finish(self, error: BaseException | None) -> None:
        transcript = self._transcript
        self._metrics.duration = transcript.parts.now = self._clock.now() - self._started
        try:
            transcript.end(error)
        finally:
            self._milestones.end(transcript.status, transcript.error)
            if self._view.is_visible:
                self._metrics.frames += 1
                self._view.finish(transcript.frame(), self.result)

    def _advance(self, now: float) -> None:
        with interrupts_deferred():
            self._transcript.catch_up()
            self._milestones.check()
            # Until something shows, no chunk waits for a batch.
            self._next_batch = now + _BATCH_SECONDS * (self._has_shown_content or now > 1)
            if self._is_held_back(now):
                self._set_alarm(now)
            elif not self._view.is_live:
                self._has_shown_content = self._metrics.characters > 0
            elif now >= self._next_frame:
                self._draw(now)
            else:
                self._set_alarm(now)

    def _draw(self, now: float) -> None:
        frame = self._transcript.frame()
        sent = self._view.draw(frame)
        self._is_stale = False
        self._metrics.frames += 1
        self._has_shown_content = self._has_shown_content or bool(frame.sections)
        if self._has_shown_content:
            work = self._clock.now() - self._started - now
            # The first frame pays for imports, which says nothing about the next one.
            rest = work * _REST_PER_WORK if self._next_frame else 0
            pause = max(FRAME_SECONDS - work, rest, sent / _CHARACTERS_PER_SECOND - work)
            self._next_frame = now + work + min(pause, _SLOWEST_FRAME_SECONDS)

    def _set_alarm(self, now: float) -> None:
        if self._view.is_live and not self._has_alarm:
            self._has_alarm = True
            pause = FRAME_SECONDS if self._waits_for_thinking else self._next_frame - now
            self._clock.set_alarm(max(pause, _BATCH_SECONDS), self._ring)

    def _ring(self) -> None:
        with self._lock:
            self._has_alarm = False
            if self._is_stale and not self.has_ended:
                # If the view is broken, the writer's next frame raises that in the right thread.
                with suppress(OSError):
                    self._advance(self._clock.now() - self._started)

    def _is_held_back(self, now: float) -> bool:
        """Say whether `wait_for_thinking` still keeps the text behind the waiting indicator."""
        if not self._waits_for_thinking:
            return False
        metrics, wait = self._metrics, self._transcript.options.wait_for_thinking
        if wait is True:
            wait = family_for(self._transcript.options.model or metrics.model).wait_seconds
        if metrics.strategy == "none" and metrics.characters < _MOST_HELD_FOR_THINKING:
            metrics.peak_held = max(metrics.peak_held, metrics.characters)
            if now < (metrics.time_to_first_chunk or 0) + wait:
                return True
            metrics.strategy = "timeout"
            self._milestones.timeout(wait)
        self._waits_for_thinking = False
        return False
