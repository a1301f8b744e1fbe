"""`format="auto"`: holds the first few characters, then hands everything to one format."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from ipystream.formats.base import Format
from ipystream.model.blocks import Block
from ipystream.model.frame import Note
from ipystream.model.options import FormatName


def detect(head: str, *, ended: bool) -> FormatName | None:
    """Name the format of a text from its first visible character on, or ask for more."""
    if not head.startswith(("{", "[", "<")):
        return "markdown" if head or ended else None

    from ipystream.formats.opening import Confidence, classify_json, classify_xml

    is_tag = head[0] == "<"
    confidence = classify_xml(head, ended=ended) if is_tag else classify_json(head, 0, ended=ended)
    if confidence is Confidence.CLEAR:
        return "xml" if is_tag else "json"
    return None if confidence is None else "markdown"


class AutoFormat:
    """Shows nothing until it has decided. `chosen` is the format from then on."""

    def __init__(self, create: Callable[[FormatName], Format]) -> None:
        self.chosen: Format | None = None
        self._create = create
        self._held: list[str] = []
        self._head = ""

    def feed(self, text: str) -> None:
        if self.chosen is not None:
            self.chosen.feed(text)
            return
        self._held.append(text)
        self._head = (self._head + text).lstrip()
        self._choose(ended=False)

    def close(self, *, cut: bool) -> None:
        if self.chosen is None:
            self._choose(ended=True)
        if self.chosen is not None:
            self.chosen.close(cut=cut)

    def blocks(self) -> Sequence[Block]:
        return () if self.chosen is None else self.chosen.blocks()

    def notes(self) -> Sequence[Note]:
        return () if self.chosen is None else self.chosen.notes()

    def _choose(self, *, ended: bool) -> None:
        if name := detect(self._head, ended=ended):
            self.chosen = self._create(name)
            self.chosen.feed("".join(self._held))
            self._held, self._head = [], ""
