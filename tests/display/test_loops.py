"""`watch` and `frames`."""

import asyncio
import threading

import pytest

from ipystream import Reasoning, ToolCall, frames, watch
from tests.support import wire
from tests.support.visible import text_of


class Endless:
    closed = False

    def sync(self):
        try:
            while True:
                yield "word "
                threading.Event().wait(0.005)
        finally:
            self.closed = True

    async def on_loop(self):
        try:
            while True:
                yield "word "
                await asyncio.sleep(0.005)
        finally:
            self.closed = True


def failing():
    yield "Half **bo"
    raise OSError("gone")


async def collect(items):
    return [item async for item in items]


@pytest.mark.parametrize("read", [list, lambda items: asyncio.run(collect(items))])
@pytest.mark.parametrize(
    "make", [wire.STREAMS["chat"], lambda e: wire.events_on_the_wire("chat", e)]
)
def test_watch_passes_on_the_very_chunks(read, make):
    chunks = list(make("tools"))
    watched = watch(iter(chunks), view="none")
    assert list(map(id, read(watched))) == list(map(id, chunks))
    wire.assert_told(watched.result)
    with pytest.raises(RuntimeError, match="read already"):
        read(watched)


@pytest.mark.parametrize("wrap", [lambda source: watch(source, view="none"), frames])
def test_leaving_the_loop_ends_the_stream_and_closes_the_source(wrap):
    source = Endless()
    looped = wrap(source.sync())
    for item in looped:
        if "word" in item:
            break
    assert (looped.result.status, source.closed) == ("interrupted", True)


@pytest.mark.parametrize("wrap", [lambda source: watch(source, view="none"), frames])
def test_leaving_an_async_loop_does_too(wrap):
    async def leave():
        source = Endless()
        looped = wrap(source.on_loop())
        async for _ in looped:
            if looped.result.text:
                break
        status = looped.result.status
        while not source.closed:
            await asyncio.sleep(0.01)
        return status

    assert asyncio.run(asyncio.wait_for(leave(), 30)) == "interrupted"


@pytest.mark.parametrize("wrap", [watch, frames])
def test_an_async_source_needs_an_async_loop(wrap):
    with pytest.raises(TypeError, match="async for"):
        list(wrap(Endless().on_loop()))


@pytest.mark.parametrize("read", [list, lambda items: asyncio.run(collect(items))])
def test_frames_are_whole_styled_pages_and_far_fewer_than_chunks(read):
    pages = frames([Reasoning("Hmm"), ToolCall("1", "look_up", {}), *["word "] * 2000])
    *_, last = seen = read(pages)
    assert len(seen) < 200
    assert all("<style>" in page for page in seen)
    assert last == pages.result._repr_mimebundle_()["text/html"]
    assert ("look_up" in last, "ips-thoughts" in last) == (True, True)


def test_frames_show_what_a_stalled_source_has_sent():
    seen = threading.Event()

    def source():
        yield from ("one ", "two ", "three")
        assert seen.wait(30)

    pages = frames(source())
    for page in pages:
        if "one two three" in text_of(page):
            seen.set()
    assert pages.result.status == "complete"


def test_the_last_frame_marks_an_error_before_it_is_raised():
    seen = []
    with pytest.raises(OSError, match="gone"):
        seen.extend(frames(failing()))
    assert text_of(seen[-1]).startswith("Half bo OSError: gone")
