"""Reads a comment, CDATA section or processing instruction, piece by piece."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence

from ipystream.formats.repairs import RepairLog
from ipystream.formats.xml.characters import mend_section
from ipystream.formats.xml.listener import SECTIONS, XmlListener
from ipystream.formats.xml.nesting import Element

_NAMES = {"<!--": "a comment", "<![CDATA[": "a CDATA section", "<?": "a processing instruction"}
# What stands in for a terminator. The gap is for the closer of the element around the section.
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
    """Holds back only what may be the start of its terminator."""

    def __init__(self, opener: str, log: RepairLog) -> None:
        self.done = False
        self._opener = opener
        self._terminator = SECTIONS[opener]
        self._log = log
        self._last = ""

    def read(
        self, text: str, start: int, offset: int, listener: XmlListener, *, ended: bool
    ) -> int:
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
        self.report(text[start:stop], offset + start, listener, done=done)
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

    def report(self, written: str, position: int, listener: XmlListener, *, done: bool) -> None:
        self.done = done
        content = mend_section(written, position, self._log)
        if self._opener == "<!--":
            content = self._part_hyphens(content, position)
        listener.section(self._opener, content, done=done)

    def _part_hyphens(self, content: str, position: int) -> str:
        """A comment may neither hold two hyphens in a row nor end in one."""
        known = self._last
        whole = known + content + "-" * self.done
        for hyphen in _SECOND_HYPHEN.finditer(whole):
            self._log.fix(position + hyphen.start() - len(known), "parted -- in a comment")
        self._last = (known + content)[-1:]
        parted = _SECOND_HYPHEN.sub(" -", whole)
        return parted[len(known) : len(parted) - self.done]
