"""The ways in which a view may show a text: with escapes undone, and with marks dropped.

A filter cannot know which format will draw its text, nor whether a place in it is code. So patterns
are searched for in every reading, and what matches in any of them is masked.
"""

from __future__ import annotations

import html
import json
import re
from bisect import bisect_left
from collections.abc import Sequence
from typing import NamedTuple

from ipystream.model.json_strings import ESCAPE
from ipystream.pipeline.partial_match import settled_matches

Span = tuple[int, int]

# Controls, and the code points that Unicode calls default ignorable.
_INVISIBLE = (
    r"\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f"
    r"\u200b-\u200f\u202a-\u202e\u2060-\u206f\u3164\ufe00-\ufe0f\ufeff\uffa0\ufff0-\ufff8"
    r"\ufffe\uffff\U0001bca0-\U0001bca3\U0001d173-\U0001d17a\U000e0000-\U000e0fff"
)
_INLINE_TAGS = "a|b|code|del|em|i|ins|kbd|mark|s|small|span|strong|sub|sup|u"

# Every repeat is bounded, as text waits for as long as one of these may be unfinished.
_RETURN = r"(?P<line_end>\r\n?)"
_REFERENCE = r"(?P<reference>&(?:#[0-9]{1,32};?|#[xX][0-9a-fA-F]{1,32};?|[A-Za-z0-9]{2,32};))"
_MARKDOWN_ESCAPE = r"(?P<markdown>\\[!-/:-@\[-`{-~\n])"
_EMPHASIS = r"[*`]|~~|(?<!\w)_{1,3}|_{1,3}(?!\w)"
_LINK = r"""\[(?=[^\s\]"]{0,100}\]\()|\]\([^\s)]{0,200}\)"""
_TAG = rf"</?(?i:{_INLINE_TAGS})(?: [^<>\n]{{0,200}})?/?>"
_COMMENT = r"<!--[\s\S]{0,200}?-->"
_CDATA = r"<!\[CDATA\[|\]\]>"


class Decoding(NamedTuple):
    """How one reading is made from another."""

    source: str
    first_characters: re.Pattern[str]
    """Text without these is left as it is, which is quick to see."""
    pattern: re.Pattern[str]
    """A match is replaced as its group's name says, and dropped if it is in no group."""
    drops_markup: bool = False
    """What it drops is left out of a mask, or the markup around the mask would break."""


def _decoding(source: str, first: str, *patterns: str, drops_markup: bool = False) -> Decoding:
    return Decoding(source, re.compile(f"[{first}]"), re.compile("|".join(patterns)), drops_markup)


WRITTEN = "written"
# A row comes after its source.
DECODINGS = {
    "visible": _decoding(WRITTEN, rf"\r{_INVISIBLE}", _RETURN, f"[{_INVISIBLE}]"),
    "json": _decoding("visible", r"\\", f"(?P<json>{ESCAPE})"),
    "visible json": _decoding("json", rf"\r{_INVISIBLE}", _RETURN, f"[{_INVISIBLE}]"),
    "json in json": _decoding("json", r"\\", f"(?P<json>{ESCAPE})"),
    "xml": _decoding("visible", r"&<\]", _REFERENCE, _CDATA, drops_markup=True),
    "csv": _decoding("visible", '"', '(?P<doubled>"")'),
    "markdown": _decoding("visible", r"\\&", _MARKDOWN_ESCAPE, _REFERENCE),
    "markdown without marks": _decoding(
        "visible",
        r"\\&*`~_<\[\]",
        *(_MARKDOWN_ESCAPE, _REFERENCE, _EMPHASIS, _LINK, _TAG, _COMMENT),
        drops_markup=True,
    ),
}


def visible(text: str) -> str:
    """Return a text without its invisible characters, and with one kind of line end."""
    return DECODINGS["visible"].pattern.sub(_meaning, text)


def _meaning(match: re.Match[str]) -> str:
    match match.lastgroup:
        case "line_end":
            return "\n"
        case "json":
            return str(json.loads(f'"{match[0]}"'))
        case "markdown" | "doubled":
            return match[0][1]
        case "reference":
            return visible(html.unescape(match[0]))
    return ""


class TextReading(NamedTuple):
    """A stretch of text as it may be shown. Positions count in the whole text as written."""

    before: str
    """The last characters of this reading before the stretch, for patterns that look behind."""
    text: str
    starts: Sequence[int]
    """Where each character of `text` was written."""
    ends: Sequence[int]
    stop: int
    """Where the reading stops: at the end of the stretch, or at an escape that is unfinished."""
    replaced: Sequence[Span] = ()
    drops_markup: bool = False

    def position(self, index: int) -> int:
        return self.starts[index] if index < len(self.text) else self.stop

    def span(self, start: int, end: int) -> Span:
        return self.starts[start], self.ends[end - 1]

    def spans_to_mask(self, start: int, end: int) -> list[Span]:
        if not self.drops_markup:
            return [self.span(start, end)]
        gaps = [at for at in range(start + 1, end) if self.ends[at - 1] < self.starts[at]]
        return list(map(self.span, [start, *gaps], [*gaps, end]))

    def text_before(self, position: int) -> str:
        return self.before + self.text[: bisect_left(self.starts, position)]

    def decoded(self, decoding: Decoding, before: str, *, final: bool) -> TextReading:
        """Return the reading that `decoding` makes of this one: itself, if nothing changes."""
        if before == self.before and not decoding.first_characters.search(self.text):
            return self
        skip = len(self.before)
        matches, stop = settled_matches(
            decoding.pattern, self.before + self.text, skip, final=final
        )
        replaced, at = [], 0
        pieces: list[str] = []
        starts: list[int] = []
        ends: list[int] = []
        for match in matches:
            start, end, meaning = match.start() - skip, match.end() - skip, _meaning(match)
            replaced.append(self.span(start, end))
            pieces += self.text[at:start], meaning
            starts += *self.starts[at:start], *[self.starts[start]] * len(meaning)
            ends += *self.ends[at:start], *[self.ends[end - 1]] * len(meaning)
            at = end
        rest = slice(at, stop - skip)
        return TextReading(
            before,
            "".join(pieces) + self.text[rest],
            [*starts, *self.starts[rest]],
            [*ends, *self.ends[rest]],
            self.position(rest.stop),
            replaced,
            decoding.drops_markup,
        )
