"""Split a model's text into reasoning and answer."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from ipystream.events import Reasoning, Text


@dataclass(frozen=True, slots=True)
class Relabel:
    """The current unbroken run of the other kind was really this kind."""

    to: Literal["text", "reasoning"]


Piece = Text | Reasoning | Relabel


class ReasoningSplitter:
    def __init__(self, model: str | None = None, markers: tuple[str, str] | None = None) -> None:
        self.held = 0
        self.saw_marker = False

    def feed(self, text: str) -> list[Piece]:
        return [Text(text)] if text else []

    def flush(self) -> list[Piece]:
        return []

    def saw_field(self) -> list[Piece]:
        return []

    def close(self, *, cut: bool) -> list[Piece]:
        return []
