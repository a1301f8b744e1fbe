"""A part's text as data: its JSON, XML, rows and code, their repairs, and the schema."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from ipystream.formats import schema
from ipystream.formats.auto import AutoFormat
from ipystream.formats.base import Format
from ipystream.formats.embedded import Search
from ipystream.formats.excerpts import Excerpt
from ipystream.formats.json import JsonFormat
from ipystream.formats.repairs import CUT, by_position, capped
from ipystream.formats.table.csv import CsvFormat
from ipystream.formats.table.json import JsonTableFormat
from ipystream.formats.table.pipes import PipeTable
from ipystream.formats.text import TextFormat
from ipystream.formats.xml import XmlFormat
from ipystream.model.annotations import Repair
from ipystream.model.errors import LimitError
from ipystream.model.frame import Note
from ipystream.model.options import Options

if TYPE_CHECKING:
    from pydantic import TypeAdapter

Text = Callable[[], str]
Table = Excerpt[JsonTableFormat | CsvFormat | PipeTable]


class Data:
    """Reads from the part's own format where that is data, and searches its text if not.

    Each method takes a function that gives the text so far, and whether that is all of it.
    """

    def __init__(self, format: Format, options: Options) -> None:
        self._format = format
        self._options = options
        self._search = Search(options)

    def json(self, text: Text, finished: bool) -> Any:
        document = self._document(JsonFormat, text, finished).document
        if finished and not (document.found or isinstance(self._own, JsonFormat)):
            whole = self._searched(text, finished).whole(JsonFormat).document
            if whole.found and not whole.repairs():  # a lone number, string or literal
                return whole.value()
        return document.value()

    def xml(self, text: Text, finished: bool) -> str:
        return str(self._document(XmlFormat, text, finished).document.value())

    def rows(self, text: Text, finished: bool) -> list[dict[str, Any]]:
        """Return the records that are whole and valid, or raise if there are none."""
        table = self._table(text, finished)
        if table and (rows := table.document.records.rows()):
            return rows
        repairs = table.document.records.repairs if table else []
        cause = f" that can be used ({repairs[-1].message})" if repairs else " yet" * (not finished)
        raise ValueError(f"the answer holds no records{cause}")

    def code(self, text: Text, finished: bool, language: str | None = None) -> list[str]:
        """Return the sources of the fences in one language, or in any."""
        if not isinstance(language, str | None):
            raise TypeError(f"language must be a str or None, not {type(language).__name__}")
        return self._searched(text, finished).code(language)

    def repairs(self, text: Text, finished: bool) -> list[Repair]:
        own = self._own
        kinds = [kind for kind in (JsonFormat, XmlFormat) if isinstance(own, kind)]
        repairs: list[Repair] = []
        for kind in kinds or (JsonFormat, XmlFormat):
            excerpt = self._document(kind, text, finished)
            repairs += excerpt.located(excerpt.document.repairs())
        if table := self._checked_table(text, finished):
            repairs += table.located(table.document.records.repairs)
        return by_position(repairs)

    def parsed(self, text: Text, finished: bool) -> Any:
        if self._options.schema is None:
            raise ValueError("there is nothing to validate against: pass schema=")
        return schema.validate(self._adapter, self.json(text, finished))

    def notes(self, text: Text, finished: bool) -> Sequence[Note]:
        if self._options.schema is None:
            return ()
        details = self._failures(text, finished)
        return [Note("Does not fit the schema", capped(details), "error")] if details else ()

    def _failures(self, text: Text, finished: bool) -> list[str]:
        from pydantic import ValidationError

        table = self._checked_table(text, finished) if schema.wants_table(self._options) else None
        is_row_schema = schema.record_type(self._options) is self._options.schema
        if table and (is_row_schema or not isinstance(table.document, JsonFormat)):
            return table.document.records.failures  # `parsed` does not apply
        try:
            self.parsed(text, finished)
        except ValidationError as error:
            # What a cut leaves missing is no news beside the note on the cut.
            value = self.json(text, finished)
            is_cut = any(each.message.startswith(CUT) for each in self.repairs(text, finished))
            return [
                f"{schema.path(each['loc']) or 'the value'}: {each['msg']}"
                for each in error.errors()
                if not (is_cut and each["type"] == "missing" and _is_last(each["loc"][:-1], value))
            ]
        except Exception as error:  # no JSON, or a validator's own failure
            return [str(error)]
        return []

    @cached_property
    def _adapter(self) -> TypeAdapter[Any]:
        return schema.adapter_for(self._options.schema)

    @property
    def _own(self) -> Format | None:
        """The format that the answer starts in, or `None` while that is undecided."""
        if not isinstance(self._format, AutoFormat):
            return self._format
        return next((segment.format for segment in self._format.segments), None)

    def _searched(self, text: Text, finished: bool) -> Search:
        if finished and not self._search.finished:
            # Searching afresh makes the result independent of when it was read before.
            self._search = Search(self._options)
        cut = isinstance(self._format, AutoFormat | TextFormat) and self._format.is_cut
        self._search.update(text(), finished=finished, cut=cut)
        return self._search

    def _document(
        self, kind: type[JsonFormat | XmlFormat], text: Text, finished: bool
    ) -> Excerpt[JsonFormat | XmlFormat]:
        own = self._own
        if isinstance(own, kind):
            return Excerpt(own)
        search = self._searched(text, finished)
        return search.whole(kind) if own is None else search.document(kind)

    def _table(self, text: Text, finished: bool) -> Table | None:
        """Return the first table that has a usable record, or else the first that has any."""
        first = None
        for table in filter(None, self._tables(text, finished)):
            records = table.document.records
            if len(records.closed) > records.left_out:
                return table
            first = first or (table if records.closed else None)
            if first and any(record.is_cut for record in records.closed[-1:]):
                break
        return first

    def _tables(self, text: Text, finished: bool) -> Iterator[Table | None]:
        """Yield the places in which records may be, the clearest first."""
        own = self._own
        if isinstance(own, JsonTableFormat):
            yield Excerpt(own)
            return
        search = self._searched(text, finished)
        if isinstance(own, JsonFormat):
            yield search.whole(JsonTableFormat)
            return
        segments = self._format.segments if isinstance(self._format, AutoFormat) else []
        for _, format_, position in segments[-1:]:
            if isinstance(format_, CsvFormat):
                yield Excerpt(format_, position)
        yield search.fenced(JsonTableFormat)
        yield search.fenced_csv()
        if any(segment.kind == "json" for segment in segments):
            yield search.in_prose(JsonTableFormat)
        yield search.pipe_table()
        yield search.in_prose(JsonTableFormat)

    def _checked_table(self, text: Text, finished: bool) -> Table | None:
        """Return the table whose rows count as repaired: one that was asked for, or CSV."""
        options = self._options
        if not (schema.wants_table(options) or schema.is_list_of_records(options.schema)):
            is_prose = not isinstance(self._own, JsonFormat | XmlFormat)
            return self._searched(text, finished).fenced_csv() if is_prose else None
        try:
            return self._table(text, finished)
        except LimitError:
            return None


def _is_last(location: Sequence[int | str], value: Any) -> bool:
    """Say whether a place in a value is at its very end."""
    for step in location:
        keys = list(value) if isinstance(value, dict) else range(len(value or ()))
        if step in keys:  # any other step names a member of a union
            if step != keys[-1]:
                return False
            value = value[step]
    return True


def check_schema(value: Any) -> None:
    """Raise an error that names the cause if `value` cannot be used as a schema."""
    if value is not None:
        schema.adapter_for(value)
