"""The list of what an answer cites, and the marks in the text that refer to it."""

from __future__ import annotations

from collections.abc import Iterable
from operator import itemgetter

from ipystream.model.blocks import Block, element, leaf
from ipystream.model.errors import LimitError
from ipystream.model.events import Citation
from ipystream.model.frame import PartFrame
from ipystream.model.markup import escape
from ipystream.model.values import shortened
from ipystream.transcript.part import Part

_LONGEST_QUOTE = 300


class Sources:
    """A source that is cited again is listed once, and keeps each of its quotes.

    Those with a mark in the text come first, in the order of their first marks.
    """

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._citations: dict[str, Citation] = {}
        self._items: dict[str, Block] = {}
        self._numbers: dict[str, int] = {}  # of those with a mark
        self._marks: dict[Part, dict[tuple[int, str], None]] = {}  # positions and sources, in order
        self._frame: PartFrame | None = None

    @property
    def citations(self) -> list[Citation]:
        return [self._citations[key] for key in self._numbers | self._items]

    def add(self, citation: Citation, place: tuple[Part, int] | None) -> None:
        """List a source, and mark it at `place`."""
        key = citation.url or citation.title or citation.quote
        if key not in self._citations and len(self._citations) >= self._limit:
            raise LimitError("the number of sources", "max_parts", self._limit)
        known = self._citations.get(key) or Citation(citation.url, speaker=citation.speaker)
        quote = known.quote
        if citation.quote not in quote:
            quote = f"{quote}\n\n{citation.quote}".lstrip()
        merged = Citation(known.url, known.title or citation.title, quote, known.speaker)
        self._citations[key], self._items[key], self._frame = merged, _item(merged), None
        if place:
            part, position = place
            marks = self._marks.setdefault(part, {})
            if (position, key) not in marks:
                marks[position, key] = None
                self._numbers.setdefault(key, len(self._numbers) + 1)
                part.mark(position, self._mark(key))

    def renumber(self, parts: Iterable[Part]) -> set[Part]:
        """Make the marks count up from the top, if any came late. Return the parts that changed."""
        marks = [
            (part, position, key)
            for part in filter(self._marks.__contains__, parts)
            for position, key in sorted(self._marks[part], key=itemgetter(0))
        ]
        keys = list(dict.fromkeys(key for _, _, key in marks))
        if keys == list(self._numbers):
            return set()
        self._numbers, self._frame = {key: number for number, key in enumerate(keys, 1)}, None
        for part in self._marks:
            part.clear_marks()
        for part, position, key in marks:
            part.mark(position, self._mark(key))
        return {part for part, _, _ in marks}

    def frame(self, *, finished: bool) -> PartFrame:
        if self._frame is None or self._frame.finished != finished:
            items = [self._items[key] for key in self._numbers | self._items]
            blocks = [element("<ol>", items, settled=finished)]
            self._frame = PartFrame("sources", blocks, finished=finished, read_text=self._as_text)
        return self._frame

    def _mark(self, key: str) -> str:
        label, url = f"[{self._numbers[key]}]", _link_target(self._citations[key])
        return f'<sup><a href="{escape(url)}">{label}</a></sup>' if url else f"<sup>{label}</sup>"

    def _as_text(self) -> str:
        lines = (" ".join(filter(None, [c.title, c.url])) or c.quote for c in self.citations)
        return "\n".join(f"[{number}] {line}" for number, line in enumerate(lines, 1))


def _link_target(citation: Citation) -> str | None:
    """Return the citation's address, if it is one that may be linked to."""
    url = citation.url or ""
    is_safe = url.lower().startswith(("http://", "https://", "mailto:")) and len(url.split()) == 1
    return url if is_safe else None


def _item(citation: Citation) -> Block:
    name = escape(citation.title or citation.url or "")
    if url := _link_target(citation):
        name = f'<a href="{escape(url)}">{name}</a>'
    elif citation.title and citation.url:
        name += f" ({escape(citation.url)})"
    if quote := escape(shortened(" ".join(citation.quote.split()), _LONGEST_QUOTE)):
        quote = f' <span class="ips-quote">“{quote}”</span>'
    return leaf(f"<li>{name}{quote}</li>")
