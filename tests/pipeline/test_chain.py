import threading

import pytest

from ipystream import Reasoning, Renderer, ToolCall, render
from ipystream.pipeline.chain import FilterChain
from tests.support.chunks import stream


class WholeWords:
    def __init__(self):
        self.held = ""

    def feed(self, text):
        done, space, self.held = (self.held + text).rpartition(" ")
        return done + space

    def flush(self):
        return self.held


def test_filters_run_in_order_and_flushed_text_passes_the_later_ones():
    chain = FilterChain([WholeWords(), str.upper])
    assert [chain.feed("one tw"), chain.held, chain.feed("o"), chain.flush()] == [
        "ONE ",
        2,
        "",
        "TWO",
    ]


@pytest.mark.parametrize("given", [[WholeWords()], [WholeWords], WholeWords()])
def test_a_stateful_filter_holds_text_back_from_frames(given):
    frames, result = stream(["one t", "wo"], filters=given)
    assert "one" in frames[-1]
    assert "two" not in frames[-1]
    assert result.text == "one two"


def test_each_part_has_its_own_copy():
    events = [
        Reasoning("hm"),
        ToolCall("a", "f", '["x'),
        ToolCall("b", "f", '["y"]'),
        ToolCall("a", "", '"]'),
    ]
    _, result = stream([*events, "done"], filters=[WholeWords()])
    assert (result.reasoning, result.text) == ("hm", "done")
    assert [call.arguments for call in result.tool_calls] == [["x"], ["y"]]


def test_a_plain_function_sees_each_chunk_whether_or_not_frames_are_drawn():
    renderer = Renderer(filters=[lambda text: f"({text})"])
    for chunk in "ab":
        renderer.feed(chunk)
    assert renderer.close().text == "(a)(b)"


def test_raw_is_unfiltered_and_a_filter_cannot_add_controls_or_markup():
    result = render("\x1b[1mhi", filters=[lambda text: text + "\x1b[2J<script>"])
    assert (result.raw, result.text) == ("\x1b[1mhi", "hi<script>")
    assert "<script" not in result.html


def test_a_filter_that_returns_no_text_is_named():
    def forgetful(text):
        pass

    with pytest.raises(TypeError, match="forgetful returned NoneType"):
        render("hi", filters=[forgetful])


def test_a_filter_that_cannot_be_copied_is_named():
    locked = WholeWords()
    locked.lock = threading.Lock()
    with pytest.raises(TypeError, match="fresh filter from WholeWords"):
        render("hi", filters=[locked])
