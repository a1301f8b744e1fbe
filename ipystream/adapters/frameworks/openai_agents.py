"""The OpenAI Agents SDK, whose raw events are those of the Responses API."""

from __future__ import annotations

from collections.abc import AsyncIterator
from contextlib import aclosing
from types import SimpleNamespace
from typing import Any

from ipystream.adapters.content import read_result
from ipystream.adapters.fields import class_names, first_string, get, items, string
from ipystream.adapters.providers import openai_responses
from ipystream.adapters.response import ResponseState
from ipystream.model.events import Finish

_EVENTS = ("raw_response_event", "run_item_stream_event", "agent_updated_stream_event")
# The SDK gives the model this in place of a tool's exception, and marks it in no other way.
_FAILURE = "An error occurred while running the tool"


class _AgentsRun:
    def __init__(self) -> None:
        self.agent = ""
        self.approvals: set[str] = set()


def stream_of(source: Any) -> object:
    return _events(source) if "RunResultStreaming" in class_names(source, "agents") else None


def matches(chunk: object) -> bool:
    return string(chunk, "type") in _EVENTS


def read(chunk: object, state: ResponseState) -> None:
    run, item = state.stream.memo(_AgentsRun), get(chunk, "item")
    run.agent = string(chunk, "new_agent", "name") or run.agent
    state = state.stream.speaker(string(item, "agent", "name") or run.agent)
    if string(chunk, "type") == "raw_response_event":
        openai_responses.read(get(chunk, "data"), state)
        return
    call_id = first_string(get(item, "raw_item"), "call_id", "id")
    match string(item, "type"):
        case "tool_call_output_item":
            output = get(item, "output")
            read_result(call_id, output, state, is_error=string(output).startswith(_FAILURE))
        case "handoff_output_item":
            state.result(call_id, get(item, "raw_item", "output"))
            state.notice(f"Handed off to {string(item, 'target_agent', 'name')}")
        case "tool_approval_item" if call_id not in run.approvals:
            run.approvals.add(call_id)
            name = string(item, "tool_name") or string(item, "raw_item", "name")
            state.notice(f"Waiting for approval to call {name}", "warning")


async def _events(run: Any) -> AsyncIterator[object]:
    async with aclosing(run.stream_events()) as events:
        try:
            async for event in events:
                yield event
        except GeneratorExit:  # the run is a task of its own, and would go on
            run.cancel()
            raise
    if get(run, "_max_turns_handled"):  # an error handler took the error, and left no other sign
        yield Finish("run_limit")
    for item in items(run, "interruptions"):  # no event tells of these
        yield SimpleNamespace(type="run_item_stream_event", name="tool_approval", item=item)
