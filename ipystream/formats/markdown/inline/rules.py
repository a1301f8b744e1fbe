"""The inline rules, in the order in which they are tried."""

from __future__ import annotations

import re
from functools import cache

from markdown_it import MarkdownIt, rules_inline
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

from ipystream.formats.markdown.block.nodes import Ending
from ipystream.formats.markdown.inline import emphasis, links
from ipystream.formats.markdown.inline.scan import Scan, at_edge, scan_of, take_text, wait
from ipystream.formats.markdown.maths import Formula, find_formula
from ipystream.formats.markdown.raw_html import BLOCK_TAGS, CELL_TAGS, INLINE_TAGS, read_tag

SPECIAL = re.compile(r"[\n!$&*<\[\\\]_`~]|https?://|www\.")
_HALF_MARK = re.compile(
    rf"""(?:
      \\(?:b(?:e(?:g(?:i(?:n(?:\{{[A-Za-z*]*)?)?)?)?)?)?                 # an escape, or \begin
    | &\#?[A-Za-z0-9]{{0,32}}                                           # an entity
    | (?<![^\s\[(])!                                                    # an image
    | </?(?:[A-Za-z][^\s<>]{{0,300}})?                                  # a name or an autolink
    | </?(?i:{"|".join(sorted(BLOCK_TAGS | INLINE_TAGS))})\s            # a tag's attributes
      (?:\s*[\w:-]*\s*/?|(?:open\s+)?[\w:-]+\s*=[^<>]{{0,600}})
    )\Z""",
    re.VERBOSE,
)
_BACKTICKS = re.compile(r"`+")
_LONE_BACKTICKS = re.compile(r"`(?:\)| [a-z]+ )|`{3,}[\s).,]")  # prose about the marks themselves


def text(state: StateInline, silent: bool) -> bool:
    special = SPECIAL.search(state.src, state.pos, state.posMax)
    end = special.start() if special else state.posMax
    return end > state.pos and take_text(state, end, silent)


def half_mark(state: StateInline, silent: bool) -> bool:
    if silent or not _HALF_MARK.match(state.src, state.pos):
        return False
    return at_edge(state) and wait(state)


def open_code(state: StateInline, silent: bool) -> bool:
    """Show a code span from its first character."""
    opener = None if silent else _BACKTICKS.match(state.src, state.pos)
    if not opener or not at_edge(state):
        return False
    if any(run[0] == opener[0] for run in _BACKTICKS.finditer(state.src, opener.end())):
        return False
    scan_of(state).unsure = True
    if _LONE_BACKTICKS.match(state.src, state.pos):
        return False
    code = state.src[opener.end() :].rstrip("`").replace("\n", " ").removeprefix(" ")
    if code:
        state.push("code_inline", "code", 0).content = code
    state.pos = state.posMax
    return True


def formula(state: StateInline, silent: bool) -> bool:
    if state.src[state.pos] not in "$\\":
        return False
    scan, source = scan_of(state), state.src[: state.posMax]
    is_open = at_edge(state) and scan.ending is Ending.OPEN
    found = find_formula(source, state.pos, is_open=is_open)
    if isinstance(found, Formula):
        if not silent:
            token = state.push("formula", "math", 0)
            token.content, token.block = found.tex, found.display
        state.pos = found.end
        return True
    if found and not silent and _unclosed_formula(state, scan):
        return True
    dollars = len(source[state.pos :]) - len(source[state.pos :].lstrip("$"))
    return dollars > 0 and take_text(state, state.pos + dollars, silent)


def _unclosed_formula(state: StateInline, scan: Scan) -> bool:
    if state.posMax - state.pos > scan.options.max_formula_chars + len("$$$$"):
        state.push("long_formula", "", 0).content = state.src[state.pos : state.posMax]
        state.pos = state.posMax
        return True
    if not at_edge(state):
        return False
    scan.in_formula = True
    is_price = state.src[state.pos + 1 : state.pos + 2].isdigit()
    return wait(state) or (not is_price and take_text(state, state.posMax))


def tag(state: StateInline, silent: bool) -> bool:
    found = read_tag(state.src, state.pos) if state.src[state.pos] == "<" else None
    if not found or found.end > state.posMax:
        return False
    if found.name not in INLINE_TAGS and not (found.name in CELL_TAGS and scan_of(state).in_cell):
        return False
    if not silent:
        token = state.push("tag", found.name, 0)
        token.content = state.src[state.pos : found.end]
        token.meta = {"tag": found, "start": state.pos}
        if found.name == "a":  # no bare address is linked inside it
            state.linkLevel = max(0, state.linkLevel + (-1 if found.closing else 1))
    state.pos = found.end
    return True


_CHAT_ONLY = (formula, links.bare_address)
_RULES = (
    text,
    emphasis.marks,
    rules_inline.newline,
    half_mark,
    open_code,
    rules_inline.backtick,
    formula,
    rules_inline.escape,
    links.bracket,
    links.bare_address,
    rules_inline.autolink,
    tag,
    rules_inline.entity,
)


class _AddressesAsTyped(MarkdownIt):
    """Leaves addresses to the writer, which shows those that it may not link."""

    def validateLink(self, url: str) -> bool:  # noqa: N802
        return True

    def normalizeLink(self, url: str) -> str:  # noqa: N802
        return url

    def normalizeLinkText(self, link: str) -> str:  # noqa: N802
        return link


def parse(scan: Scan) -> list[Token]:
    markdown = _markdown(scan.chat)
    environment = {"scan": scan, "references": scan.references}
    return markdown.inline.parse(scan.text, markdown, environment, [])


@cache
def _markdown(chat: bool) -> MarkdownIt:
    markdown = _AddressesAsTyped("commonmark").enable("strikethrough")
    markdown.inline.ruler.enableOnly([])
    for rule in _RULES:
        if chat or rule not in _CHAT_ONLY:
            markdown.inline.ruler.push(rule.__name__, rule)
    markdown.inline.ruler2.after("balance_pairs", "heal", emphasis.heal)
    return markdown
