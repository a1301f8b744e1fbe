"""OpenAI's Responses API.

Every `.done` event and the last event repeat what the deltas said. An item is read from them only
if no delta came for it, as with a finished response, or a server that sends a call whole.

Tools are read by rule, so that a new kind shows too. A call's type ends in `_call`, an output's in
`_output`, and whatever is neither bookkeeping nor a result is an argument.
"""

from __future__ import annotations

import json
from typing import Any

from ipystream.adapters.content import read_citation, read_file, read_result, readable
from ipystream.adapters.failures import provider_error
from ipystream.adapters.fields import first_string, get, integer, items, plain, string
from ipystream.adapters.logprobs import read_logprobs
from ipystream.adapters.response import ResponseState
from ipystream.adapters.usage import counts_in

_ENDINGS = ("completed", "incomplete", "failed", "cancelled")
# Deltas of free text, and the JSON that they are shown in.
_FREE_TEXT = {
    "custom_tool_call_input": ('"', '"'),
    "code_interpreter_call_code": ('{"code": "', '"}'),
}
_OTHER_CALLS = ("mcp_approval_request", "mcp_list_tools", "program")
_RESULTS = ("error", "output", "outputs", "results", "result", "tools")
_BOOKKEEPING = frozenset(
    (
        *("type", "id", "call_id", "status", "name", "index", "agent", "caller", "created_by"),
        *("execution", "environment", "container_id", "fingerprint", "svg_usage", *_RESULTS),
    )
)


class _ItemsRead:
    """What has been read of the items, by their indexes."""

    def __init__(self) -> None:
        self.streamed: set[int | None] = set()
        self.done: dict[int | None, object] = {}
        self.closers: dict[int | None, str] = {}
        self.thoughts: dict[int | None, str] = {}


def matches(chunk: object) -> bool:
    return string(chunk, "type").startswith("response.") or string(chunk, "object") == "response"


def read(chunk: object, state: ResponseState) -> None:
    kind = string(chunk, "type").removeprefix("response.")
    response = get(chunk, "response") if kind else chunk
    state.enter(__name__, first=kind in ("", "created"))
    state.model(string(response, "model"))
    index, item = integer(chunk, "output_index"), get(chunk, "item")
    if kind.endswith(".delta"):
        _read_delta(kind.removesuffix(".delta"), chunk, index, state)
    elif kind == "output_item.added" and is_call(item):
        open_call(item, index, state)
    elif kind == "output_item.done":
        close_item(item, index, state)
    elif kind == "output_text.annotation.added":
        part = index, integer(chunk, "content_index") or 0
        read_citation(get(chunk, "annotation"), state, part)
    elif kind in _ENDINGS or not kind:
        _read_ending(response, kind or string(response, "status") or "completed", state)
    elif kind == "error":
        raise provider_error(chunk)


def _read_delta(kind: str, chunk: object, index: int | None, state: ResponseState) -> None:
    delta, place = string(chunk, "delta"), integer(chunk, "content_index") or 0
    read_logprobs(get(chunk, "logprobs"), state)
    if not delta:
        return
    state.resume()
    output = state.memo(_ItemsRead)
    match kind:
        case "output_text" | "audio.transcript" | "output_audio_transcript":
            state.text(delta, section=index, part=(index, place))
        case "refusal":
            state.refusal(delta, section=index)
        case "reasoning_text" | "reasoning_summary_text" | "reasoning":
            # A server that sends the thoughts and a summary of them has said one thing twice.
            if output.thoughts.setdefault(index, kind) == kind:
                state.reasoning(delta, section=(index, place, integer(chunk, "summary_index")))
        case "function_call_arguments" | "mcp_call_arguments":
            state.call(index, "", "", delta)
        case _ if kind in _FREE_TEXT:
            opener, output.closers[index] = _FREE_TEXT[kind]
            quoted = json.dumps(delta, ensure_ascii=False)[1:-1]
            state.call(index, "", "", quoted if index in output.streamed else opener + quoted)
        case _:
            return
    output.streamed.add(index)


def close_item(item: object, index: int | None, state: ResponseState) -> None:
    output, kind = state.memo(_ItemsRead), string(item, "type")
    if index is not None and get(output.done.get(index), "type") == kind:
        return
    output.done[len(output.done) if index is None else index] = item
    streamed = index in output.streamed or None in output.streamed
    if is_call(item):
        if not state.calls.knows(index):
            open_call(item, index, state)
        state.call(index, "", "", output.closers.pop(index, ""))
        close_call(item, index, state, streamed=streamed)
    elif is_output(item):
        read_output(item, state)
    elif kind == "message":
        _close_message(item, index, state, streamed=streamed)
    elif kind == "reasoning" and not streamed:
        for place, part in enumerate(items(item, "content") or items(item, "summary")):
            state.reasoning(string(part, "text"), section=(index, place))
    elif kind == "compaction":
        state.notice("The earlier conversation was summarised")


def _close_message(
    item: object, index: int | None, state: ResponseState, *, streamed: bool
) -> None:
    for place, part in enumerate(items(item, "content")):
        if not streamed:
            read_logprobs(get(part, "logprobs"), state)
            state.text(string(part, "text"), section=index, part=(index, place))
            state.refusal(string(part, "refusal"), section=index)
        for annotation in items(part, "annotations"):
            read_citation(annotation, state, (index, place))


def _read_ending(response: object, status: str, state: ResponseState) -> None:
    if state.finished:
        return
    output = state.memo(_ItemsRead)
    # Some servers renumber the items here, so they are read only if nothing was before.
    if not (output.streamed or output.done):
        for index, item in enumerate(items(response, "output")):
            close_item(item, index, state)
    state.usage(*counts_in(get(response, "usage")))
    if status == "failed":
        raise provider_error(response)
    _add_history(items(response, "output") or list(output.done.values()), status, state)
    state.finish(string(response, "incomplete_details", "reason") or status)


def _add_history(output: Any, status: str, state: ResponseState) -> None:
    if not state.stream.keeps_history:
        return
    last = output[-1] if output else None
    if state.has_content and not output:
        state.stream.rule_out_history("the response's finished items are missing")
    elif status != "completed" and is_call(last) and string(last, "status") != "completed":
        state.stream.rule_out_history("the arguments of a tool call are cut short")
    messages = [item for item in plain(output) if isinstance(item, dict)]
    # The API refuses a reasoning item without the item that it led to.
    while status != "completed" and messages and messages[-1].get("type") == "reasoning":
        messages.pop()
    for item in messages:  # the SDK's `.stream()` adds these, and the API refuses them
        item.pop("parsed_arguments", None)
        for part in items(item, "content"):
            if isinstance(part, dict):
                part.pop("parsed", None)
    state.history(*messages)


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
