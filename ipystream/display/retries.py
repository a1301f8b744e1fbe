"""Which failures are worth another try, and how long to wait for it."""

from __future__ import annotations

import random
import re
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any

from ipystream.adapters.fields import get
from ipystream.model.errors import LimitError
from ipystream.stream.result import Result

FIRST_SECONDS = 0.5
_LONGEST_SECONDS = 60.0
# A server that asks for a longer wait has run out of quota, and the row fails with its error.
_LONGEST_ASKED_SECONDS = 600.0
# Where the clients keep an HTTP status, and the response's headers. The last of each is boto3's.
_STATUSES = (
    *(["status_code"], ["code"], ["status"], ["response", "status_code"]),
    ["response", "ResponseMetadata", "HTTPStatusCode"],
)
_HEADERS = (
    *(["headers"], ["response", "headers"], ["raw_response", "headers"]),
    ["response", "ResponseMetadata", "HTTPHeaders"],
)
# No SDK is imported, so a timeout or a broken connection is known by the names of its classes.
_BROKEN = (
    "Timeout|Connect|Disconnected|NetworkError|RemoteProtocolError|IncompleteRead"
    "|ChunkedEncodingError|ClientPayloadError"
)
# What the clients raise for an error event, once a stream has begun with the status 200.
_ERROR_EVENTS = ("ProviderError", "APIError", "APIStatusError", "ResponseError", "EventStreamError")
_BAD_REQUEST = "invalid_request|authentication|permission|context.length|content.filter"
# An answer that ended for one of these reasons would end so again.
_FINAL_REASONS = ("length", "content_filter", "refusal", "pause_turn")


def pause_before_retry(result: Result, *, is_invalid: bool, attempts: int) -> float | None:
    """Return the seconds to wait before trying again, or `None` if that would not help."""
    error = result.error
    if error is None:
        is_dropped = result.status == "truncated" and result.finish_reason not in _FINAL_REASONS
        is_transient = is_invalid or is_dropped
    else:
        is_transient = not isinstance(error, LimitError) and _is_transient(error)
    asked = _asked_pause(error)
    if not is_transient or asked > _LONGEST_ASKED_SECONDS:
        return None
    # The jitter keeps rows that failed together from coming back together.
    grown = FIRST_SECONDS * 2.0 ** min(attempts - 1, 16) * random.uniform(1, 1.25)
    return max(min(grown, _LONGEST_SECONDS), asked)


def _is_transient(error: BaseException) -> bool:
    for cause in _causes(error):
        statuses = (get(cause, *path) for path in _STATUSES)
        if status := next((s for s in statuses if isinstance(s, int) and 300 <= s < 600), None):
            return status in (408, 429) or status >= 500
        if any(re.search(_BROKEN, kind.__name__) for kind in type(cause).__mro__):
            return True
        if type(cause).__name__ in _ERROR_EVENTS:
            return not re.search(_BAD_REQUEST, f"{cause} {get(cause, 'body')}")
    return False


def _asked_pause(error: BaseException | None) -> float:
    """Return the seconds of a `Retry-After` header, which holds a number or a date."""
    for cause in _causes(error):
        for path in _HEADERS:
            found: Any = get(cause, *path)
            pairs = found.items() if hasattr(found, "items") else ()
            headers = {str(name).lower(): str(value) for name, value in pairs}
            with suppress(KeyError, ValueError):
                return max(0, float(headers["retry-after-ms"]) / 1000)
            with suppress(KeyError, ValueError):
                return max(0, float(headers["retry-after"]))
            with suppress(KeyError, ValueError):
                return parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time()
    return 0


def _causes(error: BaseException | None) -> list[BaseException]:
    """Return an error and those that it was raised from, as when a framework wraps a client's."""
    causes: list[BaseException] = []
    while error is not None and error not in causes:
        causes.append(error)
        error = error.__cause__
    return causes
