"""Adds a message up from its deltas, for `Result.messages`, at a cost that is linear."""

from __future__ import annotations

from typing import Any

# Servers repeat these in each delta, where any other text is a further piece.
_NAMES = frozenset(("id", "type", "role", "name", "format", "signature", "thought_signature"))


class _Pieces(list[str]):
    """A string that is still growing."""


def merge(total: dict[str, Any], delta: dict[str, Any]) -> None:
    """Join strings, merge dicts, and extend lists. Entries with the same `index` are one."""
    for name, value in delta.items():
        known = total.get(name)
        if isinstance(value, str) and name not in _NAMES:
            if not isinstance(known, _Pieces):
                known = total[name] = _Pieces()
            known.append(value)
        elif isinstance(value, dict):
            total[name] = known if isinstance(known, dict) else {}
            merge(total[name], value)
        elif isinstance(value, list):
            total[name] = known if type(known) is list else []
            _extend(total[name], value)
        elif value is not None and (value != "" or known is None):
            total[name] = value


def joined(total: Any) -> Any:
    """Return what `merge` has gathered, as plain data."""
    if isinstance(total, _Pieces):
        return "".join(total)
    if isinstance(total, list):
        return [joined(each) for each in total]
    if isinstance(total, dict):
        return {name: joined(each) for name, each in total.items()}
    return total


def _extend(total: list[Any], entries: list[Any]) -> None:
    for entry in entries:
        if not isinstance(entry, dict) or entry.get("index") is None:
            total.append(entry)
            continue
        last = total[-1] if total and isinstance(total[-1], dict) else {}
        is_same = all(last.get(key) == entry.get(key) for key in ("index", "type"))
        if not is_same or (entry.get("id") and last.get("id") not in (None, entry["id"])):
            total.append({})
        merge(total[-1], entry)
