"""Diffs and SEARCH/REPLACE blocks that have no fence. `looks.py` knows their first lines."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ipystream.formats.markdown.block.line import Line
from ipystream.formats.markdown.block.looks import (
    CONFLICT_START,
    DIFF_SIGNS,
    DIFF_START,
    EDIT_END,
    EDIT_START,
    Deferred,
    Look,
    look_of,
)
from ipystream.formats.markdown.block.nodes import Diff
from ipystream.model.patterns import pattern

if TYPE_CHECKING:
    from ipystream.formats.markdown.block.parser import BlockParser

_HUNK = pattern(r"@@ -\d+(?:,(\d{1,9}))? \+\d+(?:,(\d{1,9}))? @@")
_PATCH_END = pattern(r"\*\*\* End Patch")
_HEADER = pattern(
    r"diff -|index [\da-f]+\.\.|(?:new|deleted|old) (?:file )?mode \d|(?:rename|copy) (?:from|to) ",
    r"(?:dis)?similarity index \d|Binary files .* differ",
)
_BULLET_OR_RULE = pattern(r"- \S|-+\s*$")
_MOST_BLANK_LINES = 20


def open_diff(parser: BlockParser, line: Line) -> None:
    diff = Diff(marker="", indent=line.indent, language="diff")
    if CONFLICT_START.match(line.body):
        diff.closer = EDIT_END
    elif line.body.startswith("*"):
        diff.closer = _PATCH_END
    parser.open(diff)
    parser.note_direction("code")
    _add(parser, diff, line)


def read_inside(parser: BlockParser, diff: Diff, line: Line, look: Look | None) -> bool:
    """Give a line to the open diff if it belongs there. `look` is the verdict on a deferred one."""
    if not parser.all_matched:
        look = Look.PROSE
    elif diff.closer:
        look = Look.CODE
    elif look is None:
        look = _judge(parser, diff, line, after_blank=False)
        if look is None:
            parser.deferred = Deferred((line.source,))
            return True
    if look is Look.PROSE:
        parser.close_leaf()
        return False
    _add(parser, diff, line)
    if diff.closer and parser.line_end and diff.closer.match(line.body):
        parser.close_leaf()
    return True


def verdict(parser: BlockParser, diff: Diff, deferred: Deferred, line: Line) -> Look | None:
    """Say whether the blank lines above this one are a part of the diff."""
    if len(deferred.lines) > _MOST_BLANK_LINES:
        return Look.PROSE
    return _judge(parser, diff, line, after_blank=True)


def _judge(parser: BlockParser, diff: Diff, line: Line, *, after_blank: bool) -> Look | None:
    """Models miscount a hunk's lines, so the count settles only what is otherwise unclear."""
    text = " " + line.body if line.indent > diff.indent else line.body
    if line.body and text.startswith(DIFF_SIGNS) and (diff.lines_due > 0 or not after_blank):
        return Look.CODE
    if not (line.body and parser.can_judge(text)):
        return None
    look = look_of(text.lstrip())
    if look is Look.DIFF_HEADER or _HEADER.match(text):
        belongs = True
    elif text.startswith(DIFF_SIGNS):
        belongs = not (_BULLET_OR_RULE.match(text) or EDIT_START.match(text))
    else:  # a line of context may have lost its space
        is_due = diff.lines_due > 0 and look is not Look.PROSE
        is_code = is_due or look in (Look.CODE, Look.LIKE_CODE)
        belongs = is_code and not (after_blank or DIFF_START.match(text))
    return Look.CODE if belongs else Look.PROSE


def _add(parser: BlockParser, diff: Diff, line: Line) -> None:
    line.dedent(diff.indent)
    diff.add(parser.locate(line.rest + parser.line_end))
    if hunk := _HUNK.match(line.rest):
        diff.lines_due = int(hunk[1] or 1) + int(hunk[2] or 1)
    else:
        diff.lines_due -= 1 if line.rest.startswith(("+", "-")) else 2
