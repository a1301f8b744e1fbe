"""The records of one table, each checked as it closes."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from ipystream.formats import schema
from ipystream.formats.repairs import CUT, counted
from ipystream.model.annotations import Repair
from ipystream.model.options import Options


@dataclass(slots=True)
class Record:
    """One row as it was written. A reason under the key `None` is about the whole row."""

    position: int
    cells: dict[str, Any]
    written: dict[str, str] = field(default_factory=dict)  # numbers and literals, as typed
    remarks: list[str] = field(default_factory=list)  # what to show beside it
    errors: dict[str | None, str] = field(default_factory=dict)  # why it is left out
    row: dict[str, Any] | None = None  # what `Result.rows` has for it

    @property
    def is_cut(self) -> bool:
        return self.errors.get(None) == CUT


class Records:
    """`are_text` says that every cell is a string, whatever it stands for, as in CSV."""

    def __init__(self, options: Options, *, are_text: bool = False) -> None:
        self.columns: dict[str, None] = {}
        self.closed: list[Record] = []
        self.left_out = 0
        self.has_remarks = False  # on a whole row
        self.repairs: list[Repair] = []
        self.failures: list[str] = []  # against the schema
        self._are_text = are_text
        record_type = schema.record_type(options)
        self._adapter = None if record_type is None else schema.adapter_for(record_type)

    def add_columns(self, names: list[str]) -> None:
        self.columns.update(dict.fromkeys(names))

    def add(self, record: Record) -> None:
        self.add_columns(list(record.cells))
        self.closed.append(record)
        name = f"row {len(self.closed):,}"
        if not record.errors:
            record.row = self._checked(record)
        self.has_remarks |= bool(record.remarks) or None in record.errors
        if record.row is not None:
            return
        self.left_out += 1
        if record.is_cut:
            self.repairs.append(Repair(record.position, f"{CUT}: left out {name}"))
            return
        failure = f"{name}: {'; '.join(reason(*error) for error in record.errors.items())}"
        self.repairs.append(Repair(record.position, f"left out {failure}"))
        self.failures.append(failure)

    def add_text(self, record: Record, header: list[str], cells: list[str]) -> None:
        """Add a row of strings. One of the wrong length is marked, and keeps every cell."""
        while len(cells) > len(header) and not cells[-1].strip():
            cells.pop()
        record.cells = named(header, cells)
        if len(cells) != len(header) and not record.errors:
            record.remarks.append(
                f"{counted(len(cells), 'cell')} where the header has {len(header):,}"
            )
            record.cells |= dict.fromkeys(header[len(cells) :])
        name = f"row {len(self.closed) + 1:,}"
        self.repairs += [Repair(record.position, f"{name}: {each}") for each in record.remarks]
        self.add(record)

    def rows(self) -> list[dict[str, Any]]:
        return [dict(record.row) for record in self.closed if record.row is not None]

    def _checked(self, record: Record) -> dict[str, Any] | None:
        if self._adapter is None:
            return record.cells
        from pydantic import ValidationError

        try:
            value = self._validate(record.cells)
            return dict(self._adapter.dump_python(value, by_alias=True, warnings=False))
        except ValidationError as error:
            for each in error.errors():
                # A union puts the name of its member before the key.
                steps = each["loc"]
                start = next((i for i, step in enumerate(steps[:2]) if step in self.columns), None)
                key = None if start is None else str(steps[start])
                message = reason(
                    schema.path(steps[0 if start is None else start + 1 :]), each["msg"]
                )
                earlier = record.errors.get(key)
                record.errors[key] = f"{earlier}; {message}" if earlier else message
        except Exception as error:  # a validator's own failure costs only its row
            record.errors[None] = f"{type(error).__name__}: {error}"
        return None

    def _validate(self, cells: dict[str, Any]) -> Any:
        """In text, an empty cell that its field refuses means its default, or else `None`."""
        from pydantic import ValidationError

        assert self._adapter is not None
        if not self._are_text:
            return schema.validate(self._adapter, cells)
        cells, empty = dict(cells), {key for key, cell in cells.items() if not cell}
        while True:
            try:
                return self._adapter.validate_python(cells, strict=False)
            except ValidationError as error:
                refused = empty.intersection(
                    step for each in error.errors() for step in each["loc"]
                )
                if not refused:
                    raise
            for key in refused:
                if key in cells:
                    del cells[key]
                else:
                    cells[key] = None
                    empty.remove(key)


def reason(place: str | None, message: str) -> str:
    return f"{place}: {message}" if place else message


def column_names(cells: list[str]) -> list[str]:
    """Return a header's names, each made unique, without the empty ones at its end."""
    names = [cell.strip() for cell in cells]
    while names and not names[-1]:
        names.pop()
    unique: dict[str, None] = {}
    for number, name in enumerate(names, 1):
        unique[_free_name(name, number, unique)] = None
    return list(unique)


def named(header: list[str], cells: list[str]) -> dict[str, Any]:
    """Return the cells by name. Those past the header's end are named by their place."""
    by_name: dict[str, Any] = dict(zip(header, cells, strict=False))
    for number, cell in enumerate(cells[len(header) :], len(header) + 1):
        by_name[_free_name("", number, by_name)] = cell
    return by_name


def _free_name(name: str, number: int, taken: dict[str, Any]) -> str:
    name = name or f"column_{number}"
    while name in taken:
        name += f"_{number}"
    return name
