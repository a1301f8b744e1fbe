"""One thing on the page that text streams into: a run of text or thoughts, or a tool's."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ipystream.formats import Format
from ipystream.formats.segments import Segmenter
from ipystream.formats.text import TextFormat
from ipystream.model.annotations import Annotation, Annotations
from ipystream.model.blocks import Block, end_sizes, omission
from ipystream.model.buffer import TextBuffer
from ipystream.model.colours import COLOUR_CODE, Style
from ipystream.model.events import Token
from ipystream.model.frame import Note, PartFrame, PartKind
from ipystream.model.options import FormatName, Options
from ipystream.model.patterns import pattern
from ipystream.model.shading import LEGEND, token_annotation

# All that the pipeline leaves in a log: colours, and backspaces whose text is then erased.
_LOG_CODE = pattern(rf"({COLOUR_CODE}|\x08*\x1b\[K)")


class Part:
    """Collects text, and draws it on demand. It has a parser only while it is drawn and open."""

    def __init__(self, kind: PartKind, format_name: FormatName, options: Options) -> None:
        self.kind = kind
        self.name = ""
        self.text = TextBuffer()
        self.tokens: list[Token] = []
        self.has_legend = False
        self.is_blank = True
        self.cut: bool | None = None
        """Whether the part stopped early. `None` until it has ended."""
        self.started_at: float | None = None
        self.finished_at: float | None = None
        self.result: Part | None = None
        self.is_error = False
        self.caption = ""
        self.role = "assistant"
        self._format_name = format_name
        self._options = options
        self.annotations = Annotations()
        self._needs_redrawing = False  # a citation's mark fell in text that was already drawn
        self.values: dict[str, Any] = {}
        """`json`, `rows` and `repairs`, where drawing repaired JSON has made them already."""
        self._drawing: Drawing | None = None
        self._content: PartFrame | None = None

    @classmethod
    def drawn(cls, content: PartFrame, options: Options) -> Part:
        """Return a part that arrives whole and needs no format, such as an image."""
        part = cls(content.kind, "text", options)
        part.is_blank, part.cut, part._content = False, False, content
        return part

    @property
    def size(self) -> int:
        return self.text.size + (self.result.size if self.result else 0)

    @property
    def is_shown(self) -> bool:
        return not self.is_blank or self.kind in ("tool_call", "tool_result")

    def append(self, text: str, now: float | None) -> tuple[int, str]:
        """Return how much of the earlier text this took back, and what it added."""
        if self.is_blank and text.strip():
            self.is_blank = False
            self.started_at = now if self.started_at is None else self.started_at
        self.text.append(text)
        self._content = None
        if self._drawing:
            self._drawing.unfed.append(text)
        return 0, text

    def take_back(self, size: int) -> None:
        self.text.drop(size)
        self.annotations.truncate(self.text.size)
        drop_tokens_after(self.tokens, self.text.size)
        self._content = None
        if self._drawing:
            self._drawing.take_back(size)

    def shade(self, token: Token) -> None:
        """Show the probability of a token whose text has not been drawn yet."""
        self.annotations.add(token_annotation(token))

    def mark(self, position: int, html: str) -> None:
        """Show a citation's mark. One in text that is already drawn shows when the part ends.

        Drawing the part again for each such mark would be quadratic.
        """
        self.annotations.add(Annotation(position, position, html))
        self._content = None
        # The end of the text is still open, unless an image has just closed there.
        is_open = position == self.text.size and self.text.read()[-1] not in ")>"
        self._needs_redrawing |= self._drawing is not None and not is_open

    def clear_marks(self) -> None:
        self.annotations.clear_marks()
        self._content = self._drawing = None

    def finish(self, now: float | None, *, cut: bool) -> None:
        self.cut, self.finished_at, self._content = cut, now, None
        self.text.read()  # one string takes far less memory than its pieces
        if self._needs_redrawing:
            self._drawing = None

    def frame(self) -> PartFrame:
        if self._content is None:
            self._content = self._draw()
        seconds = None
        if self.started_at is not None and self.finished_at is not None:
            seconds = self.finished_at - self.started_at
        result = self.result.frame() if self.result else None
        return self._content._replace(
            name=self.name,
            seconds=seconds,
            result=result,
            is_error=self.is_error,
            caption=self.caption,
            role=self.role,
        )

    def drop_parser(self) -> None:
        self._drawing = None

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "values": {}}

    def _draw(self) -> PartFrame:
        if self.kind == "reasoning" and self._options.reasoning == "hide":
            return PartFrame(self.kind, finished=self.cut is not None, read_text=self.text.read)
        drawing = self._drawing or Drawing(
            self.kind, self._format_name, self._options, self.text, self.annotations
        )
        self._drawing = drawing if self.cut is None else None
        blocks, notes = drawing.draw(cut=self.cut)
        if notes and self.cut is not None and self.kind == "text":
            self.values = drawing.values()
        notes = [*notes, LEGEND] if self.has_legend else notes
        return PartFrame(self.kind, blocks, notes, self.cut is not None, self.text.read)


class Drawing:
    """Draws a part's text, which it parses only when a frame is asked for.

    If the format fails, the text is shown plain. Past the display limit, only its ends are shown.
    """

    def __init__(
        self,
        kind: PartKind,
        format_name: FormatName,
        options: Options,
        text: TextBuffer,
        annotations: Annotations,
    ) -> None:
        self._kind = kind
        self._format_name = format_name
        self._options = options
        self._text = text
        self._annotations = annotations
        self._failure: Note | None = None
        self._start()

    def _start(self) -> None:
        self._format = self._new_format()
        self._head: Sequence[Block] | None = None  # the start of a text past the display limit
        self.unfed = TextBuffer()
        self.unfed.append(self._text.read())

    def take_back(self, size: int) -> None:
        """Follow the text, which has just lost its last `size` characters."""
        if self._text.size <= self._options.max_display_chars:
            self._head = None
        if self.unfed.drop(size) < size and isinstance(self._format, TextFormat):
            self._format.truncate(self._text.size)

    def draw(self, *, cut: bool | None) -> tuple[Sequence[Block], Sequence[Note]]:
        """Return the blocks and notes for a frame. `cut` is `None` until the text has ended."""
        try:
            blocks, notes = self._draw(cut)
        except Exception as error:
            if self._failure:
                raise
            self._fall_back(error)
            blocks, notes = self._draw(cut)
        return blocks, [*notes, self._failure] if self._failure else notes

    def values(self) -> dict[str, Any]:
        from ipystream.formats.data import Data

        return Data(self._format).repaired_values() if isinstance(self._format, Segmenter) else {}

    def _new_format(self) -> Format:
        name, options = self._format_name, self._options
        if name == "text":
            return TextFormat(self._annotations)
        if self._kind == "tool_call":
            from ipystream.transcript.arguments import ArgumentsFormat

            return ArgumentsFormat(options)
        options = options if name == options.format else replace(options, format=name)
        return Segmenter(options, self._annotations, gives_rows=self._kind != "reasoning")

    def _draw(self, cut: bool | None) -> tuple[Sequence[Block], Sequence[Note]]:
        if self._text.size > self._options.max_display_chars:
            return self._both_ends(has_ended=cut is not None), ()
        if text := self.unfed.take():
            self._format.feed(text)
        if cut is not None:
            self._format.close(cut=cut)
        return self._format.blocks(), self._format.notes()

    def _both_ends(self, *, has_ended: bool) -> Sequence[Block]:
        limit = self._options.max_display_chars
        head_size, tail_size = end_sizes(limit)
        text = self._text.read()
        if self._head is None:
            self._head = _blocks_of(self._new_format(), text[:head_size])
        remark = omission(
            f"{len(text) - head_size - tail_size:,} characters are left out here"
            f" (max_display_chars={limit:,}). The result has them all.",
            settled=has_ended,
        )
        return [*self._head, remark, *_blocks_of(TextFormat(), text[-tail_size:], ended=has_ended)]

    def _fall_back(self, error: Exception) -> None:
        cause = f"the {self._format_name} format failed with {type(error).__name__}"
        self._failure = Note("Shown as plain text", [cause], "warning")
        # The annotations go too, since they may be what failed.
        self._format_name, self._annotations = "text", Annotations()
        self._start()
        message = f"ipystream: {cause}, so the text is shown plain. Please report this bug."
        warnings.warn(message, RuntimeWarning, stacklevel=2)


def drop_tokens_after(tokens: list[Token], size: int) -> None:
    while tokens and (tokens[-1].start or 0) + len(tokens[-1].text) > size:
        tokens.pop()


def _blocks_of(format_: Format, text: str, *, ended: bool = True) -> Sequence[Block]:
    format_.feed(text)
    if ended:
        format_.close(cut=True)
    return format_.blocks()


class LogPart(Part):
    """Plain text with a terminal's codes. Its `text` has none, as colours become annotations."""

    def __init__(self, kind: PartKind, options: Options) -> None:
        super().__init__(kind, "text", options)
        self._style = Style()

    def append(self, text: str, now: float | None) -> tuple[int, str]:
        taken_back, added = 0, []
        for index, piece in enumerate(_LOG_CODE.split(text)):
            if index % 2 == 0:
                self._colour(len(piece))
                added.append(super().append(piece, now)[1])
            elif piece.endswith("m"):
                self._style = self._style.after(piece)
            else:
                size, new = piece.count("\b"), "".join(added)
                self.take_back(size)
                taken_back += max(0, size - len(new))
                added = [new[: max(0, len(new) - size)]]
        return taken_back, "".join(added)

    def _colour(self, size: int) -> None:
        if size and not self.tokens and (classes := self._style.classes()):
            start, tag = self.text.size, f'<span class="ips-log {classes}">'
            self.annotations.extend(Annotation(start, start + size, tag, "</span>"))
