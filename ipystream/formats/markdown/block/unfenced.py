"""Code, drawings and columns that have no fence, in the chat dialect.

A line that is surely code opens a block, which goes on until a line reads as prose. A long row of
dashes right above and below the code stands for a fence. A line that is code only beside other
code is *deferred*: the parser reads it once a later line has told what it is.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from ipystream.formats.markdown.block.line import Line
from ipystream.formats.markdown.block.looks import (
    COMMENT,
    LOOK_CHARS,
    OPENING_WORDS,
    SETTING,
    Look,
    is_markdown,
    look_of,
    starts_statement,
)
from ipystream.formats.markdown.block.nodes import Paragraph, Rule, Table, UnfencedCode
from ipystream.formats.markdown.patterns import pattern

if TYPE_CHECKING:
    from ipystream.formats.markdown.block.parser import BlockParser

RULE_MARKS = "-*_=─━═—―"
LONG_RULE = pattern(rf"([{RULE_MARKS}])\1{{7,}}[ \t]*")
_ENOUGH_CHARS = 24  # to show an unfinished line as code
_COLUMN_RULE = pattern(r"[-=─]{2}[-=─+ \t]*")
_MULTILINE = {'"""': '"""', "'''": "'''", "/*": "*/"}
_MULTILINE_MARK = pattern(r"\"\"\"|'''|(?<!\S)/\*|\*/")
# Under a rule, a title has a capital or is a file's name. Settings and markup start otherwise.
_RULED_START = pattern(
    r"(?![\w./-]+\.\w+:?\s*$)(?:[a-z_]|<[\w!?]|[.$%!\\][A-Za-z]{2}|\[[a-z]|\([a-z]{3,}[ -])"
)
_ALSO_IN_PROSE = pattern(
    r"(?:for|from|if|use|using|while|with) [\w$]+ (?!i[nm]?\b|imp)[\w ,]+", SETTING.pattern
)
_MARKUP = pattern(r"</?[a-z]+[ >]|\\[a-z]{3}")
_CODE_START = pattern(r"[a-z_.$\\]|[<\"](?:[!?a-z]\S*)?$")
_TITLE = pattern(r"[\w ]+", r".*:\s*", r"(?:File: )?[\w./-]+\s*")
_CODE_SIGN = pattern(r"^[^\x80-\uffff]*(?:[=;{}<>/\\_]|\w\()[^\x80-\uffff]*$")
_SENTENCE_END = pattern(r"[.:!?。：][)*\s]*$")


class Deferred(NamedTuple):
    """Lines that are not read yet. Those that are likelier to be prose show as prose meanwhile."""

    lines: tuple[str, ...]
    look: Look
    is_shown: bool


def start(parser: BlockParser, line: Line) -> bool:
    """Open a block with a line, or defer the line. Say whether either was done."""
    leaf = parser.leaf
    in_table = isinstance(leaf, Table) or (isinstance(leaf, Paragraph) and leaf.pipe_lines)
    if parser.open_tags or in_table:
        return False
    look, is_whole = look_of(line.body), _is_whole(parser, line.body)
    if look is Look.PROSE:
        return False
    if line.indent >= 4 and not (leaf or line.wide_space):  # it is code, unless it is a sentence
        must_wait = not is_whole and look is Look.UNKNOWN and line.body[0].isupper()
        return must_wait and _defer(parser, line, look, is_shown=False)
    if look is Look.DRAWING or _is_code(parser, look, line.body):
        open_block(parser, line, look)
        return True
    is_shown = not _is_likely(parser, line, look)
    is_candidate = look is not Look.UNKNOWN or (
        isinstance(leaf, Rule) and not _TITLE.fullmatch(line.body)
    )
    must_wait = is_candidate if is_whole else not is_shown
    return must_wait and _defer(parser, line, look, is_shown=is_shown)


def verdict(parser: BlockParser, deferred: Deferred, text: str) -> Look | None:
    """Return what the deferred lines are, given the next one, or None if that is still unclear."""
    line, above = Line(text, chat=True), Line(deferred.lines[-1], chat=True)
    look, is_whole = look_of(line.body) if line.body else None, _is_whole(parser, line.body)
    if deferred.look is Look.COLUMNS:
        if look is Look.COLUMNS or _COLUMN_RULE.fullmatch(line.body):
            return Look.COLUMNS
        return Look.PROSE if is_whole else None
    if look is Look.DRAWING:
        return look if above.body else Look.PROSE
    if look is Look.PROSE and not LONG_RULE.fullmatch(line.body):
        return look
    if look and _is_code(parser, look, line.body):
        return Look.CODE
    if not is_whole:
        return None
    is_nested = bool(above.body and line.body) and line.indent > above.indent
    if is_nested and SETTING.match(above.body) and SETTING.match(line.body):
        return Look.CODE
    is_last = sum(map(len, deferred.lines), len(deferred.lines) + len(text)) > LOOK_CHARS
    if isinstance(parser.leaf, Rule):
        if is_last or LONG_RULE.fullmatch(line.body):
            is_code = sum(map(bool, map(_CODE_SIGN.search, deferred.lines))) > 1
            return Look.CODE if is_code else Look.PROSE
        return None if look or deferred.look is Look.LIKE_CODE else Look.PROSE
    goes_on = look is Look.LIKE_CODE or is_nested or not (look or deferred.is_shown)
    return None if goes_on and not is_last else Look.PROSE


def open_block(parser: BlockParser, line: Line, look: Look) -> None:
    code = UnfencedCode(indent=line.indent, is_drawing=look in (Look.DRAWING, Look.COLUMNS))
    if isinstance(parser.leaf, Rule):
        code.rule, code.indent, parser.leaf = parser.leaf.marks, parser.leaf.indent, None
    elif look is Look.DRAWING:
        code.indent = 0  # its first line need not be its leftmost
    parser.has_unfenced_code |= not code.is_drawing
    parser.open(code)
    parser.note_direction("code")
    add_line(parser, code, line)


def read_inside(parser: BlockParser, code: UnfencedCode, line: Line) -> bool:
    """Give a line to the open block, and say whether it belonged there."""
    is_rule = line.indent <= code.indent and LONG_RULE.fullmatch(line.body)
    if is_rule and not code.is_drawing:
        if line.body[0] == code.rule[:1] and (not code.closer or line.body.rstrip() == code.rule):
            parser.close_leaf()
            return True
        if not (code.rule or code.closer):
            return False
    goes_on = not line.body or _goes_on(parser, code, line)
    if goes_on:
        add_line(parser, code, line)
    elif goes_on is None:
        _defer(parser, line, Look.UNKNOWN, is_shown=False)
    return goes_on is not False


def add_line(parser: BlockParser, code: UnfencedCode, line: Line) -> None:
    line.dedent(code.indent)
    code.blank_lines += line.rest + parser.line_end
    if line.body:
        code.add(code.blank_lines)
        code.blank_lines = ""
    for mark in () if code.is_drawing else _MULTILINE_MARK.findall(line.body):
        if code.closer in ("", mark):
            code.closer = "" if code.closer else _MULTILINE.get(mark, "")


def _defer(parser: BlockParser, line: Line, look: Look, *, is_shown: bool) -> bool:
    parser.deferred = Deferred((line.source,), look, is_shown)
    return True


def _is_whole(parser: BlockParser, text: str) -> bool:
    """Say whether all that is judged of a line has arrived."""
    return bool(parser.line_end) or len(text) > LOOK_CHARS


def _is_code(parser: BlockParser, look: Look, text: str) -> bool:
    if not _is_whole(parser, text):
        if len(text) < _ENOUGH_CHARS:
            return False
        look = look_of(text + "_")  # how it ends so far says nothing
    if look is Look.CODE:
        return True
    if look is Look.PROSE or not isinstance(parser.leaf, Rule):
        return False
    is_comment = COMMENT.match(text) and not (text[0] == "#" and parser.has_headings)
    return bool(is_comment or _RULED_START.match(text))


def _is_likely(parser: BlockParser, line: Line, look: Look) -> bool:
    """Say whether an unclear line is likely enough to be code that it should wait unseen."""
    text = line.body
    under_rule = isinstance(parser.leaf, Rule)
    if look in (Look.CODE, Look.COLUMNS):
        return True
    if text[0] == "#":
        return under_rule or parser.has_unfenced_code or parser.after_lead_in or text[1:2] != " "
    if text[0].isupper():
        is_unclear = look is Look.LIKE_CODE or (len(text.split()) < 3 and not parser.line_end)
        return is_unclear and (under_rule or line.indent > 0 or text.startswith("SELECT"))
    is_set_off = under_rule or line.indent > 0 or parser.after_lead_in
    if look is Look.LIKE_CODE:
        return is_set_off or not _ALSO_IN_PROSE.fullmatch(text)
    is_keyword = len(text) > 2 and any(word.startswith(text) for word in OPENING_WORDS)
    return is_keyword or (is_set_off and _CODE_START.match(text) is not None)


def _goes_on(parser: BlockParser, code: UnfencedCode, line: Line) -> bool | None:
    """Say whether a line is more of the block, or return None if more of the line must tell."""
    text, after_blank = line.body, bool(code.blank_lines)
    if code.closer or (code.rule and not after_blank):
        return True
    if text.startswith(("```", "~~~")):
        return False
    if line.indent > code.indent and not (code.is_drawing and after_blank):
        return True
    look, is_whole = look_of(text), _is_whole(parser, text)
    if not code.is_drawing:
        return _is_more_code(parser, code, line, look)
    if look in (Look.DRAWING, Look.COLUMNS) or (not after_blank and text[0] in "|+"):
        return True
    is_text = look is Look.PROSE and not _COLUMN_RULE.fullmatch(text)
    return not (after_blank or is_text) if is_whole else None


def _is_more_code(parser: BlockParser, code: UnfencedCode, line: Line, look: Look) -> bool | None:
    """Judge a line that is no further in than the first of its block."""
    text, after_blank = line.body, bool(code.blank_lines)
    if text.startswith("#"):  # where the answer has headings, this may be the next
        return bool(code.rule) or not (after_blank and (parser.has_headings or is_markdown(text)))
    is_statement = look is Look.LIKE_CODE and (starts_statement(text) or COMMENT.match(text))
    if is_statement or look in (Look.CODE, Look.DRAWING) or _MARKUP.match(text):
        return line.indent >= code.indent or look is Look.CODE or text[0] in ")]}"
    if not code.rule and (look is Look.PROSE or line.indent < code.indent):
        is_command = text[0].islower() and not after_blank and line.indent == code.indent
        if not is_command or is_markdown(text):
            return False
    if not _is_whole(parser, text):
        return None
    is_sentence = len(text) > LOOK_CHARS or _SENTENCE_END.search(text) is not None
    if code.rule:
        return not (look is Look.PROSE and is_sentence and not text[0].islower())
    if look is Look.LIKE_CODE:
        return True
    return not (after_blank or (is_sentence and (look is Look.PROSE or text[0].isupper())))
