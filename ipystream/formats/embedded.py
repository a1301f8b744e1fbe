"""Finds the JSON or XML inside a Markdown answer, as the answer grows.

The first fence that is labelled with the language wins. Without one, a clear value or document in
the prose, or in a fence with no label, counts. Fences in other languages are never searched.
"""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Callable
from typing import Any, Literal, Protocol

from ipystream.formats.opening import is_html
from ipystream.model.repair import Repair

Language = Literal["json", "xml"]

_LABELS = {"json": ("json", "jsonc", "json5", "jsonl", "ndjson"), "xml": ("xml",)}
_OPENER = re.compile(
    r"(?P<lead>(?:[ \t>]|(?:[-*+]|\d{1,9}[.)])[ \t])*)(?P<marks>```+|~~~+)[ \t]*(?P<label>\w*)[^`]*"
)
_MAY_BE_FENCE = re.compile(r"[-*+>\d.) \t]*(?:`{0,2}|~{0,2}|(?:```|~~~).*)")
_LONGEST_FENCE_LINE = 500
_LONGEST_SIMPLE_ELEMENT = 2_000
_DOCUMENT = re.compile(
    rf"""(?<![\w`])(?:<\?xml\s|<(?P<name>[^\W\d][\w:.-]{{0,100}})(?P<rest>\s[^<>=]{{1,100}}=[^<>]*)?>
        (?:(?=\s{{0,100}}<[\w!]|[^<]{{0,{_LONGEST_SIMPLE_ELEMENT}}}</(?P=name)>)|(?P<bare>)))""",
    re.VERBOSE,
)


class Document(Protocol):
    """What the JSON and XML formats offer beyond a display."""

    @property
    def found(self) -> bool: ...
    def feed(self, text: str) -> None: ...
    def close(self, *, cut: bool) -> None: ...
    def value(self) -> Any: ...
    def repairs(self) -> list[Repair]: ...


class Excerpt:
    """A document that is fed parts of the answer, and remembers where they came from."""

    def __init__(self, document: Document) -> None:
        self.document = document
        self._size = 0
        self._starts: list[int] = []
        self._shifts: list[int] = []

    def add(self, text: str, position: int) -> None:
        if self._shifts[-1:] != [position - self._size]:
            self._starts.append(self._size)
            self._shifts.append(position - self._size)
        self._size += len(text)
        self.document.feed(text)

    def repairs(self) -> list[Repair]:
        return [
            Repair(each.position + self._shift_at(each.position), each.message)
            for each in self.document.repairs()
        ]

    def _shift_at(self, position: int) -> int:
        return self._shifts[bisect_right(self._starts, position) - 1]


class Finder:
    """Reads each line once. `create(embedded)` makes a document of the language."""

    def __init__(self, language: Language, create: Callable[[bool], Document]) -> None:
        self._language = language
        self._create = create
        self._fenced: Excerpt | None = None
        self._prose = Excerpt(create(True))
        self._prose_started = language == "json"  # whose parser finds its own start
        self._fence: re.Match[str] | None = None
        self._is_done = False
        self._read = 0
        self._mid_line = False

    def excerpt(self, text: Callable[[], str], *, finished: bool) -> Excerpt:
        if not self._is_done:
            self._read_lines(text(), finished)
            if finished:
                self._end()
        return self._fenced or self._prose

    def _read_lines(self, text: str, finished: bool) -> None:
        while self._read < len(text) and not self._is_done:
            start = self._read
            end = text.find("\n", start) + 1 or len(text)
            line = text[start:end]
            may_be_fence = not self._mid_line and len(line) < _LONGEST_FENCE_LINE
            is_whole = finished or line.endswith("\n")
            if may_be_fence and not is_whole and _MAY_BE_FENCE.fullmatch(line):
                return
            if not (may_be_fence and self._is_fence_line(line.rstrip(), start)):
                self._add(line, start, text)
            self._read, self._mid_line = end, not is_whole

    def _is_fence_line(self, line: str, position: int) -> bool:
        fence = self._fence
        if fence is None:
            self._fence = fence = _OPENER.fullmatch(line)
            if fence and fence["label"].lower() in _LABELS[self._language]:
                self._fenced = Excerpt(self._create(False))
            elif fence:
                self._mark_fence(fence, position)
            return fence is not None
        marks = line.lstrip(" \t>")
        if not marks.startswith(fence["marks"]) or marks.strip(marks[0]):
            return False
        self._fence = None
        if self._fenced:
            self._end()
        else:
            self._mark_fence(fence, position)
        return True

    def _mark_fence(self, fence: re.Match[str], position: int) -> None:
        if not fence["label"] and self._prose_started:
            self._prose.add("```\n", position)

    def _add(self, line: str, position: int, text: str) -> None:
        fence = self._fence
        if fence and not self._mid_line:
            lead = line[: len(fence["lead"])]
            margin = len(lead) - len(lead.lstrip(" \t>" if ">" in fence["lead"] else " \t"))
            line, position = line[margin:], position + margin
        if self._fenced:
            self._fenced.add(line, position)
        elif not (fence and fence["label"]):
            self._add_prose(line, position, text)

    def _add_prose(self, line: str, position: int, text: str) -> None:
        if not self._prose_started:
            start = _document_start(text, position, position + len(line))
            if start is None:
                return
            self._prose_started, line, position = True, line[start - position :], start
        self._prose.add(line, position)

    def _end(self) -> None:
        if not self._is_done:
            self._is_done = True
            (self._fenced or self._prose).document.close(cut=False)


def _document_start(text: str, start: int, end: int) -> int | None:
    """Return the first tag in a line that has its closer, a child, or the answer to itself."""
    bracket = text.find("<", start, end)
    while bracket >= 0:
        tag = _DOCUMENT.match(text, bracket)
        if tag and not (tag["name"] and is_html(tag["name"], tag["rest"] or "")):
            stands_alone = bracket == start and text[tag.end() : tag.end() + 1] == "\n"
            if tag["bare"] is None or stands_alone or not text[: min(bracket, 100)].strip():
                return bracket
        bracket = text.find("<", bracket + 1, end)
    return None
