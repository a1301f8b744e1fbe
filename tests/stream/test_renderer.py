import pytest

from ipystream import Finish, LimitError, Reasoning, Renderer, ToolCall, ToolResult, render
from ipystream.formats.json import JsonFormat
from ipystream.formats.markdown import MarkdownFormat
from ipystream.model.events import Usage
from tests.support.chunks import chunkings, in_pieces, stream
from tests.support.shared import shared_rows
from tests.support.visible import text_of


def notes(result):
    return [note.label for note in result._frame().notes]


def test_the_result_can_be_read_at_any_time():
    renderer = Renderer()
    assert (renderer.result.text, renderer.html(), renderer.result.status) == ("", "", "streaming")
    renderer.feed("Some **bo")
    assert (str(renderer.result), text_of(renderer.html())) == ("Some **bo", "Some bo")
    renderer.feed("ld**")
    result = renderer.close()
    assert renderer.close() is result
    assert (result.status, result.finish_reason, result.repairs) == ("complete", None, [])
    with pytest.raises(ValueError, match="has ended"):
        renderer.feed("more")


def test_an_unknown_chunk_is_named():
    with pytest.raises(TypeError, match="float"):
        Renderer().feed(1.5)


@pytest.mark.parametrize("text", ["# Tea\n\n- 緑茶 🍵\n- *b*\n", '{"a":\n[1]}', "<a>\n<b/></a>"])
def test_ordinary_variants_give_the_clean_result(text):
    clean = render(text)
    for variant in (text, "\ufeff" + text, text.replace("\n", "\r\n"), f"\x1b[1m{text}\x1b[0m"):
        for chunks in chunkings(variant):
            result = stream(chunks)[1]
            assert (result.text, result.html, result.raw) == (clean.text, clean.html, variant)


def test_real_answers_finish_as_their_one_shot_rendering():
    for row in shared_rows("answers.jsonl"):
        assert stream(in_pieces(row["text"], 61))[1].html == render(row["text"]).html, row["id"]


def test_text_never_overtakes_bytes():
    assert stream([b"d", "og", b"s"])[1].text == "dogs"


def test_high_controls_are_kept_only_in_json():
    assert render("a\x7f\x85b").text == "ab"
    assert render('["a\x7f\x85b"]').json == ["a\x7f\x85b"]


def test_an_agent_loop_keeps_its_parts_in_order():
    _, result = stream(
        [
            Reasoning("Two cities."),
            "Checking.",
            ToolCall("a", "weather", '{"city": "Os'),
            ToolCall("b", "weather", '{"city": "Li'),
            ToolCall("a", arguments='lo"}'),
            ToolCall("b", arguments='ma"}'),
            ToolCall("c", "time"),
            Finish("tool_calls"),
            ToolResult("a", {"degrees": 4}),
            ToolResult("b", "<b>fog</b>"),
            '{"warmer": "Lima",}',
            Finish(),
        ]
    )
    assert result.tool_calls == [
        ToolCall("a", "weather", {"city": "Oslo"}),
        ToolCall("b", "weather", {"city": "Lima"}),
        ToolCall("c", "time", {}),
    ]
    assert result.text == 'Checking.\n\n{"warmer": "Lima",}'
    assert result.json == {"warmer": "Lima"}
    assert result.text[result.repairs[0].position] in ",}"
    shown = text_of(result.html)
    places = [
        shown.index(word) for word in ("Two", "Checking", "Oslo", "degrees", "<b>fog", "warmer")
    ]
    assert places == sorted(places)


def test_a_cut_tool_call_is_reported_as_repaired():
    _, result = stream([ToolCall("a", "write", '{"text": "Dear'), Finish("length")])
    assert (result.tool_calls, "Dear" in result.html) == ([], True)
    assert "arguments of write" in result.repairs[0].message


def test_a_bare_closer_turns_what_was_shown_into_reasoning():
    _, result = stream(["Let me ", "see.", "</think>", '{"a": 1}'])
    assert (result.reasoning, result.json, result.metrics.strategy) == (
        "Let me see.",
        {"a": 1},
        "marker",
    )


@pytest.mark.parametrize(
    ("mode", "text", "reasoning", "is_shown"),
    [
        ("fold", "Yes", "hmm", True),
        ("hide", "Yes", "hmm", False),
        ("off", "<think>hmm</think>Yes", "", True),
    ],
)
def test_reasoning_modes(mode, text, reasoning, is_shown):
    result = render("<think>hmm</think>Yes", reasoning=mode)
    assert (result.text, result.reasoning, "hmm" in result.html) == (text, reasoning, is_shown)


@pytest.mark.parametrize(
    ("reason", "status", "said"),
    [
        ("stop", "complete", []),
        ("tool_calls", "complete", []),
        ("length", "truncated", ["Cut off by the token limit"]),
        ("content_filter", "truncated", ["Stopped by the provider's content filter"]),
        ("refusal", "truncated", ["The model refused"]),
        (None, "truncated", ["Ended with no finish event, and may be incomplete"]),
        ("odd", "truncated", ["Stopped by the provider: odd"]),
    ],
)
def test_the_ending_tells_the_truth(reason, status, said):
    _, result = stream(["Hi", Finish(reason)])
    assert (result.status, result.finish_reason, notes(result)) == (status, reason, said)


def test_token_counts_are_the_providers_or_absent():
    assert render("Hi").metrics.output_tokens is None
    _, result = stream([Usage("m", 3, 5), "Hi", Finish(), Usage(output_tokens=2, choices=2)])
    metrics = result.metrics
    assert (metrics.model, metrics.input_tokens, metrics.output_tokens) == ("m", 3, 7)
    assert notes(result) == ["The first of 2 choices"]


def test_schema_failures_are_noted_with_their_paths():
    result = render('{"a": "x"}', schema=dict[str, int])
    assert any("a" in detail for note in result._frame().notes for detail in note.details)
    assert render('{"a": 1}', schema=dict[str, int]).parsed == {"a": 1}


@pytest.mark.parametrize("wrap", [str, Reasoning, lambda text: ToolResult("a", text)])
def test_every_kind_of_text_counts_towards_the_limit(wrap):
    renderer = Renderer(max_chars=10)
    renderer.feed(wrap("12345678"))
    with pytest.raises(LimitError, match="max_chars=10"):
        renderer.feed(wrap("abcdef"))
    assert (renderer.result.status, renderer.result.metrics.characters) == ("truncated", 10)
    assert "ab" in renderer.html()
    assert "abc" not in renderer.html()


def test_past_the_display_limit_the_middle_is_left_out_but_the_result_is_whole():
    text = '["first", ' + '"filler", ' * 200 + '"middle", ' + '"filler", ' * 200 + '"last"]'
    result = stream(in_pieces(text, 100), max_display_chars=2000)[1]
    shown = text_of(result.html)
    assert result.html == render(text, max_display_chars=2000).html
    assert [word in shown for word in ("first", "middle", "last")] == [True, False, True]
    assert "max_display_chars=2,000" in shown
    assert (result.text, len(result.json)) == (text, 403)


@pytest.mark.parametrize("method", ["feed", "blocks", "close"])
def test_a_bug_in_a_format_falls_back_to_plain_text(monkeypatch, method):
    monkeypatch.setattr(MarkdownFormat, method, lambda *_, **__: 1 / 0)
    with pytest.warns(RuntimeWarning, match="ZeroDivisionError"):  # noqa: PT031
        result = stream(["**one** ", "<two>"], format="markdown")[1]
        shown = text_of(result.html)
    assert (shown, result.status) == ("**one** <two>", "complete")
    assert result._frame().parts[0].notes[0].label == "Shown as plain text"


@pytest.mark.parametrize(
    ("chunk", "broken", "name"),
    [(Reasoning("Hm."), MarkdownFormat, "markdown"), (ToolCall("1", "f", {}), JsonFormat, "json")],
)
def test_the_warning_names_a_format_that_a_user_can_pass(monkeypatch, chunk, broken, name):
    monkeypatch.setattr(broken, "blocks", lambda _: 1 / 0)
    with pytest.warns(RuntimeWarning, match=f"the {name} format failed"):
        assert stream([chunk])[1].html


def test_many_parts_share_the_display_limit():
    calls = [ToolCall(str(n), "f", {"name": f"call{n}."}) for n in range(100)]
    result = stream(calls, max_display_chars=1000)[1]
    assert [f"call{n}." in result.html for n in (0, 50, 99)] == [True, False, True]
    assert ("parts are left out" in result.html, result.tool_calls) == (True, calls)


def test_endless_parts_end_at_their_limit():
    renderer = Renderer(max_parts=50)
    with pytest.raises(LimitError, match="max_parts=50"):
        list(map(renderer.feed, [Reasoning("hmm"), "ok"] * 100))
    assert (renderer.result.text.count("ok"), renderer.result.status) == (25, "truncated")


def test_a_type_error_in_a_filter_ends_the_stream():
    renderer = Renderer(filters=[lambda text: text + 1])
    with pytest.raises(TypeError):
        renderer.feed("lost")
    assert renderer.close().status == "failed"


def test_an_image_tag_that_cannot_be_linked_shows_as_typed():
    assert text_of(render("A <img src=x onerror=f()> tag").html) == "A <img src=x onerror=f()> tag"


@pytest.mark.parametrize(
    "chunk",
    ["", b"", b": keep-alive\n\n", {"choices": [{"delta": {}}]}, ToolCall("a", "f"), Finish()],
    ids=repr,
)
def test_endless_chunks_with_no_text_end_at_their_limit(chunk):
    renderer = Renderer(max_empty_chunks=50)
    renderer.feed("Kept. ")
    list(map(renderer.feed, [chunk] * 50))
    with pytest.raises(LimitError, match="max_empty_chunks=50"):
        renderer.feed(chunk)
    assert renderer.result.status == "truncated"
    assert renderer.result.text.startswith("Kept.")


def test_any_text_starts_the_count_of_empty_chunks_again():
    assert stream(["", "", "a"] * 5, max_empty_chunks=2)[1].text == "aaaaa"


@pytest.mark.parametrize("event", [lambda v: ToolCall("a", "f", v), lambda v: ToolResult("a", v)])
def test_a_tools_value_that_python_cannot_write_names_the_cause(event):
    value = []
    for _ in range(100_000):
        value = [value]
    renderer = Renderer()
    renderer.feed("Kept.")
    with pytest.raises(ValueError, match="nested too deeply"):
        renderer.feed(event(value))
    assert renderer.result.text == "Kept."
