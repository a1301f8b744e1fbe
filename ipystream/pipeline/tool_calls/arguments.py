"""Reads a call's arguments, in each notation that models use, and hands them on as JSON text."""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from dataclasses import dataclass

from ipystream.pipeline.tool_calls.scanner import CallScanner, Parsing
from ipystream.pipeline.tool_calls.wrappers import CLOSER, SPACE

# A closer ends an object that lacks a bracket. So that a string can mention one, it ends a string
# only at the start of a line, which valid JSON cannot have there.
_OUTSIDE_STRING = rf'(?P<end>(?:```{SPACE})?{CLOSER}|\[TOOL_CALLS\])|["{{}}\[\]]'
_IN_STRING = rf'(?P<end>\n{CLOSER})|"|\\[\s\S]'
_GEMMA_QUOTE = r'<\|"\|>|<escape>'
_GEMMA_TOKEN = (
    rf"(?P<end>{CLOSER})|(?P<quote>{_GEMMA_QUOTE})"
    rf'|[{{,]{SPACE}(?P<key>[\w.$-]{{1,200}}){SPACE}:|["{{}}\[\]]'
)
_MAY_BE_JSON = rf"{SPACE}(?:[\[{{]|[\w.+-]{{1,40}}{SPACE}<)"
_PYTHON_WORDS = {"True": "true", "False": "false"}


def in_json_string(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)[1:-1]


def take_json(scanner: CallScanner, receive: Callable[[str], object]) -> Parsing[None]:
    """Hand on one object as it was written. If it is broken, the JSON format repairs it later."""
    depth = 0
    while (token := (yield from scanner.take_until(_OUTSIDE_STRING, receive))) and not token["end"]:
        receive(scanner.take_to(token.end()))
        if token[0] == '"' and not (yield from _take_rest_of_string(scanner, receive)):
            return
        depth += (token[0] in "{[") - (token[0] in "}]")
        if depth <= 0:
            return


def _take_rest_of_string(scanner: CallScanner, receive: Callable[[str], object]) -> Parsing[bool]:
    """Return whether its closing quote came."""
    while (token := (yield from scanner.take_until(_IN_STRING, receive))) and not token["end"]:
        receive(scanner.take_to(token.end()))
        if token[0] == '"':
            return True
    return False


def json_arguments(scanner: CallScanner) -> Parsing[None]:
    yield from take_json(scanner, scanner.add_arguments)


def gemma_arguments(scanner: CallScanner) -> Parsing[None]:
    """As JSON, but keys are bare, and a string stands unescaped between two special tokens."""
    depth, add = 0, scanner.add_arguments
    while (token := (yield from scanner.take_until(_GEMMA_TOKEN, add))) and not token["end"]:
        first = scanner.take_to(token.end())[0]
        if token["quote"]:
            yield from _stream_string(scanner, _GEMMA_QUOTE)
        elif token["key"]:
            add(f'{first}"{token["key"]}":')
        else:
            add(first)
        if first == '"' and not (yield from _take_rest_of_string(scanner, add)):
            return
        depth += (first in "{[") - (first in "}]")
        if depth <= 0:
            return


def _stream_string(scanner: CallScanner, end: str) -> Parsing[bool]:
    """Return whether the string ended before the text did."""
    scanner.add_arguments('"')
    closer = yield from scanner.take_until(
        end, lambda text: scanner.add_arguments(in_json_string(text))
    )
    if closer:
        scanner.take_to(closer.end())
        scanner.add_arguments('"')
    return bool(closer)


@dataclass(eq=False, repr=False)
class TaggedArguments:
    """One element for each argument, whose value stands in it unescaped."""

    opener: str
    """Has the group `key`. The groups `string` and `json` match if it states the value's type."""
    closer: str
    call_closer: str

    def __call__(self, scanner: CallScanner) -> Parsing[None]:
        scanner.add_arguments("{")
        separator = ""
        while opener := (yield from scanner.take(SPACE + self.opener)):
            scanner.add_arguments(f'{separator}"{in_json_string(opener["key"])}": ')
            separator = ", "
            if not (yield from self._value(scanner, opener)):
                return
        # Without its closer the call may lack arguments, which an open object tells the reader.
        if (yield from scanner.take(f"{SPACE}(?:{self.call_closer}|(?={CLOSER}))")):
            scanner.add_arguments("}")

    def _value(self, scanner: CallScanner, opener: re.Match[str]) -> Parsing[bool]:
        """Return whether the value ended before the text did."""
        # Where the closer is missing, a line that starts with the next tag ends the value.
        end = rf"{self.closer}|\n(?={self.opener}|{self.call_closer})"
        stated = opener.groupdict()
        if stated.get("string") or not (yield from scanner.peek(_MAY_BE_JSON)):
            return (yield from _stream_string(scanner, end))
        pieces: list[str] = []
        closer = yield from scanner.take_until(end, pieces.append)
        text = "".join(pieces)
        if closer:
            scanner.take_to(closer.end())
        value = _as_json(text, is_stated=bool(stated.get("json")))
        scanner.add_arguments(value or f'"{in_json_string(text)}' + '"' * bool(closer))
        return bool(closer)


def _as_json(text: str, *, is_stated: bool) -> str | None:
    """Without the tool's schema, a value is JSON if it reads as such and no digit would be lost."""
    text = _PYTHON_WORDS.get(text.strip(), text.strip())
    try:
        value = json.loads(text)
        written_back = json.dumps(value, allow_nan=False)
    except (ValueError, RecursionError):
        return None
    return text if is_stated or isinstance(value, list | dict) or written_back == text else None
