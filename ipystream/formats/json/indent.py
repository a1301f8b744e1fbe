"""Lays out JSON as it streams, changing nothing but the white space between tokens.

White space is all that is ever held back. Text that is laid out already, and the rest of a text
that turns out not to be JSON, pass through untouched.
"""

from __future__ import annotations

from ipystream.formats.indenter import StepIndenter, indentation

_LONGEST_LEAD = 16
_QUOTES = {'"': '"', "'": "'", "“": "”", "‘": "’"}
_PUNCTUATION = frozenset("{}[],:")


class JsonIndenter(StepIndenter):
    """Indents by two spaces. With `always`, text that has its own layout is laid out anew."""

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
