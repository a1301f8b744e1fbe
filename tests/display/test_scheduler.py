import asyncio
import threading

import pytest

from ipystream import LimitError
from ipystream.display.scheduler import Clock, Scheduler
from tests.support.fakes import FakeClock, RecordingView, start_stream


def many(clock, count, **cost):
    views = [RecordingView(FakeClock(), **cost) for _ in range(count)]
    return [start_stream(lambda _, view=view: view, clock, format="text") for view in views], views


def real_clock():
    clock = Clock()
    clock.scheduler = Scheduler(clock)
    return clock


@pytest.mark.parametrize(("size", "most_frames"), [(0, 700), (6_000, 110)])
def test_all_streams_share_one_budget_fairly(size, most_frames):
    clock = FakeClock()
    streams, views = many(clock, 32, size=size)
    for _ in range(100):
        for stream in streams:
            stream.write("x")
        clock.advance(0.05)
    counts = [len(view.frames) - 1 for view in views]
    assert 0.8 * most_frames < sum(counts) <= most_frames
    assert max(counts) - min(counts) <= 1
    clock.advance(5)
    assert {view.frames[-1] for view in views} == {"x" * 100}


def test_one_thread_draws_for_all_and_ends_with_the_last_stream():
    before = set(threading.enumerate())
    streams, _ = many(real_clock(), 20)
    threads = set()
    for stream in streams * 3:
        stream.write("x")
        threads |= set(threading.enumerate()) - before
    for stream in streams:
        stream.end()
    assert [thread.is_alive() for thread in threads] == [False]


def test_without_threads_the_event_loop_shows_what_a_stalled_source_has_sent(monkeypatch):
    def refuse(thread):
        raise RuntimeError("can't start new thread")

    async def stall():
        (stream,), (view,) = many(real_clock(), 1)
        stream.write("one")
        stream.write(" two")
        while view.frames[-1] != "one two":
            await asyncio.sleep(0.01)
        stream.end()
        return view.ending.status

    monkeypatch.setattr(threading.Thread, "start", refuse)
    assert asyncio.run(asyncio.wait_for(stall(), 30)) == "complete"


@pytest.mark.parametrize("next_call", [lambda s: s.write("more"), lambda s: s.end()])
def test_a_limit_that_the_alarm_meets_ends_the_stream_and_reaches_the_writer(next_call):
    clock = FakeClock()
    view = RecordingView(clock)
    stream = start_stream(lambda _: view, clock, max_parts=2)
    stream.write("a")
    stream.write("a")
    stream.write("<think>b</think>c")
    clock.advance(1)
    assert (view.ending.status, stream.result.raw) == ("truncated", "aa<think>b</think>c")
    with pytest.raises(LimitError, match="max_parts"):
        next_call(stream)


def test_a_view_that_fails_ends_its_own_stream_only():
    clock = FakeClock()
    (broken, sound), views = many(clock, 2)
    for stream in (broken, sound) * 2:
        stream.write("x")
    views[0].draw = lambda _: 1 / 0
    clock.advance(1)
    assert (broken.result.status, views[1].frames[-1]) == ("failed", "xx")
    with pytest.raises(ZeroDivisionError):
        broken.write("x")
