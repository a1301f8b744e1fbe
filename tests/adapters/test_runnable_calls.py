"""`Result.tool_calls` lists only what may be run, and the page says why a call is left out."""

import json

import pytest

from ipystream import Finish, ToolCall, ToolResult, display_stream, record, redact, render, replay
from tests.support.page_text import page_text
from tests.support.wire import chat_chunk, gemini_chunk

PAYMENT = {"to": 'Ada "A}" L', "lines": [{"note": "it's {due}"}], "amount": 1250}
WHOLE = json.dumps(PAYMENT)
CUT_OFF = "its arguments were cut off"


def shown(chunks, **options):
    return display_stream(chunks, view="none", **options)


def chat(*arguments, finish="tool_calls"):
    for index, text in enumerate(arguments):
        call = {"index": index, "id": f"c{index}", "function": {"name": "pay", "arguments": text}}
        yield chat_chunk(tool_calls=[call])
    yield chat_chunk(finish)


def claude(*blocks, reason="tool_use"):
    """Each block is its index, its start, the JSON of its input and whether it is incomplete."""
    yield {"type": "message_start", "message": {"content": []}}
    for index, block, text, incomplete in blocks:
        yield {"type": "content_block_start", "index": index, "content_block": block}
        if text:
            delta = {"type": "input_json_delta", "partial_json": text}
            yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index, "incomplete": incomplete}
    yield {"type": "message_delta", "delta": {"stop_reason": reason}}


def use(call_id, kind="tool_use", **arguments):
    return {"type": kind, "id": call_id, "name": "pay", "input": arguments}


def responses(text, status="completed"):
    item = {"type": "function_call", "call_id": "c", "name": "pay", "arguments": text}
    return [{"object": "response", "status": "completed", "output": [{**item, "status": status}]}]


FALLBACK = {"type": "fallback", "from": {"model": "a"}, "to": {"model": "b"}}
FORMS = {
    "chat": chat,
    "chat, said to have stopped": lambda text: chat(text, finish="stop"),
    "anthropic": lambda text: claude((0, use("c"), text, False)),
    "responses": responses,
    "own events": lambda text: [ToolCall("c", "pay", text)],
    "written": lambda text: ['<tool_call>{"name": "pay", "arguments": ', text],
}


@pytest.mark.parametrize("form", FORMS)
def test_arguments_that_are_cut_anywhere_truncate_the_answer(form):
    for size in range(1, len(WHOLE)):
        result = shown(FORMS[form](WHOLE[:size]))
        assert (result.tool_calls, result.status) == ([], "truncated"), WHOLE[:size]
    assert CUT_OFF in page_text(result)
    with pytest.raises(ValueError, match=r"cut short|no provider sent"):
        _ = result.messages

    result = shown(FORMS[form](WHOLE))
    assert ([call.arguments for call in result.tool_calls], result.status) == (
        [PAYMENT],
        "complete",
    )


@pytest.mark.parametrize(
    "text",
    [
        '<tool_call>{"name": "pay", "arguments": {"amount": 1250}}</tool_call>',
        "<tool_call><function=pay><parameter=amount>1250</parameter></function></tool_call>",
        '<invoke name="pay"><parameter name="amount">1250</parameter></invoke>',
        "<tool_call>pay<arg_key>amount</arg_key><arg_value>1250</arg_value></tool_call>",
        '[TOOL_CALLS]pay[ARGS]{"amount": 1250}',
        "<|tool_call>call:pay{amount:1250}<tool_call|>",
        "<|python_start|>[pay(amount=1250)]<|python_end|>",
    ],
)
def test_no_start_of_a_written_call_is_listed_with_other_arguments(text):
    for size in range(len(text) + 1):
        listed = [call.arguments for call in render(text[:size]).tool_calls]
        assert listed in ([], [{"amount": 1250}]), text[:size]
    assert listed


@pytest.mark.parametrize("finish", ["tool_calls", "length"])
def test_a_whole_call_beside_a_cut_one_is_listed(finish):
    result = shown(chat(WHOLE, WHOLE[:-2], finish=finish))

    assert ([call.id for call in result.tool_calls], result.status) == (["c0"], "truncated")


@pytest.mark.parametrize("text", ["", "{'to': 'Ada\"',}", '{"to": "Ada",}'])
def test_a_slip_or_no_arguments_is_no_cut(text):
    result = shown(chat(text))

    assert (len(result.tool_calls), result.status) == (1, "complete")


@pytest.mark.parametrize(
    "chunks",
    [
        list(chat("", finish="length")),
        list(chat("12", finish="length")),
        list(chat('```json\n{"amount": 12')),
        list(chat("{'to': 'Ada}")),
        list(chat('{"note": "say "hi}" now", "amount": 12')),
        [
            chat_chunk(
                "length", tool_calls=[{"id": "c", "custom": {"name": "sh", "input": "rm /a"}}]
            )
        ],
        [{"type": "message", "content": [use("c", amount=12)], "stop_reason": "max_tokens"}],
        [{"type": "message", "content": [use("c")], "stop_reason": "max_tokens"}],
        responses("{}", "incomplete"),
        ["<|channel|>analysis to=python<|message|>remove(folder", Finish("length")],
    ],
)
def test_a_cut_call_that_looks_whole_is_not_listed(chunks):
    result = shown(chunks)

    assert (result.tool_calls, result.status) == ([], "truncated")
    assert CUT_OFF in page_text(result)


def test_an_api_that_sends_only_whole_calls_keeps_them_at_the_token_limit():
    call = {"functionCall": {"name": "pay", "args": PAYMENT}}

    assert len(shown([gemini_chunk([call], finishReason="MAX_TOKENS")]).tool_calls) == 1


def test_an_agent_that_recovers_from_a_cut_call_is_complete():
    cut = [ToolCall("a", "pay", WHOLE[:9]), Finish("tool_calls"), ToolResult("a", "bad JSON", True)]
    result = shown([*cut, ToolCall("b", "pay", WHOLE)])

    assert ([call.id for call in result.tool_calls], result.status) == (["b"], "complete")


def test_a_call_with_no_arguments_is_whole_if_anthropic_went_on_from_it():
    chunks = claude((0, use("a"), "", False), (1, use("b"), "", False), reason="max_tokens")

    assert shown(chunks).tool_calls == [ToolCall("a", "pay", {})]


def test_a_call_that_anthropic_marks_incomplete():
    result = shown(claude((0, use("c"), WHOLE, True)))

    assert (result.tool_calls, result.status) == ([], "truncated")
    assert "the provider marked it as incomplete" in page_text(result)
    assert "the provider marked it as incomplete" in result._repr_mimebundle_()["text/plain"]


@pytest.mark.parametrize("filters", [[], [redact("Ada")]])
def test_the_calls_of_a_model_that_was_replaced(filters, tmp_path):
    chunks = claude(
        (0, {"type": "thinking", "thinking": "Hm.", "signature": "s"}, "", False),
        (1, {"type": "text", "text": "Paying."}, "", False),
        (2, use("old"), WHOLE, False),
        (3, use("search", "server_tool_use"), "{}", False),
        (4, use("half"), WHOLE[:9], True),
        (4, FALLBACK, "", False),
        (5, use("new"), "{}", False),
    )
    path = tmp_path / "run.jsonl"
    live = shown(record(chunks, path, filters=filters))

    for result in (live, shown(replay(path, float("inf")))):
        assert [call.id for call in result.tool_calls] == ["search", "new"]
        assert (result.status, result.finish_reason) == ("complete", "tool_calls")
        assert page_text(result).count("a later attempt replaced it") == 2
    assert [block["type"] for block in live.messages[0]["content"]] == [
        "text",
        "fallback",
        "tool_use",
    ]


def test_a_replaced_call_awaits_no_result():
    result = shown(
        claude((0, use("old"), WHOLE, False), (1, FALLBACK, "", False), reason="end_turn")
    )

    assert (result.tool_calls, result.finish_reason) == ([], "stop")


def test_a_call_in_both_of_openais_forms_is_read_once():
    pieces = [{"name": "pay", "arguments": text} for text in (WHOLE[:9], WHOLE[9:])]
    chunks = [
        chat_chunk(function_call=piece, tool_calls=[{"index": 0, "id": "c", "function": piece}])
        for piece in pieces
    ]
    result = shown([*chunks, chat_chunk("tool_calls")])

    assert result.tool_calls == [ToolCall("c", "pay", PAYMENT)]
    assert result.messages[0].keys() == {"role", "content", "tool_calls"}
