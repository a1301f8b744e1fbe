"""Keeps JSON's grammar: takes tokens in any order, and reports a well-nested value.

Punctuation is added or dropped wherever the tokens call for it. A value is never made up, and a
key that gets none is reported.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from enum import Enum, auto

from ipystream.formats.json.fallback import Reading
from ipystream.formats.json.listener import JsonListener
from ipystream.formats.json.strings import KEY, PATH_START, first_stray
from ipystream.formats.repairs import RepairLog, quoted
from ipystream.model.json_strings import STRING

CLOSERS = {"{": "}", "[": "]", "(": ")"}


class _After(Enum):
    OPENER = auto()
    COMMA = auto()
    KEY = auto()
    COLON = auto()
    VALUE = auto()


_OPENER, _COMMA, _KEY, _COLON, _VALUE = _After  # plain names are faster, once per token


class Structure:
    """`awaited` holds the closer of each open container. Positions index the whole text."""

    def __init__(self, listener: JsonListener, log: RepairLog) -> None:
        self.awaited: list[str] = []
        self.in_object = False
        self.wants_key = False
        self._listener = listener
        self._log = log
        self._after = _OPENER
        self._comma_at = 0
        self._key = ""
        self._key_at = 0

    @property
    def is_empty(self) -> bool:
        return self._after is _OPENER

    def key(self, name: str, position: int, *, colon: bool) -> None:
        if self._after is _VALUE:
            self._add_comma(position)
        self._key, self._key_at, self.wants_key = name, position, False
        self._after = _COLON if colon else _KEY
        self._listener.key(name)

    def start_value(self, position: int) -> None:
        if self._after is _KEY:
            self._log.guess(position, "added a missing colon")
        elif self._after is _VALUE and self.awaited:
            self._add_comma(position)
        self._after, self.wants_key = _VALUE, self.in_object

    def colon(self, position: int) -> None:
        if self._after is _KEY:
            self._after = _COLON
            self._listener.punctuation(position, ":")
        else:
            self._log.guess(position, "removed a stray colon")

    def comma(self, position: int) -> None:
        if self._after is not _VALUE and not self.drop_key():
            self._log.guess(position, "removed a stray comma")
            return
        self._after, self._comma_at = _COMMA, position

    def open(self, bracket: str, position: int) -> None:
        self.start_value(position)
        self.awaited.append(CLOSERS[bracket])
        self._after = _OPENER
        self.in_object = self.wants_key = bracket == "{"
        self._listener.open("{" if self.in_object else "[", position)

    def close(self) -> None:
        if self._after is _COMMA:
            self._log.fix(self._comma_at, "removed a trailing comma")
            self._listener.repaired_last()
        elif self._after is not _VALUE:
            self.drop_key()
        self._pop()

    def close_before_next(self, position: int) -> None:
        """Close a container that the next item cannot belong to. A comma was the parent's."""
        self._log.guess(position, f"added a missing {self.awaited[-1]}")
        self.drop_key()
        after = _COMMA if self._after is _COMMA else _VALUE
        self._pop()
        if self.awaited:
            self._after = after

    def cut(self, position: int) -> None:
        """Close everything: the value stops here."""
        if self._after in (_KEY, _COLON):
            self._log.cut(self._key_at, f"left out the key {self._key!r}, which has no value")
        self._log.cut(position, f"added {quoted(''.join(reversed(self.awaited)))}")
        self._listener.repaired_last()
        while self.awaited:
            self._pop()

    def drop_key(self) -> bool:
        """Give up on a key that awaits its value, and say whether there was one."""
        if self._after not in (_KEY, _COLON):
            return False
        self._log.lose(self._key_at, f"left out the key {self._key!r}, which has no value")
        self._listener.repaired_last()
        self._after, self.wants_key = _VALUE, True
        return True

    def _add_comma(self, position: int) -> None:
        self._log.guess(position, "added a missing comma")
        self._listener.repaired_last()

    def _pop(self) -> None:
        self.awaited.pop()
        self._after = _VALUE
        self.in_object = self.wants_key = self.awaited[-1:] == ["}"]
        self._listener.close()


_RUN = re.compile(r"[}\])](?:\s*[}\])]){0,40}")
_FOLLOWING = re.compile(rf"""\s*,?\s*(?:(?P<key>{KEY})|(?P<value>["'“\[{{])|(?P<more>[/#]))|\s*,""")
_ITEM = r""""[^"\\\n]*"|'[^'\\\n]*'|[-+.\w]+"""
# A Python set: braces around items that have no keys.
SET = re.compile(rf"\{{\s*(?:{_ITEM})(?:\s*,\s*(?:{_ITEM}))+\s*(?:,\s*)?\}}")
_STRING = re.compile(f"{STRING}?")


class BracketIndex:
    """What only the whole text can tell."""

    def __init__(self, text: str, readings: dict[int, Reading] | None = None) -> None:
        self.readings = readings or {}  # json-repair's, by where they start
        self.unescaped = any(
            first_stray(string) is not None or _is_path_to_a_quote(string)
            for string in _STRING.findall(text)
        )
        outside = _STRING.sub("", text)
        # Positive if closers are missing, and negative if there are too many.
        self.unclosed = sum(map(outside.count, "{[")) - sum(map(outside.count, "}]"))


def _is_path_to_a_quote(string: str) -> bool:
    return bool(PATH_START.match(string, 1) and re.match(r'"[^"\s]*\\"\s*[,}\]]', string))


def resolve_closers(
    awaited: Sequence[str], text: str, start: int, unclosed: int
) -> tuple[int, int, int]:
    """Return how many containers a run of wrong closers ends, how many it has, and where it ends.

    What follows the run says where reading must go on: a key belongs in an object, a value in an
    array, and anything else outside. Of the depths that fit, the nearest to what was written wins.
    """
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
