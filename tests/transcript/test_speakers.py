import json
from itertools import zip_longest

import pytest

from ipystream import Finish, Reasoning, Text, ToolCall, ToolResult, redact
from tests.support.chunks import stream
from tests.support.visible import text_of


def alternating(*speeches):
    return [event for events in zip_longest(*speeches) for event in events if event is not None]


def speech(name, text):
    return [Text(letter, name) for letter in text]


def test_each_speakers_words_stay_whole_under_its_name():
    chunks = alternating(speech("poet", "Roses **bloom**"), speech("critic", "Metre *needs* work"))
    frames, result = stream(chunks)
    assert result.speakers == {"poet": "Roses **bloom**", "critic": "Metre *needs* work"}
    assert result.text == "Roses **bloom**\n\nMetre *needs* work"
    assert text_of(result.html) == "poet Roses bloom critic Metre needs work"
    assert not any("*" in frame for frame in frames)


def test_one_speaker_has_no_label():
    result = stream(speech("poet", "Roses"))[1]
    assert (text_of(result.html), result.speakers) == ("Roses", {"poet": "Roses"})
    assert stream(["Roses"])[1].speakers == {}


def test_thoughts_and_filters_are_kept_apart():
    chunks = alternating(speech("a", "<think>one</think>pin 1234"), speech("b", "12 and 34 it is"))
    result = stream(chunks, filters=[redact("1234", mask="#")])[1]
    assert (result.reasoning, result.speakers) == ("one", {"a": "pin #", "b": "12 and 34 it is"})
    assert text_of(result.html) == "a one pin # b 12 and 34 it is"


def test_calls_with_the_same_id_stay_apart_and_get_their_own_results():
    calls = (
        [ToolCall("0", "f" * (n == 0), piece, name) for n, piece in enumerate(json.dumps([name]))]
        for name in "ab"
    )
    results = [ToolResult("0", "for b", True, "b"), ToolResult("0", "for a", speaker="tools")]
    first, second = stream([*alternating(*calls), *results])[1].tool_calls
    assert (first, second) == (ToolCall("0", "f", ["a"]), ToolCall("0", "f", ["b"]))
    assert (first.speaker, first.result, first.is_error) == ("a", "for a", False)
    assert (second.speaker, second.result, second.is_error) == ("b", "for b", True)


def test_a_fragment_need_not_repeat_its_speaker():
    result = stream([ToolCall("0", "f", '{"a"', "agent"), ToolCall("0", arguments=": 1}")])[1]
    assert result.tool_calls == [ToolCall("0", "f", {"a": 1})]


def test_a_finish_ends_one_speakers_response_and_the_next_comes_after_the_others():
    chunks = [Text("Dr", "a"), Text("No", "b"), Text("aft", "a"), Finish("stop", "a")]
    result = stream([*chunks, Text("te", "b"), Text("Final", "a")])[1]
    assert text_of(result.html) == "a Draft b Note a Final"
    assert result.speakers == {"a": "Draft\n\nFinal", "b": "Note"}


@pytest.mark.parametrize(("reason", "status"), [("length", "truncated"), ("stop", "complete")])
def test_one_speaker_that_is_cut_off_truncates_the_stream(reason, status):
    chunks = [Text("x", "a"), Text("y", "b"), Finish(reason, "a"), Finish("stop", "b")]
    assert stream(chunks)[1].status == status


def test_a_name_is_text_and_is_filtered_where_it_shows():
    chunks = [Text("x", "<b>1234</b>"), Reasoning("y", "b")]
    result = stream(chunks, filters=[redact("1234", mask="#")])[1]
    assert text_of(result.html) == "<b>#</b> x b y"
    assert list(result.speakers) == ["<b>1234</b>", "b"]


def test_a_speaker_is_no_part_of_equality_or_of_a_plain_repr():
    assert (Text("a", "b"), hash(Text("a", "b"))) == (Text("a"), hash(Text("a")))
    assert repr(ToolCall("1", "f")) == "ToolCall(id='1', name='f', arguments='')"


def test_a_response_that_shows_nothing_does_not_take_the_next_ones_heading():
    chunks = [Text("One", "a"), Finish("stop", "a"), Text("\n", "b"), Text("Three", "a")]
    assert text_of(stream([*chunks, Finish("stop", "b"), Text("Four", "b")])[1].html) == (
        "a One Three b Four"
    )
    assert text_of(stream([*chunks, Text("Two", "b")])[1].html) == "a One b Two a Three"
