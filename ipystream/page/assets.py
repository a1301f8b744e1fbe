"""The style sheets and scripts that lie beside this file.

Each answer saves its own sheet, cut down to the rules that it can use. The sheets of many answers
are on one page, in any order. So no rule may depend on its place: where two set the same property
of an element, one must be more specific.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

from ipystream.model.patterns import pattern
from ipystream.model.roles import names_in

_FOLDER = Path(__file__).parent
_SHEETS = ("theme", "content", "tree", "tokens", "log", "page", "calls", "grid", "live")
# A selector may match without what it names in a negation, a list of choices or an attribute.
_OPTIONAL = pattern(r":not\([^()]*\)|\([^()]*,[^()]*\)|:nth[\w-]+\([^()]*\)|\[[^\]]*\]")
_NAME = pattern(r"ips-[\w-]+|(?<![\w.:@-])[a-z]\w*")
_VARIABLE = pattern(r"(--ips-[\w-]+):[^;}]*;?")


def style_sheet(html: str | None = None) -> str:
    """Return the rules that `html` can use, or all of them."""
    return _sheet().rules_for(html)


@cache
def read(name: str) -> str:
    return (_FOLDER / name).read_text(encoding="utf-8")


@cache
def _sheet() -> StyleSheet:
    return StyleSheet("".join(read(f"styles/{name}.css") for name in _SHEETS))


class _Rule(NamedTuple):
    selectors: Sequence[tuple[str, frozenset[str]]]  # each with the names that it needs
    body: Sequence[_Rule | str]


class StyleSheet:
    """Reads nested CSS in which no string holds a brace or a semicolon."""

    def __init__(self, css: str) -> None:
        css = re.sub(r"\s+", " ", re.sub(r"/\*.*?\*/", "", css, flags=re.DOTALL))
        css = re.sub(r" ?([{};,>!]) ?|(:) ", r"\1\2", css).strip()
        self._rules = _parse(iter(re.findall(r"[^{};]*[{};]", css)))
        self._cut = lru_cache(maxsize=64)(self._cut_to)

    def rules_for(self, html: str | None) -> str:
        return self._cut(None if html is None else names_in(html))

    def _cut_to(self, names: frozenset[str] | None) -> str:
        css, before = _written(self._rules, names), ""
        while css != before:  # one variable may be the only user of another
            css, before = _without_unused_variables(css), css
        return css.replace(";}", "}")


def _parse(pieces: Iterator[str], *, is_keyframes: bool = False) -> list[_Rule | str]:
    body: list[_Rule | str] = []
    for piece in pieces:
        text, mark = piece[:-1], piece[-1]
        if mark == "{":
            heads = re.split(r",(?![^()]*\))", text)
            selectors = [(head, frozenset() if is_keyframes else _needs(head)) for head in heads]
            inside = _parse(pieces, is_keyframes=text.startswith("@keyframes"))
            body.append(_Rule(selectors, inside))
        elif text:
            body.append(f"{text};")
        if mark == "}":
            break
    return body


def _needs(selector: str) -> frozenset[str]:
    """Keyframes are named after the class that uses them."""
    if selector.startswith("@"):
        return frozenset(re.findall(r"ips-[\w-]+", selector))
    return frozenset(_NAME.findall(_OPTIONAL.sub("", selector)))


def _written(body: Sequence[_Rule | str], names: frozenset[str] | None) -> str:
    css, last_head = "", ""
    for item in body:
        if isinstance(item, str):
            css, last_head = css + item, ""
            continue
        head = ",".join(text for text, needs in item.selectors if names is None or needs <= names)
        if head and (inside := _written(item.body, names)):
            # Neighbours with the same selector become one rule.
            css = f"{css[:-1]}{inside}}}" if head == last_head else f"{css}{head}{{{inside}}}"
            last_head = head
    return css


def _without_unused_variables(css: str) -> str:
    return _VARIABLE.sub(lambda found: found[0] if f"var({found[1]}" in css else "", css)
