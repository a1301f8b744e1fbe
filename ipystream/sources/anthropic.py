"""Anthropic's Messages API.

The events that `.stream()` adds ("text", "thinking", "input_json") repeat the deltas. They are
not matched here, so the decoder skips them with every other unknown event.
"""

from __future__ import annotations

from ipystream.sources.fields import get, has, integer, items, string
from ipystream.sources.turn import Turn

_EVENTS = frozenset(
    f"{subject}_{step}"
    for subject in ("message", "content_block")
    for step in ("start", "delta", "stop")
)


def matches(chunk: object) -> bool:
    kind = string(chunk, "type")
    return kind in _EVENTS or (kind == "message" and has(chunk, "content") and has(chunk, "role"))


def read(chunk: object, turn: Turn) -> None:
    kind, index = string(chunk, "type"), integer(chunk, "index")
    (turn.begin if kind in ("message", "message_start") else turn.enter)(__name__)
    match kind:
        case "content_block_delta":
            _read_block(get(chunk, "delta"), index, turn)
        case "content_block_start":
            _read_block(get(chunk, "content_block"), index, turn)
        case "message_start":
            turn.model(string(chunk, "message", "model"))
            # The count of output tokens here is a placeholder.
            turn.usage(integer(chunk, "message", "usage", "input_tokens"), None)
        case "message_delta":
            _read_usage(chunk, turn)
            turn.finish(string(chunk, "delta", "stop_reason"))
        case "message_stop":
            turn.finish("stop")
        case "message":
            turn.model(string(chunk, "model"))
            for place, block in enumerate(items(chunk, "content")):
                _read_block(block, place, turn)
            _read_usage(chunk, turn)
            turn.finish(string(chunk, "stop_reason") or "stop")


def _read_block(block: object, index: int | None, turn: Turn) -> None:
    match kind := string(block, "type"):
        case "text" | "text_delta":
            # Citations cut one sentence into several blocks, so these are not paragraphs.
            turn.text(string(block, "text"))
        case "thinking" | "thinking_delta":
            turn.reasoning(string(block, "thinking"), section=index)
        case "input_json_delta":
            turn.call(index, "", "", string(block, "partial_json"))
        case "tool_use" | "server_tool_use" | "mcp_tool_use":
            # In a stream the input is empty here, and follows in fragments.
            name, arguments = string(block, "name"), get(block, "input") or ""
            turn.call(index, string(block, "id"), name, arguments, hosted=kind != "tool_use")


def _read_usage(holder: object, turn: Turn) -> None:
    usage = get(holder, "usage")
    turn.usage(integer(usage, "input_tokens"), integer(usage, "output_tokens"))
