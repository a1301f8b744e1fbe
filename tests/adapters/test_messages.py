"""`Result.messages`: with dicts, and in a tool loop with each real client."""

import json

import pytest

from ipystream import (
    Finish,
    Image,
    Renderer,
    Text,
    ToolCall,
    ToolResult,
    display_stream,
    last_result,
    record,
    redact,
    replay,
)
from ipystream.adapters import deltas
from tests.support import wire
from tests.support.wire import chat_chunk, gemini_chunk

ANSWER, THOUGHT = "".join(wire.ANSWER), "".join(wire.THOUGHTS)
ASK = [{"role": "user", "content": "Where is it warmer?"}]


def messages_of(source, **options):
    return display_stream(source, view="none", **options).messages


@pytest.mark.parametrize("api", wire.STREAMS)
def test_a_stream_gives_what_the_finished_response_gives(api):
    streamed = messages_of(wire.STREAMS[api]("tools"))

    assert streamed == messages_of(wire.WHOLES[api]())
    assert streamed == messages_of(wire.events_on_the_wire(api, "tools"))
    assert streamed == json.loads(json.dumps(streamed))
    assert (wire.SIGNATURE in str(streamed)) == (api not in ("chat", "ollama"))


@pytest.mark.parametrize("api", wire.STREAMS)
def test_messages_are_unfiltered_never_shown_and_recorded(api, tmp_path):
    result = display_stream(wire.STREAMS[api]("tools"), view="none", filters=[redact("Oslo")])
    display_stream(record(wire.STREAMS[api]("tools"), tmp_path / "a.jsonl"), view="none")

    assert result.messages == messages_of(wire.WHOLES[api]())
    assert result.messages == messages_of(replay(tmp_path / "a.jsonl", speed=1e6))
    assert wire.SIGNATURE not in str(result._repr_mimebundle_())


def test_plain_text_is_one_message_as_it_was_written():
    text = '<think>Hm.</think>Yes.<tool_call>{"name": "f", "arguments": {}}</tool_call>'

    assert messages_of(iter(text)) == [{"role": "assistant", "content": text}]
    assert messages_of([Text("a"), Finish()]) == [{"role": "assistant", "content": "a"}]


def cut_call(api):
    """The response with the end of its last call missing, and the token limit as its reason."""
    chunks = json.dumps([*wire.STREAMS[api]("tools")]).replace('lo\\"}', "")
    for reason in ('"finish_reason": "tool_calls"', '"stop_reason": "tool_use"'):
        chunks = chunks.replace(reason, reason.partition(":")[0] + ': "max_tokens"')
    return json.loads(chunks.replace("response.completed", "response.incomplete"))


@pytest.mark.parametrize(
    ("source", "why"),
    [
        *(([*wire.STREAMS[api]("eof")], "without its finish event") for api in wire.STREAMS),
        *((cut_call(api), "cut short") for api in ("chat", "responses", "anthropic")),
        ([*wire.chat("eof"), Finish()], "before its own finish event"),
        ([*wire.chat("stop"), *wire.ollama("stop")], "several APIs"),
        (["Asking. ", *wire.chat("stop")], "other text"),
        ([*wire.chat("stop"), "Done."], "other text"),
        ([*wire.chat("tools"), ToolResult("call_a", 1)], "no provider sent"),
        ([ToolCall("a", "f", {})], "no provider sent"),
        ([Image(b"GIF89a", "image/gif")], "no provider sent"),
        ([Text("a", "poet"), Text("b", "critic")], "several speakers"),
        ([{"type": "AIMessageChunk", "content": "a", "response_metadata": {}}], "framework"),
        ([{"messageStop": {"stopReason": "end_turn"}}], "bedrock adapter"),
    ],
)
def test_where_they_cannot_be_right_the_error_says_why(source, why):
    with pytest.raises(ValueError, match=why):
        messages_of(source)


def test_a_stream_that_is_running_failed_or_past_a_limit_has_none():
    renderer = Renderer()
    renderer.feed("a")
    with pytest.raises(ValueError, match="not ended"):
        _ = renderer.result.messages
    for source, why in ((wire.chat("error"), "failed"), (["a" * 101], "LimitError")):
        with pytest.raises((RuntimeError, ValueError)):
            display_stream(source, view="none", max_chars=100)
        with pytest.raises(ValueError, match=why):
            _ = last_result().messages


def test_text_that_the_token_limit_cut_can_be_continued():
    assert messages_of(wire.chat("length"))[0]["content"] == ANSWER


def test_what_compatible_servers_need_back_is_kept():
    def detail(**fields):
        return chat_chunk(reasoning_details=[{"type": "reasoning.text", "index": 0, **fields}])

    extra = {"google": {"thought_signature": "s"}}
    call = {"id": "", "function": {"name": "f", "arguments": ""}, "extra_content": extra}
    chunks = [detail(text="a"), detail(text="b"), detail(signature="s")]
    result = display_stream([*chunks, chat_chunk("stop", tool_calls=[call])], view="none")

    call = {**call, "id": result.tool_calls[0].id, "type": "function"}
    assert result.messages == [
        {
            "role": "assistant",
            "content": None,
            "reasoning_details": [
                {"type": "reasoning.text", "index": 0, "text": "ab", "signature": "s"}
            ],
            "tool_calls": [{**call, "function": {"name": "f", "arguments": "{}"}}],
        }
    ]


def test_geminis_signed_parts_stay_apart_and_a_call_in_pieces_is_whole():
    signed = {"text": "", "thoughtSignature": "s"}
    pieces = [
        {"name": "f", "willContinue": True},
        {"partialArgs": [{"jsonPath": "$.a", "boolValue": True}]},
    ]
    parts = [{"text": "a"}, {"text": "b"}, signed, *({"functionCall": each} for each in pieces)]

    (message,) = messages_of(
        [*(gemini_chunk([p]) for p in parts), gemini_chunk([], finishReason="STOP")]
    )

    call = {"functionCall": {"name": "f", "args": {"a": True}}}
    assert message == {"role": "model", "parts": [{"text": "ab"}, signed, call]}


@pytest.mark.parametrize("api", wire.STREAMS)
def test_the_text_is_joined_once_however_many_pieces_it_has(api, monkeypatch):
    lengths, append = [], deltas._Pieces.append
    monkeypatch.setattr(wire, "ANSWER", ["word "] * 300)
    monkeypatch.setattr(
        deltas._Pieces, "append", lambda p, s: (lengths.append(len(s)), append(p, s))
    )

    assert "word " * 300 in str(messages_of(wire.STREAMS[api]("stop")))
    assert sum(lengths) < 2 * len("word " * 300)


def second_request(server, ask, results):
    """Run two turns. Return the first one's messages, and the request of the second."""
    model = server.script(wire.CALLS)
    first = display_stream(ask(model, []), view="none")
    second = display_stream(
        ask(model, [*first.messages, *map(results, first.tool_calls)]), view="none"
    )

    assert (second.text, second.finish_reason) == (ANSWER, "stop")
    return first.messages, server.requests[-1]


@pytest.mark.parametrize("method", ["create", "stream"])
def test_a_loop_with_openai_chat(server, method):
    chat = pytest.importorskip("openai").OpenAI(base_url=server.url + "/v1").chat.completions
    options = {"stream": True} if method == "create" else {}

    messages, request = second_request(
        server,
        lambda model, more: getattr(chat, method)(model=model, messages=ASK + more, **options),
        lambda call: {"role": "tool", "tool_call_id": call.id, "content": "mild"},
    )

    with chat.stream(model="tools", messages=ASK) as stream:
        own = stream.get_final_completion().choices[0].message
    own = own.model_dump(exclude_none=True, exclude={"tool_calls": {"__all__": {"index"}}})
    assert messages == request["messages"][1:2] == [own]
    assert [each["tool_call_id"] for each in request["messages"][2:]] == ["call_a", "call_b"]


@pytest.mark.parametrize("method", ["create", "stream"])
def test_a_loop_with_openai_responses(server, method):
    responses = pytest.importorskip("openai").OpenAI(base_url=server.url + "/v1").responses
    options = {"stream": True} if method == "create" else {}

    messages, request = second_request(
        server,
        lambda model, more: getattr(responses, method)(model=model, input=ASK + more, **options),
        lambda call: {"type": "function_call_output", "call_id": call.id, "output": "mild"},
    )

    with responses.stream(model="tools", input=ASK) as stream:
        own = [item.model_dump(exclude_none=True) for item in stream.get_final_response().output]
    assert messages == request["input"][1:-2] == own
    assert messages[0]["encrypted_content"] == wire.SIGNATURE


@pytest.mark.parametrize("method", ["create", "stream"])
def test_a_loop_with_anthropic(server, method):
    claude = pytest.importorskip("anthropic").Anthropic(base_url=server.url).messages
    options = {"max_tokens": 99, **({"stream": True} if method == "create" else {})}

    messages, request = second_request(
        server,
        lambda model, more: getattr(claude, method)(model=model, messages=ASK + more, **options),
        lambda call: {"role": "user", "content": [{"type": "tool_result", "tool_use_id": call.id}]},
    )

    with claude.stream(model="tools", messages=ASK, max_tokens=99) as stream:
        own = stream.get_final_message().model_dump(include={"role", "content"}, exclude_none=True)
    assert messages == request["messages"][1:2] == [own]
    assert messages[0]["content"][0]["signature"] == wire.SIGNATURE


def gemini_models(server):
    client = pytest.importorskip("google.genai").Client(http_options={"base_url": server.url})
    server.client = client  # its streams fail once it is collected
    return client.models


def test_a_loop_with_gemini(server):
    models, asked = gemini_models(server), [{"role": "user", "parts": [{"text": "Where?"}]}]

    messages, request = second_request(
        server,
        lambda model, more: models.generate_content_stream(model=model, contents=asked + more),
        lambda call: {
            "role": "user",
            "parts": [{"function_response": {"name": call.name, "response": {}}}],
        },
    )

    own = models.generate_content(model="tools", contents=asked).candidates[0].content
    parts = request["contents"][1]["parts"]
    assert type(own).model_validate(json.loads(json.dumps(messages[0]))).parts[2:] == own.parts[-2:]
    assert [part["text"] for part in parts[:2]] == [THOUGHT, ANSWER]
    assert parts[2]["thoughtSignature"].translate({45: "+", 95: "/"}) == wire.SIGNATURE


def test_functions_that_geminis_sdk_runs_itself_have_their_results(server):
    def forecast(city: str) -> str:
        return f"Mild in {city}"

    options = {
        "model": server.script(wire.CALLS),
        "contents": "Where?",
        "config": {"tools": [forecast]},
    }
    result = display_stream(gemini_models(server).generate_content_stream(**options), view="none")

    assert [call.result for call in result.tool_calls] == ["Mild in São Paulo", "Mild in Oslo"]
    assert [message["role"] for message in result.messages] == ["model", "user", "model"]


def test_a_loop_with_ollama(server):
    client = pytest.importorskip("ollama").Client(host=server.url)

    messages, request = second_request(
        server,
        lambda model, more: client.chat(model, ASK + more, stream=True),
        lambda call: {"role": "tool", "tool_name": call.name, "content": "mild"},
    )

    own = client.chat("tools", ASK).message.model_dump(exclude_none=True)
    assert messages == request["messages"][1:2] == [own]


def test_an_empty_reasoning_content_and_a_lone_signature_go_back():
    call = {"index": 0, "id": "a", "function": {"name": "f", "arguments": "{}"}}
    signed = {"extra_content": {"google": {"thought_signature": "sealed"}}}
    for signature in (signed, {"index": 0, **signed}):
        pieces = [{"reasoning_content": ""}, {"tool_calls": [call]}, {"tool_calls": [signature]}]
        [message] = messages_of([*(chat_chunk(**piece) for piece in pieces), chat_chunk("stop")])

        assert message["reasoning_content"] == ""
        assert message["tool_calls"][0]["extra_content"] == signed["extra_content"]


def test_an_empty_text_block_does_not_go_back_to_anthropic():
    blocks = [{"type": "text", "text": ""}, {"type": "text", "text": "Hi"}]
    whole = {"type": "message", "stop_reason": "end_turn"}

    assert messages_of([whole | {"content": blocks}])[0]["content"] == blocks[1:]
    assert messages_of([whole | {"content": blocks[:1]}]) == []


def test_a_reasoning_item_that_led_to_nothing_does_not_go_back():
    cut = wire.responses_whole("stop", "incomplete")
    thought, answer = cut["output"]

    assert messages_of([cut | {"output": [thought]}]) == []
    assert messages_of([cut | {"output": [thought, answer, thought]}]) == [thought, answer]
