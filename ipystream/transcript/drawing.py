"""Draws one part's text with its format, and guards the reader from that format's failures."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Sequence
from typing import Literal

from ipystream.formats import create_format
from ipystream.formats.base import Format
from ipystream.formats.text import TextFormat
from ipystream.model.blocks import Block
from ipystream.model.buffer import TextBuffer
from ipystream.model.crop import end_sizes, omission
from ipystream.model.frame import Note
from ipystream.model.options import FormatName, Options

DrawingName = FormatName | Literal["arguments"]


class Drawing:
    """Feeds a format only when a frame is asked for."""

    def __init__(self, name: DrawingName, options: Options, whole_text: Callable[[], str]) -> None:
        self._name = name
        self._options = options
        self._whole_text = whole_text
        self._format = _create(name, options)
        self._unfed = TextBuffer()
        self._size = 0
        self._cut: bool | None = None
        self._head: Sequence[Block] | None = None
        self._failure: Note | None = None
        self.append(whole_text())

    def append(self, text: str) -> None:
        self._unfed.append(text)
        self._size += len(text)

    def draw(self, *, cut: bool | None) -> tuple[Sequence[Block], Sequence[Note]]:
        """Return the blocks and notes for a frame. `cut` is `None` until the text has ended."""
        self._cut = cut
        try:
            blocks, notes = self._draw()
        except Exception as error:
            if self._failure:
                raise
            self._fall_back(error)
            blocks, notes = self._draw()
        return blocks, [*notes, self._failure] if self._failure else notes

    def _draw(self) -> tuple[Sequence[Block], Sequence[Note]]:
        if self._size > self._options.max_display_chars:
            return self._both_ends(), ()
        if text := self._unfed.take():
            self._format.feed(text)
        if self._cut is not None:
            self._format.close(cut=self._cut)
        return self._format.blocks(), self._format.notes()

    def _both_ends(self) -> Sequence[Block]:
        limit = self._options.max_display_chars
        head_size, tail_size = end_sizes(limit)
        text = self._whole_text()
        if self._head is None:
            self._head = _blocks_of(_create(self._name, self._options), text[:head_size])
        has_ended = self._cut is not None
        remark = omission(
            f"{len(text) - head_size - tail_size:,} characters are left out here"
            f" (max_display_chars={limit:,}). The result has them all.",
            settled=has_ended,
        )
        return [*self._head, remark, *_blocks_of(TextFormat(), text[-tail_size:], ended=has_ended)]

    def _fall_back(self, error: Exception) -> None:
        cause = f"the {self._name} format failed with {type(error).__name__}"
        self._failure = Note("Shown as plain text", [cause], "warning")
        self._name, self._format, self._head = "text", TextFormat(), None
        self._unfed.take()
        self._unfed.append(self._whole_text())
        message = f"ipystream: {cause}, so the text is shown plain. Please report this bug."
        warnings.warn(message, RuntimeWarning, stacklevel=2)


def _create(name: DrawingName, options: Options) -> Format:
    if name == "arguments":
        from ipystream.transcript.arguments import ArgumentsFormat

        return ArgumentsFormat(options)
    return create_format(name, options)


def _blocks_of(format_: Format, text: str, *, ended: bool = True) -> Sequence[Block]:
    format_.feed(text)
    if ended:
        format_.close(cut=True)
    return format_.blocks()
