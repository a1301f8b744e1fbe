"""What an element is to a page or a view. This is the one place that tells that from its HTML.

Formats pack small elements into one leaf, so a role belongs to a tag, and a block has that of its
first tag. All HTML here is sanitised or our own, so its text holds no "<".
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping
from typing import Literal, cast

from ipystream.model.patterns import pattern

Role = Literal[
    "heading",  # it says what the rest of its parent is
    "tree_line",  # a heading that is also a line of a tree
    "numbered",
    "item",
    "code",
    "table",
    "footer",  # of a table, with links to its marked rows
    "image",
    "link",
    "formula",
    "formula_end",
    "scroller",
    "call",
]

# What follows the "<". A pattern that starts with that character is searched for much faster.
_STARTS: dict[Role, str] = {
    "heading": r"summary\b|thead\b",
    "tree_line": r"summary>(?s:(?!</summary>).)*\n</summary>",
    "numbered": r"ol\b",
    "item": r"li\b",
    "code": r'pre class="ips-code"',
    "table": r"table\b",
    "footer": r'p class="ips-count">[^<]*<span class="ips-lead',
    "image": r"img\b",
    "link": r"a\b",
    "formula": r"math\b",
    "formula_end": r"/math>",
    "scroller": r'div class="[\w -]*ips-scroll"',
    "call": r'details class="ips-call\b',
}
_REST_OF_TAG = r'[^">]*(?:"[^"]*"[^">]*)*>'
_TAG = pattern(f"<{_REST_OF_TAG}")
# An attribute's value may hold what looks like a tag, so such a tag is passed over as a whole.
_WITH_BRACKET_IN_ATTRIBUTE = r'\w+ [^">]*"(?:[^"<]*" [^">]*")*[^"<]*<'
_FIRST_NUMBER = pattern(r' start="(\d+)"')


def _any_of(roles: Iterable[Role]) -> str:
    return "|".join(f"(?P<{role}>{_STARTS[role]})" for role in roles)


_ROLE = pattern(f"<(?:{_any_of(_STARTS)})")


def role_of(html: str) -> Role | None:
    """Return the role of the tag that `html` starts with."""
    found = _ROLE.match(html)
    return cast("Role", found.lastgroup) if found else None


def tag_editor(edits: Mapping[Role, Callable[[str], str]]) -> Callable[[str], str]:
    """Return a function of HTML that rewrites each tag with the edit for its role."""
    starts = _any_of(edits)
    may_hold = re.compile(f"<(?:{starts})").search
    tags = re.compile(f"<(?={starts}|{_WITH_BRACKET_IN_ATTRIBUTE}){_REST_OF_TAG}")

    def edit(tag: re.Match[str]) -> str:
        return edits[cast("Role", tag.lastgroup)](tag[0]) if tag.lastgroup else tag[0]

    return lambda html: tags.sub(edit, html) if may_hold(html) else html


def count_items(html: str) -> int:
    """Return how many list items start in `html`, apart from those that are inside another."""
    items = depth = 0
    for tag in _TAG.findall(html):
        is_item = role_of(tag) == "item"
        items += is_item and not depth
        depth += is_item - (tag == "</li>")
    return items


def numbered_from_later(start_tag: str, skipped: int) -> str:
    """Return the start tag of a numbered list that has lost that many of its first items."""
    given = _FIRST_NUMBER.search(start_tag)
    number = int(given[1]) if given else 1
    return f'{_FIRST_NUMBER.sub("", start_tag)[:-1]} start="{number + skipped}">'


def names_in(html: str) -> frozenset[str]:
    """Return the tags, and the classes of ours, that a style rule may find in `html`."""
    return frozenset(re.findall(r"<([a-z]\w*)", html) + re.findall(r"ips-[\w-]+", html))
