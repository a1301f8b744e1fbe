"""What the JSON and XML indenters share: a state machine that takes one character at a time."""

from __future__ import annotations

from collections.abc import Callable

_DEEPEST = 40  # past this, indentation would outgrow the text


def indentation(depth: int) -> str:
    return "  " * min(depth, _DEEPEST)


class StepIndenter:
    """`_step` is the state: it takes a character, and returns the text to show for it."""

    def __init__(self, first_step: Callable[[str], str]) -> None:
        self._step = first_step
        self._held: list[str] = []

    def feed(self, text: str) -> str:
        """Take the next piece, and return what can be shown."""
        if self._step is _unchanged:
            return text
        return "".join([self._step(char) for char in text])

    def flush(self) -> str:
        """Return what is still held: the text has ended."""
        held, self._held = self._held, []
        return "".join(held)

    def _pass_through(self, char: str) -> str:
        """Leave the rest of the text as it is."""
        self._step = _unchanged
        return self.flush() + char


def _unchanged(char: str) -> str:
    return char
