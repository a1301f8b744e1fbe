"""Tells from the start of a line whether data begins there.

Each function returns `None` until it has seen enough, and its answer never changes after that.
"""

from __future__ import annotations

import re
from typing import Literal

from ipystream.formats.opening import LOOK_AHEAD, Confidence, classify_json, classify_xml
from ipystream.model.patterns import pattern

Kind = Literal["markdown", "json", "xml", "html", "csv"]

_PAGE_STARTS = ("<!doctype html", "<html>", "<html ", "<html\n")
# Amid prose, only the usual shapes of data count: a quoted key, or an array laid out in lines.
_JSON_AMID_PROSE = pattern(r"""[\[\s]*\{\s*(?:"[^"\n]*"|'[^'\n]*')\s*:|\[[ \t]*\n\s*["\[\d]""")
_MAY_BE_JSON = pattern(r"""[\[\s]*(?:\{\s*(?:"[^"\n]*"?\s*|'[^'\n]*'?\s*)?)?\Z""")
# And for XML a declaration, or an open element that has a quoted attribute, a child or a sibling.
_XML_AMID_PROSE = pattern(
    r"""<\?xml\s|<(?!(?:input|meta|link|form|button|label|select|video|audio|source)\b)
        [^\W\d][\w:.-]*(?:\s+[\w:.-]+=["']|>(?:[^<\n]*</[\w:.-]+>)?\s*<[^\W\d])""",
    flags=re.VERBOSE,
)
_MAY_BE_XML = pattern(
    r"""<(?:\?x?m?l?|[\w:.-]*(?:\s+[\w:.-]*=?|>\s*<?|>[^<\n]*(?:</?[\w:.-]*(?:>\s*<?)?)?)?)\Z"""
)
_LAID_OUT = pattern(r"(?:[\[{ ]+|<[^<>\n]*> *)\n")
_RECORDS = pattern(r"\[\s*\{")
_LONGEST_IN_SENTENCE = 200


def detect(head: str, *, ended: bool) -> Kind | None:
    """Name the kind of a text from its first visible character on."""
    if not head.startswith(("{", "[", "<")):
        return "markdown" if head or ended else None
    if head[0] != "<":
        return _kind("json", classify_json(head, 0, ended=ended))
    if is_html_page(head):
        return "html"
    if not ended and any(start.startswith(head[:LOOK_AHEAD].lower()) for start in _PAGE_STARTS):
        return None
    return _kind("xml", classify_xml(head, ended=ended))


def detect_amid_prose(head: str, *, ended: bool) -> Kind | None:
    """Name the kind of what starts on a line after some prose."""
    if not head.startswith(("{", "[", "<")):
        return "markdown"
    kind = detect(head, ended=ended)
    if kind not in ("json", "xml"):
        return kind
    usual, partial = (
        (_JSON_AMID_PROSE, _MAY_BE_JSON) if kind == "json" else (_XML_AMID_PROSE, _MAY_BE_XML)
    )
    window = head[:LOOK_AHEAD]
    if usual.match(window):
        return kind
    return None if partial.match(window) and len(window) < LOOK_AHEAD and not ended else "markdown"


def detect_after_colon(head: str, *, ended: bool, as_table: bool) -> Kind | None:
    """The same on the line of the prose, where a short value is a part of the sentence."""
    kind = detect_amid_prose(head, ended=ended)
    if kind not in ("json", "xml"):
        return kind and "markdown"
    line, newline, _ = head[:_LONGEST_IN_SENTENCE].partition("\n")
    is_long = len(line) == _LONGEST_IN_SENTENCE
    if is_long or _LAID_OUT.match(line + newline) or (as_table and _RECORDS.match(line)):
        return kind
    return "markdown" if newline or ended else None


def is_html_page(head: str) -> bool:
    return head[:LOOK_AHEAD].lower().startswith(_PAGE_STARTS)


def _kind(kind: Kind, confidence: Confidence | None) -> Kind | None:
    return None if confidence is None else kind if confidence is Confidence.CLEAR else "markdown"
