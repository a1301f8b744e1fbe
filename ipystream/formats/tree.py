"""The indented tree that JSON and XML are drawn as, with the chatter around it.

Markup is collected as strings, and becomes blocks only when a frame is drawn. A small element
dissolves into its parent's markup, open or closed, so a frame sanitises a leaf or two however many
lines it adds. Indentation is real white space in a `<pre>`, which needs no
style sheet and survives a copy.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import cache
from itertools import groupby
from operator import attrgetter, itemgetter

from ipystream.formats.indenter import indentation
from ipystream.formats.repairs import CUT, mark
from ipystream.model.annotations import UNANNOTATED, Annotation, Annotations
from ipystream.model.blocks import Block, element, leaf
from ipystream.model.markup import escape
from ipystream.model.values import counted

PENDING = '<span class="ips-pending"></span>'

_GROWING_LEAF = 1_000
_FINISHED_LEAF = 4_000
_TEXT_SLICE = 2_000
_MOST_MARKS = 3  # on one line
_LONGEST_GIST = 40
_DEEPEST_FOLD = 100  # a browser flattens what nests a few hundred deep

_TREE = ('<div class="ips-tree ips-scroll" tabindex="0">', "<div>", "<pre>")
_ASIDE = ('<div class="ips-aside">',)
_PLAIN = ('<pre class="ips-text">', "<span>")
_WORD = re.compile(r"\S+")

Piece = tuple[str, Annotation | None]


class _Node:
    """An open element: its finished blocks, then markup that is in no block yet."""

    __slots__ = ("blocks", "end", "gist", "head", "indent", "marks", "markup", "start")

    def __init__(
        self, start: str, end: str, head: str = "", marks: str = "", indent: str = ""
    ) -> None:
        self.start = start
        self.end = end
        self.head = head  # a fold's first line
        self.marks = marks  # after that line
        self.indent = indent  # of a fold's next line, until it has all its lines
        self.gist = ""
        self.blocks: list[Block] = []
        self.markup: list[str] = []

    def summary(self) -> str:
        return self.head and f"<summary>{self.head}{self.gist}{self.marks}\n</summary>"

    def pending(self) -> str:
        return self.indent and f'<div class="ips-pending">{self.indent}</div>'

    def as_markup(self, last: str, limit: int) -> str:
        """Return the whole element, with `last` at its end, or "" if it is too big for a leaf."""
        if self.blocks:
            return ""
        content = "".join(self.markup) + last
        if len(content) >= limit:
            return ""
        return f"{self.start}{self.summary()}{content}{self.pending()}{self.end}"

    def seal(self, *, keep: int = 0, keep_last: bool = False) -> None:
        """Turn the markup into leaves, but for a remainder of fewer than `keep` characters."""
        if self.head and not self.blocks:
            self.blocks.append(leaf(self.summary()))
        start = size = 0
        pieces = self.markup[:-1] if keep_last else self.markup
        for end, piece in enumerate(pieces, 1):
            size += len(piece)
            if size >= _FINISHED_LEAF or (end == len(pieces) and size >= keep):
                self.blocks.append(leaf("".join(pieces[start:end])))
                start, size = end, 0
        del self.markup[:start]


class Tree:
    """Takes balanced pieces of markup in reading order, and gives blocks."""

    def __init__(self, annotations: Annotations = UNANNOTATED) -> None:
        self.annotations = annotations
        self.source = 0, ""
        """Where the next text starts in the source, and how it is written there."""
        self.indent = ""
        self._last_annotated: Piece = "", None  # as markup
        self._nodes = [_Node("", "")]
        self._region: tuple[str, ...] = ()
        self._depth = 0
        self._unfolding = False
        self._space: list[str] = []
        self._marks: dict[str, None] = {}  # those of the current line, in order
        self._last_marks: list[str] = []
        self._has_cut = False

    def begin(self) -> None:
        """Start a value or a document. It shares the tree of one that directly precedes it."""
        self._enter(_TREE)

    def write(self, markup: str) -> None:
        self._nodes[-1].markup.append(markup)

    def mark(self, messages: list[str]) -> None:
        """Move `messages` to the end of the current line."""
        for message in messages:
            has_room = not self._has_cut if message == CUT else len(self._marks) < _MOST_MARKS
            if has_room:
                self._marks[message] = None
            self._has_cut |= message == CUT
        messages.clear()

    def pieces(self, text: str) -> list[Piece]:
        """Split the text that was just located by its annotations, word by word.

        Its white space may differ from the source's. A word that differs, as an escape does, takes
        the heaviest annotation of what it stands for.
        """
        (start, written), self.source = self.source, (0, "")
        if not self.annotations or len(text.split()) != len(written.split()):
            return [(text, None)]
        pieces: list[Piece] = []
        done = 0
        for word, source in zip(_WORD.finditer(text), _WORD.finditer(written), strict=True):
            spans = list(self.annotations.spans(start + source.start(), start + source.end()))
            shift = word.start() - source.start() - start
            if spans and word[0] != source[0]:
                heaviest = max((span for _, _, span in spans), key=attrgetter("weight"))
                spans, shift = [(*word.span(), heaviest)], 0
            for first, last, span in spans:
                pieces += (
                    (text[done : first + shift], None),
                    (text[first + shift : last + shift], span),
                )
                done = last + shift
        return [piece for piece in (*pieces, (text[done:], None)) if piece[0]]

    def text(self, text: str) -> None:
        self.add(self.pieces(text))

    def add(self, pieces: Iterable[Piece]) -> None:
        """Write text. An annotation's pieces are joined, so that chunking does not show."""
        markup = self._nodes[-1].markup
        for text, span in pieces:
            if span is None:
                starts = range(0, len(text), _TEXT_SLICE)
                markup += [escape(text[start : start + _TEXT_SLICE]) for start in starts]
                continue
            last, last_span = self._last_annotated
            goes_on = span is last_span and markup and markup[-1] is last
            before = markup.pop().removesuffix(span.after) if goes_on else span.before
            markup.append(before + escape(text) + span.after)
            self._last_annotated = markup[-1], span

    def open_span(self, kind: str) -> None:
        self._nodes.append(_Node(f'<span class="{kind}">', "</span>"))

    def close(self) -> None:
        """End the innermost element."""
        node = self._nodes.pop()
        node.indent = ""
        parent = self._nodes[-1]
        if whole := node.as_markup("", _FINISHED_LEAF):
            parent.markup.append(whole)
        else:
            node.seal()
            parent.seal()
            parent.blocks.append(element(node.start, node.blocks))

    def fold(self, line: str) -> None:
        """Write a line, under which the lines up to `unfold` are indented and can be hidden."""
        self._depth += 1
        self.indent, marks = indentation(self._depth), self._take_marks()
        if self._depth > _DEEPEST_FOLD:
            self.write(f"{line}{marks}\n")
        else:
            self._nodes.append(_Node("<details open>", "</details>", line, marks, self.indent))

    def unfold(self, closer: str, gist: str) -> None:
        """Start a fold's last line, with which it ends. `gist` shows while it is folded."""
        node, self._unfolding = self._nodes[-1], self._depth <= _DEEPEST_FOLD
        if self._unfolding:  # as an attribute, the gist is no part of the tree's text
            node.gist, node.indent = f'<span title="{escape(gist)}"></span>', ""
            if node.blocks:
                node.blocks[0] = leaf(node.summary())
        self._depth -= 1
        self.indent = indentation(self._depth)
        node.markup.append(self.indent + closer)

    def end_line(self, markup: str = "") -> None:
        self._nodes[-1].markup.append(f"{markup}{self._take_marks() if self._marks else ''}\n")
        if self._unfolding:
            self._unfolding = False
            self.close()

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
        self.add([(text, None)])

    def finish(self) -> None:
        self._enter(())

    def blocks(self, preview: str = "") -> list[Block]:
        """Return the frame. `preview` ends it, and is markup that a later call will write."""
        nodes, growing = list(self._nodes), preview
        while len(nodes) > 1 and (whole := nodes[-1].as_markup(growing, _GROWING_LEAF)):
            growing = whole
            nodes.pop()
        may_grow = nodes[-1].markup[-1:] == [self._last_annotated[0]]
        nodes[-1].seal(keep=_GROWING_LEAF if len(nodes) > 1 else 0, keep_last=may_grow)
        growing = "".join(nodes[-1].markup) + growing
        inner = [leaf(growing, settled=False)] if growing else []
        for node in reversed(nodes):
            if node is not nodes[-1]:
                node.seal()
            inner = node.blocks + inner
            if node.indent:
                inner.append(_pending_leaf(node.pending()))
            if node.start:
                inner = [element(node.start, inner, settled=False)]
        return inner

    def _take_marks(self) -> str:
        """A repair that is made on line after line is spelled out only on the first."""
        if not self._marks:
            return ""
        messages, self._marks = list(self._marks), {}
        new = [message for message in messages if message not in self._last_marks]
        self._last_marks = messages
        return mark(new)

    def _enter(self, region: tuple[str, ...]) -> None:
        if region is self._region:
            return
        while len(self._nodes) > 1:
            self.close()
        self._region = region
        self._nodes += (_Node(start, f"</{start[1:-1].split()[0]}>") for start in region)


def html_of(pieces: Iterable[Piece]) -> str:
    runs = (
        (span, escape("".join(text for text, _ in run)))
        for span, run in groupby(pieces, itemgetter(1))
    )
    return "".join(span.before + html + span.after if span else html for span, html in runs)


def gist(first: str, count: int, noun: str) -> str:
    """Return what a folded node says of its content, such as "id: 7, ... 5 keys".

    Its dots are ASCII, since one wider character doubles the memory that a string takes.
    """
    first = " ".join(first[:_LONGEST_GIST].split()) + ("..." if len(first) > _LONGEST_GIST else "")
    if first and count <= 1:
        return first
    return f"{first}, ... {counted(count, noun)}" if first else f"... {counted(count, noun)}"


@cache
def _pending_leaf(markup: str) -> Block:
    return leaf(markup, settled=False)
