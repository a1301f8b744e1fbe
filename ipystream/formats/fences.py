"""What a fence holds, by its label or its first lines, and the format that reads it as data."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import chain, islice
from typing import TYPE_CHECKING, Any, ClassVar, Literal
from weakref import WeakKeyDictionary

from ipystream.formats import Format
from ipystream.formats.detect import Unfinished, detect_amid_prose, is_html_page
from ipystream.formats.schema import wants_table
from ipystream.model.annotations import Annotations, Located, located
from ipystream.model.options import Options

if TYPE_CHECKING:
    from ipystream.formats.markdown.block.nodes import Leaf

Content = Literal["json", "xml", "csv", "tsv", "mermaid"]
TABLES = ("csv", "tsv", "pipes")

_CONTENTS: dict[str, Content] = {
    "json": "json",
    "jsonc": "json",
    "json5": "json",
    "jsonl": "json",
    "ndjson": "json",
    "xml": "xml",
    "csv": "csv",
    "tsv": "tsv",
    "mermaid": "mermaid",
}
# Labels that say nothing about what a fence holds.
PLAIN_LABELS = ("", "text", "txt", "plain", "plaintext")
MARKDOWN_LABELS = ("markdown", "md")
# Past this many characters, data shows as the tree that folds and scrolls.
_LONGEST_AS_CODE = {"json": 2_000, "xml": 4_000}
_HEAD_LINES = 6
_HEAD_CHARS = 4_000


@lru_cache(maxsize=32)  # each frame asks about the open fence
def language_of(label: str) -> str:
    """Return the language in a label such as `JSON`, `python:app.py` or `js{1,3}`."""
    return re.split(r"[:,{]", label.strip().lower().lstrip("{."))[0].rstrip("}")


def content_of(label: str) -> Content | None:
    """Return what a fence with this label holds, if that is more than code."""
    return _CONTENTS.get(language_of(label))


def content_in(node: Leaf, options: Options, *, ended: bool) -> str:
    """Return the kind of data in a table or a block of code, or else "code"."""
    if hasattr(node, "header"):
        return "pipes"
    if not getattr(node, "marker", ""):
        return "code"
    label, as_table = language_of(getattr(node, "language", "")), wants_table(options)
    content = content_of(label)
    if content in ("json", "xml"):
        return content
    is_markdown = label in MARKDOWN_LABELS
    if label and not (content in TABLES or (as_table and (is_markdown or label in PLAIN_LABELS))):
        return "code"
    lines = [line[:_HEAD_CHARS] for line in islice(chain(node.items, node.extra), _HEAD_LINES)]
    head = "".join(lines).lstrip("\n ")
    if content:
        return "pipes" if head.startswith("| ") else content
    # With single quotes it is more likely what a program printed.
    is_strict = as_table or "'" not in head.partition(":")[0]
    if not label and is_strict and detect_amid_prose(head, ended=ended) == "json":
        return "json"
    if as_table:
        from ipystream.formats.table.lines import table_at

        with suppress(Unfinished):
            first = head.rfind("\n", 0, max(head.find("|"), 0)) + 1 if is_markdown else 0
            kind = table_at(head, first, "", ended=ended, fenced=True)
            if kind == "pipes" or (kind and not is_markdown):
                return kind
    return "code"


def head_of(node: Leaf) -> list[Located]:
    """Return a table's header, and a row of dashes for the one that the node does not keep."""
    header = getattr(node, "header", None)
    if header is None:
        return []
    return [header, located("--|--\n", header.offset)] if header.endswith("\n") else [header]


def shows_as_data(node: Leaf, kind: str, options: Options) -> bool:
    """Say whether a fence of that kind is drawn as a table or a tree, and not as code."""
    if options.dialect != "chat" or kind == "code":
        return False
    if kind in TABLES or (kind == "json" and wants_table(options)):
        return True
    is_long = node.size > _LONGEST_AS_CODE[kind]
    return is_long and not is_html_page((node.items or node.extra)[0].lstrip())


def data_format(
    kind: str, options: Options, annotations: Annotations, *, amid_prose: bool = False
) -> Format:
    """Each parser is imported when it is first used, since most answers need none."""
    if kind == "pipes":
        from ipystream.formats.table.pipes import PipeTable

        return PipeTable(options, annotations, fenced=not amid_prose)
    if kind in TABLES:
        from ipystream.formats.table.csv import CsvFormat

        return CsvFormat(options, annotations, "\t" if kind == "tsv" else "", fenced=not amid_prose)
    if kind == "xml":
        from ipystream.formats.xml import XmlFormat

        return XmlFormat(options, annotations, embedded=amid_prose)
    if wants_table(options):
        from ipystream.formats.table.json import JsonTableFormat

        return JsonTableFormat(options, annotations, embedded=amid_prose)
    from ipystream.formats.json import JsonFormat

    return JsonFormat(options, annotations, embedded=amid_prose)


class NodeReader:
    """Feeds a format the content of a fence or a Markdown table, as that grows."""

    drawn: ClassVar[WeakKeyDictionary[Leaf, NodeReader]] = WeakKeyDictionary()
    """The readers that drew closed fences, so that their data is not parsed again."""

    def __init__(self, kind: str, options: Options, annotations: Annotations) -> None:
        self.kind = kind
        self.annotations = annotations.at(0)
        self.links: dict[str, dict[str, str]] = {}
        self._options = options
        self._format: Any = None
        self._count = self._size = 0  # of the node's pieces that were fed and cannot change
        self._ahead = ""  # what was fed after those, and may yet become the closing fence
        self._is_closed = False

    def read(
        self, node: Leaf, *, settled: bool, more: Sequence[Located] = (), cut: bool = False
    ) -> Any:
        """The unfinished line is fed too, since data is often one long line."""
        if self._format and self._is_closed:
            return self._format
        header = head_of(node)
        pieces = header[self._count :] + node.pieces(max(self._count - len(header), 0))
        text = "".join([*pieces, *more])
        if self.kind not in TABLES:  # the last line end may be the parser's own
            text = text.removesuffix("\n")
        if not (text.startswith(self._ahead) or (not settled and self._ahead.startswith(text))):
            # What was fed early has become the closing fence.
            self._format, self._count, self._size, self._ahead = None, 0, 0, ""
            return self.read(node, settled=settled, more=more, cut=cut)
        if self._format is None:
            is_table = bool(header)
            self._format = data_format(
                self.kind, self._options, self.annotations, amid_prose=is_table
            )
            if is_table:
                self._format.links.update(self.links)
        self.annotations.place(self._size, [*pieces, *more])
        if new := text[len(self._ahead) :]:
            self._format.feed(new)
        done = pieces[: max(len(header) + len(node.items) - 1 - self._count, 0)]
        size = sum(map(len, done))
        self._ahead = max(self._ahead, text, key=len)[size:]
        self._count, self._size = self._count + len(done), self._size + size
        if settled:
            self._is_closed = True
            self._format.close(cut=cut or node.ending.name == "CUT")
        return self._format
