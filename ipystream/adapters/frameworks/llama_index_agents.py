"""The events of LlamaIndex's agents and workflows."""

from __future__ import annotations

from collections.abc import AsyncIterator
from typing import Any

from ipystream.adapters.fields import class_names, get, items, string
from ipystream.adapters.frameworks.llama_index import reason_in
from ipystream.adapters.response import ResponseState
from ipystream.adapters.usage import counts_in
from ipystream.model.errors import ProviderError

# These hold nothing that is new.
_SILENT = {"AgentSetup", "StartEvent", "InternalDispatchEvent"}
_STOPS = {"WorkflowTimedOutEvent": "timeout", "WorkflowCancelledEvent": "cancelled"}


class _Run:
    agent = ""
    was_prompted = True
    """Whether an `AgentInput` has come since the last output."""


def stream_of(source: Any) -> object:
    """Awaiting a handler would give only the final output."""
    return _events(source) if "WorkflowHandler" in _names(source) else None


def matches(chunk: object) -> bool:
    return "Event" in _names(chunk)


def read(chunk: Any, state: ResponseState) -> None:
    run, names = state.stream.memo(_Run), _names(chunk)
    agent = string(chunk, "current_agent_name") or run.agent
    if run.agent and agent != run.agent:
        state.stream.speaker(run.agent).notice(f"Handed off to {agent}")
    run.agent, state = agent, state.stream.speaker(agent)
    if "AgentInput" in names:
        run.was_prompted = True
    elif "AgentStreamStructuredOutput" in names:
        state.output(get(chunk, "output"))
    elif "AgentStream" in names:
        state.enter(__name__)
        state.reasoning(string(chunk, "thinking_delta"))
        state.text(string(chunk, "delta"))
        _read_raw(get(chunk, "raw"), state)
    elif "AgentOutput" in names:
        _read_output(chunk, state)
        # At `max_iterations`, an agent may ask its model for last words, with no input event.
        if not run.was_prompted:
            state.halt("run_limit")
        run.was_prompted = False
    elif "ToolCallResult" in names:
        output = get(chunk, "tool_output")
        is_error, value = bool(get(output, "is_error")), get(output, "raw_output")
        value = string(output, "content") if is_error or value is None else value
        state.result(string(chunk, "tool_id"), value, is_error=is_error)
    elif "ToolCall" in names:
        _read_call(chunk, state)
    elif "InputRequiredEvent" in names:
        state.notice(f"Waiting for a human: {string(chunk, 'prefix')}".rstrip(": "), "warning")
    elif "StopEvent" in names:
        _read_stop(chunk, names, state)
        run.agent = ""
    elif _SILENT.isdisjoint(names):  # a workflow's own event
        state.data(chunk.model_dump())


def _names(value: object) -> set[str]:
    return {*class_names(value, "workflows"), *class_names(value, "llama_index.core.agent")}


async def _events(handler: Any) -> AsyncIterator[object]:
    has_ended = False
    try:
        async for event in handler.stream_events():
            if "WorkflowFailedEvent" not in _names(event):
                yield event
        has_ended = True
    finally:
        if not (has_ended or handler.is_done()):  # the run is a task of its own, and would go on
            await handler.cancel_run()
    await handler  # which raises the error that ended the run


def _read_raw(raw: object, state: ResponseState) -> None:
    state.model(string(raw, "model"))
    if usage := get(raw, "usage"):
        state.usage(*counts_in(usage))
    state.paused = reason_in(raw) or state.paused  # the calls are yet to come


def _read_output(output: object, state: ResponseState) -> None:
    state.enter(__name__)
    _read_raw(get(output, "raw"), state)
    reason = state.paused or "stop"
    if state.finished or not state.has_content:  # the agent does not stream
        state.text(string(output, "response", "content"))
    for call in items(output, "tool_calls"):
        # The last output lists every call of the run again.
        if not state.stream.ledger.knows(string(call, "tool_id")):
            _read_call(call, state)
    state.finish(reason)


def _read_call(call: object, state: ResponseState) -> None:
    if not state.stream.ledger.awaits(call_id := string(call, "tool_id")):
        is_alone = state.finished
        state.call(None, call_id, string(call, "tool_name"), get(call, "tool_kwargs") or {})
        state.finish("stop" if is_alone else "")


def _read_stop(event: object, names: set[str], state: ResponseState) -> None:
    if "WorkflowFailedEvent" in names:
        raise ProviderError(f"{string(event, 'step_name')} failed: {get(event, 'exception')}")
    if reason := next((word for name, word in _STOPS.items() if name in names), ""):
        state.halt(reason)
    elif state.speaker is None and (result := get(event, "result")) is not None:
        (state.text if isinstance(result, str) else state.data)(result)
