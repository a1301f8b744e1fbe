"""Content that is a string or a list of typed blocks, and the images and files in it."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

from ipystream.adapters.fields import first_string, get, integer, items, plain, string
from ipystream.adapters.response import ResponseState
from ipystream.model.events import Image

_TEXTS = ("text", "text_delta", "input_text", "output_text")
_THOUGHTS = ("thinking", "reasoning")
_FILES = ("image", "image_url", "input_image", "audio", "video", "file", "document")
_TITLES = ("title", "document_title", "filename", "file_name", "name", "file_id")
# These are for the provider to read back, and mean nothing to a reader.
_OPAQUE = ("encrypted_", "signature", "search_suggestions", "widget_context_token")
_FROM_URL_SAFE = str.maketrans("-_", "+/")


def read_content(content: object, state: ResponseState) -> None:
    for block in items(content) or [content]:
        read_block(block, state)


def read_block(block: object, state: ResponseState) -> None:
    if isinstance(block, str):
        state.text(block)
        return
    kind = string(block, "type")
    if kind in _TEXTS:
        # Positions count from the block's start, which in a finished message has no index.
        part = _index(block) if _index(block) is not None else object()
        state.text(string(block, "text"), part=part)
        for annotation in (*items(block, "annotations"), *items(block, "citations")):
            read_citation(annotation, state, part)
    elif kind == "refusal":
        state.refusal(string(block, "refusal"))
    elif kind in _THOUGHTS:
        state.reasoning(string(block, kind), section=_index(block))
        for each in items(block, kind) or items(block, "content") or items(block, "summary"):
            state.reasoning(string(each, "text"), section=(_index(block), _index(each)))
    elif kind in _FILES:
        read_file_block(block, state)


def has_thought(content: object) -> bool:
    return any(string(block, "type") in _THOUGHTS for block in items(content))


def read_citation(annotation: object, state: ResponseState, part: Hashable = None) -> None:
    """Read a citation in OpenAI's, Anthropic's or LangChain's form."""
    source = get(annotation, string(annotation, "type")) or annotation  # chat completions nest it
    url, title = source_of(source)
    quote = first_string(source, "cited_text", "content")
    end = integer(source, "end_index") or integer(source, "index")
    if end is None and string(source, "cited_text"):
        state.cite_part(url, title, quote, part)
    else:
        state.cite(url, title, quote, end, part)


def source_of(source: object) -> tuple[str, str]:
    """Return the address and the title of what is cited."""
    url = first_string(source, "url", "uri", "document_uri", "source")
    return url, first_string(source, *_TITLES)


def read_result(key: str, output: object, state: ResponseState, *, is_error: bool = False) -> None:
    """Add a tool's result. Text blocks are text, and images are shown as images."""
    values = [_block_value(block) for block in items(output)]
    if not any(isinstance(value, str | Image) for value in values) or values == output:
        state.result(key, output, is_error=is_error)
    elif all(isinstance(value, str) for value in values):
        state.result(key, "\n".join(values), is_error=is_error)
    elif len(values) == 1:
        state.result(key, values[0], is_error=is_error)
    elif state.stream.ledger.awaits(key) or not state.stream.ledger.knows(key):
        state.result(key, values, is_error=is_error)
        for image in (value for value in values if isinstance(value, Image)):
            state.aside(Image(image.data, image.media_type, state.speaker))


def readable(value: object) -> Any:
    """Return a hosted tool's output as plain data, without what is encrypted or empty."""
    return _readable(plain(value))


def _readable(value: Any) -> Any:
    if isinstance(value, list):
        return [_readable(each) for each in value]
    if not isinstance(value, dict):
        return value
    is_document = value.get("type") == "base64" and "image" not in string(value, "media_type")
    return {
        name: _readable(each)
        for name, each in value.items()
        if not (each is None or str(name).startswith(_OPAQUE) or (is_document and name == "data"))
    }


def _block_value(block: object) -> Any:
    kind = string(block, "type")
    if kind in _TEXTS and isinstance(get(block, "text"), str):
        return get(block, "text")
    if kind == "logs":
        return string(block, "logs")
    if kind in _FILES:
        data, media_type, url = file_of(block)
        return image_from(data or url, media_type) or block
    return block


def _index(block: object) -> int | str | None:
    index = get(block, "index")
    return index if isinstance(index, int | str) else None


class _NamedTypes(set[str]):
    """Audio comes in many chunks, and is named once."""


def read_file(data: object, media_type: str, state: ResponseState, url: str = "") -> None:
    """Show a file that came as bytes or Base64, or list the address that came in its place."""
    if image := image_from(data or url, media_type, state.speaker):
        state.resume()
        state.aside(image)
    elif url and not url.startswith("data:"):
        state.cite(url, "")
    elif media_type not in state.memo(_NamedTypes):
        state.resume()
        state.memo(_NamedTypes).add(media_type)
        state.notice(f"The answer holds a file ({media_type or 'unknown type'}) that is not shown")


def read_file_block(block: object, state: ResponseState) -> None:
    data, media_type, url = file_of(block)
    read_file(data, media_type, state, url)


def file_of(block: object) -> tuple[object, str, str]:
    """Return the data, media type and address of a content block, under any provider's names."""
    source = get(block, "source") or block
    url = string(block, "image_url", "url") or first_string(source, "image_url", "url", "uri")
    data = get(source, "base64") or get(source, "data") or get(source, "bytes")
    if value := string(source, "value"):  # AG-UI
        data, url = (value, "") if string(source, "type") == "data" else (None, value)
    media_type = first_string(source, "mime_type", "mimeType", "media_type")
    return data, media_type or string(block, "type").removeprefix("input_"), url


def image_from(data: object, media_type: str, speaker: str | None = None) -> Image | None:
    """Return the image in bytes, Base64 or a `data:` address, or `None` if there is none."""
    if isinstance(data, str) and data.startswith("data:"):
        head, _, data = data.partition(";base64,")
        media_type = head.removeprefix("data:")
    if not (data and isinstance(data, str | bytes) and media_type.lower().startswith("image")):
        return None
    if isinstance(data, str):
        data = data.translate(_FROM_URL_SAFE)
    try:
        return Image(data, media_type, speaker)  # type: ignore[arg-type]
    except ValueError:
        return None
