"""Tells a provider's raw stream from a model's text, by how it begins.

Text is the default. The verdict is "wire" only once a first message has parsed and has a
provider's shape. Waiting for that would delay an answer that is JSON itself, so the wait is
given up as soon as the opening differs from every opening that a provider uses.
"""

from __future__ import annotations

import re

from ipystream.sources import ollama
from ipystream.sources.dialects import dialect_of
from ipystream.sources.failures import is_failure
from ipystream.sources.fields import has
from ipystream.sources.sse import Framer, Message

_SSE_OPENINGS: tuple[str, ...] = (
    "data: {",
    "data:{",
    "event:",
    "id:",
    "retry:",
    ": ",
    ":\n",
    ":\r",
)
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
_FIRST_VALUE = r'^(\{"(?:id|model)":")[^"]*'
_LONGEST_OPENING = 200
_LONGEST_WAIT = 250_000


class Sniffer:
    def __init__(self, *, is_json_body: bool = False) -> None:
        """A response that is declared as JSON may also be indented, or be an error."""
        self._is_json_body = is_json_body
        self._head = ""
        self._opening: str | None = None
        self._room = _LONGEST_WAIT
        self._framer = Framer()

    def feed(self, text: str) -> bool | None:
        """Return whether the stream is a provider's, or `None` if that cannot be told yet."""
        text = text[: self._room]
        self._room -= len(text)
        if self._opening is None:
            self._head += text[: _LONGEST_OPENING - len(self._head)]
            if not self._may_open():
                return False
        for message in self._framer.feed(text):
            return self._opening is not None and self._is_providers(message)
        return None if self._room else False

    def _may_open(self) -> bool:
        head, openings = self._head.lstrip(), _SSE_OPENINGS
        if head.startswith(("{", "[")):
            head = "".join(head.split()) if self._is_json_body else head.replace(" ", "")
            head = re.sub(_FIRST_VALUE, r"\1", head)
            openings = _BODY_OPENINGS if self._is_json_body else _JSON_OPENINGS
        self._opening = next(filter(head.startswith, openings), None)
        if self._opening is not None:
            return True
        return len(self._head) < _LONGEST_OPENING and any(o.startswith(head) for o in openings)

    def _is_providers(self, message: Message) -> bool:
        dialect = dialect_of(message.value)
        if dialect is ollama:  # without "done", its shape is any chat message's
            return has(message.value, "done")
        if dialect is None and (self._opening in _SSE_OPENINGS or self._is_json_body):
            return is_failure(message.value) or message.event in ("error", "ping")
        return dialect is not None
