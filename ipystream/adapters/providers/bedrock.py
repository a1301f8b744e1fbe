"""Amazon Bedrock's Converse API, from boto3."""

from __future__ import annotations

from typing import Any

from ipystream.adapters.content import read_file, read_result
from ipystream.adapters.fields import class_names, get, has, integer, items, string
from ipystream.adapters.response import ResponseState
from ipystream.adapters.usage import total
from ipystream.model.errors import ProviderError

_EVENTS = frozenset(
    ("messageStart", "messageStop", "contentBlockStart", "contentBlockDelta", "contentBlockStop")
)
_CAUSES = ("internalServer", "modelStreamError", "validation", "throttling", "serviceUnavailable")
_ERRORS = frozenset(f"{cause}Exception" for cause in _CAUSES)
_COUNTS = ("input", "output", "cacheReadInput", "cacheWriteInput", "total")


class _Held(dict[int | None, tuple[Any, list[Any]]]):
    """The start and the deltas of each result or image, which is read once it is whole."""


def stream_of(source: object) -> object:
    stream = source.get("stream") if isinstance(source, dict) else None
    is_response = has(source, "ResponseMetadata") if stream is not None else False
    return stream if is_response or class_names(stream, "botocore") else None


def matches(chunk: object) -> bool:
    if not isinstance(chunk, dict):
        return False
    if len(chunk) != 1:
        return "stopReason" in chunk and has(chunk.get("output"), "message")
    ((kind, body),) = chunk.items()
    is_usage = kind == "metadata" and has(get(body, "usage"), "inputTokens")
    return is_usage or kind in _EVENTS or kind in _ERRORS


def also_matches(chunk: object, state: ResponseState) -> bool:
    is_metadata = isinstance(chunk, dict) and list(chunk) == ["metadata"]
    return is_metadata and has(get(chunk, "metadata"), "metrics")


def read(chunk: Any, state: ResponseState) -> None:
    kind, body = next(iter(chunk.items())) if len(chunk) == 1 else ("", chunk)
    state.enter(__name__, first=kind in ("", "messageStart"))
    if kind in _ERRORS:
        raise ProviderError(string(body, "message") or kind)
    index = integer(body, "contentBlockIndex")
    if kind == "contentBlockStop":
        _read_held(*state.memo(_Held).pop(index, (None, [])), state)
    elif index in state.memo(_Held):
        state.memo(_Held)[index][1].append(get(body, "delta"))
    elif has(start := get(body, "start"), "toolResult") or has(start, "image"):
        state.memo(_Held)[index] = start, []
    else:
        _read_block(start or get(body, "delta"), index, state)
    for place, block in enumerate(items(body, "output", "message", "content")):
        _read_block(block, place, state)
    if usage := get(body, "usage"):
        read, written, cached, stored, everything = (integer(usage, f"{n}Tokens") for n in _COUNTS)
        # Bedrock counts its cache apart from the input. Strands with an OpenAI model does not.
        is_inside = everything == total(read, written) and (read or 0) >= (cached or 0)
        state.usage(read if is_inside else total(read, cached, stored), written, cached=cached)
    state.finish(string(body, "stopReason"))


def read_tool_result(result: object, state: ResponseState) -> None:
    blocks = [_typed(block) for block in items(result, "content")]
    output = blocks[0]["json"] if len(blocks) == 1 and has(blocks[0], "json") else blocks
    is_error = string(result, "status") == "error"
    read_result(string(result, "toolUseId"), output, state, is_error=is_error)


def _typed(block: object) -> Any:
    if image := get(block, "image"):
        data = get(image, "source", "bytes")
        return {"type": "image", "data": data, "media_type": f"image/{string(image, 'format')}"}
    return {"type": "text", "text": get(block, "text")} if has(block, "text") else block


def _read_block(block: object, index: int | None, state: ResponseState) -> None:
    thought, cited = get(block, "reasoningContent"), get(block, "citationsContent")
    state.reasoning(string(thought, "text") or string(thought, "reasoningText", "text"), index)
    for each in (block, *items(cited, "content")):
        state.text(string(each, "text"), part=index)
    for citation in filter(None, (get(block, "citation"), *items(cited, "citations"))):
        url = string(citation, "location", "web", "url") or string(citation, "source")
        quote = "".join(string(each, "text") for each in items(citation, "sourceContent"))
        state.cite_part(url, string(citation, "title"), quote, index)
    if call := get(block, "toolUse"):
        hosted = string(call, "type") == "server_tool_use"
        call_id, name = string(call, "toolUseId"), string(call, "name")
        state.call(index, call_id, name, get(call, "input"), hosted=hosted)
    elif result := get(block, "toolResult"):
        read_tool_result(result, state)
    elif has(block, "image"):
        _read_held(block, [block], state)


def _read_held(start: Any, deltas: list[Any], state: ResponseState) -> None:
    if isinstance(result := get(start, "toolResult"), dict):
        content = [block for delta in deltas for block in items(delta, "toolResult")]
        read_tool_result({**result, "content": content}, state)
    elif error := "".join(string(delta, "image", "error", "message") for delta in deltas):
        state.notice(error, "error")
    elif start:
        pieces = (get(delta, "image", "source", "bytes") for delta in deltas)
        data = b"".join(piece for piece in pieces if isinstance(piece, bytes))
        read_file(data, f"image/{string(start, 'image', 'format')}", state)
