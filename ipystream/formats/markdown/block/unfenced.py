"""The lines inside code, a drawing or columns that have no fence. `detection.py` finds the first.

A block goes on until a line reads as prose. A long row of dashes right above code stands for a
fence: then it takes a whole sentence after a blank line, or another such row, to end the block.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from ipystream.formats.markdown.block.line import Line
from ipystream.formats.markdown.block.looks import (
    COMMENT,
    LOOK_CHARS,
    Look,
    is_markdown,
    look_of,
    starts_statement,
)
from ipystream.formats.markdown.block.nodes import Rule, UnfencedCode
from ipystream.model.annotations import located
from ipystream.model.patterns import pattern

if TYPE_CHECKING:
    from ipystream.formats.markdown.block.parser import BlockParser

RULE_MARKS = "-*_=─━═—―"
LONG_RULE = pattern(rf"([{RULE_MARKS}])\1{{7,}}[ \t]*")
# Docstrings and block comments hold prose.
_MULTILINE = {'"""': '"""', "'''": "'''", "/*": "*/"}
_MULTILINE_MARK = pattern('"""', "'''", r"^/\*|\*/")
_MARKUP = pattern(r"</?[a-z]+[ >]|\\[a-z]{3}")
_SENTENCE_END = pattern(r"[.:!?。：][)*\s]*$")


def open_block(parser: BlockParser, line: Line, look: Look) -> None:
    code = UnfencedCode(indent=line.indent, is_drawing=look is not Look.CODE)
    if isinstance(rule := parser.leaf, Rule):
        parser.leaf, code.indent = None, rule.indent
        if look is not Look.COLUMNS:
            code.rule, code.is_drawing = rule.marks, False
    elif look is Look.DRAWING:
        code.indent = 0  # its first line need not be its leftmost
    parser.has_unfenced_code |= look is Look.CODE
    parser.open(code)
    if isinstance(rule, Rule):
        code.offset = rule.offset
        if look is Look.COLUMNS:  # the row is their top border
            code.add(located(rule.marks + "\n", rule.marks.offset))
    parser.note_direction("code")
    add_line(parser, code, line)


def read_inside(parser: BlockParser, code: UnfencedCode, line: Line) -> bool | None:
    """Give a line to the open block if it belongs there. None says that more of it must tell."""
    if line.indent <= code.indent and not code.is_drawing and LONG_RULE.fullmatch(line.body):
        if line.body[0] == code.rule[:1] and (not code.closer or line.body.rstrip() == code.rule):
            parser.close_leaf()
            return True
        if not (code.rule or code.closer):
            return False
    belongs = not line.body or _belongs(parser, code, line)
    if belongs:
        add_line(parser, code, line)
    return belongs


def add_line(parser: BlockParser, code: UnfencedCode, line: Line) -> None:
    line.dedent(code.indent)
    code.add_line(line, parser.locate(line.rest + parser.line_end))
    for mark in () if code.is_drawing else _MULTILINE_MARK.findall(line.body):
        if code.closer in ("", mark):
            code.closer = "" if code.closer else _MULTILINE.get(mark, "")


def can_judge(parser: BlockParser, text: str) -> bool:
    """Say whether all that is judged of a line has arrived."""
    return bool(parser.line_end) or len(text) > LOOK_CHARS


def _belongs(parser: BlockParser, code: UnfencedCode, line: Line) -> bool | None:
    text, after_blank = line.body, bool(code.blank_lines)
    is_deeper = line.indent > code.indent
    if code.closer or (code.rule and (is_deeper or not after_blank)):
        return True
    if text.startswith(("```", "~~~", "•")):
        return False
    if is_deeper and not after_blank:
        return True
    look = look_of(text)
    if code.is_drawing:
        return _is_more_drawing(parser, text, look, after_blank=after_blank)
    if not is_deeper:
        return _is_more_code(parser, code, line, look)
    if text[0].isupper() and look is Look.UNKNOWN and not can_judge(parser, text):
        return None
    return not (text[0].isupper() and look is Look.PROSE)


def _is_more_drawing(
    parser: BlockParser, text: str, look: Look, *, after_blank: bool
) -> bool | None:
    if look in (Look.DRAWING, Look.COLUMNS) or (text[0] in "|+" and not after_blank):
        return True
    if look is Look.PROSE and any(map(str.isalpha, text)):
        return False
    return not after_blank if can_judge(parser, text) else None


def _is_more_code(parser: BlockParser, code: UnfencedCode, line: Line, look: Look) -> bool | None:
    """Judge a line that is no further in than the first of its block."""
    text, after_blank = line.body, bool(code.blank_lines)
    if text.startswith("#"):  # where the answer has headings, this may be the next
        return bool(code.rule) or not (after_blank and (parser.has_headings or is_markdown(text)))
    is_statement = look is Look.LIKE_CODE and (starts_statement(text) or COMMENT.match(text))
    if is_statement or look in (Look.CODE, Look.DRAWING) or _MARKUP.match(text):
        return line.indent >= code.indent or look is Look.CODE or text[0] in ")]}"
    if not code.rule and (look is Look.PROSE or line.indent < code.indent):
        may_be_command = text[0].islower() and not after_blank and line.indent == code.indent
        if not may_be_command or is_markdown(text):
            return False
    if not can_judge(parser, text):
        return None
    ends_sentence = len(text) > LOOK_CHARS or _SENTENCE_END.search(text) is not None
    if code.rule:
        return not (look is Look.PROSE and ends_sentence and not text[0].islower())
    is_prose = ends_sentence and (look is Look.PROSE or text[0].isupper())
    return look is Look.LIKE_CODE or not (after_blank or is_prose)
