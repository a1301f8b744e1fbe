"""Chunks as dicts, with no SDK installed."""

import json
from types import SimpleNamespace

import pytest

from ipystream import Finish, Reasoning, Renderer, Text, ToolCall, ToolResult, display_stream
from ipystream.model.errors import ProviderError
from ipystream.model.events import Usage
from ipystream.model.options import Options
from ipystream.pipeline.decoder import Decoder
from tests.support import wire
from tests.support.wire import chat_chunk, gemini_chunk


def result_of(chunks):
    renderer = Renderer()
    for chunk in chunks:
        renderer.feed(chunk)
    return renderer.close()


def events_of(chunks, kind=Text | Reasoning | ToolCall | ToolResult | Finish):
    decoder = Decoder(Options())
    events = [event for chunk in chunks for event in decoder.decode(chunk)]
    return [event for event in [*events, *decoder.close(cut=False)] if isinstance(event, kind)]


@pytest.mark.parametrize(
    ("api", "ending"), [(api, ending) for api in wire.STREAMS for ending in wire.ENDINGS[api]]
)
def test_each_api_and_ending(api, ending):
    wire.assert_told(result_of(wire.STREAMS[api](ending)), ending, wire.ENDINGS[api][ending])


@pytest.mark.parametrize("api", wire.STREAMS)
def test_an_error_is_raised_with_the_providers_message(api):
    with pytest.raises(ProviderError, match=f"^{wire.FAILURE}$"):
        result_of(wire.STREAMS[api]("error"))


@pytest.mark.parametrize("first", wire.STREAMS)
@pytest.mark.parametrize("second", wire.STREAMS)
def test_responses_in_a_row_keep_their_calls_and_add_their_tokens(first, second):
    chunks = [*wire.STREAMS[first]("tools"), *wire.STREAMS[second]("tools"), wire.WHOLES[second]()]
    result = result_of(chunks)

    assert [call.arguments for call in result.tool_calls] == [c[2] for c in wire.CALLS] * 3
    assert events_of(chunks, Finish) == [Finish("tool_calls")] * 3
    assert result.metrics.input_tokens == 3 * wire.READ
    assert result.metrics.output_tokens == 3 * wire.WRITTEN


def test_a_response_that_was_cut_is_noticed_when_the_next_begins():
    second = [{**chunk, "id": "c2"} for chunk in wire.chat("stop")]

    assert events_of([*wire.chat("eof"), *second], Finish) == [Finish(None), Finish("stop")]


def test_an_id_for_each_chunk_does_not_cut_the_response():
    chunks = [{**chunk, "id": str(count)} for count, chunk in enumerate(wire.chat("tools"))]

    wire.assert_told(result_of(chunks))


def test_a_finish_that_is_repeated_or_is_the_users_own_is_the_only_one():
    trailer = chat_chunk("stop", role="assistant", content="")

    assert events_of([*wire.chat("length"), trailer], Finish) == [Finish("length")]
    assert events_of([*wire.chat("eof"), Finish()], Finish) == [Finish()]


def test_only_the_first_choice_is_read():
    chunks = [chat_chunk(index=2, content="b"), chat_chunk(content="a"), chat_chunk("length", 1)]

    assert events_of([*chunks, chat_chunk("stop")]) == [Text("a"), Finish()]
    assert Usage(choices=3) in events_of(chunks, Usage)


def test_text_in_the_same_chunk_as_an_error_comes_first():
    events = Decoder(Options()).decode(
        {**chat_chunk("error", content="a"), "error": {"message": "Gone"}}
    )

    assert [next(events), next(events)] == [Usage(wire.MODEL), Text("a")]
    with pytest.raises(ProviderError, match="Gone"):
        next(events)


@pytest.mark.parametrize(
    "delta",
    [
        {"reasoning": "a", "reasoning_content": "a", "reasoning_details": [{"text": "a"}]},
        {"reasoning_details": [{"summary": "a"}, {"data": "hidden"}]},
        {"content": [{"type": "thinking", "thinking": [{"type": "text", "text": "a"}]}]},
    ],
)
def test_a_thought_is_read_once_under_any_name(delta):
    assert events_of([chat_chunk("stop", **delta)]) == [Reasoning("a"), Finish()]


@pytest.mark.parametrize(
    "chunk",
    [
        {"object": "text_completion", "choices": [{"text": "a", "finish_reason": "eos"}]},
        SimpleNamespace(data=chat_chunk("stop", content="a")),
        {"response": "a", "done": True},
        ({"type": "ai", "content": "a", "response_metadata": {}}, {"langgraph_node": "agent"}),
    ],
)
def test_other_shapes(chunk):
    assert events_of([chunk]) == [Text("a"), Finish()]


@pytest.mark.parametrize(
    "fragments",
    [
        [(None, "x", "f", '{"a"'), (None, "", "", ":1}"), (None, "y", "f", '{"a":2}')],
        [(0, "x", "f", '{"a":1}'), (0, "y", "f", '{"a"'), (0, "", "", ":2}")],
        [(0, "", "f", '{"a":1}'), (0, "", "f", '{"a":2}')],
        [(0, "x", "f", '{"a":'), (1, "x", "f", '{"a":'), (0, "x", "", "1}"), (1, "x", "", "2}")],
        [(0, "x", "f", '{"a":'), (0, "", "f", "1}"), (1, "y", "f", '{"a":'), (1, "z", "", "2}")],
        [(None, "x", "f", '{"a":'), (None, "y", "f", '{"a":2}'), (None, "x", "", "1}")],
        [(None, "x", "f", {"a": 1}), (None, "x", "f", {"a": 2})],
        [(0, "x", "", '{"a":'), (0, "", "f", "1}"), (1, "y", "f", {"a": 2})],
    ],
)
def test_two_calls_are_kept_apart_however_they_are_named(fragments):
    chunks = [
        chat_chunk(
            tool_calls=[{"index": index, "id": id_, "function": {"name": n, "arguments": a}}]
        )
        for index, id_, n, a in fragments
    ]
    first, second = result_of(chunks).tool_calls

    assert [(call.name, call.arguments["a"]) for call in (first, second)] == [("f", 1), ("f", 2)]
    assert "" != first.id != second.id != ""


def test_a_users_call_with_no_id_is_given_one():
    calls = [ToolCall("", "f", '{"a"'), ToolCall("", "", ": 1}"), ToolCall("", "g", {})]

    assert [call.arguments for call in result_of(calls).tool_calls] == [{"a": 1}, {}]


def test_geminis_arguments_by_path_stream_as_json():
    values = [
        ("$.trip.stops[0].city", {"stringValue": 'Os"'}),
        ("$.trip.stops[0].city", {"stringValue": "lo"}),
        ("$.trip.stops[1].nights", {"numberValue": 2.0}),
        ("$.trip['by air']", {"boolValue": False}),
        ("$.note", {"nullValue": "NULL_VALUE"}),
    ]
    pieces = [{"partialArgs": [{"jsonPath": path, **value}]} for path, value in values]
    calls = [{**piece, "willContinue": True} for piece in [{"name": "plan"}, *pieces]]
    events = events_of([gemini_chunk([{"functionCall": c}]) for c in [*calls, {}]], ToolCall)

    trip = {"stops": [{"city": 'Os"lo'}, {"nights": 2}], "by air": False}
    assert "".join(e.arguments for e in events) == json.dumps({"trip": trip, "note": None})
    assert len({event.id for event in events}) == 1


def test_geminis_blocked_prompt_and_its_own_code():
    parts = [{"executableCode": {"code": "1+1"}}, {"codeExecutionResult": {"output": "2"}}]
    call, result, finish = events_of([gemini_chunk(parts, finishReason="STOP")])

    assert (call.arguments, result, finish) == ({"code": "1+1"}, ToolResult(call.id, "2"), Finish())
    assert events_of([{"promptFeedback": {"blockReason": "OTHER"}}]) == [Finish("content_filter")]


def test_responses_items_with_no_deltas_are_read_when_done():
    chunks = [c for c in wire.responses("tools") if not c["type"].endswith(".delta")]

    wire.assert_told(result_of(chunks))


def test_responses_summaries_are_paragraphs_and_free_text_is_a_json_string():
    summary = {"type": "response.reasoning_summary_text.delta", "output_index": 0}
    item = {"output_index": 1, "item": {"type": "custom_tool_call", "call_id": "c", "name": "sh"}}
    result = result_of(
        [
            *({**summary, "summary_index": place, "delta": "Step."} for place in (0, 1)),
            {"type": "response.output_item.added", **item},
            {"type": "response.custom_tool_call_input.delta", "output_index": 1, "delta": 'ls "a"'},
            {"type": "response.output_item.done", **item},
        ]
    )

    assert (result.reasoning, result.tool_calls[0].arguments) == ("Step.\n\nStep.", 'ls "a"')


def test_langchain_models_need_not_report_a_finish():
    head = {"type": "AIMessageChunk", "content": "", "response_metadata": {}}
    call = {**head, "tool_call_chunks": [{"id": "x", "name": "f", "args": "{}", "index": 0}]}
    tool = {**head, "type": "tool", "tool_call_id": "x", "content": "done"}
    chunks = [call, {**head, "chunk_position": "last"}, tool, call]

    assert events_of(chunks) == [
        ToolCall("x", "f", "{}"),
        ToolResult("x", "done"),
        ToolCall("x-1", "f", "{}"),
    ]


@pytest.mark.parametrize("api", ["chat", "responses", "anthropic"])
def test_unknown_events_of_a_known_api_are_skipped(api):
    first, *rest = wire.STREAMS[api]("tools")
    unknown = [
        {"type": "keepalive"},
        {"type": "response.novel.delta" * (api == "responses") or "new"},
    ]

    wire.assert_told(result_of([{"type": "ping"}, first, *unknown, *rest]))


@pytest.mark.parametrize(
    ("chunk", "name"),
    [
        (42, "int"),
        ([1], "list"),
        ({"type": "x"}, r"dict with the keys \['type'\]"),
    ],
)
def test_an_unknown_chunk_is_named(chunk, name):
    with pytest.raises(TypeError, match=name):
        events_of([chunk])


def test_bytes_may_be_cut_anywhere_or_be_invalid():
    chunks = [b"a\xc3", bytearray(b"\xa9\xff"), memoryview(b"z\xe2\x82")]

    assert "".join(event.text for event in events_of(chunks)) == "aé\ufffdz\ufffd"


@pytest.mark.parametrize(
    ("chunks", "options"),
    [
        ([None, "Low ", None, "water.", None], {}),
        ([b"Low ", None, b"water."], {}),
        (["Low ", None, "Low water."], {"snapshots": True}),
        ([chat_chunk(content="Low "), None, chat_chunk("stop", content="water.")], {}),
    ],
)
def test_none_among_the_chunks_is_skipped(chunks, options):
    result = display_stream(iter(chunks), view="none", **options)

    assert (result.text, result.status) == ("Low water.", "complete")


def test_a_result_joins_its_call_whoever_reported_either():
    message = {"type": "tool", "tool_call_id": "a", "content": "4", "response_metadata": {}}
    call = {"index": 0, "id": "b", "function": {"name": "g", "arguments": "{}"}}
    chunks = [ToolCall("a", "f", {}, "ann"), message, chat_chunk("tool_calls", tool_calls=[call])]

    result = display_stream([*chunks, ToolResult("b", "5", speaker="runner")], view="none")

    assert [(c.speaker, c.result) for c in result.tool_calls] == [("ann", "4"), (None, "5")]
