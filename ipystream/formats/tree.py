"""The indented tree that JSON and XML are drawn as, with the chatter around it.

Markup is collected as strings, and becomes blocks only when a frame is drawn. An element that
opens and closes between two frames dissolves into its parent's markup, so a frame sanitises a few
leaves however many lines it adds. Indentation is real white space in a `<pre>`, which needs no
style sheet and survives a copy.
"""

from __future__ import annotations

from functools import cache

from ipystream.blocks import Block, element, leaf
from ipystream.markup import escape

PENDING = '<span class="ips-pending"></span>'

_GROWING_LEAF = 1_000
_FINISHED_LEAF = 4_000
_TEXT_SLICE = 2_000
_DEEPEST_FOLD = 100  # a browser flattens what nests a few hundred deep
_DEEPEST_INDENT = 40  # past this, indentation would outgrow the text

_TREE = ('<div class="ips-tree ips-scroll" tabindex="0">', "<div>", "<pre>")
_ASIDE = ('<div class="ips-aside">',)
_PLAIN = ('<pre class="ips-text">', "<span>")


class _Node:
    """An open element: its finished blocks, then markup that is in no block yet."""

    __slots__ = ("blocks", "markup", "pending_at", "start", "summary")

    def __init__(self, start: str, summary: str = "", pending_at: int | None = None) -> None:
        self.start = start
        self.summary = summary
        self.pending_at = pending_at
        self.blocks: list[Block] = []
        self.markup: list[str] = []

    def seal(self, *, keep: int = 0) -> None:
        """Turn the markup into leaves, but for a remainder of fewer than `keep` characters."""
        if self.summary:
            self.blocks.append(leaf(self.summary))
            self.summary = ""
        start = size = 0
        for end, piece in enumerate(self.markup, 1):
            size += len(piece)
            if size >= _FINISHED_LEAF or (end == len(self.markup) and size >= keep):
                self.blocks.append(leaf("".join(self.markup[start:end])))
                start, size = end, 0
        del self.markup[:start]


class Tree:
    """Takes balanced pieces of markup in reading order, and gives blocks."""

    def __init__(self) -> None:
        self.indent = ""
        self._nodes = [_Node("")]
        self._region: tuple[str, ...] = ()
        self._depth = 0
        self._unfolding = False
        self._space: list[str] = []

    def begin(self) -> None:
        """Start a value or a document. It shares the tree of one that directly precedes it."""
        self._enter(_TREE)

    def write(self, markup: str) -> None:
        self._nodes[-1].markup.append(markup)

    def text(self, text: str) -> None:
        for start in range(0, len(text), _TEXT_SLICE):
            self.write(escape(text[start : start + _TEXT_SLICE]))

    def open_span(self, kind: str) -> None:
        self._nodes.append(_Node(f'<span class="{kind}">'))

    def close_span(self) -> None:
        self._close("</span>")

    def fold(self, line: str) -> None:
        """Write a line, under which the lines up to `unfold` are indented and can be hidden."""
        self._set_depth(self._depth + 1)
        if self._depth > _DEEPEST_FOLD:
            self.write(line + "\n")
        else:
            self._nodes.append(_Node("<details open>", f"<summary>{line}\n</summary>", self._depth))

    def unfold(self, closer: str) -> None:
        """Start a fold's last line. The fold ends with that line."""
        self._unfolding = self._depth <= _DEEPEST_FOLD
        if self._unfolding:
            self._nodes[-1].pending_at = None
        self._set_depth(self._depth - 1)
        self.write(self.indent + closer)

    def end_line(self, markup: str = "") -> None:
        self._nodes[-1].markup.append(markup + "\n")
        if self._unfolding:
            self._unfolding = False
            self._close("</details>")

    def aside(self, text: str) -> None:
        """Add chatter. White space at its two ends is left out."""
        words = text.rstrip()
        if words:
            if self._region is _ASIDE:
                self.text("".join(self._space) + words)
            else:
                self._enter(_ASIDE)
                self.text(words.lstrip())
            self._space.clear()
        self._space.append(text[len(words) :])

    def overflow(self, text: str, max_depth: int) -> None:
        """Add text that lies past the nesting limit."""
        if self._region is not _PLAIN:
            self.finish()
            self.write(
                f'<p class="ips-limit">Nested deeper than max_depth={max_depth:,},'
                " so the rest is shown as plain text.</p>"
            )
            self._enter(_PLAIN)
        self.text(text)

    def finish(self) -> None:
        self._enter(())

    def blocks(self, preview: str = "") -> list[Block]:
        """Return the frame. `preview` ends it, and is markup that a later call will write."""
        innermost = self._nodes[-1]
        innermost.seal(keep=_GROWING_LEAF if self._region else 0)
        growing = "".join(innermost.markup) + preview
        inner = [leaf(growing, settled=False)] if growing else []
        for node in reversed(self._nodes):
            if node is not innermost:
                node.seal()
            inner = node.blocks + inner
            if node.pending_at is not None:
                inner.append(_pending_line(node.pending_at))
            if node.start:
                inner = [element(node.start, inner, settled=False)]
        return inner

    def _set_depth(self, depth: int) -> None:
        self._depth, self.indent = depth, _indent(depth)

    def _enter(self, region: tuple[str, ...]) -> None:
        if region is self._region:
            return
        while start := self._nodes[-1].start:
            self._close(f"</{start[1:-1].split()[0]}>")
        self._region = region
        self._nodes += map(_Node, region)

    def _close(self, end: str) -> None:
        node = self._nodes.pop()
        if not node.blocks:
            markup = "".join(node.markup)
            if len(markup) < _FINISHED_LEAF:
                self._nodes[-1].markup.append(node.start + node.summary + markup + end)
                return
        node.seal()
        self._nodes[-1].seal()
        self._nodes[-1].blocks.append(element(node.start, node.blocks))


def _indent(depth: int) -> str:
    return "  " * min(depth, _DEEPEST_INDENT)


@cache
def _pending_line(depth: int) -> Block:
    return leaf(f'<div class="ips-pending">{_indent(depth)}</div>', settled=False)
