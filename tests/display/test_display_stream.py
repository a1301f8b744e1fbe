import asyncio
import contextlib
import io
import itertools
import os
import threading

import pytest

from ipystream import (
    Finish,
    LimitError,
    StreamDisplay,
    display_stream,
    last_result,
    record,
    redact,
    render,
    replay,
)
from tests.support.chunks import in_pieces
from tests.support.visible import text_of

TEXT = "# Zürich\n\nIt is **warm** 🌤\n"


class Source:
    """Yields its chunks, raises those that are exceptions, and notes being closed."""

    def __init__(self, *chunks):
        self.chunks, self.closed = chunks, False

    def __iter__(self):
        for chunk in self.chunks:
            if isinstance(chunk, BaseException):
                raise chunk
            yield chunk

    def close(self):
        self.closed = True


def shown(result):
    return text_of(result._repr_mimebundle_()["text/html"])


@pytest.mark.parametrize(
    "make",
    [
        lambda: TEXT,
        lambda: TEXT.encode(),
        lambda: list(TEXT),
        lambda: iter(in_pieces(TEXT.encode(), 1)),
        lambda: io.StringIO(TEXT),
        lambda: io.BytesIO(TEXT.encode()),
    ],
)
def test_takes_any_source_of_text(make):
    result = display_stream(make(), view="none")
    assert (result.text, result.html, result.status) == (TEXT, render(TEXT).html, "complete")


@pytest.mark.parametrize("mode", ["r", "rb"])
def test_a_pipe_shows_without_waiting_for_a_line(mode):
    reading, writing = os.pipe()
    arrived = threading.Event()
    os.write(writing, b"no line end")
    running = display_stream(
        os.fdopen(reading, mode),
        view="none",
        background=True,
        filters=[lambda t: arrived.set() or t],
    )
    try:
        assert arrived.wait(30)
    finally:
        os.close(writing)
    assert running.result(30).text == "no line end"


def test_bad_sources_are_named():
    def generate(prompt):
        yield prompt

    with pytest.raises(TypeError, match="int"):
        display_stream(42)
    with pytest.raises(TypeError, match=r"generate.*prompt"):
        display_stream(generate)
    with pytest.raises(TypeError, match="complex"):
        display_stream(["kept", 1j], view="none")
    assert last_result().text == "kept"


@pytest.mark.parametrize(
    ("error", "status", "mark"),
    [
        (KeyboardInterrupt(), "interrupted", "Interrupted"),
        (asyncio.CancelledError(), "interrupted", "Cancelled"),
        (ConnectionResetError("peer <left>"), "failed", "ConnectionResetError: peer <left>"),
    ],
)
def test_every_ending_keeps_what_arrived(error, status, mark):
    source = Source("Half **bo", error)
    with pytest.raises(type(error)):
        display_stream(source, view="none")
    result = last_result()
    assert (result.text, result.status, result.error) == ("Half **bo", status, error)
    assert source.closed
    assert text_of(result.html) == "Half bo"
    assert shown(result).endswith(mark)


def test_a_failing_filter_ends_the_stream_and_lets_nothing_unfiltered_out():
    def picky(text):
        if "secret" in text:
            raise LookupError(text)
        return text

    source = Source("fine ", "secret")
    with pytest.raises(LookupError):
        display_stream(source, view="none", filters=[picky])
    assert (last_result().text, last_result().status, source.closed) == ("fine ", "failed", True)
    assert "secret" not in str(last_result()._repr_mimebundle_())


def test_a_filter_that_fails_at_the_end_fails_the_stream():
    class Late:
        def feed(self, text):
            return text

        def flush(self):
            raise LookupError

    with pytest.raises(LookupError):
        display_stream("kept", view="none", filters=[Late()])
    assert (last_result().text, last_result().status) == ("kept", "failed")


def test_the_cause_of_a_failure_is_redacted_too():
    with pytest.raises(OSError, match="hunter2"):
        display_stream(Source(OSError("bad hunter2")), view="none", filters=[redact("hunter2")])
    assert "OSError: bad" in shown(last_result())
    assert "hunter2" not in str(last_result()._repr_mimebundle_())


@pytest.mark.parametrize("ending", [KeyboardInterrupt(), Finish("length")])
@pytest.mark.parametrize("start", ["It is correct-hor", "It is sk-proj-abc"])
def test_half_a_secret_is_masked_when_the_stream_is_cut(start, ending, tmp_path):
    filters, path = [redact("correct-horse")], tmp_path / "cut.jsonl"
    with contextlib.suppress(KeyboardInterrupt):
        display_stream(record(Source(start, ending), path, filters=filters), filters=filters)
    assert last_result().text == "It is ‹redacted›"
    assert display_stream(replay(path)).text == "It is ‹redacted›"


def test_an_endless_source_ends_at_the_limit():
    source = (chunk for chunk in itertools.repeat("word " * 200))
    with pytest.raises(LimitError, match="max_chars=10,000,000"):
        display_stream(source, view="none")
    assert (len(last_result().text), source.gi_frame) == (10_000_000, None)
    assert "left out" in shown(last_result())


def test_an_empty_stream_says_so():
    assert shown(display_stream([], view="none")) == "The stream was empty."


def test_a_display_is_a_text_file():
    with StreamDisplay(view="none") as out:
        assert out.write("a") == 1
        print("b", 1, file=out, flush=True)
        out.writelines(["c", "d"])
        assert (out.result.status, out.closed) == ("streaming", False)
    assert (out.result.text, out.result.status, out.closed) == ("ab 1\ncd", "complete", True)
    with pytest.raises(ValueError, match="closed"):
        out.write("late")


def test_a_display_survives_a_wrong_chunk_but_not_a_failing_filter():
    out = StreamDisplay(view="none", filters=[lambda text: {"a": "A"}[text]])
    with pytest.raises(TypeError, match="int"):
        out.write(42)
    out.write("a")
    with pytest.raises(KeyError):
        out.write("b")
    assert (out.result.text, out.result.status) == ("A", "failed")


def test_threads_may_write_at_once():
    def write(name):
        for number in range(500):
            out.write(f"{name}{number}\n")
            assert out.result.metrics.chunks > number

    with StreamDisplay(view="none", format="text") as out:
        threads = [threading.Thread(target=write, args=[name]) for name in "abcd"]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    for name in "abcd":
        own = [line for line in out.result.text.split() if line[0] == name]
        assert own == [f"{name}{number}" for number in range(500)]
