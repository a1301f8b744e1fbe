"""Decides what a run of closing brackets closes, when the first is of the wrong kind.

What follows the run says where reading must go on: a key belongs in an object, a value in an
array, and anything else outside. Of the depths that fit, the nearest to what was written wins.
"""

from __future__ import annotations

import re
from collections.abc import Sequence

from ipystream.formats.json import escapes
from ipystream.formats.json.fallback import Reading
from ipystream.formats.json.strings import KEY

_RUN = re.compile(r"[}\])](?:\s*[}\])]){0,40}")
_FOLLOWING = re.compile(rf"""\s*,?\s*(?:(?P<key>{KEY})|(?P<value>["'“\[{{])|(?P<more>[/#]))|\s*,""")
_ITEM = r""""[^"\\\n]*"|'[^'\\\n]*'|[-+.\w]+"""
# A Python set: braces around items that have no keys.
SET = re.compile(rf"\{{\s*(?:{_ITEM})(?:\s*,\s*(?:{_ITEM}))+\s*(?:,\s*)?\}}")
_STRING = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"?', re.DOTALL)


class BracketIndex:
    """What only the whole text can tell."""

    def __init__(self, text: str, readings: dict[int, Reading] | None = None) -> None:
        self.readings = readings or {}  # json-repair's, by where they start
        self.unescaped = any(
            escapes.first_stray(string) is not None or _is_path_to_a_quote(string)
            for string in _STRING.findall(text)
        )
        outside = _STRING.sub("", text)
        # Positive if closers are missing, and negative if there are too many.
        self.unclosed = sum(map(outside.count, "{[")) - sum(map(outside.count, "}]"))


def _is_path_to_a_quote(string: str) -> bool:
    return bool(escapes.PATH_START.match(string, 1) and re.match(r'"[^"\s]*\\"\s*[,}\]]', string))


def resolve(awaited: Sequence[str], text: str, start: int, unclosed: int) -> tuple[int, int, int]:
    """Return how many containers close, how many brackets were written, and where they end."""
    run = _RUN.match(text, start)
    end = run.end() if run else start
    written = "".join(text[start:end].split())
    following = _FOLLOWING.match(text, end)
    count = min(len(written), len(awaited))
    if following is None:
        return len(awaited), len(written), end
    if following.lastgroup in (None, "more"):
        return count, len(written), end

    def fits(closed: int) -> bool:
        is_object = closed < len(awaited) and awaited[-closed - 1] == "}"
        return is_object == (following.lastgroup == "key")

    is_swap = sorted(written) == sorted(awaited[-len(written) :])
    target = len(written) if is_swap else len(written) + max(-1, min(unclosed, 1))
    options = filter(fits, range(min(count + 2, len(awaited)), -1, -1))
    return min(options, key=lambda closed: abs(closed - target), default=count), len(written), end
