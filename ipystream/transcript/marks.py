"""Where a citation's mark may stand in an answer, and what is written there.

A mark is Markdown that is drawn with the text. So it goes only where nothing is open that would
show it as typed, or that it would break: never into code, a formula, a link, a tag or data.
"""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Iterable

from ipystream.model.markup import escape
from ipystream.model.options import FormatName
from ipystream.model.patterns import pattern

_BLOCK_EDGE = pattern(
    r"^[ \t>]*(?:[-*+] +|\d+[.)] +)?(```+|~~~+|\$\$ *$|\\[][] *$)(.*)\n", flags=re.M
)
_CLOSERS = {"\\[": "\\]"}
# What is complete on a line. A dollar sign before a digit, or with space around it, is a price.
_CLOSED = pattern(r"(`+).*?\1|\\\(.*?\\\)|\\\[.*?\\\]|\$\$?[^\s$][^$]*\$\$?|\$+(?=[\d\s.,)])|\\.")
_BRACKETS = pattern(r"\[[^][]*\](?:\([^()]*\)|(?!\())|<[^<>]*>")
_OPEN = pattern(r"[`$\\[{]|<[\w/]|https?://\S*$|\|\s*$")
_NOT_PROSE = pattern(r'(?: {4}|\t)(?!\s*(?:[-*+]|\d+[.)]) )|\s*"[^"]*":|\W*$|[\s>]*~~~')


def mark_for(number: int, url: str | None) -> str:
    """Return the mark as Markdown. Plain brackets could be read as a link's reference."""
    label = f"&#91;{number}&#93;"
    if url:
        label = f'<a href="{escape(url).replace("|", "%7C")}">{label}</a>'
    return f"<sup>{label}</sup>"


def with_marks(text: str, marks: Iterable[tuple[int, str]]) -> str:
    pieces: list[str] = []
    done = 0
    for position, mark in sorted(marks, key=lambda each: each[0]):
        pieces += text[done:position], mark
        done = position
    return "".join(pieces) + text[done:]


class MarkPlaces:
    """Finds places in one growing text. It reads each line once."""

    def __init__(self, format_name: FormatName) -> None:
        self._format_name = format_name
        self._read = 0
        self._edges: list[int] = []  # where fences and displayed formulas open and close, in turn
        self._closer = ""

    def at(self, text: str, position: int) -> int | None:
        """Return the place for a mark after `text[:position]`, if there can be one."""
        while position and text[position - 1].isspace():
            position -= 1
        if not self._is_markdown(text) or self._is_in_block(text, position):
            return None
        line = text[text.rfind("\n", 0, position) + 1 : position]
        rest = _BRACKETS.sub("", _CLOSED.sub(_keep_openers, line))
        return None if _NOT_PROSE.match(line) or _OPEN.search(rest) else position

    def at_line_end(self, text: str, position: int) -> int | None:
        """Return the next best place, for a mark that fell inside something."""
        end = text.find("\n", position)
        line_end = len(text) if end < 0 else end
        return self.at(text, position + len(text[position:line_end].rstrip(" |")))

    def _is_markdown(self, text: str) -> bool:
        if self._format_name != "auto":
            return self._format_name == "markdown"
        from ipystream.formats.detect import detect

        return detect(text[:500].lstrip(), ended=True) == "markdown"

    def _is_in_block(self, text: str, position: int) -> bool:
        for edge in _BLOCK_EDGE.finditer(text, self._read):
            marks, info = edge[1].strip(), edge[2].strip()
            if not self._closer and "`" not in info:
                self._closer = _CLOSERS.get(marks, marks)
                self._edges.append(edge.start())
            elif self._closer and marks.startswith(self._closer) and not info:
                self._closer = ""
                self._edges.append(edge.end() - 1)
        self._read = text.rfind("\n", self._read) + 1 or self._read
        return bisect_left(self._edges, position) % 2 == 1


def _keep_openers(closed: re.Match[str]) -> str:
    return closed[0] if closed[0] in ("\\(", "\\[") else ""
