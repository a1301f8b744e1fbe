"""Mermaid diagrams as SVG, drawn offline by merman.

A host's own renderer is not used, since it fetches the images that a diagram names.
"""

from __future__ import annotations

import json
import re
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from ipystream.formats.mermaid.labels import missing_words, with_quoted_labels
from ipystream.model.markup import escape

if TYPE_CHECKING:
    from lxml.etree import _Element as Element

_MOST_CHARS = 10_000  # the renderer is native code, so its input is capped first
_MOST_WORDS_NAMED = 20
_MARGIN = 8
# merman estimates the width of text, and real fonts are about this much wider.
_TEXT_EXCESS = 1.15
_EDGE_LABEL_PADDING = 4
_OPTIONS = {
    "version": 2,
    "resources": {"profile": "constrained"},  # its limits on nesting and on layout work
    "svg": {"pipeline": "resvg-safe"},  # labels as SVG text, with no HTML inside
}


class _Diagram(NamedTuple):
    root: Element
    missing: list[str]
    is_quoted: bool


def draw_mermaid(source: str) -> str:
    """Return the SVG and any notes on it as HTML, or raise an error whose message can be shown."""
    if len(source) > _MOST_CHARS:
        raise ValueError(f"the diagram is longer than {_MOST_CHARS:,} characters")
    root, missing, is_quoted = _best_diagram(source)
    notes = ["Drawn after putting its labels in quotes."] * is_quoted
    if missing:
        words = ", ".join(missing[:_MOST_WORDS_NAMED]) + "…" * (len(missing) > _MOST_WORDS_NAMED)
        notes.append(f"In the source, but not in the drawing: {words}")
    return _as_picture(root) + "".join(f'<p class="ips-limit">{escape(n)}</p>' for n in notes)


def _best_diagram(source: str) -> _Diagram:
    """Draw the source as it is. If that fails or loses words, try once more with quoted labels."""

    def draw(text: str) -> _Diagram:
        root = _render(text)
        drawn = "".join(piece for each in root.iter("{*}text") for piece in each.itertext())
        return _Diagram(root, missing_words(source, drawn), text != source)

    try:
        diagram = draw(source)
    except ValueError:
        with suppress(ValueError):  # the first error is the one that fits the source
            return draw(with_quoted_labels(source))
        raise
    if diagram.missing:
        with suppress(ValueError):
            return min(diagram, draw(with_quoted_labels(source)), key=lambda d: len(d.missing))
    return diagram


def _render(source: str) -> Element:
    from lxml import etree

    try:
        import merman  # type: ignore[import-not-found, import-untyped, unused-ignore]
    except ImportError:
        raise ImportError('diagrams need pip install ".[mermaid]" in a clone') from None
    try:
        svg = merman.Merman().render_svg(source, json.dumps(_OPTIONS))
    except merman.MermanError as error:
        raise ValueError(getattr(error, "message", "the diagram is broken")) from error
    return etree.fromstring(svg.encode(), etree.XMLParser(resolve_entities=False, no_network=True))


def _as_picture(root: Element) -> str:
    """Give it its own size, and a white ground on which it reads in a dark theme too."""
    from lxml import etree

    labels = root.findall(".//{*}svg")
    for label in labels:
        _fit_label(label)
    if box := root.get("viewBox"):
        left, top, width, height = map(float, box.split())
        width, height = width + 2 * _MARGIN, height + 2 * _MARGIN
        scale = _TEXT_EXCESS if labels else 1  # which gives the labels their size back
        root.set("viewBox", f"{left - _MARGIN} {top - _MARGIN} {width} {height}")
        root.set("width", str(round(width * scale)))
        root.set("height", str(round(height * scale)))
    root.set("style", "background-color:white")
    return etree.tostring(root, encoding="unicode")


def _fit_label(label: Element) -> None:
    """Shrink a label's text to its box, never clip it, and hide the edge that runs behind it."""
    label.set("style", f"{label.get('style', '')};overflow:visible")
    is_on_edge = False
    for text in label.iterfind("{*}text"):
        style = text.get("style", "")
        if size := re.search(r"font-size:([\d.]+)px", style):
            text.set("style", f"{style};font-size:{float(size[1]) / _TEXT_EXCESS:.1f}px")
        is_on_edge |= "edgeLabel" in text.get("data-merman-source-classes", "").split()
    for ground in label.iterfind("{*}rect") if is_on_edge else ():
        ground.set("style", f"fill:white;stroke:white;stroke-width:{_EDGE_LABEL_PADDING};opacity:1")
