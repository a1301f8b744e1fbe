"""OpenAI's Responses API.

Every `.done` event and the last event repeat what the deltas said. An item is read from them only
if no delta came for it, as with a finished response, or a server that sends a call whole.
"""

from __future__ import annotations

import json

from ipystream.sources.failures import provider_error
from ipystream.sources.fields import get, integer, items, string
from ipystream.sources.turn import Turn

_CALLS = ("function_call", "custom_tool_call", "mcp_call")
_ENDINGS = ("completed", "incomplete", "failed", "cancelled")


def matches(chunk: object) -> bool:
    return string(chunk, "type").startswith("response.") or string(chunk, "object") == "response"


def read(chunk: object, turn: Turn) -> None:
    kind = string(chunk, "type").removeprefix("response.")
    response = get(chunk, "response") if kind else chunk
    (turn.begin if kind in ("", "created") else turn.enter)(__name__)
    turn.model(string(response, "model"))
    index = integer(chunk, "output_index")
    if kind.endswith(".delta"):
        _read_delta(kind.removesuffix(".delta"), chunk, index, turn)
    elif kind == "output_item.added":
        _open_call(get(chunk, "item"), index, turn)
    elif kind == "output_item.done":
        _close_item(get(chunk, "item"), index, turn)
    elif kind in _ENDINGS or not kind:
        _read_ending(response, kind or string(response, "status") or "completed", turn)
    elif kind == "error":
        raise provider_error(chunk)


def _read_delta(kind: str, chunk: object, index: int | None, turn: Turn) -> None:
    delta = string(chunk, "delta")
    if not delta:
        return
    match kind:
        case "output_text":
            turn.text(delta, section=index)
        case "refusal":
            turn.refusal(delta, section=index)
        case "reasoning_text" | "reasoning_summary_text" | "reasoning":
            # A server that sends the thoughts and a summary of them has said one thing twice.
            if turn.notes.setdefault(("thought", index), kind) == kind:
                turn.reasoning(delta, section=(index, integer(chunk, "summary_index")))
        case "function_call_arguments" | "mcp_call_arguments":
            turn.call(index, "", "", delta)
        case "custom_tool_call_input":
            opening = "" if _was_read(index, turn) else '"'
            turn.call(index, "", "", opening + _quoted(delta)[1:-1])
            turn.notes["open string", index] = True
        case _:
            return
    turn.notes["read", index] = True


def _was_read(index: int | None, turn: Turn) -> bool:
    return ("read", index) in turn.notes or ("read", None) in turn.notes


def _quoted(text: str) -> str:
    """A custom tool takes free text, which is shown as one JSON string."""
    return json.dumps(text, ensure_ascii=False)


def _open_call(item: object, index: int | None, turn: Turn) -> None:
    kind = string(item, "type")
    if kind in _CALLS:
        call_id = string(item, "call_id") or string(item, "id")
        turn.call(index, call_id, string(item, "name"), "", hosted=kind == "mcp_call")


def _close_item(item: object, index: int | None, turn: Turn) -> None:
    if turn.notes.pop(("open string", index), False):
        turn.call(index, "", "", '"')
    if _was_read(index, turn):
        return
    turn.notes["read", index] = True
    kind = string(item, "type")
    if kind in _CALLS:
        if not turn.calls.knows(index):
            _open_call(item, index, turn)
        is_free_text = kind == "custom_tool_call"
        arguments = _quoted(string(item, "input")) if is_free_text else string(item, "arguments")
        turn.call(index, "", "", arguments)
    elif kind == "reasoning":
        for place, part in enumerate(items(item, "content") or items(item, "summary")):
            turn.reasoning(string(part, "text"), section=(index, place))
    elif kind == "message":
        for part in items(item, "content"):
            turn.text(string(part, "text"), section=index)
            turn.refusal(string(part, "refusal"), section=index)


def _read_ending(response: object, status: str, turn: Turn) -> None:
    if turn.finished:
        return
    # Some servers renumber the items here, so they are read only if nothing was before.
    if not turn.notes:
        for index, item in enumerate(items(response, "output")):
            _close_item(item, index, turn)
    usage = get(response, "usage")
    thought = integer(usage, "output_tokens_details", "reasoning_tokens")
    turn.usage(integer(usage, "input_tokens"), integer(usage, "output_tokens"), thought)
    if status == "failed":
        raise provider_error(response)
    turn.finish(string(response, "incomplete_details", "reason") or status)
