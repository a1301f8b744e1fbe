"""Runs the sources of `compare` and `display_map`, only so many at a time.

Each worker takes one job after another: it reads, retries and scores. A worker is one coroutine,
which runs in one of two ways:

- As a task, if all sources are async or there are no threads.
- Otherwise on a thread of its own, since calling a source function may block. Nothing that it
  awaits then suspends: it blocks instead, and sends what is async to the caller's loop.
"""

from __future__ import annotations

import asyncio
import inspect
import time
from collections import deque
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from contextlib import suppress
from contextvars import copy_context
from dataclasses import dataclass, field, replace
from functools import partial
from threading import Event, RLock, Thread
from typing import TYPE_CHECKING, Any

from ipystream.display.concurrency import (
    HelperThread,
    Loop,
    has_threads,
    keep_running,
    loop_kept_awake,
    running_loop,
    until_done,
)
from ipystream.display.live import LiveStream
from ipystream.display.outcomes import (
    Outcome,
    Results,
    Verdict,
    checked_score,
    error_label,
    field_names,
    judge,
)
from ipystream.display.retries import pause_before_retry
from ipystream.display.running import (
    WAIT_SECONDS,
    Run,
    halt,
    is_async_function,
    is_function,
)
from ipystream.display.shared_view import SharedView
from ipystream.hosts import jupyter
from ipystream.model.ending import Stopped
from ipystream.model.frame import Note
from ipystream.model.options import Options
from ipystream.page.comparison import BatchPage
from ipystream.stream.interrupts import InterruptsDeferred
from ipystream.stream.result import Result

if TYPE_CHECKING:
    from ipystream.recording.cache import AnswerFile

Scorer = Callable[[Any, Result], Any]

_FIRST_CALLS = 10
_MOST_NOTES = 3
_POLL_SECONDS = 0.01
_UNSENT = Verdict("unsent", "Not sent: the run was stopped before its turn")


@dataclass(eq=False)
class _Job:
    """One source, with the run and the verdict of its newest attempt."""

    source: object
    cache: AnswerFile | None
    outcome: Outcome = field(init=False)
    run: Run | None = None  # made when it is first needed, and never for a finished `Result`
    verdict: Verdict | None = None

    @property
    def needs_loop(self) -> bool:
        return self.run.needs_loop if self.run else is_async_function(self.source)


class Batch:
    """Fills `results`: `add` each source, and then call `run`.

    `is_map` is for `display_map`, whose calls are all alike: if the first ten raise, it gives up.
    """

    def __init__(
        self,
        results: Results,
        options: Options,
        view: str,
        score: Scorer | None,
        retries: int = 0,
        is_map: bool = False,
    ) -> None:
        if score is not None and not callable(score):
            raise TypeError(f"score must be a function of a key and a Result, not {score!r}")
        self._options = options
        self._view = SharedView(view, options)
        self._score = score
        self._retries = retries
        self._is_map = is_map
        self._results = results
        self._outcomes: list[Outcome] = []
        self._context = copy_context()
        self._lock = RLock()
        self._queue: deque[_Job] = deque()
        self._active: set[_Job] = set()
        self._unsettled = 0
        self._notes: dict[Note, None] = {}
        # Those of the first calls that have not ended. It is emptied when one does not raise.
        self._first_calls: set[_Job] = set()
        self._first_error: BaseException | None = None
        self._failure: BaseException | None = None  # what is to be raised to the caller
        self._cause: BaseException | None = None  # what halted the batch
        self._uses_tasks = self._is_awaited = False
        self._loop: Future[Loop | None] = Future()
        self._halted = Event()
        self._wake_caller = Event()  # all have ended, or a worker needs the event loop
        self._done: Future[None] = Future()

    def add(self, source: object, cache: AnswerFile | None, **placing: Any) -> Outcome:
        """Check a source, and look it up in the cache. `placing` are fields of its outcome."""
        job = _Job(source, cache)
        result = source if isinstance(source, Result) else partial(self._result_of, job)
        job.outcome = outcome = Outcome(newest=result, **placing)
        # Making the first run checks the options. Those of later functions wait for their turn,
        # as thousands of waiting streams would keep the garbage collector busy.
        can_wait = self._queue and not cache and is_function(source)
        if not (isinstance(source, Result) or can_wait):
            run = self._renew(job, self._new_run(job))
            outcome.is_cached = run.stream.is_cached if cache else None
        self._outcomes.append(outcome)
        self._queue.append(job)
        return outcome

    def run(self, concurrency: int) -> None:
        """Read the sources. This blocks until all have ended, unless the running loop is needed."""
        __tracebackhide__ = True
        results, self._unsettled = self._results, len(self._queue)
        results._batch, results._outcomes = self, self._outcomes
        results._options = replace(self._options, filters=(), adapter=None)
        results._field_names, results._has_scores = field_names(self._options), bool(self._score)
        results._shown_in = [jupyter.request_id()] if self._view.is_visible else []
        # What is cached comes first, so that no interrupt or failure leaves it out.
        self._queue = deque(sorted(self._queue, key=lambda job: not job.outcome.is_cached))
        first = [job for job in self._queue if not job.outcome.is_cached][:_FIRST_CALLS]
        if self._is_map and len(first) == _FIRST_CALLS:
            self._first_calls = set(first)
        try:
            self._view.start(BatchPage(self._outcomes, self._options, results._field_names))
            if not self._queue:
                self._finish()
            self._start(min(concurrency, len(self._queue)))
        except BaseException as error:
            self._give_up(error)
            raise

    async def wait(self) -> None:
        """Wait until all have ended. Cancelling this ends them."""
        __tracebackhide__ = True
        with self._lock:
            self._is_awaited = True
            for job in self._active:
                if job.run:
                    job.run.is_awaited = True
        with loop_kept_awake():
            try:
                await until_done(self._done)
            except asyncio.CancelledError as cancellation:
                self._give_up(cancellation)
                await until_done(self._done)
                raise
        self._done.result()

    # Starting and stopping

    def _new_run(self, job: _Job) -> Run:
        make_view = partial(self._view.view_of, job.outcome)
        return Run.of(job.source, self._options, make_view, job.cache)

    def _renew(self, job: _Job, run: Run) -> Run:
        job.run, job.verdict, job.outcome.newest = run, None, run.stream.result
        return run

    def _result_of(self, job: _Job) -> Result:
        """Return the result of a job that may have no run yet."""
        with self._lock:
            if job.run is None:
                run = self._renew(job, self._new_run(job))
                if self._cause:
                    run.stream.end(self._cause)
            return job.outcome.result

    def _start(self, workers: int) -> None:
        __tracebackhide__ = True
        are_async = [job.needs_loop for job in self._queue]
        needs_loop = any(are_async) or is_async_function(self._score)
        self._uses_tasks = all(are_async) or not has_threads()
        if not self._uses_tasks:
            with InterruptsDeferred():
                for _ in range(workers):
                    Thread(target=self._work_on_thread, name="ipystream", daemon=True).start()
            while not (needs_loop or self._wake_caller.wait(WAIT_SECONDS)):
                pass
        if self._done.done():
            self._done.result()
        elif running_loop():
            self._use_running_loop(workers)
            # No click reaches a cell that blocks, so only now is there a Stop button.
            self._view.offer_stop(partial(self._halt, Stopped()))
        else:
            asyncio.run(self._finish_on_new_loop(workers))

    def _use_running_loop(self, workers: int) -> None:
        with self._lock:
            if not self._loop.done():
                self._loop.set_result(asyncio.get_running_loop())
        for _ in range(workers if self._uses_tasks else 0):
            keep_running(self._work())

    async def _finish_on_new_loop(self, workers: int) -> None:
        self._use_running_loop(workers)
        await self.wait()

    def _find_loop(self) -> Loop | None:
        """Make the caller stop blocking, and wait for its loop. After a halt there may be none."""
        self._wake_caller.set()
        return self._loop.result()

    def _give_up(self, error: BaseException) -> None:
        """Halt for an error in the caller, and leave the results where the user can find them."""
        error.results = self._results  # type: ignore[attr-defined]
        try:
            self._halt(error)
        finally:
            LiveStream.newest = self._results

    def _halt(self, cause: BaseException) -> None:
        """End every stream now, and start no more."""
        with self._lock:
            self._cause = self._cause or cause
            self._halted.set()
            unread, active = list(self._queue), list(self._active)
            self._queue.clear()
            if not self._loop.done():
                self._loop.set_result(None)
        try:
            halt([job.run for job in active if job.run], cause)
        finally:
            for job in unread:
                if job.run:
                    job.run.stream.end(cause)
                    job.run.discard()
                self._settle(job, None if isinstance(job.source, Result) else _UNSENT)
            for job in active:
                if job.run:
                    job.run.done.add_done_callback(partial(self._settle_halted, job))
                else:
                    self._settle(job)

    def _settle_halted(self, job: _Job, _: object) -> None:
        self._settle(job, job.verdict)

    def _finish(self) -> None:
        try:
            if self._is_map or self._halted.is_set():
                LiveStream.newest = self._results
            self._results._notes = notes = list(self._notes)[:_MOST_NOTES]
            self._context.copy().run(self._view.finish, self._outcomes, notes)
            if self._failure:
                self._failure.results = self._results  # type: ignore[attr-defined]
                raise self._failure
            self._done.set_result(None)
        except BaseException as error:
            self._done.set_exception(error)
        finally:
            self._wake_caller.set()

    # A worker

    def _work_on_thread(self) -> None:
        """One `send` runs the worker to its end, since on a thread it never suspends."""
        with suppress(StopIteration):
            self._context.copy().run(self._work().send, None)

    async def _work(self) -> None:
        has_user_code = self._score is not None or self._options.schema is not None
        helper = HelperThread(self._uses_tasks and has_user_code)
        try:
            while self._queue:
                if job := self._take_next():
                    await self._do(job, helper)
                else:
                    await self._pause(_POLL_SECONDS)
        except BaseException as error:  # the caller would otherwise wait for ever
            self._failure = self._failure or error
            self._halt(error)
        finally:
            helper.close()

    def _take_next(self) -> _Job | None:
        with self._lock:
            # Once one of the first calls has raised, the later ones wait to see if all of them do.
            is_in_doubt = self._first_calls and self._first_error
            if not self._queue or (is_in_doubt and self._queue[0] not in self._first_calls):
                return None
            job = self._queue[0]
            if not (job.run or isinstance(job.source, Result)):
                self._renew(job, self._new_run(job))
            self._queue.popleft()
            job.outcome.attempts = 1
            self._active.add(job)
            return job

    async def _do(self, job: _Job, helper: HelperThread) -> None:
        outcome = job.outcome
        while True:
            if run := job.run:
                self._show(job, "streaming")
                await self._read(run)
            verdict = job.verdict = await helper.call(self._judge, job)
            pause = None
            if outcome.attempts <= self._retries and verdict.state != "complete":
                is_invalid, attempts = verdict.is_invalid, outcome.attempts
                pause = pause_before_retry(outcome.result, is_invalid=is_invalid, attempts=attempts)
            if pause is None or not await self._retry_after(job, pause):
                break
        scores_cut_answers = self._options.schema is None and not self._is_map
        scored_states = ("complete", "truncated") if scores_cut_answers else ("complete",)
        if self._score and verdict.state in scored_states and not self._halted.is_set():
            verdict = await self._scored(outcome, verdict, helper)
        have_all_raised = self._note_first_call(job)
        await helper.call(self._settle, job, verdict)
        if have_all_raised:
            self._halt(Stopped())

    def _note_first_call(self, job: _Job) -> bool:
        """Say whether this was the last of the first calls, and all of them have raised."""
        result = job.outcome.result
        with self._lock:
            if job not in self._first_calls:
                return False
            if result.status != "failed":
                self._first_calls.clear()
                return False
            self._first_error = self._first_error or result.error
            if len(self._first_calls) > 1:
                self._first_calls.remove(job)
                return False
            self._failure = self._first_error
            return True

    async def _read(self, run: Run) -> None:
        run.is_awaited = self._is_awaited
        if self._uses_tasks:
            run.start(can_stop=False)
            await until_done(run.done)
        else:
            self._context.copy().run(run.work, self._find_loop)
            run.done.result()

    def _judge(self, job: _Job) -> Verdict:
        verdict = judge(job.outcome.result, self._options, reads_json=self._is_map)
        if job.run and job.run.error and not verdict.error:  # as when the cache cannot be written
            verdict = verdict._replace(error=error_label(self._options, job.run.error))
        return verdict

    async def _retry_after(self, job: _Job, seconds: float) -> bool:
        self._show(job, "retrying", job.verdict and job.verdict.error)
        await self._pause(seconds)
        run = self._new_run(job)
        with self._lock:
            if self._halted.is_set():
                return False
            job.outcome.count_attempt()
            self._renew(job, run)
            job.outcome.attempts += 1
            return True

    async def _pause(self, seconds: float) -> None:
        if self._uses_tasks:
            deadline = time.monotonic() + seconds
            while (left := deadline - time.monotonic()) > 0 and not self._halted.is_set():
                await asyncio.sleep(min(left, WAIT_SECONDS))
        else:
            self._halted.wait(seconds)

    async def _scored(self, outcome: Outcome, verdict: Verdict, helper: HelperThread) -> Verdict:
        assert self._score
        try:
            value = await helper.call(self._score, outcome.key, outcome.result)
            if inspect.isawaitable(value):
                value = await self._awaited(value)
            return verdict._replace(score=checked_score(value))
        except BaseException as error:
            return verdict._replace(error=f"score= raised {error_label(self._options, error)}")

    async def _awaited(self, value: Awaitable[Any]) -> Any:
        if self._uses_tasks:
            return await value
        if loop := self._find_loop():
            return asyncio.run_coroutine_threadsafe(asyncio.wait_for(value, None), loop).result()
        return None

    def _show(self, job: _Job, state: str, error: str | None = None) -> None:
        with self._lock:
            if job not in self._active:
                return
            job.outcome.state, job.outcome.error = state, error
            self._view.update(job.outcome)

    def _settle(self, job: _Job, verdict: Verdict | None = None) -> None:
        """Fix a job's outcome. Its worker and `_halt` may both get here, and the first counts."""
        verdict = verdict or self._judge(job)
        with self._lock:
            if job.outcome.has_ended:
                return
            self._active.discard(job)
            job.outcome.end(verdict)
            if job.cache:
                self._notes.update(dict.fromkeys(filter(_is_worth_showing, job.cache.notes)))
        self._view.update(job.outcome)
        with self._lock:
            self._unsettled -= 1
            if self._unsettled:
                return
        self._finish()


def _is_worth_showing(note: Note) -> bool:
    """Say whether a cache's note on one answer tells more than the header's count."""
    return not note.label.startswith("From the cache") or "Not compared" in note.label
