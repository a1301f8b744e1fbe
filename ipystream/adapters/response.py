"""The state of one provider response, whichever adapter tells it.

A adapter reports what it reads to a `ResponseState`, which makes the events. Its rules:

- A response gives at most one `Finish`. One that was promised and never came is `Finish(None)`.
- Token counts may follow the finish. Content that follows it opens the next response.
- So does a change of adapter, or of an id that had been steady: some servers give each chunk
  an id of its own.
"""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

from ipystream.adapters.calls import Calls
from ipystream.model.events import Event, Finish, Reasoning, Text, Usage

_REASONS = {
    "stop": "end_turn stop_sequence eos eos_token complete completed load unload",
    "tool_calls": "tool_use tool_call function_call",
    "length": "max_tokens max_output_tokens model_length model_context_window_exceeded",
    "content_filter": "safety recitation blocklist prohibited_content spii model_armor sensitive"
    " image_safety image_prohibited_content image_recitation content_filtered",
}
_COMMON_REASON = {word: common for common, words in _REASONS.items() for word in words.split()}


class ResponseState:
    def __init__(self) -> None:
        self.adapter: object = None
        self.calls = Calls()
        self._events: list[Event] = []
        self._promised = False
        self._reset()

    def _reset(self) -> None:
        self.is_open = False
        self.finished = False
        self.notes: dict[Hashable, Any] = {}
        """What the adapter must remember until the response ends."""
        self._id = ""
        self._id_is_steady = False
        self._model = ""
        self._choices = 1
        self._totals = [0, 0, 0]
        self._section: tuple[type, object] | None = None
        self._refused = False
        self._awaits_tools = False

    def take(self) -> list[Event]:
        """Return the events made since the last call."""
        events, self._events = self._events, []
        return events

    def emit(self, event: Event) -> None:
        self._events.append(event)

    def enter(self, adapter: object, response_id: str = "", *, promised: bool = True) -> None:
        """Note that a chunk arrived. `promised` says that its stream ends with a finish event."""
        is_trailer = self.finished
        id_changed = bool(response_id and self._id) and response_id != self._id
        if adapter != self.adapter or (id_changed and (self._id_is_steady or self.finished)):
            self.end()
        if response_id:
            self._id, self._id_is_steady = response_id, response_id == self._id
        self.adapter, self._promised = adapter, promised
        self.is_open |= promised and not is_trailer

    def begin(self, adapter: object, response_id: str = "") -> None:
        """Note a chunk that is known to be the first of its response."""
        self.end()
        self.enter(adapter, response_id)

    def end(self) -> None:
        if self.is_open:
            self.emit(Finish(None))
        self.calls.forget(finished=self.is_open or self.finished)
        self._reset()

    def abandon(self) -> None:
        """End a response whose ending has been told another way."""
        self.is_open, self.finished = False, True
        self.end()

    def resume(self) -> None:
        """Note that content is coming."""
        if self.finished:
            self.end()
        self.is_open |= self._promised

    def model(self, name: str) -> None:
        if name and name != self._model:
            self._model = name
            self.emit(Usage(model=name))

    def is_first_choice(self, index: int | None) -> bool:
        if index is not None and index >= self._choices:
            self._choices = index + 1
            self.emit(Usage(choices=self._choices))
        return not index

    def text(self, text: str, section: object = None) -> None:
        self._write(Text, text, section)

    def reasoning(self, text: str, section: object = None) -> None:
        self._write(Reasoning, text, section)

    def refusal(self, text: str, section: object = None) -> None:
        self._write(Text, text, section)
        self._refused |= bool(text)

    def _write(self, kind: type[Text | Reasoning], text: str, section: object) -> None:
        if not text:
            return
        self.resume()
        # Two sections of one kind are paragraphs, but providers put nothing between them.
        if self._section and self._section[0] is kind and self._section[1] != section:
            text = "\n\n" + text
        self._section = kind, section
        self.emit(kind(text))

    def call(
        self, index: int | None, given_id: str, name: str, arguments: Any, *, hosted: bool = False
    ) -> str:
        """Add a fragment of a call, and return its id. The provider runs a `hosted` call itself."""
        arguments = "" if arguments is None else arguments
        if not (given_id or name or arguments):
            return ""
        self.resume()
        event = self.calls.add(index, given_id, name, arguments)
        self._section = None
        self._awaits_tools |= bool(name) and not hosted
        self.emit(event)
        return event.id

    def usage(self, read: int | None, written: int | None, thought: int | None = None) -> None:
        """Take the response's running totals of tokens, and report what they add."""
        added: list[int | None] = [None, None, None]
        for place, total in enumerate((read, written, thought)):
            if total is not None and (total > self._totals[place] or not self._totals[place]):
                added[place], self._totals[place] = total - self._totals[place], total
        if added != [None, None, None]:
            self.emit(Usage(None, *added))

    def finish(self, word: str) -> None:
        if not word or self.finished:
            return
        reason = _COMMON_REASON.get(word.lower(), word.lower())
        if reason == "stop":
            reason = "refusal" if self._refused else "tool_calls" if self._awaits_tools else reason
        self.is_open, self.finished = False, True
        self.emit(Finish(reason))
