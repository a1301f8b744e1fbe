"""Reads many sources into their streams, only so many at a time.

A source that is a function is called on a thread of its own, as the call may block. Only then is it
known whether its stream is async, and so needs the caller's event loop.
"""

from __future__ import annotations

import asyncio
import threading
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from contextlib import suppress
from contextvars import copy_context
from typing import NamedTuple

from ipystream.display.interrupts import loop_kept_awake
from ipystream.display.live import LiveStream
from ipystream.display.opening import is_async_function, is_function, opened
from ipystream.display.running import WAIT_SECONDS, Running, halt, has_threads, start_running
from ipystream.stream.interrupts import InterruptsDeferred
from ipystream.transport import close_unread, is_async


class Job(NamedTuple):
    stream: LiveStream
    source: object


class Batch:
    """`on_end` is called once, when the last stream has ended."""

    def __init__(self, jobs: Iterable[Job], concurrency: int, on_end: Callable[[], None]) -> None:
        self._queue = deque(jobs)
        self._unfinished = {job.stream for job in self._queue}
        self._concurrency = concurrency
        self._is_starting = False
        self._on_end = on_end
        self._context = copy_context()
        self._has_threads = has_threads()
        self._lock = threading.RLock()
        self._runs: list[Running] = []
        self._loop: asyncio.AbstractEventLoop | None = None
        self._awaiting_loop: list[Job] = []
        self._has_news = threading.Event()
        self.done: Future[None] = Future()

    def start(self) -> None:
        with InterruptsDeferred():
            self._start_more()

    def wait(self) -> None:
        """Block until all have ended, or one of them needs an event loop."""
        while not self._has_news.wait(WAIT_SECONDS):
            pass

    def use_running_loop(self) -> None:
        with self._lock:
            self._loop = asyncio.get_running_loop()
            jobs, self._awaiting_loop = self._awaiting_loop, []
        for job in jobs:
            self._read(job)

    async def ended(self) -> None:
        with loop_kept_awake():
            for run in self._runs:
                run._is_awaited = True
            await asyncio.shield(asyncio.wrap_future(self.done))

    def halt(self, cause: BaseException) -> None:
        """End every stream now, and start no more."""
        with self._lock:
            unread = [*self._queue, *self._awaiting_loop]
            self._queue.clear()
            self._awaiting_loop.clear()
            runs = [run for run in self._runs if not run._done.done()]
            others = self._unfinished - {run._stream for run in runs}
        for stream in others:
            stream.end(cause)
        halt(runs, cause)
        for job in unread:
            _close(job.source)
        for stream in others:
            self._note_end(stream)

    def _start_more(self) -> None:
        """Start jobs while there is room. A job may end at once, so this must not recurse."""
        with self._lock:
            if self._is_starting:
                return
            self._is_starting = True
        while job := self._take_next():
            self._start(job)

    def _take_next(self) -> Job | None:
        with self._lock:
            running = len(self._unfinished) - len(self._queue)
            self._is_starting = bool(self._queue) and running < self._concurrency
            return self._queue.popleft() if self._is_starting else None

    def _start(self, job: Job) -> None:
        if self._has_threads and is_function(job.source) and not is_async_function(job.source):
            target = self._context.copy().run
            threading.Thread(
                target=target, args=(self._open, job), name="ipystream", daemon=True
            ).start()
        else:
            self._open(job)

    def _open(self, job: Job) -> None:
        try:
            job.stream.start()
            if job.stream.has_ended:
                return
            job = Job(job.stream, opened(job.source))
        except BaseException as error:
            self._fail(job.stream, error)
            return
        with self._lock:
            loop = self._loop
            if is_async(job.source) and loop is None and not job.stream.has_ended:
                self._awaiting_loop.append(job)
                self._has_news.set()
                return
        if is_async(job.source) and loop:
            loop.call_soon_threadsafe(self._read, job, context=self._context.copy())
        else:
            self._read(job)

    def _read(self, job: Job) -> None:
        with self._lock:  # so that `halt` finds either the stream or its run
            if job.stream.has_ended:
                _close(job.source)
                return
            try:
                run = start_running(job.stream, job.source, can_stop=False)
            except Exception as error:
                self._fail(job.stream, error)
                return
            self._runs.append(run)
        run._when_done(lambda: self._note_end(job.stream))

    def _fail(self, stream: LiveStream, error: BaseException) -> None:
        stream.end(error)
        self._note_end(stream)

    def _note_end(self, stream: LiveStream) -> None:
        with self._lock:
            if stream not in self._unfinished:
                return
            self._unfinished.remove(stream)
            is_last = not self._unfinished
        if not is_last:
            self._start_more()
            return
        try:
            self._on_end()
            self.done.set_result(None)
        except BaseException as error:
            self.done.set_exception(error)
        finally:
            self._has_news.set()


def _close(source: object) -> None:
    with suppress(Exception):
        close_unread(source)
