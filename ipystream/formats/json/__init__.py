"""JSON: indented, coloured and repaired as it arrives."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ipystream.blocks import Block
from ipystream.errors import LimitError
from ipystream.formats.document import Reading, Source, notes_on
from ipystream.formats.json.brackets import Survey
from ipystream.formats.json.drawer import JsonDrawer
from ipystream.formats.json.indent import Indenter
from ipystream.formats.json.listener import Listener
from ipystream.formats.json.parser import JsonParser
from ipystream.formats.json.value import ValueBuilder
from ipystream.frame import Note
from ipystream.options import Options
from ipystream.result import Repair

__all__ = ["JsonFormat", "format_json_safely"]


class JsonFormat:
    """`wary` is for a value amid Markdown: only a clear one counts, and prose is no fault."""

    def __init__(self, options: Options, *, wary: bool = False) -> None:
        self._max_depth = options.max_depth
        self._wary = wary
        self._source = Source()
        self._building = Reading(self._source, ValueBuilder, self._parser)
        self._drawing = Reading(self._source, lambda: JsonDrawer(self._max_depth), self._parser)
        self._values: list[Any] | None = None
        self._blocks: Sequence[Block] | None = None

    def feed(self, text: str) -> None:
        self._source.pieces.append(text)
        self._values = self._blocks = None

    def close(self, *, cut: bool) -> None:
        self._source.closed = True
        self._values = self._blocks = None

    def blocks(self) -> Sequence[Block]:
        if self._blocks is None:
            self._blocks = self._drawing.listener().blocks()
        return self._blocks

    def notes(self) -> Sequence[Note]:
        return notes_on("JSON", self._drawing.parser(), closed=self._source.closed)

    @property
    def found(self) -> bool:
        return self._building.parser().found

    def value(self) -> Any:
        """Return the value so far, or a list if there are several."""
        if self._building.parser().too_deep:
            raise LimitError("the JSON's nesting", "max_depth", self._max_depth)
        if self._values is None:
            self._values = self._building.listener().snapshot()
        if not self._values:
            raise ValueError("the answer holds no JSON" + " yet" * (not self._source.closed))
        return self._values if len(self._values) > 1 else self._values[0]

    def repairs(self) -> list[Repair]:
        return self._building.parser().log.in_order() if self.found else []

    def spans(self) -> list[list[int]]:
        """Return where each value of the finished text starts and ends."""
        return self._building.parser().spans

    def _parser(self, listener: Listener, hindsight: tuple[JsonParser, str] | None) -> JsonParser:
        survey = Survey(hindsight[1]) if hindsight else None
        return JsonParser(listener, self._max_depth, wary=self._wary, survey=survey)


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
        indenter = Indenter(always=True)
        pieces += text[done:start], indenter.feed(text[start:end]), indenter.flush()
        done = end
    formatted = "".join(pieces) + text[done:]
    is_valid = document.found and not document.repairs()
    return formatted.strip() if is_valid else formatted, is_valid
