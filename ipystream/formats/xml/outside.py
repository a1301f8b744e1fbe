"""What lies outside the root elements: white space, the DOCTYPE and chatter."""

from __future__ import annotations

import re

from ipystream.formats.repairs import RepairLog
from ipystream.formats.xml.listener import XmlListener
from ipystream.formats.xml.tags import Incomplete

_LONGEST_DOCTYPE = 20_000
_LONGEST_SENTENCE = 200
_DOCTYPE = re.compile(r"<!DOCTYPE[^\[>]*(?:>|(\[).*?\]\s{0,80}>)", re.DOTALL | re.IGNORECASE)
_SPACE = re.compile(r"[ \t\r\n]*")
_CHATTER = re.compile(r"[^\s\ufeff\u200b]")
_AFTER_MENTION = re.compile(r" [a-z]|[.,](?:\s|\Z)")
_FENCE_END = re.compile(r"\n```[^\S\n]*(?:\n|\Z)")


def fence_end(text: str, left_open: set[int]) -> int:
    """Return where a fence cuts off a document, whose open elements start at `left_open`."""
    if not left_open or "```" not in text[: min(left_open)]:
        return len(text)
    fence = _FENCE_END.search(text, max(*left_open, text.rfind("</")))
    return fence.start() if fence else len(text)


class Outside:
    """With `embedded`, chatter is the answer itself, and setting it aside is no repair."""

    def __init__(self, log: RepairLog, *, embedded: bool) -> None:
        self.has_chatter = False
        self.in_fence = False
        self._log = log
        self._embedded = embedded
        self._after_markup = False
        self._in_chatter = False
        self._tail = ""

    def text(self, text: str, position: int, listener: XmlListener) -> None:
        space = _SPACE.match(text) if self._after_markup else None
        if space and space[0]:
            listener.space(space[0])
        rest = text[space.end() :] if space else text
        self._after_markup &= not rest
        if chatter := _CHATTER.search(text):
            if not (self._in_chatter or self._embedded):
                self._log.fix(position + chatter.start(), "set aside text that is not in the XML")
            self.has_chatter = self._in_chatter = True
        self.in_fence |= "```" in self._tail + text
        self._tail = (self._tail + text)[-2:]
        if rest:
            listener.aside(rest.replace("\ufeff", ""))

    def markup(self, listener: XmlListener) -> None:
        """A root or a part of the prolog starts."""
        self._after_markup, self._in_chatter, self._tail = True, False, ""
        listener.begin()

    def doctype(
        self, text: str, start: int, position: int, listener: XmlListener, ended: bool
    ) -> int:
        """Set a DOCTYPE aside, so that no later parser resolves what it names."""
        limit = start + _LONGEST_DOCTYPE
        doctype = _DOCTYPE.match(text, start, limit)
        if not (doctype or ended or limit <= len(text)):
            raise Incomplete
        if not doctype or doctype[1]:
            self._log.fix(position, "set aside a DOCTYPE, whose entities are never resolved")
        end = doctype.end() if doctype else min(limit, len(text))
        self._after_markup = False
        listener.aside(text[start:end])
        return end

    def is_mention(self, name: str, text: str, end: int, *, ended: bool) -> bool:
        """Say whether the bare tag that ends at `end` is a word in a sentence."""
        if self._tail.endswith("`"):
            return self._tail != "``"
        if not self._tail.removesuffix(" ").isalpha():
            return False
        if len(text) < end + 2 and not ended:
            raise Incomplete
        if not _AFTER_MENTION.match(text, end, end + 2):
            return False
        rest, line_end, _ = text[end : end + _LONGEST_SENTENCE].partition("\n")
        has_closer = f"</{name}>" in rest
        if not (has_closer or line_end or ended or len(rest) == _LONGEST_SENTENCE):
            raise Incomplete
        return not has_closer
