"""Keeps a display formula in one paragraph, though its lines may look like lists or headings."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from ipystream.formats.markdown.block.nodes import Paragraph
from ipystream.formats.markdown.maths import ENVIRONMENT

if TYPE_CHECKING:
    from ipystream.formats.markdown.block.parser import BlockParser

_DOUBLE_DOLLAR = re.compile(r"(?<![\\$])\$\$(?!\$)")
_NEVER_TEX = re.compile(r"#{1,6}[ \t]|```|~~~")
_PROSE = re.compile(r"(?:[-+*] |\d+[.)] )?(?:\*\*|[^\W\d_]{2,}[,:.]?(?: [^\W\d_]|$))")


def track(paragraph: Paragraph, line: str) -> None:
    """Note the formula that `line` opens or closes."""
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


def goes_on(paragraph: Paragraph, line: str) -> bool:
    """Say whether `line` is more of the open formula, whose closer may have been forgotten."""
    return not (_NEVER_TEX.match(line) or (_after_blank(paragraph) and _PROSE.match(line)))


def give_up(parser: BlockParser, paragraph: Paragraph) -> None:
    paragraph.formula_closer = ""
    if _after_blank(paragraph):
        parser.close_leaf()


def _after_blank(paragraph: Paragraph) -> bool:
    return paragraph.text(paragraph.last_line) == "\n"
