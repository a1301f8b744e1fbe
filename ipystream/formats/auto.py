"""`format="auto"` and `"table"`: gives each stretch of an answer to the format that suits it.

An answer that starts as JSON or XML is that to its end. Any other is Markdown, except where data
starts a line or follows a colon. Only the start of such data is held back, until its kind is clear.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from ipystream.formats.base import Format
from ipystream.formats.detect import Kind, detect, detect_after_colon, detect_amid_prose
from ipystream.formats.schema import wants_table
from ipystream.formats.structured import data_format
from ipystream.model.annotations import Annotations
from ipystream.model.blocks import Block
from ipystream.model.frame import Note
from ipystream.model.options import Options
from ipystream.model.patterns import pattern

if TYPE_CHECKING:
    from ipystream.formats.extents import Extent

_HEAD_CHARS = 4_000  # more than any detector reads
_MOST_DETAILS = 40
_PLACE_FOR_DATA = pattern(r"\n| (?=[{\[<])")
_PLACE_IN_PROSE = pattern(r"[\n ](?=[{\[<])")
_LEAD_IN = pattern(r"[^\W\d][^`|$\[{<\n]{0,200}: ")  # plain words, in no list or code span


class Segment(NamedTuple):
    kind: Kind
    format: Format
    position: int


class AutoFormat:
    """With `only`, the whole answer is of that kind."""

    def __init__(
        self, options: Options, annotations: Annotations, only: Kind | None = None
    ) -> None:
        self._annotations = annotations
        self.segments: list[Segment] = []
        self.is_cut = False
        self._options = options
        self._as_table = wants_table(options) and not only
        self._extent: Extent | None = None  # the last segment's, if another may follow it
        self._held = ""
        self._position = 0  # of what is held
        self._lead: list[str] = []  # white space before the first segment
        self._at_line_start = True
        self._line = ""  # the start of the last line that was given
        self._drawn = 0  # how many finished segments the next two hold
        self._blocks: list[Block] = []
        self._notes: dict[str, Note] = {}
        if only:
            self.segments.append(Segment(only, self._create(only), 0))

    def feed(self, text: str) -> None:
        if self.segments and self._extent is None:
            self.segments[-1].format.feed(text)
        else:
            self._route(self._held + text, ended=False)

    def close(self, *, cut: bool) -> None:
        self.is_cut = cut
        self._route(self._held, ended=True)
        self.segments[-1].format.close(cut=cut)

    def blocks(self) -> Sequence[Block]:
        self._draw_finished()
        last = self.segments[-1].format.blocks() if self.segments else ()
        return [*self._blocks, *last] if self._blocks else last

    def notes(self) -> Sequence[Note]:
        self._draw_finished()
        last = self.segments[-1].format.notes() if self.segments else ()
        return list(_merged(self._notes, last).values())

    def _draw_finished(self) -> None:
        for segment in self.segments[self._drawn : -1]:
            self._blocks += segment.format.blocks()
            self._notes = _merged(self._notes, segment.format.notes())
            self._drawn += 1

    def _route(self, text: str, *, ended: bool) -> None:
        if not self.segments:
            text = self._start(text, ended=ended)
        start = 0
        while self.segments and start < len(text):
            if self._may_start_data(text[start]) and not self._choose(text, start, ended):
                break
            is_prose = self.segments[-1].kind == "markdown" and not self._as_table
            places = _PLACE_IN_PROSE if is_prose else _PLACE_FOR_DATA
            place = places.search(text, start) if self._extent else None
            end = place.end() if place else len(text)
            self._give(text[start:end])
            start = end
        self._held = text[start:]

    def _start(self, text: str, *, ended: bool) -> str:
        """Start the first segment once its kind is clear, and return the text not yet given."""
        head = text.lstrip()
        self._lead.append(text[: len(text) - len(head)])
        kind = detect(head[:_HEAD_CHARS], ended=ended)
        if kind == "markdown":
            kind = self._csv_or_markdown(head, ended=ended)
        if kind:
            self._begin(kind, may_end=kind not in ("json", "xml"))
            self._give("".join(self._lead))
            self._at_line_start, self._line = False, ""
        return head

    def _may_start_data(self, first: str) -> bool:
        if self._extent is None or self._at_line_start:
            return self._extent is not None
        is_prose = self.segments[-1].kind == "markdown"
        return is_prose and first in "{[<" and bool(_LEAD_IN.fullmatch(self._line))

    def _choose(self, text: str, start: int, ended: bool) -> bool:
        """Give the text at `start` a segment, or return false if that must wait."""
        current, first = self.segments[-1].kind, text[start]
        if current == "markdown" and not (first in "{[<" or self._as_table):
            return True
        if first == "\n" or self._extent is None:
            return True
        head = text[start : start + _HEAD_CHARS]
        if not self._extent.may_end(first):
            return True
        if self._at_line_start:
            kind = detect_amid_prose(head, ended=ended)
        else:
            kind = detect_after_colon(head, ended=ended, as_table=self._as_table)
        if current == "xml" and first == "<" and kind != "html" and kind:
            kind = "xml"  # the root after a declaration, or another root
        if kind == "markdown" and self._at_line_start:
            kind = self._csv_or_markdown(head, ended=ended)
        if kind and kind != current:
            self.segments[-1].format.close(cut=False)
            self._begin(kind, may_end=True)
        return kind is not None

    def _csv_or_markdown(self, head: str, *, ended: bool) -> Kind | None:
        if not self._as_table:
            return "markdown"
        from ipystream.formats.table.lines import starts_csv

        is_csv = starts_csv(head, ended=ended, is_first=not self.segments, above=self._line)
        return None if is_csv is None else "csv" if is_csv else "markdown"

    def _give(self, text: str) -> None:
        self.segments[-1].format.feed(text)
        if self._extent:
            self._extent.add(text)
            start = text.rfind("\n", 0, -1) + 1
            earlier = "" if start or self._at_line_start else self._line
            self._line = (earlier + text[start:])[:_HEAD_CHARS]
        self._position += len(text)
        self._at_line_start = text.endswith("\n")

    def _begin(self, kind: Kind, *, may_end: bool) -> None:
        format_ = self._create(kind)
        self.segments.append(Segment(kind, format_, self._position))
        self._extent = None
        if may_end and kind != "csv":  # which hands on the prose after it by itself
            from ipystream.formats import extents
            from ipystream.formats.markdown import MarkdownFormat

            if isinstance(format_, MarkdownFormat):
                self._extent = extents.MarkdownExtent(format_)
            elif kind == "html":
                self._extent = extents.HtmlPageExtent()
            else:
                self._extent = extents.DocumentExtent(kind, self._options)

    def _create(self, kind: Kind) -> Format:
        options, annotations = self._options, self._annotations.at(self._position)
        if kind in ("json", "xml"):
            return data_format(kind, options, annotations)
        if kind == "html":
            from ipystream.formats.markdown.drawing.fence import CodeFormat

            return CodeFormat("html", options, annotations)
        from ipystream.formats.markdown import MarkdownFormat

        if kind == "csv":
            from ipystream.formats.table.csv import CsvFormat

            return CsvFormat(options, prose=MarkdownFormat(options))
        return MarkdownFormat(options, annotations)


def _merged(notes: dict[str, Note], more: Sequence[Note]) -> dict[str, Note]:
    """Return one note for each label, however many segments give it."""
    notes = dict(notes)
    for note in more:
        earlier = notes[note.label].details if note.label in notes else ()
        details = list(dict.fromkeys([*earlier, *note.details]))
        notes[note.label] = note._replace(details=details[:_MOST_DETAILS]) if earlier else note
    return notes
