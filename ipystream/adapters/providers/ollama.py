"""Ollama's chat and generate."""

from __future__ import annotations

from typing import Any

from ipystream.adapters.content import read_file
from ipystream.adapters.deltas import joined, merge
from ipystream.adapters.failures import provider_error, reports_error
from ipystream.adapters.fields import class_names, get, has, integer, items, plain, string
from ipystream.adapters.logprobs import read_logprobs
from ipystream.adapters.response import ResponseState


class _OllamaMessage(dict[str, Any]):
    """The message so far."""


def matches(chunk: object) -> bool:
    message = get(chunk, "message")
    if isinstance(get(chunk, "done"), bool):
        is_chat = has(message, "content") or has(message, "role")
        is_text = any(isinstance(get(chunk, name), str) for name in ("response", "thinking"))
        is_bare = has(chunk, "model") and has(chunk, "created_at") and not has(chunk, "role")
        return is_chat or is_text or is_bare
    if isinstance(chunk, dict):
        is_text = isinstance(get(message, "content"), str)
        return is_text and chunk.keys() <= {"model", "created_at", "message"}
    return "BaseGenerateResponse" in class_names(chunk, "ollama")


def also_matches(chunk: object, state: ResponseState) -> bool:
    return state.is_open and get(chunk, "done") is True


def read(chunk: object, state: ResponseState) -> None:
    state.enter(__name__)
    state.model(string(chunk, "model"))
    message = get(chunk, "message")
    thought = string(message, "thinking") or string(chunk, "thinking")
    text = string(message, "content") or string(chunk, "response")
    read_logprobs(get(chunk, "logprobs"), state)
    state.reasoning(thought)
    state.text(text)
    calls = items(message, "tool_calls")
    for call in calls:
        name, arguments = string(call, "function", "name"), get(call, "function", "arguments")
        state.call(None, string(call, "id"), name, arguments or {}, whole=True)
    images = [get(image, "value") or image for image in items(message, "images")]
    for image in filter(None, [*images, string(chunk, "image")]):
        read_file(image, "image/png", state)
    if reports_error(chunk):
        raise provider_error(chunk)
    added = {"thinking": thought, "tool_calls": plain(calls), "images": plain(images)}
    merge(state.memo(_OllamaMessage), {"content": text, **{k: v for k, v in added.items() if v}})
    if get(chunk, "done"):
        state.usage(integer(chunk, "prompt_eval_count"), integer(chunk, "eval_count"))
        state.history({"role": "assistant", **joined(state.memo(_OllamaMessage))})
        state.finish(string(chunk, "done_reason") or "stop")
        state.end()
