"""Follows one stretch of an answer line by line, to tell where it may end."""

from __future__ import annotations

from typing import Protocol

from ipystream.formats.markdown import MarkdownFormat
from ipystream.model.options import Options

_PADDING = " " * 200  # further than a parser looks ahead


class Extent(Protocol):
    def add(self, text: str) -> None:
        """Take the next piece of the stretch."""

    def may_end(self, first: str) -> bool:
        """Say whether it may end before a line that starts with the character `first`."""


class MarkdownExtent:
    """Data cannot start inside code, a formula or raw HTML."""

    def __init__(self, markdown: MarkdownFormat) -> None:
        self._markdown = markdown

    def add(self, text: str) -> None:
        """The format has been given the text, and is asked about it."""

    def may_end(self, first: str) -> bool:
        return self._markdown.is_in_prose()


class DocumentExtent:
    """A document ends when it closes. One that never does ends at a new paragraph of prose."""

    def __init__(self, kind: str, options: Options) -> None:
        from ipystream.formats.json.listener import JsonListener
        from ipystream.formats.json.parser import JsonParser
        from ipystream.formats.xml.listener import XmlListener
        from ipystream.formats.xml.parser import XmlParser

        self._parser = (
            JsonParser(JsonListener(), options.max_depth)
            if kind == "json"
            else XmlParser(XmlListener())
        )
        self._line: list[str] = []
        self._after_blank = False

    def add(self, text: str) -> None:
        self._line.append(text)
        if text.endswith("\n"):  # whole lines, so that chunks do not matter
            line, self._line = "".join(self._line), []
            self._after_blank = line.isspace()
            # A parser may be waiting to see what follows a quote. A blank line settles that.
            self._parser.feed(line + _PADDING * (self._after_blank and self._parser.in_text))

    def may_end(self, first: str) -> bool:
        if not self._parser.is_open:
            return not self._parser.too_deep
        is_paragraph = self._after_blank and (first.isalpha() or first in "#*`")
        return is_paragraph and not self._parser.in_text


class HtmlPageExtent:
    def __init__(self) -> None:
        self._tail = ""
        self._is_closed = False

    def add(self, text: str) -> None:
        self._is_closed |= "</html>" in (self._tail + text).lower()
        self._tail = (self._tail + text)[-len("</html>") :]

    def may_end(self, first: str) -> bool:
        return self._is_closed
