"""OpenAI's chat completions, its older text completions, and the servers that copy them."""

from __future__ import annotations

import json

from ipystream.adapters.content import read_content
from ipystream.adapters.failures import provider_error
from ipystream.adapters.fields import get, has, integer, items, string
from ipystream.adapters.response import ResponseState

_OBJECTS = ("chat.completion.chunk", "chat.completion", "text_completion")


def matches(chunk: object) -> bool:
    chunk = _unwrapped(chunk)
    if string(chunk, "object") in _OBJECTS:
        return True
    if choices := items(chunk, "choices"):
        first = choices[0]
        return has(first, "delta") or has(first, "finish_reason") or _is_finished(first)
    return has(chunk, "choices") and (has(chunk, "usage") or has(chunk, "prompt_filter_results"))


def skips(chunk: object, state: ResponseState) -> bool:
    """`.stream()` adds events that repeat its chunks, such as "content.delta"."""
    subject, dot, _ = string(chunk, "type").partition(".")
    is_derived = bool(dot) and subject in ("content", "refusal", "tool_calls", "logprobs")
    return is_derived and type(chunk).__module__.startswith("openai.")


def read(chunk: object, state: ResponseState) -> None:
    chunk = _unwrapped(chunk)
    choices = items(chunk, "choices")
    is_whole = string(chunk, "object") != _OBJECTS[0] and any(map(_is_finished, choices))
    (state.begin if is_whole else state.enter)(__name__, string(chunk, "id"))
    state.model(string(chunk, "model"))
    reason = ""
    for choice in choices:
        if state.is_first_choice(integer(choice, "index")):
            _read_message(get(choice, "message" if is_whole else "delta"), state)
            state.text(string(choice, "text"))
            reason = string(choice, "finish_reason")
            if get(choice, "error") or reason == "error":
                raise provider_error(choice if get(choice, "error") else chunk)
    if usage := get(chunk, "usage"):
        thought = integer(usage, "completion_tokens_details", "reasoning_tokens")
        state.usage(integer(usage, "prompt_tokens"), integer(usage, "completion_tokens"), thought)
    if get(chunk, "error"):
        raise provider_error(chunk)
    state.finish(reason or ("stop" if is_whole else ""))


def _unwrapped(chunk: object) -> object:
    """OpenAI's `.stream()` keeps the chunk under `chunk`, and Mistral's client under `data`."""
    return chunk if has(chunk, "choices") else get(chunk, "chunk") or get(chunk, "data") or chunk


def _is_finished(choice: object) -> bool:
    message = get(choice, "message")
    return get(choice, "delta") is None and (has(message, "role") or has(message, "content"))


def _read_message(message: object, state: ResponseState) -> None:
    state.reasoning(_thought(message))
    read_content(get(message, "content") or string(message, "audio", "transcript"), state)
    state.refusal(string(message, "refusal"))
    for call in items(message, "tool_calls"):
        name, arguments = string(call, "function", "name"), get(call, "function", "arguments")
        if string(call, "type") == "custom":
            name = string(call, "custom", "name")
            arguments = json.dumps(string(call, "custom", "input"), ensure_ascii=False)
        state.call(integer(call, "index"), string(call, "id"), name, arguments)
    if call := get(message, "function_call"):
        state.call(None, "", string(call, "name"), get(call, "arguments"))


def _thought(message: object) -> str:
    """Servers send the same thought under up to three names, so one is taken."""
    return (
        string(message, "reasoning_content")
        or string(message, "reasoning")
        or "".join(
            string(detail, "text") or string(detail, "summary")
            for detail in items(message, "reasoning_details")
        )
    )
