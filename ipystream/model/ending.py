"""How a stream ended: its status, and the words that tell the reader."""

from __future__ import annotations

from ipystream.model.errors import LimitError
from ipystream.model.frame import Note, Status
from ipystream.model.values import shortened

_LONGEST_CAUSE = 500
_REASONS = {
    "length": "Cut off by the token limit",
    "content_filter": "Stopped by the provider's content filter",
    "refusal": "The model refused",
    "pause_turn": "Paused by the provider (pause_turn): send result.messages back to resume",
    "run_limit": "The run reached its limit of steps, calls or tokens",
    None: "Ended with no finish event, and may be incomplete",
}
_SYNONYMS = {
    "stop": "end_turn stop_sequence eos eos_token complete completed load unload",
    "tool_calls": "tool_use tool_call function_call requires_action",
    "length": "max_tokens max_output_tokens model_length model_context_window_exceeded",
    "content_filter": "safety recitation blocklist prohibited_content spii model_armor sensitive"
    " image_safety image_prohibited_content image_recitation content_filtered guardrail_intervened",
}
_COMMON_REASONS = {word: common for common, words in _SYNONYMS.items() for word in words.split()}


class Stopped(BaseException):
    """The reader asked for the stream to stop. It marks an ending, and is never raised."""


def common_reason(word: str) -> str:
    """Return the finish reason that a provider's own word stands for."""
    return _COMMON_REASONS.get(word.lower(), word.lower())


def is_cut_short(reason: str | None) -> bool:
    return reason not in ("stop", "tool_calls")


def is_final(reason: str | None) -> bool:
    """Say whether asking again would end the same way, as it may not after an abort or an error."""
    final = ("stop", "tool_calls", "length", "content_filter", "refusal")
    return reason is not None and common_reason(str(reason)) in final


def reason_note(reason: str | None) -> Note:
    return Note(_REASONS.get(reason, f"Stopped by the provider: {reason}"), level="warning")


def error_status(error: BaseException) -> Status:
    if isinstance(error, LimitError):
        return "truncated"
    return "failed" if isinstance(error, Exception) else "interrupted"


def error_note(error: BaseException, message: str) -> Note:
    """Name the cause. `message` is the error's own, after the filters."""
    name = type(error).__name__
    if not isinstance(error, Exception):
        label = {"Stopped": "Stopped", "CancelledError": "Cancelled"}.get(name, "Interrupted")
        return Note(label, level="warning")
    message = shortened(message, _LONGEST_CAUSE)
    return Note(f"{name}: {message}" if message else name, level="error")
