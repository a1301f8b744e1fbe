"""Builds the assistant message of a chat completion, for `Result.messages`."""

from __future__ import annotations

import json
from typing import Any

from ipystream.adapters.deltas import joined, merge
from ipystream.adapters.fields import get, items, plain, string

# What OpenAI, or a server that copies it, takes back. Some refuse any field that they do not know.
_SENT_BACK = (
    *("refusal", "function_call", "images", "extra_content"),
    *("reasoning", "reasoning_content", "reasoning_details"),
)


class ChatMessage:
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

    def build(self, *, is_cut: bool) -> dict[str, Any]:
        blocks = joined(self._blocks)
        is_text = all(block.get("type") == "text" for block in blocks)
        content = "".join(string(block, "text") for block in blocks) if is_text else blocks
        message = {"role": "assistant", "content": content, **joined(self._fields)}
        if self._thinking:
            message["thinking_blocks"] = joined(self._thinking)
        if self._calls:
            calls = joined(list(self._calls.values()))
            message["tool_calls"] = [_whole_call(call, is_cut=is_cut) for call in calls]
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


def _whole_call(call: dict[str, Any], *, is_cut: bool) -> dict[str, Any]:
    call["type"] = call.get("type") or ("custom" if "custom" in call else "function")
    if isinstance(function := call.get("function"), dict):
        arguments = function.get("arguments") or ("" if is_cut else "{}")
        function["arguments"] = arguments if isinstance(arguments, str) else json.dumps(arguments)
        function.pop("parsed_arguments", None)  # the SDK's own
    if is_cut and not _is_json(string(function, "arguments")):
        raise ValueError("the arguments of a tool call are cut short")
    return call


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True
