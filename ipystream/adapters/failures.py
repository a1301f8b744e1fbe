"""Finds the provider's message in an error that arrived as data."""

from __future__ import annotations

import json

from ipystream.adapters.fields import get, items, string
from ipystream.model.errors import ProviderError

_UNEXPLAINED = "the provider reported an error, with no message"
_LONGEST_MESSAGE = 1000


def is_failure(chunk: object) -> bool:
    return bool(get(chunk, "error")) or "error" in (string(chunk, "type"), string(chunk, "object"))


def message_of(failure: object) -> str:
    """Return the message from any of the places where providers put it."""
    error = get(failure, "error") or failure
    if isinstance(error, str):
        return error
    return string(error, "message") or string(error, "detail") or string(error, "code")


def provider_error(failure: object) -> ProviderError:
    error = get(failure, "error")
    return ProviderError(message_of(failure) or (str(error) if error else _UNEXPLAINED))


def http_error(status: int, body: bytes) -> ProviderError:
    text = body.decode("utf-8", "replace").strip()
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        value = None
    # Gemini wraps its error in a list.
    message = message_of(next(iter(items(value)), value)) or text
    return ProviderError(f"HTTP {status}: {message[:_LONGEST_MESSAGE] or 'no message'}")
