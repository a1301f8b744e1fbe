"""What the text before a marker has left open: code, a quotation, a JSON string or an element.

The text is read only when a marker turns up, so ordinary text costs nothing, and how it was
chunked cannot matter.
"""

from __future__ import annotations

import re

from ipystream.model.patterns import pattern

NEAR = 400
"""How far after a marker the end of its code or quotation is looked for."""

FENCE_START = r"[ \t>]*(?:(?:[-*+]|\d{1,9}[.)]) +)?(?P<fence>```+|~~~+)"
_CODE_TOKEN = pattern(rf"\n(?:{FENCE_START}(?P<bare>[ \t]*$)?|(?P<indent>    |\t))?|`+", flags=re.M)
_QUOTES = {'"': '"', "'": "'", "“": "”", "‘": "’", "<code>": "</code>"}
_OPEN_QUOTE = pattern(r"""(?:[\s(\[{=,:]["'“‘]|<code>)\Z""")
_NO_STRING = r"(?:[\s\d\[\]{},.eE+-]|true|false|null)"
_DOCUMENT_START = pattern(
    r'\{(?=\s*")',
    # An array whose first string comes later. Only a leading one is followed for any length.
    rf'\A\s*\[(?={_NO_STRING}*")|\[(?={_NO_STRING}{{0,100}}")',
    r"\n[ \t]*<(?P<root>[A-Za-z_][\w:.-]*)(?=[\s>])",
)
_JSON_TOKEN = pattern(r'\\.|["{}\[\]\n]')
_TAG = pattern(r"<(?P<end>/?)(?P<name>[A-Za-z_][\w:.-]*)(?=[\s/>])[^<>]*>")
_VOID_TAGS = ("br", "hr", "img", "input", "link", "meta", "p", "li")


class OpenConstructs:
    def __init__(self) -> None:
        self.fence = ""
        self.indented = False
        self.in_block_quote = False
        self.document = OpenDocument()
        self._unread = ["\n"]
        self._backticks = ""
        self._line_opens = ""  # the fence that this line opens, unless it closes its backticks
        self._quote = ""
        self._last = ""  # two characters
        self.has_words = False

    def add(self, text: str) -> None:
        if text:
            self._unread.append(text)

    def catch_up(self) -> None:
        if not self._unread:
            return
        text = "".join(self._unread)
        self._unread.clear()
        for token in _CODE_TOKEN.finditer(text):
            self._read_code(token)
        if "\n" in text:
            self.in_block_quote = text.rpartition("\n")[2].lstrip().startswith(">")
        if self._quote in text or "\n" in text:
            self._quote = ""
        if quote := _OPEN_QUOTE.search(text[-8:]):
            self._quote = _QUOTES.get(quote[0]) or _QUOTES[quote[0][1:]]
        self._last = text[-2:]
        self.has_words = self.has_words or not text.isspace()
        self.document.read(text)

    @property
    def in_quotation(self) -> bool:
        """Whether a quotation mark stands right before this marker, or one earlier on its line."""
        return bool(self._quote)

    @property
    def is_mid_sentence(self) -> bool:
        return self._last[:1].isalpha() and self._last[1:] == " "

    def is_enclosed(self, text: str, at: int, *, final: bool) -> bool | None:
        """Say whether inline code or a quotation is open, and closes on the line after `at`."""
        delimiter = self._backticks or self._quote
        if not delimiter:
            return False
        line, ended, _ = text[at : at + NEAR].partition("\n")
        is_whole = bool(ended) or final or len(line) == NEAR
        ends = re.finditer("`+" if self._backticks else re.escape(delimiter), line)
        for end in ends:
            if end.end() == len(line) and not is_whole:
                return None
            if end[0] == delimiter:
                # A delimiter that a word follows is opening something else: this one was a stray.
                is_tight = self._last.endswith("`") and not end.start()
                return is_tight or not line[end.end() : end.end() + 1].isalnum()
        return False if is_whole else None

    def _read_code(self, token: re.Match[str]) -> None:
        run = token[0]
        if run[0] == "\n":
            self.fence = self.fence or self._line_opens
            self._line_opens, self._backticks = "", ""
            self.indented, run = bool(token["indent"]), token["fence"] or ""
            if not self.fence:
                self._line_opens, self._backticks = run, run.strip("~")
            elif run.startswith(self.fence) and token["bare"] is not None:
                self.fence = ""
        elif run == self._backticks:
            self._line_opens = self._backticks = ""
        elif not self.fence:
            self._backticks = self._backticks or run


class OpenDocument:
    """Follows JSON and XML far enough to know whether the text stops in a string or an element."""

    def __init__(self) -> None:
        self.in_string = False
        self.root = ""
        self._depth = 0
        self._leads = False
        self._is_first = True

    def read(self, text: str) -> None:
        at = 0
        while at < len(text):
            if self._depth:
                at = self._read_xml(text, at) if self.root else self._read_json(text, at)
            elif start := _DOCUMENT_START.search(text, at):
                at = self._begin(start, text)
            else:
                break
        self._is_first = False

    def _begin(self, start: re.Match[str], text: str) -> int:
        is_first, self._is_first = self._is_first, False
        if not start["root"]:
            self._leads = is_first and not text[: start.start()].strip(" \t\n[")
            self._depth = 1
        elif start["root"].lower() not in _VOID_TAGS:
            tag = _TAG.match(text, start.start("root") - 1)
            if not (tag and tag[0].endswith("/>")):
                self.root, self._depth = start["root"], 1
        return start.end()

    def _read_json(self, text: str, at: int) -> int:
        for token in _JSON_TOKEN.finditer(text, at):
            if token[0] == '"':
                self.in_string = not self.in_string
            elif not self.in_string:
                self._depth += (token[0] in "{[") - (token[0] in "}]")
            elif token[0] == "\n" and not self._leads:  # it was prose, then
                self.in_string, self._depth = False, 0
            if not self._depth:
                return token.end()
        return len(text)

    def _read_xml(self, text: str, at: int) -> int:
        for tag in _TAG.finditer(text, at):
            if tag["name"] == self.root and not tag[0].endswith("/>"):
                self._depth += -1 if tag["end"] else 1
                if not self._depth:
                    self.root = ""
                    return tag.end()
        return len(text)
