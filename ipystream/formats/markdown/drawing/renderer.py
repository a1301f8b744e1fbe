"""Draws a document's nodes as blocks, and again where a later definition reaches back.

What was drawn from an open node's `items` is kept under the node's key, so the next frame goes on
from there. What comes from `extra` is drawn afresh. HTML is sanitised once, as it becomes a leaf.
"""

from __future__ import annotations

from collections.abc import Callable, Generator
from typing import Any, NamedTuple, TypeVar

from ipystream.formats.fences import NodeReader
from ipystream.formats.markdown.block import nodes
from ipystream.formats.markdown.block.definitions import Definitions
from ipystream.formats.markdown.drawing.rows import Rows
from ipystream.formats.markdown.drawing.text import InlineContext, TextRenderer
from ipystream.formats.markdown.inline.scan import References
from ipystream.formats.schema import wants_table
from ipystream.model.annotations import Annotations
from ipystream.model.blocks import Block, Leaves, PackedBlocks, leaf, to_html, wrap
from ipystream.model.markup import escape, remark
from ipystream.model.options import Options

T = TypeVar("T")


class Surroundings(NamedTuple):
    """What a node's surroundings mean for its HTML."""

    tight: bool = False
    direction: str = "ltr"
    lead: str = ""  # HTML that goes before its text


_OUTERMOST = Surroundings()
# Asks for a child to be drawn, is sent the blocks, and returns its own.
Steps = Generator[tuple[nodes.Node[Any], Surroundings], list[Block], list[Block]]


class _Waiting(NamedTuple):
    """A closed node that cites a label which is not defined yet, and where its blocks are."""

    node: nodes.Node[Any]
    start: int
    end: int


class DocumentRenderer:
    def __init__(
        self, options: Options, definitions: Definitions, annotations: Annotations
    ) -> None:
        self._definitions = definitions
        self._references = References(definitions.targets)
        self._inline = InlineContext(options, self._references, annotations)
        self._renderer = NodeRenderer(self._inline)
        self.starts: list[tuple[int, int]] = []  # each node's offset, and its first block
        self._closed: list[Block] = []
        self._waiting_for: dict[str, set[_Waiting]] = {}
        self._assuming: set[_Waiting] = set()

    @property
    def work(self) -> int:
        """How many characters have been read for drawing, in all."""
        return self._inline.work + self._definitions.work

    def draw(self, document: nodes.Container, *, last: bool) -> list[Block]:
        """Return every block. The document's closed nodes are taken out of it."""
        self._renderer.last_frame = self._references.complete = last
        stale = self._take_stale(last)
        for node in document.items:
            self._add(node)
        document.items.clear()
        if stale:
            self._redraw(stale)
        if last:
            self.starts += [(node.offset, len(self._closed)) for node in document.extra]
        return self._closed + [
            block for node in document.extra for block in self._renderer.draw(node)
        ]

    def _take_stale(self, last: bool) -> set[_Waiting]:
        if self._definitions.more_follow and not last:
            return set()  # a long list that cites them all is drawn again only once
        labels, references = self._definitions.new, self._references
        stale = {waiting for label in labels for waiting in self._waiting_for.pop(label, ())}
        if not labels.isdisjoint(references.missed) or (last and references.assumed):
            self._renderer.forget()  # the node that was open is among them
        labels.clear()
        return stale.union(self._assuming) if last else stale

    def _add(self, node: nodes.Node[Any]) -> None:
        start = len(self._closed)
        self.starts.append((node.offset, start))
        self._closed += self._renderer.draw(node)
        self._renderer.forget()
        self._note_misses(_Waiting(node, start, len(self._closed)))

    def _redraw(self, stale: set[_Waiting]) -> None:
        references = self._references
        of_open_node = references.missed, references.assumed
        references.missed, references.assumed = set(), False
        for waiting in stale:
            blocks = self._renderer.draw(waiting.node)
            if to_html(blocks) != to_html(self._closed[waiting.start : waiting.end]):
                self._closed[waiting.start : waiting.end] = blocks
            self._note_misses(waiting)
        references.missed, references.assumed = of_open_node

    def _note_misses(self, waiting: _Waiting) -> None:
        references = self._references
        for label in references.missed:
            self._waiting_for.setdefault(label, set()).add(waiting)
        if references.assumed:
            self._assuming.add(waiting)
        references.missed, references.assumed = set(), False


class _Segments:
    def __init__(self, renderer: TextRenderer, lead: str) -> None:
        self.renderer = renderer
        self.count = 0
        self.blocks = [leaf(lead)] if lead else []
        self.last: list[Block] = []  # what follows them, if the text ends after `count` pieces


class NodeRenderer:
    def __init__(self, inline: InlineContext) -> None:
        self._inline = inline
        self._options = inline.options
        self._kept: dict[tuple[object, bool], Any] = {}
        self._leaves = Leaves(images=bool(inline.options.images))
        self.last_frame = False  # tentative nodes are then as good as closed

    def forget(self) -> None:
        self._kept.clear()

    def draw(self, node: nodes.Node[Any]) -> list[Block]:
        if not isinstance(node, nodes.Container):
            return self._leaf(node, _OUTERMOST)
        # A stack of generators, since containers may nest deeper than Python can recurse.
        stack = [self._container(node, _OUTERMOST)]
        blocks: Any = None
        while stack:
            try:
                child, around = stack[-1].send(blocks)
            except StopIteration as done:
                stack.pop()
                blocks = done.value
                continue
            if isinstance(child, nodes.Container):
                stack.append(self._container(child, around))
                blocks = None
            else:
                blocks = self._leaf(child, around)
        return list(blocks)

    def _leaf(self, node: nodes.Node[Any], around: Surroundings) -> list[Block]:
        match node:
            case nodes.Paragraph():
                return self._paragraph(node, around)
            case nodes.Heading():
                return [self._wrap(node, around, f"h{node.level}", self._text(node, ""))]
            case nodes.Fence() if node.language.lower() == "math" and self._is_formula(node):
                return self._formula(node)
            case nodes.Fence() | nodes.IndentedCode():
                return self._code(node, around)
            case nodes.Table():
                return self._table(node, around)
        return [leaf("<hr>", settled=self._is_settled(node))]

    def _container(self, node: nodes.Container, around: Surroundings) -> Steps:
        tight = around.tight and isinstance(node, nodes.Item)
        tight = not node.loose if isinstance(node, nodes.List) else tight
        inside = Surroundings(tight, node.direction or around.direction)
        first, blocks = inside, []
        if isinstance(node, nodes.Footnote):
            mark = f"<sup>[{escape(node.label)}]</sup> "
            starts_with_text = node.count and isinstance(_first(node), nodes.Paragraph)
            first = inside._replace(lead=mark)
            blocks = [] if starts_with_text else [leaf(mark)]
        elif isinstance(node, nodes.Quote) and node.alert:
            blocks = [leaf(f'<p class="ips-alert-title">{node.alert.title()}</p>')]
        if node.items:
            done = self._state(node, PackedBlocks, tight)
            for child in node.items[done.count :]:
                done.add((yield child, inside if done.count else first))
            blocks += done.blocks(settled=self._is_settled(node))
        for index, child in enumerate(node.extra, len(node.items)):
            blocks += yield child, inside if index else first
        if isinstance(node, nodes.Tag) and node.name == "caption":
            # The sanitiser drops this tag when it is given it without its table.
            return [Block("<caption>", blocks, "</caption>", settled=self._is_settled(node))]
        return [self._wrap(node, around, _start_tag(node), blocks)]

    def _paragraph(self, node: nodes.Paragraph, around: Surroundings) -> list[Block]:
        blocks = self._text(node, around.lead + _item_marker(node))
        if node.too_deep:
            blocks.append(leaf(remark("max_depth", self._options), settled=self._is_settled(node)))
        is_bare = (around.tight or node.bare) and not _direction(node, around)
        return blocks if is_bare or not blocks else [self._wrap(node, around, "p", blocks)]

    def _text(self, node: nodes.Leaf, lead: str) -> list[Block]:
        settled = self._is_settled(node)
        is_plain = isinstance(node, nodes.Paragraph) and node.too_deep
        segments = self._state(
            node, lambda: _Segments(TextRenderer(self._inline, is_plain=is_plain), lead)
        )
        if new := node.items[segments.count :]:
            for html in segments.renderer.extend(new):
                segments.blocks += self._leaves.of(html)
            segments.count, segments.last = len(node.items), []
        if node.extra or node.ending is not nodes.Ending.EXACT:
            rest = segments.renderer.rest(node.extra, node.ending, draft=not settled)
            return segments.blocks + self._leaves.of(rest, settled=settled)
        # While the line that ends the text is unfinished, each frame closes the text again.
        if not segments.last:
            segments.last = self._leaves.of(segments.renderer.rest((), node.ending, draft=False))
        return segments.blocks + segments.last

    def _is_formula(self, node: nodes.Fence) -> bool:
        options = self._options
        is_ours = options.dialect == "chat" and "math" not in options.fences
        is_cut = node.ending is nodes.Ending.CUT
        return is_ours and not is_cut and node.size <= options.max_formula_chars

    def _formula(self, node: nodes.Fence) -> list[Block]:
        from ipystream.formats.markdown.typeset import typeset

        if node.ending is nodes.Ending.OPEN or not node.size:
            return []
        settled = self._is_settled(node)
        html = typeset(node.text().strip(), self._options, True, draft=not settled)
        first, last = (node.items or node.extra)[0], (node.extra or node.items)[-1]
        html = self._inline.annotations.around(html, first.offset, last.offset + len(last))
        return [leaf(f"<p>{html}</p>", settled=settled)]

    def _code(self, node: nodes.Fence | nodes.IndentedCode, around: Surroundings) -> list[Block]:
        from ipystream.formats.markdown.drawing.fence import FenceRenderer

        settled = self._is_settled(node)
        fence = self._state(node, lambda: FenceRenderer(self._options, self._inline.annotations))
        if settled:
            self._kept.pop((node.key, False), None)  # a finished one cannot go on
        return fence.draw(node, _direction(node, around), settled=settled)

    def _table(self, node: nodes.Table, around: Surroundings) -> list[Block]:
        settled = self._is_settled(node)
        if wants_table(self._options):
            annotations = self._inline.annotations
            reader = self._state(node, lambda: NodeReader("pipes", self._options, annotations))
            return list(reader.read(node, settled=settled).blocks())
        rows = self._state(node, lambda: Rows(node, self._inline, draft=not settled))
        body, overflow = rows.draw(node, settled=settled)
        blocks = []
        if rows.header:
            parts = [wrap("<thead>", [rows.header], settled=rows.header.settled)]
            parts += [wrap("<tbody>", body, settled=settled)] if body else []
            blocks.append(self._wrap(node, around, 'table tabindex="0"', parts))
        if overflow:
            blocks.append(leaf(remark("max_table_cells", self._options, "p"), settled=settled))
            blocks.append(wrap('<pre class="ips-text">', overflow, settled=settled))
        return blocks

    def _state(self, node: nodes.Node[Any], create: Callable[[], T], variant: bool = False) -> T:
        """Return what has been drawn of a node so far."""
        state: T = self._kept.get((node.key, variant)) or create()
        if node.tentative and (node.items or isinstance(node, nodes.Fence)):
            self._kept[node.key, variant] = state
        return state

    def _wrap(
        self, node: nodes.Node[Any], around: Surroundings, tag: str, blocks: list[Block]
    ) -> Block:
        return wrap(f"<{tag}{_direction(node, around)}>", blocks, settled=self._is_settled(node))

    def _is_settled(self, node: nodes.Node[Any]) -> bool:
        return self.last_frame or not node.tentative


def _start_tag(node: nodes.Container) -> str:
    """Return a container's name and attributes."""
    match node:
        case nodes.Item():
            return 'li class="ips-task"' if node.own_marker else "li"
        case nodes.List(start=start):
            return "ul" if start is None else "ol" if start == 1 else f'ol start="{start}"'
        case nodes.Quote(alert=alert):
            return f'blockquote class="ips-alert ips-{alert}"' if alert else "blockquote"
        case nodes.Tag(name="details", unclosed=True):
            return "details open"  # or it would fold away the rest of the answer
        case nodes.Tag(name="table"):
            return 'table tabindex="0"'
        case nodes.Tag(name=name, attributes=attributes):
            return name + attributes
    return 'div class="ips-footnote"'


def _first(node: nodes.Container) -> nodes.Node[Any]:
    return (node.items or node.extra)[0]


def _direction(node: nodes.Node[Any], around: Surroundings) -> str:
    return f' dir="{node.direction}"' if node.direction not in ("", around.direction) else ""


def _item_marker(node: nodes.Paragraph) -> str:
    if node.bullet:
        return f'<span class="ips-bullet">{node.bullet}</span> '
    if node.checked is None:
        return ""
    state = 'checked aria-label="Done"' if node.checked else 'aria-label="To do"'
    return f'<input type="checkbox" disabled {state}> '
