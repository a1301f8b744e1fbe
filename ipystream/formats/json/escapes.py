r"""Reads the backslashes in a JSON string.

A text whose escapes are all valid is read as JSON says. A stray backslash, as in `\sigma`, shows
that the model does not escape them: then the `\f` of `\frac` and the `\t` of `C:\temp` are taken
as written too, while the `\n` between two sentences is still a line break.
"""

from __future__ import annotations

import re
from functools import partial

_HEX = "[0-9a-fA-F]"
_HIGH = rf"u[dD][89abAB]{_HEX}{{2}}"
_LOW = rf"u[dD][c-fC-F]{_HEX}{{2}}"
# An escape that more text cannot change: not half of one, nor half of a surrogate pair.
WHOLE_ESCAPE = (
    rf"\\(?:[^u]|{_HIGH}(?!(?:\\(?:u{_HEX}{{0,3}})?)?\Z)|(?!{_HIGH})u(?!{_HEX}{{0,3}}\Z))"
)
_ESCAPE = re.compile(rf"\\(?:{_HIGH}\\{_LOW}|u{_HEX}{{4}}|.)", re.DOTALL)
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
MARKDOWN_NAME = re.compile(r"[\w -]*(?:\\_[\w -]*)+")
_WORD = re.compile(r"""[^\s"'(]+""")


def first_stray(raw: str) -> int | None:
    """Return the index of the first backslash that starts no escape."""
    for escape in _ESCAPE.finditer(raw):
        if len(escape[0]) == 2 and escape[0][1] not in _SIMPLE:
            return escape.start()
    return None


def first_needless(raw: str) -> int | None:
    r"""Return the index of the first `\'`, which JSON does not have."""
    return next((escape.start() for escape in _ESCAPE.finditer(raw) if escape[0] == "\\'"), None)


def decode(raw: str) -> str:
    """Resolve the valid escapes, and keep any other backslash."""
    return _ESCAPE.sub(_resolve, raw)


def decode_unescaped(raw: str) -> str:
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
