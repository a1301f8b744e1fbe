import logging
import signal
import threading

import pytest

from ipystream import Reasoning
from ipystream.display.scheduler import Clock, Scheduler
from tests.support.fakes import FakeClock, RecordingView, play, start_stream


def started(cost=0.0, size=0, **options):
    clock = FakeClock()
    view = RecordingView(clock, cost, size)
    return start_stream(lambda _: view, clock, **options), view, clock


def test_a_waiting_frame_comes_first_and_the_first_chunk_shows_at_once():
    stream, view, _ = started()
    stream.write("")
    stream.write("Hello")
    assert (view.frames[0], view.frames[-1]) == ("", "Hello")


def test_an_alarm_shows_what_a_stalled_source_has_sent():
    stream, view, clock = started()
    stream.write("one")
    stream.write(" two")
    clock.advance(0.04)
    assert view.frames[-1] == "one"
    clock.advance(0.02)
    assert (view.frames[-1], clock.alarm) == ("one two", None)


@pytest.mark.parametrize(
    ("cost", "size", "frames"),
    [(0, 0, range(95, 103)), (0.1, 0, range(10, 20)), (0, 60_000, range(9, 13))],
)
def test_frames_come_every_50_ms_unless_they_are_slow_or_large(cost, size, frames):
    stream, view, clock = started(cost, size, format="text")
    play(stream, clock, ["x"] * 5000, seconds=5)
    assert len(view.frames) in frames


def test_ending_cancels_the_alarm_and_only_the_first_ending_counts():
    stream, view, clock = started()
    stream.write("one")
    stream.write(" two")
    stream.end()
    stream.end(ValueError())
    assert (clock.alarm, view.ending.status, stream.write("late")) == (None, "complete", False)


def test_metrics_time_each_phase():
    stream, view, clock = started()
    for pause, chunk in [(1, ""), (1, Reasoning("hmm")), (4, "Yes")]:
        clock.advance(pause)
        stream.write(chunk)
    clock.advance(1)
    stream.end()
    metrics = stream.result.metrics
    times = metrics.time_to_first_chunk, metrics.time_to_reasoning, metrics.time_to_content
    assert (*times, metrics.duration) == (1, 2, 6, 7)
    assert (metrics.chunks, metrics.characters, metrics.strategy) == (3, 6, "field")
    assert (metrics.frames, view.ending.parts[0].seconds) == (4, 4)


@pytest.mark.parametrize(
    ("wait", "model", "seconds"),
    [(True, "deepseek-chat", 3), (True, "llava", 2), (True, None, 2.5), (0.5, "llava", 0.5)],
)
def test_waiting_for_thinking_times_out(wait, model, seconds):
    stream, view, clock = started(wait_for_thinking=wait, model=model)
    stream.write("Just words")
    clock.advance(seconds - 0.06)
    assert view.frames == [""]
    clock.advance(0.12)
    assert (view.frames[-1], stream.result.metrics.strategy) == ("Just words", "timeout")


@pytest.mark.parametrize("chunk", ["</think>Yes", "word " * 20_000])
def test_a_marker_or_too_much_text_ends_the_wait(chunk):
    stream, view, clock = started(wait_for_thinking=True)
    stream.write("Hmm ")
    clock.advance(0.1)
    stream.write(chunk)
    assert "Hmm" in view.frames[-1]


def test_a_late_marker_still_makes_the_split():
    stream, _, clock = started(wait_for_thinking=1)
    play(stream, clock, ["Hmm", "</think>Yes"], seconds=10)
    stream.end()
    result = stream.result
    assert (result.reasoning, result.text, result.metrics.strategy) == ("Hmm", "Yes", "marker")


def test_the_log_has_the_course_of_a_stream_and_none_of_its_content(caplog):
    caplog.set_level(logging.DEBUG, "ipystream")
    stream, _, clock = started(wait_for_thinking=1)
    play(stream, clock, ["<thi", "nk>private", "</think>private"], seconds=6)
    stream.end(OSError("private"))
    steps = [record.message.split()[0].strip(",:") for record in caplog.records]
    assert steps == ["start", "first", "timeout", "reasoning", "content", "error", "end"]
    assert "private" not in caplog.text


@pytest.mark.skipif(
    threading.current_thread() is not threading.main_thread(), reason="signals need the main thread"
)
def test_an_interrupt_waits_for_the_frame_to_be_drawn():
    stream, view, _ = started()
    draw = view.draw
    view.draw = lambda frame: signal.raise_signal(signal.SIGINT) or draw(frame)
    with pytest.raises(KeyboardInterrupt):
        stream.write("whole")
    assert view.frames[-1] == "whole"
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


def test_a_stream_works_where_there_are_no_threads(monkeypatch):
    def refuse(thread):
        raise RuntimeError("can't start new thread")

    monkeypatch.setattr(threading.Thread, "start", refuse)
    clock = Clock()
    clock.now, clock.scheduler = FakeClock().now, Scheduler(clock)
    view = RecordingView(FakeClock())
    stream = start_stream(lambda _: view, clock)
    stream.write("one")
    stream.write(" two")
    clock.now = lambda: 1
    stream.write(" three")
    stream.end()
    assert view.frames[-1] == "one two three"
