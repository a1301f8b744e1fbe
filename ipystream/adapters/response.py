"""The state of one speaker's response, whichever adapter tells it.

An adapter reports what it reads to a `ResponseState`, which makes the events. Its rules:

- A response gives at most one `Finish`. One that was promised and never came is `Finish(None)`.
- Token counts may follow the finish. Content that follows it opens the next response.
- So does a change of adapter, or of an id that had been steady: some servers give each chunk
  an id of its own.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import TYPE_CHECKING, Any, Literal, TypeVar, cast

from ipystream.adapters.calls import Calls
from ipystream.adapters.positions import Positions
from ipystream.model import events
from ipystream.model.ending import common_reason
from ipystream.model.events import Citation, Event, Finish, Reasoning, Text, ToolResult, Usage

if TYPE_CHECKING:
    from ipystream.adapters.stream import StreamState

_T = TypeVar("_T")


class ResponseState:
    def __init__(self, stream: StreamState, speaker: str | None) -> None:
        self.stream = stream
        self.speaker = speaker
        self.adapter = ""
        self.calls = Calls(speaker)
        self._promised = False
        self._last_reason: str | None = "stop"
        self._reset()

    def _reset(self) -> None:
        self.is_open = False
        """Whether a finish event is still due."""
        self.has_content = False
        self.finished = False
        self.paused = ""
        """The reason to finish with, unless the response goes on."""
        self.before_end: Callable[[], None] | None = None
        """Reads what must wait for the response's end, if no chunk marks that."""
        self.positions = Positions()
        self._memos: dict[type, object] = {}
        self._id = ""
        self._id_is_steady = False
        self._model = ""
        self._choices = 1
        self._totals = [0, 0, 0]
        self._section: tuple[type, object] | None = None
        self._refused = False
        self._has_history = False
        self._awaited: set[str] = set()

    def emit(self, *made: Event) -> None:
        self.stream.events.extend(made)

    def memo(self, kind: type[_T]) -> _T:
        """Return the one instance of `kind` that lasts until the response ends."""
        if kind not in self._memos:
            self._memos[kind] = kind()
        return cast("_T", self._memos[kind])

    def enter(self, adapter: str, response_id: str = "", *, promised: bool = True) -> None:
        """Note that a chunk arrived. `promised` says that its stream ends with a finish event."""
        is_trailer = self.finished and adapter == self.adapter
        id_changed = bool(response_id and self._id) and response_id != self._id
        if adapter != self.adapter or (id_changed and (self._id_is_steady or self.finished)):
            self.end()
        if response_id:
            self._id, self._id_is_steady = response_id, response_id == self._id
        self.adapter, self._promised = adapter, promised
        self.is_open |= promised and not is_trailer

    def begin(self, adapter: str, response_id: str = "", *, promised: bool = True) -> None:
        """Note a chunk that is known to be the first of its response."""
        self.end()
        self.enter(adapter, response_id, promised=promised)

    def end(self) -> None:
        read_rest, self.before_end = self.before_end, None
        if read_rest:
            read_rest()
        self.finish(self.paused)
        self.emit(*self.positions.release())
        if self.is_open:
            self._emit_finish(None)
        elif self.has_content and not self.finished:
            self._require_history()
        self.calls.forget(finished=self.is_open or self.finished)
        self._reset()

    def abandon(self) -> None:
        """End a response whose ending has been told another way."""
        self.is_open, self.finished, self.before_end = False, True, None
        self.end()

    def resume(self) -> None:
        """Note that content is coming."""
        if self.finished:
            self.end()
        self.is_open |= self._promised
        self.has_content, self.paused, self.stream.latest = True, "", self

    def model(self, name: str) -> None:
        if name and name != self._model:
            self._model = name
            self.emit(Usage(model=name))

    def is_first_choice(self, index: int | None) -> bool:
        if index is not None and index >= self._choices:
            self._choices = index + 1
            self.emit(Usage(choices=self._choices))
        return not index

    def text(self, text: str, section: object = None, part: Hashable = None) -> None:
        """Add text. A new `section` is a paragraph, and citations count from a `part`'s start."""
        if text:
            separator = self._separator(Text, section)
            due = self.positions.write(separator, text, part)
            self.emit(*due, Text(separator + text, self.speaker))

    def reasoning(self, text: str, section: object = None) -> None:
        if text:
            separator = self._separator(Reasoning, section)
            self.emit(*self.positions.release(), Reasoning(separator + text, self.speaker))

    def refusal(self, text: str, section: object = None) -> None:
        self.text(text, section)
        self._refused |= bool(text)

    def cite(
        self, url: str, title: str, quote: str = "", end: int | None = None, part: Hashable = None
    ) -> None:
        """Add a source. Its mark goes `end` characters into the part, if that is given."""
        if url or title or quote:
            citation = Citation(url or None, title, quote, self.speaker)
            for placed in self.positions.place(citation, end, part):
                self.aside(placed)

    def cite_part(self, url: str, title: str, quote: str, part: Hashable) -> None:
        """Add a source of a whole part, whose text may be yet to come."""
        self.emit(*self.positions.hold(Citation(url or None, title, quote, self.speaker), part))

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
        if event.name:
            self.stream.expect_result(given_id or name, event)
            self._awaited.update(() if hosted else [event.id])
        self.emit(*self.positions.release(), event)
        return event.id

    def unlist(self, call_id: str) -> None:
        """Keep the hosted call that has just begun out of `Result.tool_calls`."""
        self.emit(events.Unlisted(call_id, self.speaker))

    def result(self, key: str, content: Any, *, is_error: bool = False) -> None:
        """Add a tool's result, once. `key` is the call's id, or its name if it was given none."""
        is_known = bool(key) and self.stream.knows_call(key)
        if call := self.stream.answer(key, self.speaker):
            self._awaited.discard(call.id)
            self._section = None
            self.emit(ToolResult(call.id, content, is_error, call.speaker))
        elif not is_known:
            self.aside(ToolResult(key, content, is_error, self.speaker))

    def notice(self, text: str, level: Literal["info", "warning", "error"] = "info") -> None:
        """Add a remark that no model wrote, such as a hand-off."""
        self.aside(events.Notice(text, level, self.speaker))

    def data(self, value: Any) -> None:
        """Show a value that is no answer and no tool's result, such as a graph's state."""
        self.aside(ToolResult("", value, speaker=self.speaker))

    def aside(self, event: Event) -> None:
        """Add an event that may come between two responses."""
        if not isinstance(event, Citation):
            self._section = None
            self.emit(*self.positions.release())
        self.emit(event)
        # Left open, its place on the page would take what this speaker says after the others.
        if self.speaker is not None and (self.finished or not self.has_content):
            self.emit(Finish(self._last_reason, self.speaker))

    def usage(self, read: int | None, written: int | None, thought: int | None = None) -> None:
        """Take the response's running totals of tokens, and report what they add."""
        added: list[int | None] = [None, None, None]
        for place, total in enumerate((read, written, thought)):
            if total is not None and (total > self._totals[place] or not self._totals[place]):
                added[place], self._totals[place] = total - self._totals[place], total
        if added != [None, None, None]:
            self.emit(Usage(None, *added))

    def history(self, *messages: Any) -> None:
        """Take what the response adds to `Result.messages`. It comes before the finish."""
        if not self.finished:
            self._has_history = True
            self.stream.add_history(self.adapter, list(messages))

    def finish(self, word: str) -> None:
        if not word or self.finished:
            return
        reason = common_reason(word)
        if reason == "stop":
            reason = "refusal" if self._refused else "tool_calls" if self._awaited else reason
        self.is_open, self.finished, self.paused = False, True, ""
        self._require_history()
        self.emit(*self.positions.release())
        self._emit_finish(reason)

    def _separator(self, kind: type, section: object) -> str:
        """Two sections of one kind are paragraphs, but providers put nothing between them."""
        self.resume()
        last, self._section = self._section, (kind, section)
        return "\n\n" if last and last[0] is kind and last[1] != section else ""

    def _require_history(self) -> None:
        if not self._has_history:
            name = self.adapter.rpartition(".")[2]
            self.stream.rule_out_history(f"the {name} adapter does not keep messages")

    def _emit_finish(self, reason: str | None) -> None:
        self._last_reason = reason
        self.emit(Finish(reason, self.speaker))
