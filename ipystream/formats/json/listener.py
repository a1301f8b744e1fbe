"""What the JSON parser reports. The calls always describe well-nested JSON."""

from __future__ import annotations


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
        """A bracket that is reported next stands here, or a comma or a colon does."""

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
