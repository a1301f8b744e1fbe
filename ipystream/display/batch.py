"""Reads many sources into their streams, only so many at a time.

Each worker takes one job after another. Its code is a coroutine, so that it can be a task when all
sources are async. Otherwise it is a thread, since calling a function may block, and then nothing
that it awaits ever suspends. If the function's stream is async, that goes to the caller's loop.
"""

from __future__ import annotations

import asyncio
import threading
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from contextlib import suppress
from contextvars import copy_context
from functools import partial

from ipystream.display.interrupts import loop_kept_awake
from ipystream.display.running import (
    WAIT_SECONDS,
    Loop,
    Run,
    halt,
    has_threads,
    keep_running,
    running_loop,
    until_done,
)
from ipystream.stream.interrupts import InterruptsDeferred


class Batch:
    """`on_end` is called once, when the last stream has ended."""

    def __init__(self, runs: Iterable[Run], concurrency: int, on_end: Callable[[], None]) -> None:
        self._queue = deque(runs)
        self._unfinished = set(self._queue)
        self._workers = min(concurrency, len(self._queue))
        self._on_end = on_end
        self._context = copy_context()
        self._lock = threading.RLock()
        self._active: set[Run] = set()
        self._loop: Future[Loop | None] = Future()
        self._has_news = threading.Event()
        self._is_awaited = False
        self._done: Future[None] = Future()

    def run(self) -> bool:
        """Start, and block unless the running loop is needed. Say whether all have ended."""
        __tracebackhide__ = True
        are_async = [run.needs_loop for run in self._queue]
        uses_tasks = all(are_async) or not has_threads()
        if not uses_tasks:
            with InterruptsDeferred():
                for _ in range(self._workers):
                    threading.Thread(target=self._work_here, name="ipystream", daemon=True).start()
            while not (any(are_async) or self._has_news.wait(WAIT_SECONDS)):
                pass
        if not self._done.done():
            if running_loop():
                self._use_running_loop(uses_tasks)
                return False
            asyncio.run(self._finish_on_new_loop(uses_tasks))
        self._done.result()
        return True

    async def wait(self) -> None:
        """Wait until all have ended. Cancelling this ends them."""
        __tracebackhide__ = True
        with self._lock:
            self._is_awaited = True
            for run in self._active:
                run.is_awaited = True
        with loop_kept_awake():
            try:
                await until_done(self._done)
            except asyncio.CancelledError as cancellation:
                self.halt(cancellation)
                await until_done(self._done)
                raise
        self._done.result()

    def halt(self, cause: BaseException) -> None:
        """End every stream now, and start no more."""
        with self._lock:
            unread, active = list(self._queue), list(self._active)
            self._queue.clear()
            if not self._loop.done():
                self._loop.set_result(None)
        try:
            halt(active, cause)
        finally:
            for run in unread:
                run.stream.end(cause)
                run.discard()
                self._note_end(run)
            for run in active:
                run.done.add_done_callback(partial(self._note_end, run))

    def _use_running_loop(self, uses_tasks: bool) -> None:
        with self._lock:
            if not self._loop.done():
                self._loop.set_result(asyncio.get_running_loop())
        for _ in range(self._workers * uses_tasks):
            keep_running(self._work(is_task=True))

    async def _finish_on_new_loop(self, uses_tasks: bool) -> None:
        self._use_running_loop(uses_tasks)
        await self.wait()

    def _find_loop(self) -> Loop | None:
        self._has_news.set()
        return self._loop.result()

    def _work_here(self) -> None:
        with suppress(StopIteration):
            self._work(is_task=False).send(None)

    async def _work(self, *, is_task: bool) -> None:
        while run := self._take_next():
            if is_task:
                run.start(can_stop=False)
                await until_done(run.done)
            else:
                self._context.copy().run(run.work, self._find_loop)
                run.done.result()
            self._note_end(run)

    def _take_next(self) -> Run | None:
        with self._lock:
            if not self._queue:
                return None
            run = self._queue.popleft()
            run.is_awaited = self._is_awaited
            self._active.add(run)
            return run

    def _note_end(self, run: Run, *_: object) -> None:
        with self._lock:
            if run not in self._unfinished:
                return
            self._unfinished.remove(run)
            self._active.discard(run)
            if self._unfinished:
                return
        try:
            self._context.copy().run(self._on_end)
            self._done.set_result(None)
        except BaseException as error:
            self._done.set_exception(error)
        finally:
            self._has_news.set()
