"""The rules that start a block, and the order in which they are tried."""

from __future__ import annotations

import re

from ipystream.formats.markdown.block import fences, lists, tables, tags, unfenced
from ipystream.formats.markdown.block.definitions import label_of
from ipystream.formats.markdown.block.line import Line
from ipystream.formats.markdown.block.looks import Look, look_of
from ipystream.formats.markdown.block.nodes import (
    Footnote,
    Heading,
    IndentedCode,
    Item,
    Paragraph,
    Quote,
    Rule,
)
from ipystream.formats.markdown.block.parser import BlockParser, Outcome, Start
from ipystream.model.annotations import Located
from ipystream.model.patterns import pattern

_HEADING = pattern(r"#{1,6}(?=[ \t]|$)")
_ALERT = pattern(r"\[!(note|tip|important|warning|caution)\]", flags=re.IGNORECASE)
_TASK = pattern(r"\[([ xX])\][ \t]")
_FOOTNOTE = pattern(r"\[\^([^\s\[\]]{1,100})\]:")
_COMPARISON = pattern(r">(?:=| ?[-~$€£]?(?![0-9]+[.)] )[0-9])")  # "> 30", and no quote
_NO_TITLE = pattern(r"[.!:;{}。：！]$| = ")
_LONGEST_TITLE = 80


def item_under_number(parser: BlockParser, line: Line) -> Outcome:
    number = lists.number_alone(parser) if line.indent >= 2 else None
    if not (number and parser.paragraph and parser.has_room()):
        return Outcome.NO
    parser.take_last_line(parser.paragraph)
    node = Item(marker=number[2], marker_indent=0, indent=line.indent)
    lists.open_item(parser, node, int(number[1]))
    line.dedent(line.indent)
    return Outcome.ENTERED


def indented(parser: BlockParser, line: Line) -> Outcome:
    # Inside raw HTML, indentation only shows the nesting.
    if line.indent < 4 or parser.open_tags or (parser.chat and _is_indented_too_far(parser, line)):
        return Outcome.NO
    if isinstance(parser.leaf, Paragraph):
        parser.add_text(line.body + parser.line_end)
        return Outcome.DONE
    code = IndentedCode()
    parser.open(code)
    parser.note_direction("code")
    fences.read_indented(parser, code, line)
    return Outcome.DONE


def quote(parser: BlockParser, line: Line) -> Outcome:
    is_comparison = parser.chat and line.body[1:2] != " " and _COMPARISON.match(line.body)
    if is_comparison or not parser.has_room():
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
    title = unmarked if unmarked.endswith((" ", "\t")) else text
    _add_heading(parser, marks.end(), [parser.locate(title.lstrip(" \t"), len(text) - len(title))])
    return Outcome.DONE


def fence(parser: BlockParser, line: Line) -> Outcome:
    opener = fences.OPENER.match(line.body)
    if not opener:
        return Outcome.NO
    fences.open_fence(parser, opener[1], opener[2], line.indent)
    return Outcome.DONE


def late_fence(parser: BlockParser, line: Line) -> Outcome:
    """Read a fence that opens at the end of a line of text."""
    opener = fences.late_opener(line.body) if parser.chat and parser.line_end else None
    if not opener:
        return Outcome.NO
    parser.add_text(line.visible_indent + line.body[: opener.start()] + "\n", len(opener[0]))
    fences.open_fence(parser, opener[1], opener[2], 0)
    return Outcome.DONE


def underline(parser: BlockParser, line: Line) -> Outcome:
    paragraph, mark = parser.paragraph, line.body[0]
    if paragraph is None or line.body.rstrip(" \t").strip(mark):
        return Outcome.NO
    if parser.chat and not _could_be_title(paragraph):
        return Outcome.NO  # models put a rule right under their prose
    title = parser.definitions.take_from(paragraph, first=parser.blocks_opened == 1)
    if not title.size:
        return Outcome.NO
    parser.leaf = None
    _add_heading(parser, 1 if mark == "=" else 2, title.pieces()).offset = title.offset
    return Outcome.DONE


def rule(parser: BlockParser, line: Line) -> Outcome:
    mark = line.body[0]
    if line.body.strip(mark + " \t") or line.body.count(mark) < 3:
        return Outcome.NO
    if not (parser.chat or mark in "*-_"):
        return Outcome.NO
    marks = line.body.rstrip(" \t")
    parser.open(Rule(marks=parser.locate(marks, len(line.body) - len(marks)), indent=line.indent))
    if not (parser.chat and unfenced.LONG_RULE.fullmatch(marks)):
        parser.close_leaf()
    return Outcome.DONE


def item(parser: BlockParser, line: Line) -> Outcome:
    found = lists.marker(line, chat=parser.chat)
    if not (found and lists.is_meant_as_item(parser, line, found) and parser.has_room()):
        return Outcome.NO
    marker, marker_indent = found[0][-1], line.indent
    line.skip(found.end())
    padding = line.indent if line.body and (line.indent <= 4 or marker in lists.BULLETS) else 1
    line.dedent(padding)
    node = Item(marker=marker, marker_indent=marker_indent, indent=marker_indent + found.end())
    node.indent += padding
    lists.open_item(parser, node, int(found[1]) if found[1] else None)
    if line.indent < 4 and (task := _TASK.match(line.body)):
        node.own_marker = True
        parser.open(Paragraph(checked=task[1] != " "))
        line.skip(task.end())
        return tags.read_text(parser, line)
    if marker in lists.BULLETS and marker != "•":  # it may mean more than a bullet, as "□" does
        node.own_marker = True
        parser.open(Paragraph(bullet=marker))
    if marker in lists.BULLETS or (parser.chat and _COMPARISON.match(line.body)):
        return tags.read_text(parser, line)
    return Outcome.ENTERED


def footnote(parser: BlockParser, line: Line) -> Outcome:
    found = _FOOTNOTE.match(line.body) if parser.chat else None
    if not found or not parser.has_room():
        return Outcome.NO
    parser.open(Footnote(label=found[1]))
    if not parser.document.tentative:
        parser.definitions.define(label_of("^" + found[1]), {"href": "", "title": ""})
    line.skip(found.end())
    line.dedent(line.indent)
    return Outcome.ENTERED


# Each rule, after the characters that its line can start with. The last one always applies.
_RULES: tuple[tuple[str, Start], ...] = (
    ("", item_under_number),
    ("", indented),
    (">", quote),
    ("#", heading),
    ("`~", fence),
    ("=-", underline),
    ("|:" + tables.DASHES, tables.start_table),
    (unfenced.RULE_MARKS, rule),
    ("*-+0123456789" + lists.BULLETS, item),
    ("[", footnote),
    ("<", tags.start_tag),
    ("", tables.add_row),
    ("", late_fence),
    ("", tags.read_text),
)
# The rules for a line, by its first character. Those under "" are for any other character.
STARTS = {
    first: [start for characters, start in _RULES if not characters or first in set(characters)]
    for first in ["", *"".join(characters for characters, _ in _RULES)]
}


def _add_heading(parser: BlockParser, level: int, pieces: list[Located]) -> Heading:
    node = Heading(level=level)
    parser.open(node)
    parser.has_headings = True
    for piece in pieces:
        node.add(piece)
    parser.note_direction(node.text())
    if parser.line_end:
        parser.close_leaf()
    return node


def _could_be_title(paragraph: Paragraph) -> bool:
    if paragraph.last_line or paragraph.under_rule:
        return False
    text = paragraph.text().rstrip()
    return len(text) <= _LONGEST_TITLE and not _NO_TITLE.search(text)


def _is_indented_too_far(parser: BlockParser, line: Line) -> bool:
    """Say whether a line that CommonMark takes for code or for text is meant as something else."""
    if line.wide_space or line.body[0] in lists.BULLETS or fences.OPENER.match(line.body):
        return True
    if not parser.leaf and line.body[0].isupper() and look_of(line.body) is Look.PROSE:
        return True
    follows_text = parser.paragraph or parser.in_list
    return bool(follows_text and lists.marker(line, chat=True))
