"""A stream that is timed, cached, and drawn into a view when the scheduler gives it a turn."""

from __future__ import annotations

import logging
from collections.abc import Callable, Generator, Iterator, Sequence
from contextvars import copy_context
from typing import TYPE_CHECKING, Any, TypeAlias

from ipystream.display.scheduler import SCHEDULER, Scheduler, frame_cost
from ipystream.model.ending import error_note, error_status
from ipystream.model.events import Event, Turn
from ipystream.model.frame import Frame, Metrics, PartFrame
from ipystream.model.options import Options
from ipystream.pipeline.families import family_for
from ipystream.stream.result import Result
from ipystream.stream.stream import Stream
from ipystream.transcript.transcript import Transcript
from ipystream.views import View

if TYPE_CHECKING:
    from os import PathLike

    from ipystream.recording.cache import AnswerFile, Cache, Requests

FRAME_SECONDS = 0.05
# In a burst, chunks are filtered in batches this far apart. Metrics are exact to this.
_BATCH_SECONDS = 0.004
_MOST_HELD_FOR_THINKING = 100_000
# A slower frame is charged only this much to the budget that all streams share.
_MOST_SHARED_SECONDS = 0.05

logger = logging.getLogger("ipystream")

_MILESTONES = {
    "time_to_first_chunk": "first chunk",
    "time_to_reasoning": "reasoning",
    "time_to_content": "content",
}

CacheArgument: TypeAlias = "bool | Cache | str | PathLike[str] | None"


class LiveStream:
    """A `Stream` with a clock, a view and perhaps a cache.

    `make_view` is called only in `start`, so a bad option or source leaves no view behind. If
    `cache` has a saved run, `start` plays all of it. Otherwise the cache is given this run.
    """

    newest: Any = None
    """What `last_result` returns."""

    def __init__(
        self,
        options: Options,
        make_view: Callable[[], View],
        cache: AnswerFile | None = None,
        scheduler: Scheduler = SCHEDULER,
    ) -> None:
        self._saved = saved = cache.read(options) if cache else None
        self.is_cached = saved is not None
        own_options, result_type = (saved.options, CachedResult) if saved else (options, Result)
        self._stream = Stream(own_options, result_type, self._elapsed, self._conclude)
        self.result = self._stream.result
        self.view = View()
        self.may_be_empty = False
        self.runs_user_code = bool(options.fences or options.filters or options.schema is not None)
        self._make_view = make_view
        self._cache = cache
        self._metrics = self._stream.transcript.metrics
        self._scheduler = scheduler
        self._clock = scheduler.clock
        self._context = copy_context()
        self._started = self._next_frame = self._next_batch = self._cost = 0.0
        self._has_started = self._awaits_frame = self._has_shown_content = False
        self._waits_for_thinking = bool(options.wait_for_thinking)
        self._milestones = _Milestones(self._metrics)

    @property
    def has_ended(self) -> bool:
        return self._stream.has_ended

    @property
    def is_busy(self) -> bool:
        """Whether another thread is in the middle of a step."""
        if is_free := self._stream.lock.acquire(blocking=False):
            self._stream.lock.release()
        return not is_free

    def start(self, stop: Callable[[], None] | None = None) -> None:
        """Take the view, start the clock, and show the waiting indicator.

        `stop` is for a view that can offer a button. It may also be given later, by a second call.
        """
        with self._stream.lock:
            if self.has_ended or (self._has_started and not stop):
                return
            if not self._has_started:
                self._stream.step(self._start)
            if stop:
                self.view.offer_stop(stop)
            if self.view.is_live:
                self._scheduler.add(self)
                self._stream.step(lambda: self._show(Frame()))
                self._scheduler.set_alarm()

    def write(self, chunk: object) -> bool:
        """Take a chunk. Return False, and drop it, if the stream has ended."""
        __tracebackhide__ = True
        stream = self._stream
        with stream.lock:
            now = self._clock.now()
            if not stream.has_ended:
                stream.transcript.now = now - self._started
            if not stream.write(chunk):
                return False
            if now >= self._next_batch or not self._awaits_frame:
                stream.step(lambda: self._note_chunk(now))
        self._scheduler.draw_due(now, self)
        stream.raise_unraised()
        return True

    def read_as_conversation(self) -> None:
        """Take dicts with a role for messages, where they could be a table's records."""
        self._stream.pipeline.decoder.are_records = False

    def show_inner(self, inner: Transcript, timed: Sequence[tuple[float, Event]]) -> None:
        """Show the newest clean events of a stream inside this one, and any ending."""
        stream = self._stream

        def counted() -> Iterator[tuple[float, Event]]:
            for when, event in timed:
                stream.pipeline.count_inner(event)
                yield when - self._started, event

        def show() -> None:
            stream.transcript.add_inner(inner, counted())
            self._note_chunk(self._clock.now())

        with stream.lock:
            if not self.has_ended:
                stream.step(show)
        self._scheduler.set_alarm()

    def end(self, error: BaseException | None = None) -> None:
        """End the stream, and show that. `error` is what ended it, if anything did."""
        __tracebackhide__ = True
        self._stream.end(error)

    def draw(self) -> float:
        """Draw a frame, and return its cost. The scheduler calls this, on any thread."""
        # Waiting for a stream that is busy would hold up the frames of all the others.
        if not self._stream.lock.acquire(blocking=False):
            pause = FRAME_SECONDS if self.runs_user_code else _BATCH_SECONDS
            self._scheduler.request(self, self._clock.now() + pause)
            return 0
        try:
            self._cost = 0
            if not self.has_ended:
                self._context.copy().run(self._stream.step_for_writer, self._draw)
            return self._cost
        finally:
            self._stream.lock.release()

    def _start(self) -> None:
        LiveStream.newest = self.result
        # Whatever thread draws a frame, its logs and warnings go to the cell that began the stream.
        self._context = copy_context()
        self.view = self._make_view()
        logger.debug("start, view %s", type(self.view).__name__)
        self._has_started, self._started = True, self._clock.now()
        self._next_frame = self._started + self.view.frame_seconds
        if self.view.is_visible:
            self.result._mark_on_screen()
        pipeline, transcript = self._stream.pipeline, self._stream.transcript
        if isinstance(view := self.view, InnerView):
            view.follow(self._stream, self._started)
        self._take_cache_notes()
        if self._saved:
            for seconds, event in self._saved.events:
                transcript.now = seconds
                pipeline.feed(event)
                pipeline.catch_up()
        elif cache := self._cache:
            pipeline.record_to(lambda event: cache.add(transcript.now or 0, event))

    def _note_chunk(self, now: float) -> None:
        if self._metrics.time_to_first_chunk is None and self._stream.pipeline.has_streamed:
            self._metrics.time_to_first_chunk = now - self._started
        if now >= self._next_batch:
            self._catch_up(now)
        if not self._awaits_frame:
            self._awaits_frame = True  # a view that is not live gets no frame, so this stays set
            self._scheduler.request(self, max(now, self._next_frame))

    def _catch_up(self, now: float) -> None:
        self._stream.pipeline.catch_up()
        self._milestones.check()
        shows_at_once = self.view.is_live and not self.view.frame_seconds
        has_begun = self._has_shown_content if shows_at_once else self._metrics.characters
        # Until something shows, no chunk waits for a batch.
        self._next_batch = now + _BATCH_SECONDS if has_begun or now > self._started + 1 else now
        if self._waits_for_thinking:
            self._waits_for_thinking = self._is_thinking_awaited(now - self._started)
            if not self._waits_for_thinking:
                self._scheduler.request(self, now)

    def _draw(self) -> None:
        now = self._clock.now()
        self._catch_up(now)
        if self._waits_for_thinking:
            if self.view.next_frame_in is not None:
                self._show(Frame())
            self._scheduler.request(self, now + FRAME_SECONDS)
            return
        self._metrics.frames += self._awaits_frame
        self._awaits_frame = False
        frame = self._frame()
        sent = self._show(frame)
        work = self._clock.now() - now
        if frame.parts or self._has_shown_content:
            # The first frame pays for imports, which says nothing about the next one.
            work = work if self._has_shown_content else 0
            pause = max(FRAME_SECONDS, self.view.frame_seconds, frame_cost(sent, work))
            self._next_frame = now + pause
            # A slow fence delays this stream's next frame, and not those of the others.
            self._cost = frame_cost(sent, min(work, _MOST_SHARED_SECONDS))
            self._has_shown_content = True

    def _frame(self) -> Frame:
        """A stream inside another is drawn by that one, and needs no frame of its own."""
        is_inner = isinstance(self.view, InnerView)
        return Frame([PartFrame("text")]) if is_inner else self._stream.transcript.frame()

    def _show(self, frame: Frame) -> int:
        sent = self.view.draw(frame)
        if self.view.next_frame_in is not None and not self._awaits_frame:
            self._scheduler.request(self, self._clock.now() + self.view.next_frame_in)
        return sent

    def _is_thinking_awaited(self, seconds: float) -> bool:
        """Say whether `wait_for_thinking` still keeps the text behind the waiting indicator."""
        metrics, options = self._metrics, self._stream.transcript.options
        if metrics.strategy != "none" or metrics.characters >= _MOST_HELD_FOR_THINKING:
            return False
        wait = options.wait_for_thinking
        if wait is True:
            wait = family_for(options.model or metrics.model).wait_seconds
        metrics.peak_held = max(metrics.peak_held, metrics.characters)
        if seconds < (metrics.time_to_first_chunk or 0) + wait:
            return True
        metrics.strategy = "timeout"
        logger.debug("timeout: no reasoning marker after %.3f s", wait)
        return False

    def _elapsed(self) -> float | None:
        if self._saved:
            return self._saved.metrics["duration"]  # type: ignore[no-any-return]
        return self._clock.now() - self._started if self._has_started else None

    def _conclude(self) -> None:
        is_drawn = (self.view.is_visible or self.view.is_live) and self.view.needs_ending
        self._scheduler.remove(self)
        self._milestones.end(self.result.status, self.result.error)
        self._metrics.frames += is_drawn
        try:
            if self._saved and self._has_started:
                for name, value in self._saved.metrics.items():
                    setattr(self._metrics, name, value)
            elif self._cache and self._has_started:
                self._cache.end(self.result)
        finally:
            if self._has_started:
                self._take_cache_notes()
            if is_drawn:
                self._show_end()

    def _take_cache_notes(self) -> None:
        remarks = self._stream.transcript.remarks
        if self._cache:
            remarks += [note for note in self._cache.notes if note not in remarks]

    def _show_end(self) -> None:
        try:
            frame = self._frame()
        except BaseException as error:  # the view must still learn that the stream has ended
            note = error_note(error, "")
            self.view.finish(Frame((), [note], error_status(error), self._stream.transcript.text))
            raise
        self.view.finish(frame._replace(may_be_empty=self.may_be_empty))


class InnerView(View):
    """Shows a stream inside another's display: in each frame, it hands over its new events."""

    is_live = True

    def __init__(self, outer: LiveStream) -> None:
        self.is_visible = outer.view.is_visible
        self._outer = outer
        self._unsent: list[tuple[float, Event]] = []

    def follow(self, inner: Stream, started: float) -> None:
        self._inner = transcript = inner.transcript
        inner.listener = lambda event: self._unsent.append((started + (transcript.now or 0), event))
        self._outer.write(Turn())  # so that whatever is written later shows below this stream
        self._outer.show_inner(transcript, [(started, Turn())])

    def draw(self, frame: Frame) -> int:
        if self._unsent:
            self.finish(frame)
        return 0

    def finish(self, frame: Frame) -> None:
        timed, self._unsent = self._unsent, []
        self._outer.show_inner(self._inner, timed)


class _Milestones:
    """Logs the course of a stream at DEBUG, without any of its content."""

    def __init__(self, metrics: Metrics) -> None:
        self._metrics = metrics
        self._ahead = dict(_MILESTONES)

    def check(self) -> None:
        reached = [field for field in self._ahead if getattr(self._metrics, field) is not None]
        # All are taken off first, since a handler that prints under `%%stream` comes back here.
        for name, field in [(self._ahead.pop(field), field) for field in reached]:
            logger.debug("%s after %.3f s", name, getattr(self._metrics, field))

    def end(self, status: str, error: BaseException | None) -> None:
        self.check()
        if error is not None:
            logger.debug("error: %s", type(error).__name__)  # its message may quote content
        metrics = self._metrics
        sizes = metrics.duration or 0, metrics.chunks, metrics.characters
        logger.debug("end: %s after %.3f s, %d chunks, %d characters", status, *sizes)


def requests_for(cache: CacheArgument, options: Options) -> Requests | None:
    if cache is None or cache is False:
        return None
    from ipystream.recording.cache import Requests

    return Requests(cache, options)


def cache_entry(cache: CacheArgument, source: object, options: Options) -> AnswerFile | None:
    requests = requests_for(cache, options)
    return requests.of_source(source) if requests else None


class CachedResult(Result):
    """A saved answer. It also acts as a `Running`, in case the caller awaits it.

    Its source function was not called, so there is no telling whether that would have been async.
    """

    @property
    def cached(self) -> bool:
        return True

    @property
    def partial(self) -> Result:
        return self

    def result(self, timeout: float | None = None) -> Result:
        return self

    def stop(self) -> None:
        """Do nothing: the stream has ended."""

    def __await__(self) -> Generator[Any, None, Result]:
        yield from ()
        return self
