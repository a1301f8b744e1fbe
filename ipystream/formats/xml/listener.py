"""What the XML parser reports. All markup is well-formed, and elements are well nested."""

from __future__ import annotations

SECTIONS = {"<!--": "-->", "<![CDATA[": "]]>", "<?": "?>"}


class XmlListener:
    """Ignores everything. A subclass takes what it needs."""

    def begin(self) -> None:
        """Markup starts outside any element: a root, or a part of the prolog."""

    def start(self, name: str, tag: str) -> None:
        """An element starts."""

    def empty(self, tag: str) -> None:
        """An element that closes itself."""

    def end(self, name: str) -> None:
        """The innermost element ends."""

    def text(self, markup: str) -> None:
        """A piece of character data, escaped."""

    def section(self, opener: str, content: str, *, done: bool) -> None:
        """A comment, CDATA section or processing instruction, or the next piece of one."""

    def repair(self, message: str) -> None:
        """A repair was made to what is reported next."""

    def space(self, text: str) -> None:
        """White space outside any element, directly after markup."""

    def aside(self, text: str) -> None:
        """Text that is no part of the document."""

    def overflow(self, text: str) -> None:
        """Text past the nesting limit. Nothing else follows."""

    def finish(self) -> None:
        """The text has ended."""
