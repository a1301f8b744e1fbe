"""`view=` with an open `StreamDisplay`."""

import asyncio
import pickle
import time

import lxml.html
import pytest

from ipystream import (
    Finish,
    StreamDisplay,
    ToolCall,
    display_stream,
    redact,
    watch,
)
from ipystream.model.errors import LimitError


def words(result):
    page = lxml.html.fromstring(f"<div>{result._repr_mimebundle_()['text/html']}</div>")
    page.find("style").drop_tree()
    return " ".join(" ".join(page.itertext()).split())


@pytest.fixture
def run():
    with StreamDisplay(view="none") as run:
        yield run


def test_each_stream_has_its_own_result_and_its_place_in_the_display(run):
    run.write("Before")
    first = display_stream(["One"], view=run)
    run.write({"role": "user", "content": "More"})
    assert list(second := watch(["Tw", "o"], view=run)) == ["Tw", "o"]
    run.write("After")
    run.close()
    assert (first.text, second.result.text) == ("One", "Two")
    assert words(run.result) == "Assistant Before One User More Assistant Two After"
    assert [each["content"] for each in run.result.messages] == ["Before", "One", "Two", "After"]
    assert words(pickle.loads(pickle.dumps(run.result))) == words(run.result)


def test_text_shows_while_its_source_stalls(run):
    def source():
        yield from ("So ", "far ")
        deadline = time.monotonic() + 30
        while run.result.text != "So far ":
            assert time.monotonic() < deadline
            time.sleep(0.01)

    display_stream(source(), view=run)


def test_a_failure_shows_once_in_its_place_and_is_raised():
    def failing():
        yield "Half"
        raise OSError("gone")

    with pytest.raises(OSError, match="gone"), StreamDisplay(view="none") as run:
        display_stream(failing(), view=run)
    assert (words(run.result), run.result.status) == ("Half OSError: gone", "failed")

    with StreamDisplay(view="none") as run:
        with pytest.raises(OSError, match="gone"):
            display_stream(failing(), view=run)
        display_stream(["Cut", Finish("length")], view=run)
        display_stream(["Whole", Finish("stop")], view=run)
    assert words(run.result) == "Half OSError: gone Cut Cut off by the token limit Whole"
    assert run.result.status == "complete"


def test_the_displays_options_are_defaults_and_its_filters_apply_once():
    filters = [redact("hunter2"), lambda text: text.replace("a", "aa")]
    with StreamDisplay(view="none", filters=filters, format="text") as run:
        plain = display_stream(["**a** hun", "ter2"], view=run)
        data = display_stream(['{"k": "hunter2"}'], view=run, format="json", filters=[])
    assert plain.text.startswith("**aa** ")
    assert "**aa**" in run.result.html
    assert "ips-tree" in run.result.html
    assert "hunter2" not in run.result.html + plain.text + data.text


def test_a_stream_may_hide_its_own_thoughts(run):
    display_stream(["<think>Hm</think>So."], view=run, reasoning="hide")
    run.close()
    assert words(run.result) == "So."


def test_streams_that_run_at_once_do_not_mix(run):
    async def source(name):
        for piece in (name, "-", name, ToolCall("c", "f", '{"by": '), ToolCall("c", "", "1}")):
            yield piece
            await asyncio.sleep(0.02)

    async def both():
        await asyncio.gather(*(display_stream(source(name), view=run) for name in "AB"))

    asyncio.run(both())
    assert sorted(run.result.text.split()) == ["A-A", "B-B"]
    assert [call.arguments for call in run.result.tool_calls] == [{"by": 1}] * 2


def test_the_displays_limit_counts_every_stream():
    with StreamDisplay(view="none", max_chars=10) as run:
        display_stream(["123456"], view=run)
        with pytest.raises(LimitError, match="max_chars=10"):
            display_stream(["123456"], view=run)
    assert run.result.status == "truncated"


def test_a_display_that_closes_first_says_so_and_takes_no_more_streams(run):
    chunks = iter(watch(["One ", "two"], view=run))
    next(chunks)
    run.close()
    assert (run.result.status, "may be incomplete" in words(run.result)) == ("truncated", True)
    with pytest.raises(ValueError, match="closed"):
        display_stream(["Late"], view=run)
