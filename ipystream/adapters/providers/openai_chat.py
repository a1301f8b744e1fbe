"""OpenAI's chat completions, its older text completions, and the servers that copy them."""

from __future__ import annotations

import json
from typing import Any

from ipystream.adapters.content import read_citation, read_content, read_file_block, source_of
from ipystream.adapters.deltas import joined, merge
from ipystream.adapters.failures import provider_error, reports_error
from ipystream.adapters.fields import (
    class_names,
    first_string,
    get,
    has,
    integer,
    items,
    plain,
    present,
    string,
)
from ipystream.adapters.logprobs import read_logprobs
from ipystream.adapters.response import ResponseState
from ipystream.adapters.usage import counts_in, number
from ipystream.model.ending import common_reason, is_cut_short

_OBJECTS = ("chat.completion.chunk", "chat.completion", "text_completion", "chat.completion.done")
_EXTRAS = frozenset(("citations", "search_results", "x_groq", "usage", "timings", "error"))
# What OpenAI, or a server that copies it, takes back. Some refuse any field that they do not know.
_SENT_BACK = (
    *("refusal", "function_call", "images", "extra_content"),
    *("reasoning", "reasoning_content", "reasoning_details"),
)


class _OpenInputs(set[int | None]):
    """The indexes of the custom calls, whose free text is shown as one JSON string."""


def matches(chunk: object) -> bool:
    chunk = _unwrapped(chunk)
    if string(chunk, "object") in _OBJECTS:
        return True
    if choices := items(chunk, "choices"):
        first = choices[0]
        return has(first, "delta") or has(first, "finish_reason") or _is_finished(first)
    return has(chunk, "choices") and (has(chunk, "usage") or has(chunk, "prompt_filter_results"))


def also_matches(chunk: object, state: ResponseState) -> bool:
    """`.stream()` adds events that repeat its chunks, such as "content.delta"."""
    subject, dot, _ = string(chunk, "type").partition(".")
    is_derived = bool(dot) and subject in ("content", "refusal", "tool_calls", "logprobs")
    return is_derived and (isinstance(chunk, dict) or bool(class_names(chunk, "openai")))


def read(chunk: object, state: ResponseState) -> None:
    chunk = _unwrapped(chunk)
    choices = items(chunk, "choices")
    is_whole = string(chunk, "object") != _OBJECTS[0] and any(map(_is_finished, choices))
    state.enter(__name__, string(chunk, "id"), first=is_whole)
    state.model(string(chunk, "model"))
    reason = "stop" if is_whole else ""
    for choice in choices:
        if state.is_first_choice(integer(choice, "index")):
            message = get(choice, "message" if is_whole else "delta")
            read_logprobs(get(choice, "logprobs"), state)
            read_message(message, string(choice, "text"), state)
            # A spoken answer may end with its expiry, and no finish reason.
            has_expiry = get(message, "audio", "expires_at") is not None
            reason = string(choice, "finish_reason") or ("stop" if has_expiry else reason)
            has_error = "error" in present(choice) and reports_error(choice)
            if has_error or reason == "error":
                raise provider_error(choice if has_error else chunk)
    if not choices or reason or not _EXTRAS.isdisjoint(present(chunk)):
        _read_extras(chunk, state)
    if reason and not state.finished:
        _finish(reason, state)


def read_calls(message: object, state: ResponseState) -> None:
    for place, call in enumerate(calls := items(message, "tool_calls")):
        index, given_id = integer(call, "index"), string(call, "id")
        name, arguments = string(call, "function", "name"), get(call, "function", "arguments")
        if index is None and name and len(calls) > 1:  # a server may give them all one id
            index = place
        if custom := get(call, "custom"):
            state.resume()
            index = place if index is None else index
            name, is_new = string(custom, "name"), index not in state.memo(_OpenInputs)
            quoted = json.dumps(string(custom, "input"), ensure_ascii=False)
            arguments = quoted[:-1] if is_new else quoted[1:-1]
            state.memo(_OpenInputs).add(index)
        # Gemini's signature may come in a fragment that holds nothing else.
        call_id = state.call(index, given_id, name, arguments) or state.calls.id_at(index)
        if state.stream.keeps_history:
            state.memo(ChatMessage).add_call(call_id, call)


def _unwrapped(chunk: object) -> object:
    """OpenAI's `.stream()` keeps the chunk under `chunk`, and Mistral's client under `data`."""
    if has(chunk, "choices"):
        return chunk
    inner = get(chunk, "chunk" if has(chunk, "type") or has(chunk, "chunk") else "data")
    return chunk if inner is None else inner


def _is_finished(choice: object) -> bool:
    message = get(choice, "message")
    return get(choice, "delta") is None and (has(message, "role") or has(message, "content"))


def read_message(message: object, text: str, state: ResponseState) -> None:
    if present(message) == {"content"} and (text := string(message, "content") or text):
        state.text(text)  # nearly every chunk is only this
        state.memo(ChatMessage).add_text(text)
        return
    state.reasoning(_thought(message))
    read_content(get(message, "content") or string(message, "audio", "transcript") or text, state)
    state.refusal(string(message, "refusal"))
    for annotation in items(message, "annotations"):
        read_citation(annotation, state)
    for image in items(message, "images"):
        read_file_block(image, state)
    read_calls(message, state)
    # llama-cpp-python sends each fragment in the older form too.
    if (call := get(message, "function_call")) and not items(message, "tool_calls"):
        state.call(None, "", string(call, "name"), get(call, "arguments"))
    for tool in items(message, "executed_tools"):
        _read_groq_tool(tool, state)
    if state.stream.keeps_history:
        state.memo(ChatMessage).add(message, text)


def _thought(message: object) -> str:
    """Servers send the same thought under up to three names, so one is taken."""
    details = (first_string(d, "text", "summary") for d in items(message, "reasoning_details"))
    return first_string(message, "reasoning_content", "reasoning") or "".join(details)


def _read_groq_tool(tool: object, state: ResponseState) -> None:
    """Groq sends a tool that it runs twice: when it starts, and with its output."""
    key = f"{string(tool, 'type')}-{integer(tool, 'index')}"
    if not state.stream.ledger.awaits(key):
        name, arguments = string(tool, "type"), string(tool, "arguments")
        state.unlist(state.call(None, key, name, arguments, hosted=True))
    if get(tool, "output") is not None:
        state.result(key, get(tool, "output"))


def _read_extras(chunk: object, state: ResponseState) -> None:
    """Read what lies beside the choices: Perplexity's sources, token counts and errors."""
    titles = dict(map(source_of, items(chunk, "search_results")))
    # The text's own [1] and [2] count through `citations`, so its order is kept.
    for url in (*map(string, items(chunk, "citations")), *titles):
        state.cite(url, titles.get(url, ""))
    groq = get(chunk, "x_groq")
    if usage := get(chunk, "usage") or get(groq, "usage"):
        counts = counts_in(usage)
        state.usage(*counts)
        if counts.cost is None:  # LiteLLM's is zero until it is known
            state.usage(cost=number(get(chunk, "_hidden_params"), "response_cost") or None)
    state.usage(cached=integer(chunk, "timings", "cache_n"))  # llama.cpp
    for holder in filter(reports_error, (chunk, groq)):
        raise provider_error(holder)


def _finish(reason: str, state: ResponseState) -> None:
    cut_call = state.calls.id_at(None) if is_cut_short(common_reason(reason)) else ""
    for index in state.memo(_OpenInputs):
        if state.calls.id_at(index) != cut_call:
            state.call(index, "", "", '"')
    state.history(state.memo(ChatMessage).build())
    state.finish(reason)


class ChatMessage:
    """Adds up the assistant's message, for `Result.messages`."""

    def __init__(self) -> None:
        self._fields: dict[str, Any] = {}
        self._blocks: list[dict[str, Any]] = []
        self._calls: dict[str, dict[str, Any]] = {}
        self._thinking: list[dict[str, Any]] = []

    def add(self, delta: object, text: str) -> None:
        content = get(delta, "content") or text
        for block in items(content) or [content]:
            if not isinstance(block, str):
                self._add_block(plain(block))
            elif block:
                self.add_text(block)
        merge(self._fields, {n: plain(value) for n in _SENT_BACK if (value := get(delta, n))})
        if get(delta, "reasoning_content") == "":  # DeepSeek wants it back, even if it is empty
            self._fields.setdefault("reasoning_content", "")
        if audio_id := string(delta, "audio", "id"):
            self._fields["audio"] = {"id": audio_id}
        for block in items(delta, "thinking_blocks"):
            self._add_thinking(plain(block))

    def add_text(self, text: str) -> None:
        self._add_block({"type": "text", "text": text})

    def add_call(self, call_id: str, fragment: object) -> None:
        """Take a fragment of the call that `Result.tool_calls` lists under this id."""
        if call_id and isinstance(delta := plain(fragment), dict):
            delta.pop("index", None)
            merge(self._calls.setdefault(call_id, {}), {**delta, "id": call_id})

    def build(self) -> dict[str, Any]:
        blocks = joined(self._blocks)
        is_text = all(block.get("type") == "text" for block in blocks)
        content = "".join(string(block, "text") for block in blocks) if is_text else blocks
        message = {"role": "assistant", "content": content, **joined(self._fields)}
        if self._thinking:
            message["thinking_blocks"] = joined(self._thinking)
        if self._calls:
            calls = joined(list(self._calls.values()))
            message["tool_calls"] = [_whole_call(call) for call in calls]
            message.pop("function_call", None)
        if not content and message.keys() & {"tool_calls", "function_call", "refusal", "audio"}:
            message["content"] = None
        return message

    def _add_block(self, block: object) -> None:
        if isinstance(block, dict):
            kind = block.get("type")
            if kind not in ("text", "thinking") or get((self._blocks or [{}])[-1], "type") != kind:
                self._blocks.append({})
            merge(self._blocks[-1], block)

    def _add_thinking(self, block: object) -> None:
        """LiteLLM passes Anthropic's thinking on in pieces, and the signature ends each block."""
        if not isinstance(block, dict):
            return
        block.pop("index", None)
        last = self._thinking[-1] if self._thinking else {}
        if last.get("signature") or not last.get("type") == block.get("type") == "thinking":
            self._thinking.append({})
        elif block.get("signature") and block.get("thinking") == joined(last.get("thinking")):
            del block["thinking"]
        merge(self._thinking[-1], block)


def _whole_call(call: dict[str, Any]) -> dict[str, Any]:
    call["type"] = call.get("type") or ("custom" if "custom" in call else "function")
    if isinstance(function := call.get("function"), dict):
        arguments = function.get("arguments") or "{}"
        function["arguments"] = arguments if isinstance(arguments, str) else json.dumps(arguments)
        function.pop("parsed_arguments", None)  # the SDK's own
    return call
