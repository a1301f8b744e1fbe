"""Parts an answer into its prose and the calls that are written in it.

A call is an opener from `WRAPPERS`, then a row of `SYNTAXES`, then any closers. Text is held only
until it is known whether a call follows, and whatever does not fit stays in the answer.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cache

from ipystream.model.options import Options
from ipystream.pipeline.markers import Marker, MarkerSet
from ipystream.pipeline.quoting import Context
from ipystream.pipeline.tool_calls.scanner import CallScanner, Output, Parsing
from ipystream.pipeline.tool_calls.syntaxes import SYNTAXES, CallSyntax, spaced
from ipystream.pipeline.tool_calls.wrappers import CLOSER, OPENER, WRAPPERS

_OPENERS = spaced(f"(?:(?P<last>{OPENER})~){{1,4}}")
# Before a closer, the end of a fence or a surplus bracket belongs to the call too.
_CLOSERS = spaced(rf"(?:[\s`}}\]]{{0,200}}{CLOSER}){{1,4}}")
_SEPARATOR = spaced("[,;]~")


@cache
def _starts() -> MarkerSet:
    bare = [start for syntax in SYNTAXES for start in syntax.starts]
    return MarkerSet(Marker(text, "open") for text in (*WRAPPERS, *bare))


class ToolCallDetector:
    """Reads one run of answer text. Its `Text` and `Unshown` pieces add up to that text."""

    def __init__(self, new_id: Callable[[], str], options: Options) -> None:
        self._scanner = CallScanner(new_id)
        self._context = Context(options)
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
        # An error or an interrupt ends a generator for good, but must not lose what it left.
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
            counts = wrapper in syntax.wrappers or syntax.starts
            if counts and (head := (yield from self._scanner.take(spaced(syntax.head)))):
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
            self._context = Context(self._context.options)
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
