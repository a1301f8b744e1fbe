"""Lets a parser read text that is still arriving as if it were all there.

A parser is a generator, which yields whenever it needs more text. It is only ever told what more
text could not change, so chunking cannot matter to it. Each character that it takes comes out once:
as part of the answer, or as the source of a call.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Generator
from functools import cache
from typing import TypeVar

from ipystream.model.buffer import TextBuffer
from ipystream.model.events import Text, ToolCall, Unshown
from ipystream.pipeline.partial_match import partial_pattern

_T = TypeVar("_T")
Parsing = Generator[None, None, _T]
Output = Text | Unshown | ToolCall


@cache
def _compiled(pattern: str) -> tuple[re.Pattern[str], re.Pattern[str]]:
    """Most answers have no call, so a pattern is compiled only when it is first needed."""
    whole = re.compile(pattern)
    return whole, partial_pattern(whole).pattern


class CallScanner:
    """Every pattern must be of bounded length, as an undecided match is tried again."""

    def __init__(self, new_id: Callable[[], str]) -> None:
        self.text = ""
        self.at = 0
        self.is_final = False
        self.calls = 0
        self._new_id = new_id
        self._output: list[Output] = []
        self._call_id = ""
        self._source: list[str] = []
        self._arguments: list[str] = []
        self._taken = TextBuffer()  # not yet known to be answer or call

    @property
    def held(self) -> int:
        return self._taken.size + len(self.text) - self.at

    def add(self, text: str) -> None:
        self.text, self.at = self.text[self.at :] + text, 0

    def take_to(self, end: int) -> str:
        taken, self.at = self.text[self.at : end], end
        self._taken.append(taken)
        return taken

    def peek(self, pattern: str) -> Parsing[re.Match[str] | None]:
        """Return the match that starts here, if there is one."""
        whole, partial = _compiled(pattern)
        while not self.is_final:
            match = partial.match(self.text, self.at)
            if match is None or match.end() < len(self.text):
                return match
            yield
        return whole.match(self.text, self.at)

    def take(self, pattern: str) -> Parsing[re.Match[str] | None]:
        if match := (yield from self.peek(pattern)):
            self.take_to(match.end())
        return match

    def take_until(
        self, pattern: str, receive: Callable[[str], object]
    ) -> Parsing[re.Match[str] | None]:
        """Hand on the text before the next match, which is not taken.

        If the text ends first, what may be the beginning of a match is not taken either.
        """
        whole, partial = _compiled(pattern)
        while True:
            match = partial.search(self.text, self.at)
            assert match  # a partial pattern matches at the end, if nowhere else
            is_certain = match.end() < len(self.text)
            if self.is_final and not is_certain and (last := whole.search(self.text, self.at)):
                match, is_certain = last, True
            if match.start() > self.at:
                receive(self.take_to(match.start()))
            if is_certain or self.is_final:
                return match if is_certain else None
            yield

    def release_as_answer(self) -> str:
        if text := self._taken.take():
            self._flush_call()
            self._output.append(Text(text))
        return text

    def release_as_call(self) -> None:
        self._source.append(self._taken.take())

    def start_call(self, name: str) -> None:
        self.release_as_call()
        self._flush_call()
        self._call_id = self._new_id()
        self.calls += 1
        self._output.append(ToolCall(self._call_id, name))

    def add_arguments(self, json_text: str) -> None:
        self.release_as_call()
        self._arguments.append(json_text)

    def take_output(self) -> list[Output]:
        self._flush_call()
        output, self._output = self._output, []
        return output

    def _flush_call(self) -> None:
        """Make one event of many small tokens, since each event costs the later stages work."""
        if self._source:
            source, arguments = "".join(self._source), "".join(self._arguments)
            self._source, self._arguments = [], []
            self._output += [Unshown(source)] if source else []
            self._output += [ToolCall(self._call_id, arguments=arguments)] if arguments else []
