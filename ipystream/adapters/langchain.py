"""LangChain's messages and message chunks, alone or as LangGraph pairs them with metadata."""

from __future__ import annotations

from ipystream.adapters.content import has_thought, read_content
from ipystream.adapters.failures import provider_error
from ipystream.adapters.fields import get, has, integer, items, string
from ipystream.adapters.response import ResponseState
from ipystream.model.events import ToolResult, Usage

# Other chat models need not say why they stopped, so their silence is no sign of a cut.
_REPORT_A_FINISH = ("openai", "anthropic", "ollama", "deepseek", "google_genai")
_REASON_KEYS = ("finish_reason", "stop_reason", "done_reason", "stopReason")


def matches(chunk: object) -> bool:
    message = _unpaired(chunk)
    return has(message, "content") and has(message, "response_metadata")


def read(chunk: object, state: ResponseState) -> None:
    message = _unpaired(chunk)
    kind = string(message, "type").removesuffix("MessageChunk").lower()
    if kind == "tool":
        state.emit(ToolResult(string(message, "tool_call_id"), get(message, "content")))
    elif kind not in ("human", "system"):
        _read_answer(message, state)


def _unpaired(chunk: object) -> object:
    is_pair = isinstance(chunk, tuple) and len(chunk) == 2 and isinstance(chunk[1], dict)
    return items(chunk)[0] if is_pair else chunk


def _read_answer(message: object, state: ResponseState) -> None:
    metadata, content = get(message, "response_metadata"), get(message, "content")
    is_whole = string(message, "type") == "ai"
    if is_whole:
        state.begin(__name__)
    else:
        state.enter(__name__, promised=string(metadata, "model_provider") in _REPORT_A_FINISH)
    state.model(string(metadata, "model_name") or string(metadata, "model"))
    if not has_thought(content):
        state.reasoning(string(message, "additional_kwargs", "reasoning_content"))
    read_content(content, state)
    state.refusal(string(message, "additional_kwargs", "refusal"))
    # On a chunk, `tool_calls` is a guess at what one fragment would mean alone.
    for call in items(message, "tool_calls" if is_whole else "tool_call_chunks"):
        state.call(
            integer(call, "index"), string(call, "id"), string(call, "name"), get(call, "args")
        )
    if usage := get(message, "usage_metadata"):  # these are increments already
        thought = integer(usage, "output_token_details", "reasoning")
        state.emit(
            Usage(None, integer(usage, "input_tokens"), integer(usage, "output_tokens"), thought)
        )
    state.finish(_reason(metadata) or ("stop" if is_whole else ""))
    if string(message, "chunk_position") == "last" and not state.finished:
        state.end()


def _reason(metadata: object) -> str:
    status = string(metadata, "status")
    if status == "failed":
        raise provider_error(metadata)
    if status in ("completed", "incomplete"):
        return string(metadata, "incomplete_details", "reason") or status
    return next(filter(None, (string(metadata, key) for key in _REASON_KEYS)), "")
