"""Code, drawings and columns that have no fence, and are known by the look of their lines.

A line that is surely code opens a block. One that is code only beside other code is *deferred*:
the parser reads it once a later line has told what it is. Where none does, it is prose.

A block goes on until a line reads as prose. A long row of dashes right above code stands for a
fence: then it takes a whole sentence after a blank line, or another such row, to end the block.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from ipystream.formats.markdown.block.diffs import open_diff
from ipystream.formats.markdown.block.line import Line
from ipystream.formats.markdown.block.looks import (
    COMMENT,
    LOOK_CHARS,
    OPENING_WORDS,
    SETTING,
    Deferred,
    Look,
    is_markdown,
    look_of,
    starts_statement,
)
from ipystream.formats.markdown.block.nodes import Paragraph, Rule, Table, UnfencedCode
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

_ENOUGH_CHARS = 24  # to show an unfinished line as code
_COLUMN_RULE = pattern(r"[-=─]{2}[-=─+ \t]*")
_TOP_OF_DRAWING = pattern(r"^\*\s*$", r"--+>|<--")
# A long rule opens a section as often as it opens code. These tell the two by the line below it.
_TITLE = pattern(r"[^a-z][\w ]*", r"[^a-z].*:\s*", r"(?:File: )?[\w./-]+\s*")
_FILE_NAME = pattern(r"[\w./-]+\.\w+:?\s*")
_NEVER_A_TITLE = pattern(
    r"[a-z_](?![A-Za-z ,']*$)|<[\w!?]|[.$%!\\][A-Za-z]{2}|\[[a-z]|\([a-z]{3,}[ -]"
)
_CODE_SIGN = pattern(r"[=;{}<>/\\_]|\w\(")
# These decide only whether an unfinished line is shown.
_MAY_START_CODE = pattern(r"[a-z_.$%\\]", r"[<\"](?:[!?a-z]\S* ?\S*)?$")
_ALSO_IN_PROSE = pattern(
    r"(?:for|from|if|use|using|while|with) [\w$]+ (?!i[nm]?\b|imp)[\w ,]+", SETTING.pattern
)


def start(parser: BlockParser, line: Line) -> bool:
    """Open a block with a line, or defer the line. Say whether either was done."""
    leaf = parser.leaf
    in_table = isinstance(leaf, Table) or (isinstance(leaf, Paragraph) and leaf.pipe_lines)
    if parser.open_tags or in_table or (look := look_of(line.body)) is Look.PROSE:
        return False
    # Markdown's own indented code. Here it is told only from a sentence and from a drawing.
    is_indented = line.indent >= 4 and not (leaf or line.wide_space)
    is_code = not is_indented and (look is Look.DIFF or _is_code(parser, look, line.body))
    if is_code or look is Look.DRAWING:
        open_block(parser, line, look)
        return True
    if len(line.body) > LOOK_CHARS or (is_indented and look is not Look.UNKNOWN):
        return False
    is_hidden = _is_likely_code(parser, line, look)
    if not parser.line_end:
        is_hidden = must_wait = line.body[0].isupper() if is_indented else is_hidden
    elif look is Look.UNKNOWN:
        may_be_code = isinstance(leaf, Rule) and not _TITLE.fullmatch(line.body)
        must_wait = may_be_code or line.indent > 0 or bool(_TOP_OF_DRAWING.search(line.body))
    else:
        must_wait = True
    if must_wait:
        parser.deferred = Deferred((line.source,), look, is_shown=not is_hidden)
    return must_wait


def verdict(parser: BlockParser, deferred: Deferred, text: str) -> Look | None:
    """Return what the deferred lines are, given the next one, or None if that is still unclear."""
    line, above = Line(text, chat=True), Line(deferred.lines[-1], chat=True)
    look, is_whole = look_of(line.body) if line.body else None, parser.can_judge(line.body)
    if deferred.look is Look.DIFF_HEADER:
        if line.body.startswith("+++ "):
            return Look.DIFF
        return Look.PROSE if is_whole or len(line.body) > len("+++") else None
    if look is Look.DIFF:
        return Look.PROSE
    if deferred.look is Look.COLUMNS:
        if look is Look.COLUMNS or _COLUMN_RULE.fullmatch(line.body):
            return Look.COLUMNS
        return Look.PROSE if is_whole else None
    if look is Look.DRAWING or (is_whole and _goes_on_drawing(above, line)):
        return Look.DRAWING if above.body else Look.PROSE
    under_rule, is_rule = isinstance(parser.leaf, Rule), LONG_RULE.fullmatch(line.body)
    if (deferred.look is Look.UNKNOWN and not under_rule) or (look is Look.PROSE and not is_rule):
        return Look.PROSE
    is_nested = bool(above.body and line.body) and line.indent > above.indent
    is_setting = is_nested and SETTING.match(above.body) and SETTING.match(line.body)
    if look and (is_setting or _is_code(parser, look, line.body)):
        return Look.CODE
    if not is_whole:
        return None
    is_last = is_rule or len("\n".join((*deferred.lines, text))) > LOOK_CHARS
    if under_rule and is_last:
        signs = sum(row.isascii() and bool(_CODE_SIGN.search(row)) for row in deferred.lines)
        return Look.CODE if signs > 1 else Look.PROSE
    if look is None:
        goes_on = deferred.look is Look.LIKE_CODE and (under_rule or _may_span_blank(deferred))
    else:
        goes_on = under_rule or look is Look.LIKE_CODE or is_nested
    return None if goes_on and not is_last else Look.PROSE


def _is_code(parser: BlockParser, look: Look, text: str) -> bool:
    if not parser.can_judge(text):
        if len(text) < _ENOUGH_CHARS:
            return False
        look = look_of(text + "_")  # how it ends so far says nothing
    if look is Look.CODE:
        return True
    if look is Look.PROSE or not isinstance(parser.leaf, Rule):
        return False
    if COMMENT.match(text):
        return not (text[0] == "#" and parser.has_headings)
    return bool(_NEVER_A_TITLE.match(text)) and not _FILE_NAME.fullmatch(text)


def _goes_on_drawing(above: Line, line: Line) -> bool:
    """Say whether a line of marks alone, which could be Markdown's, continues a drawing."""
    if not above.body.strip("* "):
        return bool(line.body) and not line.body.strip("* ")
    return line.indent > 0 and bool(line.body) and not line.body.strip("|v^↓↑▼▲ ")


def _may_span_blank(deferred: Deferred) -> bool:
    """A `#` line that already shows as a heading stays one, once a blank line follows it."""
    return not (deferred.is_shown and deferred.lines[0].lstrip().startswith("#"))


def _is_likely_code(parser: BlockParser, line: Line, look: Look) -> bool:
    """Say whether an unclear line is hidden while it waits, as it may well become code."""
    text, is_unfinished = line.body, not parser.line_end
    under_rule = isinstance(parser.leaf, Rule)
    may_start_page = "<!doctype html".startswith(text.lower())
    if may_start_page or look in (Look.CODE, Look.COLUMNS, Look.DIFF_HEADER):
        return True
    if text[0] == "#":
        return under_rule or parser.has_unfenced_code or parser.after_lead_in or text[1:2] != " "
    if text[0].isupper():
        is_unclear = look is Look.LIKE_CODE or (is_unfinished and len(text.split()) <= 3)
        return is_unclear and (under_rule or line.indent > 0 or text.startswith("SELECT"))
    if under_rule or line.indent > 0 or parser.after_lead_in:
        return look is Look.LIKE_CODE or (is_unfinished and bool(_MAY_START_CODE.match(text)))
    if look is Look.LIKE_CODE:
        return is_unfinished and not _ALSO_IN_PROSE.fullmatch(text)
    return is_unfinished and len(text) > 2 and any(w.startswith(text) for w in OPENING_WORDS)


def open_block(parser: BlockParser, line: Line, look: Look) -> None:
    if look in (Look.DIFF, Look.DIFF_HEADER):
        open_diff(parser, line)
        return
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
    if not code.is_drawing:
        for mark in _MULTILINE_MARK.findall(line.body):
            if code.closer in ("", mark):
                code.closer = "" if code.closer else _MULTILINE.get(mark, "")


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
    if look is Look.DIFF or (look is Look.DIFF_HEADER and after_blank):
        return False
    if code.is_drawing:
        return _is_more_drawing(parser, text, look, after_blank=after_blank)
    if not is_deeper:
        return _is_more_code(parser, code, line, look)
    if text[0].isupper() and look is Look.UNKNOWN and not parser.can_judge(text):
        return None
    return not (text[0].isupper() and look is Look.PROSE)


def _is_more_drawing(
    parser: BlockParser, text: str, look: Look, *, after_blank: bool
) -> bool | None:
    if look in (Look.DRAWING, Look.COLUMNS) or (text[0] in "|+" and not after_blank):
        return True
    if look is Look.PROSE and any(map(str.isalpha, text)):
        return False
    return not after_blank if parser.can_judge(text) else None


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
    if not parser.can_judge(text):
        return None
    ends_sentence = len(text) > LOOK_CHARS or _SENTENCE_END.search(text) is not None
    if code.rule:
        return not (look is Look.PROSE and ends_sentence and not text[0].islower())
    is_prose = ends_sentence and (look is Look.PROSE or text[0].isupper())
    return look is Look.LIKE_CODE or not (after_blank or is_prose)
