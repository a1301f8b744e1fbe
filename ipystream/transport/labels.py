"""Marks the text and bytes that may be a provider's raw stream, so that they reach the decoder.

Nothing is held back here, so an interrupt loses nothing and each chunk stays one chunk.
"""

from __future__ import annotations

from ipystream.transport.body import Body, Bytes, Raw


class Labeller:
    def __init__(self) -> None:
        self.is_text = False
        """Whether the run in hand is known to be text, and needs no more labels."""
        self._body: Body | None = None
        self._decoder_is_busy = False

    def restart(self) -> None:
        """Judge the next text afresh: a stream has begun or ended."""
        self.is_text, self._body = False, None

    def label(self, chunk: object) -> object:
        if not isinstance(chunk, str | Bytes):
            self.restart()
            self._decoder_is_busy = isinstance(chunk, Raw)
            return chunk
        if self.is_text or not chunk:
            return chunk
        is_first = self._body is None
        body = self._body = self._body or Body()
        if body.is_wire is None:
            next(body.feed(chunk), None)
        self.is_text = body.is_wire is False
        was_busy, self._decoder_is_busy = self._decoder_is_busy, not self.is_text
        if self.is_text and not was_busy:
            return chunk
        return Raw(chunk, "unknown" if is_first else None)
