"""OpenAI's Responses API.

Every `.done` event and the last event repeat what the deltas said. An item is read from them only
if no delta came for it, as with a finished response, or a server that sends a call whole.
"""

from __future__ import annotations

import json

from ipystream.adapters.failures import provider_error
from ipystream.adapters.fields import get, integer, items, string
from ipystream.adapters.response import ResponseState

_CALLS = ("function_call", "custom_tool_call", "mcp_call")
_ENDINGS = ("completed", "incomplete", "failed", "cancelled")


def matches(chunk: object) -> bool:
    return string(chunk, "type").startswith("response.") or string(chunk, "object") == "response"


def read(chunk: object, state: ResponseState) -> None:
    kind = string(chunk, "type").removeprefix("response.")
    response = get(chunk, "response") if kind else chunk
    (state.begin if kind in ("", "created") else state.enter)(__name__)
    state.model(string(response, "model"))
    index = integer(chunk, "output_index")
    if kind.endswith(".delta"):
        _read_delta(kind.removesuffix(".delta"), chunk, index, state)
    elif kind == "output_item.added":
        _open_call(get(chunk, "item"), index, state)
    elif kind == "output_item.done":
        _close_item(get(chunk, "item"), index, state)
    elif kind in _ENDINGS or not kind:
        _read_ending(response, kind or string(response, "status") or "completed", state)
    elif kind == "error":
        raise provider_error(chunk)


def _read_delta(kind: str, chunk: object, index: int | None, state: ResponseState) -> None:
    delta = string(chunk, "delta")
    if not delta:
        return
    match kind:
        case "output_text":
            state.text(delta, section=index)
        case "refusal":
            state.refusal(delta, section=index)
        case "reasoning_text" | "reasoning_summary_text" | "reasoning":
            # A server that sends the thoughts and a summary of them has said one thing twice.
            if state.notes.setdefault(("thought", index), kind) == kind:
                state.reasoning(delta, section=(index, integer(chunk, "summary_index")))
        case "function_call_arguments" | "mcp_call_arguments":
            state.call(index, "", "", delta)
        case "custom_tool_call_input":
            opening = "" if _was_read(index, state) else '"'
            state.call(index, "", "", opening + _quoted(delta)[1:-1])
            state.notes["open string", index] = True
        case _:
            return
    state.notes["read", index] = True


def _was_read(index: int | None, state: ResponseState) -> bool:
    return ("read", index) in state.notes or ("read", None) in state.notes


def _quoted(text: str) -> str:
    """A custom tool takes free text, which is shown as one JSON string."""
    return json.dumps(text, ensure_ascii=False)


def _open_call(item: object, index: int | None, state: ResponseState) -> None:
    kind = string(item, "type")
    if kind in _CALLS:
        call_id = string(item, "call_id") or string(item, "id")
        state.call(index, call_id, string(item, "name"), "", hosted=kind == "mcp_call")


def _close_item(item: object, index: int | None, state: ResponseState) -> None:
    if state.notes.pop(("open string", index), False):
        state.call(index, "", "", '"')
    if _was_read(index, state):
        return
    state.notes["read", index] = True
    kind = string(item, "type")
    if kind in _CALLS:
        if not state.calls.knows(index):
            _open_call(item, index, state)
        is_free_text = kind == "custom_tool_call"
        arguments = _quoted(string(item, "input")) if is_free_text else string(item, "arguments")
        state.call(index, "", "", arguments)
    elif kind == "reasoning":
        for place, part in enumerate(items(item, "content") or items(item, "summary")):
            state.reasoning(string(part, "text"), section=(index, place))
    elif kind == "message":
        for part in items(item, "content"):
            state.text(string(part, "text"), section=index)
            state.refusal(string(part, "refusal"), section=index)


def _read_ending(response: object, status: str, state: ResponseState) -> None:
    if state.finished:
        return
    # Some servers renumber the items here, so they are read only if nothing was before.
    if not state.notes:
        for index, item in enumerate(items(response, "output")):
            _close_item(item, index, state)
    usage = get(response, "usage")
    thought = integer(usage, "output_tokens_details", "reasoning_tokens")
    state.usage(integer(usage, "input_tokens"), integer(usage, "output_tokens"), thought)
    if status == "failed":
        raise provider_error(response)
    state.finish(string(response, "incomplete_details", "reason") or status)
