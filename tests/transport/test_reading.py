import asyncio
import io
import os
import sys
import tempfile
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path

import pytest

from ipystream import Text, display_stream, last_result, replay
from ipystream.transport import (
    achunks,
    aclose_unread,
    check_source,
    chunks,
    close_unread,
    is_async,
)
from tests.support import wire


class Stream:
    """Shaped like an SDK's stream: iterable, and closed by a method."""

    def __init__(self, *pieces):
        self.pieces, self.closings = pieces, 0

    def __iter__(self):
        for piece in self.pieces:
            if isinstance(piece, BaseException):
                raise piece
            yield piece

    def close(self):
        self.closings += 1


class AsyncStream:
    def __init__(self, *pieces):
        self.inner = Stream(*pieces)

    async def __aiter__(self):
        for piece in self.inner:
            yield piece

    async def close(self):
        self.inner.close()


def words():
    yield "a"


async def async_words():
    yield "a"


def gathered(source):
    async def gather():
        return [chunk async for chunk in achunks(source)]

    return asyncio.run(gather())


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (42, "type int"),
        (None, "type NoneType"),
        (words, r"generator function words: call it"),
        (async_words, r"generator function async_words: call it"),
        (gathered, "function gathered: call it"),
        (Path("a.txt"), r"open\(path\)"),
        (list, "type type"),
    ],
)
def test_what_cannot_be_streamed_is_refused_with_advice(source, message):
    with pytest.raises(TypeError, match=message):
        check_source(source)


def test_a_manager_that_opens_no_stream_is_refused():
    class Lock:
        def __enter__(self):
            return self

        def __exit__(self, *_):
            pass

    with pytest.raises(TypeError, match="type Lock"):
        list(chunks(Lock()))


@pytest.mark.parametrize("source", ["text", b"bytes", wire.chat_whole(), Text("a")])
def test_a_whole_value_is_one_chunk(source):
    assert not is_async(source)
    assert list(chunks(source)) == gathered(source) == [source]


def test_what_needs_a_loop_is_async():
    assert is_async(async_words())
    assert is_async(AsyncStream())
    assert is_async(replay("a b", asynchronous=True))
    assert not is_async(replay("a b"))
    assert not is_async(words())


def test_a_source_is_closed_once_however_it_ends():
    exhausted, failed, left, unread = (
        Stream("a"),
        Stream("a", OSError()),
        Stream("a", "b"),
        Stream(),
    )
    list(chunks(exhausted))
    with pytest.raises(OSError):  # noqa: PT011
        list(chunks(failed))
    reader = chunks(left)
    next(reader)
    reader.close()
    close_unread(unread)

    assert [source.closings for source in (exhausted, failed, left, unread)] == [1] * 4


def test_async_sources_and_the_streams_inside_them_are_closed():
    inner, blocking, unread = AsyncStream("a", "b"), Stream("c"), AsyncStream()
    outer = AsyncStream(blocking, inner)

    async def leave_early():
        reader = achunks(outer)
        assert [await anext(reader), await anext(reader)] == ["c", "a"]
        await reader.aclose()
        await aclose_unread(unread)
        return [source.closings for source in (outer.inner, inner.inner, blocking, unread.inner)]

    assert asyncio.run(leave_early()) == [1] * 4


def test_a_failure_to_close_does_not_hide_the_error():
    source = Stream(KeyError("first"))
    source.close = lambda: 1 / 0

    with pytest.raises(KeyError, match="first"):
        list(chunks(source))


def test_managers_are_entered_and_coroutines_awaited():
    log = []

    @contextmanager
    def manager():
        yield words()
        log.append("left")

    @asynccontextmanager
    async def async_manager():
        yield async_words()
        log.append("left async")

    async def call():
        return async_manager()

    assert gathered(AsyncStream(manager(), call(), "b")) == ["a", "a", "b"]
    assert log == ["left", "left async"]


def test_only_streams_are_flattened():
    saved = list(wire.chat("stop"))

    assert list(chunks([words(), saved, ["x"], (1, 2), {3}])) == ["a", *saved, ["x"], (1, 2), {3}]


def test_an_async_stream_inside_a_sync_source_is_refused():
    with pytest.raises(TypeError, match="async def"):
        list(chunks([async_words()]))


def test_text_keeps_its_order_around_what_might_have_been_a_raw_stream():
    result = display_stream(["x", iter(["d"]), "y", iter(["{"]), iter(["z"])], view="none")

    assert (result.raw, result.metrics.chunks) == ("xdy{z", 5)


def test_an_interrupt_keeps_what_might_have_been_a_raw_stream():
    with pytest.raises(KeyboardInterrupt):
        display_stream(Stream("data", KeyboardInterrupt()), view="none")

    assert last_result().text == "data"


@pytest.mark.parametrize(
    "options", [{"mode": "rb"}, {"mode": "rb", "buffering": 0}, {"encoding": "utf-8"}]
)
def test_a_pipe_is_read_without_waiting_for_a_line(options):
    read_end, write_end = os.pipe()
    pipe = os.fdopen(read_end, **options)
    reader = chunks(pipe)
    os.write(write_end, "so fär".encode())

    assert next(reader) in ("so fär", "so fär".encode())
    os.close(write_end)
    assert not any(reader)
    assert pipe.closed


def test_a_pipe_that_has_read_ahead_loses_nothing():
    read_end, write_end = os.pipe()
    os.write(write_end, b"first\nsecond")
    os.close(write_end)
    pipe = os.fdopen(read_end)
    pipe.readline()

    assert "".join(chunks(pipe)) == "second"


def test_files_of_each_kind():
    with tempfile.NamedTemporaryFile("w+", encoding="utf-16") as temporary:
        temporary.write("aé")
        temporary.seek(0)
        for file in (temporary, io.StringIO("aé"), io.BytesIO("aé".encode())):
            assert display_stream(file, view="none").text == "aé"


def test_an_async_pipe_is_read_without_waiting_for_a_line():
    async def first_chunk():
        pipe = asyncio.StreamReader()
        pipe.feed_data(b"so far")
        return await anext(achunks(pipe))

    assert asyncio.run(first_chunk()) == b"so far"


def test_standard_input_is_left_open(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"a")))

    assert list(chunks(sys.stdin)) == ["a"]
    assert gathered(sys.stdin.buffer) == []
    assert not sys.stdin.closed


class Response:
    def __init__(self, status_code, media_type, *blocks):
        self.status_code, self.headers = status_code, {"content-type": media_type}
        self.iter_bytes = lambda: blocks


def test_a_plain_http_body_is_text_in_its_declared_charset():
    response = Response(200, "text/plain; charset=ISO-8859-1", b"Z\xfc", b"rich")

    assert display_stream(response, view="none").text == "Zürich"


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (b"<h1>Bad gateway</h1>", "HTTP 502: <h1>Bad gateway</h1>"),
        (b'[{"error": {"message": "Busy"}}]', "HTTP 502: Busy"),
        (b'{"detail": "Busy"}', "HTTP 502: Busy"),
        (b"", "HTTP 502: no message"),
    ],
)
def test_an_http_error_has_the_message_in_its_body(body, message):
    with pytest.raises(RuntimeError, match=f"^{message}$"):
        list(chunks(Response(502, "text/html", body)))
