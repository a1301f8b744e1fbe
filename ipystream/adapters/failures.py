"""Finds the provider's message in an error that arrived as data."""

from __future__ import annotations

import json

from ipystream.adapters.fields import fields_of, get, items, string
from ipystream.model.errors import ProviderError

_UNEXPLAINED = "the provider reported an error, with no message"
_LONGEST_MESSAGE = 1000
_KINDS = ("type", "object", "event", "event_type")
_BESIDE_ERROR = frozenset(("error", "error_type", "request_id", "event_id", *_KINDS))
_FLAT_ERROR = _BESIDE_ERROR | {"message", "detail", "code", "param", "status", "sequence_number"}


def is_failure(chunk: object) -> bool:
    """Say whether the chunk is an error and nothing else. Among other fields, `error` is data."""
    if any(string(chunk, kind) == "error" for kind in _KINDS):
        return _FLAT_ERROR.issuperset(fields_of(chunk))
    return reports_error(chunk) and _BESIDE_ERROR.issuperset(fields_of(chunk))


def reports_error(chunk: object) -> bool:
    """Say whether a chunk that is known to be a provider's has an error in it."""
    return bool(get(chunk, "error")) or string(chunk, "type") == "error"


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
