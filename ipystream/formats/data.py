"""An answer as data: the JSON, XML, rows and code in its segments, and their repairs."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from ipystream.formats import schema
from ipystream.formats.detect import xml_start
from ipystream.formats.fences import MARKDOWN_LABELS, PLAIN_LABELS, TABLES, data_format, language_of
from ipystream.formats.repairs import CUT, by_position, capped
from ipystream.formats.segments import NodeSegment, Segment, Segmenter
from ipystream.model.annotations import UNANNOTATED, Repair
from ipystream.model.errors import LimitError
from ipystream.model.frame import Note
from ipystream.model.patterns import pattern
from ipystream.model.values import counted, shortened

if TYPE_CHECKING:
    from pydantic import TypeAdapter

    from ipystream.formats.probabilities import Probabilities
    from ipystream.formats.table.records import Record, Records

_FIRST_ELEMENT = pattern(r"\s*<([\w:.-]+)>")
# Where the rows are looked for, in order: what is explicit comes before what is guessed.
_FENCED_JSON, _FENCED_CSV, _BARE_JSON, _PIPES, _BARE_CSV = range(5)
_LONGEST_MADE_EARLY = 4_000
_LONGEST_TAG = 2_500  # with the text after it that shows whether it starts a document
_BRACKET = pattern(r"[\[{]")
_LABELS_OF_TEXT = PLAIN_LABELS + MARKDOWN_LABELS
_LINE = pattern(r".+")


class Data:
    """Reads a segmenter's spans, while it streams or once it has ended."""

    def __init__(self, segmenter: Segmenter) -> None:
        self.segmenter = segmenter
        self._options = segmenter.options
        self._finished = segmenter.cut is not None
        self._searches: dict[str, _ProseSearch] = {}
        self._readings: dict[Any, Any] = {}  # of records, by their JSON document
        self._as_markdown: Segmenter | None = None

    def json(self) -> Any:
        values = self._values("json")
        return values if len(values) > 1 else values[0]

    def probabilities(self, measured: Probabilities) -> Any:
        self._values("json")  # raises if there are none
        values = [value for each in self._documents("json") for value in measured.of_json(each)]
        return values if len(values) > 1 else values[0]

    def xml(self) -> str:
        return str(self._values("xml")[0])

    def _values(self, kind: str) -> list[Any]:
        values = [value for each in self._documents(kind) for value in each.read().values()]
        if not values:
            raise self._missing(kind.upper())
        return values

    def rows(self) -> list[dict[str, Any]]:
        return [dict(record.row or {}) for _, record in self.records()]

    def records(self) -> list[tuple[Segment, Record]]:
        """Return the records that are whole and valid, or raise if there are none."""
        tables = [(each, self._records(each)) for each in self._tables()[0]]
        found = [(at, one) for at, table in tables for one in table.closed if one.row is not None]
        if found:
            self._check_complete(tables[0][0].kind, [table for _, table in tables])
            return found
        causes = [repair.message for _, table in tables for repair in table.repairs]
        raise self._missing(f"records that can be used ({causes[-1]})" if causes else "records")

    def _check_complete(self, kind: str, tables: list[Records]) -> None:
        """Raise where the rows would be unchecked, or would lack an item that no repair names."""
        records = [record for table in tables for record in table.closed if record.number]
        if self._options.schema is None:
            odd = next((each for each in records if each.is_no_record), None)
            if odd and not schema.wants_table(self._options):
                raise ValueError(
                    f"the answer holds no record in row {odd.number:,};"
                    ' pass format="table" to leave out such items'
                )
        elif tables[0].type is None:  # the schema does not say what one record is
            value = self.json() if kind == "json" else []
            rows = [each.row for each in records if each.row is not None]
            schema.validate(self._adapter, rows if isinstance(value, list) else value)

    def code(self, language: str | None = None) -> list[str]:
        """Return the code in the fences, or else what shows as code without one."""
        if not isinstance(language, str | None):
            raise TypeError(f"language must be a str or None, not {type(language).__name__}")
        text, spans = self.segmenter.text.read(), self._spans()
        blocks = [each for each in spans if each.label or each.is_fenced]
        if not any(each.is_fenced for each in blocks) and self._whole is None:
            blocks = [each for each in spans if each.kind in ("code", "html")]
        return [
            # The block parser ends a last line that has no end of its own.
            each.node.text()[: -1 if each.end > len(text) else None]
            if each.node
            else text[each.start : each.end]
            for each in blocks
            if language is None
            or _canonical(each.label if each.node else each.kind) == _canonical(language)
        ]

    def repairs(self) -> list[Repair]:
        repairs: list[Repair] = []
        for kind in [self._whole.kind] if self._whole else ("json", "xml"):
            for number, segment in enumerate(self._documents(kind)):
                if number:
                    repairs.append(Repair(segment.start, "made a list of several values"))
                repairs += _located(segment, segment.read().repairs())
        options = self._options
        is_asked = schema.wants_table(options) or schema.is_list_of_records(options.schema)
        if not (self._whole and options.schema is None) or is_asked:
            with suppress(LimitError):
                tables, others = self._tables()
                for table in tables:
                    records = self._records(table)
                    is_validated = options.schema is not None and records.count > records.left_out
                    if is_asked or is_validated or table.kind in TABLES:
                        repairs += _located(table, records.repairs)
                repairs += [
                    *map(self._name_other_table, others),
                    *self._name_stray_lines(tables, others),
                ]
        return by_position(repairs)

    def unmarked_repairs(self) -> list[Repair]:
        """Return the repairs of the rows that no table on the page shows.

        Where no table was asked for, a lone JSON object that shares no key with the rows is an
        example of something else, and is not worth a mark.
        """
        try:
            tables, others = self._tables()
        except LimitError:
            return []
        repairs = self._name_stray_lines(tables, others)
        is_asked = schema.wants_table(self._options)
        for other in others:
            records = self._records(other)
            is_alike = records.columns.keys() & self._records(tables[0]).columns
            if is_asked or other.kind in TABLES or records.count > 1 or is_alike:
                repairs.append(self._name_other_table(other))
        for table in tables:
            if table.node and table.kind == "pipes":
                located = _located(table, self._records(table).repairs)
                repairs += (each for each in located if each.position >= table.end or not is_asked)
        return by_position(repairs)

    def _name_other_table(self, segment: Segment) -> Repair:
        records = self._records(segment)
        what = f"{counted(records.count, 'record')} ({shortened(', '.join(records.columns))})"
        message = f"left out a set of {what}, as the rows are another"
        return Repair(segment.locate(records.closed[0].position), message)

    def _name_stray_lines(self, tables: list[Segment], others: list[Segment]) -> list[Repair]:
        """Name each line that has the shape of the rows, and is in no table and no program."""
        if not (self._finished and tables and tables[0].kind in TABLES):
            return []
        from ipystream.formats.table.lines import doubtful_line

        text, fits = self.segmenter.text.read(), tables[0].read().fits
        repairs, start, named = [], 0, {*tables, *others}
        for span in [*self._spans(), Segment("json", len(text), None)]:
            end = span.end
            if span in named:  # a table may go on past its span
                records = self._records(span)
                last = max([records.closed[-1].position, *(r.position for r in records.repairs)])
                end = max(end, span.locate(last) + 1)
            elif span.kind in TABLES or (span.kind == "code" and span.label in _LABELS_OF_TEXT):
                continue
            for line in _LINE.finditer(text, start, span.start):
                is_whole = not line.start() or text[line.start() - 1] == "\n"
                if is_whole and any(map(str.isalnum, line[0])) and fits(line[0]):
                    repairs.append(Repair(line.start(), doubtful_line(line[0])))
            start = max(start, end)
            if span is tables[0] and repairs and span.kind == "csv" and not span.node:
                repairs.append(Repair(span.start, "the header may be a record, like a line above"))
        return repairs

    def parsed(self) -> Any:
        if self._options.schema is None:
            raise ValueError("there is nothing to validate against: pass schema=")
        value = self.json()
        if self._is_cut(value):
            raise ValueError(
                f"the value was {CUT}, so its end cannot be trusted; `json` has what arrived"
            )
        return schema.validate(self._adapter, value)

    def notes(self) -> Sequence[Note]:
        details = [] if self._options.schema is None else self._failures()
        details = list(map(self._options.mask, capped(details)))
        return [Note("Does not fit the schema", details, "error")] if details else ()

    def repaired_values(self) -> dict[str, Any]:
        """Return `json`, `rows` and `repairs` of short, broken JSON, to save parsing it again."""
        values = {}
        if self._finished and self.segmenter.text.size <= _LONGEST_MADE_EARLY:
            is_broken = any(each.read().repairs() for each in self._documents("json"))
            for name in ("json", "rows", "repairs") if is_broken else ():
                with suppress(Exception):  # raised again when the value is read
                    values[name] = getattr(self, name)()
        return values

    def _documents(self, kind: str) -> list[Segment]:
        """Return the segments that make up the answer's JSON or XML.

        A labelled fence comes first, then what shows as a tree, then what a sentence holds.
        """
        whole, text = self._whole, self.segmenter.text
        if whole and whole.kind == kind:
            return [whole]
        if not self.segmenter.segments:  # its kind is not clear yet
            return [self._whole_text_as(kind)]
        spans = [each for each in self._spans() if each.kind == kind]
        fenced = [each for each in spans if each.label][:1]
        if kind == "xml":
            return self._xml_documents(spans, fenced)
        if found := fenced or spans or self._in_prose(kind):
            return found
        if self._finished and text.read().lstrip()[:1] in tuple('"-0123456789tfnNI'):
            lone = self._whole_text_as(kind)  # a number, a string or a literal
            return [] if lone.read().repairs() else [lone]
        return []

    def _xml_documents(self, spans: list[Segment], fenced: list[Segment]) -> list[Segment]:
        """Prefer XML in the prose where it encloses the fence or the tree, or is its sibling."""
        text = self.segmenter.text.read()
        first = _FIRST_ELEMENT.match(text)
        if fenced and not (first and text.find(f"</{first[1]}>") > fenced[0].start):
            return fenced
        if spans and not spans[0].node and xml_start(text, 0, spans[0].start) is None:
            is_open = spans[0].read().is_open or _has_cuts(spans[0])
            if is_open or xml_start(text, spans[0].end, len(text)) is None:
                return spans[:1]
        return self._in_prose("xml") or fenced or spans[:1]

    @property
    def _whole(self) -> Segment | None:
        """The segment of an answer that is JSON or XML from its start."""
        first = next(iter(self.segmenter.segments), None)
        return first if first and first.kind in ("json", "xml") else None

    def _spans(self) -> list[Segment]:
        """An answer that is one document is read as Markdown for data of other kinds."""
        if self._whole is None:
            return self.segmenter.spans()
        if self._as_markdown is None:
            self._as_markdown = Segmenter(replace(self._options, format="markdown"))
        self._as_markdown.feed(self.segmenter.text.read()[self._as_markdown.text.size :])
        if self.segmenter.cut is not None:
            self._as_markdown.close(cut=self.segmenter.cut)
        return self._as_markdown.spans()

    def _whole_text_as(self, kind: str) -> Segment:
        document = data_format(kind, self._options, UNANNOTATED)
        document.feed(self.segmenter.text.read())
        if self._finished:
            document.close(cut=bool(self.segmenter.cut))
        return Segment(kind, 0, document)

    def _in_prose(self, kind: str) -> list[Segment]:
        search = self._searches.setdefault(kind, _ProseSearch(kind, self.segmenter))
        hidden = ("json", "csv", "tsv")
        return search.read([each for each in self._spans() if each.label or each.kind in hidden])

    def _tables(self) -> tuple[list[Segment], list[Segment]]:
        """Return the segments whose records are the rows, and the others that have records."""
        if self._whole and self._whole.kind == "json":
            return [self._whole], []
        spans = self._spans()
        if self._finished:
            self._add_continuations(spans)
        tables = sorted((each for each in spans if each.kind in ("json", *TABLES)), key=_rank)
        inline = self._in_prose("json")
        chosen = self._first_usable(tables + inline)
        if chosen is None:
            return [], []
        columns = self._records(chosen).columns
        # An example in a sentence is a set of records only if it has the same columns.
        tables += [each for each in inline if self._records(each).columns == columns]
        joined, others = [], []
        for table in tables:
            is_alike = _rank(table) == _rank(chosen) == _BARE_JSON  # `json` joins these too
            if table is chosen or (is_alike and self._records(table).columns == columns):
                joined.append(table)
            elif any(each.number and not each.is_no_record for each in self._records(table).closed):
                others.append(table)
        return joined, others

    def _first_usable(self, tables: list[Segment]) -> Segment | None:
        """Return the first table that has a usable record, or else the first that has any."""
        first = None
        for table in tables:
            records = self._records(table)
            if records.count > records.left_out:
                return table
            first = first or (table if records.closed else None)
            if first and any(record.is_cut for record in records.closed[-1:]):
                break
        return first

    def _add_continuations(self, spans: list[Segment]) -> None:
        """A blank line or a list ends a table for Markdown, and more rows may follow it."""
        text = self.segmenter.text.read()
        for table, following in zip(spans, [*spans[1:], None], strict=False):
            if isinstance(table, NodeSegment) and hasattr(table.node, "header"):
                rest = text[table.end : following.start if following else None]
                if "|" in rest:
                    table.continuation = rest, bool(self.segmenter.cut) and not following

    def _records(self, segment: Segment) -> Records:
        from ipystream.formats.table.json import read_records

        holder = segment.read()
        if segment.kind == "json":
            if holder not in self._readings:
                self._readings[holder] = read_records(holder, self._options)
            if self._readings[holder].parser().too_deep:
                holder.values()  # raises the error that names the limit
            holder = self._readings[holder].listener()
        records: Records = holder.records
        return records

    def _is_cut(self, value: Any) -> bool:
        is_number = isinstance(value, int | float) and not isinstance(value, bool)
        is_open = is_number and self.segmenter.cut and self.segmenter.text.read()[-1].isdigit()
        return bool(is_open) or any(map(_has_cuts, self._documents("json")))

    def _failures(self) -> list[str]:
        """Return how the answer fails the schema. A table's failures name their rows."""
        from pydantic import ValidationError

        of_rows: list[str] = []
        try:
            tables = self._tables()[0] if schema.wants_table(self._options) else []
            of_rows = [failure for each in tables for failure in self._records(each).failures]
            if any(each.kind in TABLES or self._checks_rows(each) for each in tables):
                return of_rows
            value = self.json()
            schema.validate(self._adapter, value)
        except ValidationError as error:
            # Fields that a cut leaves missing are not listed, as the cut has a note of its own.
            is_cut = self._is_cut(value)
            return of_rows + [
                f"{schema.path(each['loc']) or 'the value'}: {each['msg']}"
                for each in error.errors()
                if not (is_cut and schema.is_missing_at_end(each, value))
                and not (of_rows and any(isinstance(step, int) for step in each["loc"]))
            ]
        except Exception as error:  # no JSON, or a validator's own failure
            return of_rows or [str(error)]
        return of_rows

    def _checks_rows(self, segment: Segment) -> bool:
        """Say whether the schema describes one record, and so not the whole value."""
        records = self._records(segment)
        return (records.type or schema.record_type(self._options)) is self._options.schema

    @cached_property
    def _adapter(self) -> TypeAdapter[Any]:
        return schema.adapter_for(self._options.schema)

    def _missing(self, what: str) -> ValueError:
        return ValueError(f"the answer holds no {what}" + ("" if self._finished else " yet"))


class _ProseSearch:
    """Searches the prose for JSON or XML that is not drawn as such.

    The spans that are `hidden` are read as spaces, unless they start inside a document.
    """

    def __init__(self, kind: str, segmenter: Segmenter) -> None:
        self._kind = kind
        self._segmenter = segmenter
        self._segment: Segment | None = None  # made only if the prose has a bracket or a tag
        self._searched = self._fed = 0

    def read(self, hidden: list[Segment]) -> list[Segment]:
        text, cut = self._segmenter.text.read(), self._segmenter.cut
        hidden = [each for each in hidden if each.end > self._fed]
        self._segment = self._segment or self._find(text, hidden)
        if self._segment is None:
            return []
        document = self._segment.read()
        for span in hidden:
            if span.end > self._fed:
                document.feed(text[self._fed : span.start])
                self._fed = max(self._fed, span.start)
                if not document.is_open:
                    document.feed(" " * (span.end - self._fed))
                    self._fed = span.end
        if self._fed < len(text):
            document.feed(text[self._fed :])
            self._fed = len(text)
        if cut is not None:
            document.close(cut=cut)
        return [self._segment] if document.found else []

    def _find(self, text: str, hidden: list[Segment]) -> Segment | None:
        starts = [0, *(each.end for each in hidden)]
        for start, end in zip(starts, [*(each.start for each in hidden), len(text)], strict=True):
            start = max(start, self._searched)
            if self._kind == "xml":
                first = xml_start(text, start, end)
            else:  # the parser goes by what stands before a bracket, so it reads from the start
                first = 0 if _BRACKET.search(text, start, end) else None
            if first is not None:
                self._fed, options = first, self._segmenter.options
                document = data_format(self._kind, options, UNANNOTATED, amid_prose=True)
                return Segment(self._kind, first, document)
        self._searched = max(len(text) - _LONGEST_TAG, 0)
        return None


def _rank(table: Segment) -> int:
    if table.kind == "json":
        return _FENCED_JSON if table.label else _BARE_JSON
    if table.kind == "pipes":
        return _PIPES
    return _FENCED_CSV if table.node else _BARE_CSV


def _located(segment: Segment, repairs: list[Repair]) -> list[Repair]:
    return [Repair(segment.locate(each.position), each.message) for each in repairs]


def _has_cuts(segment: Segment) -> bool:
    return any(each.message.startswith(CUT) for each in segment.read().repairs())


def _canonical(label: str) -> str:
    """Return one name for all of a language's labels, such as `py` and `Python`."""
    from ipystream.formats.markdown.drawing.highlight import find_lexer

    lexer = find_lexer(label)
    return lexer.name if lexer else language_of(label)
