"""Draws one block of code, fenced or not, as it grows."""

from __future__ import annotations

from ipystream.formats.markdown.block import nodes
from ipystream.formats.markdown.drawing.code import Code, Layout
from ipystream.formats.markdown.drawing.runs import wrap
from ipystream.formats.markdown.limits import remark
from ipystream.model.blocks import Block, leaf
from ipystream.model.markup import escape
from ipystream.model.options import Options


class FenceRenderer:
    def __init__(self, options: Options) -> None:
        self._options = options
        self._code: dict[bool, Code] = {}  # by whether it is too long to colour

    def draw(
        self, node: nodes.Fence | nodes.IndentedCode, direction: str, *, settled: bool
    ) -> list[Block]:
        """`direction` is the `dir` attribute that the block needs, if any."""
        language = node.language if isinstance(node, nodes.Fence) else ""
        too_long = bool(language) and node.size > self._options.max_highlight_chars
        if too_long not in self._code:
            self._code[too_long] = Code("" if too_long else language, self._layout(language))
        code = self._code[too_long]
        code.extend(node.items[code.count :])
        extra = "".join(node.extra)
        lines = code.finish(extra) if settled else code.preview(extra)
        name = "".join(language.split())
        attribute = f' class="language-{escape(name)}"' if name else ""
        content = wrap(f'<code{attribute} tabindex="0">', lines, settled=settled)
        blocks = [wrap(f'<pre class="ips-code"{direction}>', [content], settled=settled)]
        if too_long:
            blocks.append(leaf(remark("max_highlight_chars", self._options, "p"), settled=settled))
        return blocks

    def _layout(self, language: str) -> Layout | None:
        if self._options.dialect == "chat" and language.lower() == "json":
            from ipystream.formats.json.indent import JsonIndenter

            return JsonIndenter()
        if self._options.dialect == "chat" and language.lower() == "xml":
            from ipystream.formats.xml.indent import XmlIndenter

            return XmlIndenter()
        return None
