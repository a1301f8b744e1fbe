"""What the reasoning splitter puts out, and the white space at the edges of it."""

from __future__ import annotations

from ipystream.model.events import Reasoning, Relabel, Text, ToolCall
from ipystream.pipeline.harmony import CallBody

Piece = Text | Reasoning | ToolCall | Relabel
Kind = type[Text] | type[Reasoning]


class RunWriter:
    """Collects the pieces of the text between markers."""

    def __init__(self) -> None:
        self.held = 0
        self.has_written = False
        """Whether more than white space has come since the last marker."""
        self._pieces: list[Piece] = []
        self._space: list[str] = []
        self._kind: Kind = Text
        self._run: Kind | None = None
        self._trim = False
        self._hold_space = False
        self._call: CallBody | None = None

    def take(self) -> list[Piece]:
        pieces, self._pieces = self._pieces, []
        return pieces

    def after_marker(self, kind: Kind, *, trim: bool, hold_space: bool) -> None:
        """`trim` drops white space after this marker, and `hold_space` before the next one."""
        self._take_space()
        self._end_call()
        self._kind, self._trim, self._hold_space = kind, trim, hold_space
        self.has_written = False

    def start_call(self, name: str) -> None:
        """Make the text up to the next marker the arguments of a call."""
        self._pieces.append(ToolCall("", name))
        self._call, self._run = CallBody(), None

    def write(self, text: str) -> None:
        if self._call:
            self._pieces.append(self._call.feed(text))
            return
        body = text.rstrip()
        if (body or self.has_written) and not self._hold_space:
            body = text
        if body:
            lead = self._take_space()
            self._emit(lead + body if self.has_written else self._opening(lead + body))
            self.has_written = True
        if tail := text[len(body) :]:
            self._space.append(tail)
            self.held += len(tail)

    def relabel(self, kind: Kind) -> None:
        if self._run not in (None, kind):
            self._pieces.append(Relabel("text" if kind is Text else "reasoning"))
            self._run = kind
        self._kind, self._hold_space = kind, False

    def end_run(self, *, keep_space: bool) -> None:
        self._end_call()
        space = self._take_space()
        if space and keep_space and (self.has_written or not self._trim):
            self._emit(space)
        self._run = None

    def _end_call(self) -> None:
        if self._call:
            self._pieces.append(self._call.close())
            self._call = None

    def _opening(self, text: str) -> str:
        if not self._trim:
            return text
        body = text.lstrip()
        if self._kind is Reasoning:
            return "\n\n" * (self._run is Reasoning) + body
        # Without its indent, a first line could change the meaning of the lines under it.
        _, line_end, indent = text[: len(text) - len(body)].rpartition("\n")
        return indent + body if line_end and indent not in ("", " ") else body

    def _emit(self, text: str) -> None:
        self._pieces.append(self._kind(text))
        self._run = self._kind

    def _take_space(self) -> str:
        space, self._space, self.held = "".join(self._space), [], 0
        return space
