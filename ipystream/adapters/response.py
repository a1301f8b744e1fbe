"""The state of one speaker's response, whichever adapter tells it.

An adapter reports what it reads to a `ResponseState`, which makes the events. Its rules:

- A response gives at most one `Finish`. One that was promised and never came is `Finish(None)`.
- Token counts may follow the finish. Content that follows it opens the next response.
- So does a change of adapter, or of an id that had been steady: some servers give each chunk
  an id of its own.
"""

from __future__ import annotations

import json
from collections.abc import Callable, Hashable
from dataclasses import replace
from itertools import count
from typing import Any, Literal, TypeVar

from ipystream.adapters.calls import Fragments, Ledger
from ipystream.adapters.usage import Counts, total
from ipystream.model import events
from ipystream.model.buffer import TextBuffer
from ipystream.model.ending import common_reason
from ipystream.model.events import Citation, Event, Finish, Reasoning, Text, ToolResult, Usage
from ipystream.model.values import as_text, is_json

_T = TypeVar("_T")


class _Memory:
    _memos: dict[object, Any]

    def memo(self, kind: Callable[..., _T], *arguments: object) -> _T:
        """Return the one instance of `kind` that lasts as long as the response, or the display."""
        if kind not in self._memos:
            self._memos[kind] = kind(*arguments)
        instance: _T = self._memos[kind]
        return instance


class ResponseState(_Memory):
    def __init__(self, stream: StreamState, speaker: str | None) -> None:
        self.stream = stream
        self.speaker = speaker
        self.adapter = ""
        self.calls = Fragments(stream.ledger, speaker)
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
        self._memos = {}
        self._id = ""
        self._id_is_steady = False
        self._model = ""
        self._choices = 1
        self.totals = Counts()
        self._section: tuple[type, object] | None = None
        self._refused = False
        self._has_history = False
        self._awaited: set[str] = set()  # the calls that the user must run
        self._parsed_call = ""  # the last thing written, if it is a call that the client parsed

    def emit(self, *made: Event) -> None:
        self.stream.events.extend(made)

    def enter(
        self, adapter: str, response_id: str = "", *, first: bool = False, promised: bool = True
    ) -> None:
        """Note that a chunk arrived, which may be known to be the `first` of its response.

        `promised` says that its stream ends with a finish event.
        """
        if first:
            self.end()
        is_trailer = self.finished and adapter == self.adapter
        id_changed = bool(response_id and self._id) and response_id != self._id
        if adapter != self.adapter or (id_changed and (self._id_is_steady or self.finished)):
            self.end()
        if response_id:
            self._id, self._id_is_steady = response_id, response_id == self._id
        self.adapter, self._promised = adapter, promised
        self.is_open |= promised and not is_trailer
        self.stream.active[self] = None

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
        """End the response with no `Finish`, as an error or the user's own one stands for it."""
        self.is_open, self.finished, self.before_end = False, True, None
        self.end()

    def resume(self) -> None:
        """Note that content is coming."""
        if self.finished:
            self.end()
        self.is_open |= self._promised
        self.has_content, self.paused, self.stream.latest = True, "", self
        self.stream.active[self], self._parsed_call = None, ""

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
        self,
        index: int | None,
        given_id: str,
        name: str,
        arguments: Any,
        *,
        hosted: bool = False,
        whole: bool = False,
    ) -> str:
        """Add a fragment of a call, and return its id.

        The provider runs a `hosted` call itself. Arguments that are no text may have been parsed
        from text that the token limit cut off, unless the API sends only `whole` ones.
        """
        arguments = "" if arguments is None else arguments
        if not (given_id or name or arguments):
            return ""
        self.resume()
        event = self.calls.add(index, given_id, name, arguments)
        self._section = None
        if event.name and not hosted:
            self._awaited.add(event.id)
        if not (whole or hosted or isinstance(arguments, str)):
            self._parsed_call = event.id
        self.emit(*self.positions.release(), event)
        return event.id

    def unlist(self, call_id: str, cause: events.UnlistedCause = "hosted") -> None:
        """Keep a call out of `Result.tool_calls`."""
        if cause in ("incomplete", "replaced"):  # no result will come, and the id may be used again
            self._awaited.discard(call_id)
            self.stream.ledger.withdraw(call_id, self.speaker)
        self.emit(events.Unlisted(call_id, self.speaker, cause))

    def result(self, key: str, content: Any, *, is_error: bool = False) -> None:
        """Add a tool's result, once. `key` is the call's id, or its name if it was given none."""
        is_known = bool(key) and self.stream.ledger.knows(key)
        if call := self.stream.ledger.answer(key, self.speaker):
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
        # Close this speaker's section, so that its next words show below those of the others.
        if self.speaker is not None and (self.finished or not self.has_content):
            self.emit(Finish(self._last_reason, self.speaker))

    def output(self, value: Any) -> None:
        """Give an agent's structured output as its last words, unless those hold it already."""
        text, said = as_text(value), self.positions.whole_text()
        written = said[said.find("{") : said.rfind("}") + 1] if text.startswith("{") else said
        is_same = is_json(text) and is_json(written) and json.loads(written) == json.loads(text)
        if not (is_same or said.strip() == text):
            self.finish("stop" if self.has_content else "")
            self.text(text)
            self.finish("stop")

    def discard(
        self, why: str = "This attempt failed, and was made again", successor: str | None = None
    ) -> None:
        """End a response that failed or was rejected, and take it out of the answer."""
        while self._awaited:
            self.stream.ledger.withdraw(self._awaited.pop(), self.speaker)
        self.emit(events.Discard(self.speaker, successor))
        self.notice(why, "warning")
        self.finish("stop")
        self.end()

    def halt(self, reason: str) -> None:
        """Note that the run was stopped early, however its last response ended."""
        self.finish("stop" if self.has_content else "")
        self.resume()
        self.finish(reason)

    def usage(self, *counts: Any, **named: Any) -> None:
        """Take the response's running totals, as `Counts` has them, and report what they add."""
        self.add_usage(
            Counts._make(
                None if new is None or (old is not None and new <= old) else new - (old or 0)
                for new, old in zip(Counts(*counts, **named), self.totals, strict=True)
            )
        )

    def add_usage(self, added: Counts) -> None:
        if added != Counts():
            self.totals = Counts._make(map(total, self.totals, added))
            self.emit(Usage(None, *added[:3], cached_tokens=added.cached, cost=added.cost))

    def history(self, *messages: Any, fits_any_api: bool = False) -> None:
        """Take what the response adds to `Result.messages`. It comes before the finish."""
        if not self.finished:
            self._has_history = True
            self.stream.add_history(None if fits_any_api else self.adapter, list(messages))

    def finish(self, word: str) -> None:
        """End the response for the reason that the provider's word gives. "" does nothing."""
        if not word or self.finished:
            return
        reason = common_reason(word)
        if reason == "length" and self._parsed_call in self._awaited:
            self.unlist(self._parsed_call, "cut")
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


class StreamState(_Memory):
    """What the adapters of one display share: its speakers, its calls and its history."""

    def __init__(self) -> None:
        self.adapter: Any = None
        """The adapter that read the last chunk."""
        self.events: list[Event] = []
        self.ledger = Ledger()
        self.unnamed = ResponseState(self, None)
        self.latest = self.unnamed
        """The state of whoever spoke last."""
        self.active: dict[ResponseState, None] = {}
        """The speakers heard from since everyone's response last ended, in order."""
        self.before_end: Callable[[], None] | None = None
        """Decides what must wait until everyone's response ends."""
        self.keeps_history = True
        self._history_form: object = None
        self._speakers: dict[str | None, ResponseState] = {None: self.unnamed}
        self._claims: dict[Hashable, ResponseState] = {}
        self._claimed: set[str | None] = set()
        self._memos = {}

    def take(self) -> list[Event]:
        """Return the events made since the last call."""
        made, self.events = self.events, []
        return made

    def speaker(self, name: str | None) -> ResponseState:
        name = name or None
        if name not in self._speakers:
            self._speakers[name] = ResponseState(self, name)
        self.active[self._speakers[name]] = None
        return self._speakers[name]

    def speaker_or_latest(self, name: str) -> ResponseState:
        return self.speaker(name) if name else self.latest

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

    def add_history(self, form: object, messages: list[Any]) -> None:
        if form and self._history_form not in (None, form):
            self.rule_out_history("it holds answers from several APIs, whose messages differ")
        self._history_form = form or self._history_form
        if self.keeps_history:
            self.events.extend(map(events.HistoryItem, messages))

    def rule_out_history(self, problem: str) -> None:
        if self.keeps_history:
            self.keeps_history = False
            self.events.append(events.HistoryItem(problem=problem))

    def end(self) -> None:
        if self.before_end:
            self.before_end()
        for state in self._take_active():
            state.end()

    def abandon(self) -> None:
        for state in self._take_active():
            state.abandon()

    def _take_active(self) -> list[ResponseState]:
        """The unnamed speaker comes last, as its finish ends everyone's."""
        active, self.active = self.active, {}
        return [*(state for state in reversed(active) if state is not self.unnamed), self.unnamed]


class Positions:
    """Turns a provider's position of a citation into a distance from the end of the text so far.

    Providers count from the start of a part, which is one block of a response's text.
    """

    def __init__(self) -> None:
        self._text = TextBuffer()
        self._starts: dict[Hashable, int] = {}
        self._seen: set[tuple[Citation, int | None]] = set()
        self._held: list[Citation] = []
        self._held_part: Hashable = None

    def write(self, separator: str, text: str, part: Hashable) -> list[Citation]:
        """Note more text, and return the citations that go before it."""
        due = self.release() if self._held and part != self._held_part else []
        self._starts.setdefault(part, self._text.size + len(separator))
        self._text.append(separator + text)
        return due

    def text(self, part: Hashable = None) -> str:
        """Return the text from the start of the part on."""
        return self._text.read()[self._starts.get(part, self._text.size) :]

    def whole_text(self) -> str:
        return self._text.read()

    def place(self, citation: Citation, end: int | None, part: Hashable) -> list[Citation]:
        """Return the citation with its offset, unless it is a repeat."""
        # Some servers send 0 for a position that they do not know.
        position = self._starts[part] + end if end and part in self._starts else None
        return self._at(citation, position)

    def hold(self, citation: Citation, part: Hashable) -> list[Citation]:
        """Keep a citation of a whole part until its end, and return those of the part before."""
        due = self.release() if part != self._held_part else []
        self._held.append(citation)
        self._held_part = part
        return due

    def release(self) -> list[Citation]:
        held, self._held = self._held, []
        return [placed for citation in held for placed in self._at(citation, self._text.size)]

    def _at(self, citation: Citation, position: int | None) -> list[Citation]:
        if (citation, position) in self._seen:
            return []
        self._seen.add((citation, position))
        offset = None if position is None else max(0, self._text.size - position)
        return [replace(citation, offset=offset)]
