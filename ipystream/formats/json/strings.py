r"""Finds where a JSON string ends, and decodes it piece by piece.

The rules for a quote inside a string:

- It ends the string if JSON's own punctuation follows. Valid input never needs more than this.
- Once an inner quotation or bracket is open, only the start of another member overrules that.
- If it starts a key, after a comma or a line break, then the string lacked its closing quote.
- Otherwise it is text.

A text whose escapes are all valid is read as JSON says. A stray backslash, as in `\sigma`, shows
that the model does not escape them: then the `\f` of `\frac` and the `\t` of `C:\temp` are taken
as written too, while the `\n` between two sentences is still a line break.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from enum import Enum, auto
from functools import partial
from typing import NamedTuple

from ipystream.formats.repairs import RepairLog
from ipystream.model.patterns import pattern

_HEX = "[0-9a-fA-F]"
_HIGH = rf"u[dD][89abAB]{_HEX}{{2}}"
_LOW = rf"u[dD][c-fC-F]{_HEX}{{2}}"
# An escape that more text cannot change: not half of one, nor half of a surrogate pair.
_WHOLE_ESCAPE = (
    rf"\\(?:[^u]|{_HIGH}(?!(?:\\(?:u{_HEX}{{0,3}})?)?\Z)|(?!{_HIGH})u(?!{_HEX}{{0,3}}\Z))"
)
_ESCAPE = re.compile(rf"\\(?:{_HIGH}\\{_LOW}|u{_HEX}{{4}}|.)", re.DOTALL)
_SPECIAL = re.compile(rf"({_ESCAPE.pattern}|[\x7f-\x9f])", re.DOTALL)
OUTSIDE_STRING = re.compile(
    r'\\[nrt](?![a-z])|\\"(?P<string>(?:[^\\"]|\\\\\\.|\\\\(?!\\)|\\[^"\\])*)\\"'
)
_SIMPLE = dict(zip("\"\\/bfnrt'", "\"\\/\b\f\n\r\t'", strict=True))

# The TeX commands that start like \n, \r or \t. Nobody means a backspace or a form feed.
_TEX = re.compile(
    r"""\\(?:[bf]|(?:nabla|ne|neq|neg|newline|newcommand|nexists|ngeq|ni|nleq|nmid|noindent
        |nolimits|nonumber|not|notin|nu|rangle|rbrace|rceil|ref|rfloor|rho|right[a-z]*|rm|rvert
        |tag|tan|tanh|tau|tbinom|text[a-z]*|tfrac|therefore|theta|tilde|times|to|top
        |triangle[a-z]*)(?![A-Za-z]))""",
    re.VERBOSE,
)
PATH_START = re.compile(r"[A-Za-z]:\\(?!\\|n[^a-z])|\.\.?\\[^\\n]|%\w+%\\|\\\\[\w.-]+\\[^\\]")
_PATH_WORD = re.compile(r"[\w.~-]+(?:\\[\w.*-]+)+\W?")
# A name such as in\_stock, whose underscores are escaped as they would be in Markdown.
_MARKDOWN_NAME = re.compile(r"[\w -]*(?:\\_[\w -]*)+")
_WORD = re.compile(r"""[^\s"'(]+""")


def first_stray(raw: str) -> int | None:
    """Return the index of the first backslash that starts no escape."""
    for escape in _ESCAPE.finditer(raw):
        if len(escape[0]) == 2 and escape[0][1] not in _SIMPLE:
            return escape.start()
    return None


def _first_needless(raw: str) -> int | None:
    r"""Return the index of the first `\'`, which JSON does not have."""
    return next((escape.start() for escape in _ESCAPE.finditer(raw) if escape[0] == "\\'"), None)


def decoded_parts(raw: str) -> Iterator[tuple[str, str]]:
    """Yield each escape or C1 control, and each stretch between: decoded, and as written."""
    return ((decode(part), part) for part in _SPECIAL.split(raw) if part)


def decode(raw: str) -> str:
    """Resolve the valid escapes, and keep any other backslash."""
    return _ESCAPE.sub(_resolve, raw)


def _decode_unescaped(raw: str) -> str:
    """Read a string by a model that leaves the backslashes of paths and TeX unescaped."""
    if PATH_START.match(raw):
        return _as_path(raw)
    resolve = partial(_resolve_amid_tex, first_stray(raw) is not None)
    pieces: list[str] = []
    done = 0
    for word in _WORD.finditer(raw):
        if _is_path(word[0]):
            pieces += _ESCAPE.sub(resolve, raw[done : word.start()]), _as_path(word[0])
            done = word.end()
    return "".join(pieces) + _ESCAPE.sub(resolve, raw[done:])


def _is_path(word: str) -> bool:
    if "\\" not in word or word.endswith("\\"):
        return False
    is_relative = _PATH_WORD.fullmatch(word) and first_stray(word) is not None
    return bool(is_relative or PATH_START.match(word))


def _as_path(raw: str) -> str:
    return raw[:2] + raw[2:].replace("\\\\", "\\").replace('\\"', '"')


def _resolve(escape: re.Match[str]) -> str:
    written = escape[0]
    if len(written) == 2:
        return _SIMPLE.get(written[1], written)
    return bytes.fromhex(written.replace("\\u", "")).decode("utf-16-be", "surrogatepass")


def _resolve_amid_tex(has_stray: bool, escape: re.Match[str]) -> str:
    following = escape.string[escape.end() : escape.end() + 1]
    is_row_end = has_stray and escape[0] == "\\\\" and following.isspace()
    if is_row_end or _TEX.match(escape.string, escape.start()):
        return escape[0]
    return _resolve(escape)


WINDOW = 80
CLOSING_QUOTES = {'"': '"', "'": "'", "“": '”“"', "”": '”"', "‘": "’'"}

_QUOTE = "[\"'“”‘]"
KEY = r"""(?:["“][^"“”\n]{0,200}["”]|['‘][^'’\n]{0,200}['’]|[\w$.-]{1,200})\s*[:：]"""
_COMMENT = r"(?://|/\*|#)"
_THEN_COMMENT = rf"\s+{_COMMENT}|/[/*]\s"
_NEXT_VALUE = rf"(?:{_QUOTE}|[\[{{]|(?:-?[\d.]+|true|false|null)\s*[,\]\n])"
_LAST = r"\s*(?:[,;]\s*)?(?:\Z|```)"
_CLOSERS = rf"""[\s}}\]]*[}}\]](?:{_LAST}|\s*\n|,\s*["{{\[])"""
_THEN_ELLIPSIS = r"\s*(?:\.\.\.|…)\s*[,\]}\n]"
_CONTROL = re.compile(r"[\x00-\x1f]")
_STARTS_KEY = re.compile(r"""["'“][^\W\d][^"'”\n]*["'”]\s*:""")
_AFTER_MEMBER = re.compile(r"(?:,\s*|\n[^\S\n]*)\Z")
_AFTER_ITEM = re.compile(r",[^\S\n]*\n\s*\Z")
_AFTER_INLINE_ITEM = re.compile(r",\s*\Z")
_WHOLE_ITEM = re.compile(r'"\w[^"\n]*"\s*(?:\]|,\s*")')
_AFTER_CLOSERS = re.compile(r"[}\]][\s}\]]{0,40},[\s\[{]{0,40}\Z")
_FINAL_CLOSERS = re.compile(r"(?<=[^\s}\]])[\s}\]]{1,80}\Z")
_DOUBLED = re.compile(r'"([^\s",:}\]][^"\n]*)""(?=\s*[,:}\]])')
_AFTER_KEY = re.compile(r":\s*\Z")
_LAST_LINE = re.compile(r"\n(?:[}\]]\s*(?:\Z|```)|```\s*\Z)|(?<=”)[}\]]{1,20}\s*\Z")
_PATH_END = re.compile(r'[^"\n]*[^"\\\n]\\(?="\s*(?:,\s*"|[}\]]))')
_OPEN_KEY = re.compile(r'[\w -]+(?=: ?(?:[-\w.]+,|[\[{]+)\s*"\w)')
_BODIES = {
    opener: re.compile(rf"[^{quotes}\\]*(?:{_WHOLE_ESCAPE}[^{quotes}\\]*)*")
    for opener, quotes in CLOSING_QUOTES.items()
}


class StringContext(NamedTuple):
    """What follows the closing quote of a string that stands in some place."""

    sure: re.Pattern[str]  # as in valid JSON
    likely: re.Pattern[str]  # as after a common slip
    strong: re.Pattern[str]  # enough to overrule an open quotation


AS_KEY = StringContext(sure=pattern(r"\s*:"), likely=pattern(r"(?!\w)"), strong=pattern(r"\s*:"))
IN_OBJECT = StringContext(
    sure=pattern(r"\s*[}\]]", rf"\s*,\s*{_QUOTE}"),
    likely=pattern(
        _LAST,
        rf"\s*[,;，][\s,]*(?:{KEY}|[}}\]{{\n…]|\.\.\.|{_COMMENT})",
        rf"(?:\s+|(?={_QUOTE})){KEY}",
        rf"\s*,\s*[\w -]+:\s*{_NEXT_VALUE}",
        r"\s+\{|[^\S\n]*\n\s*\n",
        r',?\s*\\(?:n\s*["}]|"[^"]*":)',
        _THEN_COMMENT,
        _THEN_ELLIPSIS,
    ),
    strong=pattern(_LAST, _CLOSERS, rf"\s*,\s*(?={_QUOTE}){KEY}", rf",?\s*\n\s*{KEY}"),
)
IN_ARRAY = StringContext(
    sure=pattern(r"\s*[,\]}]"),
    likely=pattern(
        _LAST, r"\s*[)，]", rf"(?:\s+|\s*:\s*){_NEXT_VALUE}", _THEN_COMMENT, _THEN_ELLIPSIS
    ),
    strong=pattern(_LAST, _CLOSERS, rf",?\s*\n\s*{_NEXT_VALUE}"),
)
ALONE = StringContext(sure=pattern(r"[^\S\n]*\n"), likely=pattern(""), strong=pattern(""))


class _Quote(Enum):
    CLOSES = auto()
    IS_TEXT = auto()
    STARTS_NEXT = auto()


class OpenString:
    """One string, from its opening quote on. `done` says that its end has been read.

    `awaited` holds the closers of the containers around it.
    """

    def __init__(
        self,
        opener: str,
        place: StringContext,
        awaited: list[str],
        log: RepairLog,
        *,
        unescaped: bool,
    ) -> None:
        self.place = place
        self.done = False
        self.is_cut = False
        self.unescaped = unescaped
        self._opener = opener
        self._awaited = awaited
        self._log = log
        self._reported: set[str] = set()
        self._offset = 0
        self._tail = ""
        self._has_inner_quotes = False
        self._in_quotation = False
        self._brackets = 0

    def read(self, text: str, start: int, offset: int, *, ended: bool) -> tuple[str, int]:
        """Return the next piece of the value, and where to go on reading."""
        self._offset = offset
        if ended and not self._tail and (whole := self._read_whole(text, start)):
            self.done = True
            return whole
        position = start
        while True:
            stop = self._pass_body(text, position)
            if stop == len(text) or text[stop] == "\\":
                if ended:
                    return self._end_unclosed(text, start, stop)
                return self._decode(text, start, stop), stop
            quote = self._quotes(text, stop, ended)
            if quote is None:
                return self._decode(text, start, stop), stop
            if quote is _Quote.CLOSES:
                self.done = True
                return self._decode(text, start, stop), stop + 1
            if quote is _Quote.STARTS_NEXT:
                return self._end_before_next(text, start, stop)
            self._keep_quote(text, stop)
            position = stop + 1

    def _read_whole(self, text: str, start: int) -> tuple[str, int] | None:
        """Take a string whose end only its start explains: a folder, say, or an unclosed key."""
        if self.place is AS_KEY and self._opener == '"' and (key := _OPEN_KEY.match(text, start)):
            return self._end_at(text, start, key.end())
        if self._opener == '"' and (doubled := _DOUBLED.match(text, start)):
            self._report(start - 1, "read doubled quotes as one")
            return self._decode(text, *doubled.span(1)), doubled.end()
        name = _MARKDOWN_NAME.match(text, start)
        if name and text.startswith(self._opener, name.end()):
            self._report(start + name[0].index("\\"), "removed the backslash before an underscore")
            return name[0].replace("\\", ""), name.end() + 1
        is_path = self.unescaped and PATH_START.match(text, start)
        if is_path and (folder := _PATH_END.match(text, start)):
            return self._decode(text, start, folder.end()), folder.end() + 1
        triple = self._opener * 3
        if text.startswith(triple[1:], start) and (end := text.find(triple, start + 2)) > 0:
            self._report(start - 1, "read triple quotes as one")
            return self._decode(text, start + 2, end), end + len(triple)
        return None

    def _pass_body(self, text: str, position: int) -> int:
        match = _BODIES[self._opener].match(text, position)
        body = match[0] if match else ""
        self._tail = (self._tail + body[-WINDOW:])[-WINDOW:]
        self._brackets += body.count("{") + body.count("[") - body.count("}") - body.count("]")
        return position + len(body)

    def _quotes(self, text: str, quote: int, ended: bool) -> _Quote | None:
        place, after = self.place, text[quote + 1 : quote + 1 + WINDOW]
        in_brackets = self._has_inner_quotes and self._brackets > 0
        if not (self._in_quotation or in_brackets) and place.sure.match(after):
            return _Quote.CLOSES
        if len(after) < WINDOW and not ended:
            return None
        if self._in_quotation or in_brackets:
            is_nested = in_brackets and "\n" not in after[:2] and after.strip("}] \n")
            return _Quote.CLOSES if place.strong.match(after) and not is_nested else _Quote.IS_TEXT
        if self._starts_next(text[quote] + after):
            return _Quote.STARTS_NEXT
        return _Quote.CLOSES if place.likely.match(after) else _Quote.IS_TEXT

    def _starts_next(self, rest: str) -> bool:
        if self.place is AS_KEY:
            return bool(_AFTER_KEY.search(self._tail)) and rest[1:2].isalnum()
        if rest[1:2].isalnum() and self._own_closers(_AFTER_CLOSERS.search(self._tail)):
            return True
        if self.place is IN_ARRAY:
            is_inline = _AFTER_INLINE_ITEM.search(self._tail) and _WHOLE_ITEM.match(rest)
            return bool(is_inline or _AFTER_ITEM.search(self._tail)) and rest[1:2].isalnum()
        is_flat = self.place is IN_OBJECT and self._brackets <= 0
        return is_flat and bool(_STARTS_KEY.match(rest) and _AFTER_MEMBER.search(self._tail))

    def _own_closers(self, ending: re.Match[str] | None) -> bool:
        """Say whether the string's ending closes the containers around it, and nothing in it."""
        if ending is None:
            return False
        closers = [char for char in ending[0] if char in "}]"]
        openers = ending[0].count("{") + ending[0].count("[")
        is_balanced = self._brackets - openers + len(closers) == 0
        return is_balanced and closers == self._awaited[: -len(closers) - 1 : -1]

    def _keep_quote(self, text: str, quote: int) -> None:
        self._report(quote, "kept an unescaped quote as part of its string")
        # After a letter or a digit it is an apostrophe or an inch mark, and opens nothing.
        self._in_quotation = not (self._in_quotation or self._tail[-1:].isalnum())
        self._has_inner_quotes = True
        self._tail += text[quote]

    def _end_before_next(self, text: str, start: int, quote: int) -> tuple[str, int]:
        self.done = True
        ending = _AFTER_CLOSERS.search(text, max(start, quote - WINDOW), quote)
        if ending and self._own_closers(ending):
            return self._end_at(text, start, ending.start())
        kept = text[start:quote].rstrip().removesuffix(":" if self.place is AS_KEY else ",")
        return self._end_at(text, start, start + len(kept))

    def _end_at(self, text: str, start: int, end: int) -> tuple[str, int]:
        is_curly = text.endswith("”", start, end) and text.find("“", start, end) < 0
        message = "read ” as a double quote" if is_curly else "added a missing closing quote"
        self._report(end - is_curly, message)
        return self._decode(text, start, end - is_curly), end

    def _end_unclosed(self, text: str, start: int, stop: int) -> tuple[str, int]:
        self.done = True
        if last_line := _LAST_LINE.search(text, start, stop):
            return self._end_at(text, start, last_line.start())
        if self._ends_document():
            self._log.guessed = True
            if ending := _FINAL_CLOSERS.search(text, max(start, stop - WINDOW), stop):
                return self._end_at(text, start, ending.start())
        self._log.guessed |= bool(_LAST_LINE.search(self._tail))  # which was passed on already
        self.is_cut = True
        half = ", and left out half an escape" if stop < len(text) else ""
        self._log.cut(self._offset + stop, f"closed a string{half}")
        return self._decode(text, start, stop), len(text)

    def _ends_document(self) -> bool:
        """Say whether the text ends with just the closers that an object still needs."""
        ending = _FINAL_CLOSERS.search(self._tail)
        is_all = ending and len("".join(ending[0].split())) == len(self._awaited)
        is_value = self.place is not AS_KEY and "}" in self._awaited
        return bool(is_all) and is_value and self._own_closers(ending)

    def _decode(self, text: str, start: int, stop: int) -> str:
        raw = text[start:stop]
        if control := _CONTROL.search(raw):
            self._report(start + control.start(), "kept an unescaped line break or tab")
        if "\\" not in raw:
            return raw
        if self._opener != "'" and (needless := _first_needless(raw)) is not None:
            self._report(start + needless, "removed the backslash before an apostrophe")
        stray = first_stray(raw)
        self.unescaped |= stray is not None
        strict = decode(raw)
        value = _decode_unescaped(raw) if self.unescaped else strict
        if stray is not None or value != strict:
            self._report(start + (stray or raw.index("\\")), "kept unescaped backslashes")
        return value.replace("\r\n", "\n") if "\r\n" in raw else value

    def _report(self, position: int, message: str) -> None:
        if message not in self._reported:
            self._reported.add(message)
            self._log.guess(self._offset + position, message)
