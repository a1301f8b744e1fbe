"""The rules that start a block, and the order in which they are tried."""

from __future__ import annotations

import re

from markdown_it.common.utils import normalizeReference

from ipystream.formats.markdown.block import fences, tables, tags
from ipystream.formats.markdown.block.line import Line
from ipystream.formats.markdown.block.nodes import (
    Footnote,
    Heading,
    IndentedCode,
    Item,
    List,
    Paragraph,
    Quote,
    Rule,
)
from ipystream.formats.markdown.block.parser import LIST_MARKER, BlockParser, Outcome, Start

_HEADING = re.compile(r"#{1,6}(?=[ \t]|$)")
_ALERT = re.compile(r"\[!(note|tip|important|warning|caution)\]", re.IGNORECASE)
_TASK = re.compile(r"\[([ xX])\][ \t]")
_FOOTNOTE = re.compile(r"\[\^([^\s\[\]]{1,100})\]:")
_LONGEST_TITLE = 80


def indented(parser: BlockParser, line: Line) -> Outcome:
    # Inside raw HTML, indentation only shows the nesting.
    if line.indent < 4 or parser.open_tags:
        return Outcome.NO
    if isinstance(parser.leaf, Paragraph):
        in_item = parser.all_matched and isinstance(parser.containers[-1], Item)
        if parser.chat and in_item and LIST_MARKER.match(line.body):
            return Outcome.NO  # a sub-list that is indented too far
        parser.add_text(line.body + parser.line_end)
        return Outcome.DONE
    code = IndentedCode()
    parser.open(code)
    parser.note_direction("code")
    fences.read_indented(parser, code, line)
    return Outcome.DONE


def quote(parser: BlockParser, line: Line) -> Outcome:
    if not parser.has_room():
        return Outcome.NO
    line.skip(1)
    line.dedent(1)
    alert = _ALERT.match(line.body) if parser.chat else None
    parser.open(Quote(alert=alert[1].lower() if alert else ""))
    if alert:
        line.skip(alert.end())
    return Outcome.ENTERED


def heading(parser: BlockParser, line: Line) -> Outcome:
    marks = _HEADING.match(line.body)
    if not marks:
        return Outcome.NO
    text = line.body[marks.end() :]
    unmarked = text.rstrip(" \t").rstrip("#")
    if unmarked.endswith((" ", "\t")):
        text = unmarked
    _add_heading(parser, marks.end(), text.lstrip(" \t"))
    return Outcome.DONE


def fence(parser: BlockParser, line: Line) -> Outcome:
    opener = fences.OPENER.match(line.body)
    if not opener:
        return Outcome.NO
    fences.open_fence(parser, opener[1], opener[2], line.indent)
    return Outcome.DONE


def underline(parser: BlockParser, line: Line) -> Outcome:
    paragraph, mark = parser.paragraph, line.body[0]
    if paragraph is None or line.body.rstrip(" \t").strip(mark):
        return Outcome.NO
    if parser.chat and mark == "-" and not _could_be_title(paragraph):
        return Outcome.NO  # models put a rule right under their prose
    text = parser.definitions.take_from(paragraph, first=parser.blocks_opened == 1).text()
    if not text:
        return Outcome.NO
    parser.leaf = None
    _add_heading(parser, 1 if mark == "=" else 2, text)
    return Outcome.DONE


def rule(parser: BlockParser, line: Line) -> Outcome:
    mark = line.body[0]
    if line.body.strip(mark + " \t") or line.body.count(mark) < 3:
        return Outcome.NO
    parser.open(Rule())
    parser.close_leaf()
    return Outcome.DONE


def item(parser: BlockParser, line: Line) -> Outcome:
    found = LIST_MARKER.match(line.body)
    if not found or (parser.paragraph and not _may_interrupt(parser, line, found)):
        return Outcome.NO
    if not parser.has_room():
        return Outcome.NO
    marker_indent = line.indent
    line.skip(found.end())
    padding = line.indent if line.body and line.indent <= 4 else 1
    line.dedent(padding)
    indent = marker_indent + found.end() + padding
    node = Item(marker=found[0][-1], marker_indent=marker_indent, indent=indent)
    parser.close_unmatched()
    siblings = parser.containers[-1]
    if not (isinstance(siblings, List) and siblings.can_hold(node)):
        parser.open(List(marker=node.marker, start=int(found[1]) if found[1] else None))
    parser.open(node)
    if line.indent < 4 and (task := _TASK.match(line.body)):
        node.task = True
        parser.open(Paragraph(checked=task[1] != " "))
        line.skip(task.end())
        return tags.read_text(parser, line)
    return Outcome.ENTERED


def footnote(parser: BlockParser, line: Line) -> Outcome:
    found = _FOOTNOTE.match(line.body) if parser.chat else None
    if not found or not parser.has_room():
        return Outcome.NO
    parser.open(Footnote(label=found[1]))
    if not parser.document.tentative:
        parser.definitions.define(normalizeReference("^" + found[1]), {"href": "", "title": ""})
    line.skip(found.end())
    line.dedent(line.indent)
    return Outcome.ENTERED


# Each rule, after the characters that its line can start with. The last one always applies.
STARTS: tuple[tuple[str, Start], ...] = (
    ("", indented),
    (">", quote),
    ("#", heading),
    ("`~", fence),
    ("=-", underline),
    ("|:-", tables.start_table),
    ("*-_", rule),
    ("*-+0123456789", item),
    ("[", footnote),
    ("<", tags.start_tag),
    ("", tables.add_row),
    ("", tags.read_text),
)


def _add_heading(parser: BlockParser, level: int, text: str) -> None:
    node = Heading(level=level)
    parser.open(node)
    node.add(text)
    parser.note_direction(text)
    if parser.line_end:
        parser.close_leaf()


def _could_be_title(paragraph: Paragraph) -> bool:
    if paragraph.last_line:
        return False
    text = paragraph.text().rstrip()
    return len(text) <= _LONGEST_TITLE and not text.endswith((".", "!", ":", "。", "：", "！"))


def _may_interrupt(parser: BlockParser, line: Line, marker: re.Match[str]) -> bool:
    """Say whether a list may start right under a line of text."""
    if not line.body[marker.end() :].strip(" \t"):
        return False
    # Models resume a list under a label. A longer number is a year that ends a sentence.
    return not marker[1] or int(marker[1]) == 1 or (parser.chat and len(marker[1]) <= 3)
