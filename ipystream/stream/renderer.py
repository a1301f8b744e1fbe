"""Chunks in, frames out, with no I/O, clock or thread."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ipystream.hosts.tracebacks import own_frames_hidden
from ipystream.model.options import OptionArguments, Options
from ipystream.stream.result import Result
from ipystream.stream.stream import Stream

if TYPE_CHECKING:
    from typing_extensions import Unpack


class Renderer:
    """Turns a stream into HTML, for a display of your own. It shows nothing by itself.

    Call `feed` with each chunk, `html` whenever you want a frame, and `close` at the end.

    options  those of `display_stream`, except `view`, `background` and `cache`
    """

    def __init__(self, **options: Unpack[OptionArguments]) -> None:
        self._stream = Stream(Options.parse(options))

    @property
    def result(self) -> Result:
        """The result so far."""
        return self._stream.result

    def feed(self, chunk: object) -> None:
        """Take a `chunk`: `str`, `bytes`, an event or a client's. The work waits for a frame."""
        __tracebackhide__ = True
        if not self._stream.write(chunk):
            raise ValueError("this stream has ended, and takes no more chunks")

    def html(self) -> str:
        """Return the frame now: sanitised content, with no buttons, labels or status."""
        return self._stream.result.html

    @own_frames_hidden
    def close(self) -> Result:
        """End the stream and return its result. Closing again changes nothing."""
        self._stream.end()
        return self._stream.result
