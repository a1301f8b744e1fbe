"""The runner, through which every entry point opens a source, reads it, and closes it."""

from __future__ import annotations

import _thread
import asyncio
import inspect
import math
import threading
import time
from collections import deque
from collections.abc import AsyncGenerator, Callable, Generator, Sequence
from concurrent.futures import Future, wait
from contextlib import aclosing, closing, suppress
from contextvars import copy_context
from functools import partial
from types import FunctionType
from typing import TYPE_CHECKING, Any, TypeGuard

from ipystream.display.concurrency import (
    HelperThread,
    Loop,
    cancellable,
    has_threads,
    keep_running,
    loop_kept_awake,
    running_loop,
    until_done,
)
from ipystream.display.live import FRAME_SECONDS, LiveStream
from ipystream.hosts.tracebacks import hide_own_frames
from ipystream.model.ending import Stopped
from ipystream.model.options import Options
from ipystream.stream.result import Result
from ipystream.transport import achunks, aclose_unread, check_source, chunks, close_unread, is_async
from ipystream.transport.kinds import is_exchange
from ipystream.views import View

if TYPE_CHECKING:
    from ipystream.recording.cache import AnswerFile


# Nothing can wake a thread that is blocked in a read, so `stop` waits only this long for it.
_STOP_GRACE_SECONDS = 0.5
# On Windows, an interrupt is noticed only between waits.
WAIT_SECONDS = 0.1

_NO_THREAD = (
    "background=True, compare and frames read a sync source on a thread, and none can be started "
    "here. Give an async source, or call display_stream without background=True"
)


class Run:
    """One source, and the stream that it is read into. However that ends, the source is closed.

    `read`, `pieces` and their async forms run in the caller's own code, and raise to it. `start`
    and `work` keep the error in `error`, and set `done`.
    """

    def __init__(self, stream: LiveStream, source: object) -> None:
        self.stream = stream
        self.source: Any = source
        self._is_function = is_function(source)
        self.done: Future[None] = Future()
        self.error: BaseException | None = None
        self.is_awaited = False
        """Whether a cell waits for this run. If none does, an interrupt is not meant for it."""
        self.advice = "await it"
        """What to do instead, if the source turns out to be async where that cannot be read."""
        self.loop: Loop | None = None
        self.thread: threading.Thread | None = None
        self._task: asyncio.Task[None] | None = None
        self._is_halted = False

    @classmethod
    def of(
        cls,
        source: object,
        options: Options,
        make_view: Callable[[], View],
        cache: AnswerFile | None = None,
    ) -> Run:
        """Check the source and the options. Nothing is called or shown yet."""
        if cache and not is_function(source):
            raise TypeError(
                "cache= needs a function that makes the stream, such as lambda: ask(...), not"
                f" {type(source).__name__}: once a stream exists, its request is already paid for"
            )
        stream = LiveStream(options, make_view, cache)
        if stream.is_cached:
            source = _nothing if is_async_function(source) else ()
        elif options.format == "table" and is_exchange(source):
            stream.read_as_conversation()
        return cls(stream, source)

    @property
    def needs_loop(self) -> bool:
        """Whether the source is known to be async. For a plain function, `open` finds out."""
        return is_async_function(self.source) if self._is_function else is_async(self.source)

    def open(self) -> None:
        """Start the stream. If the source is a function, call it for the real source."""
        self.stream.start()
        if self._is_function and not self.stream.has_ended:
            self.source, self._is_function = self.source(), False
            try:
                check_source(self.source)
            except TypeError as error:
                raise TypeError(f"the source function must return a stream; {error}") from None

    def pieces(self) -> Generator[object, None, None]:
        """Write each chunk to the stream and yield it, and then end the stream."""
        __tracebackhide__ = True
        stream = self.stream
        try:
            self.open()
            if stream.has_ended:
                self.discard()
            elif is_async(self.source):
                self.discard()
                raise TypeError(f"this source is async: {self.advice}")
            else:
                with closing(chunks(self.source)) as pieces:
                    for piece in pieces:
                        if not stream.write(piece):
                            break
                        yield piece
            stream.end()
        except BaseException as error:
            stream.end(Stopped() if isinstance(error, GeneratorExit) else error)
            hide_own_frames(error)
            raise

    async def apieces(self) -> AsyncGenerator[object, None]:
        """Do as `pieces` does, for a source of either kind."""
        __tracebackhide__ = True
        stream, helper = self.stream, HelperThread(self.stream.runs_user_code)
        next_turn = time.monotonic() + FRAME_SECONDS
        try:
            self.open()
            if stream.has_ended:
                await aclose_unread(self.source)
            else:
                async with aclosing(achunks(self.source)) as pieces:
                    async for piece in pieces:
                        if not await helper.call(stream.write, piece):
                            break
                        yield piece
                        if time.monotonic() >= next_turn:
                            # A source that never waits would starve Stop and the other streams.
                            await asyncio.sleep(0)
                            next_turn = time.monotonic() + FRAME_SECONDS
            await helper.call(stream.end)
        except BaseException as error:
            if isinstance(error, Exception):
                await helper.call(stream.end, error)
            else:
                stream.end(Stopped() if isinstance(error, GeneratorExit) else error)
            hide_own_frames(error)
            raise
        finally:
            helper.close()

    def read(self) -> None:
        __tracebackhide__ = True
        deque(self.pieces(), maxlen=0)

    async def aread(self) -> None:
        __tracebackhide__ = True
        async with aclosing(self.apieces()) as pieces:
            async for _ in pieces:
                pass

    def discard(self) -> None:
        """Close a source that will not be read."""
        with suppress(Exception):
            close_unread(self.source)

    def start(self, *, loop: Loop | None = None, can_stop: bool = True) -> None:
        """Read in the background: on the running loop if the source is async, and else on a thread.

        Where there are no threads, a sync source takes turns on the loop too. `loop` is for a
        function whose stream turns out to be async.
        """
        __tracebackhide__ = True
        self.stream.start(self.stop if can_stop else None)
        if (running := running_loop()) and (self.needs_loop or not has_threads()):
            self.loop = running
            self._start_task()
            return
        # With the caller's context, whatever the source prints goes to the caller's cell.
        work = partial(copy_context().run, self.work, lambda: loop)
        self.thread = threading.Thread(target=work, name="ipystream", daemon=True)
        try:
            self.thread.start()
        except RuntimeError as error:
            refusal = RuntimeError(_NO_THREAD)
            self.stream.end(refusal)
            raise refusal from error

    def work(self, find_loop: Callable[[], Loop | None]) -> None:
        """Read on this thread, or hand an async source to the loop that `find_loop` gives."""
        self.thread = threading.current_thread()
        try:
            self.open()
            if is_async(self.source) and (loop := find_loop()) and not loop.is_closed():
                self.loop = loop
                loop.call_soon_threadsafe(self._start_task)
                return
            self.read()
        except BaseException as error:
            self._conclude(error)
        else:
            self._conclude(None)

    def stop(self) -> None:
        halt([self], Stopped())

    async def ended(self) -> None:
        """Wait for `done` in a cell, so that an interrupt is meant for this run."""
        __tracebackhide__ = True
        self.is_awaited = True
        with loop_kept_awake():
            await until_done(self.done)

    def _start_task(self) -> None:
        # On the caller's own loop, since an async client works only on the loop that it knows.
        keep_running(self._work_on_loop()).add_done_callback(self._note_task_end)

    async def _work_on_loop(self) -> None:
        try:
            if not self.stream.has_ended:
                self._task = asyncio.current_task()
            await cancellable(self.aread(), lambda: self.is_awaited)
        except BaseException as error:
            self._conclude(error)
        else:
            self._conclude(None)

    def _note_task_end(self, task: asyncio.Task[None]) -> None:
        if task.cancelled():  # before its first step, so it never ran
            self._conclude(asyncio.CancelledError())

    def _conclude(self, error: BaseException | None) -> None:
        """End the stream with what ended the reading, unless it was stopped before that."""
        try:
            if not self._is_halted:
                self.error = error
                self.stream.end(error)
        except BaseException as late_error:
            self.error = late_error
        finally:
            self._set_done()

    def _set_done(self) -> None:
        with suppress(Exception):  # the reader and `stop` may both get here
            self.done.set_result(None)

    def _end_reading(self, deadline: float) -> None:
        """Get the reader of an ended stream to close its source."""
        if self.done.done():
            return
        if self.loop and not self.loop.is_closed():
            self.loop.call_soon_threadsafe(self._cancel)
            return
        if self.thread not in (None, threading.current_thread()):
            wait([self.done], max(0, deadline - time.monotonic()))
        self._set_done()

    def _cancel(self) -> None:
        # Once only: a second cancellation would break into the closing of the source.
        task, self._task = self._task, None
        if task:
            task.cancel()


def halt(runs: Sequence[Run], cause: BaseException) -> None:
    """End the streams now, and give their readers one moment to close the sources."""
    deadline = time.monotonic() + _STOP_GRACE_SECONDS
    try:
        # The others must not wait for a stream that is busy in a user's function.
        for run in sorted(runs, key=lambda run: run.stream.is_busy):
            run._is_halted = True
            run.stream.end(cause)
    finally:
        for run in runs:
            run._end_reading(deadline)


def end_later(stream: LiveStream) -> None:
    """Stop a stream from the garbage collector, which may run in the middle of another's frame."""

    def end() -> None:
        with suppress(Exception):  # there is nobody to raise to
            stream.end(Stopped())

    if not stream.has_ended:
        try:
            _thread.start_new_thread(end, ())  # `Thread.start` takes locks that may be held here
        except RuntimeError:
            if loop := running_loop():
                loop.call_soon(end)


class Running:
    """A stream that is being read in the background. `await` it to get its `Result`.

    `display_stream` returns one for an async source, and for `background=True`. You don't make
    one yourself. `partial` is the result so far, `result()` blocks until the end, and `stop()`
    ends the stream. Interrupting or cancelling a wait also ends the stream.
    """

    def __init__(self, run: Run) -> None:
        self._run = run

    @property
    def partial(self) -> Result:
        """The result so far. Reading it neither waits nor raises the stream's error."""
        return self._run.stream.result

    def result(self, timeout: float | None = None) -> Result:
        """Block until the stream ends, and return its `Result` or raise its error.

        For an async source in a notebook, use `await` instead: blocking would stop the event loop
        that reads the stream, so it raises `RuntimeError`.

        timeout  the most seconds to wait, or `None` for no limit. When they are up, `TimeoutError`
                 is raised and the stream goes on
        """
        __tracebackhide__ = True
        run = self._run
        if not run.done.done() and run.loop and running_loop() is run.loop:
            if run.stream.has_ended:
                return self.partial
            raise RuntimeError(
                "result() would block the event loop that this stream runs on; use `await`"
            )
        if not self._block(math.inf if timeout is None else timeout):
            raise TimeoutError(f"the stream is still running after {timeout} s")
        if run.thread and self.partial.status != "interrupted":
            run.thread.join(_STOP_GRACE_SECONDS)
        if run.error:
            hide_own_frames(run.error)
            raise run.error
        return self.partial

    def stop(self) -> None:
        """End the stream now, and keep what has arrived. Its status is "interrupted"."""
        self._run.stop()

    def __await__(self) -> Generator[Any, None, Result]:
        return self._wait().__await__()

    def __repr__(self) -> str:
        return f"<Running: {self.partial.status}>"

    def _ipython_display_(self) -> None:
        self.partial._ipython_display_()

    def _display_(self) -> object:
        return self.partial._display_()

    def _block(self, seconds: float) -> bool:
        """Wait for the end, and say whether it came in time. An interrupt ends the stream."""
        __tracebackhide__ = True
        deadline = time.monotonic() + seconds
        try:
            while True:
                seconds = deadline - time.monotonic()
                is_done = bool(wait([self._run.done], min(max(seconds, 0), WAIT_SECONDS)).done)
                if is_done or seconds <= WAIT_SECONDS:
                    return is_done
        except KeyboardInterrupt as interrupt:
            halt([self._run], interrupt)
            raise

    async def _wait(self) -> Result:
        __tracebackhide__ = True
        try:
            await self._run.ended()
        except asyncio.CancelledError as cancellation:
            halt([self._run], cancellation)
            await self._run.ended()
            raise
        return self.result()


def is_function(source: object) -> TypeGuard[Callable[[], object]]:
    """Say whether the source is to be called for its stream. Raise if it is no source at all."""
    if isinstance(source, (partial, FunctionType)):
        return True
    try:
        check_source(source)
    except TypeError:
        if callable(source) and not isinstance(source, type):
            return True
        raise
    return False


def is_async_function(source: object) -> bool:
    return inspect.iscoroutinefunction(source) or inspect.isasyncgenfunction(source)


async def _nothing() -> tuple[()]:
    return ()
