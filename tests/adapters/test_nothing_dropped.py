"""Citations, images, hosted tools and the rarer endings of each provider, as dicts."""

import base64

import pytest

from ipystream import Citation, Image, display_stream
from ipystream.model.errors import ProviderError
from ipystream.model.options import Options
from ipystream.pipeline.decoder import Decoder
from tests.support import other_wires, wire
from tests.support.page_text import page_text
from tests.support.wire import chat_chunk, gemini_chunk

GIF = b"GIF89a\xfb\xff\xfe;"
GIF_64 = base64.b64encode(GIF).decode()
URL, OTHER_URL = "https://example.org/a", "https://example.org/b"
CITED, REST = "Fjørds are deep.", " Lakes less so."


def shown(chunks):
    return display_stream(chunks, view="none")


def responses(*items, deltas=()):
    yield {"type": "response.created"}
    for index, item in enumerate(items):
        start = {
            name: item[name]
            for name in ("type", "id", "call_id", "name", "execution")
            if name in item
        }
        yield {"type": "response.output_item.added", "output_index": index, "item": start}
        yield from ({"output_index": index, **delta} for delta in deltas)
        yield {"type": "response.output_item.done", "output_index": index, "item": item}
    yield {"type": "response.completed", "response": {"output": list(items)}}


def anthropic(*blocks, reason="end_turn", **ending):
    """Each block is its start, and then its deltas."""
    yield {"type": "message_start", "message": {}}
    for index, (start, *deltas) in enumerate(blocks):
        yield {"type": "content_block_start", "index": index, "content_block": start}
        yield from ({"type": "content_block_delta", "index": index, "delta": d} for d in deltas)
        yield {"type": "content_block_stop", "index": index}
    yield {"type": "message_delta", "delta": {"stop_reason": reason, **ending}}
    yield {"type": "message_stop"}


def interaction(*steps, status="completed"):
    yield {"event_type": "interaction.created", "interaction": {"status": "in_progress"}}
    for index, (start, *deltas) in enumerate(steps):
        yield {"event_type": "step.start", "index": index, "step": start}
        yield from ({"event_type": "step.delta", "index": index, "delta": d} for d in deltas)
        yield {"event_type": "step.stop", "index": index}
    yield {"event_type": "interaction.completed", "interaction": {"status": status}}


def bedrock(*blocks):
    for index, (start, *deltas) in enumerate(blocks):
        at = {"contentBlockIndex": index}
        yield {"contentBlockStart": {"start": start, **at}}
        yield from ({"contentBlockDelta": {"delta": delta, **at}} for delta in deltas)
        yield {"contentBlockStop": at}
    yield {"messageStop": {"stopReason": "end_turn"}}


def gemini(*parts, **candidate):
    return [
        *(gemini_chunk([part]) for part in parts),
        gemini_chunk([], finishReason="STOP", **candidate),
    ]


def langchain(*blocks):
    return [{"type": "AIMessageChunk", "content": [b], "response_metadata": {}} for b in blocks]


def text(words):
    return {"type": "text", "text": words}


SOURCE = {"url": URL, "title": "Depths"}
SPAN = {"type": "url_citation", **SOURCE, "start_index": 0, "end_index": len(CITED)}
QUOTED = {"type": "web_search_result_location", **SOURCE, "cited_text": "1,308 m"}
BYTES = len(CITED.encode())
GROUNDING = {
    "groundingChunks": [{"web": {"uri": URL, "title": "Depths"}}],
    "groundingSupports": [{"segment": {"endIndex": BYTES}, "groundingChunkIndices": [0]}],
}
MESSAGE = {"type": "message", "content": [{"text": CITED + REST, "annotations": [SPAN]}]}
COHERE_SOURCE = {"end": len(CITED), "sources": [{"type": "document", "document": SOURCE}]}
CITING = {
    "chat": [
        chat_chunk(content=CITED + REST),
        chat_chunk("stop", annotations=[{"type": "url_citation", "url_citation": SPAN}]),
    ],
    "responses, whole": responses(MESSAGE),
    "responses": responses(
        MESSAGE,
        deltas=[
            {"type": "response.output_text.delta", "delta": CITED + REST},
            {"type": "response.output_text.annotation.added", "annotation": SPAN},
        ],
    ),
    "anthropic": anthropic(
        [
            text(""),
            {"type": "citations_delta", "citation": QUOTED},
            {"type": "text_delta", "text": CITED},
        ],
        [text(REST)],
    ),
    "anthropic, whole": anthropic([{**text(CITED), "citations": [QUOTED]}], [text(REST)]),
    "gemini": gemini({"text": CITED}, {"text": REST}, groundingMetadata=GROUNDING),
    "gemini, recited": gemini(
        {"text": CITED + REST},
        citationMetadata={"citationSources": [{"uri": URL, "title": "Depths", "endIndex": BYTES}]},
    ),
    "interactions": interaction(
        [
            {"type": "model_output"},
            text(CITED + REST),
            {"annotations": [{**SPAN, "end_index": BYTES}]},
        ]
    ),
    "langchain": langchain(
        {**text(CITED + REST), "index": 0}, {**text(""), "index": 0, "annotations": [SPAN]}
    ),
    "langchain, of Anthropic": langchain(
        {"type": "text", "index": 0, "citations": [QUOTED]},
        {**text(CITED), "index": 0},
        {**text(REST), "index": 1},
    ),
    "bedrock": bedrock(
        [{}, {"citation": {"title": "Depths", "location": {"web": {"url": URL}}}}, {"text": CITED}],
        [{}, {"text": REST}],
    ),
    "cohere": [
        {"type": "content-delta", "delta": {"message": {"content": {"text": CITED + REST}}}},
        {"type": "citation-start", "delta": {"message": {"citations": COHERE_SOURCE}}},
    ],
}


@pytest.mark.parametrize("api", CITING)
def test_a_citation_is_marked_once_after_its_passage(api):
    result = shown(CITING[api])

    assert result.text == CITED + REST
    assert [(each.url, each.title) for each in result.citations] == [(URL, "Depths")]
    assert f"{CITED}1{REST}" in page_text(result).replace("[1]", "1")


def test_sources_that_every_chunk_repeats_are_passed_on_once_in_their_order():
    extras = {"citations": [OTHER_URL, URL], "search_results": [SOURCE]}
    decoder = Decoder(Options())

    events = [e for chunk in wire.chat("stop") for e in decoder.decode({**chunk, **extras})]

    cited = [event for event in events if isinstance(event, Citation)]
    assert cited == [Citation(OTHER_URL), Citation(URL, "Depths")]


@pytest.mark.parametrize(
    "chunks",
    [
        [chat_chunk("stop", images=[{"image_url": {"url": f"data:image/gif;base64,{GIF_64}"}}])],
        responses(
            {"type": "image_generation_call", "id": "i", "result": GIF_64, "output_format": "gif"}
        ),
        gemini({"inlineData": {"mimeType": "image/gif", "data": GIF_64}}),
        gemini(
            {
                "inline_data": {
                    "mime_type": "image/gif",
                    "data": base64.urlsafe_b64encode(GIF).decode(),
                }
            }
        ),
        interaction(
            [{"type": "model_output"}, {"type": "image", "data": GIF_64, "mime_type": "image/gif"}]
        ),
        langchain({"type": "image", "base64": GIF_64, "mime_type": "image/gif"}),
        bedrock(
            [
                {"image": {"format": "gif"}},
                *({"image": {"source": {"bytes": b}}} for b in (GIF[:4], GIF[4:])),
            ]
        ),
        [wire.ollama_chunk(reason="stop", images=[GIF_64])],
    ],
)
def test_an_image_is_kept_and_is_no_text(chunks):
    result = shown(chunks)

    assert ([image.data for image in result.images], result.text) == ([GIF], "")
    assert GIF_64 not in page_text(result)


@pytest.mark.parametrize(
    ("media_type", "data"), [("audio/wav", "AAAA"), ("image/png", "not Base64!")]
)
def test_a_file_that_cannot_be_shown_is_named_once(media_type, data):
    result = shown(gemini(*[{"inlineData": {"mimeType": media_type, "data": data}}] * 3))

    assert page_text(result).count(f"a file ({media_type}) that is not shown") == 1


@pytest.mark.parametrize(
    ("item", "name", "arguments"),
    [
        ({"type": "shell_call", "action": {"commands": ["ls"]}}, "shell", {"commands": ["ls"]}),
        ({"type": "apply_patch_call", "operation": {"path": "a"}}, "apply_patch", {"path": "a"}),
        (
            {"type": "computer_call", "action": {"type": "wait"}, "pending_safety_checks": []},
            "computer",
            {"type": "wait"},
        ),
        ({"type": "yet_unknown_call", "depth": 2}, "yet_unknown", {"depth": 2}),
    ],
)
def test_a_call_that_the_client_must_run(item, name, arguments):
    result = shown(responses({"id": "item", "call_id": "c", **item}))

    assert [(c.id, c.name, c.arguments) for c in result.tool_calls] == [("c", name, arguments)]
    assert result.finish_reason == "tool_calls"


def test_a_request_for_approval_is_a_call_and_a_pause():
    item = {"type": "mcp_approval_request", "id": "a", "name": "pay", "arguments": '{"sum": 3}'}
    result = shown(responses(item))

    assert (result.tool_calls[0].id, result.finish_reason) == ("a", "tool_calls")
    assert "Waiting for approval to call pay" in page_text(result)


SERVER_CALL = [{"type": "server_tool_use", "id": "s", "name": "web_search", "input": {}}]
TIMED_OUT = [{"stdout": "", "outcome": {"type": "timeout"}}]
SEARCH = {"type": "search", "query": "q", "sources": [{"url": URL}]}


def server_result(content, **fields):
    return [{"type": "any_tool_result", "tool_use_id": "s", "content": content, **fields}]


@pytest.mark.parametrize(
    ("chunks", "value", "is_error"),
    [
        (
            responses({"type": "web_search_call", "id": "w", "action": SEARCH}),
            [{"url": URL}],
            False,
        ),
        (responses({"type": "file_search_call", "id": "f", "status": "failed"}), "failed", True),
        (responses({"type": "mcp_call", "id": "m", "name": "f", "error": "down"}), "down", True),
        (
            responses({"type": "mcp_list_tools", "id": "m", "tools": [{"name": "f"}]}),
            [{"name": "f"}],
            False,
        ),
        (
            responses(
                {"type": "shell_call", "call_id": "c", "action": {"commands": ["ls"]}},
                {"type": "shell_call_output", "call_id": "c", "output": TIMED_OUT},
            ),
            TIMED_OUT,
            True,
        ),
        (
            anthropic(SERVER_CALL, server_result([{**SOURCE, "encrypted_content": "x"}])),
            [SOURCE],
            False,
        ),
        (
            anthropic(SERVER_CALL, server_result({"type": "any_error", "error_code": "busy"})),
            "busy",
            True,
        ),
        (anthropic(SERVER_CALL, server_result({"return_code": 1})), {"return_code": 1}, True),
        (anthropic(SERVER_CALL, server_result([text("no")], is_error=True)), "no", True),
        (
            anthropic(
                SERVER_CALL,
                server_result(
                    [{"type": "image", "source": {"data": GIF_64, "media_type": "image/gif"}}]
                ),
            ),
            Image(GIF, "image/gif"),
            False,
        ),
        (
            gemini(
                {"executableCode": {"code": "f()"}},
                {"codeExecutionResult": {"outcome": "OUTCOME_FAILED", "output": "Oh"}},
            ),
            "Failed\nOh",
            True,
        ),
        (
            gemini(
                {"toolCall": {"id": "t", "toolType": "URL_CONTEXT"}},
                {"toolResponse": {"id": "t", "response": SOURCE}},
            ),
            SOURCE,
            False,
        ),
        (
            interaction(
                [{"type": "code_execution_call", "id": "c"}, {"arguments": {"code": "f()"}}],
                [
                    {"type": "code_execution_result", "call_id": "c"},
                    {"result": "Oh", "is_error": True},
                ],
            ),
            "Oh",
            True,
        ),
        (
            bedrock(
                [{"toolUse": {"toolUseId": "t", "name": "f", "type": "server_tool_use"}}],
                [
                    {"toolResult": {"toolUseId": "t", "status": "error"}},
                    {"toolResult": [{"text": "Oh"}]},
                ],
            ),
            "Oh",
            True,
        ),
        (
            [
                chat_chunk(executed_tools=[{"type": "search", "index": 0, "arguments": "{}"}]),
                chat_chunk(
                    "stop", executed_tools=[{"type": "search", "index": 0, "output": "Found"}]
                ),
            ],
            "Found",
            False,
        ),
    ],
)
def test_a_hosted_tool_has_its_result_and_waits_for_nobody(chunks, value, is_error):
    result = shown(chunks)

    assert [(call.result, call.is_error) for call in shown_calls(result)] == [(value, is_error)]
    assert result.finish_reason == "stop"


def shown_calls(result):
    return [call.as_event() for call in result._transcript._newest_calls.values()]


@pytest.mark.parametrize(("kind", "listed"), [("web_search_call", 0), ("mcp_call", 1)])
def test_a_loop_that_runs_every_call_does_not_meet_a_search_that_has_run(kind, listed):
    result = shown(responses({"type": kind, "id": "c", "name": "look", "status": "completed"}))

    assert (len(result.tool_calls), "look" in result.html) == (listed, True)


def test_code_and_free_text_stream_as_json():
    item = {"type": "code_interpreter_call", "id": "c", "outputs": [{"type": "logs", "logs": "2"}]}
    code = [
        {"type": "response.code_interpreter_call_code.delta", "delta": d} for d in ('f("', '")\n')
    ]
    custom = [
        {"index": 0, "id": "c", "custom": {"name": "sql", "input": 'a "'}},
        {"index": 0, "custom": {"input": "b"}},
    ]
    (call,) = shown_calls(shown(responses(item, deltas=code)))
    result = shown([*(chat_chunk(tool_calls=[each]) for each in custom), chat_chunk("tool_calls")])

    assert (call.arguments, call.result) == ({"code": 'f("")\n'}, "2")
    assert (
        result.tool_calls[0].arguments
        == result.messages[0]["tool_calls"][0]["custom"]["input"]
        == 'a "b'
    )


def test_geminis_searches_are_named_after_the_text():
    searched = gemini_chunk(
        [{"text": "a"}], groundingMetadata={"webSearchQueries": ["fjord depth"]}
    )
    result = shown([searched, searched, *gemini()])

    assert (result.text, page_text(result).count("fjord depth")) == ("aa", 1)


def test_a_paused_turn_is_truncated_until_it_is_resumed():
    paused = [*anthropic(SERVER_CALL, reason="pause_turn")]
    left, resumed = shown(paused), shown([*paused, *anthropic(server_result("Found"))])

    assert (left.status, left.messages) == (
        "truncated",
        [{"role": "assistant", "content": SERVER_CALL}],
    )
    assert "to resume" in page_text(left)
    assert (resumed.status, resumed.tool_calls[0].result) == ("complete", "Found")
    assert "pause" not in page_text(resumed).lower()


@pytest.mark.parametrize("reason", [None, "CONTINUATION"])
def test_geminis_continuation_is_one_response(reason):
    first = gemini_chunk([{"text": "Fjo"}], continuationToken="dA==", finishReason=reason)
    ids, chunks = "aabb", [gemini_chunk([]), first, *gemini({"text": "rds"})]

    result = shown([{**chunk, "responseId": id_} for id_, chunk in zip(ids, chunks, strict=True)])

    assert (result.text, result.status, result.metrics.input_tokens) == (
        "Fjords",
        "complete",
        wire.READ,
    )


@pytest.mark.parametrize(
    "chunks",
    [
        anthropic(reason="refusal", stop_details={"explanation": "Not allowed"}),
        [{"promptFeedback": {"blockReason": "OTHER", "blockReasonMessage": "Not allowed"}}],
        [gemini_chunk([], finishReason="MALFORMED_FUNCTION_CALL", finishMessage="Not allowed")],
    ],
)
def test_a_providers_explanation_is_shown(chunks):
    assert "Not allowed" in page_text(shown(chunks))


@pytest.mark.parametrize(
    "chunk",
    [
        {**chat_chunk(), "x_groq": {"error": "Gone"}},
        {"type": "message-end", "delta": {"finish_reason": "ERROR", "error": "Gone"}},
        {"throttlingException": {"message": "Gone"}},
        {"type": "RUN_ERROR", "message": "Gone"},
        {"author": "a", "invocation_id": "i", "error_code": "500", "error_message": "Gone"},
    ],
)
def test_an_error_in_the_stream_raises(chunk):
    with pytest.raises(ProviderError, match=r"^Gone$"):
        shown([chunk])


def test_input_tokens_include_those_of_caches_and_tools():
    usage = {"input_tokens": 1, "cache_read_input_tokens": 20, "cache_creation_input_tokens": 300}
    start = {"type": "message_start", "message": {"usage": usage}}
    end = {"type": "message_delta", "usage": {"input_tokens": 2, "output_tokens": 5}}
    counts = {"usageMetadata": {"promptTokenCount": 22, "toolUsePromptTokenCount": 300}}

    assert shown([start, end]).metrics.input_tokens == shown([counts]).metrics.input_tokens == 322


def test_speech_is_its_transcript():
    chunks = [
        chat_chunk(audio={"transcript": "Hi", "data": "AAAA"}),
        chat_chunk(audio={"expires_at": 1}),
    ]
    result = shown(chunks)

    assert (result.text, result.status) == ("Hi", "complete")
    assert shown([{"type": "response.audio.transcript.delta", "delta": "Hi"}]).text == "Hi"


@pytest.mark.parametrize(("ending", "reason"), other_wires.ENDINGS.items())
@pytest.mark.parametrize("api", other_wires.STREAMS)
def test_cohere_and_bedrock(api, ending, reason):
    result = shown(other_wires.STREAMS[api](ending))

    wire.assert_told(result, ending, reason)
    assert result.metrics.input_tokens == (wire.READ if reason else None)


def test_an_interaction_that_calls_a_function():
    thought = [{"type": "thought"}, {"type": "thought_summary", "content": text("Hm")}]
    pieces = ({"type": "arguments_delta", "arguments": piece} for piece in ('{"a"', ": 1}"))
    call = [{"type": "function_call", "id": "c", "name": "f", "arguments": {}}, *pieces]

    result = shown(interaction(thought, call, status="requires_action"))

    assert (result.reasoning, result.finish_reason) == ("Hm", "tool_calls")
    assert [(call.id, call.arguments) for call in result.tool_calls] == [("c", {"a": 1})]
