"""LiteLLM. Its chunks are OpenAI's, but its stream offers both ways of reading, and one works."""

from __future__ import annotations

from collections.abc import AsyncIterator, Iterator
from typing import Any

from ipystream.adapters.fields import class_names, string


def stream_of(source: Any) -> object:
    if "CustomStreamWrapper" not in class_names(source, "litellm"):
        return None
    is_async = string(source, "logging_obj", "call_type").startswith("a")  # as in `acompletion`
    return _async_chunks(source) if is_async else _chunks(source)


def _chunks(source: Any) -> Iterator[object]:
    yield from source


async def _async_chunks(source: Any) -> AsyncIterator[object]:
    async for chunk in source:
        yield chunk
