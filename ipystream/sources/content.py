"""Message content that is a string or a list of typed blocks, as several dialects send it."""

from __future__ import annotations

from ipystream.sources.fields import integer, items, string
from ipystream.sources.turn import Turn


def read_content(content: object, turn: Turn) -> None:
    for block in items(content) or [content]:
        kind = string(block, "type")
        if isinstance(block, str):
            turn.text(block)
        elif kind in ("text", "text_delta", "output_text"):
            turn.text(string(block, "text"))
        elif kind == "refusal":
            turn.refusal(string(block, "refusal"))
        elif kind in ("thinking", "reasoning"):
            _read_thought(block, kind, turn)


def has_thought(content: object) -> bool:
    return any(string(block, "type") in ("thinking", "reasoning") for block in items(content))


def _read_thought(block: object, kind: str, turn: Turn) -> None:
    turn.reasoning(string(block, kind))
    for part in items(block, kind) or items(block, "content") or items(block, "summary"):
        turn.reasoning(string(part, "text"), section=integer(part, "index"))
