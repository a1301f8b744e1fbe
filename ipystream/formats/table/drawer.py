"""Draws records as a table. A closed row is drawn once, and only the open one in every frame."""

from __future__ import annotations

import json
from itertools import islice
from typing import Any

from ipystream.formats.json.drawer import showable
from ipystream.formats.repairs import CUT, counted, mark, shortened
from ipystream.formats.table.records import Record, Records
from ipystream.formats.tree import gist
from ipystream.model.blocks import Block, element, leaf
from ipystream.model.markup import escape
from ipystream.model.options import Options

OPEN_CELL_CHARS = 300  # the rest of a cell shows when its row closes

_LEAF_CHARS = 1_000
_MOST_COLUMNS = 100  # the other keys of a row fold into one more cell
_LONGEST_PLAIN_LIST = 60


class TableDrawer:
    def __init__(self, records: Records, options: Options) -> None:
        self.records = records
        self._max_cells = options.max_table_cells
        self.columns: list[str] = []
        self._width = 0  # with the last column, for remarks, if there is one
        self._head: list[Block] = []
        self._start_body()

    def blocks(self, growing: Record | None, *, done: bool) -> list[Block]:
        """`growing` is the record that is still open."""
        self.update_columns()
        if done and self._narrowest < self._width:
            self._start_body()  # so that the early rows get a cell for each later column
        self._draw_closed()
        if not (self.columns or self.records.closed):
            return []
        is_full = self._drawn < len(self.records.closed)
        last = self._loose
        if growing and growing.cells and not is_full:
            last += self._row(growing, is_open=True)
        rows = self._body + ([leaf(last, settled=done)] if last else [])
        block = element(
            "<table>", [*self._head, element("<tbody>", rows, settled=done)], settled=done
        )
        for start in ("<div>", '<div class="ips-table ips-scroll" tabindex="0">'):
            block = element(start, [block], settled=done)
        return [block, leaf(f'<p class="ips-count">{self._count()}</p>', settled=done)]

    def _start_body(self) -> None:
        self._body: list[Block] = []
        self._loose = ""  # closed rows that do not fill a leaf yet
        self._drawn = 0
        self._narrowest = _MOST_COLUMNS + 1

    def update_columns(self) -> None:
        records = self.records
        count = min(len(records.columns), _MOST_COLUMNS)
        has_last = records.has_remarks or len(records.columns) > count
        if (len(self.columns), self._width) != (count, count + has_last):
            self.columns, self._width = list(islice(records.columns, count)), count + has_last
            names = "".join(f"<th>{_text(name)}</th>" for name in self.columns)
            names += "<td></td>" * has_last
            self._head = [leaf(f"<thead><tr>{names}</tr></thead>")]

    def _draw_closed(self) -> None:
        room = self._max_cells // max(len(self.columns), 1)
        for record in self.records.closed[self._drawn : room]:
            self._drawn += 1
            self._narrowest = min(self._narrowest, self._width)
            self._loose += self._row(record, is_open=False)
            if len(self._loose) >= _LEAF_CHARS:
                self._body.append(leaf(self._loose))
                self._loose = ""

    def _row(self, record: Record, *, is_open: bool) -> str:
        html = [self._cell(record, key, is_open=is_open) for key in self.columns]
        errors = [record.errors[None]] if None in record.errors else []
        last = ""
        if len(self.records.columns) > _MOST_COLUMNS:
            shown = {None, *self.columns}
            others = {key: cell for key, cell in record.cells.items() if key not in shown}
            last = value_html(others) if others else ""
            errors += [f"{key}: {why}" for key, why in record.errors.items() if key not in shown]
        if self._width > len(self.columns):
            remarks = errors + record.remarks
            html.append(f"<td>{last}{mark(remarks) if remarks else ''}</td>")
        start = '<tr class="ips-left-out">' if record.errors else "<tr>"
        return f"{start}{''.join(html)}</tr>"

    def _cell(self, record: Record, key: str, *, is_open: bool) -> str:
        value = record.cells.get(key)
        if record.written.get(key):
            content = record.written[key]
        elif value is None:
            content = ""
        elif is_open:
            is_nested = isinstance(value, dict | list)
            content = _text(_summary(value) if is_nested else shortened(value, OPEN_CELL_CHARS))
        else:
            content = value_html(value)
        if key in record.errors:
            marked = content + mark([record.errors[key]])
            return f'<td class="ips-invalid">{marked.lstrip()}</td>'
        return f"<td>{content}</td>"

    def _count(self) -> str:
        records = self.records
        parts = [counted(len(records.closed), "row")]
        if records.left_out:
            is_cut = records.left_out == 1 and records.closed[-1].is_cut
            parts.append(f"the last {CUT}" if is_cut else f"{records.left_out:,} left out")
        if self._drawn < len(records.closed):
            parts.append(
                f"the first {self._drawn:,} shown (max_table_cells={self._max_cells:,})."
                " The result has them all."
            )
        return ", ".join(parts)


def value_html(value: Any) -> str:
    """Return a value's HTML. An object or an array folds, unless it is a few plain items."""
    if not isinstance(value, dict | list):
        return _text(value if isinstance(value, str) else _json(value))
    if not value or (isinstance(value, list) and _is_short(value)):
        return _text(_json(value))
    summary, whole = _text(_summary(value)), _text(_json(value, indent=2))
    return f"<details><summary>{summary}</summary><pre>{whole}</pre></details>"


def _is_short(items: list[Any]) -> bool:
    is_flat = not any(isinstance(item, dict | list) for item in items)
    return is_flat and len(_json(items)) <= _LONGEST_PLAIN_LIST


def _summary(value: dict[str, Any] | list[Any]) -> str:
    if isinstance(value, list):
        return f"[ {gist('', len(value), 'item')} ]" if value else "[]"
    for key, first in value.items():
        shown = "{...}" if isinstance(first, dict) else "[...]" if isinstance(first, list) else None
        member = f"{key}: {shown or _json(first[:100] if isinstance(first, str) else first)}"
        return f"{{ {gist(member, len(value), 'key')} }}"
    return "{}"


def _json(value: Any, indent: int | None = None) -> str:
    return json.dumps(value, ensure_ascii=False, indent=indent, default=str)


def _text(text: str) -> str:
    return escape(showable(text))
