"""The Markdown format: text is read, and blocks are drawn, only when a frame is asked for."""

from __future__ import annotations

from collections.abc import Sequence

from ipystream.formats.markdown.block.nodes import Ending
from ipystream.formats.markdown.block.reader import Reader
from ipystream.formats.markdown.drawing.document import DocumentRenderer
from ipystream.formats.markdown.flush import FlushBuffer
from ipystream.model.blocks import Block
from ipystream.model.frame import Note
from ipystream.model.options import Options

# A few odd shapes, such as one endless table row, must be read whole for each frame. So frames
# have a budget of characters, and while it is overdrawn the last frame stands.
_BUDGET_PER_FRAME = 2_000
_BUDGET_PER_CHARACTER = 4


class MarkdownFormat:
    def __init__(self, options: Options) -> None:
        self._stream: _Stream | None = _Stream(options)
        self._unread: list[str] = []
        self._ending = Ending.OPEN
        self._blocks: Sequence[Block] = ()

    def feed(self, text: str) -> None:
        self._unread.append(text)

    def close(self, *, cut: bool) -> None:
        if self._ending is Ending.OPEN:
            self._ending = Ending.CUT if cut else Ending.EXACT

    def blocks(self) -> Sequence[Block]:
        if self._stream:
            text, self._unread = "".join(self._unread), []
            self._blocks = self._stream.draw(text, self._ending)
            if self._ending is not Ending.OPEN:
                self._stream = None  # the tree and the caches are let go
        return self._blocks

    def notes(self) -> Sequence[Note]:
        return ()


class _Stream:
    """All that is needed only while the text streams."""

    def __init__(self, options: Options) -> None:
        self._buffer = FlushBuffer(options) if options.hold_blocks else None
        self._reader = Reader(options)
        self._document = DocumentRenderer(options, self._reader.parser.definitions)
        self._blocks: Sequence[Block] = ()
        self._is_current = True
        self._budget = 0

    def draw(self, text: str, ending: Ending) -> Sequence[Block]:
        if self._buffer:
            text = self._buffer.feed(text) + ("" if ending is Ending.OPEN else self._buffer.flush())
        self._reader.feed(text)
        if ending is Ending.EXACT:
            self._reader.finish()
            return self._document.draw(self._reader.parser.document, last=True)
        if ending is Ending.CUT:
            return self._document.draw(self._reader.preview(ending), last=True)
        self._is_current &= not text
        if not self._is_current:
            self._budget += _BUDGET_PER_FRAME + _BUDGET_PER_CHARACTER * len(text)
            if self._budget >= self._document.work:
                self._blocks = self._document.draw(self._reader.preview(ending), last=False)
                self._budget -= len(self._reader.unread)
                self._is_current = True
        return self._blocks
