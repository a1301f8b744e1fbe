"""One scripted response, as the payloads of each provider's API.

It has thoughts, then an answer, then an ending: two tool calls ("tools"), "stop", "length",
"filter", "refusal", an "error" event, or nothing at all ("eof").
"""

import json

THOUGHTS = ["Two cities,", " so two", " calls."]
ANSWER = ["Checking", " **São", " Paulo**", " and\u2028Oslo."]
CALLS = [("call_a", "forecast", {"city": "São Paulo"}), ("call_b", "forecast", {"city": "Oslo"})]
REFUSAL = " I won't go on."
FAILURE = "The server is busy"
MODEL = "scripted-1"
READ, WRITTEN = 21, 34
SIGNATURE = "++//c2VhbGVk"  # Base64 that differs from its URL-safe form


def fragments(arguments):
    text = json.dumps(arguments, ensure_ascii=False)
    return [text[:4], text[4:12], text[12:]]


def chat_chunk(finish=None, index=0, **delta):
    choice = {"index": index, "delta": delta, "finish_reason": finish}
    head = {"id": "c1", "object": "chat.completion.chunk", "created": 0, "model": MODEL}
    return {**head, "choices": [choice]}


def chat(ending, calls=CALLS):
    yield chat_chunk(role="assistant", content="")
    yield from (chat_chunk(reasoning_content=piece) for piece in THOUGHTS)
    yield from (chat_chunk(content=piece) for piece in ANSWER)
    if ending == "error":
        yield {"error": {"message": FAILURE}}
    if ending in ("error", "eof"):
        return
    if ending == "refusal":
        yield chat_chunk(refusal=REFUSAL)
    if ending == "tools":
        for index, (call_id, name, _) in enumerate(calls):
            function = {"name": name, "arguments": ""}
            call = {"index": index, "id": call_id, "type": "function", "function": function}
            yield chat_chunk(tool_calls=[call])
        for pieces in zip(*(fragments(arguments) for *_, arguments in calls), strict=True):
            for index, piece in enumerate(pieces):
                yield chat_chunk(tool_calls=[{"index": index, "function": {"arguments": piece}}])
    reasons = {"tools": "tool_calls", "length": "length", "filter": "content_filter"}
    yield chat_chunk(reasons.get(ending, "stop"))
    yield {**chat_chunk(), "choices": [], "usage": _CHAT_USAGE}


_CHAT_USAGE = {"prompt_tokens": READ, "completion_tokens": WRITTEN, "total_tokens": READ + WRITTEN}


def chat_whole():
    calls = [
        {
            "id": id_,
            "type": "function",
            "function": {"name": name, "arguments": "".join(fragments(args))},
        }
        for id_, name, args in CALLS
    ]
    message = {"role": "assistant", "content": "".join(ANSWER), "tool_calls": calls}
    message["reasoning_content"] = "".join(THOUGHTS)
    choices = [{"index": 0, "message": message, "finish_reason": "tool_calls"}]
    return {**chat_chunk(), "object": "chat.completion", "choices": choices, "usage": _CHAT_USAGE}


def _response_items(ending, calls=CALLS):
    """Each item as it starts, as it ends, and its deltas."""
    summary = {"type": "summary_text", "text": "".join(THOUGHTS)}
    start = {"id": "r", "type": "reasoning", "summary": []}
    done = {"summary": [summary], "encrypted_content": SIGNATURE}
    yield start, done, "reasoning_summary_text", THOUGHTS
    start = {"id": "m", "type": "message", "role": "assistant", "content": []}
    part = {"type": "output_text", "text": "".join(ANSWER), "annotations": []}
    yield start, {"content": [part]}, "output_text", ANSWER
    if ending == "refusal":
        part = {"type": "refusal", "refusal": REFUSAL}
        yield {**start, "id": "n"}, {"content": [part]}, "refusal", [REFUSAL]
    for call_id, name, arguments in calls if ending == "tools" else ():
        start = {"id": "f" + call_id, "type": "function_call", "call_id": call_id, "name": name}
        done = {"arguments": "".join(fragments(arguments))}
        yield {**start, "arguments": ""}, done, "function_call_arguments", fragments(arguments)


def responses_whole(ending="tools", status="completed", calls=CALLS):
    output = [{**start, **done} for start, done, *_ in _response_items(ending, calls)]
    usage = {"input_tokens": READ, "output_tokens": WRITTEN, "total_tokens": READ + WRITTEN}
    head = {"id": "resp_1", "object": "response", "created_at": 0, "model": MODEL}
    return {**head, "status": status, "output": output, "usage": usage}


def responses(ending, calls=CALLS):
    empty = {**responses_whole(status="in_progress"), "output": [], "usage": None}
    yield {"type": "response.created", "response": empty}
    for index, (start, done, kind, pieces) in enumerate(_response_items(ending, calls)):
        at = {"output_index": index, "item_id": start["id"], "content_index": 0, "summary_index": 0}
        yield {"type": "response.output_item.added", "item": start, **at}
        for part in done.get("content", ()):
            blank = {**part, "text" if kind == "output_text" else "refusal": ""}
            yield {"type": "response.content_part.added", "part": blank, **at}
        for piece in pieces:
            yield {"type": f"response.{kind}.delta", "delta": piece, "logprobs": [], **at}
        whole = dict.fromkeys(("text", "arguments", "refusal"), "".join(pieces))
        yield {"type": f"response.{kind}.done", "logprobs": [], **whole, **at}
        yield {"type": "response.output_item.done", "item": {**start, **done}, **at}
    if ending == "error":
        error = {"code": "server_error", "message": FAILURE}
        yield {"type": "response.failed", "response": {**empty, "status": "failed", "error": error}}
    elif reason := {"length": "max_output_tokens", "filter": "content_filter"}.get(ending):
        last = {**responses_whole(ending, "incomplete"), "incomplete_details": {"reason": reason}}
        yield {"type": "response.incomplete", "response": last}
    elif ending != "eof":
        yield {"type": "response.completed", "response": responses_whole(ending, calls=calls)}


def anthropic_whole():
    content = [
        {"type": "thinking", "thinking": "".join(THOUGHTS), "signature": SIGNATURE},
        {"type": "redacted_thinking", "data": "hidden"},
        {"type": "text", "text": "".join(ANSWER)},
        *({"type": "tool_use", "id": i, "name": name, "input": args} for i, name, args in CALLS),
    ]
    head = {"id": "msg_1", "type": "message", "role": "assistant", "model": MODEL}
    usage = {"input_tokens": READ, "output_tokens": WRITTEN}
    return {**head, "content": content, "stop_reason": "tool_use", "usage": usage}


def anthropic(ending, calls=CALLS):
    usage = {"input_tokens": READ, "output_tokens": 2}
    empty = {**anthropic_whole(), "content": [], "stop_reason": None, "usage": usage}
    yield {"type": "message_start", "message": empty}
    yield {"type": "ping"}
    blocks = [
        ({"type": "thinking", "thinking": "", "signature": ""}, "thinking", "thinking", THOUGHTS),
        ({"type": "redacted_thinking", "data": "hidden"}, "", "", []),
        ({"type": "text", "text": ""}, "text", "text", ANSWER),
    ]
    for call_id, name, arguments in calls if ending == "tools" else ():
        start = {"type": "tool_use", "id": call_id, "name": name, "input": {}}
        blocks.append((start, "input_json", "partial_json", fragments(arguments)))
    for index, (start, kind, key, pieces) in enumerate(blocks):
        yield {"type": "content_block_start", "index": index, "content_block": start}
        for piece in pieces:
            delta = {"type": f"{kind}_delta", key: piece}
            yield {"type": "content_block_delta", "index": index, "delta": delta}
        if kind == "thinking":
            delta = {"type": "signature_delta", "signature": SIGNATURE}
            yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    if ending == "error":
        yield {"type": "error", "error": {"type": "overloaded_error", "message": FAILURE}}
    elif ending != "eof":
        reason = {"tools": "tool_use", "stop": "end_turn", "length": "max_tokens"}.get(
            ending, ending
        )
        usage = {"input_tokens": READ, "output_tokens": WRITTEN}
        yield {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage}
        yield {"type": "message_stop"}


def gemini_chunk(parts, written=1, **candidate):
    usage = {"promptTokenCount": READ, "candidatesTokenCount": written, "thoughtsTokenCount": 4}
    candidates = [{"content": {"role": "model", "parts": parts}, **candidate}]
    return {"candidates": candidates, "usageMetadata": usage, "modelVersion": MODEL}


def gemini(ending, calls=CALLS):
    yield from (gemini_chunk([{"text": piece, "thought": True}]) for piece in THOUGHTS)
    yield from (gemini_chunk([{"text": piece}], 2 + count) for count, piece in enumerate(ANSWER))
    if ending == "error":
        yield {"error": {"code": 503, "message": FAILURE, "status": "UNAVAILABLE"}}
    elif ending != "eof":
        parts = [{"functionCall": {"name": name, "args": args}} for _, name, args in calls]
        parts[0]["thoughtSignature"] = SIGNATURE
        reason = {"length": "MAX_TOKENS", "filter": "SAFETY"}.get(ending, "STOP")
        yield gemini_chunk(parts if ending == "tools" else [], WRITTEN - 4, finishReason=reason)


def gemini_whole():
    chunks = [chunk["candidates"][0]["content"]["parts"] for chunk in gemini("tools")]
    return gemini_chunk(
        [part for parts in chunks for part in parts], WRITTEN - 4, finishReason="STOP"
    )


def ollama_chunk(content="", reason=None, **fields):
    message = {"role": "assistant", "content": content, **fields}
    end = {"done_reason": reason, "prompt_eval_count": READ, "eval_count": WRITTEN}
    head = {"model": MODEL, "created_at": "2026-01-01T00:00:00Z"}
    return {**head, "message": message, "done": bool(reason), **(end if reason else {})}


def _ollama_calls(calls):
    return [{"function": {"name": name, "arguments": args}} for _, name, args in calls]


def ollama(ending, calls=CALLS):
    yield from (ollama_chunk(thinking=piece) for piece in THOUGHTS)
    yield from (ollama_chunk(piece) for piece in ANSWER)
    if ending == "tools":
        yield from (ollama_chunk(tool_calls=[call]) for call in _ollama_calls(calls))
    if ending == "error":
        yield {"error": FAILURE}
    elif ending != "eof":
        yield ollama_chunk(reason="length" if ending == "length" else "stop")


def ollama_whole():
    thinking = "".join(THOUGHTS)
    return ollama_chunk("".join(ANSWER), "stop", thinking=thinking, tool_calls=_ollama_calls(CALLS))


STREAMS = {story.__name__: story for story in (chat, responses, anthropic, gemini, ollama)}
WHOLES = {
    "chat": chat_whole,
    "responses": responses_whole,
    "anthropic": anthropic_whole,
    "gemini": gemini_whole,
    "ollama": ollama_whole,
}
# For each API, the endings that it can have besides "error", with the finish reason of each.
_EVERYWHERE = {"tools": "tool_calls", "stop": "stop", "length": "length", "eof": None}
ENDINGS = {
    "chat": {**_EVERYWHERE, "filter": "content_filter", "refusal": "refusal"},
    "responses": {**_EVERYWHERE, "filter": "content_filter", "refusal": "refusal"},
    "anthropic": {**_EVERYWHERE, "refusal": "refusal"},
    "gemini": {**_EVERYWHERE, "filter": "content_filter"},
    "ollama": _EVERYWHERE,
}


def events_on_the_wire(api, ending, calls=CALLS):
    """Yield the text of each event, as the API's server writes it."""
    for payload in STREAMS[api](ending, calls):
        text = json.dumps(payload, ensure_ascii=api == "ollama")  # its client splits at U+2028
        if api == "ollama" or (api == "gemini" and "error" in payload):
            yield text + "\n"
        else:
            name = f"event: {payload['type']}\n" if "type" in payload else ""
            yield f"{name}data: {text}\n\n"
    if api == "chat" and ending not in ("eof", "error"):
        yield "data: [DONE]\n\n"


def assert_told(result, ending="tools", reason="tool_calls", *, thoughts=True):
    """Check that a result holds the scripted response, once."""
    answer = result.text.replace("\n", "")
    assert answer.removesuffix(REFUSAL if ending == "refusal" else "") == "".join(ANSWER)
    assert result.reasoning == "".join(THOUGHTS) * thoughts
    calls = [(name, arguments) for _, name, arguments in CALLS if ending == "tools"]
    assert [(call.name, call.arguments) for call in result.tool_calls] == calls
    assert len({call.id for call in result.tool_calls} - {""}) == len(calls)
    assert result.finish_reason == reason
    assert result.status == ("complete" if reason in ("stop", "tool_calls") else "truncated")
