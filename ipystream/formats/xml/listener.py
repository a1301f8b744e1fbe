"""What the XML parser reports, and a listener that writes it out.

All markup is well-formed, and elements are well nested.
"""

from __future__ import annotations

from ipystream.formats.indenter import SECTIONS


class XmlListener:
    """Ignores everything. A subclass takes what it needs."""

    def begin(self) -> None:
        """Markup starts outside any element: a root, or a part of the prolog."""

    def locate(self, start: int, written: str) -> None:
        """The next tag or text starts at `start` in the source, and is `written` so there."""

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


_DEFAULT_ROOT = "root"


class XmlWriter(XmlListener):
    """Collects `pieces` of the document, inside `root` if one is given, and the `asides`."""

    def __init__(self, root: str | None = None) -> None:
        self.pieces: list[str] = []
        self.asides: list[str] = []
        self._root = root
        self._open: list[str] = []
        self._section = ""
        self._roots = 0
        self._prolog_size = 0

    def document(self) -> str:
        """Return all that was written as one document: closed, and wrapped if it needs to be."""
        body = "".join(self.pieces)
        self.pieces = [body]
        if self._section:
            # Half a comment may end in a hyphen, and an instruction may still lack its target.
            gap = " " if self._section == "<!--" and body.endswith("-") else ""
            body = (body + gap + SECTIONS[self._section]).removesuffix("<??>")
        body += "".join(f"</{name}>" for name in reversed(self._open))
        if self._roots == 1:
            return body.rstrip()
        if not self._roots:
            return f"{body}<{_DEFAULT_ROOT}/>"
        prolog, roots = body[: self._prolog_size], body[self._prolog_size :].rstrip()
        return f"{prolog}<{_DEFAULT_ROOT}>{roots}</{_DEFAULT_ROOT}>"

    def end_document(self, *, begun: bool) -> None:
        """Complete a document whose pieces were taken as they came."""
        if self._root is not None:
            self.pieces.append(f"</{self._root}>" if self._roots else f"<{self._root}/>")
        elif begun and not self._roots:
            self.pieces.append(f"<{_DEFAULT_ROOT}/>")

    def start(self, name: str, tag: str) -> None:
        self.empty(tag)
        self._open.append(name)

    def empty(self, tag: str) -> None:
        if not self._open:
            self._roots += 1
            if self._roots == 1:
                self._prolog_size = sum(map(len, self.pieces))
                if self._root is not None:
                    self.pieces.append(f"<{self._root}>")
        self.pieces.append(tag)

    def end(self, name: str) -> None:
        self._open.pop()
        self.pieces.append(f"</{name}>")

    def text(self, markup: str) -> None:
        if markup:
            self.pieces.append(markup)

    def space(self, text: str) -> None:
        self.pieces.append(text)

    def section(self, opener: str, content: str, *, done: bool) -> None:
        self.text(("" if self._section else opener) + content + (SECTIONS[opener] if done else ""))
        self._section = "" if done else opener

    def aside(self, text: str) -> None:
        self.asides.append(text)
