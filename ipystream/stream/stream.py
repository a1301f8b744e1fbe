"""A pipeline and its transcript, which any thread may write to, read or end.

- All work is done in steps. A step holds the lock, and an interrupt waits until it is over.
- Whatever fails in a step ends the stream, through `end`. Only the first ending counts.
- A step that a reader or the scheduler took has nobody to raise to, so its error is raised by the
  writer's next call.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from threading import RLock
from typing import TYPE_CHECKING, TypeVar

from ipystream.hosts.tracebacks import own_frames_hidden
from ipystream.model.events import Event
from ipystream.model.options import OptionArguments, Options
from ipystream.pipeline.chain import filter_label, masks_among
from ipystream.pipeline.pipeline import Pipeline
from ipystream.stream.interrupts import InterruptsDeferred
from ipystream.stream.result import Result
from ipystream.transcript.transcript import Transcript

if TYPE_CHECKING:
    from typing_extensions import Unpack

T = TypeVar("T")


def _nothing() -> None:
    return None


class Stream:
    """`elapsed` gives the seconds since the start, if known. `on_end` is called after the end."""

    def __init__(
        self,
        options: Options,
        result_type: type[Result] = Result,
        elapsed: Callable[[], float | None] = _nothing,
        on_end: Callable[[], None] = _nothing,
    ) -> None:
        self._elapsed, self._on_end = elapsed, on_end
        self.lock = RLock()
        self.listener: Callable[[Event], None] | None = None
        """Is also given each clean event."""
        pipeline = Pipeline(options, self._add, lambda: transcript.now)
        self.pipeline = pipeline
        masks = masks_among(options.filters)
        if masks and (options.fences or options.schema is not None):
            options = replace(options, mask=partial(filter_label, masks))
        transcript = Transcript(options, pipeline.metrics, pipeline.raw, pipeline.label)
        self.transcript = transcript
        self._unraised: BaseException | None = None
        self.has_ended = False
        self.result = result_type(transcript, self._read)

    def write(self, chunk: object) -> bool:
        """Take a chunk. Return False, and drop it, if the stream has ended.

        A chunk of an unknown type raises `TypeError`, and leaves the stream as it was.
        """
        __tracebackhide__ = True
        with self.lock:
            if self.has_ended:
                self.raise_unraised()
                return False
            if not self.pipeline.queue(chunk):
                self.step(partial(self.pipeline.feed, chunk))
            return True

    def end(self, error: BaseException | None = None) -> None:
        """Let out what is held, and fix the status. `error` is what ended the stream, if any."""
        __tracebackhide__ = True
        with InterruptsDeferred(), self.lock:
            if self.has_ended:
                if error is None:
                    self.raise_unraised()
                return
            self.has_ended = True
            try:
                self.pipeline.close(cut=error is not None)
            except BaseException as late_error:
                if error is None or not isinstance(late_error, Exception):
                    error = late_error
                    raise
            finally:
                self._conclude(error)

    def _add(self, event: Event) -> None:
        self.transcript.add(event)
        if self.listener:
            self.listener(event)

    def _conclude(self, error: BaseException | None) -> None:
        try:
            self.transcript.now = self.transcript.metrics.duration = self._elapsed()
            self.transcript.model = self.pipeline.decoder.model
            self.transcript.end(error)
        finally:
            on_end = self._on_end
            self._detach()
            on_end()

    def _detach(self) -> None:
        """Break the cycles, so that what has ended is freed without the garbage collector."""
        self._elapsed = self._on_end = _nothing
        self.pipeline.detach()
        self.result._detach()

    def step(self, work: Callable[[], object]) -> None:
        """Do some work whole. The caller holds the lock."""
        __tracebackhide__ = True
        with InterruptsDeferred():
            try:
                work()
            except BaseException as error:
                if error is not self.pipeline.decoder.refusal:
                    self.end(error)
                raise

    def step_for_writer(self, work: Callable[[], object]) -> None:
        """Take a step on the writer's behalf."""
        try:
            self.step(work)
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            self._unraised = error

    def raise_unraised(self) -> None:
        __tracebackhide__ = True
        error, self._unraised = self._unraised, None
        if error is not None:
            raise error

    def _read(self, getter: Callable[[], T]) -> T:
        with InterruptsDeferred(), self.lock:
            if not self.has_ended:
                self.step_for_writer(self.pipeline.catch_up)
                self.transcript.model = self.pipeline.decoder.model
            return getter()


class Renderer:
    """Turns a stream into HTML, for a display of your own. It shows nothing by itself.

    Call `feed` with each chunk, `html` whenever you want a frame, and `close` at the end.

    options  those of `display_stream`, except `view`, `background` and `cache`
    """

    def __init__(self, **options: Unpack[OptionArguments]) -> None:
        self._stream = Stream(Options.parse(options))

    @property
    def result(self) -> Result:
        """The result so far."""
        return self._stream.result

    def feed(self, chunk: object) -> None:
        """Take a `chunk`: `str`, `bytes`, an event or a client's. The work waits for a frame."""
        __tracebackhide__ = True
        if not self._stream.write(chunk):
            raise ValueError("this stream has ended, and takes no more chunks")

    def html(self) -> str:
        """Return the frame now: sanitised content, with no buttons, labels or status."""
        return self._stream.result.html

    @own_frames_hidden
    def close(self) -> Result:
        """End the stream and return its result. Closing again changes nothing."""
        self._stream.end()
        return self._stream.result
