"""Citations in a model's text: the marks to remove, and the places of those to show.

Models write marks for their makers' own apps, which mean nothing elsewhere. OpenAI's stand between
private-use characters. Icon fonts use the same characters, so only a whole mark of a known kind
counts. Grok's are tags or braces that name `render_inline_citation`.
"""

from __future__ import annotations

import re
from dataclasses import replace
from typing import NamedTuple

from ipystream.model.buffer import TextBuffer
from ipystream.model.events import Citation
from ipystream.model.json_strings import STRING_BODY
from ipystream.model.patterns import pattern
from ipystream.pipeline.partial_match import partial_pattern

_START, _END, _SEPARATOR = "\ue200", "\ue201", "\ue202"
_LONGEST = 2_000
_KINDS = ("cite", "filecite", "navlist", "i", "image_group", "video", "finance", "forecast")
# These stand for words of the sentence, which the first group of the pattern holds.
_WORDS = {
    "entity": pattern(rf'\[\s*"[^"]*",\s*"({STRING_BODY})"'),
    "url": pattern(f"([^{_SEPARATOR}]*)"),
}
_IDS = pattern(rf"[\w{_SEPARATOR}-]*", flags=re.ASCII)
_GROK = pattern(
    r'\{render_inline_citation[\w ="\',:]{0,100}\}',
    r"<grok[^<>]{0,200}render_inline_citation[^<>]{0,200}"
    r"(?:/>|>(?:[\s\d]|</?argument[^<>]{0,40}>){0,40}</grok(?::render|-card)>)",
)
_GROK_OPENERS = ("{render_inline_citation", "<grok:render ", "<grok-card ", "<grok type=")

OPENERS = (*(f"{_START}{kind}{_SEPARATOR}" for kind in (*_KINDS, *_WORDS)), *_GROK_OPENERS)

_CONTEXT_SIZES = (40, 12, 4)  # the longest that is found counts


def read_mark(opener: re.Match[str], *, final: bool) -> tuple[str, int] | None:
    """Return the text to show and where the mark ends, or `None` if it is too soon to tell."""
    if not opener[0].startswith(_START):
        grok = _GROK if final else partial_pattern(_GROK).pattern
        mark = grok.match(opener.string, opener.start())
        if mark and mark.end() == len(opener.string) and not final:
            return None
        return ("", mark.end()) if mark else (opener[0], opener.end())
    line, line_end, _ = opener.string[opener.end() : opener.end() + _LONGEST].partition("\n")
    content, is_closed, _ = line.partition(_END)
    if not (is_closed or line_end or final or len(line) == _LONGEST):
        return None
    end, unchanged = opener.end() + len(content + is_closed), (opener[0], opener.end())
    if words_pattern := _WORDS.get(opener[0][1:-1]):
        words = words_pattern.match(content)
        return (words[1].replace('\\"', '"'), end) if words and is_closed else unchanged
    return ("", end) if is_closed or _IDS.fullmatch(content) else unchanged


class _Unplaced(NamedTuple):
    citation: Citation
    position: int
    context: str


class CitationPlacer:
    """Moves a citation's position from the text that the model wrote to the text that is shown.

    Markers and filters make the two differ. So a position is found again by the words before it.
    The caller appends each text to `written` or `shown` as it comes.
    """

    def __init__(self) -> None:
        self.written = TextBuffer()
        self.shown = TextBuffer()
        self._unplaced: list[_Unplaced] = []

    def add(self, citation: Citation) -> list[Citation]:
        """Return the citation if its place is known now. If not, it waits for the run's end."""
        if citation.offset is None or not self.shown.size:
            return [replace(citation, offset=None)]
        position = max(0, self.written.size - citation.offset)
        context = self.written.read()[max(0, position - _CONTEXT_SIZES[0]) : position]
        is_at_end = citation.offset == 0 and self.shown.read().endswith(context)
        if is_at_end and not self._unplaced:
            return [citation]
        self._unplaced.append(_Unplaced(citation, position, context))
        return []

    def end_run(self) -> list[Citation]:
        shown, unplaced, self._unplaced = self.shown.take(), self._unplaced, []
        return [replace(each.citation, offset=self._offset(each, shown)) for each in unplaced]

    def _offset(self, unplaced: _Unplaced, shown: str) -> int | None:
        expected = self.written.size - unplaced.position
        for size in _CONTEXT_SIZES if unplaced.context else ():
            found = re.finditer(re.escape(unplaced.context[-size:]), shown)
            if offsets := [len(shown) - match.end() for match in found]:
                return min(offsets, key=lambda offset: abs(offset - expected))
        return None
