"""The marks that OpenAI's models write for ChatGPT, between private-use characters.

They hold ids such as `turn0search2`, which mean nothing elsewhere. Icon fonts use the same
characters, so only a whole mark of a known kind counts.
"""

from __future__ import annotations

import re

from ipystream.model.patterns import pattern

_START, _END, _SEPARATOR = "\ue200", "\ue201", "\ue202"
_LONGEST = 2_000
_KINDS = ("cite", "filecite", "navlist", "i", "image_group", "video", "finance", "forecast")
# These stand for words of the sentence, which the first group of the pattern holds.
_WORDS = {
    "entity": pattern(r'\[\s*"[^"]*",\s*"((?:[^"\\]|\\.)*)"'),
    "url": pattern(f"([^{_SEPARATOR}]*)"),
}
_IDS = pattern(rf"[\w{_SEPARATOR}-]*", flags=re.ASCII)

OPENERS = tuple(f"{_START}{kind}{_SEPARATOR}" for kind in (*_KINDS, *_WORDS))


def read_mark(opener: re.Match[str], *, final: bool) -> tuple[str, int] | None:
    """Return the text to show and where the mark ends, or `None` if it is too soon to tell."""
    line, line_end, _ = opener.string[opener.end() : opener.end() + _LONGEST].partition("\n")
    content, is_closed, _ = line.partition(_END)
    if not (is_closed or line_end or final or len(line) == _LONGEST):
        return None
    end, unchanged = opener.end() + len(content + is_closed), (opener[0], opener.end())
    if words_pattern := _WORDS.get(opener[0][1:-1]):
        words = words_pattern.match(content)
        return (words[1].replace('\\"', '"'), end) if words and is_closed else unchanged
    return ("", end) if is_closed or _IDS.fullmatch(content) else unchanged
