"""The one decision about what each span of an answer is. The page and the data both come from it.

An answer that starts as JSON or XML is that to its end. Any other is Markdown, except where data
starts a line or follows a colon. Only the start of such data is held back, until its kind is clear.
Inside Markdown, the block parser that draws the code and the tables also finds them.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import chain
from typing import TYPE_CHECKING, Any

from ipystream.formats import Format
from ipystream.formats.detect import (
    Extent,
    Unfinished,
    detect,
    detect_after_colon,
    detect_amid_prose,
)
from ipystream.formats.document import Backlog
from ipystream.formats.fences import (
    TABLES,
    NodeReader,
    content_in,
    data_format,
    head_of,
    shows_as_data,
)
from ipystream.formats.repairs import capped, mark
from ipystream.formats.schema import wants_table
from ipystream.model.annotations import UNANNOTATED, Annotations, Repair, located
from ipystream.model.blocks import Block, leaf
from ipystream.model.buffer import TextBuffer
from ipystream.model.frame import Note
from ipystream.model.markup import escape
from ipystream.model.options import Options
from ipystream.model.patterns import pattern
from ipystream.model.values import shortened

if TYPE_CHECKING:
    from ipystream.formats.markdown.block.nodes import Leaf

# The formats that leave nothing to detect. As data, plain text is read like Markdown.
_FIXED_KINDS = {"json": "json", "xml": "xml", "markdown": "markdown", "text": "markdown"}
_HEAD_CHARS = 4_000  # more than any detector reads
_MOST_DETAILS = 40
_LONGEST_FOOTNOTE = 400
_PLACE_FOR_DATA = pattern(r"\n| (?=[{\[<])")
_PLACE_IN_PROSE = pattern(r"[\n ](?=[{\[<])")
_LEAD_IN = pattern(r"[^\W\d][^`|$\[{<\n]{0,200}: ")  # plain words, in no list or code span


class Segment:
    """A span of the answer, its kind, and the format that reads it.

    The kind is "markdown", "html", "code", or one that `data_format` takes.
    """

    node: Leaf | None = None
    label = ""  # of a fence or a diff
    is_fenced = False

    def __init__(self, kind: str, start: int, format: Format | None) -> None:
        self.kind = kind
        self.start = self.end = start
        self.inner: list[NodeSegment] = []
        self._format = format

    def read(self) -> Any:
        """Return the format, which has been fed the span."""
        return self._format

    def locate(self, index: int) -> int:
        """Return the place in the answer of a character that the format was fed."""
        return self.start + index


class NodeSegment(Segment):
    """Code or a table inside Markdown. It spans the content, without any fence."""

    node: Leaf

    def __init__(self, node: Leaf, parent: Segment, options: Options, *, settled: bool) -> None:
        super().__init__("", parent.start, None)
        self.continuation: tuple[str, bool] = "", False
        """The text after a table, and whether that is cut."""
        self._offset, self._links = parent.start, parent.read().links
        self._options = options
        self._reader: NodeReader | None = None
        self.update(node, settled=settled)

    def update(self, node: Leaf, *, settled: bool) -> None:
        self.node, self.is_settled = node, settled
        self.kind = content_in(node, self._options, ended=settled)
        self.label = getattr(node, "language", "")
        self.is_fenced = bool(getattr(node, "marker", ""))
        first = head_of(node)[:1] or node.items or node.extra or [located("", node.offset)]
        last = (node.extra or node.items or first)[-1]
        self.start = self._offset + first[0].offset
        self.end = self._offset + last.offset + len(last)

    def read(self) -> Any:
        if self._reader is None or self._reader.kind != self.kind:
            drawn = None if self.continuation[0] else NodeReader.drawn.get(self.node)
            self._reader = drawn or NodeReader(self.kind, self._options, UNANNOTATED)
            self._reader.links = self._links
        text, cut = self.continuation
        more = [located(text, self.end - self._offset)] if text else []
        return self._reader.read(self.node, settled=self.is_settled, more=more, cut=cut)

    def locate(self, index: int) -> int:
        assert self._reader
        return self._offset + self._reader.annotations.locate(index)


class Segmenter:
    """The format of a whole answer. It gives each span to the format that suits it.

    `gives_rows` says that `Result.rows` reads this text, so the page names what they leave out.
    """

    _current: Segment  # there is none until the first segment has begun

    def __init__(
        self, options: Options, annotations: Annotations = UNANNOTATED, *, gives_rows: bool = True
    ) -> None:
        self.options = options
        self.text = TextBuffer()
        self.segments: list[Segment] = []
        self.cut: bool | None = None  # None until the text has ended
        self._gives_rows = gives_rows
        self._annotations = annotations
        self._as_table = wants_table(options)
        self._whole: Format | None = None  # the format that takes all the rest
        self._table: Segment | None = None  # the one whose rows may go on after prose
        self._extent: Extent | None = None  # finds the end of the current segment
        self._held = Backlog()
        self._position = 0  # of what is held
        self._wrapper = ""  # the marker of a `markdown` fence that data has interrupted
        self._links: dict[str, dict[str, str]] = {}  # for the tables, on a second reading
        self._at_line_start = True
        self._line = ""  # the start of the last line that a segment was fed
        self._drawn = 0  # how many finished segments `_blocks` and `_notes` are for
        self._blocks: list[Block] = []
        self._notes: dict[str, Note] = {}
        if kind := _FIXED_KINDS.get(options.format):
            self._begin(kind, is_whole=True)

    def feed(self, text: str) -> None:
        self.text.append(text)
        if self._whole:
            self._whole.feed(text)
        elif self._held.add(text):
            self._route()

    def close(self, *, cut: bool) -> None:
        if self.cut is not None:
            return
        self.cut = cut
        self._route()
        self._end_table()
        self._current.read().close(cut=cut)
        self._resolve_links()

    def blocks(self) -> Sequence[Block]:
        if self._whole and self.segments[0].kind != "markdown":
            return self._whole.blocks()
        left_out = self._left_out() if self._gives_rows and self.cut is not None else []
        if left_out and self._as_table:
            return self._with_marks(left_out)
        live = [segment.read().blocks() for segment in self._live()]
        return list(chain(self._blocks, *live, [_footnote(left_out)] if left_out else ()))

    def notes(self) -> Sequence[Note]:
        live = self._live()
        if self.cut is not None:
            trees = (each for each in self.spans() if each.kind in ("json", "xml"))
            live += [
                each
                for each in trees
                if each.node and shows_as_data(each.node, each.kind, self.options)
            ]
        notes = self._notes
        for segment in live:
            notes = _merged(notes, segment.read().notes())
        return list(notes.values())

    def spans(self) -> list[Segment]:
        """Return every span but the prose, in order."""
        spans: list[Segment] = []
        for segment in self.segments:
            if segment.kind == "markdown":
                self._find_inner(segment)
                spans += (each for each in segment.inner if not _is_lone_closer(each.node))
            else:
                spans.append(segment)
        if self._whole:
            self.segments[0].end = self.text.size
        return spans

    def _find_inner(self, segment: Segment) -> None:
        """Bring a Markdown segment's list of code and tables up to date."""
        inner, has_ended = segment.inner, self.cut is not None or segment is not self._current
        unsettled = {}
        while inner and not inner[-1].is_settled:
            last = inner.pop()
            unsettled[last.node.key] = last
        known = len(inner)
        for node in segment.read().code_and_tables(known):
            settled = has_ended or not node.tentative
            if found := unsettled.get(node.key):
                found.update(node, settled=settled)
            inner.append(found or NodeSegment(node, segment, self.options, settled=settled))

    def _live(self) -> list[Segment]:
        """Keep what finished segments have drawn, and return the others."""
        while self._drawn < len(self.segments):
            segment = self.segments[self._drawn]
            if segment is self._current or segment is self._table:
                break
            self._blocks += segment.read().blocks()
            self._notes = _merged(self._notes, segment.read().notes())
            self._drawn += 1
        return self.segments[self._drawn :]

    def _left_out(self) -> list[Repair]:
        """Return what the finished rows leave out, except what a table has marked already."""
        kinds = [each.kind for each in self.spans() if each.kind in ("json", *TABLES)]
        if not kinds or (kinds == ["json"] and not self._as_table):
            return []
        from ipystream.formats.data import Data

        return Data(self).unmarked_repairs()

    def _with_marks(self, left_out: list[Repair]) -> list[Block]:
        """Return all blocks, with a mark above each thing that is left out."""
        blocks: list[Block] = []
        for segment in reversed(self.segments):
            own = list(segment.read().blocks())
            above: dict[int, list[str]] = {}
            while left_out and left_out[-1].position >= segment.start:
                repair = left_out.pop()
                at = repair.position - segment.start
                index = segment.read().first_block_at(at) if segment.kind == "markdown" else 0
                above.setdefault(index, []).append(repair.message)
            for index, messages in above.items():
                html = mark(capped(messages[::-1])).lstrip()
                own.insert(index, leaf(f'<p class="ips-apart">{html}</p>'))
            blocks += reversed(own)
        return blocks[::-1]

    def _resolve_links(self) -> None:
        """Read the tables again if the prose around them has turned out to define links."""
        if self._links or not any(each.kind == "pipes" for each in self.segments):
            return
        self.spans()  # which reads the prose to its end
        again = Segmenter(self.options, self._annotations)
        for segment in reversed(self.segments):  # the first definition of a label stands
            again._links |= segment.read().links if segment.kind == "markdown" else {}
        if again._links:
            again.feed(self.text.read())
            again.close(cut=bool(self.cut))
            pairs = zip(self.segments, again.segments, strict=True)
            self.segments = [new if new.kind == "pipes" else old for old, new in pairs]
            self._drawn, self._blocks = 0, []

    def _route(self) -> None:
        """Feed the held text to segments, as far as it is clear where it belongs."""
        text, start = self._held.take(), 0
        try:
            if not self.segments:
                start = self._start(text)
            while start < len(text):
                start = self._step(text, start)
        except Unfinished:
            pass
        self._held.keep(text, start)

    def _start(self, text: str) -> int:
        """Start the first segment once its kind is clear, and give it the white space before."""
        start = len(text) - len(text.lstrip())
        kind = detect(text[start : start + _HEAD_CHARS], ended=self.cut is not None)
        if kind is None:
            raise Unfinished
        if kind == "markdown" and self._as_table:
            line = start and len(text[:start].rstrip("\t"))  # a first column may have no name
            if table := self._table_at(text, line, None):
                self._position = line
                self._begin(table)
                return line
        self._begin(kind, is_whole=kind in ("json", "xml"))
        self._feed_current(text[:start])
        self._at_line_start, self._line = False, ""
        return start

    def _step(self, text: str, start: int) -> int:
        """Feed the text up to the next place at which a segment could start."""
        if self._may_end(text[start]):
            if taken := self._offer(text, start):
                return start + taken
            self._choose(text, start)
            if taken := self._current is self._table and self._offer(text, start):
                return start + taken
        is_prose = self._current.kind == "markdown" and not self._as_table
        places = _PLACE_IN_PROSE if is_prose else _PLACE_FOR_DATA
        place = None if self._whole else places.search(text, start)
        end = place.end() if place else len(text)
        self._feed_current(text[start:end])
        return end

    def _may_end(self, first: str) -> bool:
        """Say whether the current segment may end before the character `first`."""
        if self._whole or self._current is self._table:
            return not self._whole
        if self._extent:
            return self._at_line_start and first != "\n" and self._extent.may_end(first)
        if self._at_line_start:
            is_place = first in "{[<" or (self._as_table and first != "\n")
        else:
            is_place = first in "{[<" and bool(_LEAD_IN.fullmatch(self._line))
        # Data cannot start inside code, a formula or raw HTML.
        if not (is_place and self._current.read().is_in_prose()):
            return False
        self._wrapper = self._current.read().wrapper
        return self._as_table or not self._wrapper

    def _offer(self, text: str, start: int) -> int:
        """Offer a line to the open table, and return how much it took."""
        table = self._table
        if table is None or not self._at_line_start:
            return 0
        taken: int = table.read().offer(text, start, self._position - table.start, self.cut)
        if taken:
            if self._current is not table:
                self._current.read().close(cut=False)
            self._position += taken
            self._current, self._line, table.end = table, "", self._position
        return taken

    def _choose(self, text: str, start: int) -> None:
        """Begin a new segment at `start`, if the text there is of another kind."""
        current, ended = self._current.kind, self.cut is not None
        head = text[start : start + _HEAD_CHARS]
        kind: str | None
        if not self._at_line_start:
            kind = detect_after_colon(head, ended=ended, as_table=self._as_table)
        elif current == "json" and head[0] in "{,":  # the next record, however it is broken
            kind = "json" if head[0] == "," else detect(head, ended=ended)
        else:
            kind = detect_amid_prose(head, ended=ended)
        if kind is None:
            raise Unfinished
        if current == "xml" and head[0] == "<" and kind != "html":
            kind = "xml"  # the root after a declaration, or another root
        if kind == "markdown" and self._as_table and self._at_line_start:
            kind = self._table_at(text, start, self._line) or kind
        if kind != "markdown":
            self._end_table()
        elif self._table and self._at_line_start:
            self._table.read().skip_refused()
        if kind != current or kind in TABLES:
            self._begin(kind)

    def _table_at(self, text: str, start: int, above: str | None) -> str | None:
        from ipystream.formats.table.lines import table_at

        return table_at(text, start, above, ended=self.cut is not None)

    def _feed_current(self, text: str) -> None:
        self._current.read().feed(text)
        if self._extent:
            self._extent.add(text)
        start = text.rfind("\n", 0, -1) + 1
        earlier = "" if start or self._at_line_start else self._line
        self._line = (earlier + text[start : start + _HEAD_CHARS])[:_HEAD_CHARS]
        self._current.end = self._position = self._position + len(text)
        self._at_line_start = text.endswith("\n")

    def _end_table(self) -> None:
        if self._table:
            self._table.read().close(cut=False)
        self._table = None

    def _begin(self, kind: str, *, is_whole: bool = False) -> None:
        if self.segments and self._current is not self._table:
            self._current.read().close(cut=False)
        format_ = self._create(kind, is_whole)
        self._current = Segment(kind, self._position, format_)
        self.segments.append(self._current)
        self._whole = format_ if is_whole else None
        self._extent = Extent(kind) if kind in ("json", "xml", "html") and not is_whole else None
        if kind in TABLES:
            self._table = self._current
            self._current.read().above = self._line
        if kind == "pipes":
            self._current.read().links.update(self._links)

    def _create(self, kind: str, is_whole: bool) -> Format:
        options, annotations = self.options, self._annotations.at(self._position)
        if kind == "html":
            from ipystream.formats.markdown.drawing.fence import CodeFormat

            return CodeFormat("html", options, annotations)
        if kind == "markdown":
            from ipystream.formats.markdown import MarkdownFormat

            markdown = MarkdownFormat(options, annotations)
            markdown.wrapper = self._wrapper
            return markdown
        return data_format(kind, options, annotations, amid_prose=not is_whole)


def _footnote(left_out: list[Repair]) -> Block:
    """A reader who asked for no table may never use the rows, so this is small, and comes last."""
    words = escape(shortened("; ".join(each.message for each in left_out), _LONGEST_FOOTNOTE))
    return leaf(f'<p class="ips-limit"><small>result.rows: {words}</small></p>')


def _is_lone_closer(node: Leaf) -> bool:
    """Say whether a fence may only be the end of one whose start is missing, and holds no code."""
    return bool(getattr(node, "may_be_closer", False))


def _merged(notes: dict[str, Note], more: Sequence[Note]) -> dict[str, Note]:
    """Return one note for each label, however many segments give it."""
    notes = dict(notes) if more else notes
    for note in more:
        earlier = notes[note.label].details if note.label in notes else ()
        details = list(dict.fromkeys([*earlier, *note.details]))
        notes[note.label] = note._replace(details=details[:_MOST_DETAILS]) if earlier else note
    return notes
