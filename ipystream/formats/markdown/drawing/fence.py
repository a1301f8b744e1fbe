"""Draws one block of code as it grows: as code, or as what its label says that it holds."""

from __future__ import annotations

from base64 import b64decode
from collections.abc import Sequence
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from ipystream.formats import Format
from ipystream.formats.fences import NodeReader, content_in, content_of, language_of, shows_as_data
from ipystream.formats.indenter import JsonIndenter, XmlIndenter
from ipystream.formats.markdown.block import nodes
from ipystream.formats.markdown.drawing.code import Code, Layout
from ipystream.formats.mermaid import draw_mermaid
from ipystream.model.annotations import UNANNOTATED, Annotations, located
from ipystream.model.blocks import Block, element, leaf, wrap
from ipystream.model.markup import escape, image_html, remark
from ipystream.model.options import FenceFunction, Options
from ipystream.model.patterns import pattern
from ipystream.model.values import shortened

CodeNode = nodes.Fence | nodes.IndentedCode

# A closed node may be drawn again, as when its list turns loose. Its function is called once.
_FIGURES: WeakKeyDictionary[CodeNode, Figure] = WeakKeyDictionary()

# IPython's display methods, in the order in which they are tried.
_METHODS = {"image/svg+xml": "_repr_svg_", "image/png": "_repr_png_", "text/html": "_repr_html_"}
_SVG_FILE = pattern(r"\s*(?:<[?!][^>]*>\s*)*<svg[\s>]")
_SVG_TAG = pattern(r"<svg(?:\s[^<>]*)?(?<!/)>|(?P<closer></svg>)")
_SVG_NAMESPACE = "http://www.w3.org/2000/svg"


class FenceRenderer:
    def __init__(self, options: Options, annotations: Annotations) -> None:
        self._options = options
        self._source_annotations = annotations
        self._annotations = annotations.at(0)
        self._placed = 0, 0  # how many of the node's items, and of its characters
        self._code: dict[bool, Code] = {}  # by whether it is too long to colour
        self._data: NodeReader | None = None

    def draw(self, node: CodeNode, direction: str, *, settled: bool) -> list[Block]:
        """`direction` is the `dir` attribute that the block needs, if any."""
        language = node.language if isinstance(node, nodes.Fence) else ""
        function = self._function(language)
        if function and settled and node.ending is nodes.Ending.EXACT:
            if node not in _FIGURES:
                _FIGURES[node] = draw_figure(function, node.text(), language, self._options)
            block, is_drawn = _FIGURES[node]
            if is_drawn:
                return [block, _source(node, language)]
            return [*self._as_code(node, language, direction, settled=True), block]
        if not function and (blocks := self._as_data(node, settled=settled)):
            whole = element('<div class="ips-data">', blocks, settled=settled)
            return [whole, _source(node, language)] if settled else [whole]
        if self._data and not settled:
            return []
        return self._as_code(node, language, direction, settled=settled)

    def _place(self, node: CodeNode) -> None:
        """Tell the annotations, once there are any, where the new lines are in the source."""
        if not self._annotations:
            return
        count, size = self._placed
        self._annotations.place(size, node.pieces(count))
        self._placed = len(node.items), size + sum(map(len, node.items[count:]))

    def _function(self, language: str) -> FenceFunction | None:
        fences = self._options.fences
        is_mermaid = self._content(language) == "mermaid"
        own = fences and (fences.get(language.lower()) or fences.get(language_of(language)))
        return own or (draw_mermaid if is_mermaid else None)

    def _content(self, language: str) -> str:
        return (content_of(language) if self._options.dialect == "chat" else None) or ""

    def _as_data(self, node: CodeNode, *, settled: bool) -> Sequence[Block]:
        if self._data is None or settled or not node.items:
            kind = content_in(node, self._options, ended=settled)
            if not shows_as_data(node, kind, self._options):
                self._data = None
            elif self._data is None or self._data.kind != kind:
                self._data = NodeReader(kind, self._options, self._source_annotations)
        if self._data and settled:
            NodeReader.drawn[node] = self._data
        return self._data.read(node, settled=settled).blocks() if self._data else ()

    def _as_code(
        self, node: CodeNode, language: str, direction: str, *, settled: bool
    ) -> list[Block]:
        self._place(node)
        too_long = bool(language) and node.size > self._options.max_highlight_chars
        if too_long not in self._code:
            layout = self._layout(language)
            self._code[too_long] = Code("" if too_long else language, self._annotations, layout)
        code = self._code[too_long]
        code.extend(node.items[code.count :])
        extra = "".join(node.extra)
        lines = code.finish(extra) if settled else code.preview(extra)
        blocks = [_code_block(lines, language, direction, settled=settled)]
        if too_long:
            blocks.append(leaf(remark("max_highlight_chars", self._options, "p"), settled=settled))
        return blocks

    def _layout(self, language: str) -> Layout | None:
        content = self._content(language)
        if content == "json" and language_of(language) == "json":  # JSON Lines stay lines
            return Layout(JsonIndenter(), self._annotations)
        if content == "xml":
            return Layout(XmlIndenter(), self._annotations)
        return None


class CodeFormat(Format):
    """A whole text as one block of code."""

    def __init__(
        self, language: str, options: Options, annotations: Annotations = UNANNOTATED
    ) -> None:
        self._node = nodes.Fence(marker="```", indent=0, language=language)
        self._renderer = FenceRenderer(options, annotations)
        self._is_closed = False
        self._finished: Sequence[Block] | None = None

    def feed(self, text: str) -> None:
        self._node.add(located(text, self._node.size))

    def close(self, *, cut: bool) -> None:
        self._is_closed = True
        self._node.ending = nodes.Ending.CUT if cut else nodes.Ending.EXACT

    def blocks(self) -> Sequence[Block]:
        blocks = self._finished or self._renderer.draw(self._node, "", settled=self._is_closed)
        self._finished = blocks if self._is_closed else None
        return blocks


def _code_block(lines: list[Block], language: str, direction: str, *, settled: bool) -> Block:
    name = "".join(language.split())
    attribute = f' class="language-{escape(name)}"' if name else ""
    content = wrap(f'<code{attribute} tabindex="0">', lines, settled=settled)
    return wrap(f'<pre class="ips-code"{direction}>', [content], settled=settled)


def _source(node: CodeNode, language: str) -> Block:
    """Return the folded source of a fence that shows as something else, so it can be copied."""
    code = _code_block(Code("", UNANNOTATED).finish(node.text()), language, "", settled=True)
    summary = leaf("<summary>Source</summary>")
    return wrap('<details class="ips-source">', [summary, code], settled=True)


class Figure(NamedTuple):
    """`block` is the drawing, or else a note on why there is none."""

    block: Block
    is_drawn: bool


def draw_figure(function: FenceFunction, source: str, language: str, options: Options) -> Figure:
    """Show what a function makes of a closed fence: one of `fences=`, or the one for Mermaid."""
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
