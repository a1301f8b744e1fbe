"""Draws the JSON that the parser describes, laid out as `json.dumps(indent=2)` would."""

from __future__ import annotations

import re
from collections.abc import Sequence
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
        self._annotations = annotations
        self._max_depth = max_depth
        self._open: list[_OpenContainer] = []
        self._repairs: list[str] = []  # those that are on no line yet
        self._head = ""  # a key, or the line up to an opening bracket, that is not written yet
        self._is_opening = False
        self._line_is_open = False
        self._in_string = False
        self._remarks: list[str] = []
        self._punctuation: dict[str, str] = {}  # each annotated mark's markup, until it is written

    def blocks(self) -> Sequence[Block]:
        return self._tree.blocks(self._head + PENDING * self._is_opening)

    def begin(self, *, replace: bool) -> None:
        self._end_line("")
        self._repairs.clear()  # what was done between values is only in the note
        self._tree.begin()

    def locate(self, start: int, written: str) -> None:
        self._tree.source = start, written

    def punctuation(self, position: int, char: str) -> None:
        if not self._annotations:
            return
        markup = self._annotations.html(char, position)
        if char == ":" and self._head.endswith(": "):
            self._head = f"{self._head[:-2]}{markup} "
        else:
            self._punctuation[char] = markup

    def open(self, bracket: str, position: int) -> None:
        self._head = self._start_value() + self._punctuation.pop(bracket, bracket)
        self._is_opening = True
        self._sample("{...}" if bracket == "{" else "[...]")
        self._open.append(_OpenContainer(CLOSERS[bracket]))

    def close(self) -> None:
        container = self._open.pop()
        closer = container.closer
        markup = self._punctuation.get(closer, closer)
        self._punctuation.clear()
        if self._is_opening and not self._remarks:
            self._tree.write(self._head + markup)
            self._head, self._is_opening = "", False
        else:
            self._end_line("")
            is_object = closer == "}"
            first = container.first if is_object or container.first[:1] not in "{[" else ""
            holds = gist(first, container.count, "key" if is_object else "item")
            self._tree.unfold(markup, f" {holds} {closer}")
        self.repaired_last()
        self._line_is_open = True

    def key(self, name: str) -> None:
        self._end_line(",")
        self.repaired_last()
        self._open[-1].count += 1
        self._sample(f"{name}: ")
        markup = self._markup(f'"{name}"')
        self._head = f'{self._tree.indent}<span class="ips-p">{markup}</span>: '

    def scalar(self, value: object, written: str) -> None:
        kind = "ips-k" if value is None or isinstance(value, bool) else "ips-n"
        markup = self._markup(written)
        self._tree.write(f'{self._start_value()}<span class="{kind}">{markup}</span>')
        self._sample(written)
        self._line_is_open = True

    def string(self, text: str, *, done: bool) -> None:
        tree, quoted = self._tree, '"' * (not self._in_string) + text + '"' * done
        if not self._in_string:
            head = self._start_value()
            self._line_is_open = True
            if done and len(text) <= _LONGEST_PLAIN_STRING:
                tree.write(f'{head}<span class="ips-s">{self._markup(quoted)}</span>')
                self._sample(quoted)
                return
            tree.write(head)
            tree.open_span("ips-s")
        tree.add(self._pieces(quoted))
        self._sample(quoted)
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

    def _markup(self, text: str) -> str:
        return html_of(self._pieces(text)) if self._annotations else escape(showable(text))

    def _pieces(self, text: str) -> list[Piece]:
        """Annotate the text that was just located. Each escape stands for a source of its own."""
        tree = self._tree
        start, written = tree.source
        parts = list(decoded_parts(written)) if self._annotations else []
        if not parts or "".join(decoded for decoded, _ in parts) != text:
            return tree.pieces(showable(text))
        pieces = []
        for decoded, part in parts:
            tree.source = start, part
            pieces += tree.pieces(showable(decoded))
            start += len(part)
        return pieces

    def _start_value(self) -> str:
        """Return what precedes a value on its line."""
        if self._head and not self._is_opening:
            head, self._head = self._head, ""
        else:
            self._end_line(",")
            head = self._tree.indent
            if self._open:
                self._open[-1].count += 1
        self.repaired_last()
        return head

    def _sample(self, text: str) -> None:
        if self._open and (container := self._open[-1]).count == 1:
            container.first += showable(text[: max(_SAMPLE_CHARS - len(container.first), 0)])

    def _end_line(self, comma: str) -> None:
        remarks = ""
        if self._remarks:
            remarks, self._remarks = "".join(self._remarks), []
        if self._is_opening:
            self._tree.fold(self._head + remarks)
        elif self._head:
            self._tree.end_line(self._head + remarks)
        elif self._line_is_open:
            self._tree.end_line(self._punctuation.pop(comma, comma) + remarks)
        self._head = ""
        self._is_opening = self._line_is_open = False


def showable(text: str) -> str:
    """Leave as an escape each character that has no look of its own."""
    if text.isprintable():
        return text
    return _UNSHOWABLE.sub(lambda char: _SHORT_ESCAPES.get(char[0], f"\\u{ord(char[0]):04x}"), text)
