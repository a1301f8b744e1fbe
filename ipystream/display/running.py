"""Reads a source into a stream: blocking, on a thread, or on the event loop."""

from __future__ import annotations

import asyncio
import math
import threading
import time
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import Future, wait
from contextlib import aclosing, closing, suppress
from contextvars import copy_context
from typing import Any

from ipystream.display.interrupts import cancellable, loop_kept_awake
from ipystream.display.live import FRAME_SECONDS, LiveStream
from ipystream.hosts import current_host, marimo
from ipystream.hosts.tracebacks import hide_own_frames, own_frames_hidden
from ipystream.model.ending import Stopped
from ipystream.stream.result import Result
from ipystream.transport import achunks, aclose_unread, chunks, is_async

# Nothing can wake a thread that is blocked in a read, so `stop` waits only this long for it.
_STOP_GRACE_SECONDS = 0.5
# On Windows, an interrupt is noticed only between waits.
WAIT_SECONDS = 0.1

_NO_THREAD = (
    "background=True, compare and frames read a sync source on a thread, and none can be started "
    "here. Give an async source, or call display_stream without background=True"
)

# An event loop holds its tasks weakly.
_tasks: set[asyncio.Task[None]] = set()


@own_frames_hidden
def read_into(stream: LiveStream, source: object) -> None:
    """Write all of `source` to `stream`, or as much as it takes, and close the source."""
    with closing(chunks(source)) as pieces:
        for piece in pieces:
            if not stream.write(piece):
                break


async def aread_into(stream: LiveStream, source: object) -> None:
    """Do as `read_into` does, for an async source."""
    next_turn = time.monotonic() + FRAME_SECONDS
    try:
        async with aclosing(achunks(source)) as pieces:
            async for piece in pieces:
                if not stream.write(piece):
                    break
                if time.monotonic() >= next_turn:
                    # A source that never waits would starve Stop, interrupts and other streams.
                    await asyncio.sleep(0)
                    next_turn = time.monotonic() + FRAME_SECONDS
    except BaseException as error:
        hide_own_frames(error)
        raise


def running_loop() -> asyncio.AbstractEventLoop | None:
    try:
        return asyncio.get_running_loop()
    except RuntimeError:
        return None


def has_threads() -> bool:
    """Say whether a thread can be started. In JupyterLite none can."""
    probe = threading.Thread(name="ipystream-probe")
    try:
        probe.start()
    except RuntimeError:
        return False
    probe.join()
    return True


def start_running(stream: LiveStream, source: object, *, can_stop: bool = True) -> Running:
    """Read a source in the background: on the running loop if it is async, and else on a thread.

    Where there are no threads, a sync source takes turns on the loop too.
    """
    __tracebackhide__ = True
    if is_async(source) or (running_loop() and not has_threads()):
        return TaskRunning(stream, source, can_stop=can_stop)
    return ThreadRunning(stream, source, can_stop=can_stop)


def wait_for(runs: Sequence[Running], timeout: float | None = None) -> bool:
    """Block until all have ended, and say whether they did in time. An interrupt ends them."""
    __tracebackhide__ = True
    deadline = time.monotonic() + (math.inf if timeout is None else timeout)
    try:
        pending = {run._done for run in runs}
        while True:
            seconds = deadline - time.monotonic()
            pending = wait(pending, min(max(seconds, 0), WAIT_SECONDS)).not_done
            if not pending or seconds <= WAIT_SECONDS:
                return not pending
    except KeyboardInterrupt as interrupt:
        halt(runs, interrupt)
        raise


class Running:
    """A stream that is being read in the background. `await` it to get its `Result`.

    `display_stream` returns one for an async source, and for `background=True`. You don't make
    one yourself. `partial` is the result so far, `result()` blocks until the end, and `stop()`
    ends the stream. Interrupting or cancelling a wait also ends the stream.
    """

    def __init__(self, stream: LiveStream) -> None:
        self._stream = stream
        self._outputs = current_host().outputs() if stream._view.is_visible else None
        self._done: Future[None] = Future()
        self._error: BaseException | None = None
        self._is_awaited = self._is_halted = False

    @property
    def partial(self) -> Result:
        """The result so far. Reading it neither waits nor raises the stream's error."""
        return self._stream.result

    def result(self, timeout: float | None = None) -> Result:
        """Block until the stream ends, and return its `Result` or raise its error.

        For an async source in a notebook, use `await` instead: blocking would stop the event loop
        that reads the stream, so it raises `RuntimeError`.

        timeout  the most seconds to wait, or `None` for no limit. When they are up, `TimeoutError`
                 is raised and the stream goes on
        """
        __tracebackhide__ = True
        if not wait_for([self], timeout):
            raise TimeoutError(f"the stream is still running after {timeout} s")
        if self._error:
            hide_own_frames(self._error)
            raise self._error
        return self._stream.result

    def stop(self) -> None:
        """End the stream now, and keep what has arrived. Its status is "interrupted"."""
        self._halt(Stopped())

    def __await__(self) -> Generator[Any, None, Result]:
        return self._wait().__await__()

    def __repr__(self) -> str:
        return f"<Running: {self._stream.result.status}>"

    def _ipython_display_(self) -> None:
        if not self._stream.result._is_on_screen():
            raise NotImplementedError  # IPython then turns to the repr.

    def _display_(self) -> object:
        return marimo.display_of(self._outputs, self.partial._repr_mimebundle_()["text/html"])

    async def _wait(self) -> Result:
        __tracebackhide__ = True
        try:
            await self._ended()
        except asyncio.CancelledError as cancellation:
            self._halt(cancellation)
            await self._ended()
            raise
        return self.result()

    async def _ended(self) -> None:
        __tracebackhide__ = True
        self._is_awaited = True
        with loop_kept_awake():
            await asyncio.shield(asyncio.wrap_future(self._done))

    def _when_done(self, callback: Callable[[], None]) -> None:
        self._done.add_done_callback(lambda _: callback())

    def _halt(self, cause: BaseException) -> None:
        halt([self], cause)

    def _let_go(self, deadline: float) -> None:
        """Get the reader of an ended stream to close its source."""

    def _conclude(self, error: BaseException | None) -> None:
        """End the stream with what ended the reading, unless it was stopped before that."""
        try:
            if not self._is_halted:
                self._error = error
                self._stream.end(error)
        except BaseException as late_error:
            self._error = late_error
        finally:
            self._set_done()

    def _set_done(self) -> None:
        with suppress(Exception):  # the reader and `stop` may both get here
            self._done.set_result(None)


def halt(runs: Sequence[Running], cause: BaseException) -> None:
    """End the streams now, and give their readers one moment to close the sources."""
    deadline = time.monotonic() + _STOP_GRACE_SECONDS
    try:
        for run in runs:
            run._is_halted = True
            run._stream.end(cause)
    finally:
        for run in runs:
            run._let_go(deadline)


class ThreadRunning(Running):
    def __init__(self, stream: LiveStream, source: object, *, can_stop: bool = True) -> None:
        __tracebackhide__ = True
        super().__init__(stream)
        # With the caller's context, whatever the source prints goes to the caller's cell.
        self._thread = threading.Thread(
            target=copy_context().run, args=(self._read, source), name="ipystream", daemon=True
        )
        stream.start(self.stop if can_stop else None)
        try:
            self._thread.start()
        except RuntimeError as error:
            refusal = RuntimeError(_NO_THREAD)
            stream.end(refusal)
            raise refusal from error

    def result(self, timeout: float | None = None) -> Result:
        __tracebackhide__ = True
        try:
            return super().result(timeout)
        finally:
            if self._done.done() and self._stream.result.status != "interrupted":
                self._thread.join(_STOP_GRACE_SECONDS)

    def _read(self, source: object) -> None:
        try:
            read_into(self._stream, source)
        except BaseException as error:
            self._conclude(error)
        else:
            self._conclude(None)

    def _let_go(self, deadline: float) -> None:
        if self._thread.is_alive() and self._thread is not threading.current_thread():
            self._thread.join(max(0, deadline - time.monotonic()))
        self._set_done()


class TaskRunning(Running):
    """Runs on the caller's own loop, since an async client works only on the loop it knows."""

    def __init__(self, stream: LiveStream, source: object, *, can_stop: bool = True) -> None:
        super().__init__(stream)
        self._loop = asyncio.get_running_loop()
        self._is_reading = False
        stream.start(self.stop if can_stop else None)
        self._task = self._loop.create_task(self._read(source))
        _tasks.add(self._task)
        self._task.add_done_callback(self._forget)

    def result(self, timeout: float | None = None) -> Result:
        __tracebackhide__ = True
        if not self._done.done() and running_loop() is self._loop:
            if self._stream.has_ended:
                return self._stream.result
            raise RuntimeError(
                "result() would block the event loop that this stream runs on; use `await`"
            )
        return super().result(timeout)

    async def _read(self, source: object) -> None:
        try:
            if self._stream.has_ended:
                await aclose_unread(source)
            else:
                self._is_reading = True
                # Unless a cell waits for this stream, an interrupt is meant for something else.
                await cancellable(aread_into(self._stream, source), lambda: self._is_awaited)
        except BaseException as error:
            self._conclude(error)
        else:
            self._conclude(None)

    def _forget(self, task: asyncio.Task[None]) -> None:
        _tasks.discard(task)
        if task.cancelled():  # before its first step, so `_read` never ran
            self._conclude(asyncio.CancelledError())

    def _let_go(self, deadline: float) -> None:
        if not self._done.done():
            self._loop.call_soon_threadsafe(self._cancel)

    def _cancel(self) -> None:
        # Once only: a second cancellation would break into the closing of the source.
        if self._is_reading:
            self._is_reading = False
            self._task.cancel()
