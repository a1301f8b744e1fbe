import asyncio
import errno
import io
import json
import math
import re
from pathlib import Path

import pytest

from ipystream import (
    Finish,
    Reasoning,
    Text,
    ToolCall,
    ToolResult,
    display_stream,
    last_result,
    record,
    redact,
    replay,
)
from ipystream.model.errors import ProviderError
from ipystream.model.events import Usage
from ipystream.model.options import Options
from ipystream.recording.recorder import RecordingWriter
from tests.support import wire

KEY = "sk-" + "Q7x9Zk2Lm4Np6Rs8Tv0Wy1Ab3"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.jsonl"


def replayed(path):
    return display_stream(replay(path, math.inf), view="none")


def test_chunks_pass_through_as_they_are(path):
    chunks = ["{", '"a', "", b"\xc3", b"\xa9", "\ud83d", "\ude00\u2028", Reasoning("r"), Finish()]

    assert list(record(chunks, path)) == chunks
    assert replayed(path).text == '{"aé😀\u2028'


@pytest.mark.parametrize("api", wire.STREAMS)
@pytest.mark.parametrize("ending", ["tools", "length", "eof"])
def test_a_replay_has_the_reasoning_calls_and_ending(path, api, ending):
    shown = display_stream(record(wire.STREAMS[api](ending), path), view="none")

    wire.assert_told(replayed(path), ending, wire.ENDINGS[api][ending])
    assert replayed(path).html == shown.html
    assert replayed(path).metrics.output_tokens == shown.metrics.output_tokens


def test_an_async_source_gives_an_async_one(path):
    async def source():
        for event in wire.events_on_the_wire("chat", "tools"):
            yield event

    async def show():
        return await display_stream(record(source(), path), view="none")

    wire.assert_told(asyncio.run(show()))
    wire.assert_told(replayed(path))


def test_each_line_is_in_the_file_before_the_next_chunk_is_asked_for(path):
    source = record(["one", "two"], path, origin="real", model="a-model")
    next(source)

    assert list(replay(path, math.inf)) == [Usage(model="a-model"), "one", Finish(None)]
    assert json.loads(path.read_bytes().splitlines()[0])["origin"] == "real"
    source.close()
    assert replayed(path).status == "truncated"


def test_times_are_counted_from_the_start(path):
    writer = RecordingWriter(path, Options(), clock=iter([10, 10.5, 12.0004, 13]).__next__)
    with writer.running():
        assert [*writer.passed("a"), *writer.passed("b")] == ["a", "b"]

    assert [json.loads(line)["t"] for line in path.read_bytes().splitlines()] == [0.5, 2, 3]


def test_a_providers_error_is_raised_again_by_the_replay(path):
    for source in (lambda: record(wire.responses("error"), path), lambda: replay(path, math.inf)):
        with pytest.raises(ProviderError, match=f"^{wire.FAILURE}$"):
            display_stream(source(), view="none")
        assert last_result().text == "".join(wire.ANSWER)


def test_an_errors_key_and_address_are_never_stored(path):
    def source():
        yield "so far"
        raise OSError(f"{KEY} was refused by https://example.invalid/v1?key=abc")

    with pytest.raises(OSError, match="refused"):
        list(record(source(), path))

    with pytest.raises(ProviderError, match=r"^OSError: ‹redacted› was refused by ‹redacted›$"):
        replayed(path)


def test_no_part_of_a_masked_secret_is_stored(path):
    arguments = json.dumps({"key": KEY})
    chunks = [
        *map(Reasoning, KEY),
        *f"It is {KEY[:9]}\x1b[1m",
        Usage(input_tokens=1),
        *KEY[9:],
        *(ToolCall(call_id, "f", letter) for letter in arguments for call_id in "ab"),
        ToolCall("c", "f", {"key": KEY}),
        ToolResult("a", [KEY]),
        *KEY[:16],
    ]
    list(record(chunks, path, filters=[redact(mask="#")]))
    result = replayed(path)

    assert not set("QZLNRTW") & set(path.read_text("utf-8"))
    assert (result.reasoning, result.text) == ("#", "It is #\n\n#")
    assert [call.arguments for call in result.tool_calls] == [{"key": "#"}] * 3


def test_a_file_is_replaced_only_when_asked(path):
    path.write_text("precious")

    with pytest.raises(FileExistsError, match="overwrite=True"):
        record(["a"], path)
    with pytest.raises(TypeError, match="int"):
        record(42, path, overwrite=True)
    assert path.read_text() == "precious"
    list(record(["a"], path, overwrite=True))
    assert replayed(path).text == "a"


def test_the_source_is_closed_even_if_never_read(path):
    source = io.StringIO("a")
    record(source, path).close()

    assert source.closed


def test_the_file_masks_all_that_the_display_masks(path):
    secret = "pässword99"
    text = f"<think>{secret[:4]}<|im_end|>{secret[4:]}</think>" + json.dumps({"key": secret})
    chunks = [Text(letter, secret) for letter in text]
    options = {"filters": [redact(literals=secret, mask="#")]}
    shown = display_stream(record(chunks, path, **options), view="none", **options)

    assert "99" not in re.sub(r'"t": [\d.]+', "", path.read_text("utf-8"))
    assert (replayed(path).json, replayed(path).html) == ({"key": "#"}, shown.html)


def test_a_missing_folder_is_made(tmp_path):
    list(record(["a"], tmp_path / "new" / "run.jsonl"))

    assert replayed(tmp_path / "new" / "run.jsonl").text == "a"


@pytest.mark.parametrize(("lines_that_fit", "arrived"), [(1, "ab"), (3, "abc")])
def test_a_full_disk_raises_and_loses_no_chunk(path, monkeypatch, lines_that_fit, arrived):
    class Disk(io.BytesIO):
        def flush(self):
            if self.getvalue().count(b"\n") > lines_that_fit and not self.closed:
                raise OSError(errno.ENOSPC, "No space left on device")

    source = record(["a", "b", "c"], path)
    monkeypatch.setattr(Path, "open", lambda *_: Disk())
    with pytest.raises(OSError, match=r"No space left.*run\.jsonl"):
        display_stream(source, view="none")

    assert (last_result().text, last_result().status) == (arrived, "failed")


@pytest.mark.parametrize("version", [b"1", b"2", b"3"])
def test_a_recording_that_was_cut_while_a_tool_ran_is_truncated(path, version):
    list(record([ToolCall("1", "f", {}), Finish("tool_calls"), ToolResult("1", "ok")], path))
    header, *lines = path.read_bytes().splitlines(keepends=True)
    path.write_bytes(b"".join([header.replace(b"3", version), *lines[:2]]))

    assert replayed(path).status == "truncated"


def test_an_adapter_reads_chunks_that_still_pass_through_as_they_are(path):
    assert list(record([1, 2], path, adapter=str)) == [1, 2]
    assert replayed(path).text == "12"
