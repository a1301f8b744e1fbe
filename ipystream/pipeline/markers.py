"""Markers, and finding them in text that may stop in the middle of one."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from typing import Literal, NamedTuple

from ipystream.model.patterns import pattern

_LONGEST_TAIL = 100
_TAG = pattern(r"<(?P<slash>/?)(?P<name>[\w:]+)>")
_MOST_SPACE = 4  # before the `>` of a tag

Role = Literal[
    "open",  # starts a thought
    "close",  # ends one
    "mismatch",  # the closer of another opener, which ends a thought unless that opener is in it
    "header",  # starts a header of gpt-oss, which says what kind of message follows
    "wrap",  # starts the answer, and has a closer that ends it
    "drop",  # a leaked special token
    "strip",  # the same, but dropped even where it is quoted
    "citation",  # starts a reference that only the model's own app can resolve
    "last",  # a leaked token that could also be ordinary text, unless it is the very end
]


class Marker(NamedTuple):
    """Letter case is ignored in a marker that starts with `<`, and a tag may have stray spaces."""

    text: str
    role: Role
    closers: tuple[str, ...] = ()


class MarkerSet:
    """The markers that count at some point. Of two with the same text, the later one wins."""

    def __init__(self, markers: Iterable[Marker]) -> None:
        self._markers = {_key(marker.text): marker for marker in markers}
        texts = [marker.text for marker in self._markers.values()]
        self._longest = max(map(len, texts), default=0) + _MOST_SPACE + 2
        self._first = re.compile(_any_of({text[0] for text in texts}))
        self._whole = pattern(_any_of(texts))

    def search(self, text: str, start: int) -> re.Match[str] | None:
        """Until a marker's first character comes, the long pattern need not be compiled."""
        first = self._first.search(text, start)
        return first and self._whole.search(text, first.start())

    def match(self, text: str, at: int) -> re.Match[str] | None:
        return self._first.match(text, at) and self._whole.match(text, at)

    @cached_property
    def _beginnings(self) -> set[str]:
        texts = (marker.text for marker in self._markers.values())
        return {_squeezed(text[:end]) for text in texts for end in range(1, len(text))}

    @cached_property
    def _tokens(self) -> re.Pattern[str]:
        roles = ("drop", "strip", "last")
        texts = [marker.text for marker in self._markers.values() if marker.role in roles]
        return re.compile(rf"(?:\s|{_any_of(texts)})*")

    def only_tokens_follow(self, text: str, at: int, *, final: bool) -> bool | None:
        """Say whether the text ends in leaked tokens and white space, or `None` if too soon."""
        run = self._tokens.match(text, at, at + _LONGEST_TAIL + self._longest)
        if run is None or run.end() >= at + _LONGEST_TAIL:
            return False
        if final:
            return run.end() == len(text)
        return None if run.end() == len(text) or self.may_grow(text, run.end()) else False

    def marker(self, match: re.Match[str]) -> Marker:
        return self._markers[_key(match[0])]

    def may_grow(self, text: str, at: int) -> bool:
        """Say whether all of `text` from `at` could be the beginning of a marker."""
        return len(text) - at < self._longest and _squeezed(text[at:]) in self._beginnings

    def unfinished(self, text: str, start: int) -> int:
        """Return where a marker may have begun that `text` does not finish, or else its length."""
        for first in self._first.finditer(text, max(start, len(text) - self._longest)):
            if self.may_grow(text, first.start()):
                return first.start()
        return len(text)


def _any_of(texts: Iterable[str]) -> str:
    """Grouped by first character, which lets a search skip ordinary text at C speed."""
    rests = defaultdict(list)
    for text in sorted(texts, key=len, reverse=True):
        rests[text[0]].append(_after_first(text))
    groups = []
    for first, others in rests.items():
        flags = "ai" if first == "<" else ""  # a tag's ASCII letters match in either case
        groups.append(f"{re.escape(first)}(?{flags}:{'|'.join(others)})")
    return "|".join(groups) or "(?!)"


def _after_first(text: str) -> str:
    if tag := _TAG.fullmatch(text):
        return rf"{' ?/ ?' if tag['slash'] else ''}{tag['name']}\s{{0,{_MOST_SPACE}}}>"
    return re.escape(text[1:])


def _key(text: str) -> str:
    """Give all spellings of a marker one form."""
    squeezed = _squeezed(text)
    return squeezed if _TAG.fullmatch(squeezed) and text[-1] == ">" else _lowered(text)


def _squeezed(text: str) -> str:
    return "".join(_lowered(text).split()) if text.startswith("<") else text


def _lowered(text: str) -> str:
    """Lower ASCII letters only, as the pattern does."""
    if not text.startswith("<"):
        return text
    return text.encode("utf-8", "surrogatepass").lower().decode("utf-8", "surrogatepass")
