"""Works out which tool call a fragment or a result belongs to.

Providers name a call by id, by index, by both or not at all, and some send every call at index 0.
A fragment starts a new call when nothing is known under its id or index, or when it brings a
name and cannot be more of the known call. A provider's id is kept, so that a `ToolResult` can
quote it, unless it is missing or was used since the last `Finish`.
"""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from itertools import count
from typing import Any

from ipystream.model.events import ToolCall, ToolResult
from ipystream.model.values import as_text


@dataclass(eq=False)
class _Call:
    id: str
    speaker: str | None
    given_id: str = ""
    index: int | None = None
    name: str = ""
    looks_whole: bool = False
    pieces: list[Any] = field(default_factory=list)  # of its arguments

    @property
    def keys(self) -> set[str]:
        """What a result may quote. A provider that gives calls no id quotes the tool's name."""
        return {self.id, self.given_id or self.name or self.id}


class Ledger:
    """A display's calls that have no result yet, whether an adapter or the user reported them.

    Two speakers may use the same id, and a result may come from a third, which ran the tool. So
    this is where a result gets its call's id and speaker, which later layers only look up.
    """

    def __init__(self) -> None:
        self._waiting: dict[str, list[_Call]] = {}
        self._round: list[_Call] = []  # the calls made together most recently
        self._is_round_over = False

    def add(self, call: _Call) -> None:
        if self._is_round_over:
            self._round, self._is_round_over = [], False
        self._round.append(call)
        for key in call.keys:
            self._waiting.setdefault(key, []).append(call)

    def expect(self, call: ToolCall) -> None:
        self.add(_Call(call.id, call.speaker, given_id=call.id, name=call.name))

    def knows(self, key: str) -> bool:
        """Say whether a call or a result has come under the key."""
        return key in self._waiting

    def awaits(self, key: str) -> bool:
        return bool(self._waiting.get(key))

    def end_round(self) -> None:
        self._is_round_over = True

    def key_for(self, name: str) -> str:
        """Return the key for a result that quotes no id: only its tool's name, or nothing."""
        waiting = (call for call in self._round if call in self._waiting[call.id])
        return next((call.id for call in waiting if name in ("", call.name)), "")

    def arguments(self, key: str) -> str:
        """Return the arguments, as text, of the oldest call that awaits a result under the key."""
        calls = self._waiting.get(key)
        return "".join(map(as_text, calls[0].pieces)) if calls else ""

    def answer(self, key: str, speaker: str | None) -> _Call | None:
        """Take out the oldest call under the key, the speaker's own if it has one."""
        calls = self._waiting.setdefault(key, [])
        if not calls:
            return None
        self.end_round()
        call = next((call for call in calls if call.speaker == speaker), calls[0])
        for each in call.keys:
            self._waiting[each].remove(call)
        return call

    def withdraw(self, key: str, speaker: str | None) -> None:
        if any(call.speaker == speaker for call in self._waiting.get(key, ())):
            self.answer(key, speaker)

    def attributed(self, event: ToolCall | ToolResult) -> ToolCall | ToolResult:
        """Return an event that no adapter made, under the id and speaker of its call."""
        calls, call = self._waiting.get(event.id, []), None
        if isinstance(event, ToolResult):
            call = self.answer(event.id, event.speaker)
        elif all(each.speaker != event.speaker for each in calls):
            if calls and event.speaker is None and not event.name:
                call = calls[-1]
            else:
                self.expect(event)
        return replace(event, id=call.id, speaker=call.speaker) if call else event


class Fragments:
    """Sorts the fragments in one speaker's response into calls."""

    def __init__(self, ledger: Ledger, speaker: str | None) -> None:
        self._ledger = ledger
        self._speaker = speaker
        self._serials = count(1)
        self._taken: set[str] = set()
        self._by_id: dict[str, _Call] = {}
        self._by_index: dict[int | None, _Call] = {}

    def knows(self, index: int | None) -> bool:
        return index in self._by_index

    def id_at(self, index: int | None) -> str:
        return self._by_index[index].id if self.knows(index) else ""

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
            call = _Call(self._free_id(given_id), self._speaker, given_id, index)
            self._by_id[given_id] = call
        # A fragment with no index belongs to the latest call.
        self._by_index[index] = self._by_index[None] = call
        new_name = "" if call.name else name
        if new_name:
            call.name = new_name
            self._ledger.add(call)
        call.pieces.append(arguments)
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
