"""A stream that is timed, and drawn into a view when the scheduler gives it a turn."""

from __future__ import annotations

from collections.abc import Callable
from contextvars import copy_context

from ipystream.display.milestones import Milestones
from ipystream.display.scheduler import SCHEDULER, Scheduler, frame_cost
from ipystream.model.frame import Frame
from ipystream.model.options import Options
from ipystream.pipeline.families import family_for
from ipystream.stream.result import Result
from ipystream.stream.stream import Stream
from ipystream.views.base import View

FRAME_SECONDS = 0.05
# In a burst, chunks are filtered in batches this far apart. Metrics are exact to this.
_BATCH_SECONDS = 0.004
_MOST_HELD_FOR_THINKING = 100_000


class LiveStream(Stream):
    newest: Result | None = None

    def __init__(self, options: Options, view: View, scheduler: Scheduler = SCHEDULER) -> None:
        super().__init__(options)
        self._metrics = self._transcript.metrics
        self._view = view
        self._scheduler = scheduler
        self._clock = scheduler.clock
        # Whatever thread draws a frame, its logs and warnings go to the cell that began the stream.
        self._context = copy_context()
        self._started = self._next_frame = self._next_batch = self._clock.now()
        self._has_started = self._awaits_frame = self._has_shown_content = False
        self._cost = 0.0
        self._waits_for_thinking = bool(options.wait_for_thinking)
        self._milestones = Milestones(self._metrics, type(view).__name__)

    def start(self, stop: Callable[[], None] | None = None) -> None:
        """Start the clock, and show the waiting indicator.

        `stop` is for a view that can offer a button. It may also be given later, by a second call.
        """
        with self._lock:
            if self.has_ended:
                return
            if stop:
                self._view.offer_stop(stop)
            if not self._has_started:
                self._step(self._start)
            if self._view.is_live:
                self._scheduler.add(self)
                self._step(lambda: self._view.draw(Frame()))

    def write(self, chunk: object) -> bool:
        __tracebackhide__ = True
        with self._lock:
            now = self._clock.now()
            if not self.has_ended:
                self._transcript.now = now - self._started
            if not super().write(chunk):
                return False
            if now >= self._next_batch or not self._awaits_frame:
                self._step(lambda: self._note_chunk(now))
        self._scheduler.draw_due(now)
        self._raise_unraised()
        return True

    def draw(self) -> float:
        """Draw a frame, and return its cost. The scheduler calls this, on any thread."""
        # Waiting for a stream that is busy, as with a slow filter, would hold up all the others.
        if not self._lock.acquire(blocking=False):
            self._scheduler.request(self, self._clock.now() + _BATCH_SECONDS)
            return 0
        try:
            self._cost = 0
            if not self.has_ended:
                self._context.copy().run(self._step_for_writer, self._draw)
            return self._cost
        finally:
            self._lock.release()

    def _start(self) -> None:
        self._has_started, self._started = True, self._clock.now()
        LiveStream.newest = self.result
        if self._view.is_visible:
            self.result._mark_on_screen()

    def _note_chunk(self, now: float) -> None:
        if self._metrics.time_to_first_chunk is None:
            self._metrics.time_to_first_chunk = now - self._started
        if now >= self._next_batch:
            self._catch_up(now)
        if not self._awaits_frame:
            self._awaits_frame = True  # for good, if the view is not live
            self._scheduler.request(self, max(now, self._next_frame))

    def _catch_up(self, now: float) -> None:
        self._pipeline.catch_up()
        self._milestones.check()
        has_begun = self._has_shown_content if self._view.is_live else self._metrics.characters
        # Until something shows, no chunk waits for a batch.
        self._next_batch = now + _BATCH_SECONDS * bool(has_begun or now > self._started + 1)
        if self._waits_for_thinking:
            self._waits_for_thinking = self._is_thinking_awaited(now - self._started)
            if not self._waits_for_thinking:
                self._scheduler.request(self, now)

    def _draw(self) -> None:
        now = self._clock.now()
        self._catch_up(now)
        if self._waits_for_thinking:
            self._scheduler.request(self, now + FRAME_SECONDS)
            return
        self._awaits_frame = False
        frame = self._transcript.frame()
        sent = self._view.draw(frame)
        self._metrics.frames += 1
        work = self._clock.now() - now
        if frame.parts or self._has_shown_content:
            # The first frame pays for imports, which says nothing about the next one.
            self._cost = frame_cost(sent, work * self._has_shown_content)
            self._next_frame = now + max(FRAME_SECONDS, self._cost)
            self._has_shown_content = True

    def _is_thinking_awaited(self, seconds: float) -> bool:
        """Say whether `wait_for_thinking` still keeps the text behind the waiting indicator."""
        metrics, options = self._metrics, self._transcript.options
        if metrics.strategy != "none" or metrics.characters >= _MOST_HELD_FOR_THINKING:
            return False
        wait = options.wait_for_thinking
        if wait is True:
            wait = family_for(options.model or metrics.model).wait_seconds
        metrics.peak_held = max(metrics.peak_held, metrics.characters)
        if seconds < (metrics.time_to_first_chunk or 0) + wait:
            return True
        metrics.strategy = "timeout"
        self._milestones.timeout(wait)
        return False

    def _conclude(self, error: BaseException | None) -> None:
        if self._has_started:
            self._measure_end()
        try:
            super()._conclude(error)
        finally:
            self._scheduler.remove(self)
            self._milestones.end(self._transcript.status, self._transcript.error)
            self._metrics.frames += self._is_drawn
            self._show_end()

    def _measure_end(self) -> None:
        self._metrics.duration = self._transcript.now = self._clock.now() - self._started

    def _show_end(self) -> None:
        if self._is_drawn:
            self._view.finish(self._transcript.frame())

    @property
    def _is_drawn(self) -> bool:
        return self._view.is_visible or self._view.is_live
