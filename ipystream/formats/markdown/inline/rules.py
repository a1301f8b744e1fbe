"""The inline rules, in the order in which they are tried."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import cache

from markdown_it import MarkdownIt, rules_inline
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

from ipystream.formats.markdown.block.nodes import Ending
from ipystream.formats.markdown.block.tags import BLOCK_TAGS, CELL_TAGS, INLINE_TAGS, read_tag
from ipystream.formats.markdown.inline import emphasis, links
from ipystream.formats.markdown.inline.scan import SPECIAL, Scan, at_edge, scan_of, take_text, wait
from ipystream.formats.markdown.maths import Formula, find_formula
from ipystream.model.patterns import pattern

Rule = Callable[[StateInline, bool], bool]

_HALF_MARK = pattern(
    rf"""(?:
      \\(?:b|be|beg|begi|begin(?:\{{[A-Za-z*]*)?|bo|box|boxe|boxed)?    # an escape or a formula
    | &\#?[A-Za-z0-9]{{0,32}}                                           # an entity
    | (?<![^\s\[(])!                                                    # an image
    | </?(?:[A-Za-z][^\s<>]{{0,300}})?                                  # a name or an autolink
    | </?(?i:{"|".join(sorted(BLOCK_TAGS | INLINE_TAGS))})\s            # a tag's attributes
      (?:\s*[\w:-]*\s*/?|(?:open\s+)?[\w:-]+\s*=[^<>]{{0,600}})
    )\Z""",
    flags=re.VERBOSE,
)
_DISPLAY_CLOSERS = {"$$": "$$", "\\[": "\\]"}
_DOLLARS = pattern(r"\$+")
_BACKTICKS = pattern(r"`+")
_HALF_FENCE = pattern(r"```+[\w+#-]{0,20}\Z")  # it may open at the end of this line
_LONE_BACKTICKS = pattern(r"`(?:\)| [a-z]+ )|`{3,}[\s).,]")  # prose about the marks themselves

# Marks that are part of a name, a path or a pattern stay as typed in the chat dialect.
_LOOK_BACK = 120
_PATH_SO_FAR = pattern(
    r"(?:\b[A-Za-z]:|%\w+%|\w(?=\\[A-Za-z]\w)|(?<!\S)(?:\\\\\w[\w.$-]*|\.\.?(?=\\[\w.])))"
    r"(?:\\[^\\\s]+(?: [A-Z(][^\\\s]*){0,3})*\Z"
)
_SHARE = pattern(r"(?<![^\s(\"'*])\\\\(?=\w[\w.-]|[?.]\\)")
# As in "home\.ssh", "docs\_build\html" and "..\..\_build".
_IN_RELATIVE_PATH = pattern(
    r"(?<=[^\W\d]|[.~])\\(?=\.[A-Za-z]|_\w+\\[A-Za-z])",
    r"(?<=[\w.~%])\\(?=\.\.(?!\.)|\.\\\w)|(?<=(?<!\.)\.\.)\\(?!\n)",
)
_HALF_PATH = pattern(r"\\(?:\\[\w?.]?|\.[.\\]?|_\w{0,20}\\?)\Z")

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


def text(state: StateInline, silent: bool) -> bool:
    # markdown-it counts the brackets in a label by the steps of one character that it takes.
    if state.src[state.pos] == "[":
        return False
    special = SPECIAL.search(state.src, state.pos + 1, state.posMax)
    return take_text(state, special.start() if special else state.posMax, silent)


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
    scan_of(state).leave_open(state.pos)
    if _LONE_BACKTICKS.match(state.src, state.pos):
        return False
    if _HALF_FENCE.match(state.src, state.pos) and wait(state):
        return True
    code = state.src[opener.end() :].rstrip("`").replace("\n", " ").removeprefix(" ")
    if code:
        token = state.push("code_inline", "code", 0)
        token.content, token.markup = code, opener[0]
    state.pos = state.posMax
    return True


def formula(state: StateInline, silent: bool) -> bool:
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
    dollars = _DOLLARS.match(source, state.pos)
    return dollars is not None and take_text(state, dollars.end(), silent)


def _unclosed_formula(state: StateInline, scan: Scan) -> bool:
    if state.posMax - state.pos > scan.options.max_formula_chars + len("$$$$"):
        state.push("long_formula", "", 0).content = state.src[state.pos : state.posMax]
        scan.long_formula_closer = _DISPLAY_CLOSERS.get(state.src[state.pos : state.pos + 2], "")
        state.pos = state.posMax
        return True
    if not at_edge(state):
        return False
    scan.formula_from = state.pos
    is_price = state.src[state.pos + 1 : state.pos + 2].isdigit()
    return wait(state) or (not is_price and take_text(state, state.posMax))


def tag(state: StateInline, silent: bool) -> bool:
    found = read_tag(state.src, state.pos)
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


# Each rule, after the characters that it can start at. What no rule takes is text.
_RULES: tuple[tuple[str, Rule], ...] = (
    ("_", special_name),
    ("*", wildcard),
    ("*_~", emphasis.marks),
    ("\n", rules_inline.newline),
    ("\\&!<", half_mark),
    ("`", open_code),
    ("`", rules_inline.backtick),
    ("\\", backslash),
    ("$\\", formula),
    ("\\", rules_inline.escape),
    ("![", links.bracket),
    ("hw", links.bare_address),
    ("<", tag),
    ("<", rules_inline.autolink),
    ("&", rules_inline.entity),
)
_CHAT_ONLY = (
    formula,
    links.bare_address,
    special_name,
    wildcard,
    backslash,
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
    """Return the tokens. The `map` of the last that a rule adds is the source that it took."""
    markdown = _markdown(scan.chat)
    environment = {"scan": scan, "references": scan.references}
    return markdown.inline.parse(scan.text, markdown, environment, [])


@cache
def _markdown(chat: bool) -> MarkdownIt:
    rules: dict[str, list[Rule]] = {}
    for characters, rule in _RULES:
        for character in characters if chat or rule not in _CHAT_ONLY else "":
            rules.setdefault(character, []).append(rule)

    def dispatch(state: StateInline, silent: bool) -> bool:
        start, count = state.pos, len(state.tokens)
        for rule in rules.get(state.src[start], ()):
            if rule(state, silent):
                if len(state.tokens) > count and not state.tokens[-1].map:
                    state.tokens[-1].map = [start, state.pos]
                return True
        return text(state, silent)

    markdown = _AddressesAsTyped("commonmark").enable("strikethrough")
    markdown.inline.ruler.push("dispatch", dispatch)
    markdown.inline.ruler.enableOnly("dispatch")
    markdown.inline.ruler2.disable("fragments_join")  # it would lose the tokens' places
    markdown.inline.ruler2.after("balance_pairs", "heal", emphasis.heal)
    return markdown
