"""Pydantic AI's events, and the snapshots of a response that `stream_response()` yields."""

from __future__ import annotations

from collections import Counter
from collections.abc import AsyncIterator, Iterator
from typing import Any

from ipystream.adapters.content import read_file, source_of
from ipystream.adapters.fields import class_names, first_string, get, integer, items, string
from ipystream.adapters.response import ResponseState
from ipystream.adapters.usage import Counts
from ipystream.model.ending import common_reason, is_cut_short
from ipystream.model.events import Event, Finish, Text
from ipystream.model.values import as_text

_CALLS = ("tool-call", "builtin-tool-call")
_OUTPUT_TOOL = "final_result"
_RESULTS = ("tool-return", "builtin-tool-return", "retry-prompt")


class _Response:
    def __init__(self) -> None:
        self.timestamp: object = None
        self.sent: Counter[int | None] = Counter()  # characters, by the part's index


def stream_of(source: Any) -> object:
    names = class_names(source, "pydantic_ai")
    if "StreamedRunResultSync" in names:
        return _messages(source)
    return _async_messages(source) if "StreamedRunResult" in names else None


def matches(chunk: object) -> bool:
    if not class_names(chunk, "pydantic_ai"):
        return False
    return bool(string(chunk, "event_kind")) or string(chunk, "kind") in ("request", "response")


def read(chunk: Any, state: ResponseState) -> None:
    kind = first_string(chunk, "event_kind", "kind")
    index, part = integer(chunk, "index"), get(chunk, "part")
    state.enter(__name__, promised=False)
    match kind:
        case "part_start":
            if state.has_content and not get(chunk, "previous_part_kind"):  # the next response
                state.finish("stop")
            state.resume()
            _read_part(part, index, state, is_whole=False)
        case "part_delta":
            _read_delta(get(chunk, "delta"), index, state)
        case "part_end":
            _read_part(part, index, state, is_whole=True)
        case "response":
            _read_snapshot(chunk, state)
        case "agent_run_result":
            _read_end(get(chunk, "result"), state)
        case _:
            _read_between_responses(kind, chunk, state)


def _read_between_responses(kind: str, chunk: Any, state: ResponseState) -> None:
    match kind:
        case "request" | "function_tool_result":
            for part in items(chunk, "parts") or [get(chunk, "part") or get(chunk, "result")]:
                _read_result(part, state)
        # An output tool is how the model answers, so only its failure is a result.
        case "output_tool_result" if _has_failed(get(chunk, "part")):
            _read_result(get(chunk, "part"), state)
        case "deferred_tool_requests":
            for call in items(chunk, "requests", "approvals"):
                state.notice(f"Waiting for approval to call {string(call, 'tool_name')}", "warning")
        case "model_response_rejected":
            state.discard("This answer was rejected, and the model is asked again")
        case "custom":
            state.data(chunk.to_payload())


def _messages(run: Any) -> Iterator[object]:
    """The run has called its tools by the time that it is returned."""
    yield from run.new_messages()
    response = None
    for response in run.stream_response(debounce_by=None):
        yield response
    yield from _output_in(response)


async def _async_messages(run: Any) -> AsyncIterator[object]:
    for message in run.new_messages():
        yield message
    response = None
    async for response in run.stream_response(debounce_by=None):
        yield response
    for event in _output_in(response):
        yield event


def _output_in(response: object) -> list[Event]:
    """Return the arguments of the output tool as the answer, if the last response called it.

    `get_output()` is left to the user, as it would run their validators and output functions.
    """
    calls = [part for part in items(response, "parts") if string(part, "part_kind") == "tool-call"]
    is_whole = string(response, "finish_reason") in ("", "stop", "tool_call")
    is_output = len(calls) == 1 and string(calls[0], "tool_name").startswith(_OUTPUT_TOOL)
    if not (is_whole and is_output):
        return []
    return [Text(as_text(get(calls[0], "args"))), Finish()]


def _read_snapshot(response: object, state: ResponseState) -> None:
    if state.memo(_Response).timestamp != get(response, "timestamp"):
        state.enter(__name__, first=True, promised=False)
        state.memo(_Response).timestamp = get(response, "timestamp")
    elif state.finished:
        return
    parts, progress = items(response, "parts"), string(response, "state")
    is_whole = progress != "incomplete"
    for index, part in enumerate(parts):
        _read_part(part, index, state, is_whole=is_whole or index < len(parts) - 1)
    state.model(string(response, "model_name"))
    state.is_open = not is_whole
    if is_whole:
        state.usage(*_counts(get(response, "usage")))
        state.finish(string(response, "finish_reason") or progress or "stop")


def _read_part(part: object, index: int | None, state: ResponseState, *, is_whole: bool) -> None:
    """Read what is new in a part."""
    kind, sent = string(part, "part_kind"), state.memo(_Response).sent
    is_first = index not in sent
    content = get(part, "args" if kind in _CALLS else "content")
    new = string(content)[sent[index] :]
    sent[index] += len(new)
    if kind == "text":
        state.text(new, part=index)
        for citation in items(part, "citations") if is_whole else ():
            _read_citation(citation, index, state)
    elif kind == "thinking":
        state.reasoning(new, section=index)
    elif kind in _CALLS:
        names = (string(part, "tool_call_id"), string(part, "tool_name")) if is_first else ("", "")
        state.call(index, *names, new, hosted=kind != "tool-call")
        if is_whole and isinstance(content, dict) and not sent[index]:  # until then it may change
            sent[index] = 1
            state.call(index, "", "", content)
    elif kind == "file" and is_first:
        read_file(get(content, "data"), string(content, "media_type"), state)
    elif is_first:
        _read_result(part, state)


def _read_delta(delta: object, index: int | None, state: ResponseState) -> None:
    new = first_string(delta, "content_delta", "args_delta", "transcript_delta")
    state.memo(_Response).sent[index] += len(new)
    match string(delta, "part_delta_kind"):
        case "text" | "speech":
            state.text(new, part=index)
        case "thinking":
            state.reasoning(new, section=index)
        case "tool_call":
            state.call(index, "", "", new)
    for citation in items(delta, "citations_delta"):
        if get(citation, "anchor"):
            _read_citation(citation, index, state)


def _read_citation(citation: object, index: int | None, state: ResponseState) -> None:
    for source in items(citation, "sources"):
        url, title = source_of(source)
        title = title or string(source, "document_id")
        quote = "\n\n".join(items(source, "excerpts"))
        state.cite(url, title, quote, integer(citation, "anchor", "end"), index)


def _has_failed(part: object) -> bool:
    is_retry = string(part, "part_kind") == "retry-prompt"
    return is_retry or string(part, "outcome") not in ("", "success")


def _read_result(part: object, state: ResponseState) -> None:
    call_id = string(part, "tool_call_id")
    if string(part, "part_kind") in _RESULTS and string(part, "tool_name"):
        state.result(call_id, get(part, "content"), is_error=_has_failed(part))


def _read_end(result: object, state: ResponseState) -> None:
    usage, response = get(result, "usage"), get(result, "response")
    state.model(string(response, "model_name"))
    state.add_usage(_counts(usage() if callable(usage) else usage))  # a method in version 1
    state.is_open = string(response, "state") == "incomplete"
    if not state.is_open:
        reason, output = string(response, "finish_reason") or "stop", get(result, "output")
        state.finish(reason)
        if not is_cut_short(common_reason(reason)) and _is_structured(output):
            state.output(output)
    state.end()


def _is_structured(output: object) -> bool:
    """Text and images have been shown, and deferred calls are no answer."""
    return not (isinstance(output, str | None) or class_names(output, "pydantic_ai"))


def _counts(usage: object) -> Counts:
    """A count that the provider left out is zero here, and `cost` may be an estimate."""
    read, written = integer(usage, "input_tokens"), integer(usage, "output_tokens")
    return Counts(read, written, cached=integer(usage, "cache_read_tokens") or None)
