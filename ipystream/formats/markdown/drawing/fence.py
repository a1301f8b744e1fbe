"""Draws one block of code as it grows: as code, or as what its label says that it holds."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import chain, islice
from weakref import WeakKeyDictionary

from ipystream.formats.base import Format
from ipystream.formats.detect import detect_amid_prose, is_html_page
from ipystream.formats.fences import (
    DELIMITERS,
    LONGEST_AS_CODE,
    PLAIN_LABELS,
    content_of,
    language_of,
)
from ipystream.formats.markdown.block import nodes
from ipystream.formats.markdown.drawing.code import Code, Layout
from ipystream.formats.markdown.drawing.figure import Figure, draw_figure
from ipystream.formats.mermaid import draw_mermaid
from ipystream.formats.schema import wants_table
from ipystream.formats.structured import data_format
from ipystream.model.annotations import UNANNOTATED, Annotations, located
from ipystream.model.blocks import Block, element, leaf, wrap
from ipystream.model.frame import Note
from ipystream.model.markup import escape, remark
from ipystream.model.options import FenceFunction, Options

CodeNode = nodes.Fence | nodes.IndentedCode

_HEAD_LINES = 5
_HEAD_CHARS = 4_000

# A closed node may be drawn again, as when its list turns loose. Its function is called once.
_FIGURES: WeakKeyDictionary[CodeNode, Figure] = WeakKeyDictionary()


class FenceRenderer:
    def __init__(self, options: Options, annotations: Annotations) -> None:
        self._options = options
        self._annotations = annotations.at(0)
        self._placed = 0, 0  # how many of the node's items, and of its characters
        self._as_table = wants_table(options)
        self._code: dict[bool, Code] = {}  # by whether it is too long to colour
        self._data: Format | None = None
        self._items_fed = 0
        self._fed_ahead = ""  # of the unfinished line

    def draw(self, node: CodeNode, direction: str, *, settled: bool) -> list[Block]:
        """`direction` is the `dir` attribute that the block needs, if any."""
        language = node.language if isinstance(node, nodes.Fence) else ""
        self._place(node)
        function = self._function(language)
        if function and settled and node.ending is nodes.Ending.EXACT:
            if node not in _FIGURES:
                _FIGURES[node] = draw_figure(function, node.text(), language, self._options)
            block, is_drawn = _FIGURES[node]
            if is_drawn:
                return [block, _source(node, language)]
            return [*self._as_code(node, language, direction, settled=True), block]
        if self._data and not self._goes_on(node, settled=settled):
            self._data, self._items_fed, self._fed_ahead = None, 0, ""
        self._data = self._data or (
            None if function else self._data_format(node, language, settled)
        )
        if self._data and (blocks := self._as_data(self._data, node, settled=settled)):
            whole = element('<div class="ips-data">', blocks, settled=settled)
            return [whole, _source(node, language)] if settled else [whole]
        if self._data and not settled:
            return []
        return self._as_code(node, language, direction, settled=settled)

    def _place(self, node: CodeNode) -> None:
        """Tell the annotations where the new lines are in the source."""
        count, size = self._placed
        self._annotations.place(size, node.pieces(count))
        self._placed = len(node.items), size + sum(map(len, node.items[count:]))

    def _function(self, language: str) -> FenceFunction | None:
        fences = self._options.fences
        is_mermaid = self._content(language) == "mermaid"
        own = fences.get(language.lower()) or fences.get(language_of(language))
        return own or (draw_mermaid if is_mermaid else None)

    def _content(self, language: str) -> str:
        return (content_of(language) if self._options.dialect == "chat" else None) or ""

    def _data_format(self, node: CodeNode, language: str, settled: bool) -> Format | None:
        options, content = self._options, self._content(language)
        if isinstance(node, nodes.Fence) and options.dialect == "chat" and not content:
            content = guess_content(node, as_table=self._as_table, ended=settled)
        is_table = content in DELIMITERS or (content == "json" and self._as_table)
        is_long = node.size > LONGEST_AS_CODE.get(content, node.size)
        is_tree = is_long and not is_html_page((node.items or node.extra)[0].lstrip())
        return data_format(content, options, self._annotations) if is_table or is_tree else None

    def _goes_on(self, node: CodeNode, *, settled: bool) -> bool:
        """Say whether what was fed early is still code. It may have become the closing fence."""
        text = node.text(self._items_fed)
        return text.startswith(self._fed_ahead) or (
            not settled and self._fed_ahead.startswith(text)
        )

    def _as_data(self, data: Format, node: CodeNode, *, settled: bool) -> Sequence[Block]:
        """The unfinished line is fed too, since data is often one long line."""
        items, extra = "".join(node.items[self._items_fed :]), "".join(node.extra)
        data.feed((items + extra)[len(self._fed_ahead) :])
        self._items_fed = len(node.items)
        self._fed_ahead = max(self._fed_ahead[len(items) :], extra, key=len)
        if settled:
            data.close(cut=node.ending is nodes.Ending.CUT)
        return data.blocks()

    def _as_code(
        self, node: CodeNode, language: str, direction: str, *, settled: bool
    ) -> list[Block]:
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
            from ipystream.formats.json.indent import JsonIndenter

            return Layout(JsonIndenter(), self._annotations)
        if content == "xml":
            from ipystream.formats.xml.indent import XmlIndenter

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


def guess_content(fence: nodes.Fence, *, as_table: bool, ended: bool) -> str:
    """Return "json" or "csv" if the first lines show that, and the label leaves it open."""
    if language_of(fence.language) not in PLAIN_LABELS:
        return ""
    lines = islice(chain(fence.items, fence.extra), _HEAD_LINES)
    head = "".join(line[:_HEAD_CHARS] for line in lines).lstrip()
    if not fence.language and detect_amid_prose(head, ended=ended) == "json":
        return "json"
    if not as_table:
        return ""
    from ipystream.formats.table.lines import starts_csv

    return "csv" if starts_csv(head, ended=ended) else ""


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
