"""Keeps elements well nested, whatever closers the model writes or forgets.

A closer closes the innermost open element of its name, in any letter case. Failing that it closes
the innermost element if it looks like a slip for that name, or stands where that element must end.
Otherwise it is stray.

A first reading cannot know that an element will never be closed. It records that in `Hindsight`,
and a second reading, which is given that record, ends such an element at its next sibling.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from functools import lru_cache

from ipystream.formats.repairs import RepairLog, quoted
from ipystream.formats.xml.listener import XmlListener
from ipystream.formats.xml.namespaces import Scope

_VOID = frozenset({"br", "hr", "img", "wbr"})
_VOID_WITH_ATTRIBUTES = frozenset({"area", "base", "col", "input", "link", "meta", "source"})
_FURTHEST_SIBLING = 8
_LEAST_LIKENESS = 0.7
_LIKENESS_CHARS = 40


@dataclass(slots=True)
class Hindsight:
    """What a reading of the whole text found. An element is known by its start tag's position."""

    unclosed: set[int] = field(default_factory=set)  # ended by an ancestor's closer
    cut: set[int] = field(default_factory=set)  # still open when the text ended
    last_closer: dict[str, int] = field(default_factory=dict)  # its position, by name
    strays: set[str] = field(default_factory=set)  # names of closers that matched nothing
    recursive: set[str] = field(default_factory=set)  # names that properly nest in themselves


@dataclass(slots=True)
class Element:
    name: str
    tag: str
    position: int
    prefixes: Sequence[str] = ()  # the namespace prefixes that it declares
    has_text: bool = False
    has_children: bool = False
    has_namesake: bool = False  # among its children
    indent: int = 0


class ElementStack:
    """`known` is what an earlier reading found, empty in the first. This one fills `learnt`."""

    def __init__(self, listener: XmlListener, log: RepairLog, known: Hindsight) -> None:
        self.listener = listener
        self.open: list[Element] = []
        self.scope = Scope(log)
        self.learnt = Hindsight()
        self.known = known
        self.tail = ""  # the end of the text since the last markup
        self._log = log
        self._open_names: dict[str, int] = {}  # in lower case; a name stays, at zero, once closed

    @property
    def in_backticks(self) -> bool:
        """Say whether the text so far ends in a backtick that opens a quotation."""
        return self.tail[-2:] in ("`", " `", "\n`", "(`", "\t`")

    def text(self, markup: str) -> None:
        self.tail = markup if len(markup) > 1 else self.tail[-1:] + markup
        if markup and not markup.isspace():
            self.open[-1].has_text = True
        self.listener.text(markup)

    def start(self, element: Element, *, is_empty: bool) -> None:
        if self.open:
            self.open[-1].has_children = True
            self.open[-1].has_namesake |= self.open[-1].name == element.name
        if self.known.cut:
            element.indent = self._indent()
        self.tail = ""
        if is_empty:
            self.listener.empty(element.tag)
            self.scope.leave(element.prefixes)
            return
        self.open.append(element)
        key = element.name.lower()
        self._open_names[key] = self._open_names.get(key, 0) + 1
        self.listener.start(element.name, element.tag)

    def end(self, position: int) -> None:
        """Close the innermost element by its own closer."""
        element = self.open[-1]
        self.learnt.last_closer[element.name] = position
        if element.has_namesake:
            self.learnt.recursive.add(element.name)
        self.pop()

    def pop(self) -> None:
        element = self.open.pop()
        self._open_names[element.name.lower()] -= 1
        if element.prefixes:
            self.scope.leave(element.prefixes)
        self.tail = ""
        self.listener.end(element.name)

    def is_open(self, name: str) -> bool:
        return bool(self._open_names.get(name.lower()))

    def lacks_closer(self, name: str) -> bool:
        """Say whether hindsight shows that the innermost element, of this name, gets none."""
        is_innermost = bool(self.open) and self.open[-1].name == name
        return is_innermost and self._is_never_closed(self.open[-1].position)

    def close_open(self, name: str, position: int) -> None:
        """Take a closer whose name some open element has."""
        self.learnt.last_closer[name] = position
        known, innermost = self.known, self.open[-1]
        is_early = name in known.strays and position < known.last_closer.get(name, 0)
        if not (is_early and innermost.name != name and _is_alike(name, innermost)):
            while self.open[-1].name.lower() != name.lower():
                self.learnt.unclosed.add(self.open[-1].position)
                self._add_closer(position)
        self._close_as(name, position)

    def close_unknown(self, name: str, position: int, following: str) -> None:
        """Take a closer that matches nothing. `following` is the tag after it, if one is next."""
        innermost = self.open[-1]
        is_slip = not name or (name.lower() not in self._open_names and _is_alike(name, innermost))
        is_leaf = innermost.has_text and not innermost.has_children
        is_due = is_leaf and following and len(self.open) > 1
        if following != f"</{innermost.name}" and (is_slip or is_due):
            self.learnt.last_closer[name] = position
            self._close_as(name, position)
        else:
            self.learn_stray(name, position)
            self._log.fix(position, f"removed the stray closer {quoted(f'</{name}>')}")

    def learn_stray(self, name: str, position: int) -> None:
        self.learnt.strays.add(name)
        self.learnt.last_closer[name] = position
        self._log.guessed = True

    def cut(self, position: int) -> None:
        """Close everything: the document stops here."""
        if self.open:
            closers = "".join(f"</{element.name}>" for element in reversed(self.open))
            self._log.cut(position, f"added {quoted(closers)}")
        while self.open:
            element = self.open[-1]
            self.learnt.cut.add(element.position)
            self._log.guessed |= element.has_children and element.has_text
            self._log.guessed |= element.has_namesake
            self._log.guessed |= element.name.lower() in _VOID
            self.pop()

    def is_void(self, name: str, position: int, *, has_attributes: bool) -> bool:
        """Say whether hindsight shows a tag to be one of HTML's that take no closer."""
        if position in self.known.unclosed and has_attributes:
            return name.lower() in _VOID or name.lower() in _VOID_WITH_ATTRIBUTES
        return name.lower() in _VOID and self._is_never_closed(position)

    def is_mention(self, name: str, position: int) -> bool:
        """Say whether hindsight shows a bare tag to be a part of a sentence, as in List<T>."""
        if position not in self.known.unclosed or name in self.known.last_closer:
            return False
        return self.open[-1].has_text and not self._is_never_closed(self.open[-1].position)

    def is_meant_as_closer(self, name: str, position: int, *, is_empty: bool) -> bool:
        """Say whether hindsight shows <a> or <a/> to be a slip for </a>."""
        innermost = self.open[-1]
        is_pair = innermost.name == name and innermost.has_text and not innermost.has_children
        needs_no_closer = is_empty or position in self.known.unclosed
        return is_pair and needs_no_closer and innermost.position in self.known.unclosed

    def end_siblings(self, name: str, position: int) -> None:
        """Before a start tag, close what hindsight shows to be its earlier sibling."""
        for depth, element in enumerate(self.open[: -_FURTHEST_SIBLING - 1 : -1], 1):
            if element.position not in self.known.unclosed:
                break
            if element.name == name:
                for _ in range(depth):
                    self._add_closer(position)
                return
        innermost = self.open[-1]
        is_field = innermost.has_text and not innermost.has_children and innermost.name != name
        depth = 2 if is_field and self._is_never_closed(innermost.position) else 1
        if len(self.open) > depth and self._is_cut_record(self.open[-depth], name):
            for _ in range(depth):
                self._add_closer(position)
            return
        if not innermost.has_text or innermost.has_children:
            return
        ends_line = self.tail.rstrip(" \t").endswith("\n")
        if innermost.position in self.known.unclosed:
            is_sibling = ends_line or not self.tail.endswith(" ")
        else:
            is_repeat = innermost.name == name and self._is_never_closed(innermost.position)
            is_sibling = is_repeat and (ends_line or len(self.open) > 1)
        if is_sibling:
            self._add_closer(position)

    def _is_cut_record(self, element: Element, name: str) -> bool:
        """Say whether an element that is open at a cut lacks its closer before the next `name`.

        It could also be a tree's node. Indentation, or a closed node that holds another, says so.
        """
        if element.position not in self.known.cut or element.name != name:
            return False
        is_tree = element.name in self.known.recursive or self._indent() > element.indent
        return element.has_children and not is_tree

    def _indent(self) -> int:
        _, newline, margin = self.tail.rpartition("\n")
        return len(margin) if newline and margin.isspace() else 0

    def _is_never_closed(self, position: int) -> bool:
        return position in self.known.unclosed or position in self.known.cut

    def _add_closer(self, position: int) -> None:
        self._log.guess(position, f"added the missing closer {quoted(f'</{self.open[-1].name}>')}")
        self.pop()

    def _close_as(self, name: str, position: int) -> None:
        meant = self.open[-1].name
        if name != meant:
            self._log.guess(position, f"read {quoted(f'</{name}>')} as {quoted(f'</{meant}>')}")
        self.pop()


def _is_alike(name: str, element: Element) -> bool:
    if f'"{name}"' in element.tag[:200]:  # <field name="x">...</x>
        return True
    local_names = (each.lower().rpartition(":")[2] for each in (name, element.name))
    return _is_misspelling(*(each[:_LIKENESS_CHARS] for each in local_names))


@lru_cache(maxsize=256)
def _is_misspelling(one: str, other: str) -> bool:
    if sorted(one) == sorted(other) or (len(one) > 2 and other.startswith(one)):
        return True
    return SequenceMatcher(None, one, other).ratio() >= _LEAST_LIKENESS
