"""`schema=`: validating a whole value, and finding the type of one record in it."""

from __future__ import annotations

import dataclasses
import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from types import NoneType, UnionType
from typing import (
    TYPE_CHECKING,
    Annotated,
    Any,
    TypeVar,
    Union,
    get_args,
    get_origin,
    get_type_hints,
)

from ipystream.model.options import Options

if TYPE_CHECKING:
    from pydantic import TypeAdapter

T = TypeVar("T")
_UNIONS = (Union, UnionType)


def _keeping_newest(function: Callable[[Any], T]) -> Callable[[Any], T]:
    """Remember the answer for the newest schema, since every stream of a batch asks about it.

    It is known by identity: unions that differ in their order are equal, and validate differently.
    """
    newest: tuple[Any, T] | None = None

    def remembered(schema: Any) -> T:
        nonlocal newest
        known = newest
        if known is None or known[0] is not schema:
            newest = known = schema, function(schema)
        return known[1]

    return remembered


@_keeping_newest
def adapter_for(schema: Any) -> TypeAdapter[Any]:
    try:
        from pydantic import TypeAdapter
    except ImportError as error:
        raise ImportError("schema= needs Pydantic 2: pip install pydantic") from error
    if isinstance(schema, TypeAdapter):
        return schema
    advice = "schema must be a type that Pydantic can validate, such as a model or list[int]"
    if isinstance(schema, dict | list | str):
        raise TypeError(f"{advice}, not a {type(schema).__name__}")
    try:
        return TypeAdapter(schema)
    except Exception as error:
        raise TypeError(f"{advice}, not {schema!r}") from error


def validate(adapter: TypeAdapter[Any], value: Any) -> Any:
    """Validate as JSON where possible: a strict model takes a date as a string only from JSON."""
    encoded = None
    with suppress(TypeError, ValueError, RecursionError):  # a Decimal, or half a surrogate pair
        encoded = json.dumps(value, ensure_ascii=False).encode()
    return adapter.validate_python(value) if encoded is None else adapter.validate_json(encoded)


def path(location: Sequence[int | str]) -> str:
    """Return the place of a failure, such as `[1].count`."""
    steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in location)
    return "".join(steps).removeprefix(".")


def is_missing_at_end(failure: Mapping[str, Any], value: Any) -> bool:
    """Say whether one of Pydantic's failures is a field that the very end of a value lacks."""
    if failure["type"] != "missing":
        return False
    for step in failure["loc"][:-1]:
        keys = list(value) if isinstance(value, dict) else range(len(value or ()))
        if step in keys:  # any other step names a member of a union
            if step != keys[-1]:
                return False
            value = value[step]
    return True


def wants_table(options: Options) -> bool:
    """Say whether records are to be drawn as a table."""
    if options.format != "auto" or options.schema is None:
        return options.format == "table"
    return _is_or_wraps_records(options.schema)


@_keeping_newest
def _is_or_wraps_records(schema: Any) -> bool:
    fields = list(fields_of(_type_of(schema)).values())
    return _item_of(fields[0] if len(fields) == 1 else _type_of(schema)) is not None


def is_list_of_records(schema: Any) -> bool:
    return _item_of(_type_of(schema)) is not None


def record_type(options: Options, keys: Iterable[str] = ()) -> Any:
    """Return the type that each record must have, or `None`.

    A model with one list of records in it may describe each record, or wrap them all. The `keys`
    of the first record tell which.
    """
    schema = _type_of(options.schema)
    if schema is None or _item_of(schema):
        return _item_of(schema)
    fields, names = fields_of(schema), set(keys)
    items = [item for each in fields.values() if (item := _item_of(each))]
    if len(items) == 1 and wants_table(options):
        own, inner = (len(names & each.keys()) for each in (fields, fields_of(items[0])))
        if not own or inner > own:
            return items[0]
    return schema if _is_record(schema) else None


def fields_of(record: Any) -> dict[str, Any]:
    """Return the types of the fields of a model, a dataclass or a TypedDict."""
    record = _bare(record)
    if hasattr(record, "model_fields"):
        return {each.alias or name: each.annotation for name, each in record.model_fields.items()}
    if dataclasses.is_dataclass(record) or hasattr(record, "__required_keys__"):
        with suppress(NameError):  # a type that is named in a string and defined in a function
            return get_type_hints(record)
        return dict(record.__annotations__)
    return {}


def _type_of(schema: Any) -> Any:
    # A TypeAdapter has no public way to give its type back.
    return getattr(schema, "_type", None) if hasattr(schema, "validate_python") else schema


def _item_of(annotation: Any) -> Any:
    """Return the type of the records in a list of them, or `None` for any other type."""
    annotation = _bare(annotation)
    origin, items = get_origin(annotation), [each for each in get_args(annotation) if each != ...]
    is_list = isinstance(origin, type) and issubclass(origin, Iterable) and len(items) == 1
    return items[0] if is_list and _is_record(items[0]) else None


def _is_record(annotation: Any) -> bool:
    annotation = _bare(annotation)
    origin = get_origin(annotation) or annotation
    if origin in _UNIONS:
        return all(map(_is_record, get_args(annotation)))
    return bool(fields_of(annotation)) or (isinstance(origin, type) and issubclass(origin, Mapping))


def _bare(annotation: Any) -> Any:
    """Take off `Annotated` and `| None`."""
    origin = get_origin(annotation)
    arguments = [each for each in get_args(annotation) if each is not NoneType]
    if origin is Annotated or (origin in _UNIONS and len(arguments) == 1):
        return _bare(arguments[0])
    return annotation
