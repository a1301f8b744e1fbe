"""What the JSON parser reports, and a listener that builds the value from it.

The calls always describe well-nested JSON.
"""

from __future__ import annotations

import json
from typing import Any


class JsonListener:
    """Ignores everything. A subclass takes what it needs."""

    def begin(self, *, replace: bool) -> None:
        """A top-level value starts. With `replace`, the earlier ones were only chatter."""

    def needs_source(self) -> bool:
        """Say whether `locate` and `punctuation` must be called for the text that comes next."""
        return False

    def locate(self, start: int, written: str) -> None:
        """The next key, value or text stands so in the source, quotes included."""

    def punctuation(self, position: int, char: str) -> None:
        """A bracket, a comma or a colon stands here. A bracket is reported next, if it counts."""

    def open(self, bracket: str, position: int) -> None:
        """An object or an array starts: `bracket` is "{" or "["."""

    def close(self) -> None:
        """The innermost object or array ends."""

    def key(self, name: str) -> None:
        """A member starts. Its value follows, unless it has none."""

    def scalar(self, value: object, written: str) -> None:
        """A whole number or literal."""

    def string(self, text: str, *, done: bool) -> None:
        """A string value, or the next piece of one."""

    def repair(self, message: str) -> None:
        """A repair was made to what is reported next."""

    def repaired_last(self) -> None:
        """The latest repairs were made to what was reported last instead."""

    def remark(self, text: str) -> None:
        """A comment, or something else inside the value that is no part of it."""

    def aside(self, text: str) -> None:
        """Text outside any value."""

    def overflow(self, text: str) -> None:
        """Text past the nesting limit. Nothing else follows."""

    def finish(self) -> None:
        """The text has ended."""


_UNSET: Any = object()


class ValueBuilder(JsonListener):
    """A container joins its parent when it closes, and never changes after that.

    So a snapshot need only copy the containers that are still open, and shares all the rest.
    """

    def __init__(self) -> None:
        self._values: list[Any] = []
        self._open: list[tuple[Any, str]] = []  # each parent, and the key that its child will take
        self._container: Any = self._values
        self._key = ""
        self._string: list[str] = []
        self._end = 0  # of what was located last
        self._written: list[str] = []  # its pieces

    def snapshot(self) -> list[Any]:
        """Return the top-level values so far. Nothing that comes later changes them."""
        child = _UNSET
        if self._string:
            child = "".join(self._string)
            self._string = [child]
        for container, key in reversed([*self._open, (self._container, self._key)]):
            if isinstance(container, dict):
                child = container.copy() if child is _UNSET else {**container, key: child}
            else:
                child = container.copy() if child is _UNSET else [*container, child]
        return list(child)

    def own_span(self, value: object) -> tuple[int, int] | None:
        """Return where the characters of the scalar now reported are, unless it was repaired."""
        written = "".join(self._written)
        try:
            is_as_written = json.loads(written, parse_constant=lambda _: _UNSET) == value
        except ValueError:
            return None
        quote = isinstance(value, str)
        return (self._end - len(written) + quote, self._end - quote) if is_as_written else None

    def locate(self, start: int, written: str) -> None:
        self._end = start + len(written)
        if self._string:
            self._written.append(written)
        else:
            self._written = [written]

    def begin(self, *, replace: bool) -> None:
        if replace:
            self._values.clear()

    def open(self, bracket: str, position: int) -> None:
        self._open.append((self._container, self._key))
        self._container = {} if bracket == "{" else []

    def close(self) -> None:
        finished = self._container
        self._container, self._key = self._open.pop()
        self.scalar(finished, "")

    def key(self, name: str) -> None:
        self._key = name

    def scalar(self, value: object, written: str) -> None:
        if type(self._container) is list:
            self._container.append(value)
        else:
            self._container[self._key] = value

    def string(self, text: str, *, done: bool) -> None:
        if done and not self._string:
            self.scalar(text, "")
            return
        self._string.append(text)
        if done:
            self.scalar("".join(self._string), "")
            self._string = []
