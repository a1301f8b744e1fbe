"""Reads the same field from an SDK's object and from its dict form.

Any level may be missing, `None` or of an unexpected type; each reader then gives its empty value.
"""

from __future__ import annotations

from base64 import b64encode
from collections.abc import Mapping, Sequence
from enum import Enum
from functools import cache, lru_cache
from types import AsyncGeneratorType, FrameType, GeneratorType
from typing import Any

_MAPPINGS = (dict, Mapping)  # the first is far quicker to check


def has(node: object, name: str) -> bool:
    return name in node if isinstance(node, _MAPPINGS) else hasattr(node, name)


def get(node: Any, *path: str) -> Any:
    for name in path:
        if node is None:
            break
        if type(node) is dict:
            node = node.get(name)
        elif isinstance(node, _MAPPINGS):
            node = _fields(node).get(name)
        else:
            node = getattr(node, name, None)
    return node


def string(node: object, *path: str) -> str:
    value = get(node, *path)
    return value if isinstance(value, str) else ""


def integer(node: object, *path: str) -> int | None:
    value = get(node, *path)
    return value if type(value) is int else None


def items(node: object, *path: str) -> Sequence[Any]:
    value = get(node, *path)
    return value if isinstance(value, list | tuple) else ()


def fields_of(node: object) -> Mapping[str, Any]:
    """Return a mapping as it is, or else an object's own attributes."""
    return node if isinstance(node, _MAPPINGS) else getattr(node, "__dict__", {})


def present(node: object) -> set[str]:
    """Return the names of the fields that hold anything, which is quicker than trying each."""
    fields = _fields(node) if isinstance(node, _MAPPINGS) else getattr(node, "__dict__", {})
    extras = None if isinstance(node, _MAPPINGS) else getattr(node, "__pydantic_extra__", None)
    return {
        name for each in (fields, extras or {}) for name, value in each.items() if value is not None
    }


def first_string(node: object, *names: str) -> str:
    """Return the first of these fields that holds any text."""
    return next(filter(None, (string(node, name) for name in names)), "")


def either_case(node: object, *path: str) -> Any:
    """Read fields that are in snake case in an SDK, and in camel case on the wire."""
    for name in path:
        if not isinstance(node, dict):
            node = get(node, name)
        else:
            node = node.get(_camel(name)) if (value := node.get(name)) is None else value
    return node


def word(value: object) -> str:
    """Return the text of a field that an SDK may have made an enum."""
    return string(value.value if isinstance(value, Enum) else value)


def class_names(value: object, package: str) -> tuple[str, ...]:
    """Return the names of the value's class and bases that the package defines."""
    return _class_names(type(value), package)  # type: ignore[arg-type]


def generator_frame(value: object) -> FrameType | None:
    """Return the frame of a generator of either kind, which tells whose it is."""
    if isinstance(value, GeneratorType):
        return value.gi_frame
    return value.ag_frame if isinstance(value, AsyncGeneratorType) else None


def generator_package(value: object) -> str:
    frame = generator_frame(value)
    return str(frame.f_globals.get("__name__", "")).partition(".")[0] if frame else ""


def plain(value: Any, **dump_options: bool) -> Any:
    """Return a copy as JSON data. An SDK's object gives the fields that the provider sent."""
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, list | tuple):
        return [plain(each, **dump_options) for each in value]
    if hasattr(value, "model_dump"):
        options = dump_options or {"by_alias": True, "exclude_unset": True}
        return value.model_dump(mode="json", warnings=False, **options)
    if isinstance(value, bytes):
        return b64encode(value).decode()
    if not (isinstance(value, _MAPPINGS) or hasattr(value, "__dict__")) or isinstance(value, Enum):
        return word(value) or str(value)
    fields = _fields(value) if isinstance(value, _MAPPINGS) else vars(value)
    return {name: plain(each, **dump_options) for name, each in fields.items()}


def _fields(node: Mapping[str, Any]) -> Mapping[str, Any]:
    """huggingface_hub's chunks are dicts and dataclasses at once. Only the attributes are whole."""
    return vars(node) if hasattr(node, "__dataclass_fields__") else node


@lru_cache(maxsize=1024)
def _class_names(kind: type, package: str) -> tuple[str, ...]:
    own = (base for base in kind.__mro__ if f"{base.__module__}.".startswith(f"{package}."))
    return tuple(base.__name__ for base in own)


@cache
def _camel(name: str) -> str:
    first, *rest = name.split("_")
    return first + "".join(map(str.title, rest))
