"""Whether a block is laid out from the left or from the right."""

from __future__ import annotations

import unicodedata

from ipystream.model.patterns import pattern

_CODE_OR_WORD = pattern(r"`[^`]*`?|([^\W\d_])\S*")
_LETTER = pattern(r"[^\W\d_]")
_RIGHT_TO_LEFT_SCRIPTS = pattern(r"[\u0590-\u08ff]")
_JUDGED_CHARS = 200


def direction_of(text: str) -> str:
    """Return "rtl" if the first letter or most of the first words are, "" if there is no letter."""
    letter = _LETTER.search(text)
    if not letter:
        return ""
    if text.isascii():
        return "ltr"
    if _is_right_to_left(letter[0]):
        return "rtl"
    if not _RIGHT_TO_LEFT_SCRIPTS.search(text, 0, _JUDGED_CHARS):
        return "ltr"
    initials = [first for first in _CODE_OR_WORD.findall(text, 0, _JUDGED_CHARS) if first]
    return "rtl" if 2 * sum(map(_is_right_to_left, initials)) > len(initials) else "ltr"


def _is_right_to_left(letter: str) -> bool:
    return unicodedata.bidirectional(letter) in ("R", "AL")
