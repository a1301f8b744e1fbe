"""`Result.messages`: the answer in the form in which its provider takes it back."""

from __future__ import annotations

from copy import deepcopy
from typing import Any

from ipystream.transcript.transcript import Transcript


def messages(transcript: Transcript) -> list[dict[str, Any]]:
    if problem := next((item.problem for item in transcript.history if item.problem), ""):
        raise ValueError(f"there are no messages to continue with: {problem}")
    if transcript.history:
        return [deepcopy(item.message) for item in transcript.history]
    if transcript.calls:
        raise ValueError("there are no messages to continue with: the tool calls have no provider")
    return [{"role": "assistant", "content": transcript.raw.read()}]
