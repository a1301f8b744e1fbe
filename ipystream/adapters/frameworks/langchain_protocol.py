"""The message events of LangChain's `stream_events(version="v3")`."""

from __future__ import annotations

from collections.abc import AsyncIterator
from typing import Any

from ipystream.adapters.content import read_citation
from ipystream.adapters.fields import class_names, first_string, get, integer, items, string
from ipystream.adapters.frameworks import langchain
from ipystream.adapters.response import ResponseState

_BLOCK_EVENTS = ("content-block-start", "content-block-delta", "content-block-finish")
_EVENTS = frozenset(("message-start", "message-finish", *_BLOCK_EVENTS))


class _Streamed(set[int | None]):
    """The blocks whose text or arguments have come, and which their finish events repeat."""


def stream_of(source: Any) -> object:
    """Awaiting this one would give only the finished message."""
    is_stream = "AsyncChatModelStream" in class_names(source, "langchain_core")
    return _events(source) if is_stream else None


def matches(chunk: object) -> bool:
    return string(chunk, "event") in _EVENTS


def read(chunk: object, state: ResponseState) -> None:
    kind, index = string(chunk, "event"), integer(chunk, "index")
    state.enter(__name__, first=kind == "message-start")
    block = get(chunk, "content") or get(chunk, "delta")
    if kind == "message-start":
        state.model(string(chunk, "metadata", "model"))
    elif kind == "message-finish":
        langchain.read_usage(get(chunk, "usage"), state)
        state.finish(first_string(chunk, "finish_reason", "normalized_finish_reason") or "stop")
    elif kind == "content-block-finish":
        _finish_block(block, index, state)
    elif string(block, "type") != "block-delta":  # its fields come again with the finish
        _read_piece(block, index, state)


async def _events(source: Any) -> AsyncIterator[object]:
    async for event in source:
        yield event


def _read_piece(block: object, index: int | None, state: ResponseState) -> None:
    kind = string(block, "type")
    state.text(string(block, "text"), part=index)
    state.reasoning(string(block, "reasoning"), section=index)
    if "call" in kind:
        is_new = not state.calls.knows(index)
        names = (string(block, "id"), string(block, "name")) if is_new else ("", "")
        state.call(index, *names, get(block, "args") or "", hosted=kind.startswith("server"))
    if first_string(block, "text", "reasoning") or get(block, "args"):
        state.memo(_Streamed).add(index)


def _finish_block(block: object, index: int | None, state: ResponseState) -> None:
    kind = string(block, "type")
    if kind not in ("text", "reasoning") and not kind.endswith("tool_call"):
        langchain.read_any_block(block, state)
    elif index not in state.memo(_Streamed):
        _read_piece(block, index, state)
    elif kind.endswith("tool_call"):  # its name may not have come with its start
        state.call(index, "", "" if state.calls.is_named(index) else string(block, "name"), "")
    for annotation in items(block, "annotations"):
        read_citation(annotation, state, index)
