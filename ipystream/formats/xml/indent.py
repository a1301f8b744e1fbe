"""Lays out XML as it streams, changing nothing but the white space between two tags.

An element that holds text is left as it is from there on. Text that is laid out already, or that
is not XML, passes through untouched. Only white space and the `<` after it are ever held back.
"""

from __future__ import annotations

from ipystream.formats.indenter import StepIndenter, indentation
from ipystream.formats.xml.listener import SECTIONS

_LONGEST_OPENER = max(map(len, SECTIONS))


class XmlIndenter(StepIndenter):
    """Indents by two spaces."""

    def __init__(self) -> None:
        super().__init__(self._between)
        self._decided = False
        self._depth = 0
        self._text_depth: int | None = None  # of the outermost open element that holds text
        self._tag: list[str] = []
        self._started = False
        self._just_opened = False
        self._awaited = ""  # what ends the current attribute value or section
        self._recent = ""

    def _between(self, char: str) -> str:
        if char == "<":
            self._step = self._after_bracket
        elif not (char.isspace() or char == "\ufeff"):
            if not self._depth:
                return self._pass_through(char)
            self._holds_text()
            return self.flush() + char
        self._held.append(char)
        return ""

    def _after_bracket(self, char: str) -> str:
        if not (char.isalpha() or char in "_/!?"):
            self._step = self._between
            if not self._depth:
                return self._pass_through(char)
            self._holds_text()
            return self.flush() + self._between(char)
        if self._depth and not self._decided and self._text_depth is None:
            if "\n" in self._held:
                return self._pass_through(char)
            self._decided = True
        gap = self._gap(self.flush()[:-1], char)
        self._step, self._tag, self._started = self._in_tag, ["<"], True
        return gap + "<" + self._in_tag(char)

    def _gap(self, written: str, char: str) -> str:
        # "<!" may open CDATA, which is text; and an element of white space alone keeps it.
        is_content = self._depth and (char == "!" or (char == "/" and self._just_opened))
        if is_content or self._text_depth is not None or not self._started:
            return written
        if not self._depth and "\n" in written:
            return written
        return "\n" + indentation(self._depth - (char == "/"))

    def _in_tag(self, char: str) -> str:
        self._tag.append(char)
        opener = "".join(self._tag) if len(self._tag) <= _LONGEST_OPENER else ""
        if opener in SECTIONS:
            self._step, self._awaited, self._recent = self._in_section, SECTIONS[opener], ""
            if self._depth and self._awaited == "]]>":
                self._holds_text()
        elif char in "\"'":
            self._step, self._awaited = self._in_value, char
        elif char == ">":
            self._end_tag("".join(self._tag))
        return char

    def _in_value(self, char: str) -> str:
        self._tag.append(char)
        if char == self._awaited:
            self._step = self._in_tag
        return char

    def _in_section(self, char: str) -> str:
        self._recent = self._recent[-2:] + char
        if self._recent.endswith(self._awaited):
            self._step, self._just_opened = self._between, False
        return char

    def _end_tag(self, tag: str) -> None:
        self._step = self._between
        self._just_opened = tag[1] not in "/!" and not tag.endswith("/>")
        if self._just_opened:
            self._depth += 1
            if "xml:space" in tag:
                self._holds_text()
        elif tag[1] == "/":
            if self._text_depth == self._depth:
                self._text_depth = None
            self._depth = max(self._depth - 1, 0)

    def _holds_text(self) -> None:
        if self._text_depth is None:
            self._text_depth = self._depth
