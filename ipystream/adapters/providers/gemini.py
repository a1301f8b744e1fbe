"""Gemini's `generate_content`, from the SDK or from the wire."""

from __future__ import annotations

from ipystream.adapters import gemini_parts as parts
from ipystream.adapters.fields import either_case as field
from ipystream.adapters.fields import get, has, integer, items, string
from ipystream.adapters.gemini_parts import enum_word
from ipystream.adapters.logprobs import read_logprobs
from ipystream.adapters.response import ResponseState


class _Continuation:
    """The SDK goes on with a long answer in a further response, under an id of its own."""

    is_due = False


def matches(chunk: object) -> bool:
    if any(
        has(get(candidate, "content"), "parts") or enum_word(candidate, "finish_reason")
        for candidate in items(chunk, "candidates")
    ):
        return True
    if has(chunk, "author") or has(chunk, "content"):  # an event of ADK has the same metadata
        return False
    marks = ("candidates", "usage_metadata", "model_version", "response_id")
    return (
        any(has(chunk, name) for name in ("usageMetadata", "promptFeedback", "prompt_feedback"))
        or sum(field(chunk, name) is not None for name in marks) > 1
    )


def read(chunk: object, state: ResponseState) -> None:
    if state.finished:
        _read_automatic_results(chunk, state)
    is_continued = state.memo(_Continuation).is_due and not state.finished
    state.enter(__name__, "" if is_continued else string(field(chunk, "response_id")))
    state.model(string(field(chunk, "model_version")))
    reason = explanation = ""
    if (feedback := field(chunk, "prompt_feedback")) and enum_word(feedback, "block_reason"):
        reason, explanation = "content_filter", string(field(feedback, "block_reason_message"))
    for candidate in items(chunk, "candidates"):
        if state.is_first_choice(integer(candidate, "index")):
            read_logprobs(field(candidate, "logprobs_result"), state)
            for part in items(candidate, "content", "parts"):
                parts.read_part(part, state)
            parts.read_sources(candidate, state)
            state.memo(_Continuation).is_due |= bool(field(candidate, "continuation_token"))
            reason = enum_word(candidate, "finish_reason") or reason
            if reason not in ("", "STOP"):
                explanation = string(field(candidate, "finish_message"))
    parts.read_usage(chunk, state)
    if explanation:
        state.notice(explanation, "warning")
    if reason == "CONTINUATION":
        state.paused = reason
    elif reason:
        parts.finish(reason, state)


def _read_automatic_results(chunk: object, state: ResponseState) -> None:
    """The SDK may run the functions itself. Its next chunks then carry what they returned."""
    history = items(chunk, "automatic_function_calling_history")
    last = history[-1] if history else None
    responses = filter(None, (get(part, "function_response") for part in items(last, "parts")))
    keys = [string(each, "id") or string(each, "name") for each in responses]
    if any(map(state.stream.ledger.awaits, keys)):
        for part in items(last, "parts"):
            parts.read_response(part, state)
        state.stream.add_history(__name__, [parts.as_message(last)])
