"""Finds the data inside a Markdown answer, as the answer grows.

The first fence with a fitting label counts. In prose, and in fences with no label, only a clear
value or document does. Fences in other languages are never searched.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

from ipystream.formats.excerpts import BlockSearch, Excerpt, ProseSearch, xml_start
from ipystream.formats.fences import DELIMITERS, content_of, language_of
from ipystream.formats.json import JsonFormat
from ipystream.formats.markdown.block.nodes import Fence, Table
from ipystream.formats.markdown.drawing.fence import guess_content
from ipystream.formats.markdown.drawing.highlight import find_lexer
from ipystream.formats.markdown.outline import Outline, Piece
from ipystream.formats.schema import wants_table
from ipystream.formats.table.csv import CsvFormat
from ipystream.formats.table.pipes import PipeTable
from ipystream.formats.xml import XmlFormat
from ipystream.model.options import Options
from ipystream.model.patterns import pattern

F = TypeVar("F", bound=JsonFormat | XmlFormat)

_FIRST_ELEMENT = pattern(r"\s*<([\w:.-]+)>")


class Search:
    """Each kind of search starts when it is first asked for, and then reads only what is new."""

    def __init__(self, options: Options) -> None:
        self.finished = False
        self._options = options
        self._text = ""
        self._cut = False
        self._outline = Outline(options)
        self._blocks: dict[object, BlockSearch[Any]] = {}
        self._prose: dict[object, ProseSearch[Any]] = {}
        self._wholes: dict[object, Excerpt[Any]] = {}

    def update(self, text: str, *, finished: bool, cut: bool) -> None:
        self._text, self.finished, self._cut = text, finished, cut

    def whole(self, kind: type[F]) -> Excerpt[F]:
        """Read all of the text as one document."""
        if kind not in self._wholes:
            self._wholes[kind] = Excerpt(kind(self._options))
        excerpt = self._wholes[kind]
        excerpt.add(self._text[excerpt.size :], excerpt.size)
        if self.finished:
            excerpt.document.close(cut=self._cut)
        return excerpt

    def document(self, kind: type[F]) -> Excerpt[F]:
        """A labelled fence wins, unless an element that starts the answer holds it."""
        fenced = self.fenced(kind)
        first = _FIRST_ELEMENT.match(self._text) if kind is XmlFormat else None
        if fenced and not (first and self._text.find(f"</{first[1]}>") > fenced.position):
            return fenced
        prose = self.in_prose(kind)
        return fenced if fenced and not prose.document.found else prose

    def fenced(self, kind: type[F]) -> Excerpt[F] | None:
        content = kind.name.lower()
        return self._first(
            kind, lambda node: kind(self._options) if _content(node) == content else None
        )

    def fenced_csv(self) -> Excerpt[CsvFormat] | None:
        def create(node: Fence | Table) -> CsvFormat | None:
            content = _content(node)
            if isinstance(node, Fence) and wants_table(self._options):
                content = content or guess_content(node, as_table=True, ended=self.finished)
            delimiter = DELIMITERS.get(content)
            return None if delimiter is None else CsvFormat(self._options, delimiter)

        return self._first(CsvFormat, create)

    def pipe_table(self) -> Excerpt[PipeTable] | None:
        return self._first(
            PipeTable, lambda node: PipeTable(self._options) if isinstance(node, Table) else None
        )

    def in_prose(self, kind: type[F]) -> Excerpt[F]:
        if kind not in self._prose:
            find_start = xml_start if kind is XmlFormat else None  # JSON's parser finds its own
            self._prose[kind] = ProseSearch(kind(self._options, embedded=True), find_start)
        search = self._prose[kind]
        search.read(self._pieces(), self._text, finished=self.finished, cut=self._cut)
        return search.excerpt

    def code(self, language: str | None) -> list[str]:
        sources: dict[Fence, list[str]] = {}
        for node, text, _ in self._pieces():
            if isinstance(node, Fence):
                sources.setdefault(node, []).append(text)
        wanted = None if language is None else _canonical(language)
        return [
            "".join(texts)
            for fence, texts in sources.items()
            if wanted is None or _canonical(fence.language) == wanted
        ]

    def _first(self, key: object, create: Callable[[Fence | Table], Any]) -> Excerpt[Any] | None:
        search = self._blocks.setdefault(key, BlockSearch(create))
        search.read(self._pieces(), finished=self.finished, cut=self._cut)
        return search.excerpt

    def _pieces(self) -> list[Piece]:
        self._outline.read(self._text, finished=self.finished)
        return self._outline.pieces


def _content(node: Fence | Table) -> str:
    return (content_of(node.language) if isinstance(node, Fence) else None) or ""


def _canonical(label: str) -> str:
    """Return one name for all of a language's labels, such as `py` and `Python`."""
    lexer = find_lexer(label)
    return lexer.name if lexer else language_of(label)
