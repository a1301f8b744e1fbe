"""Which parts of a text are prose, fences and tables, as the block parser sees it.

Nothing is drawn. The parser is the one that draws, so what shows as a fence is found as one.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

from ipystream.formats.markdown.block.nodes import Container, Ending, Fence, Node, Table
from ipystream.formats.markdown.block.reader import Reader
from ipystream.model.options import Options
from ipystream.model.patterns import pattern

_FURTHEST_BACK = 2_000  # the parser may place a line only once it has seen the next
_CLOSER_BEFORE_PROSE = pattern(r"[ \t>]*(?:```+|~~~+)(?![`~])(?=[^\n]*\S)")


class Piece(NamedTuple):
    """Text, and where it starts in the whole. `node` is `None` for prose."""

    node: Fence | Table | None
    text: str
    position: int


class Outline:
    """Adds to `pieces` as the text grows. Each character is parsed once."""

    def __init__(self, options: Options) -> None:
        self.pieces: list[Piece] = []
        self._reader = Reader(options)
        self._items_seen: dict[object, int] = {}  # by a node's key
        self._previewed = 0  # how much of the open fence's last line is in `pieces`
        self._fed = 0
        self._placed = 0  # where the text starts that is in no piece yet
        self._finished = False

    def read(self, text: str, *, finished: bool) -> None:
        """Catch up with `text`, which starts with the text of the last call."""
        while self._fed < len(text):
            end = text.find("\n", self._fed) + 1 or len(text)
            was_in_fence = self._in_fence
            self._reader.feed(text[self._fed : end])
            self._fed = end
            if text[end - 1] == "\n":
                self._end_line(text, was_in_fence)
            elif not finished:
                self._preview(text)
        if finished and not self._finished:
            self._finished = True
            was_in_fence = self._in_fence
            self._reader.finish()
            count = len(self.pieces)
            self._end_line(text, was_in_fence)
            for index, piece in enumerate(self.pieces[count:], count):
                if not text.endswith("\n"):  # the parser lends the last line an end
                    self.pieces[index] = piece._replace(text=piece.text.removesuffix("\n"))

    @property
    def _in_fence(self) -> bool:
        return isinstance(self._reader.parser.leaf, Fence)

    def _end_line(self, text: str, was_in_fence: bool) -> None:
        has_code = self._take_new_items(text)
        line = text[self._placed : self._fed]
        if was_in_fence and not self._in_fence and (closer := _CLOSER_BEFORE_PROSE.match(line)):
            self._placed += closer.end()
            self._add_prose(text)
        elif has_code or was_in_fence or self._in_fence:
            self._placed = self._fed
        else:
            self._add_prose(text)

    def _preview(self, text: str) -> None:
        """Add what is clear of an unfinished line, so that a value grows with each chunk."""
        self._take_new_items(text)
        fence = self._reader.parser.leaf
        if not isinstance(fence, Fence):
            line = text[self._placed :]
            if not ("```" in line or "~~~" in line or line.endswith(("`", "~"))):
                self._add_prose(text)
            return
        last: Node[Any] = self._reader.preview(Ending.OPEN)
        while isinstance(last, Container) and last.extra:
            last = last.extra[-1]
        if last.key is fence.key and (code := "".join(last.extra)[self._previewed :]):
            self._previewed += len(code)
            self._add(fence, code, text)

    def _take_new_items(self, text: str) -> bool:
        """Add what fences and tables have gained, and say whether a fence was among them."""
        has_code = False
        for node in self._changed_leaves():
            if not isinstance(node, Fence | Table) or _may_vanish(node):
                continue
            is_new = node.key not in self._items_seen
            content = "".join(self._new_items(node))
            if isinstance(node, Fence):
                has_code = True
                if content:
                    content, self._previewed = content[self._previewed :], 0
            elif is_new:
                content = node.header + content
            if content or is_new:
                self._add(node, content, text)
        return has_code

    def _changed_leaves(self) -> Iterator[Node[Any]]:
        """Yield the leaves that closed since the last call, and then the open one."""
        parser = self._reader.parser
        stack: list[Node[Any]] = [*parser.containers[::-1]]
        while stack:
            node = stack.pop()
            if isinstance(node, Container):
                stack += self._new_items(node)[::-1]
            else:
                yield node
        if parser.leaf:
            yield parser.leaf

    def _new_items(self, node: Node[Any]) -> list[Any]:
        seen, self._items_seen[node.key] = self._items_seen.get(node.key, 0), len(node.items)
        return node.items[seen:]

    def _add(self, node: Fence | Table, content: str, text: str) -> None:
        words = content.strip()
        found = text.rfind(words, max(self._fed - len(content) - _FURTHEST_BACK, 0), self._fed)
        position = found - content.find(words) if words and found >= 0 else self._fed - len(content)
        self.pieces.append(Piece(node, content, max(position, 0)))

    def _add_prose(self, text: str) -> None:
        if self._placed < self._fed:
            self.pieces.append(Piece(None, text[self._placed : self._fed], self._placed))
            self._placed = self._fed


def _may_vanish(node: Fence | Table) -> bool:
    return isinstance(node, Fence) and node.may_end_wrapper
