"""All that one stream has produced, which a `Result` and a view read."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any

from ipystream.model import events
from ipystream.model.annotations import Repair
from ipystream.model.buffer import TextBuffer
from ipystream.model.ending import Stopped, error_note, error_status, is_cut_short, reason_note
from ipystream.model.events import Event, ToolCall, ToolResult
from ipystream.model.frame import Frame, Metrics, Note, PartFrame, Status
from ipystream.model.options import Options
from ipystream.model.shading import NO_PROBABILITIES, past_limit
from ipystream.model.values import picklable, picklable_error
from ipystream.transcript.calls import CallPart, image_part, result_part
from ipystream.transcript.parsed import ParsedText
from ipystream.transcript.part import Part
from ipystream.transcript.parts import Parts
from ipystream.transcript.response import Response, joined, joined_tokens
from ipystream.transcript.sources import Sources

_UNFINISHED = {
    "streaming": "the stream has not ended",
    "failed": "the stream failed",
    "interrupted": "the stream was interrupted",
}


@dataclass
class _Writer:
    """Where events come from: the transcript's own stream, or one that is shown inside it."""

    options: Options
    turn: events.Turn = field(default_factory=events.Turn)
    responses: dict[str | None, Response] = field(default_factory=dict)  # the open ones
    sources: Sources | None = None  # of the present turn
    in_turn: list[Response] = field(default_factory=list)  # that turn's, in the page's order


class Transcript:
    """Takes clean events. Once it has ended, it is plain data, with no parser or filter in it.

    `label` filters a name or a message for display. `now` is set by whoever has a clock.
    """

    def __init__(
        self, options: Options, metrics: Metrics, raw: TextBuffer, label: Callable[[str], str]
    ) -> None:
        if options.schema is not None:
            from ipystream.formats.schema import adapter_for

            adapter_for(options.schema)  # raises if it cannot be used
        has_functions = options.filters or options.adapter
        self.options = replace(options, filters=(), adapter=None) if has_functions else options
        self.metrics = metrics
        self.raw = raw
        self.now: float | None = None
        self.status: Status = "streaming"
        self.error: BaseException | None = None
        self.calls: list[CallPart] = []
        self.images: list[events.Image] = []
        self.history: list[events.HistoryItem] = []
        self.finishes: list[events.Finish] = []
        self.remarks: list[Note] = []
        self.model: Any = None
        """The last snapshot, if it is a Pydantic model."""
        self._label = label
        self._parts = Parts(self.options)
        self._responses: list[Response] = []
        self._writer = _Writer(self.options)
        self._inner_writers: dict[Transcript, _Writer] = {}
        self._inner_notes: list[Note] = []
        self._source_lists: list[Sources] = []
        self._turn_starts = [(0, 0)]  # in `history` and in `raw`
        self._newest_calls: dict[tuple[str | None, str], CallPart] = {}
        self._first_parts: dict[str, Part] = {}  # the first "reasoning", and the first "content"
        self._choices = 1
        self._tokens_to_shade = 0
        self._legend_part: Part | None = None
        self._shown_model = metrics.model  # masked, where `metrics` has it as it came
        self._cause: Note | None = None
        self._was_drawn = False
        self._pickled_notes: Sequence[Note] = ()

    def add(self, event: Event) -> None:
        now = self.now
        match event:
            case events.Text(text, speaker) if text:
                self._note_start(self._response(speaker).write("text", text, now))
            case events.Token():
                self._add_token(event)
            case events.Reasoning(text, speaker):
                self._note_start(self._response(speaker).write("reasoning", text, now))
            case ToolCall():
                self._add_call(event)
            case ToolResult():
                self._add_result(event)
            case events.Finish(reason, speaker):
                self.finishes.append(event)
                self._finish_responses(speaker, cut=is_cut_short(reason))
            case events.Usage():
                self._choices = max(self._choices, event.choices or 1)
                self._shown_model = event.model or self._shown_model
            case events.Unlisted():
                self._unlist(event)
            case events.HistoryItem():
                self.history.append(event)
            case events.Turn():
                self._start_turn(event)
            case _:  # also an empty `Text`, which only gives its speaker a place on the page
                self._add_to(self._response(event.speaker), event)

    def add_inner(self, inner: Transcript, timed: Iterable[tuple[float, Event]]) -> None:
        """Take events of a stream that is shown inside this one, with that stream's options."""
        own = self._writer
        self._writer = self._inner_writers.setdefault(inner, _Writer(inner.options))
        try:
            for now, event in timed:
                self.now = now
                if not isinstance(event, events.HistoryItem):
                    self.add(event)
            if inner.status != "streaming":
                self._end_inner(inner)
        finally:
            self._writer = own

    def _end_inner(self, inner: Transcript) -> None:
        """Show how the stream ended, in its place, and take its messages as one turn."""
        responses = list(self._inner_writers.pop(inner).responses.values())
        self._finish_responses(None, cut=inner.status != "complete")
        self._end_sources(self._writer)
        if notes := list(inner._notes()):
            self._inner_notes += notes
            last = responses[-1] if responses else self._response(None)
            last.add(Part.drawn(PartFrame("notice", notes=notes), self.options), self.now)
        self._mark_turn()
        self.raw.append(inner.raw.read())
        if problem := inner._problem_with_messages():
            self.history.append(events.HistoryItem(problem=problem))
        else:
            self.history += map(events.HistoryItem, inner.messages())
        self._mark_turn()

    def end(self, error: BaseException | None) -> None:
        """Fix the status, and let go of every parser."""
        self._finish_responses(None, cut=error is not None)
        while self._inner_writers:
            writer = self._inner_writers.popitem()[1]
            for response in writer.responses.values():
                response.finish(self.now, cut=True)
            self._end_sources(writer)
            self.finishes.append(events.Finish(None))
        if sources := self._writer.sources:  # the last list stays at the end of the page
            self._renumber(sources, self._parts)
        label, self._label = self._label, str
        if error is None:
            self.status = "truncated" if self._is_cut_short() else "complete"
        else:
            self.error = None if isinstance(error, Stopped) else error
            message = ""
            # A message may quote a key, so without working filters it is left out.
            with suppress(Exception):
                message = label(str(error))
            self.status, self._cause = error_status(error), error_note(error, message)
        # What is half drawn is cheaper to finish than to draw again, and a fence's function may
        # not be there later. Anything else is drawn only if someone asks.
        if self._was_drawn or self.options.fences:
            self._parts.frames()
        for part in self._parts:
            part.drop_parser()

    @property
    def error_label(self) -> str | None:
        """The error's type and message, filtered."""
        return self._cause.label if self._cause and self.error else None

    def _answering(self) -> list[Response]:
        """Return the responses that make up the answer. Every value of a `Result` reads these."""
        return [response for response in self._responses if response.is_answer]

    def _answers(self) -> list[ParsedText]:
        return [answer for response in self._answering() for answer in response.answers]

    def text(self) -> str:
        return joined(answer.text for answer in self._answers())

    def tokens(self) -> list[events.Token]:
        return joined_tokens(self._answers())

    def speakers(self) -> dict[str | None, str]:
        texts: dict[str | None, list[TextBuffer]] = {}
        for response in self._answering():
            if response.speaker is not None or response.answers:
                texts.setdefault(response.speaker, []).extend(a.text for a in response.answers)
        return {} if list(texts) == [None] else {name: joined(t) for name, t in texts.items()}

    def reasoning(self) -> str:
        parts = (part for response in self._answering() for part in response.parts)
        return joined(part.text for part in parts if part.kind == "reasoning").strip()

    def citations(self) -> list[events.Citation]:
        found = [each for sources in self._source_lists for each in sources.citations]
        merged = Sources(len(found))
        for citation in found:
            merged.add(citation, None)
        return merged.citations

    def tool_calls(self) -> list[ToolCall]:
        return [call.as_event() for call in self.calls if not call.unlisted]

    def messages(self) -> list[dict[str, Any]]:
        """Return what the adapters built, as only they know each provider's form."""
        if problem := self._problem_with_messages():
            raise ValueError(f"there are no messages to continue with: {problem}")
        raw, messages = self.raw.read(), []
        for start, end in pairwise([*self._turn_starts, (len(self.history), len(raw))]):
            if items := self.history[start[0] : end[0]]:
                messages += [deepcopy(item.message) for item in items]
            elif text := raw[start[1] : end[1]]:  # it came from no provider
                messages.append({"role": "assistant", "content": text})
        return messages

    def _problem_with_messages(self) -> str:
        if self.status in _UNFINISHED:
            return _UNFINISHED[self.status]
        if self.error is not None:
            return f"the stream was cut off by a {type(self.error).__name__}"
        if problem := next((item.problem for item in self.history if item.problem), ""):
            return problem
        if any(finish.reason is None for finish in self.finishes):
            return "a response ended without its finish event"
        if any(call.is_unfinished and call.unlisted == "cut" for call in self.calls):
            return "the arguments of a tool call are cut short"
        return "several speakers wrote it" if len(self.speakers()) > 1 else ""

    def answer(self) -> ParsedText:
        """Return the text that holds the data: in an agent loop, the last that is not blank."""
        answer = self._last_answer()
        if self.options.schema is None:
            return answer
        calls = [call for call in self.calls if call.unlisted != "replaced"]
        if len(calls) != 1 or calls[0].result:
            return answer
        # A client gets structured output from some models by forcing one tool call.
        arguments = ParsedText(self.options.format, self.options)
        arguments.append(calls[0].text.read())
        if (cut := calls[0].cut) is not None:
            arguments.finish(cut=cut)
        if not answer.has("json"):
            return arguments
        is_prose = not answer.text.read().lstrip().startswith(("{", "[", "```"))
        return arguments if is_prose and arguments.has("parsed") else answer

    def _last_answer(self) -> ParsedText:
        for answer in reversed(self._answers()):
            if not answer.is_blank:
                return answer
        empty = ParsedText(self.options.format, self.options)
        if self.status != "streaming":
            empty.finish(cut=False)
        return empty

    def code(self, language: str | None) -> list[str]:
        answers = self._answers() or [self._last_answer()]
        return [code for answer in answers for code in answer.data().code(language)]

    def repairs(self) -> list[Repair]:
        answer = self._last_answer()
        repairs: list[Repair] = answer.value("repairs")
        offset = self.text().rfind(answer.text.read()) if repairs else 0
        return [Repair(offset + each.position, each.message) for each in repairs] + [
            Repair(each.position, f"in the arguments of {call.name}: {each.message}")
            for call in self.calls
            for each in call.arguments.value("repairs")
        ]

    def frame(self) -> Frame:
        self._was_drawn = True
        parts = self._parts.frames()
        for writer in (self._writer, *self._inner_writers.values()):
            if writer.sources:
                parts.append(writer.sources.frame(finished=self.status != "streaming"))
        notes = self._pickled_notes or [n for n in self._notes() if n not in self._inner_notes]
        metrics = self.metrics
        if metrics.model != self._shown_model:
            metrics = replace(metrics, model=self._shown_model)
        return Frame(parts, notes, self.status, self.text, metrics)

    def __getstate__(self) -> dict[str, Any]:
        """Draw first, as the drawing may depend on a schema that cannot be pickled."""
        notes = self.frame().notes
        error = None if self.error is None else picklable_error(self.error)
        return {
            **vars(self),
            "_pickled_notes": notes,
            "error": error,
            "model": picklable(self.model, None),
        }

    def _response(self, speaker: str | None) -> Response:
        writer = self._writer
        if speaker not in writer.responses:
            role, name = writer.turn.role, writer.turn.name
            label = role.capitalize() + (f" ({name})" if name else "")
            label = label if speaker is None else self._label(str(speaker))
            group = self._parts.start_group(speaker, label, role)
            writer.responses[speaker] = Response(self._parts, group, writer.options)
            self._responses.append(writer.responses[speaker])
            writer.in_turn.append(writer.responses[speaker])
        return writer.responses[speaker]

    def _start_turn(self, turn: events.Turn) -> None:
        self._finish_responses(None, cut=False)
        self._end_sources(self._writer)
        self._mark_turn()
        self._writer.turn = turn
        if turn.text:
            self._response(None).add_message(turn.text, self.now)

    def _cite(self, response: Response, citation: events.Citation) -> None:
        writer = self._writer
        if writer.sources is None:
            writer.sources = Sources(self.options.max_parts)
            self._source_lists.append(writer.sources)
        place = None if citation.offset is None else response.place(citation.offset)
        writer.sources.add(citation, place)
        if place:
            self._parts.note_change(place[0])

    def _end_sources(self, writer: _Writer) -> None:
        """Put a turn's sources under it. The next turn counts its own from 1."""
        if sources := writer.sources:
            shown = [each for each in writer.in_turn if each.parts] or writer.in_turn
            self._renumber(sources, (part for each in shown for part in each.parts))
            shown[-1].add(Part.drawn(sources.frame(finished=True), self.options), self.now)
        writer.sources, writer.in_turn = None, []

    def _renumber(self, sources: Sources, parts: Iterable[Part]) -> None:
        for part in sources.renumber(parts):
            self._parts.note_change(part)

    def _mark_turn(self) -> None:
        self._turn_starts.append((len(self.history), self.raw.size))

    def _add_to(self, response: Response, event: Event) -> None:
        match event:
            case events.Citation(url, title, quote) if url or title or quote:
                self._cite(response, event)
            case events.Image():
                response.add(image_part("image", event, self._writer.options), self.now)
                if response.is_answer:
                    self.images.append(event)
            case events.Notice(text, level):
                content = PartFrame("notice", notes=[Note(text, level=level)])
                response.add(Part.drawn(content, self.options), self.now)
            case events.Unshown(text):
                response.write_unshown(text, self.now)
            case events.Discard(successor=successor):
                response.finish(self.now, cut=True)
                response.discard(successor)
            case events.Retract():
                response.retract()
                self._forget_removed_calls()
            case events.Relabel(kind) if run := response.relabel(kind):
                self._forget_removed_calls()
                was = "reasoning" if kind == "text" else "content"
                if (first := self._first_parts.get(was)) and first.text.size == run.size:
                    del self._first_parts[was]
                self._note_start(run)

    def _unlist(self, event: events.Unlisted) -> None:
        call = self._newest_calls.get((event.speaker, event.id))
        if call and event.cause != "hosted" and call in self._parts:
            call.unlisted = event.cause
            self._parts.note_change(call)
        elif self.calls and self.calls[-1] is call:
            self.calls.pop()

    def _forget_removed_calls(self) -> None:
        self.calls[:] = [call for call in self.calls if call in self._parts]

    def _add_token(self, token: events.Token) -> None:
        part = self._response(token.speaker).write("text", token.text, self.now, token)
        self._note_start(part)
        if self.options.tokens or self._writer.options.tokens:
            self._tokens_to_shade += 1
            if self._tokens_to_shade <= self.options.max_shaded_tokens:
                part.shade(part.tokens[-1])
                if self._legend_part is None or self._legend_part not in self._parts:
                    self._legend_part, part.has_legend = part, True

    def _add_call(self, event: ToolCall) -> None:
        response = self._response(event.speaker)
        call, is_new = response.write_call(event, self.now)
        if is_new:
            self._newest_calls[event.speaker, event.id] = call
            self.calls.append(call)
            self._note_start(call)

    def _add_result(self, event: ToolResult) -> None:
        if response := self._writer.responses.get(event.speaker):
            response.interrupt(self.now)
            response.end_call(event.id, self.now)
        part = result_part(event, self.options, self.now)
        call = self._newest_calls.get((event.speaker, event.id))
        if call is None or call.result:
            part.name = call.name if call else ""
            self._response(event.speaker).add(part, self.now)
        else:
            part.started_at = call.written_at
            call.result, call.is_error = part, part.is_error
            call.returned = part.text.read() if isinstance(event.content, str) else event.content
            self._parts.note_change(call)

    def _finish_responses(self, speaker: str | None, *, cut: bool) -> None:
        responses = self._writer.responses
        for name in list(responses) if speaker is None else [speaker]:
            if response := responses.pop(name, None):
                response.finish(self.now, cut=cut)

    def _note_start(self, part: Part) -> None:
        """Measure the time to the first thought, and to the first content."""
        name = "reasoning" if part.kind == "reasoning" else "content"
        if part.started_at is not None and self._first_parts.get(name) is not part:
            self._first_parts.setdefault(name, part)
            reasoning, content = map(self._first_parts.get, ("reasoning", "content"))
            self.metrics.time_to_reasoning = reasoning.started_at if reasoning else None
            self.metrics.time_to_content = content.started_at if content else None

    def _is_cut_short(self) -> bool:
        """Say whether any speaker's last response stopped early, or left a call unfinished."""
        last = {finish.speaker: finish.reason for finish in self.finishes}
        return any(map(is_cut_short, last.values())) or any(c.is_unfinished for c in self.calls)

    def _notes(self) -> Iterator[Note]:
        yield from self.remarks
        if self._choices > 1:
            yield Note(f"The first of {self._choices} choices")
        if self._tokens_to_shade > self.options.max_shaded_tokens:
            yield past_limit(self.options.max_shaded_tokens)
        if self.status == "streaming":
            return
        if self.options.tokens and not self._tokens_to_shade and self.text().strip():
            yield NO_PROBABILITIES
        if self.options.schema is not None:
            yield from self.answer().value("notes")
        for reason in filter(is_cut_short, dict.fromkeys(each.reason for each in self.finishes)):
            if reason is not None or self._cause is None:  # the cause explains a missing finish
                yield reason_note(reason)
        if any(call.is_unfinished for call in self.calls):
            yield Note("A tool call was cut off, and must not be run", level="warning")
        if self._cause:
            yield self._cause
