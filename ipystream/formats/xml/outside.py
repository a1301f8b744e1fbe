"""What lies outside elements and their text: comments and other sections, a DOCTYPE, chatter."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence

from ipystream.formats.detect import Unfinished
from ipystream.formats.indenter import SECTIONS
from ipystream.formats.repairs import RepairLog
from ipystream.formats.xml.characters import mend_section
from ipystream.formats.xml.listener import XmlListener
from ipystream.formats.xml.nesting import Element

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

    def __init__(self, listener: XmlListener, log: RepairLog, *, embedded: bool) -> None:
        self.listener = listener
        self.has_chatter = False
        self.in_fence = False
        self._log = log
        self._embedded = embedded
        self._after_markup = False
        self._in_chatter = False
        self._tail = ""

    def text(self, text: str, position: int) -> None:
        space = _SPACE.match(text) if self._after_markup else None
        if space and space[0]:
            self.listener.space(space[0])
        rest = text[space.end() :] if space else text
        self._after_markup &= not rest
        if chatter := _CHATTER.search(text):
            if not (self._in_chatter or self._embedded):
                self._log.fix(position + chatter.start(), "set aside text that is not in the XML")
            self.has_chatter = self._in_chatter = True
        self.in_fence |= "```" in self._tail + text
        self._tail = (self._tail + text)[-2:]
        if rest:
            self.listener.locate(position + len(text) - len(rest), rest)
            self.listener.aside(rest.replace("\ufeff", ""))

    def markup(self) -> None:
        """A root or a part of the prolog starts."""
        self._after_markup, self._in_chatter, self._tail = True, False, ""
        self.listener.begin()

    def doctype(self, text: str, start: int, position: int, *, ended: bool) -> int:
        """Set a DOCTYPE aside, so that no later parser resolves what it names."""
        limit = start + _LONGEST_DOCTYPE
        doctype = _DOCTYPE.match(text, start, limit)
        if not (doctype or ended or limit <= len(text)):
            raise Unfinished
        if not doctype or doctype[1]:
            self._log.fix(position, "set aside a DOCTYPE, whose entities are never resolved")
        end = doctype.end() if doctype else min(limit, len(text))
        self._after_markup = False
        self.listener.locate(position, text[start:end])
        self.listener.aside(text[start:end])
        return end

    def is_mention(self, name: str, text: str, end: int, *, ended: bool) -> bool:
        """Say whether the bare tag that ends at `end` is a word in a sentence."""
        if self._tail.endswith("`"):
            return self._tail != "``"
        if not self._tail.removesuffix(" ").isalpha():
            return False
        if len(text) < end + 2 and not ended:
            raise Unfinished
        if not _AFTER_MENTION.match(text, end, end + 2):
            return False
        rest, line_end, _ = text[end : end + _LONGEST_SENTENCE].partition("\n")
        has_closer = f"</{name}>" in rest
        if not (has_closer or line_end or ended or len(rest) == _LONGEST_SENTENCE):
            raise Unfinished
        return not has_closer


_NAMES = {"<!--": "a comment", "<![CDATA[": "a CDATA section", "<?": "a processing instruction"}
# What models write in place of a terminator. `{}` is the closer of the element around the section.
_SLIPS = {
    "<!--": r"--?!?>|(?={})",
    "<![CDATA[": r"(?:\]>|\]\])?(?={})",
    "<?": r">|(?={})",
}
_SECOND_HYPHEN = re.compile(r"(?<=-)-")
_DECLARATION = re.compile(
    r"""xml[ \t\r\n]+version[ \t\r\n]*=[ \t\r\n]*(["'])1\.[01]\1
        (?:[ \t\r\n]+encoding[ \t\r\n]*=[ \t\r\n]*(["'])(?P<encoding>[A-Za-z][\w.-]*)\2)?
        (?:[ \t\r\n]+standalone[ \t\r\n]*=[ \t\r\n]*(["'])(?:yes|no)\4)?[ \t\r\n]*\?""",
    re.VERBOSE,
)


def declaration(written: str) -> tuple[str, bool]:
    """Return the content of a legal declaration for `<?xml ...>`, and whether that was one."""
    match = _DECLARATION.fullmatch(written[2:-1])
    if not match or not written.endswith(">"):
        return 'xml version="1.0"', False
    content = match[0][:-1]
    if match["encoding"] and match["encoding"].upper() != "UTF-8":
        # The document is text by now, and will be saved as UTF-8.
        content = content[: match.start("encoding")] + "UTF-8" + content[match.end("encoding") :]
    return content, True


class OpenSection:
    """A comment, CDATA section or instruction. It holds back only what may start its terminator."""

    def __init__(self, opener: str, listener: XmlListener, log: RepairLog) -> None:
        self.done = False
        self._listener = listener
        self._opener = opener
        self._terminator = SECTIONS[opener]
        self._log = log
        self._last = ""

    def read(self, text: str, start: int, offset: int, *, ended: bool) -> int:
        stop = text.find(self._terminator, start)
        end = stop + len(self._terminator)
        done = stop >= 0 or ended
        if stop < 0:
            halves = (self._terminator[:size] for size in (2, 1) if size < len(self._terminator))
            half = next((half for half in halves if text.endswith(half, start)), "")
            stop = len(text) - len(half)
            end = len(text) if ended else stop
            if ended:
                self._log.cut(offset + stop, f"closed {_NAMES[self._opener]}")
                self._log.guessed = True  # it may have lost its end, and not been cut
        self.report(text[start:stop], offset + start, done=done)
        return end

    def lost_end(
        self, text: str, start: int, elements: Sequence[Element], find_last: Callable[[str], int]
    ) -> re.Match[str] | None:
        """Find where the section was meant to end, if it never does though its root is closed."""
        if not elements or find_last(self._terminator) >= start:
            return None
        if find_last(f"</{elements[0].name}>") < start:
            return None
        closer = re.escape(f"</{elements[-1].name}>")
        return re.compile(_SLIPS[self._opener].format(closer)).search(text, start)

    def report(self, written: str, position: int, *, done: bool) -> None:
        self.done = done
        content = mend_section(written, position, self._log)
        if self._opener == "<!--":
            content = self._separate_hyphens(content, position)
        self._listener.locate(position, written)
        self._listener.section(self._opener, content, done=done)

    def _separate_hyphens(self, content: str, position: int) -> str:
        """A comment may neither hold two hyphens in a row nor end in one."""
        known = self._last
        whole = known + content + ("-" if self.done else "")
        for hyphen in _SECOND_HYPHEN.finditer(whole):
            self._log.fix(position + hyphen.start() - len(known), "parted -- in a comment")
        self._last = (known + content)[-1:]
        parted = _SECOND_HYPHEN.sub(" -", whole)
        return parted[len(known) : len(parted) - self.done]
