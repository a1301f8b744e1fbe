"""The table of providers' chunk shapes. To add one, write a module like the others and list it."""

from __future__ import annotations

import sys
from typing import Protocol

from ipystream.adapters import anthropic, gemini, langchain, ollama, openai_chat, openai_responses
from ipystream.adapters.response import ResponseState


class Adapter(Protocol):
    def matches(self, chunk: object) -> bool:
        """Say whether the chunk has this adapter's shape."""

    def read(self, chunk: object, state: ResponseState) -> None:
        """Report to `state` what the chunk holds."""


_ADAPTERS: tuple[Adapter, ...] = (
    openai_chat,
    openai_responses,
    anthropic,
    langchain,
    gemini,
    ollama,
)


def adapter_of(chunk: object) -> Adapter | None:
    return next((adapter for adapter in _ADAPTERS if adapter.matches(chunk)), None)


def is_skipped(chunk: object, state: ResponseState) -> bool:
    """Say whether the adapter that is reading this response knows the chunk to hold nothing new.

    An adapter that has such events defines `skips(chunk, state)`. Their shapes are too plain to be
    told from a stranger's, so only that adapter is asked.
    """
    skips = getattr(sys.modules.get(str(state.adapter)), "skips", None)
    return bool(skips and skips(chunk, state))
