"""What a view is given to draw: a stream's parts and its state, at one moment."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

from ipystream.model.blocks import Block

Status = Literal["streaming", "complete", "truncated", "interrupted", "failed"]
PartKind = Literal["text", "reasoning", "tool_call", "tool_result"]


class Note(NamedTuple):
    """A remark shown beside content, such as "repaired". All of it is plain text."""

    label: str
    details: Sequence[str] = ()
    level: Literal["info", "warning", "error"] = "info"


class PartFrame(NamedTuple):
    """One part of the stream. A finished part gives the same object in every frame."""

    kind: PartKind
    blocks: Sequence[Block]
    notes: Sequence[Note]
    finished: bool
    read_text: Callable[[], str]
    tool_name: str = ""
    seconds: float | None = None


class Frame(NamedTuple):
    """The sections in order, and notes on the stream as a whole, such as why it ended."""

    sections: Sequence[PartFrame]
    notes: Sequence[Note]
    status: Status
