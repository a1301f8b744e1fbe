"""The table of providers' chunk shapes. To add one, write a module like the others and list it."""

from __future__ import annotations

from typing import Protocol

from ipystream.sources import anthropic, chat, gemini, langchain, ollama, responses
from ipystream.sources.turn import Turn


class Dialect(Protocol):
    def matches(self, chunk: object) -> bool:
        """Say whether the chunk has this dialect's shape."""

    def read(self, chunk: object, turn: Turn) -> None:
        """Report to `turn` what the chunk holds."""


_DIALECTS: tuple[Dialect, ...] = (chat, responses, anthropic, langchain, gemini, ollama)


def dialect_of(chunk: object) -> Dialect | None:
    return next((dialect for dialect in _DIALECTS if dialect.matches(chunk)), None)
