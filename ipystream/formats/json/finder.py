"""Finds the values in what surrounds them: prose, fences and reasoning.

Prose has brackets too, so a value is ranked by how it stands, and the best rank wins. A bracket
that starts the text or a fence is taken on trust, so that valid JSON never waits.
"""

from __future__ import annotations

import re
from enum import IntEnum

from ipystream.formats.detect import Confidence, classify_json
from ipystream.formats.fences import content_of
from ipystream.formats.json import words
from ipystream.formats.json.listener import JsonListener
from ipystream.formats.json.structure import BracketIndex
from ipystream.formats.repairs import RepairLog
from ipystream.model.annotations import Repair
from ipystream.model.json_strings import STRING_BODY

_THOUGHTS = "think|thinking|thought|reasoning|reflection|scratchpad"
_LANDMARK = re.compile(
    rf"""(?P<thought></?(?:{_THOUGHTS})>|\[/?THINK\])|(?P<fence>(?:```+|~~~+)[\w+-]{{0,20}})
        |(?P<cut>(?:</?[a-z]{{0,10}}|\[/?[THINK]{{1,5}}|\[/|`+|~+)\Z)|(?P<bracket>[\[{{])""",
    re.VERBOSE | re.IGNORECASE,
)
_GAP = re.compile(r"[\s\ufeff\u200b]*")
_SEPARATOR = re.compile(r"[,;]\s*(?=[\[{]|\Z)")
_WORD_LINE = re.compile(r"([-\dtfnTFN][-+.\w]*)[^\S\n]*(\n|```|`{0,2}\Z)")
_STRING_LINE = re.compile(rf'"{STRING_BODY}(?:"[^\S\n]*(?:\n|```|\Z)|\\?\Z)')
# Brackets that a sentence goes on after, or that hold only words: "[1] Smith", "[No data]".
_LIKE_PROSE = re.compile(
    r"""[\[{](?:[^\n\[\]{}]*[\]}](?:\[\d+\])*[^\S\n]*[^\s,\[\]{}`]
        |[^\W\d][^\n,:"\[\]{}]*[\]}])""",
    re.VERBOSE,
)
_STRICT_START = re.compile(r'[\[\s]{0,40}(?:\{\s*"|"|[-\w.]+\s*[,\]])')
_MEMBER = re.compile(r""""[^"\n]{1,100}": ?(?:["\[{\d-]|true|false|null)""")
_QUOTED_KEY = re.compile(r'[\[\s]{0,40}\{\s*"')
_LIST_MARK = re.compile(r"(?:[-*]|\d+[.)])?\s*")
_ATTACHING = ("]", ")", "\\", "_", "^", "$", "{", "[")  # before an index, or TeX's argument
_CONTEXT = 40


class Rank(IntEnum):
    WEAK = 0  # a flat array inside a sentence
    INLINE = 1
    STANDING = 2  # starts its line
    FENCED = 3


class ValueFinder:
    """`embedded` is for Markdown, where only a clear value counts. `whole`: all text is in."""

    def __init__(self, *, embedded: bool, whole: bool) -> None:
        self.best: Rank | None = None
        self._embedded = embedded
        self._whole = whole
        # The rank that a value gets here, if nothing but white space has come since it was set.
        self._ready: Rank | None = None if embedded else Rank.STANDING
        self._fence: str | None = None
        self._in_thought = False
        self._line = ""

    def find(self, text: str, start: int, *, ended: bool) -> tuple[int, Rank | None]:
        """Return where the prose ends for now, and the rank of the value that starts there."""
        position = start
        while position < len(text):
            if self._ready is not None:
                position, found = self._try_ready(text, position, ended)
                if found is not False:
                    return position, self._ready if found else None
            mark = _LANDMARK.search(text, position)
            stop = mark.start() if mark else len(text)
            self._pass(text[position:stop])
            if not mark:
                return stop, None
            if not ended and mark.end() == len(text) and mark.lastgroup in ("cut", "fence"):
                return stop, None
            if mark["bracket"] and not self._in_thought:
                confidence = classify_json(text, stop, ended=ended)
                rank = None if confidence is None else self._rank(confidence, text, stop)
                if confidence is None or rank is not None:
                    return stop, rank
            self._note(mark)
            position = mark.end()
        return position, None

    def took(self, rank: Rank) -> None:
        """A value of this rank has started. One that directly follows it ranks the same."""
        self.best, self._line = rank, "}"
        self._ready = rank

    @property
    def on_line_of_value(self) -> bool:
        return self._line.startswith("}")

    def _try_ready(self, text: str, start: int, ended: bool) -> tuple[int, bool | None]:
        """Pass white space, and say whether a value starts: `None` if that is not known yet."""
        gap = _GAP.match(text, start)
        position = gap.end() if gap else start
        self._pass(text[start:position])
        if self.best is not None and (comma := _SEPARATOR.match(text, position)):
            if comma.end() == len(text) and not ended:
                return position, None
            position = comma.end()
        found = None if position == len(text) else self._starts_value(text, position, ended)
        if found is False:
            self._ready = None
        return position, found

    def _starts_value(self, text: str, start: int, ended: bool) -> bool | None:
        first = text[start]
        if first in "[{":
            is_like_prose = self._whole and _LIKE_PROSE.match(text, start, start + 200)
            if self.best is None and not is_like_prose:
                return True
            confidence = classify_json(text, start, ended=ended)
            return None if confidence is None else confidence is Confidence.CLEAR
        if self._embedded or self.on_line_of_value:
            return False
        if first == '"':
            is_string = not self._whole or _STRING_LINE.match(text, start)
            return bool(is_string or (self.best is None and starts_member(text, start)))
        line = _WORD_LINE.match(text, start)
        if line and line[2] not in ("\n", "```") and not ended:
            return None
        return bool(line and words.scalar(line[1]) and not line[1].endswith("."))

    def _rank(self, confidence: Confidence, text: str, start: int) -> Rank | None:
        line = self._line
        is_attached = line[-1:].isalnum() or line.endswith(_ATTACHING)
        # In Markdown, code that is not strict JSON is some other language's.
        is_code = self._embedded and (self._fence is not None or line.endswith("`"))
        is_other_language = is_code and not _STRICT_START.match(text, start)
        if confidence is Confidence.NO or is_attached or is_other_language:
            return None
        is_introduced = line.rstrip(" *`").endswith((":", ">"))
        is_object = _QUOTED_KEY.match(text, start)
        if confidence is Confidence.CLEAR and _LIST_MARK.fullmatch(line):
            rank = Rank.STANDING if _may_hold_json(self._fence) else Rank.INLINE
        elif confidence is Confidence.CLEAR and (is_introduced or is_object):
            rank = Rank.INLINE
        else:
            rank = Rank.WEAK
        is_weak = rank is Rank.WEAK and (self._embedded or self.best is not None)
        return None if is_weak or (self.best is not None and rank < self.best) else rank

    def _note(self, mark: re.Match[str]) -> None:
        self._pass(mark[0])
        if mark["thought"]:
            self._in_thought = "/" not in mark[0]
            self._line = ""
        elif mark["fence"] and not self._in_thought:
            self._fence = mark[0].lstrip("`~").lower() if self._fence is None else None
            if self._fence is not None and _may_hold_json(self._fence) and not self._embedded:
                self._ready, self._line = Rank.FENCED, ""

    def _pass(self, text: str) -> None:
        _, newline, last = text.rpartition("\n")
        line = (last if newline else self._line + last).lstrip()
        self._line = line if len(line) <= _CONTEXT else line[0] + line[-_CONTEXT:]


def _may_hold_json(label: str | None) -> bool:
    return not label or content_of(label) == "json"


def starts_member(text: str, start: int) -> bool:
    """Say whether a quoted key and its value start here."""
    return bool(_MEMBER.match(text, start))


VISIBLE = re.compile(r"[^\s\ufeff\u200b]")
_SET_ASIDE = "set aside text that is not JSON"


class TopLevel:
    """With `embedded`, the prose is the answer itself, and setting it aside is no repair."""

    def __init__(
        self, listener: JsonListener, log: RepairLog, index: BracketIndex | None, *, embedded: bool
    ) -> None:
        self.spans: list[list[int]] = []
        self._listener = listener
        self._log = log
        self._index = index
        self._embedded = embedded
        self._finder = ValueFinder(embedded=embedded, whole=index is not None)
        self._first_kept = 0  # the spans before this one were set aside
        self._repair: int | None = None  # the number of the one for the open run of prose
        self._prose: list[str] = []

    def read(self, text: str, start: int, offset: int, *, ended: bool) -> tuple[int, bool]:
        """Pass prose. Return where it stops for now, and whether a value has begun there."""
        self._end_span(offset + start)
        follows_value = self._finder.on_line_of_value
        stop, rank = self._finder.find(text, start, ended=ended)
        if self._index and not self.spans:
            unseen = next(iter(self._index.readings), stop)
            stop, rank = (unseen, Rank.STANDING) if start <= unseen < stop else (stop, rank)
        if word := VISIBLE.search(text, start, stop):
            # What looked like a value may have been the start of a sentence.
            self._log.guessed |= follows_value and "\n" not in text[start : word.start()]
            if self._repair is None and not self._embedded:
                self._repair = len(self._log.faults)
                self._log.fix(offset + word.start(), _SET_ASIDE)
        if stop > start:
            prose = text[start:stop].replace("\ufeff", "")
            self._listener.locate(offset + start, text[start:stop])
            self._listener.aside(prose)
            if self._repair is not None:
                self._prose.append(prose)
        if rank is not None:
            self._begin(text, offset + stop, rank)
        return stop, rank is not None

    def close(self, position: int) -> None:
        self._end_span(position)
        self._quote_prose()
        self._log.guessed |= not (self.spans or self._embedded)  # json-repair may find a value

    def _begin(self, text: str, position: int, rank: Rank) -> None:
        self._quote_prose()
        best = self._finder.best
        replace = best is not None and rank > best
        if replace:
            # Only a second reading still has their text, so this asks for one.
            for start, end in self.spans[self._first_kept :]:
                earlier = text[start:end] if self._index else ""
                self._log.guess(start, f"set aside a value that a clearer one follows: {earlier!r}")
            self._first_kept = len(self.spans)
        elif best is not None:
            self._log.fix(position, "made a list of several values")
        self._finder.took(rank)
        self.spans.append([position])
        self._listener.begin(replace=replace)

    def _end_span(self, position: int) -> None:
        if self.spans and len(self.spans[-1]) == 1:
            self.spans[-1].append(position)

    def _quote_prose(self) -> None:
        """A run of prose has ended, so its repair can now cite it."""
        if self._repair is not None:
            text = "".join(self._prose).replace("\u200b", "").strip()
            position = self._log.faults[self._repair].position
            self._log.faults[self._repair] = Repair(position, f"{_SET_ASIDE}: {text!r}")
            self._repair, self._prose = None, []
