"""Images and other files in an answer. What cannot be shown is named."""

from __future__ import annotations

from ipystream.adapters.fields import first_string, get, string
from ipystream.adapters.response import ResponseState
from ipystream.model.events import Image

_FROM_URL_SAFE = str.maketrans("-_", "+/")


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
