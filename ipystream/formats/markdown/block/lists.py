"""List items: what marks one, and which of the open items a line belongs to."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from ipystream.formats.markdown.block.line import Line
from ipystream.formats.markdown.block.nodes import Container, Item, List, Paragraph
from ipystream.model.patterns import pattern

if TYPE_CHECKING:
    from ipystream.formats.markdown.block.parser import BlockParser

BULLETS = "•◦‣⁃∙●○▪▫■□▸▹►·–"  # these mark an item in the chat dialect
_GFM_MARKER = pattern(r"(?:[-+*]|([0-9]{1,9})[.)])(?=[ \t]|$)")
_CHAT_MARKER = pattern(rf"{_GFM_MARKER.pattern}|[{BULLETS}](?=\s)|•(?=[^\W\d])")
_NUMBER_ALONE = pattern(r"([0-9]{1,3})([.)])[ \t]*\n")


def marker(line: Line, *, chat: bool) -> re.Match[str] | None:
    """Return the list marker that a line starts with. Its first group is the item's number."""
    return (_CHAT_MARKER if chat else _GFM_MARKER).match(line.body)


def number_alone(parser: BlockParser) -> re.Match[str] | None:
    """Match the last line of text if it is one such as "1.", whose item may start below it."""
    leaf = parser.leaf
    if not (parser.chat and isinstance(leaf, Paragraph) and leaf.count == leaf.last_line + 1):
        return None
    return _NUMBER_ALONE.fullmatch(leaf.text(leaf.last_line))


def takes_shallow_line(item: Container, line: Line) -> bool:
    """Let a line into an item if it is meant for it, though indented less than the item's text."""
    if not (isinstance(item, Item) and _is_meant_for(item, line)):
        return False
    if line.indent > item.marker_indent:
        item.indent = line.indent
    line.dedent(line.indent)
    return True


def _is_meant_for(item: Item, line: Line) -> bool:
    step = line.indent - item.marker_indent
    if step < 0 or line.indent >= item.indent or not line.body:
        return False
    found = marker(line, chat=True)
    if not found:
        return step > 0 and bool(line.wide_space)
    mark = found[0][-1]
    if mark == item.marker or not (mark in BULLETS or line.wide_space):
        return step >= 2  # models indent by two spaces, however wide the parent's marker is
    return step > 0 or (item.marker in "•●■" and mark in BULLETS)  # a solid one is the outermost


def is_meant_as_item(parser: BlockParser, line: Line, found: re.Match[str]) -> bool:
    is_empty = not line.body[found.end() :].strip(" \t")
    # "144." is an answer, and a dash in the margin opens a line of dialogue.
    is_text = (found[1] and is_empty) or (found[0] == "–" and not line.indent)
    if parser.chat and is_text and not parser.in_list:
        return False
    if not parser.paragraph:
        return True
    # Models resume a list under a label. A longer number is a year that ends a sentence.
    resumes = parser.chat and len(found[1] or "") <= 3
    return not is_empty and (resumes or not found[1] or int(found[1]) == 1)


def open_item(parser: BlockParser, item: Item, number: int | None) -> None:
    """Add an item to the list above it, or to a new one."""
    parser.close_unmatched()
    above = parser.containers[-1]
    is_sibling = isinstance(above, List) and above.can_hold(item)
    if parser.chat and isinstance(above, List) and above.start is not None:
        # A list renumbers its items. That is meant for "1. 1. 1.", but not for "3. 2. 1.".
        is_sibling &= number in (above.start, above.start + above.count)
    if not is_sibling:
        parser.open(List(marker=item.marker, start=number))
    parser.open(item)
