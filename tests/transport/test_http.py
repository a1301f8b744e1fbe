"""Compressed bodies, broken connections and the edges of SSE, with each HTTP client."""

import gzip
import http.client
import io
import json
from types import SimpleNamespace

import pytest

from ipystream import display_stream, last_result
from ipystream.model.errors import ProviderError
from tests.support import wire

httpx, requests, urllib3 = map(pytest.importorskip, ["httpx", "requests", "urllib3"])

BODY = "".join(wire.events_on_the_wire("chat", "tools")).encode()


def response(client, body, status=200, missing=0, **headers):
    """Return what a client makes of a reply, with no socket. `missing` bytes never come."""
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    headers.update(
        {"content-type": "text/event-stream", "content-length": str(len(body) + missing)}
    )
    if client == "httpx":
        return httpx.Response(status, headers=headers, content=iter([body]))
    head = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
    message = io.BytesIO(f"HTTP/1.1 {status} X\r\n{head}\r\n".encode() + body)
    reply = http.client.HTTPResponse(SimpleNamespace(makefile=lambda _: message))
    reply.begin()
    if client == "urllib":
        return reply
    # requests makes its `raw` in this way.
    options = {} if client == "urllib3" else {"preload_content": False, "decode_content": False}
    raw = urllib3.HTTPResponse(reply, headers, status, **options)
    if client == "requests":
        return requests.adapters.HTTPAdapter().build_response(requests.PreparedRequest(), raw)
    return raw


DECOMPRESSING = ["httpx", "requests", "requests.raw", "urllib3"]


@pytest.mark.parametrize("client", DECOMPRESSING)
def test_the_client_decompresses_an_answer_and_an_error(client):
    answer = response(client, gzip.compress(BODY), content_encoding="GZIP")
    error = response(client, gzip.compress(b'{"error": "Gone"}'), 500, content_encoding="gzip")

    wire.assert_told(display_stream(answer, view="none"))
    with pytest.raises(ProviderError, match=r"^HTTP 500: Gone$"):
        display_stream(error, view="none")


@pytest.mark.parametrize(
    ("client", "name"), [("urllib", "gzip"), *((client, "lzma") for client in DECOMPRESSING)]
)
def test_a_compression_that_the_client_leaves_is_refused_by_name(client, name):
    with pytest.raises(ValueError, match=f"compressed with {name}"):
        display_stream(response(client, b"\x1f\x8b", content_encoding=name), view="none")
    with pytest.raises(ProviderError, match=f"^HTTP 500: .*compressed with {name}"):
        display_stream(response(client, b"\x1f\x8b", 500, content_encoding=name), view="none")


@pytest.mark.parametrize(
    ("client", "error"),
    [
        ("requests", requests.exceptions.ChunkedEncodingError),
        ("requests.raw", urllib3.exceptions.ProtocolError),
        ("urllib", http.client.IncompleteRead),
    ],
)
def test_a_broken_connection_raises_the_clients_own_error(client, error):
    with pytest.raises(error):
        display_stream(response(client, BODY, missing=9), view="none")

    assert last_result().text == "".join(wire.ANSWER)


def test_a_damaged_body_raises_the_clients_own_error():
    with pytest.raises(requests.exceptions.ContentDecodingError):
        display_stream(response("requests", BODY, content_encoding="gzip"), view="none")


FIRST = f"data: {json.dumps(wire.chat_chunk(content='a'))}\n\n"


@pytest.mark.parametrize("split", [list, lambda text: [text]])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    "error",
    [
        'data: {"message": "Gone"}\nevent: error\n\n',
        "data: Gone\nevent: error\n",
        'error: {"message": "Gone"}\n\n',
    ],
)
def test_an_error_event_in_any_form(error, line_end, split):
    with pytest.raises(ProviderError, match=r"^Gone$"):
        display_stream(split((FIRST + error).replace("\n", line_end)), view="none")


@pytest.mark.parametrize("split", [list, lambda text: [text]])
def test_a_comment_that_quotes_an_event_is_a_comment(split):
    assert display_stream(split(f"{FIRST}: again {FIRST}"), view="none").text == "a"
