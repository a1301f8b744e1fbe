"""Lets an interrupt reach a cell that is awaiting."""

from __future__ import annotations

import asyncio
import signal
import threading
from collections.abc import Awaitable, Callable, Coroutine, Generator, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from types import FrameType, coroutine
from typing import Any, TypeVar

T = TypeVar("T")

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
    return _stepping(work, lambda: _handling_interrupts(signal.default_int_handler))


def cancellable(work: Coroutine[Any, Any, T], when: Callable[[], bool]) -> Awaitable[T]:
    """Do the same for a task, which is cancelled: a `KeyboardInterrupt` would stop its loop."""

    def guard() -> AbstractContextManager[None]:
        previous = signal.getsignal(signal.SIGINT)
        if not (when() and callable(previous)):
            return nullcontext()

        def cancel(number: int, frame: FrameType | None) -> None:
            previous(number, frame)
            raise asyncio.CancelledError

        return _handling_interrupts(cancel)

    return _stepping(work, guard)


@coroutine
def _stepping(
    work: Coroutine[Any, Any, T], guard: Callable[[], AbstractContextManager[None]]
) -> Generator[Any, Any, T]:
    """Await `work`, with each stretch between its waits inside `guard`."""
    __tracebackhide__ = True
    resume: Callable[[Any], Any] = work.send
    value: Any = None
    while True:
        try:
            with guard():
                awaited = resume(value)
        except StopIteration as end:
            result: T = end.value
            return result
        try:
            resume, value = work.send, (yield awaited)
        except BaseException as error:
            resume, value = work.throw, error


@contextmanager
def _handling_interrupts(handler: Callable[[int, FrameType | None], Any]) -> Iterator[None]:
    is_main = threading.current_thread() is threading.main_thread()
    if not is_main or signal.getsignal(signal.SIGINT) is None:
        yield
        return
    previous = signal.signal(signal.SIGINT, handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)
