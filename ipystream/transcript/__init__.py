"""The core: chunks in, frames out. It has no I/O, clock, thread or IPython."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ipystream.model.options import OptionArguments, Options
from ipystream.transcript.result import Result
from ipystream.transcript.transcript import Transcript

if TYPE_CHECKING:
    from typing_extensions import Unpack


class Renderer:
    """Turns a stream into HTML frames, for a display of your own.

    It takes the options of `display_stream`, except `view` and `background`.
    """

    def __init__(self, **options: Unpack[OptionArguments]) -> None:
        self._transcript = Transcript(Options.parse(options))
        self._result = Result(self._transcript)

    @property
    def result(self) -> Result:
        """The result so far."""
        return self._result

    def feed(self, chunk: object) -> None:
        """Take a `str`, `bytes`, an event or a client's chunk. The work waits for a frame."""
        try:
            self._transcript.add(chunk)
        except Exception as error:
            if not self._transcript.survives(error):
                self._transcript.end(error)
            raise

    def html(self) -> str:
        """Return the frame now: sanitised content, with no buttons, labels or status."""
        return self._result.html

    def close(self) -> Result:
        """End the stream and return its result. Closing again changes nothing."""
        self._transcript.end()
        return self._result
