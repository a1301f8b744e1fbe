"""`Result.messages`: the answer in the form in which its provider takes it back.

The adapters build the messages, as only they know the forms. Text with no provider is one message.
"""

from __future__ import annotations

from copy import deepcopy
from typing import Any

from ipystream.transcript.transcript import Transcript

_UNFINISHED = {
    "streaming": "the stream has not ended",
    "failed": "the stream failed",
    "interrupted": "the stream was interrupted",
}


def messages(transcript: Transcript) -> list[dict[str, Any]]:
    if problem := _problem(transcript):
        raise ValueError(f"there are no messages to continue with: {problem}")
    if transcript.history:
        return [deepcopy(item.message) for item in transcript.history]
    text = transcript.raw.read()
    return [{"role": "assistant", "content": text}] if text else []


def _problem(transcript: Transcript) -> str:
    if transcript.status in _UNFINISHED:
        return _UNFINISHED[transcript.status]
    if transcript.error is not None:
        return f"the stream was cut off by a {type(transcript.error).__name__}"
    if problem := next((item.problem for item in transcript.history if item.problem), ""):
        return problem
    if any(finish.reason is None for finish in transcript.finishes):
        return "a response ended without its finish event"
    return "several speakers wrote it" if len(transcript.speakers()) > 1 else ""
