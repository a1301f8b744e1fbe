"""Draws records as a table. A closed row is drawn once, and only the open one in every frame."""

from __future__ import annotations

import json
from itertools import islice
from typing import Any

from ipystream.formats.json.drawer import showable
from ipystream.formats.repairs import CUT, capped, mark
from ipystream.formats.table.records import Record, Records
from ipystream.formats.tree import gist
from ipystream.model.annotations import Annotations
from ipystream.model.blocks import Block, element, leaf
from ipystream.model.markup import escape
from ipystream.model.options import Options
from ipystream.model.patterns import pattern
from ipystream.model.shading import product, shaded
from ipystream.model.values import counted, shortened

OPEN_CELL_CHARS = 300  # the rest of a cell shows when its row closes

_LEAF_CHARS = 1_000
_MOST_COLUMNS = 100  # the other keys of a row fold into one more cell
_MOST_LINKS = 10
_LONGEST_PLAIN_LIST = 60
_ALIGNS = {True: ' align="right"', False: ""}
_NUMBER = pattern(r"[-+−]?[$€£]?(?!0\d)[\d.,]*\d(?:[eE][-+]?\d+)?%?")


class TableDrawer:
    def __init__(self, records: Records, options: Options, annotations: Annotations) -> None:
        self.records = records
        self.columns: list[str] = []
        self._options = options
        self._annotations = annotations
        self._is_numeric: dict[str, bool] = {}  # by column, once it has a value
        self._in_rows: set[str] = set()  # the columns that a valid record has
        self._surveyed = self._named = 0  # how many records and columns the layout is for
        # Which columns are numeric, and whether an extra one holds marks and surplus keys.
        self._layout: tuple[list[bool], bool] = [], False
        self._names = ""
        self._head: list[Block] = []
        self._start_body()

    def blocks(self, growing: Record | None, *, done: bool) -> list[Block]:
        """`growing` is the record that is still open."""
        self.update_columns()
        if done and self._is_stale:
            self._start_body()  # so that the early rows are laid out like the later ones
        self._draw_closed()
        if not (self.columns or self.records.closed):
            return []
        is_full = self._drawn < len(self.records.closed)
        last = self._loose
        if growing and growing.cells and not is_full:
            last += self._row(growing, is_open=True)
        rows = self._body + ([self._leaf(last, settled=done)] if last else [])
        block = element(
            "<table>", [*self._head, element("<tbody>", rows, settled=done)], settled=done
        )
        for start in ("<div>", '<div class="ips-table ips-scroll" tabindex="0">'):
            block = element(start, [block], settled=done)
        return [block, leaf(self._footer(), settled=done)]

    def update_columns(self) -> None:
        records = self.records
        if (self._surveyed, self._named) == (len(records.closed), len(records.columns)):
            return
        for record in records.closed[self._surveyed :]:
            self._in_rows.update(record.row or ())
            for key, cell in record.cells.items():
                if cell not in (None, "") and key not in record.errors:
                    self._is_numeric[key] = self._is_numeric.get(key, True) and _is_number(cell)
        self._surveyed, self._named = len(records.closed), len(records.columns)
        self.columns = list(islice(records.columns, _MOST_COLUMNS))
        has_extra = bool(records.marked) or len(records.columns) > _MOST_COLUMNS
        layout = [self._is_numeric.get(key, False) for key in self.columns], has_extra
        if layout != self._layout:
            self._layout, self._is_stale = layout, self._drawn > 0
        names = ""
        for name, is_numeric in zip(self.columns, layout[0], strict=True):
            unused = ' class="ips-unused"' if self._in_rows and name not in self._in_rows else ""
            names += f"<th{unused}{_ALIGNS[is_numeric]}>{_text(name)}</th>"
        names += '<td class="ips-why"></td>' if has_extra else ""
        if names != self._names:
            self._names = names
            self._head = [leaf(f'<thead><tr><td class="ips-row"></td>{names}</tr></thead>')]

    def _start_body(self) -> None:
        self._body: list[Block] = []
        self._loose = ""  # closed rows that do not fill a leaf yet
        self._drawn = 0
        self._is_stale = False  # the layout has changed since rows were drawn

    def _leaf(self, html: str, *, settled: bool = True) -> Block:
        return leaf(html, settled=settled, images=bool(self._options.images))

    def _draw_closed(self) -> None:
        room = self._options.max_table_cells // max(len(self.columns), 1)
        for record in self.records.closed[self._drawn : room]:
            self._drawn += 1
            self._loose += self._row(record, is_open=False)
            if len(self._loose) >= _LEAF_CHARS:
                self._body.append(self._leaf(self._loose))
                self._loose = ""

    def _row(self, record: Record, *, is_open: bool) -> str:
        numeric, has_extra = self._layout
        number = f"{record.number:,}{_for_copying(record)}" if record.number else ""
        html = [f'<td class="ips-row">{number}</td>']
        if record.line:
            html.append(f'<td colspan="{max(len(self.columns), 1)}">{_text(record.line)}</td>')
        for key, is_numeric in () if record.line else zip(self.columns, numeric, strict=True):
            invalid = ' class="ips-invalid"' if key in record.errors else ""
            content = self._cell(record, key, is_open)
            html.append(f"<td{invalid}{_ALIGNS[is_numeric]}>{content}</td>")
        if has_extra:
            shown = set(self.columns) if len(self.records.columns) > _MOST_COLUMNS else record.cells
            others = {key: cell for key, cell in record.cells.items() if key not in shown}
            last = value_html(others) if others else ""
            marks = mark(reasons) if (reasons := record.reasons) else ""
            html.append(f'<td class="ips-why">{last}{marks.lstrip()}</td>')
        start = '<tr class="ips-left-out">' if record.errors else "<tr>"
        return f"{start}{''.join(html)}</tr>"

    def _cell(self, record: Record, key: str, is_open: bool) -> str:
        value, written = record.cells.get(key), record.written.get(key)
        start, end = record.spans.get(key, (0, 0))
        if written:
            return written if self.records.are_text else self._annotated(written, start, end)
        if value is None:
            return ""
        if isinstance(value, str):
            text = showable(shortened(value, OPEN_CELL_CHARS) if is_open else value)
            return self._annotated(text, start, end)
        html = _text(_summary(value)) if is_open else value_html(value)
        return html if html.startswith("<details") else self._annotations.around(html, start, end)

    def _annotated(self, text: str, start: int, end: int) -> str:
        """Shade token by token, or as a whole where escapes make it differ from its source."""
        if len(text) == end - start:
            return self._annotations.html(text, start)
        return shaded(escape(text), product(self._annotations, start, end))

    def _footer(self) -> str:
        records = self.records
        parts = [counted(records.count, "row")]
        if records.left_out:
            is_cut = records.left_out == 1 and records.closed[-1].is_cut
            parts.append(f"the last {CUT}" if is_cut else f"{records.left_out:,} left out")
        if self._drawn < len(records.closed):
            limit = self._options.max_table_cells
            parts.append(
                f"the first {self._drawn:,} shown and copied (max_table_cells={limit:,})."
                " The result has them all."
            )
        links = [
            _link_to_mark(
                f"row {each.number:,}" if each.number else "a line left out", f" ips-lead-{index}"
            )
            for index, each in enumerate(records.marked[:_MOST_LINKS])
        ]
        if len(records.marked) > _MOST_LINKS:
            links.append(_link_to_mark(f"all {len(records.marked):,}, one by one"))
        remarks = "".join(f"<br>{mark([each]).lstrip()}" for each in capped(records.remarks))
        see = f" · See {', '.join(links)}" if links else ""
        return f'<p class="ips-count">{", ".join(parts)}{see}{remarks}</p>'


def _link_to_mark(label: str, place: str = "") -> str:
    """Return a link to the mark in that place, or else to each in turn. The page makes it work."""
    return f'<span class="ips-lead{place}" tabindex="0">{label}</span>'


def _for_copying(record: Record) -> str:
    """Give the Copy button the row's values, where it cannot read them off the page."""
    row, cells = record.row, record.cells
    is_plain = not any(
        cell != showable(cell).strip() if isinstance(cell, str) else isinstance(cell, dict | list)
        for cell in cells.values()
    )
    if row is None or (is_plain and len(row) <= _MOST_COLUMNS and repr(row) == repr(cells)):
        return ""
    pairs = [(key, _as_copied(cell)) for key, cell in row.items()]
    return f'<span style="display:none" title="{escape(json.dumps(pairs))}"></span>'


def _as_copied(cell: Any) -> str:
    cell = getattr(cell, "value", cell)  # of an enum
    is_json = isinstance(cell, dict | list | tuple | bool)
    return "" if cell is None else _json(cell) if is_json else str(cell)


def _is_number(cell: Any) -> bool:
    if isinstance(cell, str):
        return bool(_NUMBER.fullmatch(cell))
    return isinstance(cell, int | float) and not isinstance(cell, bool)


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
