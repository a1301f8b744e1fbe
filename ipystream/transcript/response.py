"""One speaker's response while it is open: the run and the calls that can still grow."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import Literal

from ipystream.model.buffer import TextBuffer
from ipystream.model.events import Token, ToolCall
from ipystream.model.options import Options
from ipystream.transcript.calls import CallPart
from ipystream.transcript.parsed import ParsedText
from ipystream.transcript.part import LogPart, Part
from ipystream.transcript.parts import PartGroup, Parts

RunKind = Literal["text", "reasoning"]


class Response:
    """One turn: its `parts` as the page shows them, and its `answers` as programs read them.

    The two differ where a tool call is written as text: the call is drawn between two parts, and
    stays inside one answer.
    """

    def __init__(self, parts: Parts, group: PartGroup, options: Options) -> None:
        self.role = group.heading.role
        self.parts = group.parts
        self.answers: list[ParsedText] = []
        self._parts = parts
        self._group = group
        self._options = options
        self._run: Part | None = None  # the open stretch of text or thoughts
        self._answer: ParsedText | None = None  # the open one
        self._answer_parts: list[Part] = []  # those that show `_answer`, with the calls in it
        self._is_in_written_call = False
        self._calls: dict[str, CallPart] = {}

    @property
    def speaker(self) -> str | None:
        return self._group.speaker

    @cached_property
    def _options_without_schema(self) -> Options:
        options = self._options
        return replace(options, schema=None) if options.schema else options

    @property
    def is_answer(self) -> bool:
        """Every turn is shown, but only the assistant's are the answer."""
        return self.role == "assistant"

    def write(
        self, kind: RunKind, text: str, now: float | None, token: Token | None = None
    ) -> Part:
        """Add to the current run. `token` is the token that `text` is, if it is one."""
        if self._run is None or self._run.kind != kind:
            self._end_run(now)
            if kind == "reasoning":
                self._end_answer()
                run = Part(kind, "markdown", self._options_without_schema)
            elif self._options.format == "text":
                run = LogPart(kind, self._options)
            else:
                run = Part(kind, self._options.format, self._options)
            self._parts.add(self._group, run)
            if kind == "text":
                self._answer_parts.append(run)
            self._run = run
        if token:
            token = _moved(token, self._run.text.size)
            self._run.tokens.append(token)
        taken_back, text = self._run.append(text, now)
        self._parts.note_change(self._run)
        if self._answer and taken_back:
            self._answer.take_back(taken_back)
        if kind == "text":
            self._write_answer(text, token)
        self._is_in_written_call = False
        return self._run

    def write_unshown(self, text: str, now: float | None) -> None:
        """Add the text of a written call, which is in the answer but is shown as a call."""
        self._end_run(now)
        self._write_answer(text)
        self._is_in_written_call = True

    def discard(self, successor: str | None) -> None:
        """Take a failed attempt out of the answer, and give its name to the next attempt."""
        self.role = "failed attempt"
        for part in self.parts:
            if isinstance(part, CallPart):
                part.unlisted = "replaced"
                self._parts.note_change(part)
        if successor is not None:
            self._parts.rename(successor, self._group)

    def relabel(self, kind: RunKind) -> Part | None:
        """Turn the current run into the other kind, as a bare `</think>` does."""
        if kind == "reasoning" and self._answer and self._written_calls():
            text = self._answer.text.read()
            return self.write(kind, text, self._remove_answer())
        old = self._run
        if old is None or old.kind == kind:
            return None
        self._remove(old)
        return self.write(kind, old.text.read(), old.started_at)

    def retract(self) -> None:
        """Take back the text and the thoughts since the last part of any other kind."""
        parts = self.parts
        if self._written_calls():
            self._remove_answer()
        elif self._run is None:
            return
        while parts and parts[-1].kind in ("text", "reasoning"):
            self._remove(parts[-1])

    def place(self, offset: int) -> tuple[Part, int] | None:
        """Return the place for a mark `offset` characters back: after a word, and in its cell."""
        if not (self._run and self._run.kind == "text"):
            return None
        text, position = self._run.text.read(), self._run.text.size - offset
        while position > 0 and (text[position - 1].isspace() or text[position - 1] == "|"):
            position -= 1
        return (self._run, position) if position > 0 else None

    def add_message(self, text: str, now: float | None) -> None:
        """Add what someone other than the assistant wrote. It is shown as typed."""
        part = Part("message", "text", self._options)
        part.role = self.role
        part.append(text, now)
        part.finish(now, cut=False)
        self.add(part, now)

    def write_call(self, event: ToolCall, now: float | None) -> tuple[CallPart, bool]:
        """Return the call that the event is a piece of, and whether it is the first piece."""
        call, is_new = self._calls.get(event.id), event.id not in self._calls
        if call is None:
            call = CallPart(event, self._options_without_schema, now)
            self.add(call, now)
            self._calls[event.id] = call
        call.write(event, now)
        self._parts.note_change(call)
        if not isinstance(event.arguments, str):  # a whole value, and no fragment
            self.end_call(event.id, now)
        return call, is_new

    def add(self, part: Part, now: float | None) -> None:
        """Add a part that is neither text nor thoughts."""
        self.interrupt(now)
        self._parts.add(self._group, part)
        if self._answer:
            self._answer_parts.append(part)

    def interrupt(self, now: float | None) -> None:
        """End the current run, as something else comes after it."""
        self._end_run(now)
        if not self._is_in_written_call:
            self._end_answer()

    def end_call(self, call_id: str, now: float | None, *, cut: bool = False) -> None:
        if call := self._calls.pop(call_id, None):
            call.finish(now, cut=cut)
            self._parts.note_change(call)

    def finish(self, now: float | None, *, cut: bool) -> None:
        self._end_run(now, cut=cut)
        self._end_answer(cut=cut)
        for call_id in list(self._calls):
            self.end_call(call_id, now, cut=cut)

    def _written_calls(self) -> list[CallPart]:
        """Return the calls that were written as text in the open answer."""
        return [part for part in self._answer_parts if isinstance(part, CallPart)]

    def _remove(self, run: Part) -> None:
        self._run = None
        self._parts.remove(run)
        if run.kind == "text":
            self._answer_parts = self._answer_parts[:-1]
            old, self._answer = self.answers.pop(), None
            if earlier := old.text.read()[: old.text.size - run.text.size]:
                self._write_answer(earlier)
                self.answers[-1].tokens = old.tokens[: len(old.tokens) - len(run.tokens)]

    def _remove_answer(self) -> float | None:
        """Take away the open answer with the calls written in it, and return when it started."""
        started_at = self._answer_parts[0].started_at
        for part in reversed(self._answer_parts):
            self._parts.remove(part)
        for call in self._written_calls():
            self._calls.pop(call.id, None)
        self.answers.pop()
        self._run, self._answer, self._answer_parts = None, None, []
        return started_at

    def _write_answer(self, text: str, token: Token | None = None) -> None:
        if self._answer is None:
            self._answer = ParsedText(self._options.format, self._options)
            self.answers.append(self._answer)
            self._answer.drawn_by = self._run
        if token:
            self._answer.tokens.append(_moved(token, self._answer.text.size))
        self._answer.append(text)

    def _end_run(self, now: float | None, *, cut: bool = False) -> None:
        run, self._run = self._run, None
        if run:
            run.finish(now, cut=cut)
            self._parts.note_change(run)

    def _end_answer(self, *, cut: bool = False) -> None:
        answer, self._answer = self._answer, None
        self._answer_parts = []
        if answer:
            answer.finish(cut=cut)


def _moved(token: Token, start: int) -> Token:
    if token.start == start:
        return token
    text, logprob, alternatives = token.text, token.logprob, token.alternatives
    return Token(text, logprob, alternatives, token.speaker, start=start, time=token.time)


def joined(runs: Iterable[TextBuffer]) -> str:
    return "".join(_pieces(runs))


def joined_tokens(answers: list[ParsedText]) -> list[Token]:
    """Return the answers' tokens, each with its `start` in their joined text."""
    tokens, size = [], 0
    for answer, piece in zip(answers, _pieces(each.text for each in answers), strict=True):
        size += len(piece)
        start = size - answer.text.size
        tokens += [_moved(token, start + (token.start or 0)) for token in answer.tokens]
    return tokens


def _pieces(runs: Iterable[TextBuffer]) -> Iterator[str]:
    """Yield each run after a blank line, unless white space already stands between them."""
    last = " "
    for run in map(TextBuffer.read, runs):
        yield run if not run or last.isspace() or run[0].isspace() else "\n\n" + run
        last = run[-1:] or last
