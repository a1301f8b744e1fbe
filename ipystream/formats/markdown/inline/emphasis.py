"""Emphasis and strikethrough: which marks may open and close, and the healing of open ones."""

from __future__ import annotations

import re
from collections.abc import Iterator

from markdown_it.rules_inline import StateInline
from markdown_it.rules_inline.state_inline import Delimiter

from ipystream.formats.markdown.block.nodes import Ending
from ipystream.formats.markdown.inline.scan import at_edge, scan_of, take_text, wait

CJK = r"\u2e80-\ua4cf\uac00-\ud7af\uf900-\ufaff\ufe30-\ufe4f\uff00-\uffef\U00020000-\U0003ffff"
_IS_CJK = re.compile(f"[{CJK}]")
_RUN = re.compile(r"\*+|_+|~+")
_OPERATOR = re.compile(r"(?<=[A-Za-z0-9)\]])(?:\*[A-Za-z0-9(]|\*\*[0-9(])")
_PYTHON_STARS = re.compile(r"\*args\b(?!\*)|\*\*kwargs\b(?!\*)")
_ENDS_PHRASE = ":.,;!?)]%"
# As in "*.py", "(*)", "____" and "_private_name".
_UNLIKELY_OPENER = re.compile(r"[*_][.,;:)/\\=|]|[*_]{4}|_+[^\W_]+[_(]")
_MOST_HEALED = 12


def marks(state: StateInline, silent: bool) -> bool:
    """Record a run of marks, for markdown-it to pair up."""
    run = None if silent else _RUN.match(state.src, state.pos, state.posMax)
    if not run:
        return False
    if run.end() == state.posMax and at_edge(state) and _drop_last_run(state, run):
        return True
    mark = run[0][0]
    can_open, can_close = _roles(state, run)
    if not (can_open or can_close) or run[0] == "~":
        return take_text(state, run.end())
    width, length = (2, 0) if mark == "~" else (1, len(run[0]))
    if len(run[0]) % width:
        state.push("text", "", 0).content = mark
    for _ in range(len(run[0]) // width):
        _push_mark(state, Delimiter(ord(mark), length, 0, -1, can_open, can_close))
        state.tokens[-1].meta = {"start": run.start()}
    state.pos = run.end()
    return True


def heal(state: StateInline) -> None:
    """Close the marks that are still open where the text stops."""
    openers = list(_open_marks(state.delimiters)) if at_edge(state) else []
    for opener in reversed(openers if len(openers) <= _MOST_HEALED else []):
        start = state.tokens[opener.token].meta["start"]
        scan_of(state).leave_open(start)
        if not _UNLIKELY_OPENER.match(state.src, start):
            opener.end = len(state.delimiters)
            _push_mark(state, Delimiter(opener.marker, 0, 0, -1, False, True))


def _drop_last_run(state: StateInline, run: re.Match[str]) -> bool:
    """The last run may grow, and what follows it decides its role. Healing stands in for it."""
    if scan_of(state).ending is Ending.OPEN:
        return wait(state)
    is_mark = len(run[0]) > 1 or (run[0] == "*" and state.src[run.start() - 1] != " ")
    if is_mark:
        state.pos = run.end()
    return is_mark


def _roles(state: StateInline, run: re.Match[str]) -> tuple[bool, bool]:
    """Return whether a run can open, and whether it can close."""
    can_open, can_close, _ = state.scanDelims(run.start(), run[0][0] != "_")
    if not scan_of(state).chat or run[0][0] == "_":
        return can_open, can_close
    before = state.src[run.start() - 1] if run.start() else " "
    after = state.src[run.end()] if run.end() < state.posMax else " "
    # CommonMark wants a space outside punctuation, and CJK text has no spaces.
    if not (before.isspace() or after.isspace()) and _IS_CJK.search(before + after):
        can_open |= before.isalnum() or not after.isalnum()
        can_close |= after.isalnum() or not before.isalnum()
    can_close |= len(run[0]) == 2 and before in _ENDS_PHRASE  # "**Note:**text"
    if _OPERATOR.match(state.src, run.start()) or _PYTHON_STARS.match(state.src, run.start()):
        can_open = False
    return can_open, can_close


def _push_mark(state: StateInline, delimiter: Delimiter) -> None:
    mark = chr(delimiter.marker)
    state.push("text", "", 0).content = "~~" if mark == "~" else mark
    delimiter.token = len(state.tokens) - 1
    state.delimiters.append(delimiter)


def _open_marks(delimiters: list[Delimiter]) -> Iterator[Delimiter]:
    """Yield the unpaired openers, except those inside a pair, which can no longer be closed."""
    paired_until = -1
    for index, delimiter in enumerate(delimiters):
        paired_until = max(paired_until, delimiter.end)
        if delimiter.open and index > paired_until:
            yield delimiter
