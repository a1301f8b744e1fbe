"""Lets an interrupt reach a cell that is awaiting."""

from __future__ import annotations

import asyncio
import inspect
import signal
import threading
from collections.abc import Awaitable, Callable, Coroutine, Generator, Iterator
from contextlib import contextmanager
from types import FrameType, coroutine
from typing import Any, TypeVar

T = TypeVar("T")
Handler = Callable[[int, FrameType | None], Any]

_WAKE_SECONDS = 0.1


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
