"""Follows tokens from the text that the model wrote to the text that is shown.

Markers, controls and filters make the two differ. Each stage has a `Trace`, which compares what
went in with what came out, and passes on only the tokens that came out unchanged. So no stage needs
to know about tokens, and nothing that a filter changed has one.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import groupby, takewhile
from typing import TYPE_CHECKING

from ipystream.model.buffer import TextBuffer
from ipystream.model.colours import COLOUR_CODE
from ipystream.model.events import (
    Event,
    Reasoning,
    Relabel,
    Retract,
    Sampled,
    Text,
    Token,
    ToolCall,
    Unshown,
)
from ipystream.model.patterns import pattern
from ipystream.pipeline.alignment import Aligner, Placed, measured
from ipystream.pipeline.controls import ERASE_CODE

if TYPE_CHECKING:
    from ipystream.pipeline.reasoning import Piece, ReasoningSplitter

_CODE = pattern(rf"\x08*(?:{COLOUR_CODE}|{ERASE_CODE})")
_REACH = 10_000  # characters in which a filter's output is looked for, once it has changed some


class Trace:
    """One stage's tokens, by their offsets in all the text that it is given."""

    def __init__(self, passed: deque[Placed]) -> None:
        self.tokens: deque[Placed] = deque()
        self._passed = passed
        self._held = TextBuffer()  # given, and not yet accounted for
        self._read = 0  # how much of the stage's input is accounted for
        self._written = 0  # and how much of its output
        self._copied_from = 0  # since this offset, the stage has changed nothing
        self._suspect_until = 0  # up to this one, a filter has rewritten an unknown part

    @property
    def partly_out(self) -> int:
        """How many characters the stage has released of a token that it still holds in part."""
        return max(0, self._read - self.tokens[0][0]) if self.tokens else 0

    def cut(self, text: str) -> Iterator[str]:
        """Cut the next text at its tokens' edges, so that a change touches no other token."""
        offset, at = self._read + self._held.size, 0
        edges = (
            edge
            for start, token in reversed(self.tokens)
            for edge in (start + len(token.text), start)
        )
        in_code = _in_codes(text)
        for edge in sorted(takewhile(offset.__lt__, edges)):
            if at < edge - offset < len(text) and edge - offset not in in_code:
                yield text[at : edge - offset]
                at = edge - offset
        yield text[at:]

    def step(self, given: str, made: str, held: int | None) -> None:
        """Note one call of the stage. `held` is how much it has kept back, if that is known."""
        if held == 0 and given == made and not self._held.size:
            self._copy(len(made))
            return
        self._held.append(given)
        if not made and (held is None or held >= self._held.size):
            return
        text = self._held.take()
        if held is None:
            used = self._search(text, made)
        else:
            used = max(0, len(text) - held)
            self._compare(text[:used], made)
        self._held.append(text[used:])

    def _compare(self, used: str, made: str) -> None:
        """Count the common prefix and suffix as unchanged, except where the two overlap."""
        if used == made:
            self._copy(len(made))
            return
        head, tail = _common_start(used, made), _common_start(used[::-1], made[::-1])
        shorter = min(len(used), len(made))
        head, tail = min(head, shorter - tail), min(tail, shorter - head)
        if self._read < self._suspect_until:
            head, tail = 0, min(tail, self._read + len(used) - self._suspect_until)
        if head + tail < shorter:  # a replaced word may share a letter with its mask by chance
            while head and used[head - 1 : head + 1].isalnum():
                head -= 1
            while tail and used[-tail - 1 :][:2].isalnum():
                tail -= 1
        self._copy(head)
        self._change(len(used) - head - tail, len(made) - head - tail)
        self._copy(tail)

    def _search(self, text: str, made: str) -> int:
        """Find a filter's output in its input, and return how much of that is used up."""
        at = text.find(made)
        if at < 0 or text.find(made, at + 1) >= 0:
            if at < 0:
                self._suspect_until = self._read + len(text)
            used = max(0, len(text) - _REACH) if at < 0 else at + len(made)
            self._change(used, len(made))
            return used
        suspect = max(self._suspect_until - self._read - at, _found_earlier(text, made, at))
        suspect = min(suspect, len(made))
        if at or suspect:
            self._change(at + suspect, suspect)
        self._copy(len(made) - suspect)
        return at + len(made)

    def _copy(self, size: int) -> None:
        self._read += size
        self._written += size
        tokens, shift = self.tokens, self._written - self._read
        while tokens and tokens[0][0] + len(tokens[0][1].text) <= self._read:
            start, token = tokens.popleft()
            lost = self._copied_from - start
            if lost <= 0:
                self._passed.append((start + shift, token))
            elif token.text[:lost].isspace() and token.text[lost:]:
                self._passed.append((start + lost + shift, token._replace(text=token.text[lost:])))

    def _change(self, used: int, made: int) -> None:
        """A token that loses only white space at an edge is still the same word."""
        if (kept := self.partly_out) and self.tokens[0][1].text[kept:].isspace():
            start, token = self.tokens[0]
            self.tokens[0] = start, token._replace(text=token.text[:kept])
            self._copy(0)
        self._read += used
        self._written += made
        self._copied_from = self._read


class TokenTracker:
    """One response's tokens, from the first that comes. `stages` is the length of a run's chain."""

    def __init__(self, speaker: str | None, stages: int, *, keeps_alternatives: bool) -> None:
        self._aligner = Aligner()
        self._speaker = speaker
        self._keeps_alternatives = keeps_alternatives
        self._clean: deque[Placed] = deque()
        self._traces = [Trace(self._clean)]
        while len(self._traces) < stages + 3:
            self._traces.insert(0, Trace(self._traces[0].tokens))
        self.controls, self.splitter, *self.filters, self._written_calls = self._traces
        self._expected = 0  # characters that are on their way to the first stage
        self._text = ""  # clean, and waiting for the rest of a token
        self._shown = 0  # where that starts
        self._thought = TextBuffer()
        self._thought_tokens: list[Placed] = []

    def take(self, event: Text | Token | Sampled | Reasoning | ToolCall, now: float | None) -> None:
        """Note an event as it was decoded, before any stage has seen it."""
        match event:
            case Sampled():
                self._aligner.add(measured(event, now))
            case Token(text):
                self._expect(
                    text, [(0, measured(event, now if event.time is None else event.time))]
                )
            case Text(text):
                self._expect(text, self._aligner.place(text) if text else [])
            case Reasoning(text):
                self._aligner.skip(text)
            case ToolCall():
                self._aligner.clear()

    def _expect(self, text: str, placed: list[Placed]) -> None:
        for start, token in placed:
            if token.text and token.logprob is not None:
                self.controls.tokens.append((self._expected + start, token))
        self._expected += len(text)

    def split(self, splitter: ReasoningSplitter, text: str) -> list[Piece]:
        """Feed the splitter a token at a time, and join its pieces, which a filter will see."""
        pieces: list[Piece] = []
        for given in self.splitter.cut(text):
            made = splitter.feed(given)
            self.note_split(given, made, splitter.held)
            pieces += made
        joined: list[Piece] = []
        for kind, group in groupby(pieces, type):
            run = list(group)
            joined += [kind(_text_of(run))] if kind is Text or kind is Reasoning else run
        return joined

    def note_split(self, given: str, pieces: list[Piece], held: int) -> None:
        self.splitter.step(given, _text_of(pieces), held)

    def mark(self, given: str, events: list[Event], held: int | None) -> Iterator[Event]:
        """Turn the last stage's text into tokens. `held` is `None` at the end of a run."""
        self._written_calls.step(given, _text_of(events), held or 0)
        for event in events:
            if isinstance(event, Text):
                self._text += event.text
            else:
                yield from self._release(keep=0)
                yield event
                yield from self._follow_thought(event)
        keep = 0 if held is None else sum(each.partly_out for each in self._traces)
        yield from self._release(keep)

    def _follow_thought(self, event: Event) -> Iterator[Event]:
        """Keep a thought's tokens. If it proves to be the answer, send it again with them."""
        text = _text_of([event])
        self._shown += len(text)
        if isinstance(event, Reasoning):
            self._thought.append(text)
            while self._clean and self._clean[0][0] < self._shown:
                self._thought_tokens.append(self._clean.popleft())
            return
        thought, tokens, self._thought_tokens = self._thought.take(), self._thought_tokens, []
        if tokens and event == Relabel("text"):
            yield Retract(self._speaker)
            self._text, self._shown = thought, self._shown - len(thought)
            self._clean.extendleft(reversed(tokens))

    def _release(self, keep: int) -> Iterator[Event]:
        """Yield the waiting text, except its last `keep` characters, whose token is not whole."""
        text, at = self._text, 0
        in_code = _in_codes(text)
        while self._clean and (start := self._clean[0][0] - self._shown) < len(text):
            token = self._clean.popleft()[1]
            is_there = start >= at and text.startswith(token.text, start)
            is_clear = in_code.isdisjoint(range(start, start + len(token.text)))
            if is_there and is_clear and token.logprob is not None:
                if start > at:
                    yield Text(text[at:start], self._speaker)
                alternatives = token.alternatives if self._keeps_alternatives else {}
                yield Token(token.text, token.logprob, alternatives, self._speaker, time=token.time)
                at = start + len(token.text)
        end = max(at, len(text) - keep, max(in_code, default=-1) + 1)
        self._text, self._shown = text[end:], self._shown + end
        if end > at:
            yield Text(text[at:end], self._speaker)


def _in_codes(text: str) -> set[int]:
    """Return the offsets in a terminal's codes. Later stages read a code only if it is whole."""
    codes = _CODE.finditer(text) if "\x1b" in text else ()
    return {offset for code in codes for offset in range(*code.span())}


def _found_earlier(text: str, made: str, at: int) -> int:
    """Return how much of `made`, which stands at `at`, could be pieced together from before it."""
    position = -1
    for index, character in enumerate(made):
        if (position := text.index(character, position + 1)) == at + index:
            return index
    return len(made)


def _common_start(one: str, other: str) -> int:
    size = min(len(one), len(other))
    return next((index for index in range(size) if one[index] != other[index]), size)


def _text_of(events: Iterable[Event]) -> str:
    return "".join([each.text for each in events if isinstance(each, Text | Reasoning | Unshown)])
