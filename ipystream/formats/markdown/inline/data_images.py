"""Images whose address holds their bytes.

The Base64 is taken out of the text as it arrives and a short placeholder stands for it, so no
rule has to read it, in this frame or in later ones.
"""

from __future__ import annotations

import binascii
import re
from collections.abc import Sequence
from urllib.parse import unquote_to_bytes

from ipystream.model.markup import image_html
from ipystream.model.patterns import pattern

PLACEHOLDER = pattern("\ufdd0([0-9]{1,9})\ufdd1")  # noncharacters, which are for internal use
_NOT_BASE64 = pattern(r"[^A-Za-z0-9+/=%]")
_START = pattern(r"(?i)(?:\]\(<?|src=[\"']?)data:[\w/+.;=-]{0,60};base64,")
LONGEST_START = 90
_ADDRESS = pattern(rf"data:[^,]*,{PLACEHOLDER.pattern}", r"data:image/[^,]*,.*", flags=re.I | re.S)


def find_start(before: str, text: str) -> int | None:
    """Return where in `text` an address's Base64 starts. The address may start in `before`."""
    if "," not in text or "64," not in before[-2:] + text:
        return None
    ends = (found.end() - len(before) for found in _START.finditer(before + text))
    return next((end for end in ends if end > 0), None)


def base64_length(text: str) -> int:
    end = _NOT_BASE64.search(text)
    return end.start() if end else len(text)


def placeholder(index: int) -> str:
    return f"\ufdd0{index}\ufdd1"


def is_data_address(address: str) -> bool:
    return _ADDRESS.fullmatch(address) is not None


def image(address: str, alt: str, images: Sequence[str], max_bytes: int) -> str:
    """Return the image, or a remark on why it is not shown."""
    header, _, content = restored(address, images).partition(",")
    data = unquote_to_bytes(content)
    try:
        if header.lower().endswith(";base64"):
            data = binascii.a2b_base64(data.rstrip(b"=") + b"==")
    except ValueError:
        return '<span class="ips-limit">An image is not shown: its Base64 is not valid.</span>'
    return image_html(data, max_bytes, alt or "Image")


def restored(text: str, images: Sequence[str]) -> str:
    """Return `text` with the Base64 back in it."""

    def base64_of(found: re.Match[str]) -> str:
        return images[int(found[1])] if int(found[1]) < len(images) else found[0]

    return PLACEHOLDER.sub(base64_of, text)
