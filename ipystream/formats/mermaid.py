"""Mermaid diagrams as SVG, drawn offline by merman.

A host's own renderer is not used, since it fetches the images that a diagram names.
"""

from __future__ import annotations

import json

_MOST_CHARS = 10_000  # the renderer is native code, so its input is capped first
_MARGIN = 8
_OPTIONS = {
    "version": 2,
    "resources": {"profile": "constrained"},  # its limits on nesting and on layout work
    "svg": {"pipeline": "resvg-safe"},  # labels as SVG text, with no HTML inside
}


def draw_mermaid(source: str) -> str:
    """Return the SVG, or raise an error whose message can be shown."""
    if len(source) > _MOST_CHARS:
        raise ValueError(f"the diagram is longer than {_MOST_CHARS:,} characters")
    try:
        import merman  # type: ignore[import-not-found, import-untyped, unused-ignore]
    except ImportError:
        raise ImportError('diagrams need pip install ".[mermaid]" in a clone') from None
    try:
        svg = merman.Merman().render_svg(source, json.dumps(_OPTIONS))
    except merman.MermanError as error:
        raise ValueError(getattr(error, "message", "the diagram is broken")) from error
    return _as_picture(svg)


def _as_picture(svg: str) -> str:
    """Give it its own size, and a white ground on which it reads in a dark theme too."""
    from lxml import etree

    root = etree.fromstring(svg.encode(), etree.XMLParser(resolve_entities=False, no_network=True))
    if box := root.get("viewBox"):
        left, top, width, height = map(float, box.split())
        width, height = width + 2 * _MARGIN, height + 2 * _MARGIN
        root.set("viewBox", f"{left - _MARGIN} {top - _MARGIN} {width} {height}")
        root.set("width", str(round(width)))
        root.set("height", str(round(height)))
    root.set("style", "background-color:white")
    return etree.tostring(root, encoding="unicode")
