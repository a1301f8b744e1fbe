"""Anthropic's Messages API."""

from __future__ import annotations

import json
from typing import Any

from ipystream.adapters.content import read_citation, read_result, readable
from ipystream.adapters.deltas import joined, merge
from ipystream.adapters.fields import class_names, get, has, integer, items, plain, string
from ipystream.adapters.response import ResponseState
from ipystream.adapters.usage import total
from ipystream.model.ending import common_reason, is_cut_short

_EVENTS = frozenset(
    f"{subject}_{step}"
    for subject in ("message", "content_block")
    for step in ("start", "delta", "stop")
)
_INPUT_COUNTS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
_PAUSES = ("pause_turn", "compaction")
_MODELS_OWN = ("thinking", "redacted_thinking", "connector_text", "tool_use")
_HOSTED_CALLS = ("server_tool_use", "mcp_tool_use")

_Blocks = dict[int | None, dict[str, Any]]


class _Message:
    def __init__(self) -> None:
        self.blocks: _Blocks = {}
        self.additions: _Blocks = {}  # what each block's deltas add
        self.counts: dict[str, int] = {}
        self.calls: list[str] = []  # the ids of those that the user must run
        self.incomplete_calls: list[str] = []


def matches(chunk: object) -> bool:
    kind = string(chunk, "type")
    if kind == "message":  # an item of OpenAI's Responses has a role and content too
        marks = ("stop_reason", "usage", "model")
        return has(chunk, "content") and any(has(chunk, name) for name in marks)
    return kind in _EVENTS


def also_matches(chunk: object, state: ResponseState) -> bool:
    """`.stream()` adds events that repeat the deltas, and the API may add new kinds."""
    is_own = isinstance(chunk, dict) or bool(class_names(chunk, "anthropic"))
    is_event = string(chunk, "type") not in ("", "error")
    return is_own and is_event and state.is_open and not state.paused


def read(chunk: object, state: ResponseState) -> None:
    kind, index = string(chunk, "type"), integer(chunk, "index")
    is_first = kind in ("message", "message_start")
    if is_first and state.paused:  # and now resumed
        _replace_calls(state.memo(_Message).incomplete_calls, state)
        state.finish("stop")
    state.enter(__name__, first=is_first)
    match kind:
        case "content_block_delta":
            _read_delta(get(chunk, "delta"), index, state)
        case "content_block_start":
            read_block(get(chunk, "content_block"), index, state)
        case "content_block_stop" if get(chunk, "incomplete"):
            _drop_block(index, state)
        case "message_start":
            _read_message(get(chunk, "message"), state)
        case "message_delta":
            _read_usage(get(chunk, "usage"), state)
            _finish(get(chunk, "delta"), "", state)
        case "message_stop" if not state.paused:
            _finish(None, "stop", state)
        case "message":
            _read_message(chunk, state)
            _read_usage(get(chunk, "usage"), state)
            _finish(chunk, "stop", state)


def read_tool_result(block: object, state: ResponseState) -> None:
    """Read the result of a tool that Anthropic ran."""
    content = get(block, "content")
    is_error = string(content, "type").endswith("_error") or bool(integer(content, "return_code"))
    is_error |= get(block, "is_error") is True
    cause = ": ".join(filter(None, (string(content, f"error_{n}") for n in ("code", "message"))))
    read_result(string(block, "tool_use_id"), cause or readable(content), state, is_error=is_error)


def _read_message(message: object, state: ResponseState) -> None:
    state.model(string(message, "model"))
    for place, block in enumerate(items(message, "content")):
        read_block(block, place, state)
    # At the start of a stream, the count of output tokens is a placeholder.
    _read_usage({name: get(message, "usage", name) for name in _INPUT_COUNTS}, state)


def read_block(block: object, index: int | None, state: ResponseState) -> None:
    match kind := string(block, "type"):
        case "text":
            # Citations cut one sentence into several blocks, so these are not paragraphs.
            state.text(string(block, "text"), part=index)
            for citation in items(block, "citations"):
                read_citation(citation, state, index)
        case "thinking":
            state.reasoning(string(block, "thinking"), section=index)
        case _ if kind in ("tool_use", *_HOSTED_CALLS):
            # In a stream the input is empty here, and follows in fragments.
            name, arguments = string(block, "name"), get(block, "input") or ""
            hosted = kind in _HOSTED_CALLS
            call_id = state.call(index, string(block, "id"), name, arguments, hosted=hosted)
            state.memo(_Message).calls += [] if hosted else [call_id]
        case "compaction":
            state.notice("The earlier conversation was summarised")
        case "fallback":
            _replace_calls(state.memo(_Message).calls, state)
            _replace_calls(state.memo(_Message).incomplete_calls, state)
            state.model(string(block, "to", "model"))
            state.notice(f"Handed over to {string(block, 'to', 'model')}")
        case "container_upload":
            state.notice(f"Uploaded the file {string(block, 'file_id')}")
        case _ if kind.endswith("_tool_result"):
            read_tool_result(block, state)
    if kind:
        state.memo(_Message).blocks[index] = plain(block)


def _drop_block(index: int | None, state: ResponseState) -> None:
    """An incomplete block is no part of the message, and the next one takes its index."""
    message = state.memo(_Message)
    message.additions.pop(index, None)
    if string(message.blocks.pop(index, None), "type").endswith("tool_use"):
        message.incomplete_calls.append(state.calls.id_at(index))
        state.unlist(state.calls.id_at(index), "incomplete")


def _replace_calls(call_ids: list[str], state: ResponseState) -> None:
    while call_ids:
        state.unlist(call_ids.pop(), "replaced")


def _read_delta(delta: object, index: int | None, state: ResponseState) -> None:
    added: dict[str, Any] = {}
    match string(delta, "type"):
        case "text_delta":
            added["text"] = string(delta, "text")
            state.text(added["text"], part=index)
        case "thinking_delta":
            added["thinking"] = string(delta, "thinking")
            state.reasoning(added["thinking"], section=index)
        case "input_json_delta":
            added["input"] = string(delta, "partial_json")
            state.call(index, "", "", added["input"])
        case "citations_delta":
            added["citations"] = [plain(get(delta, "citation"))]
            read_citation(get(delta, "citation"), state, index)
        case "signature_delta" | "compaction_delta":
            names = ("signature", "content", "encrypted_content")
            added = {name: get(delta, name) for name in names}
    merge(state.memo(_Message).additions.setdefault(index, {}), added)


def _read_usage(usage: object, state: ResponseState) -> None:
    counts = state.memo(_Message).counts
    counts.update({name: n for name in _INPUT_COUNTS if (n := integer(usage, name)) is not None})
    thought = integer(usage, "output_tokens_details", "thinking_tokens")
    # A compaction's tokens are left out of the other counts, and cached ones out of the input's.
    compactions = [each for each in items(usage, "iterations") if get(each, "type") == "compaction"]
    parts = [{**counts, "output_tokens": get(usage, "output_tokens")}, *compactions]
    read, written, cached = (
        total(*(integer(part, name) for part in parts for name in names))
        for names in (_INPUT_COUNTS, ["output_tokens"], ["cache_read_input_tokens"])
    )
    state.usage(read, written, thought, cached)


def _finish(ending: object, default: str, state: ResponseState) -> None:
    reason = string(ending, "stop_reason") or default
    if state.finished or not reason:
        return
    if is_cut_short(common_reason(reason)):
        _close_empty_calls(state, is_paused=reason in _PAUSES)
    if explanation := string(ending, "stop_details", "explanation"):
        state.notice(explanation, "warning")
    try:
        content = _content(state.memo(_Message))
        state.history(*([{"role": "assistant", "content": content}] if content else []))
    except ValueError as error:
        state.stream.rule_out_history(str(error))
    if reason in _PAUSES:
        state.paused = reason
    else:
        state.finish(reason)


def _close_empty_calls(state: ResponseState, *, is_paused: bool) -> None:
    """A call with no arguments would look cut off, but only the last block can have been."""
    message = state.memo(_Message)
    for index, block in list(message.blocks.items())[: None if is_paused else -1]:
        streamed = joined(message.additions.get(index, {})).get("input")
        if block["type"].endswith("tool_use") and not (block.get("input") or streamed):
            state.call(index, "", "", "{}")


def _content(message: _Message) -> list[dict[str, Any]]:
    if message.additions and not message.blocks:
        raise ValueError("the start of a response is missing")
    blocks = _after_fallback(message.blocks)
    for index, block in blocks.items():
        block.pop("parsed_output", None)  # the SDK's own, which the API refuses
        for name, added in joined(message.additions.get(index, {})).items():
            if name == "input":
                block[name] = _arguments(added) if added.strip() else block.get(name, {})
            elif name != "signature" and type(block.get(name)) is type(added):
                block[name] += added
            else:
                block[name] = added
    return [block for block in blocks.values() if block["type"] != "text" or block.get("text")]


def _after_fallback(blocks: _Blocks) -> _Blocks:
    """Leave out the blocks that the API refuses from a model that another has replaced."""
    answered = {block.get("tool_use_id") for block in blocks.values()}
    kept: _Blocks = {}
    for index, block in blocks.items():
        if block["type"] == "fallback":
            kept = {
                place: each
                for place, each in kept.items()
                if each["type"] not in _MODELS_OWN
                and (each["type"] not in _HOSTED_CALLS or each.get("id") in answered)
            }
        kept[index] = block
    return kept


def _arguments(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        raise ValueError("the arguments of a tool call are cut short, or are not JSON") from None
