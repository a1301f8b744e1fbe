"""Calls that are written as text, through the whole pipeline."""

import pytest

from ipystream import (
    Finish,
    Text,
    ToolCall,
    ToolResult,
    display_stream,
    record,
    redact,
    render,
    replay,
)
from ipystream.model.events import Retract
from tests.support.chunks import chunkings, in_pieces, stream

CALL = '<tool_call>\n{"name": "tide", "arguments": {"port": "Cork"}}\n</tool_call>'
TIDE = ToolCall("text_call_1", "tide", {"port": "Cork"})
HARMONY = "<|channel|>analysis<|message|>Ask.<|end|><|start|>assistant"


@pytest.mark.parametrize("model", [None, "Qwen3.5-27B"])
def test_a_call_is_drawn_between_its_prose_and_stays_in_the_text(model):
    text = f"First **this**.\n{CALL}\nThen that."
    for chunks in chunkings(text):
        _, result = stream(chunks, model=model)

        assert (result.text, result.reasoning, result.tool_calls) == (text, "", [TIDE])
        places = [result.html.index(word) for word in ("this", "tide", "Cork", "that")]
        assert places == sorted(places)
        assert "&lt;" not in result.html


def test_no_frame_shows_the_markup_and_arguments_show_as_they_come():
    frames, _ = stream(f"<think>Ask.</think>\n{CALL}")

    assert not any("&lt;" in frame or "&quot;name" in frame for frame in frames)
    assert any("Cor" in frame and "Cork" not in frame for frame in frames)


def test_programs_can_still_parse_the_call_themselves():
    assert render(CALL).xml == CALL
    assert render(CALL, format="json").json == {"name": "tide", "arguments": {"port": "Cork"}}


@pytest.mark.parametrize("options", [{"reasoning": "off"}, {"format": "text"}])
def test_options_that_show_the_source_leave_a_call_as_text(options):
    result = render(CALL, **options)

    assert (result.tool_calls, "tool_call&gt;" in result.html) == ([], True)


def test_a_call_among_the_thoughts_is_none():
    result = render(f"<think>Maybe:\n{CALL}</think>No need.")

    assert (result.reasoning, result.tool_calls) == (f"Maybe:\n{CALL}", [])


def test_a_call_that_is_cut_off_keeps_what_came():
    text = CALL.partition("rk")[0]
    _, result = stream([text, Finish("length")])

    assert (result.text, result.tool_calls) == (text, [])
    assert "Co" in result.html
    assert result.repairs


def test_calls_of_later_responses_have_ids_of_their_own_and_take_results():
    _, result = stream([CALL, Finish(), ToolResult("text_call_1", "High."), CALL])

    assert [(call.id, call.result) for call in result.tool_calls] == [
        ("text_call_1", "High."),
        ("text_call_2", None),
    ]


def test_two_speakers_write_calls_at_once():
    pairs = zip(CALL, CALL.replace("Cork", "Oban"), strict=True)
    _, result = stream(event for a, b in pairs for event in (Text(a, "A"), Text(b, "B")))

    got = [(call.speaker, call.arguments["port"]) for call in result.tool_calls]
    assert got == [("A", "Cork"), ("B", "Oban")]


@pytest.mark.parametrize(
    "text", [CALL, f'{HARMONY}<|channel|>commentary to=functions.tide<|message|>{{"port": "Cork"}}']
)
def test_filters_reach_the_arguments_once(text):
    filters = [redact("Cork", mask="x"), lambda text: text.replace("x", "xx")]
    frames, result = stream(text, filters=filters)

    assert result.tool_calls[0].arguments == {"port": "xx"}
    assert not any("Co" in frame.replace("Copy", "") for frame in [*frames, result.text])


@pytest.mark.parametrize(
    "text",
    [
        "<function=login><parameter=pin>a1b2</parameter></function>",
        "<|python_start|>[login(pin='a\\x31' 'b2')]<|python_end|>",
    ],
)
def test_redact_sees_the_arguments_as_they_are_shown(text):
    frames, result = stream(f"{text}{text}Done.", filters=[redact(r'(?<="pin": ")[^"]+', mask="#")])

    assert [call.arguments for call in result.tool_calls] == [{"pin": "#"}] * 2
    assert not any("a1" in frame for frame in frames)


def test_a_recording_plays_each_call_once(tmp_path):
    text, path = f"Now.\n{CALL}\nDone.", tmp_path / "call.jsonl"
    for filters in ([], [redact()]):
        path.unlink(missing_ok=True)
        display_stream(record(in_pieces(text, 5), path, filters=filters), view="none")
        result = display_stream(replay(path), view="none")

        assert (result.text, result.tool_calls) == (text, [TIDE])


@pytest.mark.parametrize(
    ("text", "name", "arguments"),
    [
        (
            f"{HARMONY}<|channel|>commentary to=functions.tide <|constrain|>json<|message|>"
            '{"a": 1}<|call|>',
            "tide",
            {"a": 1},
        ),
        (f"{HARMONY} to=browser.open<|channel|>analysis json<|message|> {{}}", "browser.open", {}),
        (
            f'{HARMONY}<|channel|>analysis to=python code<|message|>d = {{"a": 1}}\nd<|call|>',
            "python",
            'd = {"a": 1}\nd',
        ),
        ('analysisAsk.assistantcommentary to=functions.tide json{"a": 1}', "tide", {"a": 1}),
    ],
)
def test_a_message_of_gpt_oss_to_a_tool_is_a_call(text, name, arguments):
    for chunks in chunkings(text):
        _, result = stream(chunks, model="gpt-oss-20b")

        assert (result.reasoning, result.text) == ("Ask.", "")
        assert result.tool_calls == [ToolCall("text_call_1", name, arguments)]
        assert not result.repairs


@pytest.mark.parametrize("rest", ["", "\nOr not."])
def test_a_bare_closer_takes_back_a_call_that_was_only_a_draft(rest):
    draft = f"Maybe:\n{CALL}{rest}"
    for chunks in chunkings(f"{draft}</think>{CALL.replace('Cork', 'Oban')}"):
        _, result = stream(chunks)

        assert (result.reasoning, result.text) == (draft, CALL.replace("Cork", "Oban"))
        assert [call.arguments for call in result.tool_calls] == [{"port": "Oban"}]


def test_a_correction_takes_back_the_calls_too():
    _, result = stream([f"<think>A.</think>B.\n{CALL}", Retract(), "C."])

    assert (result.reasoning, result.text, result.tool_calls) == ("", "C.", [])
