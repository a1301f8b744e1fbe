"""Markers, and finding them in text that may stop in the middle of one."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

_NOTHING = "(?!)"

Role = Literal[
    "open",  # starts a thought
    "close",  # ends one
    "header",  # starts a header of gpt-oss, which says what kind of message follows
    "wrap",  # starts the answer, and has a closer that ends it
    "drop",  # a leaked special token
    "last",  # a leaked token that could also be ordinary text, unless it is the very end
]


@dataclass(frozen=True, slots=True)
class Marker:
    """Letter case is ignored in a marker that starts with `<`."""

    text: str
    role: Role
    closers: tuple[str, ...] = ()


class Lexicon:
    """The markers that count at some point. Of two with the same text, the later one wins."""

    def __init__(self, markers: Iterable[Marker]) -> None:
        self._markers = {_folded(marker.text): marker for marker in markers}
        texts = sorted(self._markers, key=len, reverse=True)
        self._longest = max(map(len, texts), default=0)
        self._beginnings = {text[:end] for text in texts for end in range(1, len(text))}
        # Grouped by first character, which lets the search skip ordinary text at C speed.
        rests = defaultdict(list)
        for text in texts:
            rests[text[0]].append(re.escape(text[1:]))
        self._first = re.compile("|".join(map(re.escape, rests)) or _NOTHING)
        self.pattern = re.compile(
            "|".join(
                f"{re.escape(first)}(?{'ai' * (first == '<')}:{'|'.join(others)})"
                for first, others in rests.items()
            )
            or _NOTHING
        )

    def marker(self, match: re.Match[str]) -> Marker:
        return self._markers[_folded(match[0])]

    def may_grow(self, text: str, at: int) -> bool:
        """Say whether all of `text` from `at` could be the beginning of a marker."""
        return len(text) - at < self._longest and _folded(text[at:]) in self._beginnings

    def unfinished(self, text: str, start: int) -> int:
        """Return where a marker may have begun that `text` does not finish, or else its length."""
        for first in self._first.finditer(text, max(start, len(text) - self._longest)):
            if self.may_grow(text, first.start()):
                return first.start()
        return len(text)


def _folded(text: str) -> str:
    """Lower ASCII letters only, as the pattern does."""
    if not text.startswith("<"):
        return text
    return text.encode("utf-8", "surrogatepass").lower().decode("utf-8", "surrogatepass")
