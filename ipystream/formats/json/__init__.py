"""JSON: indented, coloured and repaired as it arrives."""

from __future__ import annotations

from bisect import bisect_right
from functools import partial
from typing import Any

from ipystream.formats.document import DocumentFormat, Drawer, StoredReading
from ipystream.formats.indenter import JsonIndenter
from ipystream.formats.json import fallback
from ipystream.formats.json.drawer import JsonDrawer
from ipystream.formats.json.listener import JsonListener, ValueBuilder
from ipystream.formats.json.parser import JsonParser
from ipystream.formats.json.structure import BracketIndex
from ipystream.model.options import Options

__all__ = ["JsonFormat", "format_json_safely"]


class JsonFormat(DocumentFormat[JsonParser, ValueBuilder]):
    name = "JSON"

    def spans(self) -> list[list[int]]:
        """Return where each value of the finished text starts and ends."""
        return self._building.parser().spans

    def parse(self, listener: JsonListener, index: BracketIndex | None = None) -> JsonParser:
        return JsonParser(listener, self._max_depth, embedded=self._embedded, index=index)

    def _reread(self, first: JsonParser, text: str) -> StoredReading[JsonParser]:
        ours = StoredReading(partial(self.parse, index=BracketIndex(text)), text)
        is_short = len(text) <= fallback.MOST_CHARS
        if is_short and (theirs := self._second_readings(ours.parser, text)):
            return StoredReading(partial(self.parse, index=BracketIndex(text, theirs)), text)
        return ours

    def _second_readings(self, ours: JsonParser, text: str) -> dict[int, fallback.Reading]:
        """Ask json-repair about each value of which even hindsight loses a part."""
        spans = ours.spans[: -1 if ours.log.cuts else None]  # it would hide that one was cut
        starts = [start for start, _ in ours.spans]
        lossy = {bisect_right(starts, position) - 1 for position in ours.log.losses}
        spans = [span for number, span in enumerate(spans) if number in lossy]
        if not (ours.found or self._embedded):
            spans = fallback.candidates(text)
        return fallback.read_again(text, spans, self._max_depth)

    def _builder(self) -> ValueBuilder:
        return ValueBuilder()

    def _drawer(self) -> Drawer:
        return JsonDrawer(self._max_depth, self._annotations)

    def _snapshot(self) -> list[Any]:
        return self._building.listener().snapshot()


def format_json_safely(text: str) -> tuple[str, bool]:
    """Return `text` with its JSON indented, and whether it is one valid JSON value.

    Partial and broken JSON is indented too. Only white space changes: nothing is repaired, and
    prose stays as it is.
    """
    if not isinstance(text, str):
        raise TypeError(f"text must be a str, not {type(text).__name__}")
    text = text.removeprefix("\ufeff").replace("\r\n", "\n")
    document = JsonFormat(Options(max_depth=len(text) + 1))
    document.feed(text)
    document.close(cut=False)
    pieces: list[str] = []
    done = 0
    for start, end in document.spans():
        indenter = JsonIndenter(always=True)
        pieces += text[done:start], indenter.feed(text[start:end]), indenter.flush()
        done = end
    formatted = "".join(pieces) + text[done:]
    is_valid = document.found and not document.repairs()
    return formatted.strip() if is_valid else formatted, is_valid
