"""Which addresses become links, and which images may load."""

from __future__ import annotations

import re
from functools import lru_cache
from urllib.parse import urlsplit

from ipystream.model.markup import escape
from ipystream.model.options import Options
from ipystream.model.patterns import pattern

_WEB = pattern(r"https?://[^/\s]|mailto:\S", flags=re.IGNORECASE | re.ASCII)
_NOT_RELATIVE = pattern(r"\s*(?:[a-z][a-z0-9+.\-\s]*:|/\s*/)", flags=re.IGNORECASE)


def is_web_address(address: str) -> bool:
    return _WEB.match(address) is not None


def can_link(address: str, options: Options) -> bool:
    """In a notebook a relative address leads to the server's files, so only gfm keeps it."""
    is_kept = options.dialect == "gfm" and not _NOT_RELATIVE.match(address)
    return is_kept or is_web_address(address)


def link_tag(address: str, title: str = "", attributes: str = "") -> str:
    return f'<a{attributes} href="{escape(_normalized(address))}"{_title(title)}>'


def image(address: str, alt: str, title: str, options: Options, *, in_link: bool) -> str:
    """Return the image if it may load, or else a link to it: to load it is to leak its address."""
    if not can_link(address, options):
        return escape(alt + as_text(address, title))
    source = _normalized(address)
    if _may_load(source, options.images):
        return f'<img src="{escape(source)}" alt="{escape(alt)}"{_title(title)}>'
    label = escape(alt or address)
    return label if in_link else link_tag(address, title, ' class="ips-image"') + label + "</a>"


def as_text(address: str, title: str) -> str:
    """Return what follows a link's text when its address cannot be linked."""
    target = f'{address} "{title}"' if title else address
    return f" ({target})" if target else ""


@lru_cache(maxsize=64)  # an open paragraph's links are written again in each frame
def _normalized(address: str) -> str:
    from markdown_it.common.normalize_url import normalizeLink

    return normalizeLink(address)


def _title(title: str) -> str:
    return f' title="{escape(title)}"' if title else ""


def _may_load(source: str, images: bool | frozenset[str]) -> bool:
    if isinstance(images, bool):
        return images
    try:
        parts = urlsplit(source)
    except ValueError:
        return False
    is_named = parts.hostname in images or parts.netloc.lower() in images
    return is_named and "@" not in parts.netloc
