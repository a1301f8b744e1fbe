"""A pipeline and its transcript, which any thread may write to, read or end.

- All work is done in steps. A step holds the lock, and an interrupt waits until it is over.
- Whatever fails in a step ends the stream, through `end`. Only the first ending counts.
- A step that a reader or the scheduler took has nobody to raise to, so its error is raised by the
  writer's next call.
"""

from __future__ import annotations

from collections.abc import Callable
from threading import RLock
from typing import TYPE_CHECKING, TypeVar

from ipystream.model.options import Options
from ipystream.pipeline.pipeline import Pipeline
from ipystream.stream.interrupts import InterruptsDeferred
from ipystream.stream.result import Result
from ipystream.transcript.transcript import Transcript

if TYPE_CHECKING:
    from types import TracebackType

    from typing_extensions import Self

T = TypeVar("T")


class Stream:
    """As a context manager, it ends with whatever ends the block."""

    result_type = Result

    def __init__(self, options: Options) -> None:
        self._lock = RLock()
        self._pipeline = pipeline = Pipeline(options, lambda event: transcript.add(event))
        transcript = Transcript(options, pipeline.metrics, pipeline.raw, pipeline.label)
        self._transcript = transcript
        self._unraised: Exception | None = None
        self.has_ended = False
        self.result = self.result_type(transcript, self._read)

    def write(self, chunk: object) -> bool:
        """Take a chunk. Return False, and drop it, if the stream has ended.

        A chunk of an unknown type raises `TypeError`, and leaves the stream as it was.
        """
        __tracebackhide__ = True
        with self._lock:
            if self.has_ended:
                self._raise_unraised()
                return False
            if not self._pipeline.queue(chunk):
                self._step(lambda: self._pipeline.feed(chunk))
            return True

    def end(self, error: BaseException | None = None) -> None:
        """Let out what is held, and fix the status. `error` is what ended the stream, if any."""
        __tracebackhide__ = True
        with InterruptsDeferred(), self._lock:
            if self.has_ended:
                if error is None:
                    self._raise_unraised()
                return
            self.has_ended = True
            try:
                self._pipeline.close(cut=error is not None)
            except BaseException as late_error:
                if error is None or not isinstance(late_error, Exception):
                    error = late_error
                    raise
            finally:
                self._conclude(error)

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: object, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        __tracebackhide__ = True
        self.end(error)

    def _conclude(self, error: BaseException | None) -> None:
        try:
            self._transcript.model = self._pipeline.intake.model
            self._transcript.end(error)
        finally:
            self.result._detach()

    def _step(self, work: Callable[[], object]) -> None:
        """Do some work whole. The caller holds the lock."""
        __tracebackhide__ = True
        with InterruptsDeferred():
            try:
                work()
            except BaseException as error:
                if error is not self._pipeline.refusal:
                    self.end(error)
                raise

    def _step_for_writer(self, work: Callable[[], object]) -> None:
        """Take a step on the writer's behalf."""
        try:
            self._step(work)
        except Exception as error:
            self._unraised = error

    def _raise_unraised(self) -> None:
        __tracebackhide__ = True
        error, self._unraised = self._unraised, None
        if error is not None:
            raise error

    def _read(self, getter: Callable[[], T]) -> T:
        with InterruptsDeferred(), self._lock:
            if not self.has_ended:
                self._step_for_writer(self._pipeline.catch_up)
                self._transcript.model = self._pipeline.intake.model
            return getter()
