"""Reads what stands in JSON without quotes: numbers, literals, and the words models leave bare."""

from __future__ import annotations

import math
import re
from decimal import Decimal

NUMBER = r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?"
LITERALS: dict[str, object] = {"true": True, "false": False, "null": None}

_NUMBER = re.compile(NUMBER)
_SPELLINGS = {"true": "true", "false": "false", "null": "null", "none": "null", "undefined": "null"}
_NOT_FINITE = {"NaN": math.nan, "Infinity": math.inf, "-Infinity": -math.inf}
_LOOSE_NUMBER = re.compile(
    r"[-+]?(?:(?:0|[1-9](?:_?[0-9])*)(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
)
_HEXADECIMAL = re.compile(r"-?0[xX][0-9a-fA-F]{1,64}")

# A bare value runs to the next punctuation, comment or member, and keeps its parentheses whole.
_VALUE = re.compile(
    r"""(?:\([^()\n]{0,200}\)|[^\s,;\[\]{}"“)`]
        |[^\S\n]+(?=[^\s\#])(?!//|/\*|["'\w$-]{1,80}:\s))+""",
    re.VERBOSE,
)
_KEY = re.compile(r"""[^\n:=,\[\]{}"“`]+""")
# In an object no bare number can follow a comma, so 1,200 and 19,99 € are each one value.
WITH_COMMA = re.compile(
    r"""[-$€£]?[0-9.]{1,40}(?:,[0-9][0-9.]{0,40}){1,20}[^\n,:{}\[\]"'/]{0,20}(?=[,}\n])"""
)
_FIRST_WORD = re.compile(r"[-+.\w]+")


def number(written: str) -> int | float | Decimal:
    """Return a valid JSON number as `json.loads` does, where that can."""
    if not written.lstrip("-").isdigit():
        return float(written)
    try:
        return int(written)
    except ValueError:  # past Python's digit limit, where conversion takes quadratic time
        return Decimal(written)


def scalar(word: str) -> tuple[object, str] | None:
    """Return the number or literal that a word means, and how JSON writes it."""
    if _NUMBER.fullmatch(word):
        return number(word), word
    if literal := _SPELLINGS.get(word.lower()):
        return LITERALS[literal], literal
    if word in _NOT_FINITE:
        return _NOT_FINITE[word], word
    if _LOOSE_NUMBER.fullmatch(word):
        return number(word.replace("_", "").lstrip("+")), word
    return (int(word, 16), word) if _HEXADECIMAL.fullmatch(word) else None


def describe(value: object, written: str) -> str:
    return written if written in LITERALS else f"the number {str(value)[:40]}"


def is_valid(word: str) -> bool:
    return word in LITERALS or bool(_NUMBER.fullmatch(word))


def is_half_scalar(word: str) -> bool:
    """Say whether a word is the start of a number or a literal, and not yet one itself."""
    if is_valid(word):
        return False
    literals = (*LITERALS, "True", "False", "None")
    starts_literal = any(literal.startswith(word) and literal != word for literal in literals)
    return starts_literal or bool(_NUMBER.fullmatch(word + "0"))


def bare_key(text: str, start: int) -> str:
    match = _KEY.match(text, start)
    return match[0] if match else ""


def bare_value(text: str, start: int, *, in_object: bool) -> str:
    """Return the value that starts here. It is empty if the character can start none."""
    if in_object and (grouped := WITH_COMMA.match(text, start)):
        return grouped[0]
    first = _FIRST_WORD.match(text, start)
    if first and scalar(first[0]) and _ends_scalar(text, first.end(), in_object):
        return first[0]
    match = _VALUE.match(text, start)
    return match[0] if match else ""


def _ends_scalar(text: str, end: int, in_object: bool) -> bool:
    """Tell `[1 2]` and `1// note`, where the number is whole, from `5 kg` and `1/2`."""
    following = text[end : end + 40]
    if following.startswith(("//", "/*", "#", "，", "\\n")):
        return True
    rest = following.lstrip()
    second = _FIRST_WORD.match(rest)
    if not (second and following[0].isspace()):
        return False
    return rest.startswith(":", second.end()) if in_object else bool(scalar(second[0]))
