import _thread
import asyncio
import threading

import pytest

from ipystream import Running, compare, display_stream, last_result
from ipystream.display.concurrency import has_threads


class Stalling:
    """An async source that sends one chunk, and then waits for ever."""

    def __init__(self):
        self.sent, self.closed = asyncio.Event(), False

    def __aiter__(self):
        return self

    async def __anext__(self):
        if self.sent.is_set():
            await asyncio.Event().wait()
        self.sent.set()
        return "so far"

    async def aclose(self):
        await asyncio.sleep(0)
        self.closed = True


async def chunks(*items):
    for item in items:
        await asyncio.sleep(0)
        if isinstance(item, Exception):
            raise item
        yield item


def failing():
    yield "kept"
    raise OSError("gone")


def on_a_loop(test):
    return lambda: asyncio.run(asyncio.wait_for(test(), 30))


def test_with_no_loop_an_async_source_runs_to_the_end_first():
    running = display_stream(chunks("a", "b"), view="none")
    assert isinstance(running, Running)
    assert running.result(0).text == "ab"
    with pytest.raises(OSError, match="gone"):
        display_stream(chunks("a", OSError("gone")), view="none")


@on_a_loop
async def test_two_streams_at_once_do_not_mix():
    runs = [display_stream(chunks(*letter * 50), view="none") for letter in "ab"]
    assert [result.text for result in await asyncio.gather(*runs)] == ["a" * 50, "b" * 50]


@on_a_loop
async def test_awaiting_raises_the_sources_error():
    with pytest.raises(OSError, match="gone"):
        await display_stream(chunks("kept", OSError("gone")), view="none")
    assert (last_result().text, last_result().status) == ("kept", "failed")


@on_a_loop
async def test_stop_keeps_what_arrived_and_closes_the_source():
    source = Stalling()
    running = display_stream(source, view="none")
    await source.sent.wait()
    with pytest.raises(RuntimeError, match="use `await`"):
        running.result()
    running.stop()
    running.stop()
    result = await running
    assert (result.text, result.status, result.error) == ("so far", "interrupted", None)
    assert source.closed


@on_a_loop
async def test_a_stream_stopped_before_it_began_closes_its_source():
    source = Stalling()
    running = display_stream(source, view="none")
    running.stop()
    assert ((await running).text, source.closed) == ("", True)


@on_a_loop
async def test_cancelling_the_wait_ends_the_stream_and_goes_on():
    source = Stalling()
    waiter = asyncio.ensure_future(display_stream(source, view="none"))
    await source.sent.wait()
    await asyncio.sleep(0)
    waiter.cancel()
    with pytest.raises(asyncio.CancelledError):
        await waiter
    assert (last_result().text, last_result().status, source.closed) == (
        "so far",
        "interrupted",
        True,
    )


@on_a_loop
async def test_a_source_that_never_waits_can_still_be_stopped():
    async def greedy():
        while True:
            yield ""

    running = display_stream(greedy(), view="none")
    await asyncio.sleep(0)
    running.stop()
    assert (await running).status == "interrupted"


@on_a_loop
async def test_a_background_stream_can_be_awaited():
    assert (await display_stream(iter("abc"), view="none", background=True)).text == "abc"


def test_a_background_error_is_raised_by_result():
    running = display_stream(failing(), view="none", background=True)
    with pytest.raises(OSError, match="gone"):
        running.result(30)


def test_a_blocked_background_stream_stops_now_and_closes_when_it_wakes():
    blocked, wake, closed = threading.Event(), threading.Event(), threading.Event()

    def source():
        try:
            yield "so far"
            blocked.set()
            wake.wait(30)
            yield " too late"
        finally:
            closed.set()

    running = display_stream(source(), view="none", background=True)
    assert blocked.wait(30)
    with pytest.raises(TimeoutError):
        running.result(0)
    running.stop()
    assert running.result(0).status == "interrupted"
    wake.set()
    assert closed.wait(30)
    assert running.result().text == "so far"


def test_partial_neither_waits_nor_raises():
    sent, wake = threading.Event(), threading.Event()

    def source():
        yield "so far"
        sent.set()
        wake.wait(30)
        raise OSError("gone")

    running = display_stream(source(), view="none", background=True)
    assert sent.wait(30)
    assert (running.partial.text, running.partial.status) == ("so far", "streaming")
    wake.set()
    with pytest.raises(OSError, match="gone"):
        running.result(30)
    assert (running.partial.text, running.partial.status) == ("so far", "failed")


def test_an_interrupt_that_wakes_no_wait_still_ends_it():
    """`interrupt_main` only sets a flag, which is all that an interrupt does on Windows."""
    wake, woke = threading.Event(), threading.Event()

    def source():
        yield "so far"
        threading.Timer(0.05, _thread.interrupt_main).start()
        wake.wait(10)
        woke.set()

    with pytest.raises(KeyboardInterrupt):
        display_stream(source(), view="none", background=True).result()
    assert (last_result().status, woke.is_set()) == ("interrupted", False)
    wake.set()


def refuse_to_start(thread):
    raise RuntimeError("can't start new thread")


def test_with_no_threads_and_no_loop_the_background_is_refused_by_name(monkeypatch):
    assert has_threads()
    monkeypatch.setattr(threading.Thread, "start", refuse_to_start)
    source = iter("abc")
    with pytest.raises(RuntimeError, match="background=True"):
        display_stream(source, view="none", background=True)
    assert (has_threads(), last_result().status, list(source)) == (False, "failed", list("abc"))


def test_with_no_threads_a_sync_source_runs_on_the_loop(monkeypatch):
    async def run():
        return await display_stream(iter("abc"), view="none", background=True)

    monkeypatch.setattr(threading.Thread, "start", refuse_to_start)
    assert asyncio.run(run()).text == "abc"


def test_compared_sources_run_at_once_and_a_failure_stops_no_other():
    meeting = threading.Barrier(2, timeout=30)

    def source(text):
        meeting.wait()
        yield text

    results = compare({"a": source("one"), "bad": failing(), "b": source("two")}, view="none")
    assert {name: (result.text, result.status) for name, result in results.items()} == {
        "a": ("one", "complete"),
        "bad": ("kept", "failed"),
        "b": ("two", "complete"),
    }


@on_a_loop
async def test_compare_mixes_sync_and_async_sources():
    results = await compare({"a": chunks("x", OSError()), "b": ["y"]}, view="none")
    assert [(r.text, r.status) for r in results.values()] == [("x", "failed"), ("y", "complete")]


@on_a_loop
async def test_cancelling_a_comparison_ends_every_stream():
    sources = {"a": Stalling(), "b": Stalling()}
    results = compare(sources, view="none")
    waiter = asyncio.ensure_future(results)
    await sources["b"].sent.wait()
    await asyncio.sleep(0)
    waiter.cancel()
    with pytest.raises(asyncio.CancelledError):
        await waiter
    assert [result.status for result in results.values()] == ["interrupted"] * 2
    assert [source.closed for source in sources.values()] == [True, True]


def test_compare_in_a_script_prints_each_result(capsys):
    assert compare({"a": chunks("one"), "b": "two"})["a"].text == "one"
    assert capsys.readouterr().out == "== a ==\none\n== b ==\ntwo\n"


def test_compare_needs_named_sources():
    with pytest.raises(TypeError, match="not list"):
        compare(["one", "two"])


@on_a_loop
async def test_a_source_that_cancels_itself_stops_no_other():
    async def quitter():
        raise asyncio.CancelledError
        yield

    results = await compare({"a": quitter(), "b": chunks(*"one")}, view="none")
    assert [result.status for result in results.values()] == ["interrupted", "complete"]
