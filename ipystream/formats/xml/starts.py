"""Turns a start tag as written into a legal one. A tag that needs no repair stays as it is."""

from __future__ import annotations

import re

from ipystream.formats.repairs import RepairLog, quoted
from ipystream.formats.xml.namespaces import Scope, element_name
from ipystream.formats.xml.nesting import Element, FirstPass
from ipystream.formats.xml.tags import Attribute, StartTag

_FOREIGN_SPACE = re.compile(r"[^\S \t\r\n]")
_BARE_NAME = re.compile(r"<([\w:.-]{1,100})(?=[\s<])")


def unbracketed(text: str, start: int, known: FirstPass) -> StartTag | None:
    """Take `<name` for a tag that lacks its `>`, if hindsight has a closer left over for it."""
    name = _BARE_NAME.match(text, start)
    if name is None or name[1] not in known.strays:
        return None
    return StartTag(name[1], start, name.end(), faults=[(name.end(), "added a missing >")])


def name_of(tag: StartTag, known: FirstPass | None) -> str:
    """Return the legal name. `<first name>` is one name if hindsight has seen `</first name>`."""
    if known and tag.attributes and all(each.value is None for each in tag.attributes):
        spaced = " ".join([tag.name, *(each.name for each in tag.attributes)])
        if element_name(spaced) in known.last_closer:
            tag.name, tag.attributes = spaced, []
    return element_name(tag.name)


def mend_tag(
    name: str, tag: StartTag, written: str, position: int, scope: Scope, log: RepairLog
) -> Element:
    """Return the element that starts at `position` in the whole text."""
    offset, faults_before = position - tag.start, len(log.faults)
    for place, message in tag.faults:
        log.fix(offset + place, message)
    if name != tag.name:
        log.fix(position, f"renamed the element {quoted(tag.name)} to {quoted(name)}")
    if tag.is_cut:
        log.cut(position, f"finished the tag {quoted(written)}")
        if tag.attributes and tag.attributes[-1].value is None:
            tag.attributes.pop()
    attributes = [
        Attribute(key, value, offset + key_at, offset + value_at)
        for key, value, key_at, value_at in tag.attributes
    ]
    markup, prefixes = scope.enter(name, attributes, position)
    if len(log.faults) > faults_before or tag.is_cut or _FOREIGN_SPACE.search(written):
        written = f"<{name}{markup}{'/' * tag.is_empty}>"
    return Element(name, written, position, prefixes)
