"""Link reference definitions, which are read off the front of a paragraph as it closes."""

from __future__ import annotations

from collections.abc import Iterator

from ipystream.formats.markdown.addresses import is_web_address
from ipystream.formats.markdown.block.nodes import Ending, Heading, Leaf, Paragraph, Table
from ipystream.model.annotations import Located, located
from ipystream.model.patterns import pattern

Target = dict[str, str]  # "href" and "title", as markdown-it wants them

# Each use repeats the target, so a huge one could make 50 KB of text into 150 MB of HTML.
_LONGEST_TARGET = 2_048
_LABEL = pattern(r"\[((?:[^\\\[\]]|\\[\s\S]){1,999})\]:[ \t]*\n?")
_CITATION = pattern(r"\[([^\[\]]{1,999})\](?![:(])")
_GAP = pattern(r"[ \t]*\n?")
_LINE_END = pattern(r"[ \t]*(?:\n|\Z)")
_UNFINISHED = pattern(r"\[[^\[\]]+\]:\s*(?:\S+(?:[ \t]+(?:[\"'(].*)?)?)?\Z")


class Definitions:
    """The targets by label. `new` collects the labels that were added."""

    def __init__(self, *, chat: bool) -> None:
        self.targets: dict[str, Target] = {}
        self.new: set[str] = set()
        self.more_follow = False  # the last one was directly followed by another bracket
        self.work = 0  # characters read
        self._chat = chat
        self._cited: set[str] = set()

    def define(self, label: str, target: Target) -> None:
        if label not in self.targets:
            self.targets[label] = target
            self.new.add(label)

    def take_from(self, leaf: Leaf, *, first: bool) -> Leaf:
        """Return a closing leaf without its definitions. `first` says that it opens the text."""
        if self._chat and not leaf.tentative and isinstance(leaf, (Paragraph, Heading, Table)):
            self._cited.update(map(label_of, _CITATION.findall(leaf.text())))
        self.more_follow &= leaf.tentative
        if not (isinstance(leaf, Paragraph) and _may_define(leaf)):
            return leaf
        text, kept, position = leaf.text(), [], 0
        self.work += len(text)
        while found := _definition(text, position):
            label, target, end = found
            if len(target["href"]) + len(target["title"]) > _LONGEST_TARGET:
                break
            if self._chat and not is_web_address(target["href"]):
                break  # "[Note]: important"
            if not leaf.tentative:
                self.define(label, target)
            # One that nothing cites is an entry in a list of sources, and must not vanish.
            if self._chat and not first and label not in self._cited:
                kept.append((position, end))
            position = end
        if leaf.ending is Ending.OPEN and _UNFINISHED.match(text, position):
            position = len(text)
        return leaf.with_pieces(_within(leaf, [*kept, (position, len(text))])) if position else leaf


def label_of(text: str) -> str:
    """Return the form in which labels are compared."""
    from markdown_it.common.utils import normalizeReference

    return normalizeReference(text)


def is_one_definition(paragraph: Paragraph) -> bool:
    if paragraph.count != 1 or not _may_define(paragraph):
        return False
    found = _definition(paragraph.text(), 0)
    return found is not None and found[2] == paragraph.size


def _within(leaf: Leaf, spans: list[tuple[int, int]]) -> Iterator[Located]:
    """Yield what lies in `spans` of the leaf's text. They are in order."""
    index = start = 0
    for piece in leaf.pieces():
        end = start + len(piece)
        while index < len(spans) and spans[index][0] < end:
            first, last = spans[index]
            skipped = max(first - start, 0)
            yield located(piece[skipped : last - start], piece.offset + skipped)
            if last > end:
                break
            index += 1
        start = end


def _may_define(paragraph: Paragraph) -> bool:
    start = "".join((paragraph.items or paragraph.extra)[:1])
    return start.startswith("[") and ("]:" in start or "]" not in start)


def _definition(text: str, start: int) -> tuple[str, Target, int] | None:
    """Return the label, the target and the end of the definition at `start`."""
    from markdown_it.helpers import parseLinkDestination, parseLinkTitle

    opening = _LABEL.match(text, start)
    if not opening or not (label := label_of(opening[1])):
        return None
    address = parseLinkDestination(text, opening.end(), len(text))
    if not address.ok:
        return None
    gap = _GAP.match(text, address.pos)
    if gap and gap[0]:
        title = parseLinkTitle(text, gap.end(), len(text))
        if title.ok and (end := _LINE_END.match(text, title.pos)):
            return label, {"href": address.str, "title": title.str}, end.end()
    end = _LINE_END.match(text, address.pos)
    return (label, {"href": address.str, "title": ""}, end.end()) if end else None
