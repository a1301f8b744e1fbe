"""The text that a push parser could not read yet."""

from __future__ import annotations

_FREE_CHARS = 2_000
_CREDIT_PER_CHAR = 8


class Backlog:
    """Keeps an unfinished token, and rations attempts to read it so that their cost is linear.

    A short token may always be tried again. A long one is tried only as often as the arrival of
    new text pays for. `offset` is the place in the whole text of what `take` last returned.
    """

    def __init__(self) -> None:
        self.offset = 0
        self._pieces: list[str] = []
        self._debt = 0

    def add(self, text: str) -> bool:
        """Add text, and say whether another attempt to read is paid for."""
        self._pieces.append(text)
        self._debt -= _CREDIT_PER_CHAR * len(text)
        return self._debt <= _FREE_CHARS

    def take(self) -> str:
        return "".join(self._pieces)

    def keep(self, text: str, start: int) -> None:
        """Put back `text[start:]`, the part of what was taken that is still unread."""
        self.offset += start
        self._debt = len(text) - start
        self._pieces = [text[start:]]
