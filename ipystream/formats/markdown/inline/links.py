"""Links, images, footnote marks and bare addresses."""

from __future__ import annotations

import re

from markdown_it import rules_inline
from markdown_it.common.utils import normalizeReference
from markdown_it.rules_inline import StateInline

from ipystream.formats.markdown.addresses import is_web_address, link_tag
from ipystream.formats.markdown.block.nodes import Ending
from ipystream.formats.markdown.inline.emphasis import CJK
from ipystream.formats.markdown.inline.scan import (
    at_edge,
    push_html,
    push_typed,
    scan_of,
    take_text,
    wait,
)
from ipystream.model.markup import escape
from ipystream.model.patterns import pattern

_LONGEST_WAIT = 110  # past this, an open bracket is shown
_HALF_TARGET = pattern(
    r"""\(\s*(?: <[^<>\n]*>? | (?:[^\s()]|\([^\s()]*(?:\)|\Z))* )
        (?:\s+(?: "[^"]*"? | '[^']*'? | \([^()]*\)? )?)? [ \t]*\Z""",
    flags=re.VERBOSE,
)
_PLAIN_LABEL = pattern(r"\[[^\[\]\\`<$]*\]")
_HALF_LABEL = pattern(r"\[[^\[\]\n]{0,80}\Z")
_SECOND_LABEL = pattern(r"\[([^\[\]\n]{0,80})\]")
_REFERENCE = pattern(r"\[(?:[^\\\[\]]|\\[\s\S])*\]")
_FOOTNOTE = pattern(r"\[\^([^\s\[\]]{1,100})\](?!\()")
_CHARACTER_CLASS = pattern(r"\[\^(?:\w-|[\w-]*[^\w\]-]|[\w-]+\](?:[+{]|\*(?!\*)))")  # "[^a-z]"
_CITATION = pattern(r"\[(\d{1,3})\](?!\(|\[\D)")
# CJK text follows an address with no space, so it counts only as a whole segment of the path.
_BARE = pattern(
    rf"""(?<![A-Za-z0-9@])(?:https?://|www\.)(?=[^\W_])
    (?: (?![{CJK}])[\w\-.~:/?\#@!$&+,;=%] | (?<=[/=\#])(?:(?=\w)[{CJK}])+
      | \([\w\-.,%+]*(?:\)|\Z) )+""",
    flags=re.VERBOSE,
)


def bracket(state: StateInline, silent: bool) -> bool:
    """Read a link or an image, whole or not."""
    start = state.pos + state.src.startswith("![", state.pos)
    if state.src[start] != "[":
        return False
    is_image, scan = start > state.pos, scan_of(state)
    label_end = _label_end(state, start)
    if not silent and at_edge(state) and _unfinished(state, start, label_end):
        return True
    if label_end < 0 or (scan.chat and not is_image and _is_subscript(state, label_end)):
        return False
    if scan.chat and not (silent or is_image) and _mark(state):
        return True
    if not _may_have_target(state, start, label_end):
        return False
    if (rules_inline.image if is_image else rules_inline.link)(state, silent):
        return True
    return scan.chat and not silent and _expected_reference(state, start, label_end)


def bare_address(state: StateInline, silent: bool) -> bool:
    found = None if silent or state.linkLevel else _BARE.match(state.src, state.pos, state.posMax)
    if not found:
        return False
    text = found[0].rstrip(".,:;!?_~")
    end = state.pos + len(text)
    if found.end() == state.posMax and at_edge(state):  # half an address leads nowhere
        scan_of(state).leave_open(state.pos)
        return take_text(state, end)
    address = text if is_web_address(text) else "http://" + text
    push_typed(state, link_tag(address), text, "</a>")
    state.pos = end
    return True


def _label_end(state: StateInline, start: int) -> int:
    """Return where the bracket at `start` closes, or -1."""
    if plain := _PLAIN_LABEL.match(state.src, start, state.posMax):
        return plain.end() - 1
    if state.src.find("]", start, state.posMax) < 0:
        return -1
    position = state.pos
    end = _walk_label(state, start)
    state.pos = position
    return end


def _walk_label(state: StateInline, start: int) -> int:
    """Unlike markdown-it's walk, give up at a bracket that is known never to close."""
    unclosed = scan_of(state).unclosed_brackets.setdefault((state.src, state.posMax), set())
    state.pos, depth = start + 1, 1
    while (at := state.pos) < state.posMax:
        depth -= state.src[at] == "]"
        if not depth:
            return at
        state.md.inline.skipToken(state)
        if state.src[at] == "[" and state.pos == at + 1:
            if at in unclosed:
                break
            depth += 1
    unclosed.add(start)
    return -1


def _may_have_target(state: StateInline, start: int, label_end: int) -> bool:
    """A quick test that spares most brackets the search for an address."""
    source, after = state.src, label_end + 1
    if _REFERENCE.match(source, after, state.posMax):
        return True
    if source.startswith("(", after) and source.find(")", after, state.posMax) >= 0:
        return True
    label = normalizeReference(source[start + 1 : label_end])
    return scan_of(state).references.get(label) is not None


def _unfinished(state: StateInline, start: int, label_end: int) -> bool:
    """Handle what more text may still make a link."""
    scan, after = scan_of(state), label_end + 1
    if label_end < 0:
        scan.leave_open(state.pos)
        is_near = state.posMax - start <= _LONGEST_WAIT and "\n" not in state.src[start:]
        return is_near and wait(state)
    if after == state.posMax or _HALF_LABEL.match(state.src, after):
        return wait(state)
    if not _HALF_TARGET.match(state.src, after):
        return False
    scan.leave_open(state.pos)
    will_load = start > state.pos and (scan.options.images or _is_data(state.src, after + 1))
    if scan.chat and _is_subscript(state, label_end):
        return wait(state)
    if will_load and wait(state):
        return True
    _push_label(state, start, label_end)
    state.pos = state.posMax
    if scan.ending is Ending.CUT and after + 1 < state.posMax:
        push_html(state, " ", " ")
        state.tokens[-1].map = [after, after]
        state.pending += state.src[after:]
    return True


def _is_data(source: str, start: int) -> bool:
    """Say whether the address at `start` is a `data:` one, for all that has arrived of it."""
    return "data:".startswith(source[start : start + 5])


def _is_subscript(state: StateInline, label_end: int) -> bool:
    """Say whether this is code such as `handlers[name](event)` or `grid[i][j]`."""
    before = state.src[state.pos - 1] if state.pos else " "
    follows_name = before.isascii() and (before.isalnum() or before == "]")
    is_call = state.src.startswith("(", label_end + 1)
    return follows_name and is_call and not is_web_address(state.src[label_end + 2 :][:9])


def _mark(state: StateInline) -> bool:
    """Read a footnote's mark or a numbered citation. Neither changes when it gets defined."""
    references = scan_of(state).references
    if found := _FOOTNOTE.match(state.src, state.pos, state.posMax):
        label = found[1]
        is_unlikely = _CHARACTER_CLASS.match(state.src, state.pos)
        key = normalizeReference("^" + label)
        if not (label.isdigit() or (references.get if is_unlikely else references.expects)(key)):
            return False
        push_html(state, f"<sup>[{escape(label)}]</sup>", found[0])
    elif found := _CITATION.match(state.src, state.pos, state.posMax):
        target = None if state.linkLevel else references.get(found[1])
        start = link_tag(target["href"], target["title"]) if target else ""
        push_typed(state, start, found[0], start and "</a>")
    else:
        return False
    state.pos = found.end()
    return True


def _expected_reference(state: StateInline, start: int, label_end: int) -> bool:
    """Show `[text][label]` as a link already, since models put definitions at the very end."""
    label = _SECOND_LABEL.match(state.src, label_end + 1, state.posMax)
    before = state.src[state.pos - 1] if state.pos else " "
    text = state.src[start + 1 : label_end]
    if not label or before.isalnum() or before in "])" or len(text) < 3 or state.linkLevel:
        return False
    if not scan_of(state).references.expects(normalizeReference(label[1] or text)):
        return False
    _push_label(state, start, label_end)
    state.pos = label.end()
    return True


def _push_label(state: StateInline, start: int, label_end: int) -> None:
    """Add a link's text, with no address yet."""
    end, state.pos, state.posMax = state.posMax, start + 1, label_end
    state.push("label_open", "a", 1).map = [start, start + 1]
    state.linkLevel += 1
    state.md.inline.tokenize(state)
    state.linkLevel -= 1
    state.push("label_close", "a", -1)
    state.posMax = end
