"""Text that grows piece by piece."""

from __future__ import annotations


class TextBuffer:
    """Appends in constant time, and joins only when it is read."""

    def __init__(self) -> None:
        self._pieces: list[str] = []
        self.size = 0

    def append(self, text: str) -> None:
        self._pieces.append(text)
        self.size += len(text)

    def read(self) -> str:
        text = "".join(self._pieces)
        self._pieces = [text]
        return text

    def take(self) -> str:
        """Return the text, and start afresh."""
        text = "".join(self._pieces)
        self._pieces, self.size = [], 0
        return text
