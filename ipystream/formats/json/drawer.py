"""Draws the JSON that the parser describes, laid out as `json.dumps(indent=2)` would."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ipystream.formats.json.listener import JsonListener
from ipystream.formats.json.strings import decoded_parts
from ipystream.formats.json.structure import CLOSERS
from ipystream.formats.repairs import CUT
from ipystream.formats.tree import PENDING, Piece, Tree, gist, html_of
from ipystream.model.annotations import UNANNOTATED, Annotations
from ipystream.model.blocks import Block
from ipystream.model.markup import escape

_UNSHOWABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
_NEEDS_CARE = re.compile(f"[&<>{_UNSHOWABLE.pattern[1:]}")
_SHORT_ESCAPES = {"\b": "\\b", "\f": "\\f", "\r": "\\r"}
_LONGEST_PLAIN_STRING = 500
_SAMPLE_CHARS = 100


@dataclass(slots=True)
class _OpenContainer:
    closer: str
    count: int = 0
    first: str = ""  # the start of its first member, as text


class JsonDrawer(JsonListener):
    """A line ends only when the next token shows whether it needs a comma, or starts a fold."""

    def __init__(self, max_depth: int, annotations: Annotations = UNANNOTATED) -> None:
        self._tree = Tree(annotations)
        self._max_depth = max_depth
        self._open: list[_OpenContainer] = []  # those around the next one
        self._container = _OpenContainer("", count=2)  # the top level, which is never sampled
        self._repairs: list[str] = []  # those that are on no line yet
        self._line = ""  # what is not written yet of the current line
        self._is_opening = False  # it ends in an opening bracket
        self._has_value = False  # it ends in a whole value
        self._in_string = False
        self._remarks: list[str] = []
        self._markup: Callable[[str], str] = _plain
        self._punctuation: dict[str, str] = {}  # each annotated mark's markup, until it is written

    def blocks(self) -> Sequence[Block]:
        return self._tree.blocks(self._line + (PENDING if self._is_opening else ""))

    def begin(self, *, replace: bool) -> None:
        self._end_line("")
        self._repairs.clear()  # what was done between values is only in the note
        self._tree.begin()

    def needs_source(self) -> bool:
        return bool(self._tree.annotations)

    def locate(self, start: int, written: str) -> None:
        if self._tree.annotations:
            self._tree.source, self._markup = (start, written), self._annotated

    def punctuation(self, position: int, char: str) -> None:
        if self._tree.annotations:
            self._punctuation[char] = self._tree.annotations.html(char, position)

    def open(self, bracket: str, position: int) -> None:
        self._start_value("{...}" if bracket == "{" else "[...]")
        self._line += self._punctuation.pop(bracket, bracket)
        self._is_opening = True
        self._open.append(self._container)
        self._container = _OpenContainer(CLOSERS[bracket])

    def close(self) -> None:
        container, self._container = self._container, self._open.pop()
        closer = container.closer
        markup = self._punctuation.get(closer, closer)
        self._punctuation.clear()
        if self._is_opening and not self._remarks:
            self._line, self._is_opening = self._line + markup, False
        else:
            self._end_line("")
            is_object = closer == "}"
            first = container.first if is_object or container.first[:1] not in "{[" else ""
            holds = gist(showable(first), container.count, "key" if is_object else "item")
            self._tree.unfold(markup, f" {holds} {closer}")
        self.repaired_last()
        self._has_value = True

    def key(self, name: str) -> None:
        self._end_line(",")
        if self._repairs:
            self._tree.mark(self._repairs)
        container = self._container
        container.count += 1
        if container.count == 1:
            container.first = f"{name[:_SAMPLE_CHARS]}: "
        markup = self._markup(f'"{name}"')
        self._line = f'{self._tree.indent}<span class="ips-p">{markup}</span>: '

    def scalar(self, value: object, written: str) -> None:
        kind = "ips-k" if value is None or isinstance(value, bool) else "ips-n"
        self._start_value(written)
        self._line += f'<span class="{kind}">{self._markup(written)}</span>'
        self._has_value = True

    def string(self, text: str, *, done: bool) -> None:
        tree, closer = self._tree, '"' if done else ""
        if self._in_string:
            quoted = text + closer
            self._sample(quoted)
        else:
            quoted = f'"{text}{closer}'
            self._start_value(quoted)
            self._has_value = True
            if done and len(text) <= _LONGEST_PLAIN_STRING:
                self._line += f'<span class="ips-s">{self._markup(quoted)}</span>'
                return
            tree.write(self._line)
            self._line = ""
            tree.open_span("ips-s")
        tree.add(self._pieces(quoted))
        self.repaired_last()
        self._in_string = not done
        if done:
            tree.close()

    def repair(self, message: str) -> None:
        self._repairs.append(message)

    def repaired_last(self) -> None:
        if self._repairs:
            self._tree.mark(self._repairs)

    def remark(self, text: str) -> None:
        self._repairs = [each for each in self._repairs if each == CUT]  # it shows as left out
        self.repaired_last()
        gap = f"\n{self._tree.indent}" if self._remarks else " "
        self._remarks.append(f'{gap}<span class="ips-c">{self._markup(text)}</span>')

    def aside(self, text: str) -> None:
        self._end_line("")
        self._tree.aside(text)

    def overflow(self, text: str) -> None:
        self._end_line("")
        self._tree.overflow(text, self._max_depth)

    def finish(self) -> None:
        self._end_line("")
        self._tree.finish()

    def _annotated(self, text: str) -> str:
        return html_of(self._pieces(text))

    def _pieces(self, text: str) -> list[Piece]:
        """Annotate the text that was just located. Each escape stands for a source of its own."""
        tree = self._tree
        start, written = tree.source
        has_escapes = tree.annotations and showable(text) != written
        parts = list(decoded_parts(written)) if has_escapes else []
        if not parts or "".join(decoded for decoded, _ in parts) != text:
            return tree.pieces(showable(text))
        pieces = []
        for decoded, part in parts:
            tree.source = start, part
            pieces += tree.pieces(showable(decoded))
            start += len(part)
        return pieces

    def _start_value(self, sample: str) -> None:
        """A value follows its key, or else starts a line."""
        if self._line and not (self._is_opening or self._has_value):
            if self._punctuation and (colon := self._punctuation.pop(":", "")):
                self._line = f"{self._line[:-2]}{colon} "
        else:
            self._end_line(",")
            self._line = self._tree.indent
            self._container.count += 1
        if self._repairs:
            self._tree.mark(self._repairs)
        if self._container.count == 1:
            self._sample(sample)

    def _sample(self, text: str) -> None:
        container = self._container
        if container.count == 1 and len(container.first) < _SAMPLE_CHARS:
            container.first += text[:_SAMPLE_CHARS]

    def _end_line(self, comma: str) -> None:
        line = self._line + self._punctuation.pop(comma, comma) if self._has_value else self._line
        if self._remarks:
            line, self._remarks = line + "".join(self._remarks), []
        if self._is_opening:
            self._tree.fold(line)
        elif self._line or self._has_value:
            self._tree.end_line(line)
        self._line = ""
        self._is_opening = self._has_value = False


def showable(text: str) -> str:
    """Leave as an escape each character that is invisible."""
    if text.isprintable():
        return text
    return _UNSHOWABLE.sub(lambda char: _SHORT_ESCAPES.get(char[0], f"\\u{ord(char[0]):04x}"), text)


def _plain(text: str) -> str:
    return escape(showable(text)) if _NEEDS_CARE.search(text) else text
