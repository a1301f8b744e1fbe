"""Reads one start tag, however it is broken, or finds that its `<` is only text.

- A `<` starts a tag if a name and a `>` follow, with nothing between them but attributes. Once an
  attribute has a quoted value, it is a tag even without the `>`.
- A quote ends a value if the tag's end or another attribute follows. Otherwise it is text.
- Nothing is decided on the end of the text unless the text has ended: `Unfinished` is raised.
"""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from ipystream.formats.detect import Unfinished
from ipystream.formats.xml.characters import LONGEST_NAME

_MOST_BARE_WORDS = 8  # more of them, with no value among them, are a sentence
_MOST_INNER_QUOTES = 16
_LONGEST_MARKUP = 10_000  # inside one value
_LONGEST_ODD_ELEMENT = 200

NAME_START = r"(?:[\w:]|[^\x00-\xbf\s“”‘’])"
_NAME = re.compile(rf"""{NAME_START}(?:[^\s<>/="'@,;(){{}}\[\]\\]|\u1680){{0,{LONGEST_NAME}}}""")
_ATTRIBUTE = re.compile(rf"""(?:[@#$]|{NAME_START})(?:[^\s<>/="'“”,;(){{}}&|]|\u1680)*""")
_ODD_TAG = re.compile(r"""<([^\s<>/="']{1,60})(?:>|\Z)""")
_BARE_NAME = re.compile(r"<([\w:.-]{1,100})(?=[\s<])")
_GAP = re.compile(r"[\s,;]*")
_SPACE = re.compile(r"\s*")
_UNQUOTED = re.compile(r"(?:[^\s<>/]|/(?!>))*")
_QUOTES = {
    opener: re.compile(f"[{closers}]")
    for opener, closers in {'"': '"', "'": "'", "“": '“”"', "”": '”"', "‘": "‘’'"}.items()
}
_UP_TO_SYNTAX = re.compile(r"""[^<>="'“”]*""")
_UP_TO_QUOTE = re.compile(r'[^<>"]*')
_NAMES = re.compile(r"[\s,;]*[^\s,;]+(?:\s+[^\s,;]+){0,8}\s*")


class Attribute(NamedTuple):
    name: str
    value: str | None
    position: int
    value_position: int


@dataclass(slots=True)
class StartTag:
    """A tag as written. Its positions index the text that it was read from."""

    name: str
    start: int
    end: int = 0
    attributes: list[Attribute] = field(default_factory=list)
    faults: list[tuple[int, str]] = field(default_factory=list)
    is_empty: bool = False
    is_cut: bool = False


def read_start_tag(text: str, start: int, *, ended: bool) -> StartTag | None:
    """Return the tag whose `<` is at `start`, or `None` if there is none."""
    name = _NAME.match(text, start + 1)
    tag = _Reader(text, StartTag(name[0], start), ended).read(name.end()) if name else None
    return tag or _odd_tag(text, start, ended)


def read_unbracketed(text: str, start: int, stray_closers: set[str]) -> StartTag | None:
    """Take `<name` for a tag that lacks its `>`, if a closer of that name is left over."""
    name = _BARE_NAME.match(text, start)
    if name is None or name[1] not in stray_closers:
        return None
    return StartTag(name[1], start, name.end(), faults=[(name.end(), "added a missing >")])


def _odd_tag(text: str, start: int, ended: bool) -> StartTag | None:
    """Take something like `<price($)>` as a tag, if the next closer is its own."""
    tag = _ODD_TAG.match(text, start)
    if not tag:
        return None
    closer = f"</{tag[1]}>"
    rest = text[tag.end() : tag.end() + _LONGEST_ODD_ELEMENT].partition("</")[2]
    if f"</{rest}".startswith(closer):
        return StartTag(tag[1], start, tag.end())
    is_open = closer.startswith(f"</{rest}") and tag.end() + _LONGEST_ODD_ELEMENT > len(text)
    if is_open and not ended:
        raise Unfinished
    return None


class _Reader:
    def __init__(self, text: str, tag: StartTag, ended: bool) -> None:
        self._text = text
        self._ended = ended
        self._tag = tag
        self._has_value = False
        self._has_quoted_value = False

    def read(self, position: int) -> StartTag | None:
        text, tag = self._text, self._tag
        while True:
            start = self._skip(_GAP, position)
            if text[position:start].strip():
                if not self._has_value:
                    return None
                tag.faults.append((position, "removed punctuation between attributes"))
            if self._peek(start) == "" or (text[start] == "/" and self._peek(start + 1) == ""):
                tag.is_cut, tag.end = True, len(text)
                return tag
            if text.startswith((">", "/>"), start):
                tag.is_empty = text[start] == "/"
                tag.end = start + 1 + tag.is_empty
                return tag
            end = self._attribute(start, is_spaced=start > position)
            if end is None:
                return self._end_without_bracket(position, start)
            position = end

    def _end_without_bracket(self, position: int, stop: int) -> StartTag | None:
        tag = self._tag
        if self._text[stop] == "/" and self._peek(self._skip(_SPACE, stop + 1)) == ">":
            tag.is_empty, tag.end = True, self._text.index(">", stop) + 1
            tag.faults.append((stop, "removed the space in />"))
            return tag
        if not self._has_quoted_value:
            return None
        tag.is_empty = self._text[stop] == "/"
        tag.end = stop + 1 if tag.is_empty else position
        tag.faults.append((tag.end, "added a missing >"))
        return tag

    def _attribute(self, start: int, *, is_spaced: bool) -> int | None:
        text, tag = self._text, self._tag
        name = _ATTRIBUTE.match(text, start)
        if not name or not (is_spaced or self._has_value):
            return None
        if not self._has_value and len(tag.attributes) >= _MOST_BARE_WORDS:
            return None
        sign = self._skip(_SPACE, name.end())
        if self._peek(sign) != "=":
            tag.attributes.append(Attribute(name[0], None, start, start))
            return name.end()
        opener = self._skip(_SPACE, sign + 1)
        span = self._quoted(opener) if self._peek(opener) in _QUOTES else self._unquoted(opener)
        if span is None:
            return None
        first, last, end = span
        if not is_spaced:
            tag.faults.append((start, "added a space between attributes"))
        value = text[first:last] if opener < len(text) else None
        tag.attributes.append(Attribute(name[0], value, start, first))
        self._has_value = True
        return end

    def _unquoted(self, start: int) -> tuple[int, int, int] | None:
        if escaped := self._in_escaped_quotes(start):
            return escaped
        end = self._skip(_UNQUOTED, start)
        value = self._text[start:end]
        if "//" in value and self._peek(end) == "/" and self._peek(end + 2).isalnum():
            end += 1  # text follows, so the slash ends the address and not the element
        if value.startswith("="):  # a comparison
            return None
        if start < len(self._text):
            self._tag.faults.append((start, "quoted an attribute's value"))
        lacks_opener = value.endswith('"') and value.count('"') == 1
        return start, end - lacks_opener, end

    def _in_escaped_quotes(self, start: int) -> tuple[int, int, int] | None:
        """Read a value as it would stand in a JSON string."""
        if self._peek(start) != "\\" or self._peek(start + 1) != '"':
            return None
        last = self._skip(_UP_TO_QUOTE, start + 2) - 1
        if not self._text.startswith('\\"', last):
            return None
        self._tag.faults.append((start, "removed the backslashes before quotes"))
        return start + 2, last, last + 2

    def _quoted(self, opener: int) -> tuple[int, int, int] | None:
        """Return where the value starts and ends, and where the tag goes on."""
        text, first = self._text, opener + 1
        end = self._closing_quote(opener)
        if end is None:
            bracket = text.find(">", first, first + _LONGEST_MARKUP)
            if bracket < 0:
                return None
            end = bracket - (text[bracket - 1] == "/")
            self._tag.faults.append((end, "added a missing closing quote"))
            self._has_quoted_value = True
            return first, end, end
        if text[opener] not in "\"'":
            self._tag.faults.append((opener, "straightened curly quotes"))
        elif text.find(text[opener], first, end) >= 0:
            self._tag.faults.append((text.index(text[opener], first), "escaped an inner quote"))
        self._has_quoted_value = True
        return first, end, min(end + 1, len(text))

    def _closing_quote(self, opener: int) -> int | None:
        text, first = self._text, opener + 1
        quotes, position, in_markup = _QUOTES[text[opener]], first, False
        markup = -1  # the first "<" in the value
        for _ in range(_MOST_INNER_QUOTES):
            quote = quotes.search(text, position)
            stop = quote.start() if quote else len(text)
            markup = text.find("<", position, stop) if markup < 0 else markup
            tag_ended = markup >= 0 and text.find(">", first, markup) >= 0
            if markup >= 0 and stop - markup > _LONGEST_MARKUP:
                self._peek(first + _LONGEST_MARKUP)
                return None
            if tag_ended and text.find(f"</{self._tag.name}", markup, stop) >= 0:
                return None
            if self._peek(stop) == "":
                return None if tag_ended or text.endswith("/>") else stop
            starts_value = markup >= 0 and text[stop - 1] == "=" and not in_markup
            if starts_value and tag_ended:
                return None
            if not (starts_value or in_markup) and self._ends_value(stop + 1, markup < 0):
                return stop
            position, in_markup = stop + 1, starts_value
        self._peek(first + _LONGEST_MARKUP)
        return None

    def _ends_value(self, position: int, is_plain: bool) -> bool:
        end = self._skip(_UP_TO_SYNTAX, position)
        between, following = self._text[position:end], self._peek(end)
        if following == "=":
            return bool(_NAMES.fullmatch(between))
        return following in ">" or (following == "<" and is_plain)

    def _skip(self, pattern: re.Pattern[str], position: int) -> int:
        match = pattern.match(self._text, position)
        end = match.end() if match else position
        self._peek(end)
        return end

    def _peek(self, position: int) -> str:
        if position >= len(self._text) and not self._ended:
            raise Unfinished
        return self._text[position : position + 1]
