"""What a function makes of a closed fence: one of `fences=`, or the one for Mermaid."""

from __future__ import annotations

from base64 import b64decode
from typing import Any, NamedTuple

from ipystream.formats.repairs import shortened
from ipystream.model.blocks import Block, leaf
from ipystream.model.markup import escape, image_html
from ipystream.model.options import FenceFunction, Options
from ipystream.model.patterns import pattern

# IPython's display methods, in the order in which they are tried.
_METHODS = {"image/svg+xml": "_repr_svg_", "image/png": "_repr_png_", "text/html": "_repr_html_"}
_SVG_FILE = pattern(r"\s*(?:<[?!][^>]*>\s*)*<svg[\s>]")
_SVG_TAG = pattern(r"<svg(?:\s[^<>]*)?(?<!/)>|(?P<closer></svg>)")
_SVG_NAMESPACE = "http://www.w3.org/2000/svg"


class Figure(NamedTuple):
    """`block` is the drawing, or else a note on why there is none."""

    block: Block
    is_drawn: bool


def draw_figure(function: FenceFunction, source: str, language: str, options: Options) -> Figure:
    try:
        html = _html(function(source), f"Drawn from the {language} source", options)
    except Exception as error:
        cause = shortened(" ".join(options.mask(str(error)).split()) or type(error).__name__, 200)
        return Figure(leaf(f'<p class="ips-limit">Not drawn: {escape(cause)}</p>'), False)
    # Sanitised apart, so that a stray closer cannot end the element around it.
    content = leaf(html, images=options.images is True)
    return Figure(Block(f'<div class="ips-figure" tabindex="0">{content.start}</div>'), True)


def _html(drawn: object, alt: str, options: Options) -> str:
    def image(data: str | bytes) -> str:
        if isinstance(data, str) and _SVG_NAMESPACE not in data:  # a file needs it, a page does not
            data = data.replace("<svg", f'<svg xmlns="{_SVG_NAMESPACE}"', 1)
        return image_html(data.encode() if isinstance(data, str) else data, limit, alt)

    limit = options.max_image_bytes
    media_type, data = ("text/html", drawn) if isinstance(drawn, str) else _representation(drawn)
    if media_type == "image/png":
        return image(b64decode(data) if isinstance(data, str) else data)
    spans = [] if media_type == "image/svg+xml" else _svg_spans(data)
    is_file = len(spans) == 1 and _SVG_FILE.match(data) and not data[spans[0][1] :].strip()
    if media_type == "image/svg+xml" or is_file:
        return image(data)
    html: str = data
    for start, end in reversed(spans):
        html = html[:start] + image(html[start:end]) + html[end:]
    return html


def _svg_spans(html: str) -> list[tuple[int, int]]:
    """Return where each outermost `<svg>` element starts and ends."""
    spans, open_at = [], []
    for tag in _SVG_TAG.finditer(html):
        if not tag["closer"]:
            open_at.append(tag.start())
        elif open_at:
            start = open_at.pop()
            spans += [] if open_at else [(start, tag.end())]
    return spans


def _representation(drawn: Any) -> tuple[str, Any]:
    for media_type, method in _METHODS.items():
        if data := _without_metadata(getattr(drawn, method, lambda: None)()):
            return media_type, data
    if hasattr(drawn, "_repr_mimebundle_"):
        bundle = _without_metadata(drawn._repr_mimebundle_(include=None, exclude=None)) or {}
        for media_type in _METHODS:
            if bundle.get(media_type):
                return media_type, bundle[media_type]
    raise TypeError(
        f"the function returned {type(drawn).__name__}, not HTML as a str or an object with"
        f" one of {', '.join(_METHODS.values())}"
    )


def _without_metadata(returned: Any) -> Any:
    return returned[0] if isinstance(returned, tuple) else returned
