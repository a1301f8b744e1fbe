"""What a JSON string is, for every layer that has to see past one without parsing."""

from __future__ import annotations

from ipystream.model.patterns import pattern

STRING_BODY = r'[^"\\]*(?:\\[\s\S][^"\\]*)*'
"""What stands between the quotes."""
STRING = f'"{STRING_BODY}"'
HIGH_SURROGATE = r"u[dD][89abAB][0-9a-fA-F]{2}"
ESCAPE = rf'\\(?:{HIGH_SURROGATE}\\u[dD][c-fC-F][0-9a-fA-F]{{2}}|u[0-9a-fA-F]{{4}}|["\\/bfnrt])'
"""One valid escape. A surrogate pair counts as one."""

_STOP_IN_STRING = pattern(r'["\\\n]')
_STOP_OUTSIDE = pattern(r'["{}\[\]\n]')


class JsonNesting:
    """Follows the strings and brackets of text that is cut anywhere, and may be broken."""

    def __init__(self, brackets: str = "{}[]") -> None:
        """Only the given kinds of bracket are counted."""
        self.depth = 0
        self.in_string = False
        self._brackets = brackets
        self._is_escaped = False

    def read(self, text: str) -> None:
        at = 0
        while at < len(text):
            at = self.read_line(text, at)

    def read_line(self, text: str, at: int) -> int:
        """Return the place after the next line end or outermost closer, or the text's length."""
        while at < len(text):
            if self._is_escaped:
                self._is_escaped, at = False, at + (text[at] != "\n")
            stop = (_STOP_IN_STRING if self.in_string else _STOP_OUTSIDE).search(text, at)
            if stop is None:
                break
            mark, at = stop[0], stop.end()
            self._is_escaped = mark == "\\"
            self.in_string ^= mark == '"'
            if mark in self._brackets:
                self.depth += 1 if mark in "{[" else -1
            if mark == "\n" or (mark in self._brackets and self.depth <= 0):
                return at
        return len(text)
