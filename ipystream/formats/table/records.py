"""The records of one table, each checked as it closes, and the lines that were left out."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from ipystream.formats import schema
from ipystream.formats.repairs import CUT
from ipystream.model.annotations import Repair
from ipystream.model.options import Options

NO_RECORD = "not a record"


@dataclass(slots=True)
class Record:
    """One row as it was written. A reason under the key `None` is about the whole row."""

    position: int
    cells: dict[str, Any]
    written: dict[str, str] = field(default_factory=dict)  # numbers as typed, or Markdown as HTML
    spans: dict[str, tuple[int, int]] = field(default_factory=dict)  # each cell's, in the text
    remarks: list[str] = field(default_factory=list)  # what to show beside it
    errors: dict[str | None, str] = field(default_factory=dict)  # why it is left out
    row: dict[str, Any] | None = None  # what `Result.rows` has for it
    number: int = 0  # a line that is no record has none
    line: str = ""  # the text of such a line

    @property
    def is_cut(self) -> bool:
        return self.errors.get(None) == CUT

    @property
    def is_no_record(self) -> bool:
        """Say whether it is an item of a JSON array, and no object."""
        return self.errors.get(None, "").startswith(NO_RECORD)

    @property
    def reasons(self) -> list[str]:
        return [reason(*error) for error in self.errors.items()] + self.remarks


class Records:
    """`are_text` says that every cell is a string, whatever it stands for, as in CSV."""

    def __init__(self, options: Options, *, are_text: bool = False) -> None:
        self.columns: dict[str, None] = {}
        self.closed: list[Record] = []  # with the lines among them that are no records
        self.count = 0
        self.left_out = 0
        self.marked: list[Record] = []  # those with an error or a remark
        self.remarks: list[str] = []  # on the header, and on lines that show outside the table
        self.repairs: list[Repair] = []
        self.failures: list[str] = []  # against the schema
        self.type: Any = None
        self.are_text = are_text
        self._options = options
        self._adapter: Any = None

    def add_columns(self, names: list[str]) -> None:
        self.columns.update(dict.fromkeys(names))

    def add(self, record: Record) -> None:
        self.add_columns(list(record.cells))
        self.closed.append(record)
        self.count = record.number = self.count + 1
        name = f"row {record.number:,}"
        if not record.errors:
            record.row = self._checked(record)
        if record.errors or record.remarks:
            self.marked.append(record)
        if self.are_text:  # the JSON parser logs its own
            self.repairs += [Repair(record.position, f"{name}: {each}") for each in record.remarks]
        if record.row is not None:
            return
        self.left_out += 1
        if record.is_cut:
            self.repairs.append(Repair(record.position, f"{CUT}: left out {name}"))
            return
        failure = f"{name}: {'; '.join(reason(*error) for error in record.errors.items())}"
        self.repairs.append(Repair(record.position, f"left out {failure}"))
        self.failures.append(failure)

    def leave_out(self, position: int, line: str, what: str) -> None:
        """Add a line that stands among the rows and is no record."""
        record = Record(position, {}, errors={None: f"left out {what}"}, line=line.strip())
        self.closed.append(record)
        self.marked.append(record)
        self.repairs.append(Repair(position, f"left out {what}: {record.line!r}"))

    def remark(self, position: int, message: str) -> None:
        self.remarks.append(message)
        self.repairs.append(Repair(position, message))

    def _checked(self, record: Record) -> dict[str, Any] | None:
        if self.type is None:
            self.type = schema.record_type(self._options, record.cells)
            if self.type is None:
                return record.cells
            self._adapter = schema.adapter_for(self.type)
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
                inside = steps if start is None else steps[start + 1 :]
                message = reason(schema.path(inside), self._options.mask(each["msg"]))
                earlier = record.errors.get(key)
                record.errors[key] = f"{earlier}; {message}" if earlier else message
        except Exception as error:  # a validator's own failure costs only its row
            record.errors[None] = self._options.mask(f"{type(error).__name__}: {error}")
        return None

    def _validate(self, cells: dict[str, Any]) -> Any:
        """In text, an empty cell that its field refuses means its default, or else `None`."""
        from pydantic import ValidationError

        if not self.are_text:
            return schema.validate(self._adapter, cells)
        cells, empty = dict(cells), {key for key, cell in cells.items() if not cell}
        while True:
            try:
                return self._adapter.validate_python(cells, strict=False)
            except ValidationError as error:
                refused = empty & {step for each in error.errors() for step in each["loc"]}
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
