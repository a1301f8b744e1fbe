"""What the adapters of one display share: its speakers, its calls and its history."""

from __future__ import annotations

from collections.abc import Hashable
from itertools import count
from typing import Any, TypeVar, cast

from ipystream.adapters.response import ResponseState
from ipystream.model.events import Event, HistoryItem, ToolCall

_T = TypeVar("_T")


class StreamState:
    def __init__(self) -> None:
        self.adapter: Any = None
        """The adapter that read the last chunk."""
        self.events: list[Event] = []
        self.unnamed = ResponseState(self, None)
        self.latest = self.unnamed
        """The state of whoever spoke last."""
        self.keeps_history = True
        self._history_form: object = None
        self._speakers: dict[str | None, ResponseState] = {None: self.unnamed}
        self._claims: dict[Hashable, ResponseState] = {}
        self._claimed: set[str | None] = set()
        self._unanswered: dict[str, list[ToolCall]] = {}
        self._memos: dict[type, object] = {}

    def take(self) -> list[Event]:
        """Return the events made since the last call."""
        events, self.events = self.events, []
        return events

    def memo(self, kind: type[_T]) -> _T:
        """Return the one instance of `kind` that lasts as long as the display."""
        if kind not in self._memos:
            self._memos[kind] = kind()
        return cast("_T", self._memos[kind])

    def speaker(self, name: str | None) -> ResponseState:
        name = name or None
        if name not in self._speakers:
            self._speakers[name] = ResponseState(self, name)
        return self._speakers[name]

    def claim(self, key: Hashable, name: str) -> ResponseState:
        """Return the state for one of several tasks that may run at once under the same name."""
        if key not in self._claims:
            names = (f"{name} ({number})" if number > 1 else name for number in count(1))
            self._claims[key] = self.speaker(next(n for n in names if n not in self._claimed))
            self._claimed.add(self._claims[key].speaker)
        return self._claims[key]

    def claimed(self, key: Hashable) -> ResponseState | None:
        return self._claims.get(key)

    def release(self, key: Hashable) -> None:
        if state := self._claims.pop(key, None):
            self._claimed.discard(state.speaker)

    def expect_result(self, key: str, call: ToolCall) -> None:
        self._unanswered.setdefault(key, []).append(call)

    def awaits_result(self, key: str) -> bool:
        return bool(self._unanswered.get(key))

    def answer(self, key: str, speaker: str | None) -> ToolCall | None:
        """Return the oldest unanswered call under the key, the speaker's own if it has one."""
        calls = self._unanswered.setdefault(key, [])
        place = next((n for n, call in enumerate(calls) if call.speaker == speaker), 0)
        return calls.pop(place) if calls else None

    def knows_call(self, key: str) -> bool:
        return key in self._unanswered

    def add_history(self, form: object, messages: list[Any]) -> None:
        if self._history_form not in (None, form):
            self.rule_out_history("it holds answers from several APIs, whose messages differ")
        self._history_form = form
        if self.keeps_history:
            self.events.extend(map(HistoryItem, messages))

    def rule_out_history(self, problem: str) -> None:
        if self.keeps_history:
            self.keeps_history = False
            self.events.append(HistoryItem(problem=problem))

    def end(self) -> None:
        # The unnamed speaker comes last, as its finish ends everyone's.
        for state in reversed(self._speakers.values()):
            state.end()

    def abandon(self) -> None:
        for state in self._speakers.values():
            state.abandon()
