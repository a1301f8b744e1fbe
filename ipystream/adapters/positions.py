"""Turns a provider's position of a citation into a distance from the end of the text so far.

Providers count from the start of a part, which is one block of a response's text.
"""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import replace

from ipystream.model.buffer import TextBuffer
from ipystream.model.events import Citation


class Positions:
    def __init__(self) -> None:
        self._text = TextBuffer()
        self._starts: dict[Hashable, int] = {}
        self._seen: set[tuple[Citation, int | None]] = set()
        self._held: list[Citation] = []
        self._held_part: Hashable = None

    def write(self, separator: str, text: str, part: Hashable) -> list[Citation]:
        """Note more text, and return the citations that go before it."""
        due = self.release() if self._held and part != self._held_part else []
        self._starts.setdefault(part, self._text.size + len(separator))
        self._text.append(separator + text)
        return due

    def text(self, part: Hashable = None) -> str:
        """Return the text from the start of the part on."""
        return self._text.read()[self._starts.get(part, self._text.size) :]

    def whole_text(self) -> str:
        return self._text.read()

    def place(self, citation: Citation, end: int | None, part: Hashable) -> list[Citation]:
        """Return the citation with its offset, unless it is a repeat."""
        # Some servers send 0 for a position that they do not know.
        return self._at(
            citation, self._starts[part] + end if end and part in self._starts else None
        )

    def hold(self, citation: Citation, part: Hashable) -> list[Citation]:
        """Keep a citation of a whole part until its end, and return those of the part before."""
        due = self.release() if part != self._held_part else []
        self._held.append(citation)
        self._held_part = part
        return due

    def release(self) -> list[Citation]:
        held, self._held = self._held, []
        return [placed for citation in held for placed in self._at(citation, self._text.size)]

    def _at(self, citation: Citation, position: int | None) -> list[Citation]:
        if (citation, position) in self._seen:
            return []
        self._seen.add((citation, position))
        offset = None if position is None else max(0, self._text.size - position)
        return [replace(citation, offset=offset)]
