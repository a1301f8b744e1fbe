"""Google's Agent Development Kit, whose events hold Gemini's parts.

Partial events are deltas. The whole turn follows them, and only that has the calls' final ids.
"""

from __future__ import annotations

from ipystream.adapters.fields import either_case as field
from ipystream.adapters.fields import get, has, items, string
from ipystream.adapters.providers import gemini
from ipystream.adapters.response import ResponseState
from ipystream.model.errors import ProviderError


def matches(chunk: object) -> bool:
    is_invoked = has(chunk, "invocation_id") or has(chunk, "invocationId")
    return is_invoked and has(chunk, "author")


def read(chunk: object, state: ResponseState) -> None:
    if string(chunk, "author") == "user":
        return
    state = state.stream.speaker(string(chunk, "author"))
    content = items(chunk, "content", "parts")
    reason, code = gemini.enum_word(chunk, "finish_reason"), gemini.enum_word(chunk, "error_code")
    if code and code != reason:  # a token limit or a filter is reported as both
        raise ProviderError(string(field(chunk, "error_message")) or code)
    if get(chunk, "partial"):
        state.enter(__name__)
        state.model(string(field(chunk, "model_version")))
        for part in filter(_is_text, content):
            gemini.read_part(part, state)
    elif any(field(part, "function_response") for part in content):
        for part in content:
            gemini.read_response(part, state)
    elif content or reason:
        _read_turn(chunk, reason, state)
    elif (output := get(chunk, "output")) is not None:  # of a workflow's node
        state.data(output)
    if agent := string(field(chunk, "actions", "transfer_to_agent")):
        state.notice(f"Handed off to {agent}")
    for request in (field(chunk, "actions", "requested_tool_confirmations") or {}).values():
        state.notice(f"Waiting for a human: {string(request, 'hint')}".rstrip(": "), "warning")


def _is_text(part: object) -> bool:
    return bool(string(part, "text"))


def _read_turn(event: object, reason: str, state: ResponseState) -> None:
    was_streamed = state.is_open and state.has_content
    state.enter(__name__, first=not was_streamed)
    state.model(string(field(event, "model_version")))
    for part in items(event, "content", "parts"):
        if not (was_streamed and _is_text(part)):
            gemini.read_part(part, state)
    gemini.read_sources(event, state)
    gemini.read_usage(event, state)
    gemini.finish(reason or "stop", state)
