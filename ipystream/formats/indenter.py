"""Lays out JSON and XML as they stream, changing nothing but the white space between tokens.

Only white space, and a `<` after it, is ever held back. Text that is laid out already, and the rest
of a text that turns out to be something else, pass through untouched.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache

_DEEPEST = 40  # past this, indentation would outgrow the text


@lru_cache(maxsize=2 * _DEEPEST)
def indentation(depth: int) -> str:
    return "  " * min(depth, _DEEPEST)


class StepIndenter:
    """`_step` is the state: it takes a character, and returns the text to show for it."""

    def __init__(self, first_step: Callable[[str], str]) -> None:
        self._step = first_step
        self._held: list[str] = []

    def feed(self, text: str) -> str:
        """Take the next piece, and return what can be shown."""
        if self._step is _unchanged:
            return text
        return "".join([self._step(char) for char in text])

    def flush(self) -> str:
        """Return what is still held: the text has ended."""
        held, self._held = self._held, []
        return "".join(held)

    def _pass_through(self, char: str) -> str:
        """Leave the rest of the text as it is."""
        self._step = _unchanged
        return self.flush() + char


def _unchanged(char: str) -> str:
    return char


_LONGEST_LEAD = 16
_QUOTES = {'"': '"', "'": "'", "“": "”", "‘": "’"}
_PUNCTUATION = frozenset("{}[],:")


class JsonIndenter(StepIndenter):
    """With `always`, text that has its own layout is laid out anew."""

    def __init__(self, *, always: bool = False) -> None:
        super().__init__(self._between)
        self._decided = always
        self._depth = 0
        self._last = ""  # the last character outside strings and comments
        self._quote = ""

    def _lead(self, char: str) -> str:
        """A line break right after the first brackets shows that the text has a layout."""
        if char in "\r\n":
            return self._pass_through(char)
        if (char in "[{" or char.isspace()) and len(self._held) < _LONGEST_LEAD:
            self._held.append(char)
            return ""
        self._decided, self._step = True, self._between
        return self.feed(self.flush() + char)

    def _between(self, char: str) -> str:
        if char.isspace() or char == "\ufeff":
            self._held.append(char)
            return ""
        if not self._fits(char):
            return self._pass_through(char)
        if char in "/#" and (self._held or self._last in _PUNCTUATION - {":"}):
            self._step = self._comment
            return self.flush() + char
        self._depth -= char in "]}"
        gap = self._gap_before(char)
        self._depth += char in "[{"
        is_value, self._last = self._last == ":", char
        if char in _QUOTES:
            self._step, self._quote = self._string, _QUOTES[char]
        elif not self._decided:
            self._step = self._lead
        elif is_value and char not in _PUNCTUATION:
            self._step = self._bare_value
        return gap + char

    def _fits(self, char: str) -> bool:
        if not self._depth:
            return char in "[{" or (char == "," and bool(self._last))
        # After an unescaped inner quote, what is inside a string can no longer be told.
        return self._last not in _QUOTES or char in _PUNCTUATION or self._may_follow_string(char)

    def _may_follow_string(self, char: str) -> bool:
        return bool(self._held) and (char in "/#" or char in _QUOTES or "\n" in self._held)

    def _gap_before(self, char: str) -> str:
        written, last = self.flush(), self._last
        line = "\n" + indentation(self._depth)
        if char in "]}":
            return "" if last in "[{" else line
        if not self._depth and char != ",":
            return written if not last or "\n" in written else line
        if char in ",:" and last != "\n":
            return ""
        if last == ":":
            return " "
        return line if last in "[{,\n" or "\n" in written else written

    def _bare_value(self, char: str) -> str:
        """A value without quotes, such as 12:30 or an address, stays whole."""
        if char.isspace() or char in ',"{}[]':
            self._step = self._between
            return self._between(char)
        return char

    def _string(self, char: str) -> str:
        if char == "\\":
            self._step = self._escaped
        elif char == self._quote:
            self._step = self._between
        return char

    def _escaped(self, char: str) -> str:
        self._step = self._string
        return char

    def _comment(self, char: str) -> str:
        if char in "\r\n":
            self._step, self._last = self._between, "\n"
            self._held.append(char)
            return ""
        return char


SECTIONS = {"<!--": "-->", "<![CDATA[": "]]>", "<?": "?>"}
_LONGEST_OPENER = max(map(len, SECTIONS))


class XmlIndenter(StepIndenter):
    """An element that holds text is left as it is from there on."""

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
