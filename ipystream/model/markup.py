"""Escaping, images from bytes, and the one sanitising policy between every format and view.

Formats escape model text themselves, so that nothing vanishes. The policy is the second line:
whatever a format gets wrong, no script, handler, id or foreign address gets through.
"""

from __future__ import annotations

import re
from base64 import b64encode
from functools import cache, partial
from typing import TYPE_CHECKING

from ipystream.model.patterns import pattern

if TYPE_CHECKING:
    import nh3

    from ipystream.model.options import Options

_TAGS = """
    a b blockquote br caption code dd del details div dl dt em h1 h2 h3 h4 h5 h6 hr i input ins kbd
    li mark ol p pre s small span strong sub summary sup table tbody td tfoot th thead tr u ul
"""
_MATHML_TAGS = """
    math mfrac mi mmultiscripts mn mo mover mpadded mphantom mprescripts mroot mrow mspace msqrt
    mstyle msub msubsup msup mtable mtd mtext mtr munder munderover
"""
_MATHML_ATTRIBUTES = """
    accent accentunder columnspan depth display displaystyle form height largeop linethickness
    lspace mathvariant maxsize minsize movablelimits rowspan rspace scriptlevel stretchy style
    symmetric width
"""
# What lays out a formula's rows. None of it can colour, move or cover anything.
_MATHML_STYLES = """
    border-bottom border-left border-right border-top justify-items math-depth math-shift math-style
    padding-bottom padding-left padding-right padding-top text-align
"""
_ATTRIBUTES = {
    **{tag: set(_MATHML_ATTRIBUTES.split()) for tag in _MATHML_TAGS.split()},
    "*": {"class", "dir", "tabindex"},
    "a": {"href", "title"},
    "details": {"open"},
    "img": {"src", "alt", "title"},
    "input": {"aria-label", "checked", "disabled", "type"},
    "ol": {"start"},
    **{tag: {"title"} for tag in ("span", "u", "mark")},
    "td": {"align", "colspan", "rowspan"},
    "th": {"align", "colspan", "rowspan"},
}

_DATA_IMAGE = r"data:image/(?:png|jpeg|gif|webp|svg\+xml);base64,[A-Za-z0-9+/]+=*"

# How a file of each type begins. The bytes decide, since providers often declare a default.
_SIGNATURES = {
    "image/png": rb"\x89PNG\r\n\x1a\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"RIFF....WEBP",
    "image/svg+xml": rb"(?:\xef\xbb\xbf)?\s*(?:<[?!].{0,4000}?)?<svg[\s>]",
}

_PAST_LIMIT = {
    "max_depth": "Nested too deep",
    "max_formula_chars": "Too long for a formula",
    "max_highlight_chars": "Too long to highlight",
    "max_table_cells": "Too large for a table",
}

# Without these, a text comes out of the sanitiser as it went in.
_MORE_THAN_TEXT = pattern("[<>&\0\r\xa0\ufeff\ud800-\udfff]")

# An HTML parser drops table parts that it meets outside a table.
_TABLE_CONTEXTS = {
    **dict.fromkeys(("thead", "tbody", "tfoot"), ("<table>", "</table>")),
    "tr": ("<table><tbody>", "</tbody></table>"),
    **dict.fromkeys(("td", "th"), ("<table><tbody><tr>", "</tr></tbody></table>")),
}
_TABLE_PART = pattern(rf"\s*<({'|'.join(_TABLE_CONTEXTS)})")


def escape(text: str) -> str:
    """Return `text` as HTML, fit for content and for a double-quoted attribute."""
    text = text.replace("&", "&amp;").replace("<", "&lt;")
    return text.replace(">", "&gt;").replace('"', "&quot;")


def sanitize(html: str, *, images: bool = False) -> str:
    """Return balanced HTML that holds only what the policy allows.

    An image that holds its own bytes is always allowed. `images` allows those that load.
    """
    if not _MORE_THAN_TEXT.search(html):
        return html
    clean = _cleaner(images, "data:image/" in html).clean
    table_part = _TABLE_PART.match(html)
    if not table_part:
        return clean(html)
    before, after = _TABLE_CONTEXTS[table_part[1]]
    whole = clean(before + html + after)
    fits = whole.startswith(before) and whole.endswith(after)
    return whole[len(before) : -len(after)] if fits else whole


@cache
def _cleaner(images: bool, has_data: bool) -> nh3.Cleaner:
    """Checking addresses takes a call for every attribute, so it is done only if needed."""
    import nh3

    return nh3.Cleaner(
        tags={*_TAGS.split(), *_MATHML_TAGS.split(), *(["img"] if images or has_data else [])},
        attributes=_ATTRIBUTES,
        tag_attribute_values={"span": {"style": {"display:none"}}},
        set_tag_attribute_values={"input": {"type": "checkbox", "disabled": ""}},
        filter_style_properties={"display", *_MATHML_STYLES.split()},
        url_schemes={"http", "https", "mailto", *(["data"] if has_data else [])},
        attribute_filter=partial(_checked_address, images) if has_data else None,
        link_rel="noopener noreferrer",
    )


def _checked_address(images: bool, _tag: str, attribute: str, value: str) -> str | None:
    """Keep a `data:` address only as the source of an image."""
    if attribute not in ("src", "href"):
        return value
    # A browser ignores white space and controls in a scheme.
    if re.sub(r"[\x00-\x20]", "", value).lower().startswith("data:"):
        return value if attribute == "src" and re.fullmatch(_DATA_IMAGE, value) else None
    return value if images or attribute == "href" else None


def image_type(data: bytes) -> str | None:
    """Return the media type of an image that browsers can show, or `None`."""
    matches = (name for name, start in _SIGNATURES.items() if re.match(start, data, re.DOTALL))
    return next(matches, None)


def image_html(data: bytes, max_bytes: int, alt: str = "Image") -> str:
    """Return an `<img>` that the sanitiser keeps, or a remark on why the image is not shown.

    A `data:` address loads nothing. SVG is safe only so: inline, it would load what it names.
    """
    media_type = image_type(data)
    if media_type is None:
        problem = "it is not PNG, JPEG, GIF, WebP or SVG"
    elif len(data) > max_bytes:
        problem = f"it is past max_image_bytes={max_bytes:,}"
    else:
        address = f"data:{media_type};base64,{b64encode(data).decode()}"
        return f'<img src="{address}" alt="{escape(alt)}">'
    text = f"An image of {len(data):,} bytes is not shown: {problem}."
    return f'<span class="ips-limit">{text}</span>'


def remark(option: str, options: Options, tag: str = "span") -> str:
    """Return the remark beside content that is past the limit `option`."""
    limit = f"{option}={getattr(options, option):,}"
    text = f"{_PAST_LIMIT[option]}, so shown as plain text ({limit})."
    space = " " if tag == "span" else ""
    return f'{space}<{tag} class="ips-limit">{text}</{tag}>'
