"""Marks that are part of a name, a path or a pattern, and so stay as typed in the chat dialect."""

from __future__ import annotations

from markdown_it.rules_inline import StateInline

from ipystream.formats.markdown.inline.scan import at_edge, take_text, wait
from ipystream.model.patterns import pattern

_LOOK_BACK = 120
_PATH_SO_FAR = pattern(
    r"(?:\b[A-Za-z]:|%\w+%|\w(?=\\[A-Za-z]\w)|(?<!\S)(?:\\\\\w[\w.$-]*|\.\.?(?=\\\w)))"
    r"(?:\\[^\\\s]+(?: [A-Z(][^\\\s]*){0,3})*\Z"
)
_SHARE = pattern(r"(?<![^\s(\"'*])\\\\(?=\w[\w.-]|[?.]\\)")
# As in "home\.ssh" and "docs\_build\html".
_IN_RELATIVE_PATH = pattern(r"(?<=[^\W\d]|[.~])\\(?=\.[A-Za-z]|_\w+\\[A-Za-z])")
_HALF_PATH = pattern(r"\\(?:\\[\w?.]?|\.|_\w{0,20}\\?)\Z")

_DOUBLE_UNDERSCORES = pattern(r"__([a-z][a-z0-9]*(?:_[a-z0-9]+)*)__")
_HALF_UNDERSCORES = pattern(r"__[a-z][a-z0-9_]{0,24}(?:(?<=__)\.)?\Z")
_USED_AS_NAME = pattern(r"\.\w|[(/\[]| ?=")
_OTHER_NAMES = """
    aenter aexit aiter all anext annotations await builtins call copy deepcopy del dirname enter
    exit file filename future get getattr main missing next package path post_init proto pycache
    set slots tablename tests version
"""
_SPECIAL_NAMES = frozenset(_OTHER_NAMES.split()).union(
    name.strip("_") for kind in (type, int, list) for name in dir(kind) if name.startswith("__")
)

_WILDCARD = pattern(
    r"(?<![^\s/\\_=,-])\*(?=\.\w)|\*\.\*(?!\*)",  # "*.txt" and "*.*"
    r"(?<![^\s/])\*\*(?=/\*)|(?<=\*\*/)\*(?![A-Za-z])|(?<=/)\*(?=/)",  # "src/**/*"
    r"""(?<=\()\*(?=\))|(?<=\[)\*(?=\])|(?<=")\*(?=")|(?<=')\*(?=')""",  # "COUNT(*)"
)


def backslash(state: StateInline, silent: bool) -> bool:
    """Keep the backslashes of a Windows path, unless they were escaped."""
    source, at = state.src, state.pos
    if not silent and _HALF_PATH.match(source, at) and at_edge(state) and wait(state):
        return True
    if found := _SHARE.match(source, at, state.posMax):
        return take_text(state, found.end(), silent)
    if source.startswith("\\\\", at):
        return False
    if _IN_RELATIVE_PATH.match(source, at) or _PATH_SO_FAR.search(
        source, max(at - _LOOK_BACK, 0), at
    ):
        is_name = source[at + 1 : at + 2] in ("_", "$") or source.startswith("*.", at + 1)
        return take_text(state, min(at + 1 + is_name, state.posMax), silent)
    return False


def special_name(state: StateInline, silent: bool) -> bool:
    """Keep the underscores of a name such as `__init__`."""
    source, at = state.src, state.pos
    if not silent and _HALF_UNDERSCORES.match(source, at) and at_edge(state) and wait(state):
        return True
    found = _DOUBLE_UNDERSCORES.match(source, at, state.posMax)
    if not found:
        return False
    is_used = source[at - 1 : at] in (".", "/") or _USED_AS_NAME.match(source, found.end())
    return bool(is_used or found[1] in _SPECIAL_NAMES) and take_text(state, found.end(), silent)


def wildcard(state: StateInline, silent: bool) -> bool:
    found = _WILDCARD.match(state.src, state.pos, state.posMax)
    return found is not None and take_text(state, found.end(), silent)
