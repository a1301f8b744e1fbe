"""Reads one closing tag, which may lack its `>` or hold more than a name."""

from __future__ import annotations

import re

from ipystream.formats.repairs import RepairLog
from ipystream.formats.xml.characters import LONGEST_NAME
from ipystream.formats.xml.namespaces import element_name
from ipystream.formats.xml.nesting import ElementStack
from ipystream.formats.xml.tags import NAME_START, Incomplete

_CLOSER = re.compile(
    rf"""</(?P<gap>[ ]?)(?P<name>(?:[^\s<>]|\u1680){{0,{LONGEST_NAME + 1}}})
        (?:\s*>|(?P<junk>[^\S\n][^<>\n]{{0,80}})>)?""",
    re.VERBOSE,
)
_GARBLED = re.compile(r"<(?:[\\ ]/|\\)([^\s<>]{1,100})>")
_CUT = re.compile(r"</[^\s<>]*\s*\Z")
_MAY_GO_ON = re.compile(r"(?:\s*|[^<>\n]{0,81})\Z")
_NEXT_TAG = re.compile(r"\s{0,200}(</?[^\s<>/]{0,100})?")
_STARTS_NAME = re.compile(NAME_START)


def is_cut(text: str, start: int) -> bool:
    """Say whether the text stops inside the name of the closer at `start`."""
    return bool(_CUT.match(text, start))


def read(
    text: str, start: int, offset: int, nesting: ElementStack, log: RepairLog, *, ended: bool
) -> int | None:
    """Take the closer at `start` and return its end, or `None` if it is only text."""
    tag, position = _CLOSER.match(text, start), offset + start
    if tag is None:
        return None
    is_whole = tag[0].endswith(">")
    if not (is_whole or ended) and _MAY_GO_ON.match(text, tag.end()):
        raise Incomplete
    if not is_whole and (tag["gap"] or not _STARTS_NAME.match(tag["name"])):
        return None
    if nesting.open and nesting.in_backticks:
        if tag.end() == len(text) and not ended:
            raise Incomplete
        if text.startswith("`", tag.end()):
            return None
    name = element_name(tag["name"]) if tag["name"] else ""
    if not nesting.open:
        nesting.learn_stray(name, position)
        return None
    if tag["junk"]:
        spaced = element_name("_".join((tag["name"] + tag["junk"]).split()))
        nesting.learnt.last_closer[spaced] = position
        name = spaced if nesting.is_open(spaced) else name
    following = None if nesting.is_open(name) else _next_tag(text, tag.end(), ended)
    if not is_whole or tag["gap"] or tag["junk"]:
        log.guess(position, f"mended the closer {tag[0]!r}")
    if following is None:
        nesting.close_open(name, position)
    else:
        nesting.close_unknown(name, position, following)
    return tag.end()


def read_garbled(text: str, start: int, position: int, nesting: ElementStack) -> int | None:
    r"""With hindsight, take `<\/a>`, `<\a>` or `< /a>` for the closer that an element lacks."""
    tag = _GARBLED.match(text, start) if nesting.known else None
    if tag is None or not nesting.lacks_closer(tag[1]):
        return None
    nesting.end(position)
    return tag.end()


def _next_tag(text: str, position: int, ended: bool) -> str:
    following = _NEXT_TAG.match(text, position)
    if following and following.end() == len(text) and not ended:
        raise Incomplete
    return (following[1] or "") if following else ""
