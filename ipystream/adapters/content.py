"""Message content that is a string or a list of typed blocks, as several adapters send it."""

from __future__ import annotations

from ipystream.adapters.fields import integer, items, string
from ipystream.adapters.response import ResponseState


def read_content(content: object, state: ResponseState) -> None:
    for block in items(content) or [content]:
        kind = string(block, "type")
        if isinstance(block, str):
            state.text(block)
        elif kind in ("text", "text_delta", "output_text"):
            state.text(string(block, "text"))
        elif kind == "refusal":
            state.refusal(string(block, "refusal"))
        elif kind in ("thinking", "reasoning"):
            _read_thought(block, kind, state)


def has_thought(content: object) -> bool:
    return any(string(block, "type") in ("thinking", "reasoning") for block in items(content))


def _read_thought(block: object, kind: str, state: ResponseState) -> None:
    state.reasoning(string(block, kind))
    for part in items(block, kind) or items(block, "content") or items(block, "summary"):
        state.reasoning(string(part, "text"), section=integer(part, "index"))
