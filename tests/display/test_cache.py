"""Functions as sources, and `cache=`."""

import asyncio
import os
import re
from contextlib import suppress

import pytest

from ipystream import (
    Cache,
    Finish,
    Image,
    ProviderError,
    Running,
    Text,
    ToolCall,
    ToolResult,
    Usage,
    display_stream,
    last_result,
    redact,
    replay,
)
from ipystream.display.scheduler import SCHEDULER
from tests.support import wire


@pytest.fixture
def path(tmp_path):
    return tmp_path / "runs" / "one.jsonl"


def show(source, path=None, **options):
    return display_stream(source, view="none", cache=path, **options)


def test_the_clock_starts_before_the_function_is_called(monkeypatch):
    now = [0.0]
    monkeypatch.setattr(SCHEDULER.clock, "now", lambda: now[0])

    def ask():
        now[0] += 3
        return ["Hi"]

    assert show(ask).metrics.time_to_first_chunk == 3


def test_a_function_that_fails_or_returns_no_stream_fails_the_stream():
    with pytest.raises(TypeError, match=r"function must return a stream.*NoneType"):
        show(lambda: None)
    assert last_result().status == "failed"
    assert show(lambda: ["a", "b"], background=True).result().text == "ab"


@pytest.mark.parametrize("api", wire.STREAMS)
@pytest.mark.parametrize("ending", ["tools", "length"])
def test_a_second_run_gives_the_same_result_without_the_call(path, api, ending):
    first = show(lambda: wire.STREAMS[api](ending), path)
    second = show(pytest.fail, path)
    for name in ("text", "raw", "reasoning", "html", "tool_calls", "status", "metrics"):
        assert getattr(second, name) == getattr(first, name)
    if ending == "tools":
        assert second.messages == first.messages
    assert f"From the cache {path}" in second._repr_mimebundle_()["text/html"]
    assert os.listdir(path.parent) == [path.name]  # noqa: PTH208


def test_a_cell_that_awaits_or_runs_in_the_background_works_the_second_time(path):
    async def ask():
        yield "Hi"

    async def cell():
        return [(await show(source, path)).text for source in (lambda: ask(), lambda: ask(), ask)]

    assert asyncio.run(cell()) == ["Hi"] * 3
    assert isinstance(running := show(pytest.fail, path, background=True), Running)
    assert running.result().text == "Hi"


def test_with_filters_the_file_holds_only_filtered_text(path):
    filters = [redact("1234", mask="#"), lambda text: text.replace("n", "nn")]
    first = show(lambda: ["<think>12", "34</think>pin 12", "34"], path, filters=filters)
    second = show(pytest.fail, path, filters=filters)
    assert not re.search(r'"text": "[^"]*\d', path.read_text("utf-8"))
    assert (second.text, second.reasoning, second.html) == ("pinn #", "#", first.html)
    with pytest.raises(ValueError, match="filtered"):
        assert second.messages
    assert show(pytest.fail, path, filters=[redact("pinn", mask="#")]).text == "# #"


def test_a_filter_that_is_added_later_applies(path):
    show(lambda: "abc", path)
    assert show(pytest.fail, path, filters=[str.upper]).text == "ABC"


def interrupted():
    yield "a"
    raise KeyboardInterrupt


@pytest.mark.parametrize(
    "ask",
    [
        lambda: wire.chat("eof"),
        lambda: wire.chat("error"),
        lambda: ["a", Finish(None), "b", Finish()],
        lambda: ["a" * 2000],
        interrupted,
    ],
)
def test_a_run_that_did_not_finish_is_not_kept(path, ask):
    with suppress(ProviderError, ValueError, KeyboardInterrupt):
        show(ask, path, max_chars=1000)
    assert list(path.parent.iterdir()) == []


def test_a_write_that_fails_leaves_no_file_and_keeps_the_result(path, monkeypatch):
    def full(_):
        raise OSError("No space left")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space"):
        show(lambda: "Paid for", path)
    assert (list(path.parent.iterdir()), last_result().text) == ([], "Paid for")


@pytest.mark.parametrize(
    "damage",
    [lambda data: b"", lambda data: data[:-9], lambda data: data.replace(b"text", b"\xff", 1)],
)
def test_a_damaged_file_is_named_and_left_alone(path, damage):
    show(lambda: ["a", Finish()], path)
    path.write_bytes(damaged := damage(path.read_bytes()))
    with pytest.raises(ValueError, match=r"one\.jsonl.*Delete this cache"):
        show(pytest.fail, path)
    assert path.read_bytes() == damaged


def test_a_cache_needs_a_function_and_says_why(path):
    with pytest.raises(TypeError, match=r"needs a function.*already paid for"):
        show(iter(["a"]), path)


def test_loosely_typed_events_come_back(path):
    events = [Usage(input_tokens=3.0), ToolCall(1, "f", '{"a"'), ToolCall(1, None, ": 1}")]
    show(lambda: [*events, ToolResult(1, "no", 1), Text("x", 0)], path)
    second = show(pytest.fail, path)
    assert (second.tool_calls, second.tool_calls[0].is_error) == (
        [ToolCall("1", "f", {"a": 1})],
        True,
    )


def test_no_name_or_id_takes_a_secret_to_the_page_or_the_file(path):
    calls = [ToolCall(f"pin{n}", "f", {}, f"pin{n}") for n in (1, 2)]
    events = [Usage("pin3"), *calls, ToolResult("pin2", "ok")]
    options = {"filters": [redact(r"pin\d", mask="#")], "stats": True}
    first, second = show(lambda: events, path, **options), show(pytest.fail, path, **options)
    assert not re.search(r"pin\d", str(first._repr_mimebundle_()) + path.read_text("utf-8"))
    assert "pin4" not in str(show([Finish("pin4")], **options)._repr_mimebundle_())
    assert [(call.speaker, call.result) for call in second.tool_calls] == [
        ("#", None),
        ("# (2)", "ok"),
    ]


@pytest.mark.parametrize("model", [None, "qwen3", "deepseek-r1"])
@pytest.mark.parametrize("thought", ["hm</think>", "<think></think>", "<think>hm</think>"])
def test_a_filtered_answer_is_not_searched_for_thoughts_again(path, thought, model):
    text = "End it with </think> as usual."
    first, hit = (show(lambda: [thought, text], path, filters=redact(), model=model) for _ in "ab")
    assert hit.cached
    assert first.text == hit.text == show(replay(path, speed=1000)).text == text
    assert first.reasoning == hit.reasoning


def test_a_filtered_answer_is_asked_again_if_its_markers_are_now_wanted(tmp_path):
    def ask():
        return "<think>hm</think>Yes"

    assert show(ask, Cache(tmp_path), filters=redact()).text == "Yes"
    assert show(ask, Cache(tmp_path), filters=redact(), reasoning="off").text == ask()


def test_an_images_type_is_masked_in_the_file(path):
    show(lambda: ["See", Image(b"x", "image/hunter2")], path, filters=redact("hunter2"))
    assert "image/" in path.read_text()
    assert "hunter2" not in path.read_text()


def test_redact_without_parentheses_is_refused_before_the_call():
    with pytest.raises(TypeError, match="add the parentheses"):
        show(lambda: pytest.fail("it was asked"), filters=[redact])
