"""The list of what an answer cites."""

from __future__ import annotations

from collections.abc import Sequence

from ipystream.model.blocks import Block, element, leaf
from ipystream.model.errors import LimitError
from ipystream.model.events import Citation
from ipystream.model.frame import PartFrame
from ipystream.model.markup import escape

_LONGEST_QUOTE = 300


class Sources:
    """A source that is cited again is listed once, and keeps each of its quotes."""

    def __init__(self, limit: int) -> None:
        self.citations: list[Citation] = []
        self._limit = limit
        self._numbers: dict[str, int] = {}
        self._items: list[Block] = []
        self._frame: PartFrame | None = None

    def add(self, citation: Citation) -> int:
        """Return the source's number in the list."""
        key = citation.url or citation.title or citation.quote
        if key not in self._numbers:
            if len(self._numbers) >= self._limit:
                raise LimitError("the number of sources", "max_parts", self._limit)
            self._numbers[key] = len(self._numbers) + 1
            self.citations.append(Citation(citation.url, speaker=citation.speaker))
            self._items.append(Block(""))
        index = self._numbers[key] - 1
        known = self.citations[index]
        quote = known.quote
        if citation.quote not in quote:
            quote = f"{quote}\n\n{citation.quote}".lstrip()
        merged = Citation(known.url, known.title or citation.title, quote, known.speaker)
        self.citations[index], self._items[index] = merged, _item(merged)
        self._frame = None
        return index + 1

    def frames(self, *, finished: bool) -> Sequence[PartFrame]:
        if not self._items:
            return ()
        if self._frame is None or self._frame.finished != finished:
            blocks = [element("<ol>", self._items, settled=finished)]
            self._frame = PartFrame("sources", blocks, finished=finished, read_text=self._as_text)
        return [self._frame]

    def _as_text(self) -> str:
        lines = (" ".join(filter(None, [c.title, c.url])) or c.quote for c in self.citations)
        return "\n".join(f"[{number}] {line}" for number, line in enumerate(lines, 1))


def link_target(citation: Citation) -> str | None:
    """Return the citation's address, if it is one that may be linked to."""
    url = citation.url or ""
    is_safe = url.lower().startswith(("http://", "https://", "mailto:")) and len(url.split()) == 1
    return url if is_safe else None


def _item(citation: Citation) -> Block:
    name = escape(citation.title or citation.url or "")
    if url := link_target(citation):
        name = f'<a href="{escape(url)}">{name}</a>'
    elif citation.title and citation.url:
        name += f" ({escape(citation.url)})"
    quote = " ".join(citation.quote.split())
    if quote:
        quote = escape(quote[:_LONGEST_QUOTE]) + "…" * (len(quote) > _LONGEST_QUOTE)
        quote = f' <span class="ips-quote">“{quote}”</span>'
    return leaf(f"<li>{name}{quote}</li>")
