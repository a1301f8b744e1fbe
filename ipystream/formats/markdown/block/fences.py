"""The lines inside code blocks, and the two things that models do with `markdown` fences."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from markdown_it.common.utils import unescapeAll

from ipystream.formats.markdown.block.line import Line
from ipystream.formats.markdown.block.nodes import Fence, IndentedCode

if TYPE_CHECKING:
    from ipystream.formats.markdown.block.parser import BlockParser

OPENER = re.compile(r"(`{3,}(?=[^`]*$)|~{3,})[ \t]*([^ \t]*)")
_MARKDOWN = ("markdown", "md")


def open_fence(parser: BlockParser, marker: str, info: str, indent: int) -> None:
    fence = Fence(marker=marker, indent=indent, language=unescapeAll(info))
    is_first = not (parser.blocks_opened or parser.wrapper)
    if parser.chat and is_first and fence.language.lower() in _MARKDOWN:
        parser.wrapper = marker
        return
    # A bare fence ends the wrapper, unless code follows it directly.
    fence.may_end_wrapper = bool(parser.wrapper) and not info and marker.startswith(parser.wrapper)
    parser.open(fence)
    parser.note_direction("code")
    if fence.may_end_wrapper and parser.wrapper != "```":  # chosen to differ from inner fences
        parser.wrapper, parser.leaf = "", None


def read_inside(parser: BlockParser, fence: Fence, line: Line) -> None:
    if fence.may_end_wrapper and not line.body:
        parser.wrapper, parser.leaf = "", None
        return
    fence.may_end_wrapper = False
    if _closes(parser, fence, line):
        parser.close_leaf()
        return
    if line.body:
        fence.after_lead_in = line.body.rstrip(" *").endswith(":")
    line.dedent(fence.indent)
    fence.add(line.rest + parser.line_end)


def read_indented(parser: BlockParser, code: IndentedCode, line: Line) -> bool:
    if line.body and line.indent < 4:
        return False
    line.dedent(4)
    code.blank_lines += line.rest + parser.line_end
    if line.body:
        code.add(code.blank_lines)
        code.blank_lines = ""
    return True


def _closes(parser: BlockParser, fence: Fence, line: Line) -> bool:
    if not line.body.startswith(fence.marker):
        return False
    is_bare = not line.body.rstrip(" \t").strip(fence.marker[0])
    if parser.chat and fence.language.lower() in _MARKDOWN:
        if is_bare and fence.inner_fences:
            fence.inner_fences -= 1
            return False
        # A bare one opens where the text above announces it, and no longer marker was chosen.
        announced = fence.after_lead_in and fence.marker == "```" and fence.count > 1
        if announced if is_bare else OPENER.match(line.body):
            fence.inner_fences += 1
            return False
    return is_bare and (line.indent < 4 or parser.open_tags > 0)
