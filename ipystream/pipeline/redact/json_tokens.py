"""Cuts text that starts as JSON into the pieces that a mask must respect."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from ipystream.model.json_strings import ESCAPE, HIGH_SURROGATE, JsonNesting

_HEX = "[0-9a-fA-F]"
_UNFINISHED_ESCAPE = re.compile(
    rf"\\(?:u{_HEX}{{0,3}}|{HIGH_SURROGATE}(?:\\(?:u{_HEX}{{0,3}})?)?)?\Z"
)
_IN_STRING = re.compile(rf'[^"\\]+|(?P<syntax>")|(?P<escape>{ESCAPE})|\\')
_OUTSIDE = re.compile(r'["{}\[\]]|[\s,:]+|(?P<bare>[^\s"{}\[\],:]{1,400})')
_SCALAR = re.compile(r"true|false|null|-?\d[\d.eE+-]*")


class JsonToken(NamedTuple):
    """`text` may be masked in part; an `escape` or a `bare` value only whole.

    `syntax` is never masked, and nor is a terminal's `code`.
    """

    kind: Literal["text", "escape", "bare", "syntax", "code"]
    text: str


class JsonTokenizer:
    """Text outside a leading object or array, or a run of them, is one kind: `text`."""

    def __init__(self) -> None:
        self._held = ""
        self._nesting = JsonNesting()
        self._saw_string = False
        self._is_over = False

    def feed(self, text: str, *, final: bool) -> Iterator[JsonToken]:
        text, at = self._held + text, 0
        while at < len(text) and (token := self._next(text, at, final)):
            at += len(token.text)
            if token.kind == "syntax":
                self._nesting.read(token.text)
            yield token
        self._held = text[at:]

    def _next(self, text: str, at: int, final: bool) -> JsonToken | None:
        if self._nesting.in_string:
            return self._next_in_string(text, at, final)
        if not self._nesting.depth and not self._is_over:
            if text[at].isspace():
                return JsonToken("text", text[at])
            self._is_over = text[at] not in "{["
        match = None if self._is_over else _OUTSIDE.match(text, at)
        if match is None:
            return JsonToken("text", text[at:])
        found = match[0]
        if match["bare"]:
            if match.end() == len(text) and not final:
                return None
            # Such as "[Ada Lovelace](...)", which was never JSON.
            self._is_over = not (self._saw_string or _SCALAR.fullmatch(found))
            return JsonToken("text" if self._is_over else "bare", found)
        self._saw_string |= found == '"'
        return JsonToken("syntax", found)

    def _next_in_string(self, text: str, at: int, final: bool) -> JsonToken | None:
        if not final and _UNFINISHED_ESCAPE.match(text, at):
            return None
        match = _IN_STRING.match(text, at)
        assert match
        return JsonToken(
            "syntax" if match["syntax"] else "escape" if match["escape"] else "text", match[0]
        )
