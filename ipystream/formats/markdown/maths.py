"""Where a formula starts and ends, and what only looks like one.

A price or a shell variable is told from a formula by the prose that follows it. That is judged
from the left, so the answer is known a word or two after the dollar, and then never changes.
"""

from __future__ import annotations

import re
from enum import Enum, auto
from typing import NamedTuple

from ipystream.model.patterns import pattern

ENVIRONMENT = pattern(
    r"\\begin\{((?:equation|align|aligned|alignat|alignedat|flalign|gather|gathered|multline|split"
    r"|eqnarray|displaymath|array|[dr]?cases|(?:[pbBvV]|small)?matrix)\*?)\}"
)
_ESCAPE_OR_DOLLARS = pattern(r"\\[\s\S]|\$+|[`\n]")
_ESCAPE_OR_BRACE = pattern(r"\\.|[{}]")
_TEX_SIGN = pattern(r"[\\{=^]|(?<=[A-Za-z])\(")
_FUNCTIONS = "a?(?:sin|cos|tan|cot|sec|csc)h?|log|exp|max|min|mod|lim|gcd|lcm|det|dim|sqrt|xyz|abc"
_PROSE_AHEAD = pattern(
    rf"""
      (?:(?<![-+*/<>])\s\(?|(?<=\d)[/–—-])      # a word that is no operand
      (?!(?:{_FUNCTIONS})\b)[A-Za-z]{{3,}}[\s,.;:!?)*]
    | \s(?:is|to|in|or|of|on|at|if|as|by|it|an)\s
    | [.?]\s | !\s[A-Z] | \*\* | \s\|\s\D*\s\|\s | <br
    | ["“”\u3000-\u9fff\uac00-\ud7af\uff01-\uff1f]
    """,
    flags=re.VERBOSE,
)
_SENTENCE = pattern(r"\b[A-Za-z]{2,} [a-z]{2,} [a-z]{2,} ")
_NEVER_A_START = pattern(r"[)\],;:?%/'\"*]|\.\D|\{[A-Za-z_]\w+[}:]|\s*\|\s")
_CONTINUES_WORD = pattern(r"[0-9{(]|(?!(?:th|st|nd|rd|s)\b)[A-Za-z_]")
_ESCAPED_BRACKETS = pattern(r"\d+(?:[,–-] ?\d+)*|[^\W\d_]{3,}(?:[ ,.'-]+\w+)*")


class Formula(NamedTuple):
    tex: str
    display: bool
    end: int


class Pending(Enum):
    """A formula may have started, but its end is not in sight."""

    UNCLOSED = auto()


def find_formula(text: str, start: int, *, is_open: bool) -> Formula | Pending | None:
    """Return the formula at `start`. `is_open` says that more text may follow."""
    if text.startswith("$", start):
        length = len(text[start : start + 3]) - len(text[start : start + 3].lstrip("$"))
        if length == 1:
            return _single_dollars(text, start, is_open)
        return _double_dollars(text, start) if length == 2 else None
    if text.startswith("\\(", start):
        return _brackets(text, start, "\\)")
    if text.startswith("\\[", start):
        return _brackets(text, start, "\\]")
    if text.startswith("\\boxed{", start):
        return _boxed(text, start)
    return _environment(text, start)


def _single_dollars(text: str, start: int, is_open: bool) -> Formula | Pending | None:
    before = text[start - 1 : start] if start else ""
    if (before.isascii() and before.isalnum()) or _NEVER_A_START.match(text, start + 1):
        return None
    stops = (stop for stop in _ESCAPE_OR_DOLLARS.finditer(text, start + 1) if stop[0][0] != "\\")
    closer = next(stops, None)
    tex = text[start + 1 : closer.start() if closer else len(text)]
    if _is_prose(tex):
        return None
    if closer is None:
        return Pending.UNCLOSED
    end = closer.start() + 1
    if closer[0][0] != "$" or not _is_snug(tex):
        return None
    # In "$4-$9" and "$A/$B", it is the next character that tells.
    if is_open and text[end : end + 2] in ("", "t", "n", "r"):  # or the next two, as in "$n$th"
        return Pending.UNCLOSED
    return None if _CONTINUES_WORD.match(text, end) else Formula(tex, False, end)


def _is_snug(tex: str) -> bool:
    """Say whether dollars sit around `tex` as they do around a formula."""
    if not tex.strip() or tex[0].isspace() != tex[-1].isspace():
        return False
    if tex[0].isspace():
        return "\\" in tex or tex.rstrip()[-1] not in "(/–-+=,;:&"
    return tex[-1] not in "(/–" and not (tex[0].isdigit() and tex[-1] in "-~*")


def _double_dollars(text: str, start: int) -> Formula | Pending | None:
    if _NEVER_A_START.match(text, start + 2):
        return None
    stops = _ESCAPE_OR_DOLLARS.finditer(text, start + 2)
    closer = next((stop for stop in stops if stop[0].startswith(("$$", "`"))), None)
    tex = text[start + 2 : closer.start() if closer else len(text)]
    starts_line = not start or text[start - 1] == "\n"
    if not starts_line and tex[:1].isspace() and _is_prose(tex):
        return None
    if closer is None:
        return Pending.UNCLOSED
    if closer[0] == "`" or not tex.strip(" \t\n-–/,|"):
        return None
    return Formula(tex, True, closer.start() + 2)


def _brackets(text: str, start: int, closer: str) -> Formula | Pending | None:
    opener = text[start : start + 2]
    stops = _ESCAPE_OR_DOLLARS.finditer(text, start + 2)
    stop = next((stop for stop in stops if stop[0] in (opener, closer)), None)
    if stop is None:
        return Pending.UNCLOSED
    tex = text[start + 2 : stop.start()]
    # "\[1\]" and "\[optional\]" are Markdown's own escapes.
    is_escape = closer == "\\]" and _ESCAPED_BRACKETS.fullmatch(tex)
    if stop[0] == opener or is_escape or not tex.strip():
        return None
    return Formula(tex, closer == "\\]", stop.end())


def _boxed(text: str, start: int) -> Formula | Pending | None:
    depth = 0
    for mark in _ESCAPE_OR_BRACE.finditer(text, start):
        depth += (mark[0] == "{") - (mark[0] == "}")
        if mark[0] == "}" and not depth:
            return Formula(text[start : mark.end()], False, mark.end())
    return None if "\n" in text[start:] else Pending.UNCLOSED


def _environment(text: str, start: int) -> Formula | Pending | None:
    opener = ENVIRONMENT.match(text, start)
    if not opener:
        return None
    depth = 0
    for mark in re.compile(rf"\\(begin|end)\{{{re.escape(opener[1])}\}}").finditer(text, start):
        depth += 1 if mark[1] == "begin" else -1
        if not depth:
            return Formula(text[start : mark.end()], True, mark.end())
    return Pending.UNCLOSED


def _is_prose(tex: str) -> bool:
    sign = _TEX_SIGN.search(tex)
    if _PROSE_AHEAD.search(tex, 0, sign.start() if sign else len(tex)):
        return True
    return _SENTENCE.search(tex.partition("\\")[0]) is not None
