"""LlamaIndex's models and query engines. Their `message` and `text` are snapshots."""

from __future__ import annotations

from collections.abc import AsyncIterator, Iterator
from functools import partial
from typing import Any

from ipystream.adapters.fields import class_names, first_string, get, items, string
from ipystream.adapters.providers import openai_chat
from ipystream.adapters.response import ResponseState
from ipystream.model.events import Citation

_STREAMS = {"StreamingResponse", "AsyncStreamingResponse", "StreamingAgentChatResponse"}


def stream_of(source: Any) -> object:
    names = class_names(source, "llama_index")
    if _STREAMS.isdisjoint(names):
        return None
    is_async = "AsyncStreamingResponse" in names or get(source, "achat_stream") is not None
    return _async_pieces(source) if is_async else _pieces(source)


def matches(chunk: object) -> bool:
    return not {"ChatResponse", "CompletionResponse"}.isdisjoint(class_names(chunk, "llama_index"))


def read(chunk: object, state: ResponseState) -> None:
    raw, blocks = get(chunk, "raw"), items(chunk, "message", "blocks")
    if openai_chat.matches(raw):  # which also says why the answer ended
        openai_chat.read(raw, state)
        return
    state.enter(__name__, promised=False)
    thought = string(chunk, "additional_kwargs", "thinking_delta")
    if thought or state.has_content or get(chunk, "delta") is not None:
        state.reasoning(thought)
        state.text(string(chunk, "delta"))
    else:  # a finished response
        for block in blocks:
            if string(block, "block_type") == "thinking":
                state.reasoning(string(block, "content"))
        state.text(string(chunk, "text") or string(chunk, "message", "content"))
    state.before_end = partial(_read_rest, blocks, reason_in(raw), state)


def reason_in(raw: object) -> str:
    """Return the finish reason in a provider's last chunk."""
    holders = (raw, get(raw, "delta"), *items(raw, "choices")[:1])
    reasons = (first_string(h, "finish_reason", "stop_reason", "done_reason") for h in holders)
    return next(filter(None, reasons), "")


def _read_rest(blocks: Any, reason: str, state: ResponseState) -> None:
    """A call's arguments may change until the last snapshot."""
    for block in blocks:
        if name := string(block, "tool_name"):
            state.call(None, string(block, "tool_call_id"), name, get(block, "tool_kwargs") or {})
    state.finish(reason)


def _pieces(response: Any) -> Iterator[object]:
    yield from _read_before(response) or response.response_gen or ()
    yield from _sources(response)


async def _async_pieces(response: Any) -> AsyncIterator[object]:
    async for piece in response.async_response_gen():
        yield piece
    for source in _sources(response):
        yield source


def _read_before(response: object) -> list[str]:
    return [text] if (text := string(response, "response_txt")) else []


def _sources(response: object) -> Iterator[Citation]:
    for node in items(response, "source_nodes"):
        metadata = get(node, "node", "metadata")
        url, title = string(metadata, "url"), first_string(metadata, "title", "file_name")
        yield Citation(url or None, title, string(node, "node", "text"), offset=None)
