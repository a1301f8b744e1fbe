"""Finds the records in JSON as it is parsed.

They are the items of an array, or the values of JSON Lines. A lone object is one record, unless
it holds exactly one array of objects: then those are. Each of these shows only as the text goes
on, so the table may start afresh, at most twice.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from ipystream.formats import schema
from ipystream.formats.document import Reading
from ipystream.formats.json import JsonFormat
from ipystream.formats.json.listener import ValueBuilder
from ipystream.formats.json.parser import JsonParser
from ipystream.formats.repairs import CUT
from ipystream.formats.table.drawer import OPEN_CELL_CHARS, TableDrawer, value_html
from ipystream.formats.table.records import NO_RECORD, Record, Records
from ipystream.formats.tree import Tree
from ipystream.model.annotations import UNANNOTATED, Annotations, Repair
from ipystream.model.blocks import Block
from ipystream.model.frame import Note
from ipystream.model.markup import escape
from ipystream.model.options import Options

_MOST_REMARKS = 3


class JsonTableFormat(JsonFormat):
    """JSON, with its value and its repairs, drawn as a table."""

    def notes(self) -> Sequence[Note]:
        """The note "JSON incomplete" is left out, since the reader sees a table and no JSON."""
        return [note for note in super().notes() if note.level != "info"]

    def _drawer(self) -> RecordBuilder:
        return RecordBuilder(self._options, self._annotations)


def read_records(document: JsonFormat, options: Options) -> Reading[JsonParser, Any]:
    """Return a reading whose listener has `records`: the one that is drawn, if any is."""
    if isinstance(document, JsonTableFormat):
        return document._drawing
    return document.reading(lambda: RecordBuilder(options, UNANNOTATED))


class RecordBuilder(ValueBuilder):
    def __init__(self, options: Options, annotations: Annotations) -> None:
        super().__init__()
        self._annotations = annotations
        self._options = options
        self._fields = schema.fields_of(schema.record_type(options))
        self._above, self._below = Tree(), Tree()  # the text around the table
        self._members: list[Tree] = []  # those of the object around the records: above, below
        self._members_shown: set[tuple[str, ...]] = set()
        self._may_unwrap = True
        self._has_begun = self._is_done = False
        self._position = 0  # of the latest bracket
        self._cell_start = 0  # of the latest bracket that starts a cell
        self._record: Record | None = None  # the open one
        self._root = Record(0, {})  # the first top-level object, while its items are the records
        self._start_table(self._values)

    def blocks(self) -> Sequence[Block]:
        self._table.update_columns()
        table = self._table.blocks(self._growing(), done=self._is_done)
        above, below = [tree.blocks() for tree in self._members] or [[], []]
        return [*self._above.blocks(), *above, *table, *below, *self._below.blocks()]

    def needs_source(self) -> bool:
        return bool(self._annotations)

    def begin(self, *, replace: bool) -> None:
        if replace:
            for value in self._values:
                self._below.aside(f"\n{value}")
            self._members, self._may_unwrap = [], True
            self._start_table(self._values)
            self.records.remarks.append("left out the earlier JSON, which is shown below")
        elif self._has_begun:
            self._undo_unwrapping()
        self._above.finish()
        self._has_begun, self._items = True, self._values
        super().begin(replace=replace)

    def open(self, bracket: str, position: int) -> None:
        if bracket == "{" and self._is_first_in_wrapped_array():
            self._unwrap()
        is_item = self._container is self._items
        if self._record and self._container is self._record.cells:
            self._cell_start = position
        super().open(bracket, position)
        self._position = position
        if is_item and bracket == "{":
            self._record = Record(position, self._container)
        elif is_item and len(self._open) == 1:
            self._items = self._container

    def close(self) -> None:
        closed = self._container
        super().close()
        if self._members and not self._open:
            self._show_members(closed, (), self._members[1])
            self._members[1].finish()

    def key(self, name: str) -> None:
        super().key(name)
        if self._record and self._container is self._record.cells:
            self.records.columns[name] = None
            if name in self._container:
                message = f"{name!r} is repeated, and was {self._container[name]!r} before"
                self.repair(message)
                place = f"row {self.records.count + 1:,}"
                self.records.repairs.append(Repair(self._record.position, f"{place}: {message}"))

    def scalar(self, value: object, written: str) -> None:
        super().scalar(value, written)
        record = self._record
        if record and value is record.cells:
            self._record = None
            if not self._is_empty_wrapper(record):
                self.records.add(record)
        elif record and self._container is record.cells:
            record.written[self._key] = written
            if self._annotations:
                is_nested = isinstance(value, dict | list)
                span = (self._cell_start, self._end) if is_nested else self.own_span(value)
                record.spans[self._key] = span or (0, 0)
        elif self._container is self._items:
            error = f"{NO_RECORD}: {written or value!r}"
            self.records.add(Record(self._position, {"value": value}, errors={None: error}))

    def repair(self, message: str) -> None:
        record = self._record or (self._root if self._members else None)
        if record and message == CUT:
            record.errors[None] = CUT
        elif record and len(record.remarks) < _MOST_REMARKS and message not in record.remarks:
            record.remarks.append(message)

    def remark(self, text: str) -> None:
        if not self._record:  # in a record, the repair quotes it
            self._below.aside(f"\n{text}")

    def aside(self, text: str) -> None:
        (self._below if self._has_begun else self._above).aside(text)

    def overflow(self, text: str) -> None:
        self._below.overflow(text, self._options.max_depth)

    def finish(self) -> None:
        if self._record:
            self._record.errors[None] = "nested too deep"
            self.records.add(self._record)
        if not (self._members or self.records.closed):
            self.records.columns.clear()
            for value in self._values:
                self._below.aside(f"\n{value}".replace("'", '"'))
        self._record, self._is_done = None, True
        for tree in (self._above, *self._members, self._below):
            tree.finish()

    def _start_table(self, items: list[Any]) -> None:
        self.records = Records(self._options)
        self._table = TableDrawer(self.records, self._options, self._annotations)
        self._items = items  # the list whose items are the records
        self._record = None

    def _is_first_in_wrapped_array(self) -> bool:
        """Say whether an array has just opened, in the first value, with only objects around it."""
        if not self._may_unwrap or self._container != [] or len(self._open) < 2:
            return False
        is_a_field = self._open[1][1] in self._fields
        return not is_a_field and all(isinstance(parent, dict) for parent, _ in self._open[1:])

    def _is_empty_wrapper(self, record: Record) -> bool:
        is_first = self._may_unwrap and not self._open and not self._fields.keys() & record.cells
        self._may_unwrap &= bool(self._open)
        return is_first and list(record.cells.values()) == [[]]

    def _unwrap(self) -> None:
        if self._members:  # a second such array
            self._undo_unwrapping()
            return
        self._root = self._record or self._root
        self._start_table(self._container)
        self._members, self._members_shown = [Tree(), Tree()], set()
        path: tuple[str, ...] = ()
        for parent, key in self._open[1:]:
            self._show_members(parent, path, self._members[0])
            path += (key,)
        self._members_shown.add(path)
        self._members[0].finish()

    def _undo_unwrapping(self) -> None:
        """The first object turns out to be a record itself."""
        self._may_unwrap = False
        first = self._values[0] if len(self._values) == 1 else None
        if self._members or (isinstance(first, dict) and not self.records.closed):
            root = self._root if self._members else Record(self._position, first or {})
            self._members = []
            self._start_table(self._values)
            self.records.add_columns(list(root.cells))
            if self._open:
                self._record = root
            else:
                self.records.add(root)

    def _show_members(self, parent: dict[str, Any], path: tuple[str, ...], tree: Tree) -> None:
        for name, value in _leaves(parent, path):
            if name not in self._members_shown:
                self._members_shown.add(name)
                label = escape(".".join(name))
                tree.write(f'<div class="ips-member"><b>{label}:</b> {value_html(value)}</div>')

    def _growing(self) -> Record | None:
        """Return the open record, with the start of the value that is still arriving."""
        record = self._record
        if record is None:
            return None
        cells = {key: record.cells[key] for key in self._table.columns if key in record.cells}
        containers = [*self._open, (self._container, self._key)]
        depth = next(i for i, (each, _) in enumerate(containers) if each is record.cells)
        if depth + 1 < len(containers):
            cells[containers[depth][1]] = containers[depth + 1][0]
        elif self._string:
            cells[self._key] = "".join(self._string[: OPEN_CELL_CHARS + 1])
        written = {
            key: record.written[key]
            for key, cell in cells.items()
            if cell is record.cells.get(key) and key in record.written
        }
        return Record(record.position, cells, written, record.spans)


def _leaves(parent: dict[str, Any], path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Any]]:
    for key, value in parent.items():
        if isinstance(value, dict) and value:
            yield from _leaves(value, (*path, key))
        else:
            yield (*path, key), value
