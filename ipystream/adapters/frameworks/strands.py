"""Strands Agents. Each delta comes as an event of Bedrock's, and then again in its own form."""

from __future__ import annotations

from typing import Any

from ipystream.adapters.fields import class_names, get, has, items, string
from ipystream.adapters.providers import bedrock
from ipystream.adapters.response import ResponseState
from ipystream.model.values import as_text

_STARTS = ("init_event_loop", "start_event_loop")
_OTHERS = (
    *("force_stop", "event_loop_throttled_delay", "structured_output"),
    *("tool_stream_event", "tool_cancel_event", "tool_interrupt_event"),
)


def matches(chunk: object) -> bool:
    if not isinstance(chunk, dict):
        return False
    return (
        any(chunk.get(name) is True for name in _STARTS)
        or bedrock.matches(chunk.get("event"))
        or string(chunk, "type").startswith("multiagent_")
    )


def also_matches(chunk: object, state: ResponseState) -> bool:
    if not isinstance(chunk, dict):
        return False
    if len(chunk) == 1 and ("start" in chunk or "event" in chunk):
        return chunk.get("start") is True or isinstance(chunk.get("event"), dict)
    message = chunk.get("message")
    return (
        any(name in chunk for name in _OTHERS)
        or (isinstance(chunk.get("delta"), dict) and state.stream.latest.is_open)
        or "event_loop_cycle_id" in chunk
        or (has(message, "role") and isinstance(get(message, "content"), list))
        or bool(class_names(chunk.get("result"), "strands"))
    )


def read(chunk: Any, state: ResponseState) -> None:
    kind, event = string(chunk, "type"), get(chunk, "event")
    if kind.startswith("multiagent_"):
        _read_team(kind.removeprefix("multiagent_"), chunk, state)
    elif bedrock.matches(event):
        bedrock.read(event, state)
    elif has(event, "redactContent"):
        state.notice("A guardrail has redacted this from the conversation", "warning")
    elif string(chunk, "message", "role") == "user":
        for block in items(chunk, "message", "content"):
            if result := get(block, "toolResult"):
                bedrock.read_tool_result(result, state)
    elif isinstance(inner := get(chunk, "tool_stream_event", "data"), dict):  # an agent as a tool
        use = get(chunk, "tool_stream_event", "tool_use")
        if bedrock.matches(inner.get("event")) or has(inner.get("message"), "role"):
            read(inner, state.stream.claim(string(use, "toolUseId"), string(use, "name")))
    else:
        _read_outcome(chunk, state)


def _read_outcome(chunk: Any, state: ResponseState) -> None:
    reason = string(chunk, "result", "stop_reason")
    if "event_loop_throttled_delay" in chunk and state.is_open:
        state.discard()
    elif "structured_output" in chunk:
        state.output(chunk["structured_output"])
    elif reason.startswith(("limit_", "cancelled")):
        state.halt("run_limit" if reason.startswith("limit_") else reason)
    for interrupt in items(chunk, "result", "interrupts"):
        reason = as_text(get(interrupt, "reason") or string(interrupt, "name"))
        state.notice(f"Waiting for a human: {reason}", "warning")


def _read_team(kind: str, chunk: Any, state: ResponseState) -> None:
    node = state.stream.speaker(string(chunk, "node_id"))
    result = get(chunk, "node_result", "result")
    if kind == "node_stream":
        read(get(chunk, "event"), node)
    elif kind == "handoff":
        state.stream.latest.notice(f"Handed off to {', '.join(items(chunk, 'to_node_ids'))}")
    elif kind == "node_cancel":
        node.notice(string(chunk, "message"), "warning")
    elif kind == "node_stop" and isinstance(result, Exception):
        node.notice(f"{type(result).__name__}: {result}", "error")
