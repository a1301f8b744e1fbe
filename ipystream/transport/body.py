"""Tells a provider's raw stream from a model's text, and decodes either from bytes."""

from __future__ import annotations

import codecs
import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from ipystream.adapters import adapter_of
from ipystream.adapters.failures import is_failure
from ipystream.model.patterns import pattern
from ipystream.transport.sse import Framer, Message

BLOCK_SIZE = 65_536
Bytes = bytes | bytearray | memoryview
Media = Literal["unknown", "json", "events"]
"""What a response's content type declares."""

_SSE_OPENINGS: tuple[str, ...] = ("data: {", "data:{", "event:", "id:", "retry:", ": ")
# A comment needs no space after its colon, but ":smile:" and ":)" begin text.
_BARE_COMMENT = pattern(r":[\w .,=/-]*?(?:(?P<end>[\r\n]|data:|event:)|\Z)")
# With no spaces, and with the value of a leading "id" or "model" left out.
_JSON_OPENINGS = (
    *(f'{{"id":"","{key}"' for key in ("object", "created", "model", "provider", "choices")),
    *(f'{{"model":"","{key}"' for key in ("created_at", "remote_model", "message", "response")),
    '{"id":"","type":"message"',
    '{"model":"","id"',
    '{"object":"chat.completion',
    '{"choices":[{',
    '{"candidates":[{"content"',
    '{"message":{"role"',
    '{"type":"message_start"',
    '{"type":"response.',
)
_BODY_OPENINGS = (*_JSON_OPENINGS, '{"error":', '[{"candidates"', '{"promptFeedback"')
_DECLARED_OPENINGS = ("data:", "event:", "id:", "retry:", "error: {", ":", "{", "[{")
_FIRST_VALUE = r'^(\{"(?:id|model)":")[^"]*'
_LONGEST_OPENING = 200
_LONGEST_WAIT = 250_000


class Raw(NamedTuple):
    """A chunk that may be SSE or NDJSON. The first of its run says what it was declared to be."""

    data: str | Bytes
    opens: Media | None = None


class Body:
    """A run of bytes or text. `is_raw` says whether it is a raw stream, once that is known."""

    def __init__(self, media: Media = "unknown") -> None:
        self.is_raw: bool | None = None
        self._utf8 = codecs.getincrementaldecoder("utf-8")("replace")
        self._sniffer = _Sniffer(media)
        self._framer = Framer()
        self._held: list[str] = []
        self._at_start = True
        self._first_bytes = b""

    def feed(self, data: str | Bytes) -> Iterator[str | Message]:
        """Yield text, or the messages of a raw stream."""
        text = data if isinstance(data, str) else self._decode(bytes(data))
        if not text:
            return
        unmarked = text.removeprefix("\ufeff") if self._at_start else text
        self._at_start = False
        if self.is_raw is None:
            self._held.append(text)
            self.is_raw = self._sniffer.feed(unmarked)
            if self.is_raw is None:
                return
            text, self._held = "".join(self._held), []
            unmarked = text.removeprefix("\ufeff")
        if self.is_raw:
            yield from self._framer.feed(unmarked)
        else:
            yield text

    def close(self) -> Iterator[str | Message]:
        yield from self.feed(self._utf8.decode(b"", final=True))
        if self._held:
            yield "".join(self._held)
        yield from self._framer.close()

    def _decode(self, data: bytes) -> str:
        self._first_bytes += data[: 2 - len(self._first_bytes)]
        if self._first_bytes in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
            self._held = []
            raise ValueError(
                "these bytes open with a UTF-16 BOM, and bytes are read as UTF-8:"
                ' open the file as text, with encoding="utf-16"'
            )
        return self._utf8.decode(data)


class Labeller:
    """Marks the text and bytes that may be a raw stream as `Raw`, so that they get decoded.

    Nothing is held back here, so an interrupt loses nothing and each chunk stays one chunk.
    """

    def __init__(self) -> None:
        self.is_text = False
        """Whether the run in hand is known to be text, and needs no more labels."""
        self._body: Body | None = None
        self._decoder_is_busy = False  # it may still hold some of the last `Raw` chunk

    def restart(self) -> None:
        """Judge the next text afresh: a stream has begun or ended."""
        self.is_text, self._body = False, None

    def label(self, chunk: object) -> object:
        if chunk is None:
            return None
        if not isinstance(chunk, str | Bytes):
            self.restart()
            self._decoder_is_busy = isinstance(chunk, Raw)
            return chunk
        if self.is_text or not chunk:
            return chunk
        is_first = self._body is None
        body = self._body = self._body or Body()
        if body.is_raw is None:
            next(body.feed(chunk), None)
        self.is_text = body.is_raw is False
        was_busy, self._decoder_is_busy = self._decoder_is_busy, not self.is_text
        if self.is_text and not was_busy:
            return chunk
        return Raw(chunk, "unknown" if is_first else None)


class _Sniffer:
    """Judges a run by how it begins.

    Text is the default. It is a raw stream only once a first message has parsed and has a
    provider's shape, unless events were declared. Waiting for that would delay an answer that is
    JSON itself, so the wait is given up as soon as the opening differs from every provider's.
    """

    def __init__(self, media: Media) -> None:
        self._media = media
        self._head = ""
        self._opening: str | None = None
        self._room = _LONGEST_WAIT
        self._framer = Framer()

    def feed(self, text: str) -> bool | None:
        """Return whether the stream is a provider's, or `None` if that cannot be told yet."""
        text = text[: self._room]
        self._room -= len(text)
        if self._opening is None:
            # A server that keeps a request waiting sends any amount of white space first.
            start = text if self._head or self._media == "unknown" else text.lstrip()
            self._head += start[: _LONGEST_OPENING - len(self._head)]
            if not self._may_open():
                return False
        if self._opening is not None and self._media == "events":
            return True
        for message in self._framer.feed(text):
            return self._opening is not None and self._is_from_provider(message)
        return None if self._room else False

    def _may_open(self) -> bool:
        head, openings = self._head.lstrip(), _SSE_OPENINGS
        if self._media == "events":  # some servers declare this, and send plain text
            openings = _DECLARED_OPENINGS
        elif (comment := _BARE_COMMENT.match(head)) and not head.startswith(": "):
            head = ": " if comment["end"] else ":"
        elif head.startswith(("{", "[")):
            # A body that is declared as JSON may also be indented, or be an error.
            head = "".join(head.split()) if self._media == "json" else head.replace(" ", "")
            head = re.sub(_FIRST_VALUE, r"\1", head)
            openings = _BODY_OPENINGS if self._media == "json" else _JSON_OPENINGS
        self._opening = next(filter(head.startswith, openings), None)
        if self._opening is not None:
            return True
        return len(self._head) < _LONGEST_OPENING and any(o.startswith(head) for o in openings)

    def _is_from_provider(self, message: Message) -> bool:
        adapter = adapter_of(message.value)
        if adapter and adapter.__name__.endswith(".ollama"):
            return "done" in message.value  # without it, its shape is any chat message's
        if adapter is None and (self._opening in _SSE_OPENINGS or self._media == "json"):
            return is_failure(message.value) or message.event in ("error", "ping")
        return adapter is not None
