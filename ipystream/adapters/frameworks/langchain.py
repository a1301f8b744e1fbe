"""LangChain's messages and message chunks."""

from __future__ import annotations

from ipystream.adapters.content import has_thought, read_block, read_result, readable
from ipystream.adapters.failures import provider_error
from ipystream.adapters.fields import first_string, get, has, integer, items, plain, string
from ipystream.adapters.logprobs import read_logprobs
from ipystream.adapters.providers import anthropic, openai_responses
from ipystream.adapters.response import ResponseState
from ipystream.adapters.usage import cost_in, counts_in

# Other chat models need not say why they stopped, so their silence is no sign of a cut.
_REPORT_A_FINISH = ("openai", "anthropic", "ollama", "deepseek", "google_genai")
_REASON_KEYS = ("finish_reason", "stop_reason", "done_reason", "stopReason")
_HOSTED_CALLS = ("server_tool_call", "server_tool_call_chunk", "server_tool_use", "mcp_tool_use")
# These blocks repeat the message's own list of calls.
_LISTED_CALLS = ("tool_call", "invalid_tool_call", "function_call", "custom_tool_call")
# What LangChain takes back in a dict, besides the content and the metadata.
_SENT_BACK = ("name", "id", "tool_calls", "additional_kwargs")


def matches(chunk: object) -> bool:
    return has(chunk, "content") and has(chunk, "response_metadata")


def read(chunk: object, state: ResponseState) -> None:
    kind = kind_of(chunk)
    if kind == "tool":
        is_error = string(chunk, "status") == "error"
        read_result(string(chunk, "tool_call_id"), get(chunk, "content"), state, is_error=is_error)
    elif kind not in ("human", "system", "remove"):
        _read_answer(chunk, state)


def kind_of(message: object) -> str:
    return string(message, "type").removesuffix("MessageChunk").lower()


def is_chunk(message: object) -> bool:
    return string(message, "type").endswith("Chunk")


def read_any_block(block: object, state: ResponseState) -> None:
    """Read a block in LangChain's standard form, or in its provider's."""
    block = get(block, "value") if string(block, "type") == "non_standard" else block
    kind, index = string(block, "type"), integer(block, "index")
    if kind in _HOSTED_CALLS:
        arguments = get(block, "args") or get(block, "input") or ""
        call_id, name = string(block, "id"), string(block, "name")
        state.unlist(state.call(index, call_id, name, arguments, hosted=True))
    elif kind == "server_tool_result":
        status = string(block, "status")
        output = readable(get(block, "output")) or status
        read_result(string(block, "tool_call_id"), output, state, is_error=status == "error")
    elif kind.endswith("_tool_result"):
        anthropic.read_tool_result(block, state)
    elif openai_responses.is_call(block) and kind not in _LISTED_CALLS:
        openai_responses.open_call(block, index, state)
        openai_responses.close_call(block, index, state, streamed=False)
    elif kind == "reasoning_content":  # Bedrock's
        state.reasoning(string(block, kind, "text"), section=index)
    else:
        read_block(block, state)


def read_usage(usage: object, state: ResponseState) -> None:
    """LangChain's counts are increments, but `ChatOpenAI` passes on a server's running totals."""
    if not usage:
        return
    counts = counts_in(usage)
    if counts.read and state.totals.read:  # an increment would not count the prompt again
        state.usage(*counts)
    else:
        state.add_usage(counts)


def _read_answer(message: object, state: ResponseState) -> None:
    metadata, content = get(message, "response_metadata"), get(message, "content")
    is_whole = string(message, "type") in ("ai", "chat")
    promised = is_whole or string(metadata, "model_provider") in _REPORT_A_FINISH
    state.enter(__name__, first=is_whole, promised=promised)
    state.model(first_string(metadata, "model_name", "model"))
    read_logprobs(get(metadata, "logprobs"), state)
    if not has_thought(content):
        state.reasoning(string(message, "additional_kwargs", "reasoning_content"))
    # On a chunk, `tool_calls` is a guess at what one fragment would mean alone.
    names = ("tool_calls", "invalid_tool_calls") if is_whole else ("tool_call_chunks",)
    calls = [call for name in names for call in items(message, name)]
    for block in items(content) or [content]:
        if string(block, "type") == "input_json_delta" and not calls:  # of a hosted tool
            state.call(integer(block, "index"), "", "", string(block, "partial_json"))
        read_any_block(block, state)
    state.refusal(string(message, "additional_kwargs", "refusal"))
    for call in calls:
        index, arguments = integer(call, "index"), get(call, "args")
        state.call(index, string(call, "id"), string(call, "name"), arguments)
    read_usage(get(message, "usage_metadata"), state)
    if reported := get(metadata, "token_usage"):  # the provider's own record
        state.usage(cost=cost_in(reported))
    if is_whole and state.stream.keeps_history:
        _keep_message(message, state)
    state.finish(_reason(metadata) or ("stop" if is_whole else ""))
    if string(message, "chunk_position") == "last" and not state.finished:
        if state.is_open or state.speaker is None:
            state.end()
        else:
            state.finish("stop")


def _keep_message(message: object, state: ResponseState) -> None:
    if items(message, "invalid_tool_calls"):
        state.stream.rule_out_history("LangChain takes no invalid tool call back as a dict")
    kept = {name: value for name in _SENT_BACK if (value := get(message, name))}
    kept["response_metadata"] = get(message, "response_metadata") or {}
    state.history(plain({"type": "ai", "content": get(message, "content"), **kept}))


def _reason(metadata: object) -> str:
    status = string(metadata, "status")
    if status == "failed":
        raise provider_error(metadata)
    if status in ("completed", "incomplete"):
        return string(metadata, "incomplete_details", "reason") or status
    return first_string(metadata, *_REASON_KEYS)
