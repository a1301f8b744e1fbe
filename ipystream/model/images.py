"""Images that come as bytes. They are shown from a `data:` address, which loads nothing.

SVG is safe only in this form: written into the page, it would load whatever it names.
"""

from __future__ import annotations

import re
from base64 import b64encode

from ipystream.model.markup import escape

# How a file of each type begins. The bytes decide, since providers often declare a default.
_SIGNATURES = {
    "image/png": rb"\x89PNG\r\n\x1a\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"RIFF....WEBP",
    "image/svg+xml": rb"(?:\xef\xbb\xbf)?\s*(?:<[?!].{0,4000}?)?<svg[\s>]",
}


def image_type(data: bytes) -> str | None:
    """Return the media type of an image that browsers can show, or `None`."""
    matches = (name for name, start in _SIGNATURES.items() if re.match(start, data, re.DOTALL))
    return next(matches, None)


def image_html(data: bytes, max_bytes: int, alt: str = "Image") -> str:
    """Return an `<img>` that the sanitiser keeps, or a remark on why the image is not shown."""
    media_type = image_type(data)
    if media_type is None:
        problem = "it is not PNG, JPEG, GIF, WebP or SVG"
    elif len(data) > max_bytes:
        problem = f"it is past max_image_bytes={max_bytes:,}"
    else:
        address = f"data:{media_type};base64,{b64encode(data).decode()}"
        return f'<img src="{address}" alt="{escape(alt)}">'
    return (
        f'<span class="ips-limit">An image of {len(data):,} bytes is not shown: {problem}.</span>'
    )
