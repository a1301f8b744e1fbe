"""A push parser for XML as models write it.

- Whatever comes in, what is reported is well-formed, and the same at any chunking.
- Text and complete tags are reported at once. Only half a tag, reference or terminator waits.
- Each step returns where to go on, or raises `Unfinished` before it has changed anything.
- Nothing is ever resolved but character references and the names in HTML's table of entities.
"""

from __future__ import annotations

import re
import sys
from collections.abc import Callable
from functools import cache

from ipystream.formats.detect import Unfinished
from ipystream.formats.document import Backlog
from ipystream.formats.repairs import RepairLog, quoted
from ipystream.formats.xml import characters
from ipystream.formats.xml.characters import ILLEGAL, LONGEST_NAME, OWN_ENTITY
from ipystream.formats.xml.listener import XmlListener
from ipystream.formats.xml.namespaces import element_name
from ipystream.formats.xml.nesting import Element, ElementStack, Hindsight
from ipystream.formats.xml.outside import OpenSection, Outside, declaration, fence_end
from ipystream.formats.xml.tags import NAME_START, StartTag, read_start_tag, read_unbracketed

_NAME = r"[A-Za-z_][A-Za-z0-9_.-]{0,100}"
_VALUE = rf'"[^"<&{ILLEGAL}]*"'
_HALF_TAG = re.compile(rf"""</?{_NAME}(?:\s+{_NAME}=["'][^<>]*|[\w\s:=/]*)\Z""")
# What needs no repair and no namespace: text (1), a closer (2), or a start tag (3) with its
# attributes (4) and slash (5). Or the text stops in what may become one of them (6).
_WELL_FORMED = re.compile(
    rf"""([^<>&{ILLEGAL}]+|{OWN_ENTITY})|</({_NAME})>
        |<({_NAME})((?:[ ](?!xmlns){_NAME}={_VALUE})*)[ ]?(/?)>
        |(?:{_HALF_TAG.pattern}|</?\Z|&[a-z]{{0,4}}\Z)()""",
    re.VERBOSE,
)
_TEXT, _CLOSER, _START, _HALF = 1, 2, 5, 6
_ATTRIBUTE_NAMES = re.compile(r' ([^=]+)="[^"]*"')
_TARGET = re.compile(r"<\?([^\s?<>]{0,100})(?:[ \t\r\n]|\?>|(\??\Z))")
_DECLARATION = re.compile(r"<\?xml[^<>]{0,200}(>|\Z)?", re.IGNORECASE)
_OPENERS = ("<!--", "<![CDATA[", "<!DOCTYPE")
_THEN_TAG = re.compile(r"\s*<")

_ANY_CLOSER = re.compile(
    rf"""</(?P<gap>[ ]?)(?P<name>(?:[^\s<>]|\u1680){{0,{LONGEST_NAME + 1}}})
        (?:\s*>|(?P<junk>[^\S\n][^<>\n]{{0,80}})>)?""",
    re.VERBOSE,
)
_GARBLED_CLOSER = re.compile(r"<(?:[\\ ]/|\\)([^\s<>]{1,100})>")  # <\/a>, <\a> or < /a>
_CUT_CLOSER = re.compile(r"</[^\s<>]*\s*\Z")
_MAY_GO_ON = re.compile(r"(?:\s*|[^<>\n]{0,81})\Z")
_NEXT_TAG = re.compile(r"\s{0,200}(</?[^\s<>/]{0,100})?")
_STARTS_NAME = re.compile(NAME_START)


class XmlParser:
    """With `one_root`, a second root and all after it are set aside. `embedded`: see `Outside`."""

    def __init__(
        self,
        listener: XmlListener,
        max_depth: int = sys.maxsize,
        *,
        one_root: bool = False,
        embedded: bool = False,
        first_reading: XmlParser | None = None,
    ) -> None:
        self.log = RepairLog(listener.repair)
        self.found = False
        self.too_deep = False
        self._listener = listener
        self._max_depth = max_depth
        self._one_root = one_root
        self._backlog = Backlog()
        self._has_hindsight = first_reading is not None
        known = first_reading._nesting.learnt if first_reading else Hindsight()
        self._nesting: ElementStack = ElementStack(listener, self.log, known)
        self._outside = Outside(listener, self.log, embedded=embedded)
        self._section: OpenSection | None = None
        self._find_last: Callable[[str], int] | None = None  # in the whole text, with hindsight
        self._has_markup = False
        self._roots = 0
        self._overflow_at = 0
        self._in_half_tag = False
        self._ended = False

    @property
    def is_open(self) -> bool:
        return bool(self._nesting.open or self._section) and not self.too_deep

    @property
    def in_text(self) -> bool:
        """Say whether what comes next may well be an element's text."""
        elements = self._nesting.open[-1:]
        return bool(self._section) or any(e.has_text or not e.has_children for e in elements)

    def feed(self, text: str) -> None:
        is_due = self._backlog.add(text)
        if self._in_half_tag and ">" not in text and "<" not in text:
            return
        if is_due and not self._has_hindsight:
            self._read(self._backlog.take())

    def close(self) -> None:
        self._ended = True
        nesting, text = self._nesting, self._backlog.take()
        stop = fence_end(text, nesting.known.cut)
        self._find_last = cache(text.rfind) if self._has_hindsight else None
        self._read(text[:stop])
        self._find_last = None
        if self._section:
            self._in_section(self._section, "", 0)
        self.log.guessed |= bool(nesting.open) and self._outside.in_fence
        nesting.cut(self._at(0))
        self._read(text[stop:])
        if self.found and not self._roots:
            self.log.cut(self._at(0), "there is no root element, so an empty one stands in")
        self._listener.finish()

    def _at(self, position: int) -> int:
        return self._backlog.offset + position

    def _read(self, text: str) -> None:
        """Well-formed tokens are read in this loop, which is all that most chunks need."""
        nesting, offset = self._nesting, self._backlog.offset
        elements, position, size = nesting.open, 0, len(text)
        self._in_half_tag = False
        while position < size:
            token = _WELL_FORMED.match(text, position) if elements and not self._section else None
            if token is not None:
                kind = token.lastindex
                if kind == _HALF and not self._ended:
                    self._in_half_tag = size - position > 2 and text[position] == "<"
                    break
                nesting.listener.locate(offset + position, token[0])
                if kind == _TEXT:
                    nesting.text(token[0])
                elif kind == _CLOSER and token[2] == elements[-1].name and not nesting.in_backticks:
                    nesting.end(offset + position)
                elif kind == _START and self._is_routine(token[4]):
                    element = Element(token[3], token[0], offset + position)
                    nesting.start(element, is_empty=bool(token[5]))
                else:
                    token = None
            end = token.end() if token else self._read_slowly(text, position)
            if end == position:
                break
            position = end
        if self.too_deep:
            self._listener.overflow(text[max(self._overflow_at - offset, 0) : position])
        self._backlog.keep(text, position)

    def _is_routine(self, attributes: str) -> bool:
        if self._has_hindsight or len(self._nesting.open) >= self._max_depth:
            return False
        names = _ATTRIBUTE_NAMES.findall(attributes) if attributes.count('"') > 2 else ()
        return not names or len(set(names)) == len(names)

    def _read_slowly(self, text: str, start: int) -> int:
        if self.too_deep and self._has_hindsight:  # a second reading has nothing more to learn
            return len(text)
        try:
            if self._section:
                return self._in_section(self._section, text, start)
            return (self._in_element if self._nesting.open else self._at_top)(text, start)
        except Unfinished:
            return start

    def _in_element(self, text: str, start: int) -> int:
        nesting, position = self._nesting, self._at(start)
        if text[start] == "<" and (end := self._markup(text, start)) is not None:
            return end
        half = characters.HALF_REFERENCE.match(text, start)
        if half and (not self._ended or characters.starts_legal_reference(half[0])):
            return self._drop_half(text, start)
        if suspect := characters.SUSPECT.match(text, start):
            nesting.listener.locate(position, suspect[0])
            nesting.text(characters.mend(suspect[0], position, self.log))
            return suspect.end()
        ends_cdata = nesting.tail.endswith("]]")
        if ends_cdata:
            self.log.fix(position, "escaped the > of ]]>")
        nesting.listener.locate(position, ">")
        nesting.text("&gt;" if ends_cdata else ">")
        return start + 1

    def _at_top(self, text: str, start: int) -> int:
        is_surplus = self._one_root and self._roots > 1
        if text[start] == "<" and not is_surplus and (end := self._markup(text, start)) is not None:
            return end
        bracket = text.find("<", start + 1)
        end = len(text) if bracket < 0 else bracket
        self._outside.text(text[start:end], self._at(start))
        return end

    def _markup(self, text: str, start: int) -> int | None:
        """Read what a `<` starts, or return `None` if it is only text."""
        if not self._ended and _HALF_TAG.match(text, start):
            self._in_half_tag = True
            raise Unfinished
        second = text[start + 1 : start + 2]
        if second == "/":
            return self._closer(text, start)
        if second == "?":
            return self._instruction(text, start)
        if second in "!":
            return self._exclamation(text, start)
        garbled = _GARBLED_CLOSER.match(text, start)
        if garbled and self._nesting.lacks_closer(garbled[1]):
            self._nesting.end(self._at(start))
            self.log.guess(self._at(start), f"mended the closer {quoted(garbled[0])}")
            return garbled.end()
        tag = read_start_tag(text, start, ended=self._ended)
        tag = tag or read_unbracketed(text, start, self._nesting.known.strays)
        return None if tag is None else self._start(tag, text, start)

    def _drop_half(self, text: str, start: int) -> int:
        """Wait for the rest of a tag or a reference, or leave it out if the text has ended."""
        if not self._ended:
            raise Unfinished
        self.log.cut(self._at(start), f"left out the unfinished {quoted(text[start:])}")
        if not (self._nesting.open or self._outside.has_chatter):
            self._begin()
        return len(text)

    def _begin(self) -> None:
        if not self._nesting.open:
            self.found = self._has_markup = True
            self._outside.markup()

    def _exclamation(self, text: str, start: int) -> int | None:
        head, nesting = text[start : start + 9].upper(), self._nesting
        opener = next((opener for opener in _OPENERS if head.startswith(opener)), None)
        if opener is None:
            is_half = any(opener.startswith(head) for opener in _OPENERS)
            return self._drop_half(text, start) if is_half else None
        if opener == "<!--" or (opener == "<![CDATA[" and nesting.open):
            if not text.startswith(opener, start):
                self.log.fix(self._at(start), "wrote CDATA in upper case")
            return self._open_section(opener, text, start)
        if opener == "<!DOCTYPE" and not nesting.open:
            end = self._outside.doctype(text, start, self._at(start), ended=self._ended)
            if not self._outside.has_chatter:
                self.found = True
            return end
        return None

    def _instruction(self, text: str, start: int) -> int | None:
        target = _TARGET.match(text, start)
        if target and target[2] is not None:
            return self._drop_half(text, start)
        if not target or characters.legal_part(target[1]) != target[1]:
            return None
        written = _DECLARATION.match(text, start)
        if not written or target[1].lower() != "xml":
            return self._open_section("<?", text, start)
        if written[1] == "":
            return self._drop_half(text, start)
        if self._has_markup:
            self.log.fix(self._at(start), "left out a declaration that is not at the start")
            return written.end()
        content, is_legal = declaration(written[0])
        if not is_legal:
            self.log.fix(self._at(start), f"rewrote the declaration {quoted(written[0])}")
        self._begin()
        self._nesting.listener.locate(self._at(start) + len("<?"), written[0][2:-2])
        self._nesting.listener.section("<?", content, done=True)
        return written.end()

    def _open_section(self, opener: str, text: str, start: int) -> int:
        self._begin()
        self._nesting.tail = ""
        if opener == "<![CDATA[":
            self._nesting.open[-1].has_text = True
        self._section = OpenSection(opener, self._nesting.listener, self.log)
        return start + len(opener)

    def _in_section(self, section: OpenSection, text: str, start: int) -> int:
        elements, find_last = self._nesting.open, self._find_last
        if find_last and (slip := section.lost_end(text, start, elements, find_last)):
            self.log.guess(self._at(slip.start()), "ended a section that was not closed properly")
            section.report(text[start : slip.start()], self._at(start), done=True)
            end = slip.end()
        else:
            end = section.read(text, start, self._backlog.offset, ended=self._ended)
        if section.done:
            self._section = None
        return end

    def _closer(self, text: str, start: int) -> int | None:
        nesting, position = self._nesting, self._at(start)
        if nesting.open and self._ended and _CUT_CLOSER.match(text, start):
            return self._drop_half(text, start)
        tag = _ANY_CLOSER.match(text, start)
        if tag is None or self._is_only_text(tag, text):
            return None
        name = element_name(tag["name"]) if tag["name"] else ""
        if not nesting.open:
            nesting.learn_stray(name, position)
            return None
        if tag["junk"]:
            spaced = element_name("_".join((tag["name"] + tag["junk"]).split()))
            nesting.learnt.last_closer[spaced] = position
            name = spaced if nesting.is_open(spaced) else name
        following = None if nesting.is_open(name) else self._next_tag(text, tag.end())
        if not tag[0].endswith(">") or tag["gap"] or tag["junk"]:
            self.log.guess(position, f"mended the closer {tag[0]!r}")
        nesting.listener.locate(position, tag[0])
        if following is None:
            nesting.close_open(name, position)
        else:
            nesting.close_unknown(name, position, following)
        return tag.end()

    def _is_only_text(self, closer: re.Match[str], text: str) -> bool:
        """Say whether a `</` has neither a name nor a `>`, or is quoted in backticks."""
        if not closer[0].endswith(">"):
            if not self._ended and _MAY_GO_ON.match(text, closer.end()):
                raise Unfinished
            if closer["gap"] or not _STARTS_NAME.match(closer["name"]):
                return True
        if not (self._nesting.open and self._nesting.in_backticks):
            return False
        if closer.end() == len(text) and not self._ended:
            raise Unfinished
        return text.startswith("`", closer.end())

    def _next_tag(self, text: str, start: int) -> str:
        following = _NEXT_TAG.match(text, start)
        if following and following.end() == len(text) and not self._ended:
            raise Unfinished
        return (following[1] or "") if following else ""

    def _start(self, tag: StartTag, text: str, start: int) -> int | None:
        nesting, position = self._nesting, self._at(start)
        if tag.is_cut and not nesting.open and tag.name[0].isdigit():  # "Bye <3"
            return None
        if tag.is_cut and not tag.attributes and text[-1] not in " /" and self._roots:
            return self._drop_half(text, start)
        name = self._name_of(tag)
        is_void = nesting.is_void(name, position, has_attributes=bool(tag.attributes))
        if not (is_void or tag.is_empty) and self._is_mention(name, tag, text, position):
            return None
        if nesting.open and self._has_hindsight:
            is_bare = not tag.attributes and _THEN_TAG.match(text, tag.end)
            if is_bare and nesting.is_meant_as_closer(name, position, is_empty=tag.is_empty):
                self.log.guess(position, f"read {quoted(f'<{name}>')} as a closer")
                nesting.pop()
                return tag.end
            nesting.end_siblings(name, position)
        if not nesting.open and not self._start_root(position):
            return None
        if len(nesting.open) >= self._max_depth:
            self._overflow(position)
        if is_void:
            tag.faults.append((start, f"closed {quoted(f'<{name}>')}, which HTML leaves open"))
        tag.is_empty |= is_void
        written = text[start : tag.end]
        markup, prefixes = nesting.scope.enter(name, tag, written, position)
        nesting.listener.locate(position, written)
        nesting.start(Element(name, markup, position, prefixes), is_empty=tag.is_empty)
        return tag.end

    def _name_of(self, tag: StartTag) -> str:
        """Return the legal name. `<first name>` is one name if hindsight has `</first name>`."""
        words = tag.attributes if self._has_hindsight else []
        if words and all(each.value is None for each in words):
            spaced = " ".join([tag.name, *(each.name for each in words)])
            if element_name(spaced) in self._nesting.known.last_closer:
                tag.name, tag.attributes = spaced, []
        return element_name(tag.name)

    def _is_mention(self, name: str, tag: StartTag, text: str, position: int) -> bool:
        nesting = self._nesting
        if any(each.value is not None for each in tag.attributes):
            return False
        if nesting.open:
            return nesting.is_mention(name, position)
        if name in nesting.known.strays:  # it has a closer
            return False
        return self._outside.is_mention(tag.name, text, tag.end, ended=self._ended)

    def _start_root(self, position: int) -> bool:
        self._roots += 1
        if self._roots == 2:
            fate = "set aside (root= would keep them)" if self._one_root else "wrapped"
            self.log.fix(position, f"there are several roots: {fate}")
        if self._one_root and self._roots > 1:
            return False
        self._begin()
        return True

    def _overflow(self, position: int) -> None:
        """Report nothing more, but parse on: these may prove to be siblings that lack closers."""
        if not self.too_deep:
            self.too_deep, self._overflow_at, self.log.guessed = True, position, True
            self._nesting.listener = self._outside.listener = XmlListener()
            self._max_depth = sys.maxsize
