"""Keeps a display formula in one paragraph, though its lines may look like lists or headings."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ipystream.formats.markdown.block import lists
from ipystream.formats.markdown.block.line import Line
from ipystream.formats.markdown.block.nodes import Paragraph
from ipystream.formats.markdown.maths import ENVIRONMENT
from ipystream.model.patterns import pattern

if TYPE_CHECKING:
    from ipystream.formats.markdown.block.parser import BlockParser

_DOUBLE_DOLLAR = pattern(r"(?<![\\$])\$\$(?!\$)")
_NEVER_TEX = pattern(r"#{1,6}[ \t]|```|~~~")
_PROSE = pattern(r"(?:[-+*] |\d+[.)] )?(?:\*\*|[^\W\d_]{2,}[,:.]?(?: [^\W\d_]|$))")


def track(paragraph: Paragraph, line: str) -> None:
    """Note the formula that `line` opens or closes."""
    line = line.lstrip()
    if "$$" in line:
        paragraph.odd_dollars ^= len(_DOUBLE_DOLLAR.findall(line)) % 2 == 1
    if paragraph.formula_closer:
        if paragraph.formula_closer in line:
            paragraph.formula_closer = ""
    elif line.startswith("$$") and paragraph.odd_dollars:
        # Elsewhere in a line it may as well be a restaurant's price class.
        paragraph.formula_closer = "$$"
    elif line.startswith("\\[") or line.rstrip().endswith("\\["):
        if line.rfind("\\]") < line.rfind("\\["):
            paragraph.formula_closer = "\\]"
    elif environment := ENVIRONMENT.match(line):
        closer = f"\\end{{{environment[1]}}}"
        paragraph.formula_closer = "" if closer in line else closer


def read_inside(parser: BlockParser, paragraph: Paragraph, line: Line) -> bool:
    """Add a line to the open formula, unless it shows that the closer was forgotten."""
    after_blank = paragraph.text(paragraph.last_line) == "\n"
    starts_item = not parser.all_matched and lists.marker(line, chat=True)
    if starts_item or _NEVER_TEX.match(line.body) or (after_blank and _PROSE.match(line.body)):
        paragraph.formula_closer = ""
        if after_blank:
            parser.close_leaf()
        return False
    parser.add_text(line.body + parser.line_end)
    return True
