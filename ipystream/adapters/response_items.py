"""The items of OpenAI's Responses API that are a tool's call or its output.

They are read by rule, so that a new kind of tool shows too. A call's type ends in `_call`, an
output's in `_output`, and whatever is neither bookkeeping nor a result is an argument.
"""

from __future__ import annotations

import json
from typing import Any

from ipystream.adapters.content import read_file, read_result, readable
from ipystream.adapters.fields import first_string, get, items, plain, string
from ipystream.adapters.response import ResponseState

_OTHER_CALLS = ("mcp_approval_request", "mcp_list_tools", "program")
_RESULTS = ("error", "output", "outputs", "results", "result", "tools")
_BOOKKEEPING = frozenset(
    (
        *("type", "id", "call_id", "status", "name", "index", "agent", "caller", "created_by"),
        *("execution", "environment", "container_id", "fingerprint", "svg_usage", *_RESULTS),
    )
)


def is_call(item: object) -> bool:
    kind = string(item, "type")
    return kind.endswith("_call") or kind in _OTHER_CALLS


def is_output(item: object) -> bool:
    return string(item, "type").endswith("_output")


def open_call(item: object, index: int | None, state: ResponseState) -> None:
    name = string(item, "name") or string(item, "type").removesuffix("_call")
    call_id = state.call(index, _id(item), name, "", hosted=_is_hosted(item))
    if _is_hosted(item) and string(item, "type") != "mcp_call":
        state.unlist(call_id)


def close_call(item: object, index: int | None, state: ResponseState, *, streamed: bool) -> None:
    """Read a finished call. `streamed` says that its arguments have come as deltas."""
    if not streamed:
        state.call(index, "", "", _arguments(item), whole=True)
    if string(item, "status") == "incomplete" and not _is_hosted(item):
        state.unlist(state.calls.id_at(index), "cut")
    if string(item, "type") == "mcp_approval_request":
        state.notice(f"Waiting for approval to call {string(item, 'name')}", "warning")
    elif string(item, "type") == "image_generation_call" and string(item, "result"):
        state.result(_id(item), "completed")
        file_type = (string(item, "output_format") or "png").replace("svg", "svg+xml")
        read_file(string(item, "result"), f"image/{file_type}", state)
    elif _is_hosted(item) and not string(item, "call_id"):  # with one, an output item follows
        read_output(item, state)


def read_output(item: object, state: ResponseState) -> None:
    found = (get(item, name) for name in _RESULTS)
    output = next(filter(None, found), None) or get(item, "action", "sources")
    outcomes = [get(each, "outcome") for each in items(output)]  # of shell commands
    is_error = bool(get(item, "error")) or string(item, "status") in ("failed", "incomplete")
    is_error |= any(get(each, "exit_code") or get(each, "type") == "timeout" for each in outcomes)
    value: Any = readable(output) or string(item, "status") or "completed"
    if string(value, "type") == "computer_screenshot":
        value = [{**value, "type": "image"}]
    read_result(_id(item), value, state, is_error=is_error)


def _id(item: object) -> str:
    if string(item, "type").startswith("tool_search") and not get(item, "call_id"):
        return "tool_search"
    return first_string(item, "call_id", "id")


def _is_hosted(item: object) -> bool:
    if string(item, "type") in ("mcp_approval_request", "function_call", "custom_tool_call"):
        return False
    return string(item, "execution") == "server" or not string(item, "call_id")


def _arguments(item: object) -> Any:
    if string(item, "type") == "custom_tool_call":  # free text, shown as one JSON string
        return json.dumps(string(item, "input"), ensure_ascii=False)
    if (arguments := get(item, "arguments")) is not None:
        return plain(arguments)
    fields = {name: v for name, v in readable(item).items() if name not in _BOOKKEEPING and v != []}
    if len(fields) == 1 and isinstance(only := next(iter(fields.values())), dict):
        fields = only  # such as `action`, or a patch's `operation`
    fields.pop("sources", None)
    return fields
