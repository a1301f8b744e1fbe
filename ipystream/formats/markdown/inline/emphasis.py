"""Emphasis and strikethrough: which marks may open and close, and the healing of open ones."""

from __future__ import annotations

import re
from collections.abc import Iterator

from markdown_it.rules_inline import StateInline
from markdown_it.rules_inline.state_inline import Delimiter

from ipystream.formats.markdown.block.nodes import Ending
from ipystream.formats.markdown.inline.scan import at_edge, scan_of, take_text, wait
from ipystream.model.patterns import pattern

CJK = r"\u2e80-\ua4cf\uac00-\ud7af\uf900-\ufaff\ufe30-\ufe4f\uff00-\uffef\U00020000-\U0003ffff"
# Scripts that have no spaces, or that join small words on: CJK, Hebrew, Arabic, Thai and its kin.
_JOINS_WORDS = pattern(rf"[{CJK}\u0590-\u08ff\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff]")
# A Korean or Japanese particle after a closer, unlike the next word of a name such as "_임시_파일".
_BEFORE_PARTICLE = pattern(
    r"(?<=\S)_+(?:[은는이가을를의에와과도만로으라란입인처보부까께한하랑며나였예][가-힣]{0,4}(?!\w|\.\w)|[はがをにでとのもへ])"
)
# A prefix of Arabic or Hebrew before an opener, as in "و_البحر_".
_AFTER_PREFIX = pattern(r"(?<=(?<!\w)[وفبلكובכלמשה])_+(?=[^\s_])")
_RUN = pattern(r"\*+|_+|~+")
_OPERAND = r"[A-Za-z0-9²³\u0391-\u03c9\u2070-\u209c]"
# These cannot open: "2*3", "x**2", "*args", and "*" before closing punctuation.
_NO_OPENER = pattern(
    rf"(?<={_OPERAND}|[)\]])(?:\*(?:{_OPERAND}|\()|\*\*[0-9(])",
    r"\*args\b(?!\*)|\*\*kwargs\b(?!\*)",
    r"\*(?:[,;:)\]}/\\]|\.(?!\.))",
)
_SUBSCRIPT = pattern(r"(?<=[)\]}|′‖\u2200-\u22ff])_")  # as in "∇_θ" and "(x)_i"
_IN_WORD = pattern(r"(?<=[A-Za-z])\*\*+[a-z]{1,30}")  # as in "f**k" and "un**believ**able"
_ENDS_PHRASE = ":.,;!?)]%"
_PADDED_OPENER = pattern(r"(?:(?<![^\n])|(?<=[:.!?] ))\*\* (?=[^\s*])[^*\n]{0,100}")
_PADDED_CLOSER = pattern(r"(?<=[:.!?] )\*\*|(?<=\S )\*\*(?![^\W_]| [\d(])")
_REPEATED_OPENER = pattern(r"(?:(?<=\*\*\d\. )|(?<=\*\*\d\d\. ))\*\*\w")  # "**1. **Title**"
# As in "*.py", "(*)", "____" and "_private_name".
_UNLIKELY_OPENER = pattern(r"[*_][.,;:)/\\=|]|[*_]{4}|_+[^\W_]+(?:_+[^_]|\()")
# Bold whose closer was forgotten, unlike "char **argv" and "**/tests".
_MEANT_AS_BOLD = pattern(r"(?<![^\s(])\*\*\*?[\"“(\[]?[^\W_a-z]", r"(?<![^\n])\*\*[a-z]+ [a-z]")
_MOST_HEALED = 12


def marks(state: StateInline, silent: bool) -> bool:
    """Record a run of marks, for markdown-it to pair up."""
    run = None if silent else _RUN.match(state.src, state.pos, state.posMax)
    if not run:
        return False
    if run.end() == state.posMax and at_edge(state) and _drop_last_run(state, run):
        return True
    mark = run[0][0]
    if scan_of(state).in_bold and _REPEATED_OPENER.match(state.src, run.start()):
        state.push("text", "", 0)  # the text after it starts a token of its own
        state.pos = run.end()
        return True
    can_open, can_close, _ = state.scanDelims(run.start(), mark != "_")
    if mark == "_" and scan_of(state).chat:
        can_open = can_open and not _SUBSCRIPT.match(state.src, run.start())
        can_open |= bool(_AFTER_PREFIX.match(state.src, run.start()))
        can_close |= bool(_BEFORE_PARTICLE.match(state.src, run.start()))
    elif scan_of(state).chat:
        roles = _chat_roles(state, run, can_open, can_close)
        if roles is None:
            return wait(state)
        can_open, can_close = roles
    if not (can_open or can_close) or run[0] == "~":
        return take_text(state, run.end())
    width, length = (2, 0) if mark == "~" else (1, len(run[0]))
    if len(run[0]) % width:
        state.push("text", "", 0).content = mark
        state.tokens[-1].map = [run.start(), run.start() + 1]
    for start in range(run.start() + len(run[0]) % width, run.end(), width):
        _push_mark(state, Delimiter(ord(mark), length, 0, -1, can_open, can_close))
        state.tokens[-1].meta = {"start": run.start()}
        state.tokens[-1].map = [start, start + width]
    state.pos = run.end()
    return True


def heal(state: StateInline) -> None:
    """Close the marks that are open where the text stops. In finished text, only bold is closed."""
    scan, is_unfinished = scan_of(state), at_edge(state)
    if not (is_unfinished or (scan.chat and scan.is_last and state.src is scan.text)):
        return
    openers = list(_open_marks(state.delimiters))
    for opener in reversed(openers if len(openers) <= _MOST_HEALED else []):
        start = state.tokens[opener.token].meta["start"]
        if is_unfinished:
            scan.leave_open(start)
        is_meant = is_unfinished or _MEANT_AS_BOLD.match(state.src, start)
        if is_meant and not _UNLIKELY_OPENER.match(state.src, start):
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


def _chat_roles(
    state: StateInline, run: re.Match[str], can_open: bool, can_close: bool
) -> tuple[bool, bool] | None:
    """Return whether a run can open and whether it can close, or None if more text must tell."""
    scan, source, start = scan_of(state), state.src, run.start()
    before = source[start - 1] if start else " "
    after = source[run.end()] if run.end() < state.posMax else " "
    # CommonMark wants a space outside punctuation, which such scripts do not have.
    if not (before.isspace() or after.isspace()) and _JOINS_WORDS.search(before + after):
        can_open |= before.isalnum() or not after.isalnum()
        can_close |= after.isalnum() or not before.isalnum()
    can_open = can_open and not _NO_OPENER.match(source, start)
    if not run[0].startswith("**"):
        return can_open, can_close
    can_close |= run[0] == "**" and before in _ENDS_PHRASE  # "**Note:**text"
    if scan.in_bold:
        if _PADDED_CLOSER.match(source, start):
            can_open, can_close = False, True
    elif span := _IN_WORD.match(source, start) or _PADDED_OPENER.match(source, start):
        # Such a run opens only if its closer is in sight.
        may_grow = scan.ending is Ending.OPEN and at_edge(state)
        if may_grow and source[span.end() : span.end() + 2] in ("", "*"):
            return None
        can_open, can_close = source.startswith("**", span.end()), False
    scan.in_bold = not can_close if scan.in_bold else can_open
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
