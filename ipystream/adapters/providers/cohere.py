"""Cohere's chat, from `ClientV2`."""

from __future__ import annotations

from ipystream.adapters.content import source_of
from ipystream.adapters.failures import provider_error
from ipystream.adapters.fields import first_string, get, has, integer, items, string
from ipystream.adapters.response import ResponseState
from ipystream.adapters.usage import number

_EVENTS = {
    *("message-start", "message-end", "tool-plan-delta", "citation-start", "citation-end"),
    *("content-start", "content-delta", "content-end"),
    *("tool-call-start", "tool-call-delta", "tool-call-end"),
}


def matches(chunk: object) -> bool:
    if string(chunk, "type") in _EVENTS:
        return has(get(chunk, "delta"), "message") or has(get(chunk, "delta"), "finish_reason")
    # Google ADK's events have a `message` and such a reason too, but their message has `parts`.
    message = get(chunk, "message")
    is_whole = string(chunk, "finish_reason").isupper() and has(message, "role")
    return is_whole and not has(message, "parts")


def also_matches(chunk: object, state: ResponseState) -> bool:
    return state.is_open and string(chunk, "type") in (*_EVENTS, "debug")


def read(chunk: object, state: ResponseState) -> None:
    kind, index = string(chunk, "type"), integer(chunk, "index")
    state.enter(__name__, first=kind in ("", "message-start"))
    body = get(chunk, "delta") if kind else chunk
    message = get(body, "message")
    state.reasoning(string(message, "tool_plan"), section="plan")
    state.reasoning(string(message, "content", "thinking"), section=index)
    state.text(string(message, "content", "text"))
    for block in items(message, "content"):
        state.text(string(block, "text"))
        state.reasoning(string(block, "thinking"))
    for call in _each(message, "tool_calls"):
        name, arguments = string(call, "function", "name"), get(call, "function", "arguments")
        state.call(index, string(call, "id"), name, arguments)
    for citation in _each(message, "citations"):
        _read_citation(citation, state)
    if usage := get(body, "usage"):
        paths = ("tokens.input_tokens", "tokens.output_tokens", "cached_tokens")
        read, written, cached = (None if (n := number(usage, p)) is None else int(n) for p in paths)
        state.usage(read, written, cached=cached)
    if get(body, "error") or string(body, "finish_reason") == "ERROR":
        raise provider_error(body)
    state.finish(string(body, "finish_reason"))


def _each(message: object, name: str) -> list[object]:
    """An event holds one, and a finished message a list."""
    value = get(message, name)
    return value if isinstance(value, list) else [value] if value else []


def _read_citation(citation: object, state: ResponseState) -> None:
    is_in_text = string(citation, "type") in ("", "TEXT_CONTENT")
    for source in items(citation, "sources"):
        document = get(source, "document") or get(source, "tool_output")
        url, title = source_of(document)
        quote = first_string(document, "snippet", "text")
        end = integer(citation, "end") if is_in_text else None
        state.cite(url, title or ("" if url else string(source, "id")), quote, end)
