"""Draws the XML that the parser describes as an indented tree.

An element with one short line of text stays on one line. Any other becomes a fold. The document's
own indentation gives way to the tree's, and references show as their characters.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from ipystream.formats.indenter import SECTIONS
from ipystream.formats.tree import PENDING, Piece, Tree, gist, html_of
from ipystream.formats.xml.characters import resolve
from ipystream.formats.xml.listener import XmlListener
from ipystream.model.annotations import UNANNOTATED, Annotations
from ipystream.model.blocks import Block
from ipystream.model.markup import escape

_LONGEST_INLINE_TEXT = 80
_SAMPLE_CHARS = 100
_ATTRIBUTE = re.compile(r"""\s+([^\s=]+)\s*(=)\s*("[^"]*"|'[^']*')""")
_NAME = re.compile(r"</?[^ \t\r\n/>]+")
_LINE_START = re.compile(r"\n(?=[^\n])")
_UNSHOWABLE = re.compile(r"[\r\x7f-\x9f]")


@dataclass(slots=True)
class _OpenElement:
    children: int = 0
    text: str = ""  # the start of it
    first: str = ""  # the name and the text of its first child


class XmlDrawer(XmlListener):
    def __init__(self, max_depth: int, annotations: Annotations = UNANNOTATED) -> None:
        self._tree = Tree(annotations)
        self._max_depth = max_depth
        self._head = ""  # the line of a start tag that is not yet known to be a fold
        self._inline: list[Piece] = []  # the text on that line
        self._space: list[str] = []  # white space that no text has followed yet
        self._margin: str | None = None  # the indentation of the current text's first line
        self._line_is_open = False
        self._in_section = False
        self._open = [_OpenElement()]  # the first stands for the document
        self._repairs: list[str] = []  # those that are on no line yet
        self._text_repairs: list[str] = []  # marked where the text ends, whatever its chunks

    def blocks(self) -> Sequence[Block]:
        pending = PENDING if self._head else ""
        return self._tree.blocks(self._head + html_of(self._inline) + pending)

    def begin(self) -> None:
        self._repairs.clear()  # what was done outside the elements is only in the note
        self._tree.begin()

    def locate(self, start: int, written: str) -> None:
        self._tree.source = start, written

    def start(self, name: str, tag: str) -> None:
        self._new_line()
        self._tree.mark(self._repairs)
        self._open[-1].children += 1
        self._open.append(_OpenElement())
        self._head = self._tree.indent + self._coloured(tag, ">")

    def empty(self, tag: str) -> None:
        self._new_line()
        self._tree.mark(self._repairs)
        self._open[-1].children += 1
        self._tree.end_line(self._tree.indent + self._coloured(tag, "/>"))

    def end(self, name: str) -> None:
        closer = self._coloured(f"</{name}>", ">")
        element = self._open.pop()
        if self._open[-1].children == 1:
            self._open[-1].first = f"{name}: {element.text.strip() or '...'}"
        if self._head:
            self._tree.mark(self._text_repairs)
            self._tree.mark(self._repairs)
            self._tree.end_line(self._head + html_of(self._inline) + closer)
            self._head, self._inline = "", []
            self._end_text()
        else:
            self._new_line()
            holds = gist(element.first or element.text, element.children, "element")
            self._tree.unfold(closer, f" {holds} </{name}>")
            self._tree.mark(self._repairs)
            self._tree.end_line()

    def text(self, markup: str) -> None:
        text = _showable(resolve(markup))
        self._text_repairs += self._repairs
        self._repairs.clear()
        self._sample(text)
        words = text.rstrip(" \t\n")
        if words:
            self._words("".join(self._space) + words)
            self._space.clear()
        if len(words) < len(text):
            self._space.append(text[len(words) :])

    def section(self, opener: str, content: str, *, done: bool) -> None:
        tree = self._tree
        if not self._in_section:
            self._new_line()
            tree.write(tree.indent)
            tree.open_span("ips-s" if opener == "<![CDATA[" else "ips-c")
            tree.write(escape(opener))
        tree.text(_showable(content))
        self._sample(content)
        self._in_section = not done
        if done:
            tree.mark(self._repairs)
            tree.write(escape(SECTIONS[opener]))
            tree.close()
            tree.end_line()

    def repair(self, message: str) -> None:
        self._repairs.append(message)

    def space(self, text: str) -> None:
        self._tree.aside(text)

    def aside(self, text: str) -> None:
        self._tree.aside(text)

    def overflow(self, text: str) -> None:
        self._new_line()
        self._tree.overflow(text, self._max_depth)

    def finish(self) -> None:
        self._tree.finish()

    def _sample(self, text: str) -> None:
        element = self._open[-1]
        if len(element.text) < _SAMPLE_CHARS:
            element.text = (element.text + text).lstrip()[:_SAMPLE_CHARS]

    def _words(self, text: str) -> None:
        """Add text that ends in a visible character."""
        if self._margin is None:
            words = text.lstrip(" \t\n")
            _, newline, margin = text[: len(text) - len(words)].rpartition("\n")
            self._margin, text = margin if newline else "", words
        tree = self._tree
        if self._head:
            size = len(text) + sum(len(piece) for piece, _ in self._inline)
            if size <= _LONGEST_INLINE_TEXT and "\n" not in text:
                self._inline += tree.pieces(text)
                return
            self._fold()
        if "\n" in text:
            text = _LINE_START.sub("\n" + tree.indent, text.replace(f"\n{self._margin}", "\n"))
        tree.text(text if self._line_is_open else tree.indent + text)
        self._line_is_open = True

    def _fold(self) -> None:
        self._tree.fold(self._head)
        if self._inline:
            self._tree.add([(self._tree.indent, None), *self._inline])
            self._line_is_open = True
        self._head, self._inline = "", []

    def _new_line(self) -> None:
        if self._head:
            self._fold()
        self._tree.mark(self._text_repairs)
        if self._line_is_open:
            self._tree.end_line()
        self._end_text()

    def _end_text(self) -> None:
        self._space.clear()
        self._margin, self._line_is_open = None, False

    def _coloured(self, tag: str, end: str) -> str:
        """Only a tag that stands in the source as it is has annotations."""
        start, written = self._tree.source
        is_annotated = self._tree.annotations and written == tag
        html = partial(self._slice, tag, start if is_annotated else None)
        name = _NAME.match(tag)
        name_end, end_start = name.end() if name else 0, len(tag) - len(end)
        if name_end == end_start:
            return f'<span class="ips-t">{html(0, len(tag))}</span>'
        attributes = "".join(
            f' <span class="ips-a">{html(*each.span(1))}</span>{html(*each.span(2))}'
            f'<span class="ips-s">{html(*each.span(3))}</span>'
            for each in _ATTRIBUTE.finditer(tag)
        )
        middle = attributes and f'</span>{attributes}<span class="ips-t">'
        return f'<span class="ips-t">{html(0, name_end)}{middle}{html(end_start, len(tag))}</span>'

    def _slice(self, tag: str, start: int | None, first: int, last: int) -> str:
        text = _showable(resolve(tag[first:last]))
        if start is None:
            return escape(text)
        self._tree.source = start + first, tag[first:last]
        return html_of(self._tree.pieces(text))


def _showable(text: str) -> str:
    return _UNSHOWABLE.sub(lambda char: f"&#{ord(char[0])};", text)
