"""Anthropic's Messages API."""

from __future__ import annotations

from ipystream.adapters.fields import get, has, integer, items, string
from ipystream.adapters.response import ResponseState

_EVENTS = frozenset(
    f"{subject}_{step}"
    for subject in ("message", "content_block")
    for step in ("start", "delta", "stop")
)


def matches(chunk: object) -> bool:
    kind = string(chunk, "type")
    return kind in _EVENTS or (kind == "message" and has(chunk, "content") and has(chunk, "role"))


def skips(chunk: object, state: ResponseState) -> bool:
    """`.stream()` adds events that repeat the deltas, and the API may add new kinds."""
    return state.is_open and bool(string(chunk, "type"))


def read(chunk: object, state: ResponseState) -> None:
    kind, index = string(chunk, "type"), integer(chunk, "index")
    (state.begin if kind in ("message", "message_start") else state.enter)(__name__)
    match kind:
        case "content_block_delta":
            _read_block(get(chunk, "delta"), index, state)
        case "content_block_start":
            _read_block(get(chunk, "content_block"), index, state)
        case "message_start":
            state.model(string(chunk, "message", "model"))
            # The count of output tokens here is a placeholder.
            state.usage(integer(chunk, "message", "usage", "input_tokens"), None)
        case "message_delta":
            _read_usage(chunk, state)
            state.finish(string(chunk, "delta", "stop_reason"))
        case "message_stop":
            state.finish("stop")
        case "message":
            state.model(string(chunk, "model"))
            for place, block in enumerate(items(chunk, "content")):
                _read_block(block, place, state)
            _read_usage(chunk, state)
            state.finish(string(chunk, "stop_reason") or "stop")


def _read_block(block: object, index: int | None, state: ResponseState) -> None:
    match kind := string(block, "type"):
        case "text" | "text_delta":
            # Citations cut one sentence into several blocks, so these are not paragraphs.
            state.text(string(block, "text"))
        case "thinking" | "thinking_delta":
            state.reasoning(string(block, "thinking"), section=index)
        case "input_json_delta":
            state.call(index, "", "", string(block, "partial_json"))
        case "tool_use" | "server_tool_use" | "mcp_tool_use":
            # In a stream the input is empty here, and follows in fragments.
            name, arguments = string(block, "name"), get(block, "input") or ""
            state.call(index, string(block, "id"), name, arguments, hosted=kind != "tool_use")


def _read_usage(holder: object, state: ResponseState) -> None:
    usage = get(holder, "usage")
    state.usage(integer(usage, "input_tokens"), integer(usage, "output_tokens"))
