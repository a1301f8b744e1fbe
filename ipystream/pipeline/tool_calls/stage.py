"""Turns one speaker's filtered runs into events, with the calls that are written in the answer.

It comes after the filters, so they see the answer as one text, with or without calls in it. But
arguments are shown as JSON, which may match a pattern that their source did not. So `redact`, which
unlike other filters is safe to run twice, sees them again.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cache
from typing import Literal

from ipystream.model.buffer import TextBuffer
from ipystream.model.events import Event, Reasoning, Relabel, Retract, Text, ToolCall, Unshown
from ipystream.model.options import Options
from ipystream.pipeline.chain import FilterChain, masks_among
from ipystream.pipeline.controls import kept_controls
from ipystream.pipeline.markers import Marker, MarkerSet
from ipystream.pipeline.quoting import QuotingContext
from ipystream.pipeline.tool_calls.scanner import CallScanner, Output, Parsing
from ipystream.pipeline.tool_calls.syntaxes import SYNTAXES, CallSyntax, spaced
from ipystream.pipeline.tool_calls.wrappers import CLOSER, OPENER, WRAPPERS

RunKind = type[Text] | type[Reasoning] | type[Unshown]

_OPENERS = spaced(f"(?:(?P<last>{OPENER})~){{1,4}}")
# Before a closer, the end of a fence or a surplus bracket belongs to the call too.
_CLOSERS = spaced(rf"(?:[\s`}}\]]{{0,200}}{CLOSER}){{1,4}}")
_SEPARATOR = spaced("[,;]~")


class WrittenCallStage:
    def __init__(self, speaker: str | None, options: Options) -> None:
        self._speaker = speaker
        self._options = options
        self._is_on = options.reasoning != "off" and not kept_controls(options.format).is_log
        self._redactors = masks_among(options.filters)
        self._call: tuple[str, FilterChain] | None = None  # the newest call's id and redactors
        self._calls = 0
        self._detector: ToolCallDetector | None = None
        self._thoughts = TextBuffer()  # of this run, which may yet prove to be the answer

    @property
    def held(self) -> int:
        return self._detector.held if self._detector else 0

    def new_id(self) -> str:
        """A model's own ids repeat from one response to the next, and some come only at the end."""
        self._calls += 1
        return f"text_call_{self._calls}"

    def feed(self, kind: RunKind, text: str) -> list[Event]:
        if kind is Text and self._is_on:
            self._detector = self._detector or ToolCallDetector(self.new_id, self._options)
            return self._events(self._detector.feed(text))
        if kind is Reasoning:
            self._thoughts.append(text)
        return [kind(text, self._speaker)]

    def relabel(self, to: Literal["text", "reasoning"]) -> list[Event]:
        relabel = Relabel(to, self._speaker)
        if to == "reasoning":
            return [*self.end_run(), relabel]
        answer = self._thoughts.take()
        events = self.feed(Text, answer) if answer else []
        is_plain = not self.held and all(isinstance(event, Text) for event in events)
        return [relabel] if is_plain else [Retract(self._speaker), *events]

    def end_run(self, *, cut: bool = False) -> list[Event]:
        detector, self._detector = self._detector, None
        self._thoughts = TextBuffer()
        return [*self._events(detector.close()), *self._end_call(cut=cut)] if detector else []

    def _events(self, output: Iterable[Output]) -> list[Event]:
        events: list[Event] = []
        for event in output:
            if isinstance(event, Text):
                events += self._end_call(cut=False)
            elif isinstance(event, ToolCall) and self._redactors:
                if self._call is None or self._call[0] != event.id:
                    events += self._end_call(cut=False)
                    self._call = event.id, FilterChain(self._redactors)
                event = ToolCall(event.id, event.name, self._call[1].feed(event.arguments))
            events.append(event if self._speaker is None else replace(event, speaker=self._speaker))
        return events

    def _end_call(self, *, cut: bool) -> list[Event]:
        call, self._call = self._call, None
        if call and (rest := call[1].flush(cut=cut)):
            return [ToolCall(call[0], "", rest, self._speaker)]
        return []


@cache
def _starts() -> MarkerSet:
    bare = [start for syntax in SYNTAXES for start in syntax.starts]
    return MarkerSet(Marker(text, "open") for text in (*WRAPPERS, *bare))


class ToolCallDetector:
    """Splits a run of an answer into prose and calls. Its `Text` and `Unshown` add up to the run.

    A call is an opener from `WRAPPERS`, then a row of `SYNTAXES`, then any closers. Text is held
    only until it is known whether a call follows, and whatever does not fit stays in the answer.
    """

    def __init__(self, new_id: Callable[[], str], options: Options) -> None:
        self._scanner = CallScanner(new_id)
        self._context = QuotingContext(options)
        self._parser = self._parse()

    @property
    def held(self) -> int:
        return self._scanner.held

    def feed(self, text: str) -> list[Output]:
        self._scanner.add(text)
        next(self._parser, None)
        return self._scanner.take_output()

    def close(self) -> list[Output]:
        scanner = self._scanner
        scanner.is_final = True
        next(self._parser, None)
        # An error or an interrupt ends the parser, so the text that it left is released here.
        scanner.take_to(len(scanner.text))
        scanner.release_as_answer()
        return scanner.take_output()

    def _parse(self) -> Parsing[None]:
        scanner = self._scanner
        while start := (yield from self._next_start()):
            is_quoted = yield from self._is_quoted()
            wrapper = yield from self._take_openers("")
            head = yield from self._take_head(wrapper)
            if not (wrapper or head):
                scanner.take_to(scanner.at + len(start))
            if head and not is_quoted:
                yield from self._read_calls(wrapper, *head)
            self._context.add(scanner.release_as_answer())

    def _next_start(self) -> Parsing[str]:
        """Pass on the answer up to what may start a call, and return that, or "" at the end."""
        scanner, starts = self._scanner, _starts()
        while True:
            text, at = scanner.text, scanner.at
            match = starts.search(text, at)
            stop = len(text) if scanner.is_final else starts.unfinished(text, at)
            found = match if match and match.start() < stop else None
            scanner.take_to(found.start() if found else stop)
            self._context.add(scanner.release_as_answer())
            if found or scanner.is_final:
                return found[0] if found else ""
            yield

    def _is_quoted(self) -> Parsing[bool]:
        scanner = self._scanner
        while True:
            is_quoted = self._context.quotes_call(scanner.text, scanner.at, final=scanner.is_final)
            if is_quoted is not None:
                return is_quoted
            yield

    def _take_openers(self, wrapper: str) -> Parsing[str]:
        """Return the innermost opener, which is still `wrapper` if no other stands here."""
        openers = yield from self._scanner.take(_OPENERS)
        return openers["last"] if openers else wrapper

    def _take_head(self, wrapper: str) -> Parsing[tuple[CallSyntax, str] | None]:
        """Return the syntax of the call that starts here, and its name if that is known yet."""
        for syntax in SYNTAXES:
            applies = wrapper in syntax.wrappers or syntax.starts
            if applies and (head := (yield from self._scanner.take(spaced(syntax.head)))):
                return syntax, head.groupdict().get("name", "")
        return None

    def _read_calls(self, wrapper: str, syntax: CallSyntax, name: str) -> Parsing[None]:
        """Read calls for as long as one follows another."""
        scanner = self._scanner
        while True:
            calls_before = scanner.calls
            if name:
                scanner.start_call(name)
            yield from syntax.read(scanner)
            if scanner.calls == calls_before:
                return
            self._context = QuotingContext(self._context.options)
            yield from scanner.take(spaced(syntax.tail))
            if (yield from scanner.take(_CLOSERS)):
                wrapper = ""
            yield from scanner.take(spaced("~"))
            scanner.release_as_call()
            yield from scanner.take(_SEPARATOR)
            wrapper = yield from self._take_openers(wrapper)
            head = yield from self._take_head(wrapper)
            if head is None:
                return
            syntax, name = head
