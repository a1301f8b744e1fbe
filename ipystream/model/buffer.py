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

    def drop(self, size: int) -> int:
        """Remove up to `size` characters from the end, and return how many there were."""
        left = size = min(size, self.size)
        while left:
            piece = self._pieces.pop()
            if len(piece) > left:
                self._pieces.append(piece[:-left])
            left -= min(left, len(piece))
        self.size -= size
        return size

    def read(self) -> str:
        text = "".join(self._pieces)
        self._pieces = [text]
        return text

    def take(self) -> str:
        """Return the text, and start afresh."""
        text = "".join(self._pieces)
        self._pieces, self.size = [], 0
        return text
