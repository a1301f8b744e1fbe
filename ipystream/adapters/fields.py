"""Reads the same field from an SDK's object and from its dict form.

Any level may be missing, `None` or of an unexpected type; each reader then gives its empty value.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

_MAPPINGS = (dict, Mapping)  # the first is far quicker to check


def has(node: object, name: str) -> bool:
    return name in node if isinstance(node, _MAPPINGS) else hasattr(node, name)


def get(node: Any, *path: str) -> Any:
    for name in path:
        if node is None:
            break
        node = node.get(name) if isinstance(node, _MAPPINGS) else getattr(node, name, None)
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
