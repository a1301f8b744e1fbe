"""Ollama's chat and generate."""

from __future__ import annotations

from ipystream.sources.fields import get, has, integer, items, string
from ipystream.sources.turn import Turn


def matches(chunk: object) -> bool:
    if has(chunk, "done"):
        return any(has(chunk, name) for name in ("message", "response", "thinking", "model"))
    return has(get(chunk, "message"), "content") and not has(chunk, "type")


def read(chunk: object, turn: Turn) -> None:
    turn.enter(__name__)
    turn.model(string(chunk, "model"))
    message = get(chunk, "message")
    turn.reasoning(string(message, "thinking") or string(chunk, "thinking"))
    turn.text(string(message, "content") or string(chunk, "response"))
    for call in items(message, "tool_calls"):
        name, arguments = string(call, "function", "name"), get(call, "function", "arguments")
        turn.call(None, string(call, "id"), name, arguments or {})
    if get(chunk, "done"):
        turn.usage(integer(chunk, "prompt_eval_count"), integer(chunk, "eval_count"))
        turn.finish(string(chunk, "done_reason") or "stop")
        turn.end()
