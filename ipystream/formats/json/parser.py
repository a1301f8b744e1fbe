"""A push parser for JSON as models write it.

- Valid input takes one regular expression per token, and nothing reported of it is taken back.
- Anything else is repaired where it stands, and logged with its position.
- Each step returns where to go on. Returning its own start means that it needs more text.
- Given a `BracketIndex`, the parser has the whole text at once, and may look any way ahead.
"""

from __future__ import annotations

import re

from ipystream.formats.document import Backlog
from ipystream.formats.json import fallback, strings, words
from ipystream.formats.json.finder import VISIBLE, TopLevel, starts_member
from ipystream.formats.json.listener import JsonListener
from ipystream.formats.json.strings import CLOSING_QUOTES, KEY, WINDOW, OpenString
from ipystream.formats.json.structure import SET, BracketIndex, Structure, resolve_closers
from ipystream.formats.json.words import LITERALS
from ipystream.formats.repairs import RepairLog, quoted

_SPACE = r"[\s\ufeff\u200b]*"
_PLAIN = r'("[^"\\\x00-\x1f]*")'
# A comma, if there is one, and a token. The last group takes whatever needs a closer look.
_TOKEN = re.compile(
    rf"""{_SPACE}(,?){_SPACE}(?:{_PLAIN}[ ]?:|{_PLAIN}(?=,\s{{0,60}}"|\s{{0,60}}[}}\]])
        |({words.NUMBER}|true|false|null)(?=[^\S\n]*[,\]}}\n])
        |([\[{{])|([\]}}])|())""",
    re.VERBOSE,
)
_COMMA, _KEY, _STRING, _SCALAR, _OPENER, _CLOSER = range(1, 7)
_COMMENT = re.compile(r"(?://|#)[^\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
_COLOUR = re.compile("#[0-9a-fA-F]{2}")
_KEY_AHEAD = re.compile(rf"""(?=["'“]){KEY}""")
_MEMBER_AHEAD = re.compile(rf"""\s*,\s*(?=["'“]){KEY}""")
_LONE_QUOTE = re.compile(r'"\s*(?:[,:]\s|[}\]\n])')
_ELLIPSES = ("...", "…")


class JsonParser:
    """`spans` are the places of the top-level values. `embedded` is for JSON amid Markdown."""

    def __init__(
        self,
        listener: JsonListener,
        max_depth: int,
        *,
        embedded: bool = False,
        index: BracketIndex | None = None,
    ) -> None:
        self.log = RepairLog(listener.repair)
        self.too_deep = False
        self._listener = listener
        self._max_depth = max_depth
        self._index = index
        self._backlog = Backlog()
        self._structure = Structure(listener, self.log)
        self._set_end = -1  # where the brace stands that ends a Python set
        self._top = TopLevel(listener, self.log, index, embedded=embedded)
        self.spans = self._top.spans
        self._string: OpenString | None = None
        self._string_at = 0
        self._key_pieces: list[tuple[str, str]] = []  # each decoded, and as written
        self._doubled: set[int] = set()  # the depths of objects that opened with {{
        self._unescaped = index is not None and index.unescaped
        self._ended = False

    @property
    def found(self) -> bool:
        return bool(self.spans)

    @property
    def is_open(self) -> bool:
        return bool(self._structure.awaited or self._string) and not self.too_deep

    def feed(self, text: str) -> None:
        if self._backlog.add(text) and self._index is None:
            self._read()

    def close(self) -> None:
        self._ended = True
        self._read()
        if self._string:
            self._in_string(self._string, "", 0)
        if self.is_open:
            self._structure.cut(self._at(0))
        self._top.close(self._at(0))
        self._listener.finish()

    def _read(self) -> None:
        text, position = self._backlog.take(), 0
        while position < len(text):
            start, state = position, (self._string, len(self._structure.awaited))
            if self.too_deep:
                self._listener.overflow(text[position:])
                position = len(text)
            elif self._string:
                position = self._in_string(self._string, text, position)
            elif self._structure.awaited:
                position = self._in_container(text, position)
            else:
                position = self._outside(text, position)
            is_stuck = position == start and state == (self._string, len(self._structure.awaited))
            if is_stuck and not self.too_deep:
                break
        self._backlog.keep(text, position)

    def _at(self, position: int) -> int:
        return self._backlog.offset + position

    def _outside(self, text: str, start: int) -> int:
        stop, has_begun = self._top.read(text, start, self._backlog.offset, ended=self._ended)
        return self._begin(text, stop) if has_begun else stop

    def _begin(self, text: str, start: int) -> int:
        if self._index and start in self._index.readings:
            end, value = self._index.readings[start]
            self.log.fix(start, "read with json-repair, which kept every letter and digit")
            fallback.replay(value, start, self._listener)
            return end
        if text[start] in "[{":
            self._listener.punctuation(self._at(start), text[start])
            return self._open(text, start)
        if self._index and starts_member(text, start):  # as after a prefilled brace
            return self._add_object(start)
        return self._open_string(text, start) if text[start] == '"' else self._word(text, start)

    def _in_container(self, text: str, position: int) -> int:
        """Read valid tokens for as long as there are any, then one that is not."""
        structure, listener, offset = self._structure, self._listener, self._backlog.offset
        awaited, needs_source = structure.awaited, listener.needs_source()
        for token in _TOKEN.finditer(text, position):  # it matches anywhere, so it skips nothing
            kind = token.lastindex or 0
            start, written = token.start(kind), token[kind]
            if token[_COMMA]:
                structure.comma(offset + token.start(_COMMA))
            if needs_source:
                self._locate(token, kind)
            if structure.wants_key and kind == _KEY:
                structure.key(written[1:-1], offset + start, colon=True)
            elif not structure.wants_key and kind == _STRING:
                structure.start_value(offset + start)
                listener.string(written[1:-1], done=True)
            elif not structure.wants_key and kind == _SCALAR:
                if self._index and structure.in_object and words.WITH_COMMA.match(text, start):
                    return self._word(text, start)
                structure.start_value(offset + start)
                value = LITERALS[written] if written in LITERALS else words.number(written)
                listener.scalar(value, written)
            elif not structure.wants_key and kind == _OPENER and len(awaited) < self._max_depth:
                self._open(text, start)
            elif written == awaited[-1] and len(awaited) > 1 and not self._doubled:
                structure.close()
            else:
                return self._other(text, start) if start < len(text) else start
        return len(text)

    def _locate(self, token: re.Match[str], kind: int) -> None:
        listener, position = self._listener, self._at(token.start(kind))
        if token[_COMMA]:
            listener.punctuation(self._at(token.start(_COMMA)), ",")
        if kind == _KEY:
            listener.punctuation(self._at(token.end() - 1), ":")
        if kind in (_OPENER, _CLOSER):
            listener.punctuation(position, token[kind])
        elif token[kind]:
            listener.locate(position, token[kind])

    def _other(self, text: str, start: int) -> int:
        char, structure = text[start], self._structure
        if char in CLOSING_QUOTES:
            return self._quote(text, start)
        if char in "[{" or (char == "(" and not structure.wants_key):
            return self._opener(text, start)
        if char in "]})":
            return self._closer(text, start)
        if char in ":=：;，":
            return self._punctuation(text, start)
        if self._index and (escaped := strings.OUTSIDE_STRING.match(text, start)):
            return self._escaped(escaped)
        if len(text) - start < len("```") and char in "/`#" and not self._ended:
            return start
        if text.startswith("```", start):
            structure.cut(self._at(start))
            return start
        is_colour = structure.in_object and not structure.wants_key and _COLOUR.match(text, start)
        if not is_colour and (comment := _COMMENT.match(text, start)):
            return self._comment(comment)
        return self._word(text, start)

    def _opener(self, text: str, start: int) -> int:
        structure, bracket = self._structure, text[start]
        if structure.wants_key and structure.is_empty:
            self.log.guess(self._at(start), f"removed a stray {bracket}")
            if self._index and bracket == "{" and self._index.unclosed <= 0:
                self._doubled.add(len(structure.awaited))
            return start + 1
        if structure.wants_key:
            structure.close_before_next(self._at(start))
            return start
        if len(structure.awaited) >= self._max_depth:
            self.too_deep = True
            return start
        return self._open(text, start)

    def _open(self, text: str, start: int) -> int:
        bracket = text[start]
        if bracket == "(":
            self.log.guess(self._at(start), "read a tuple as an array")
        elif self._index and (items := SET.match(text, start)):
            self.log.guess(self._at(start), "read a set as an array")
            bracket, self._set_end = "(", items.end() - 1
        self._structure.open(bracket, self._at(start))
        return start + 1

    def _closer(self, text: str, start: int) -> int:
        structure, index = self._structure, self._index
        if text.startswith("}}", start) and len(structure.awaited) in self._doubled:
            self._doubled.remove(len(structure.awaited))
            self.log.guess(self._at(start), "removed a stray }")
            return start + 1
        if text[start] == structure.awaited[-1] or start == self._set_end:
            is_early = index and index.unclosed < 0 and structure.awaited == ["}"]
            if is_early and _MEMBER_AHEAD.match(text, start + 1):
                self.log.guess(self._at(start), "removed a stray }")
            else:
                structure.close()
            return start + 1
        if len(text) - start < WINDOW and not self._ended:
            return start
        unclosed = index.unclosed if index else 0
        closed, written, end = resolve_closers(structure.awaited, text, start, unclosed)
        meant = "".join(structure.awaited[: -closed - 1 : -1])
        change = f"read {quoted(text[start:end])} as {quoted(meant)}"
        self.log.guess(self._at(start), change if closed else f"removed a stray {text[start]}")
        for _ in range(closed):
            structure.close()
        if index:
            index.unclosed -= closed - written
        return end

    def _quote(self, text: str, start: int) -> int:
        """Hindsight sees whether a key stands where a value should."""
        structure = self._structure
        if not (self._index and not structure.wants_key and _KEY_AHEAD.match(text, start)):
            return self._open_string(text, start)
        if structure.in_object:
            if starts_member(text, start):
                structure.drop_key()
            return self._open_string(text, start)
        if structure.is_empty or structure.awaited[-2:-1] != ["}"] or self._index.unclosed < 0:
            return self._add_object(start)
        structure.close_before_next(self._at(start))
        return start

    def _escaped(self, escaped: re.Match[str]) -> int:
        """Read white space or a string that was escaped once too often."""
        position = self._at(escaped.start())
        self.log.guess(position, f"unescaped {quoted(escaped[0])}")
        if escaped["string"] is not None:
            self._listener.locate(position, escaped[0])
            value = strings.decode(strings.decode(escaped["string"]))
            if self._structure.wants_key:
                self._structure.key(value, position, colon=False)
            else:
                self._structure.start_value(position)
                self._listener.string(value, done=True)
        return escaped.end()

    def _add_object(self, start: int) -> int:
        if len(self._structure.awaited) >= self._max_depth:
            self.too_deep = True
        else:
            self.log.guess(self._at(start), "added a missing {")
            self._structure.open("{", self._at(start))
            if self._index:
                self._index.unclosed += 1
        return start

    def _punctuation(self, text: str, start: int) -> int:
        char, position = text[start], self._at(start)
        meant = "," if char in ";，" else ":"
        if char != meant:
            self.log.guess(position, f"read {char!r} as {meant!r}")
        (self._structure.comma if meant == "," else self._structure.colon)(position)
        return start + 1 + text.startswith("=>", start)

    def _comment(self, comment: re.Match[str]) -> int:
        if comment.end() == len(comment.string) and not self._ended:
            return comment.start()
        self.log.fix(self._at(comment.start()), f"left out a comment: {comment[0].rstrip()!r}")
        self._listener.locate(self._at(comment.start()), comment[0])
        self._listener.remark(comment[0].rstrip())
        return comment.end()

    def _word(self, text: str, start: int) -> int:
        structure, position = self._structure, self._at(start)
        if structure.wants_key:
            written = words.bare_key(text, start)
        else:
            written = words.bare_value(text, start, in_object=structure.in_object)
        word, end = written.rstrip() or text[start], start + (len(written) or 1)
        is_last = not VISIBLE.search(text, end)
        if is_last and not self._ended and structure.awaited:
            return start
        self._listener.locate(position, word)
        if end == len(text) and (structure.wants_key or words.is_half_scalar(word)):
            self.log.cut(position, f"left out the unfinished {word!r}")
            self._listener.remark(word)
        elif not written or (word in _ELLIPSES and structure.wants_key == structure.in_object):
            self.log.guess(position, f"left out {word!r}")
            self._listener.remark(word)
        elif structure.wants_key:
            self.log.guess(position, f"quoted the key {quoted(word)}")
            structure.key(word, position, colon=False)
        else:
            self._bare_value(word, position)
        self.log.guessed |= text.startswith('"', end)  # what that quote is may not show yet
        if word == written and _LONE_QUOTE.match(text, end):
            self.log.guess(self._at(end), "removed a closing quote that had no opening one")
            return end + 1
        return end

    def _bare_value(self, word: str, position: int) -> None:
        self._structure.start_value(position)
        if scalar := words.scalar(word):
            if not words.is_valid(word):
                self.log.guess(position, f"read {quoted(word)} as {words.describe(*scalar)}")
            self._listener.scalar(*scalar)
        else:
            self.log.guess(position, f"read the bare {quoted(word)} as a string")
            self._listener.string(word, done=True)

    def _open_string(self, text: str, start: int) -> int:
        structure, position = self._structure, self._at(start)
        if structure.wants_key:
            place = strings.AS_KEY
        else:
            place = strings.IN_OBJECT if structure.in_object else strings.IN_ARRAY
            structure.start_value(position)
        if text[start] != '"':
            self.log.guess(position, f"read {text[start]} as a double quote")
        place = place if structure.awaited else strings.ALONE
        self._string = OpenString(
            text[start], place, structure.awaited, self.log, unescaped=self._unescaped
        )
        self._string_at = position
        return self._in_string(self._string, text, start + 1, text[start])

    def _in_string(self, string: OpenString, text: str, start: int, opener: str = "") -> int:
        piece, end = string.read(text, start, self._backlog.offset, ended=self._ended)
        self._unescaped |= string.unescaped
        if string.done:
            self._string = None
        written = opener + text[start:end]
        if string.place is not strings.AS_KEY:
            self._listener.locate(self._at(end) - len(written), written)
            self._listener.string(piece, done=string.done)
            return end
        self._key_pieces.append((piece, written))
        if string.done:
            name, written = map("".join, zip(*self._key_pieces, strict=True))
            self._key_pieces = []
            self._listener.locate(self._string_at, written)
            if string.is_cut:
                self.log.cut(self._string_at, f"left out the unfinished key {name!r}")
                self._listener.remark(f'"{name}')
            else:
                self._structure.key(name, self._string_at, colon=False)
        return end
