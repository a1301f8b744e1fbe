"""Draws one block of code as it grows: as code, or as what its label says that it holds."""

from __future__ import annotations

from collections.abc import Sequence
from weakref import WeakKeyDictionary

from ipystream.formats.fences import NodeReader, content_in, content_of, language_of, shows_as_data
from ipystream.formats.indenter import JsonIndenter, XmlIndenter
from ipystream.formats.markdown.block import nodes
from ipystream.formats.markdown.drawing.code import Code, Layout
from ipystream.formats.markdown.drawing.figure import Figure, draw_figure
from ipystream.formats.mermaid import draw_mermaid
from ipystream.model.annotations import UNANNOTATED, Annotations, located
from ipystream.model.blocks import Block, element, leaf, wrap
from ipystream.model.frame import Note
from ipystream.model.markup import escape, remark
from ipystream.model.options import FenceFunction, Options

CodeNode = nodes.Fence | nodes.IndentedCode

# A closed node may be drawn again, as when its list turns loose. Its function is called once.
_FIGURES: WeakKeyDictionary[CodeNode, Figure] = WeakKeyDictionary()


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


class CodeFormat:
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

    def notes(self) -> Sequence[Note]:
        return ()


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
