"""The raw HTML that model text may use. A tag is rebuilt from its parts, never passed on.

A block element is a container like a quote, so it is balanced in every frame, and ends with
whatever surrounds it. A tag that is not allowed, or that fits nowhere, stays text.
"""

from __future__ import annotations

import html
import re
from typing import NamedTuple

from ipystream.formats.markdown.block.line import Line
from ipystream.formats.markdown.block.nodes import PHRASE_TAGS, TAG_PARENTS, Rule, Tag
from ipystream.formats.markdown.block.parser import BlockParser, Outcome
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

_CODE_OR_TAG = pattern(r"``.*?``|`[^`]*`|\\.|<")
_TABLE_SECTIONS = TAG_PARENTS["tr"]
_TABLE_LAYOUT = pattern(r"</?col(?:group)?\b[^<>]*>|<!--.{0,500}?-->", flags=re.IGNORECASE)
_HALF_TAG = pattern(r"\s*<(?:!--.{0,500}|[^<>]{0,200})")
# "<div> is a container" speaks of the tag.
_MENTION = pattern(r"[,.:;)]| [a-z]+ [^<]*$")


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


def start_tag(parser: BlockParser, line: Line) -> Outcome:
    """A line that starts with a block tag is no row of the table above it."""
    is_tag = starts_with_tag(line.body) or not _without_layout(parser, line.body)
    return read_text(parser, line) if is_tag else Outcome.NO


def read_text(parser: BlockParser, line: Line) -> Outcome:
    """Add the rest of a line as text, apart from the block tags in it."""
    text, done = line.body, 0
    may_open = starts_with_tag(text)
    for found in _CODE_OR_TAG.finditer(text) if may_open or parser.open_tags else ():
        tag = read_tag(text, found.start()) if found.start() >= done else None
        if tag and tag.name in BLOCK_TAGS and _fits(parser, tag, may_open):
            _add(parser, text[done : found.start()], after=len(text) - found.start())
            done = found.start()
            if _fits(parser, tag, may_open):  # the text before it may have ended its parent
                _apply(parser, tag)
                done, may_open = tag.end, True
        if parser.too_deep:  # the rest is plain text; open tags would slow every frame
            while parser.open_tags:
                parser.matched = min(parser.matched, len(parser.containers) - 1)
                parser.close_unmatched()
            break
    _add(parser, text[done:] + parser.line_end, "" if done else line.visible_indent)
    return Outcome.DONE


def starts_with_tag(text: str) -> bool:
    tag = read_tag(text, 0) if text.startswith("<") else None
    if tag is None or tag.name not in BLOCK_TAGS:
        return False
    return tag.closing or tag.name in TAG_PARENTS or not _MENTION.match(text, tag.end)


def _add(parser: BlockParser, text: str, indent: str = "", after: int = 0) -> None:
    if text := _without_layout(parser, text):
        parser.add_text(indent + text, after)


def _without_layout(parser: BlockParser, text: str) -> str:
    """Return what a text has to show. Anything between a table's rows would end the table."""
    parent = parser.containers[-1]
    if isinstance(parent, Tag) and parent.name in ("table", *_TABLE_SECTIONS, "tr"):
        text = _TABLE_LAYOUT.sub("", text)
        if not parser.line_end and _HALF_TAG.fullmatch(text):
            return ""
    return text.lstrip(" \t\n")


def _fits(parser: BlockParser, tag: RawTag, may_open: bool) -> bool:
    if tag.closing:
        return tag.name in parser.lapsed_tags or _find(parser, (tag.name,)) is not None
    if tag.name in TAG_PARENTS:
        return _parent(parser, tag.name) is not None and parser.has_room()
    return may_open and parser.has_room()


def _apply(parser: BlockParser, tag: RawTag) -> None:
    if tag.closing:
        index = _find(parser, (tag.name,))
        if index is not None:
            _tag_at(parser, index).unclosed = False
            parser.matched = min(parser.matched, index)
            parser.close_unmatched()
        parser.lapsed_tags -= {tag.name}
        return
    if tag.name == "hr":
        parser.open(Rule())
        parser.close_leaf()
        return
    if (index := _parent(parser, tag.name)) is not None:
        parser.matched = index + 1
        if tag.name == "tr" and _tag_at(parser, index).name == "table":
            parser.open(Tag(name="tbody"))
    attributes = "" if tag.name in PHRASE_TAGS else tag.safe_attributes()
    parser.open(Tag(name=tag.name, attributes=attributes, unclosed=True))


def _parent(parser: BlockParser, name: str) -> int | None:
    """Return the index of the open element in which `name` belongs."""
    names = ("table", *_TABLE_SECTIONS) if name == "tr" else TAG_PARENTS.get(name, ())
    index = _find(parser, names)
    return index if index is not None and index < parser.matched else None


def _find(parser: BlockParser, names: tuple[str, ...]) -> int | None:
    for index in range(len(parser.containers) - 1, 0, -1) if names else ():
        container = parser.containers[index]
        if isinstance(container, Tag) and container.name in names:
            return index
    return None


def _tag_at(parser: BlockParser, index: int) -> Tag:
    container = parser.containers[index]
    assert isinstance(container, Tag)
    return container
