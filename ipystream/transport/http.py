"""Reads the responses of httpx, requests, aiohttp and urllib, and the SDKs' wrappers of them."""

from __future__ import annotations

import codecs
import sys
from collections.abc import AsyncGenerator, Generator, Iterable
from functools import partial
from types import SimpleNamespace
from typing import Any

from ipystream.adapters.failures import http_error
from ipystream.transport.body import BLOCK_SIZE, Media, Raw

_EVENT_TYPES = ("event-stream", "ndjson", "jsonl", "stream+json")
_READERS = ("iter_bytes", "iter_content", "read1", "release")  # the last is aiohttp's
_LONGEST_ERROR = 65_536


def is_response(source: object) -> bool:
    response = unwrapped(source)
    has_status = hasattr(response, "status_code") or hasattr(response, "status")
    return has_status and any(hasattr(response, name) for name in _READERS)


def unwrapped(response: Any) -> Any:
    """Return the client's own response from an SDK's `with_streaming_response`."""
    return getattr(response, "http_response", response)


def is_async(response: Any) -> bool:
    response = unwrapped(response)
    if hasattr(response, "aiter_bytes"):  # httpx has one class for both
        return not (response.is_closed or hasattr(response.stream, "__iter__"))
    return hasattr(response, "__aenter__")


def read(response: Any) -> Generator[Raw, None, None]:
    body = _Body(response)
    for block in _blocks(unwrapped(response)):
        yield from body.feed(block)
    body.check()


async def aread(response: Any) -> AsyncGenerator[Raw, None]:
    body, inner = _Body(response), unwrapped(response)
    blocks = inner.aiter_bytes() if hasattr(inner, "aiter_bytes") else inner.content.iter_any()
    async for block in blocks:
        for raw in body.feed(block):
            yield raw
    body.check()


def _blocks(response: Any) -> Iterable[bytes]:
    if hasattr(response, "iter_bytes"):
        yield from response.iter_bytes()
    elif hasattr(response, "iter_content"):
        yield from _requests_blocks(response)
    elif _is_urllib3(response):
        yield from _urllib3_blocks(response)
    else:
        yield from iter(partial(response.read1, BLOCK_SIZE), b"")
        if missing := getattr(response, "length", 0):  # its `read` raises this, but not `read1`
            from http.client import IncompleteRead

            raise IncompleteRead(b"", missing)


def _requests_blocks(response: Any) -> Iterable[bytes]:
    """Its own iterators wait for a full buffer unless the body is chunked; urllib3's does not."""
    raw: Any = getattr(response, "raw", None)
    if _is_urllib3(raw) and not raw.closed:
        # Passing the blocks through a response lets requests raise its own kinds of error.
        response = type(response)()
        response.raw = SimpleNamespace(stream=lambda *_, **__: _urllib3_blocks(raw))
    blocks: Iterable[bytes] = response.iter_content(None)
    return blocks


def _is_urllib3(response: object) -> bool:
    return hasattr(response, "read1") and hasattr(response, "CONTENT_DECODERS")


def _urllib3_blocks(response: Any) -> Iterable[bytes]:
    is_empty = True
    for block in iter(partial(response.read1, BLOCK_SIZE, decode_content=True), b""):
        is_empty = False
        yield block
    if is_empty:  # by default, it has read the whole body in advance
        yield response.data or b""


def _undecoded(response: Any) -> str:
    """Return the name of a compression that the client leaves as it is, if the body has one."""
    header = response.headers.get("content-encoding", "").lower()
    response = unwrapped(response)
    raw = getattr(response, "raw", response)
    known: Iterable[str] = ()
    if hasattr(response, "iter_bytes"):
        package = type(response).__module__.partition(".")[0]
        known = getattr(sys.modules.get(f"{package}._decoders"), "SUPPORTED_DECODERS", header)
    elif hasattr(raw, "CONTENT_DECODERS"):
        known = raw.CONTENT_DECODERS
    elif not hasattr(response, "read1"):
        return ""  # aiohttp raises an error of its own
    names = (name.strip() for name in header.split(","))
    return next((name for name in names if name not in ("", "identity") and name not in known), "")


class _Body:
    """Labels the blocks of a good response, and gathers the message of a bad one."""

    def __init__(self, response: Any) -> None:
        self._status: int = getattr(response, "status_code", None) or response.status
        self._error = bytearray()
        names = ("retry-after", "retry-after-ms")  # for `retries=`, as on the SDKs' own errors
        self._retry_headers = {name: response.headers.get(name, "") for name in names}
        if compression := _undecoded(response):
            problem = f"the body is compressed with {compression}, which this client does not undo"
            if self._status >= 300:
                raise http_error(self._status, problem.encode())
            raise ValueError(f'{problem}: send the header "Accept-Encoding: identity"')
        media_type, _, parameters = response.headers.get("content-type", "").lower().partition(";")
        self._opens: Media | None = "json" if "json" in media_type else "unknown"
        self._decoder: codecs.IncrementalDecoder | None = None
        if any(name in media_type for name in _EVENT_TYPES):
            self._opens = "events"  # always UTF-8, whatever the header says
        else:
            self._decoder = _decoder_for(parameters.partition("charset=")[2].strip('"; '))

    def feed(self, block: bytes) -> Iterable[Raw]:
        if self._status < 300:
            opens, self._opens = self._opens, None
            return [Raw(self._decoder.decode(block) if self._decoder else block, opens)]
        self._error += block
        if len(self._error) > _LONGEST_ERROR:
            self.check()
        return []

    def check(self) -> None:
        if self._status >= 300:
            error = http_error(self._status, bytes(self._error))
            vars(error).update(status_code=self._status, headers=self._retry_headers)
            raise error


def _decoder_for(charset: str) -> codecs.IncrementalDecoder | None:
    """Return a decoder for a declared charset other than UTF-8, which is the default."""
    try:
        b" ".decode(charset, "replace")  # refuses codecs that are not for text
    except (LookupError, ValueError):
        return None
    codec = codecs.lookup(charset)
    return None if codec.name == "utf-8" else codec.incrementaldecoder("replace")
