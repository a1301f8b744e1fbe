"""A user's function in one stream neither holds up nor ends another, and nothing is left behind."""

import asyncio
import gc
import sys
import threading
from contextlib import suppress
from typing import Annotated

import pytest
from pydantic import AfterValidator

from ipystream import StreamDisplay, compare, display_stream, frames, views
from tests.support.fakes import FakeClock, RecordingView, start_stream

PATIENCE = 30
# The options that call a function, and a last chunk for which they call it.
USES = {
    "fence": (lambda call: {"fences": {"x": call}}, "\n\n```x\nhere\n```\n\nEnd."),
    "filter": (lambda call: {"filters": [call]}, "here"),
    "validator": (
        lambda call: {"schema": list[dict[str, Annotated[str, AfterValidator(call)]]]},
        '[{"a": "here"}, {',
    ),
}


class Blocking:
    def __init__(self):
        self.entered, self.released = threading.Event(), threading.Event()
        self.was_released = True

    def __call__(self, text):
        if "here" in text:
            self.entered.set()
            self.was_released &= self.released.wait(PATIENCE)
        return text


@pytest.mark.parametrize("use", USES)
def test_a_stalled_stream_is_drawn_while_anothers_function_blocks(use):
    block, (options, chunk) = Blocking(), USES[use]

    def stalling(*chunks):
        yield from chunks
        block.released.wait(PATIENCE)

    slow = threading.Thread(target=list, args=[frames(stalling(" ", chunk), **options(block))])
    slow.start()
    assert block.entered.wait(PATIENCE)
    for page in frames(stalling("one ", "two ", "three")):
        if "three" in page:
            block.released.set()
    slow.join()
    assert block.was_released


@pytest.mark.parametrize("use", USES)
def test_a_function_that_blocks_leaves_the_event_loop_free(use):
    block, (options, chunk) = Blocking(), USES[use]

    async def source():
        yield chunk

    async def pages():
        return [page async for page in frames(source(), **options(block))]

    async def cell():
        slow = asyncio.ensure_future(pages())
        await asyncio.to_thread(block.entered.wait, PATIENCE)
        block.released.set()
        await slow

    asyncio.run(cell())
    assert (block.entered.is_set(), block.was_released) == (True, True)


@pytest.mark.parametrize("use", USES)
@pytest.mark.parametrize("error", [SystemExit, KeyboardInterrupt, GeneratorExit, StopIteration])
def test_whatever_a_function_raises_its_stream_ends_and_no_other(use, error):
    options, chunk = USES[use]

    def call(text):
        if "here" in text:
            raise error
        return text

    with suppress(error, RuntimeError):
        list(pages := frames([" ", chunk], **options(call)))
    assert pages.result.status != "streaming"
    results = compare({"bad": [chunk], "good": ["Fine."]}, view="terminal", **options(call))
    assert (results["good"].text, results["good"].status) == ("Fine.", "complete")


def test_a_writer_draws_only_its_own_frames():
    clock = FakeClock()
    shown = [RecordingView(clock), RecordingView(clock)]
    stalled, busy = (start_stream(lambda _, view=view: view, clock) for view in shown)
    stalled.write("a")
    stalled.write("b")
    clock.time += 1
    busy.write("c")
    assert shown[0].frames[-1] == "a"
    clock.advance(0)
    assert [view.frames[-1] for view in shown] == ["ab", "c"]


def test_a_slow_frame_is_not_paid_for_by_other_streams():
    clock = FakeClock()
    shown = [RecordingView(clock, cost=1), RecordingView(clock)]
    slow, quick = (start_stream(lambda _, view=view: view, clock) for view in shown)
    for _ in range(2):
        clock.advance(10)
        slow.write("a")
    quick.write("b")
    assert shown[1].frames[-1] == "b"


@pytest.mark.parametrize("call", [lambda **bad: display_stream("x", **bad), StreamDisplay])
def test_a_bad_option_takes_no_view(monkeypatch, call):
    monkeypatch.setattr(views, "create_view", lambda *_: pytest.fail("a view was taken"))
    with pytest.raises(TypeError, match="schema"):
        call(schema=sys)


def test_a_display_that_is_dropped_is_stopped(monkeypatch):
    view, ended = RecordingView(FakeClock()), threading.Event()
    view.finish = lambda _: ended.set()
    monkeypatch.setattr(views, "create_view", lambda *_: view)
    out = StreamDisplay()
    out.write("so far")
    result = out.result
    del out
    gc.collect()
    assert ended.wait(PATIENCE)
    assert (result.text, result.status) == ("so far", "interrupted")


def test_frames_closes_a_source_that_opens_after_it_was_cancelled():
    block, closed = Blocking(), threading.Event()

    class Source(list):
        close = closed.set

    async def read():
        return [page async for page in frames(lambda: Source(block("here")))]

    async def cell():
        reader = asyncio.ensure_future(read())
        await asyncio.to_thread(block.entered.wait, PATIENCE)
        reader.cancel()
        await asyncio.wait([reader])

    asyncio.run(cell())
    block.released.set()
    assert closed.wait(PATIENCE)


class SelfAwaiting:
    def __await__(self):
        yield from ()
        return self


def test_an_awaitable_that_gives_itself_is_read_or_refused():
    class Response(SelfAwaiting):
        async def __aiter__(self):
            yield "Yes."

    async def ask():
        return Response()

    for source in (Response(), lambda: Response(), ask):
        assert display_stream(source, view="none").result().text == "Yes."
    with pytest.raises(TypeError, match="gives itself"):
        display_stream(SelfAwaiting(), view="none")
