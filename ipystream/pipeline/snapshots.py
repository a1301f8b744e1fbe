"""`snapshots=True`: each chunk is the whole text or value so far, and only what is new is sent on.

A value is sent as JSON text that is left open at its end. A snapshot that does not continue what
was sent takes it back, and is sent whole.
"""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from dataclasses import is_dataclass
from typing import Any

from ipystream.adapters import adapter_of
from ipystream.model.ending import is_cut_short
from ipystream.model.events import Citation, Event, Finish, Reasoning, Retract, Text, Usage
from ipystream.model.values import as_text

_Kind = type[Text] | type[Reasoning]


class Snapshots:
    def __init__(self) -> None:
        self.model: Any = None
        """The last snapshot, if it is a Pydantic model."""
        self._sent: dict[str | None, dict[_Kind, str]] = {}  # by speaker
        self._kept: dict[tuple[str | None, _Kind], str] = {}  # text that can no longer be corrected
        self._whole_value: str | None = None

    def read(self, chunk: object) -> list[object]:
        """Return the events for a snapshot. Any other chunk is returned as it is."""
        if isinstance(chunk, str):
            return [*self._send(Text, chunk, None)]
        if isinstance(chunk, bytes):
            raise TypeError("snapshots=True takes str, dicts, lists and models; decode the bytes")
        if isinstance(chunk, Text | Reasoning):
            return [*self._send(type(chunk), chunk.text, chunk.speaker)]
        if isinstance(chunk, Event):
            ends_run = not isinstance(chunk, Usage | Citation)
            return [*self._end_run(chunk), chunk] if ends_run else [chunk]
        if not _is_value(chunk):
            return [chunk]
        self.model = chunk if hasattr(chunk, "model_dump") else None
        self._whole_value = as_text(chunk)
        value = json.loads(self._whole_value)
        # A model's defaults after the last field that has come are only placeholders so far.
        while isinstance(value, dict) and value and _is_unset(self.model, next(reversed(value))):
            value.popitem()
        return [*self._send(Text, _open_json(value), None)]

    def close(self, *, cut: bool) -> list[Event]:
        """Return the rest of the last value. One that was cut off stays open, and is marked so."""
        whole, self._whole_value = self._whole_value, None
        return [] if whole is None or cut else self._send(Text, whole, None)

    def _end_run(self, event: Event) -> list[Event]:
        """Text before a tool call or a finish stays, whatever snapshots come after it."""
        rest = self.close(cut=isinstance(event, Finish) and is_cut_short(event.reason))
        speaker = getattr(event, "speaker", None)
        for kind, text in self._sent.pop(speaker, {}).items():
            self._kept[speaker, kind] = self._kept.get((speaker, kind), "") + text
        if isinstance(event, Finish) and event.reason != "tool_calls":  # the next is a new answer
            self._kept = {key: text for key, text in self._kept.items() if key[0] != speaker}
        return rest

    def _send(self, kind: _Kind, whole: str, speaker: str | None) -> list[Event]:
        # After a tool call, snapshots may go on from the text before it, or start afresh.
        kept = self._kept.get((speaker, kind), "")
        is_in_word = re.fullmatch(r"[A-Za-z0-9]{2}", whole[len(kept) - 1 : len(kept) + 1])
        if kept and (is_in_word or not whole.startswith(kept)):
            del self._kept[speaker, kind]
        text = whole.removeprefix(self._kept.get((speaker, kind), ""))
        sent = self._sent.setdefault(speaker, {})
        before, sent[kind] = sent.get(kind, ""), text
        if text.startswith(before):
            return [kind(text[len(before) :], speaker)]
        return [Retract(speaker), *(each(run, speaker) for each, run in sent.items())]


def _is_value(chunk: object) -> bool:
    if isinstance(chunk, Mapping | list | tuple | int | float) or hasattr(chunk, "model_dump"):
        return True
    return is_dataclass(chunk) and adapter_of(chunk) is None


def _is_unset(model: Any, name: str) -> bool:
    return name not in getattr(model, "model_fields_set", (name,))


def _open_json(value: Any) -> str:
    """Write a value without its closers, and without the empty places that wait at its end."""
    text = ""
    while isinstance(value, dict | list):
        entries = list(value.items() if isinstance(value, dict) else enumerate(value))
        while entries and _is_empty(entries[-1][1]):
            entries.pop()
        if not entries:
            return text + ("{" if isinstance(value, dict) else "[")
        key, last = entries.pop()
        shell = {**dict(entries), key: 0} if isinstance(value, dict) else [*value[:key], 0]
        text, value = text + as_text(shell)[: -len("0}")], last
    return text + json.dumps(value, ensure_ascii=False).removesuffix('"')


def _is_empty(value: Any) -> bool:
    if isinstance(value, dict | list):
        return all(map(_is_empty, value.values() if isinstance(value, dict) else value))
    return value is None or value == ""
