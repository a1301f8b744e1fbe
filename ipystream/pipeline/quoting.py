"""Decides whether a reasoning marker or a tool call is only being quoted.

It is quoted in code, in a quotation, in a JSON string, as an element of an XML document, and as a
word in the middle of a sentence. But what looks open may never close, and that must not hide a
real one. So each test looks a fixed way ahead, and says `None` until it can tell.

The text is read only when a marker turns up, so ordinary text costs nothing, and how it was
chunked cannot matter.
"""

from __future__ import annotations

import re
from functools import cached_property
from typing import TYPE_CHECKING, Literal

from ipystream.model.json_strings import JsonNesting
from ipystream.model.options import Options
from ipystream.model.patterns import pattern
from ipystream.pipeline.markers import Marker

if TYPE_CHECKING:
    from ipystream.formats.markdown.tracker import CodeTracker

Mode = Literal["unmarked", "presumed", "thought", "answer"]

NEAR = 400
"""How far after a marker the end of its quotation, or of a thought's code, is looked for."""
_FAR = 20_000  # how far after a thought's fence another closer is looked for

_QUOTES = {'"': '"', "'": "'", "“": "”", "‘": "’"}
_OPEN_QUOTE = pattern(r"""[\s(\[{=,:](["'“‘])\Z""")
_PLAIN_TAG = pattern(r"<\w")
_NO_STRING = r"(?:[\s\d\[\]{},.eE+-]|true|false|null)"
_DOCUMENT_START = pattern(
    r'\{(?=\s*")',
    # An array whose first string comes later. Only a leading one is followed for any length.
    rf'\A\s*\[(?={_NO_STRING}*")|\[(?={_NO_STRING}{{0,100}}")',
    # An element that starts a line, unlike "<name> is a placeholder".
    r"^[ \t]*<(?P<root>[A-Za-z_][\w:.-]*)(?=\s|>(?! [a-z]))",
    flags=re.MULTILINE,
)
_TAG = pattern(r"<(?P<end>/?)(?P<name>[A-Za-z_][\w:.-]*)(?=[\s/>])[^<>]*>")
_VOID_TAGS = ("br", "hr", "img", "input", "link", "meta", "p", "li")


class QuotingContext:
    """What the text before a marker has left open. Call `catch_up` before reading its fields."""

    def __init__(self, options: Options) -> None:
        self.options = options
        self.has_words = False
        self.root = ""  # of the open XML document
        self.json = JsonNesting()
        self._unread: list[str] = []
        self._tail = "\n"  # the last few characters
        self._quote = ""  # what closes the quotation that is open on this line
        self._elements = 0  # how many with the root's name are open
        self._json_leads = False  # it starts the text
        self._json_in_margin = False
        self._follows_json = False

    @cached_property
    def code(self) -> CodeTracker:
        from ipystream.formats.markdown.tracker import CodeTracker  # slow to import

        return CodeTracker(self.options)

    @property
    def is_mid_sentence(self) -> bool:
        self.catch_up()
        return self._tail[-2:-1].isalpha() and self._tail[-1] == " "

    def add(self, text: str) -> None:
        if text:
            self._unread.append(text)

    def catch_up(self) -> None:
        if text := "".join(self._unread):
            self._unread.clear()
            self._read_documents(text)
            if self._quote in text or "\n" in text:
                self._quote = ""
            self._tail = (self._tail + text)[-8:]
            if quote := _OPEN_QUOTE.search(self._tail):
                self._quote = _QUOTES[quote[1]]
            self.has_words = self.has_words or not text.isspace()

    def quotes_call(self, text: str, at: int, *, final: bool) -> bool | None:
        """Say whether the tool call that starts at `at` is only an example."""
        self.catch_up()
        if not self.has_words:
            return False
        if self.json.in_string or self._quote or self.code.in_block_quote:
            return True
        # Unlike a special token, a plain tag may be an element of a document, or a sentence's word.
        is_in_text = self.root or self.is_mid_sentence or self._tail.rstrip().endswith("?>")
        if is_in_text and _PLAIN_TAG.match(text, at):
            return True
        # JSON on lines of its own is drawn as data, and not as code that could go on below it.
        code = self.code.code_at(text, at, final=final, guess=not self._follows_json)
        return None if code is None else bool(code)

    def is_in_quotation(self, line: str, *, is_whole: bool) -> bool | None:
        """Say whether a quotation is open, and closes in `line`, which follows the marker."""
        if not self._quote:
            return False
        _, is_closed, rest = line.partition(self._quote)
        if not (rest or is_whole):
            return None
        return bool(is_closed) and not rest[:1].isalnum()  # before a word, a mark opens another

    def _read_documents(self, text: str) -> None:
        at = given = 0
        while at < len(text):
            if self.root:
                at = self._read_xml(text, at)
            elif self.json.depth:
                at = self._read_json(text, at)
            elif start := _DOCUMENT_START.search(text, at):
                self.code.add(text[given : start.end()])
                at = given = start.end()
                if not self.code.in_fence:  # an example may well be unfinished
                    self._begin(start)
            else:
                self._follows_json &= text[at:].isspace()
                break
        self.code.add(text[given:])

    def _begin(self, start: re.Match[str]) -> None:
        text, name = start.string, start["root"]
        before = text[start.start() - 1] if start.start() else self._tail[-1]
        self._follows_json = False
        if not name:
            self._json_leads = not (self.has_words or text[: start.start()].strip(" \t\n["))
            self._json_in_margin = before in "\n["
            self.json.depth = 1
        elif before == "\n" and name.lower() not in _VOID_TAGS:
            tag = _TAG.match(text, start.start("root") - 1)
            if not (tag and tag[0].endswith("/>")):
                self.root, self._elements = name, 1
        self.has_words = True

    def _read_json(self, text: str, at: int) -> int:
        end = self.json.read_line(text, at)
        if self.json.in_string and text[end - 1] == "\n" and not self._json_leads:
            self.json = JsonNesting()  # it was prose
        elif not self.json.depth:
            self._follows_json = self._json_in_margin or end == at + 1
        return end

    def _read_xml(self, text: str, at: int) -> int:
        for tag in _TAG.finditer(text, at):
            if tag["name"] == self.root and not tag[0].endswith("/>"):
                self._elements += -1 if tag["end"] else 1
                if not self._elements:
                    self.root = ""
                    return tag.end()
        return len(text)


class QuotedMarkerDetector:
    """Judges each marker by `context`, which is given the text since the last real marker."""

    def __init__(self, options: Options) -> None:
        self.quoted_until = 0
        """Up to this place in the text last asked about, a fence is known to quote every marker."""
        self.context = QuotingContext(options)
        self._open_elements = 0  # openers that were elements of an XML document
        self._named_opener = False  # an opener stood as a word in a sentence
        self._opener_in_code = False

    def forget(self, length: int) -> None:
        """Note that the next text to be asked about starts this much later."""
        self.quoted_until = max(0, self.quoted_until - length)

    def is_quoted(
        self, marker: Marker, match: re.Match[str], mode: Mode, *, final: bool
    ) -> bool | None:
        context = self.context
        context.catch_up()
        if mode != "thought" and self._is_in_document(marker):
            return True
        if not context.has_words:
            return False
        is_closer = marker.role == "close"
        ends_thought = is_closer and mode in ("thought", "presumed")
        if context.code.in_fence:
            if ends_thought:
                return self._is_fenced_thought(match, final)
            if is_closer and mode == "unmarked":
                return self._is_fenced_answer(match, final)
        elif not ends_thought and (is_named := self._is_named(marker, match, final)) is not False:
            return is_named
        line, line_end, _ = match.string[match.start() : match.end() + NEAR].partition("\n")
        is_whole = bool(line_end) or final or len(line) == len(match[0]) + NEAR
        if is_closer:  # thoughts often end in unfinished code, so it takes more to quote their end
            guess = self._opener_in_code and not ends_thought
            code = context.code.code_at(line, 0, final=is_whole, guess=guess)
        else:
            code = context.code.code_at(match.string, match.start(), final=final)
        if code is None:
            return None
        if code == "span" or (code and not ends_thought):
            self._opener_in_code |= marker.role == "open" and code != "span"
            return True
        return context.is_in_quotation(line[len(match[0]) :], is_whole=is_whole)

    def _is_in_document(self, marker: Marker) -> bool:
        context = self.context
        if context.json.in_string:
            return True
        if marker.role == "open" and context.root and _PLAIN_TAG.match(marker.text):
            self._open_elements += 1
            return True
        if marker.role == "close" and context.root and self._open_elements:
            self._open_elements -= 1
            return True
        return False

    def _is_named(self, marker: Marker, match: re.Match[str], final: bool) -> bool | None:
        """Say whether the marker is used as a word: "put it between <think> and </think>"."""
        if marker.role == "close":
            return self._named_opener and self.context.is_mid_sentence
        is_tag = marker.role in ("open", "mismatch") and marker.text[0] in "<["
        if not (is_tag and self.context.is_mid_sentence):
            return False
        following = match.string[match.end() : match.end() + 1]
        if not following:
            return False if final else None
        self._named_opener |= following in " .,"
        return following in " .,"

    def _is_fenced_thought(self, closer: re.Match[str], final: bool) -> bool | None:
        """Say whether a closer in a thought's open fence is quoted. It is, if the fence closes.

        But the next fence line may instead open a code block of the answer. That shows in two ways:
        no second closer follows, and the rest of the text seems to end inside a fence.
        """
        text, end = closer.string, self._fence_end(closer, final)
        if not end:
            return None if end is None else False
        horizon = end + _FAR
        if text.find(closer[0], end, horizon) < 0 and len(text) < horizon:
            if not final:
                return None
            rest = QuotingContext(self.context.options).code
            rest.add(text[end:horizon] + "\n")
            if rest.in_fence:
                return False
        self.quoted_until = end
        return True

    def _is_fenced_answer(self, closer: re.Match[str], final: bool) -> bool | None:
        """Say whether a closer in a fence is quoted, where nothing has opened a thought.

        It is real only if a blank line follows it and the fence is left unfinished.
        """
        following = closer.string[closer.end() : closer.end() + 2]
        if self._opener_in_code or not "\n\n".startswith(following):
            return True
        if following != "\n\n":
            return final or None
        end = self._fence_end(closer, final)
        return None if end is None else bool(end)

    def _fence_end(self, closer: re.Match[str], final: bool) -> int | None:
        """Return where the open fence ends, or 0 if it was left unfinished."""
        ahead = closer.string[closer.start() : closer.end() + NEAR]
        is_all = final or len(closer.string) >= closer.end() + NEAR
        end = self.context.code.fence_end(ahead, final=is_all)
        return end and closer.start() + end
