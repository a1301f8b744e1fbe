"""Ollama's chat and generate."""

from __future__ import annotations

from ipystream.adapters.fields import get, has, integer, items, string
from ipystream.adapters.response import ResponseState


def matches(chunk: object) -> bool:
    if has(chunk, "done"):
        return any(has(chunk, name) for name in ("message", "response", "thinking", "model"))
    return has(get(chunk, "message"), "content") and not has(chunk, "type")


def read(chunk: object, state: ResponseState) -> None:
    state.enter(__name__)
    state.model(string(chunk, "model"))
    message = get(chunk, "message")
    state.reasoning(string(message, "thinking") or string(chunk, "thinking"))
    state.text(string(message, "content") or string(chunk, "response"))
    for call in items(message, "tool_calls"):
        name, arguments = string(call, "function", "name"), get(call, "function", "arguments")
        state.call(None, string(call, "id"), name, arguments or {})
    if get(chunk, "done"):
        state.usage(integer(chunk, "prompt_eval_count"), integer(chunk, "eval_count"))
        state.finish(string(chunk, "done_reason") or "stop")
        state.end()
