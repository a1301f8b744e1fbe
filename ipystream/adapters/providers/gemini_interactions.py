"""Gemini's Interactions API."""

from __future__ import annotations

from typing import Any

from ipystream.adapters.content import read_file_block, read_result, readable, source_of
from ipystream.adapters.failures import provider_error
from ipystream.adapters.fields import first_string, get, has, integer, items, plain, present, string
from ipystream.adapters.providers.gemini import characters
from ipystream.adapters.response import ResponseState
from ipystream.adapters.usage import total
from ipystream.model.errors import ProviderError

_STEP_EVENTS = ("step.start", "step.delta", "step.stop")
_UNFINISHED = ("", "in_progress", "queued")
_PAUSES = ("requires_continuation",)


class _OpenSteps(dict[int | None, dict[str, Any]]):
    """The tools' steps that are open. Their deltas replace fields, so they are read at the end."""


def matches(chunk: object) -> bool:
    if kind := string(chunk, "event_type"):
        return kind.startswith("interaction.") or (kind in _STEP_EVENTS and has(chunk, "index"))
    is_named = bool(first_string(chunk, "model", "agent") and string(chunk, "status"))
    return is_named and bool(items(chunk, "steps")) and has(items(chunk, "steps")[0], "type")


def also_matches(chunk: object, state: ResponseState) -> bool:
    return state.is_open and string(chunk, "event_type") not in ("", "error")


def read(chunk: object, state: ResponseState) -> None:
    kind, index = string(chunk, "event_type"), integer(chunk, "index")
    is_first = kind in ("", "interaction.created") and not state.paused
    state.enter(__name__, first=is_first)
    state.stream.rule_out_history("the Interactions API continues by previous_interaction_id")
    if kind == "step.start":
        _start_step(get(chunk, "step"), index, state)
    elif kind == "step.delta":
        _read_content(get(chunk, "delta"), index, state)
    elif kind == "step.stop":
        _stop_step(index, state)
    else:
        _read_interaction(get(chunk, "interaction") or chunk, kind, state)


def _read_interaction(interaction: object, kind: str, state: ResponseState) -> None:
    state.model(string(interaction, "model"))
    if kind in ("", "interaction.completed") and not state.has_content:
        for index, step in enumerate(items(interaction, "steps")):
            _start_step(step, index, state)
            _stop_step(index, state)
    read, tools, written, thought, cached = (
        integer(interaction, "usage", f"total_{name}_tokens")
        for name in ("input", "tool_use", "output", "thought", "cached")
    )
    state.usage(total(read, tools), total(written, thought), thought, cached)
    status = string(interaction, "status")
    if status == "failed" and kind != "interaction.status_update":
        raise ProviderError("the interaction failed")
    if status in _PAUSES or status == "failed":  # an error event may follow, with the cause
        state.paused = status
    elif status not in _UNFINISHED:
        state.finish("length" if status == "incomplete" else status)


def _start_step(step: object, index: int | None, state: ResponseState) -> None:
    kind = string(step, "type")
    if kind.endswith("_call"):
        name = string(step, "name") or kind.removesuffix("_call")
        state.call(index, string(step, "id"), name, "", hosted=kind != "function_call")
    if kind.endswith(("_call", "_result")):
        state.memo(_OpenSteps)[index] = plain(step)
    elif kind == "thought":
        for content in items(step, "summary"):
            state.reasoning(string(content, "text"), section=index)
    elif kind == "model_output":
        for content in items(step, "content"):
            _read_content(content, index, state)
        if get(step, "error"):
            raise provider_error(step)


def _read_content(content: object, index: int | None, state: ResponseState) -> None:
    kind, step = string(content, "type"), state.memo(_OpenSteps).get(index)
    if kind == "arguments_delta":
        state.call(index, "", "", string(content, "arguments"))
        (step or {})["is_streamed"] = True
    elif step is not None:
        step.update({name: plain(v) for name in present(content) if (v := get(content, name))})
    elif kind == "thought_summary":
        state.reasoning(string(content, "content", "text"), section=index)
    elif kind == "text":
        state.text(string(content, "text"), section=index, part=index)
    elif kind in ("image", "audio", "video", "document"):
        read_file_block(content, state)
    for annotation in items(content, "annotations"):
        if string(annotation, "type").endswith("_citation"):
            end = characters(state.positions.text(index), integer(annotation, "end_index"))
            state.cite(*source_of(annotation), end=end, part=index)


def _stop_step(index: int | None, state: ResponseState) -> None:
    step = state.memo(_OpenSteps).pop(index, {})
    if "call_id" in step:
        output = readable(step.get("result")) or "completed"
        read_result(string(step, "call_id"), output, state, is_error=bool(step.get("is_error")))
    elif step and not step.get("is_streamed"):
        state.call(index, "", "", step.get("arguments") or "{}")
