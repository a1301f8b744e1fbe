"""Decides whether a marker is only being quoted.

It is quoted in code, in a quotation, in a JSON string, as an element of an XML document, and as a
word in the middle of a sentence. But what looks open may never close, and that must not hide a
thought's real closer. So the detector looks a fixed way ahead, and says `None` until it can tell.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Literal

from ipystream.model.patterns import pattern
from ipystream.pipeline.context import FENCE_START, NEAR, OpenConstructs
from ipystream.pipeline.markers import Marker

Mode = Literal["unmarked", "presumed", "thought", "answer"]

_FAR = 20_000
_FENCE_LINE = pattern(rf"\n{FENCE_START}(?P<info>[^\n]*)")


class QuotedMarkerDetector:
    """Is given the text since the last real marker, and asked about each marker in it."""

    def __init__(self) -> None:
        self.quoted_until = 0
        """Up to this place in the text last asked about, a fence is known to quote every marker."""
        self._context = OpenConstructs()
        self._open_elements = 0  # openers that were elements of an XML document
        self._named_opener = False  # an opener stood as a word in a sentence
        self._fenced_opener = False

    def add(self, text: str) -> None:
        self._context.add(text)

    def forget(self, length: int) -> None:
        """Note that the next text to be asked about starts this much later."""
        self.quoted_until = max(0, self.quoted_until - length)

    @property
    def is_mid_sentence(self) -> bool:
        self._context.catch_up()
        return self._context.is_mid_sentence

    def is_quoted(
        self, marker: Marker, match: re.Match[str], mode: Mode, *, final: bool
    ) -> bool | None:
        context = self._context
        context.catch_up()
        if mode != "thought" and self._is_in_document(marker):
            return True
        is_closer = marker.role == "close"
        ends_thought = is_closer and mode in ("thought", "presumed")
        if context.fence:
            if ends_thought:
                return self._is_fenced_thought(match, final)
            if is_closer and mode == "unmarked":
                return self._is_fenced_answer(match, final)
            self._fenced_opener |= marker.role == "open"
            return True
        if not ends_thought and context.has_words:
            is_named = context.indented or self._is_named(marker, match, final)
            if is_named is not False:
                return is_named
        return context.is_enclosed(match.string, match.end(), final=final)

    def _is_in_document(self, marker: Marker) -> bool:
        document = self._context.document
        if document.in_string:
            return True
        if marker.role == "open" and document.root and re.match(r"<\w", marker.text):
            self._open_elements += 1
            return True
        if marker.role == "close" and document.root and self._open_elements:
            self._open_elements -= 1
            return True
        return False

    def _is_named(self, marker: Marker, match: re.Match[str], final: bool) -> bool | None:
        """As in "put it between <think> and </think>"."""
        if marker.role == "close":
            return self._named_opener and self._context.is_mid_sentence
        is_tag = marker.role in ("open", "mismatch") and marker.text[0] in "<["
        if not (is_tag and self._context.is_mid_sentence):
            return False
        following = match.string[match.end() : match.end() + 1]
        if not following:
            return False if final else None
        self._named_opener |= following in " .,"
        return following in " .,"

    def _is_fenced_thought(self, closer: re.Match[str], final: bool) -> bool | None:
        """Quoted if the fence closes, unless that line is what opens a block of the answer.

        In that case no other closer follows, and the block's end leaves one fence line over.
        """
        text, end = closer.string, self._fence_end(closer, final)
        if not end:
            return None if end is None else False
        horizon = end + _FAR
        if text.find(closer[0], end, horizon) < 0 and len(text) < horizon:
            if not final:
                return None
            if sum(1 for _ in self._fence_lines(text, end, horizon)) % 2:
                return False
        self.quoted_until = end
        return True

    def _is_fenced_answer(self, closer: re.Match[str], final: bool) -> bool | None:
        """With no sign of a thought, only a closer that looks just like a real one is believed."""
        following = closer.string[closer.end() : closer.end() + 2]
        if self._fenced_opener or not "\n\n".startswith(following):
            return True
        if following != "\n\n":
            return final or None
        end = self._fence_end(closer, final)
        return None if end is None else bool(end)

    def _fence_end(self, closer: re.Match[str], final: bool) -> int | None:
        """Return where the open fence ends, or 0 if it was left unfinished."""
        horizon = closer.end() + NEAR
        sees_all = final or len(closer.string) >= horizon
        line = next(self._fence_lines(closer.string, closer.end(), horizon), None)
        if not sees_all and (line is None or line.end() == len(closer.string)):
            return None
        # A line that names a language opens a new block, and so closes nothing.
        return 0 if line is None or line["info"].strip() else line.end()

    def _fence_lines(self, text: str, start: int, end: int) -> Iterator[re.Match[str]]:
        lines = _FENCE_LINE.finditer(text, start, end)
        return (line for line in lines if line["fence"].startswith(self._context.fence))
