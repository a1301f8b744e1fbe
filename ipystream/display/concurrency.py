"""Helpers for threads and the event loop, which also let an interrupt reach a cell that awaits."""

from __future__ import annotations

import asyncio
import inspect
import signal
import threading
from collections.abc import Awaitable, Callable, Coroutine, Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from contextvars import copy_context
from types import FrameType, coroutine
from typing import Any, TypeVar

T = TypeVar("T")
Loop = asyncio.AbstractEventLoop
Handler = Callable[[int, FrameType | None], Any]

_WAKE_SECONDS = 0.1

# An event loop holds its tasks weakly.
_tasks: set[asyncio.Task[None]] = set()


def running_loop() -> Loop | None:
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


def keep_running(work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
    task = asyncio.get_running_loop().create_task(work)
    _tasks.add(task)
    task.add_done_callback(_tasks.discard)
    return task


async def until_done(future: Future[Any]) -> None:
    """Wait for a future, and neither cancel it nor raise its error as `wrap_future` would."""
    __tracebackhide__ = True
    loop, done = asyncio.get_running_loop(), asyncio.Event()

    def wake(_: object) -> None:
        with suppress(RuntimeError):  # the loop has closed
            loop.call_soon_threadsafe(done.set)

    future.add_done_callback(wake)
    await done.wait()


class HelperThread:
    """Calls a user's functions away from the event loop, where they would hold up other streams."""

    def __init__(self, is_needed: bool) -> None:
        is_used = is_needed and has_threads()
        self._pool = ThreadPoolExecutor(1, "ipystream-helper") if is_used else None

    async def call(self, function: Callable[..., T], *arguments: object) -> T:
        __tracebackhide__ = True
        if self._pool is None:
            return function(*arguments)
        outcome = self._pool.submit(copy_context().run, function, *arguments)
        await until_done(outcome)
        return outcome.result()

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown(wait=False)


@contextmanager
def loop_kept_awake() -> Iterator[None]:
    """Wake the event loop now and then: ipykernel acts on an interrupt only once it wakes."""
    loop = asyncio.get_running_loop()
    alarm: asyncio.TimerHandle

    def wake() -> None:
        nonlocal alarm
        alarm = loop.call_later(_WAKE_SECONDS, wake)

    alarm = loop.call_later(_WAKE_SECONDS, wake)
    try:
        yield
    finally:
        alarm.cancel()


def interruptible(work: Coroutine[Any, Any, T]) -> Awaitable[T]:
    """Await a cell's own `work`, letting an interrupt break into its blocking code.

    A kernel answers an interrupt in an awaited cell by cancelling it at its next `await`. That
    handler must stay in force during each wait, or the interrupt would hit the event loop.
    """
    return _stepping(work, lambda _: signal.default_int_handler)


def cancellable(work: Coroutine[Any, Any, T], when: Callable[[], bool]) -> Awaitable[T]:
    """Do the same for a task, which is cancelled: a `KeyboardInterrupt` would stop its loop."""

    def replace(previous: Handler) -> Handler:
        def cancel(number: int, frame: FrameType | None) -> None:
            previous(number, frame)
            raise asyncio.CancelledError

        return cancel if when() else previous

    return _stepping(work, replace)


@coroutine
def _stepping(
    work: Coroutine[Any, Any, T], replace: Callable[[Handler], Handler]
) -> Generator[Any, Any, T]:
    """Await `work`, with the handler of interrupts replaced in each stretch between its waits."""
    __tracebackhide__ = True
    resume: Callable[[Any], Any] = work.send
    value: Any = None
    while True:
        previous = None
        try:
            if previous := _current_handler():
                _set_handler(replace(previous))
            try:
                awaited = resume(value)
            finally:
                _set_handler(previous)
            previous = None
            resume, value = work.send, (yield awaited)
        except StopIteration as end:
            result: T = end.value
            return result
        except BaseException as error:
            _set_handler(previous)
            if inspect.getcoroutinestate(work) == inspect.CORO_CLOSED:
                raise
            # It came from outside `work`, which must still get to clean up.
            resume, value = work.throw, error


def _current_handler() -> Handler | None:
    """Return the handler of interrupts, if this thread may replace it."""
    handler = signal.getsignal(signal.SIGINT)
    is_main = threading.current_thread() is threading.main_thread()
    return handler if is_main and callable(handler) else None


def _set_handler(handler: Handler | None) -> None:
    if handler:
        signal.signal(signal.SIGINT, handler)
