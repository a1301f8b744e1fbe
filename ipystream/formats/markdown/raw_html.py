"""The raw HTML that model text may use. A tag is rebuilt from its parts, never passed on."""

from __future__ import annotations

import html
import re
from typing import NamedTuple

from ipystream.model.patterns import pattern

BLOCK_TAGS = frozenset(
    {"details", "summary", "div", "p", "blockquote", "hr", "h1", "h2", "h3", "h4", "h5", "h6"}
    | {"ul", "ol", "li", "dl", "dt", "dd"}
    | {"table", "caption", "thead", "tbody", "tfoot", "tr", "th", "td"}
)
INLINE_TAGS = frozenset(
    {"a", "img", "br", "b", "strong", "i", "em", "u", "s", "del", "ins", "mark", "small"}
    | {"sub", "sup", "code", "kbd"}
)
CELL_TAGS = frozenset({"ul", "ol", "li", "p"})  # a pipe table has no other way to hold these

_ATTRIBUTE = r"""([A-Za-z_:][\w:.-]*)(?:\s*=\s*("[^"]*"|'[^']*'|[^\s"'=<>`]+))?"""
_TAG = pattern(rf"<(/?)([A-Za-z][A-Za-z0-9]*)((?:\s+{_ATTRIBUTE})*)\s*/?>")
_LONGEST_TAG = 2_000

_NUMBER = pattern(r"[0-9]{1,3}")
_CELL = {"colspan": _NUMBER, "rowspan": _NUMBER, "align": pattern("left|center|right")}
_SAFE_VALUES = {"td": _CELL, "th": _CELL, "ol": {"start": _NUMBER}}


class RawTag(NamedTuple):
    name: str
    closing: bool
    attributes: dict[str, str]
    end: int

    def safe_attributes(self) -> str:
        if self.name == "details":
            return " open" if "open" in self.attributes else ""
        patterns = _SAFE_VALUES.get(self.name, {})
        values = ((name, self.attributes.get(name, "").lower()) for name in patterns)
        return "".join(f' {name}="{v}"' for name, v in values if patterns[name].fullmatch(v))


def read_tag(text: str, start: int) -> RawTag | None:
    """Return the tag at `start`, allowed or not."""
    found = _TAG.match(text, start, start + _LONGEST_TAG)
    if not found:
        return None
    pairs = re.findall(_ATTRIBUTE, found[3]) if found[3] else []
    attributes = {name.lower(): html.unescape(_unquoted(value)) for name, value in pairs}
    # In "if a<b and c>d", the words are no attributes.
    if any(not value and name.lower() != "open" for name, value in pairs):
        return None
    return RawTag(found[2].lower(), bool(found[1]), attributes, found.end())


def _unquoted(value: str) -> str:
    return value[1:-1] if value.startswith(("'", '"')) else value
