"""Tells a provider's raw stream from a model's text, by how it begins.

Text is the default. The verdict is "wire" only once a first message has parsed and has a
provider's shape, unless events were declared. Waiting for that would delay an answer that is JSON
itself, so the wait is given up as soon as the opening differs from every provider's.
"""

from __future__ import annotations

import re
from typing import Literal

from ipystream.adapters import adapter_of
from ipystream.adapters.failures import is_failure
from ipystream.model.patterns import pattern
from ipystream.transport.sse import Framer, Message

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


class Sniffer:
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
            return self._opening is not None and self._is_providers(message)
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

    def _is_providers(self, message: Message) -> bool:
        adapter = adapter_of(message.value)
        if adapter and adapter.__name__.endswith(".ollama"):
            return "done" in message.value  # without it, its shape is any chat message's
        if adapter is None and (self._opening in _SSE_OPENINGS or self._media == "json"):
            return is_failure(message.value) or message.event in ("error", "ping")
        return adapter is not None
