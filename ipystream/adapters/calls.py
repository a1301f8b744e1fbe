"""Works out which tool call a fragment belongs to.

Providers name a call by id, by index, by both or not at all, and some send every call at index 0.
A fragment starts a new call when nothing is known under its id or index, or when it brings a
name and cannot be more of the known call. A provider's id is kept, so that a `ToolResult` can
quote it, unless it is missing or was used since the last `Finish`.
"""

from __future__ import annotations

from itertools import count
from typing import Any

from ipystream.model.events import ToolCall


class _Call:
    def __init__(self, call_id: str, given_id: str, index: int | None) -> None:
        self.id = call_id
        self.given_id = given_id
        self.index = index
        self.name = ""
        self.looks_whole = False


class Calls:
    def __init__(self, speaker: str | None) -> None:
        self._speaker = speaker
        self._serials = count(1)
        self._taken: set[str] = set()
        self._by_id: dict[str, _Call] = {}
        self._by_index: dict[int | None, _Call] = {}

    def knows(self, index: int | None) -> bool:
        return index in self._by_index

    def is_named(self, index: int | None) -> bool:
        return self.knows(index) and bool(self._by_index[index].name)

    def forget(self, *, finished: bool) -> None:
        """Start on a new response. Only after a `Finish` can an id stand for a new call."""
        self._by_id.clear()
        self._by_index.clear()
        if finished:
            self._taken.clear()

    def add(self, index: int | None, given_id: str, name: str, arguments: Any) -> ToolCall:
        """Return the event for one fragment. Only the first that has the name carries it."""
        call = self._continued(index, given_id, name, arguments)
        if call is None or (call.looks_whole and not isinstance(arguments, str)):
            call = _Call(self._free_id(given_id), given_id, index)
            self._by_id[given_id] = call
        # A fragment with no index belongs to the latest call.
        self._by_index[index] = self._by_index[None] = call
        new_name = "" if call.name else name
        call.name = call.name or name
        if not isinstance(arguments, str):
            call.looks_whole = True
        elif arguments.strip():
            call.looks_whole = arguments.rstrip().endswith("}")
        return ToolCall(call.id, new_name, arguments, self._speaker)

    def _continued(
        self, index: int | None, given_id: str, name: str, arguments: Any
    ) -> _Call | None:
        call = self._by_index.get(index)
        if given_id and (call is None or call.given_id != given_id):
            named = self._by_id.get(given_id)
            if named is None:
                return None if name else call
            return None if name and None not in (index, named.index) else named
        if call is None or given_id or not (name and call.name):
            return call
        starts_afresh = not isinstance(arguments, str) or arguments.lstrip()[:1] in ("", "{")
        return None if name != call.name or (call.looks_whole and starts_afresh) else call

    def _free_id(self, wanted: str) -> str:
        free = wanted
        while not free or free in self._taken:
            free = f"{wanted or 'call'}-{next(self._serials)}"
        self._taken.add(free)
        return free
