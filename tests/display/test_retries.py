"""Which failures `display_map` tries again, and when."""

import asyncio
import time
from contextlib import suppress
from email.utils import formatdate
from http.client import IncompleteRead

import pytest

from ipystream import Finish, ProviderError, Usage, display_map, display_stream, last_result
from ipystream.display import retries

anthropic, httpx, ollama, openai, requests = map(
    pytest.importorskip, ["anthropic", "httpx", "ollama", "openai", "requests"]
)
REQUEST = httpx.Request("POST", "http://127.0.0.1/")


def response(status, **headers):
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    return httpx.Response(status, headers=headers, request=REQUEST, content=b"{}")


def wrapped(cause):
    error = RuntimeError("the framework's own")
    error.__cause__ = cause
    return error


def pause(ending, attempts=1):
    def source():
        yield "so far"
        if isinstance(ending, Exception):
            raise ending
        yield ending

    with suppress(Exception):
        display_stream(source(), view="none")
    return retries.pause_before_retry(last_result(), is_invalid=False, attempts=attempts)


@pytest.mark.parametrize(
    "ending",
    [
        *(Finish(None), Finish("abort"), TimeoutError(), ConnectionResetError()),
        *(IncompleteRead(b""), httpx.ReadError(""), httpx.RemoteProtocolError("")),
        *(httpx.ReadTimeout(""), requests.exceptions.ChunkedEncodingError(), response(503)),
        *(openai.APIConnectionError(request=REQUEST), ollama.ResponseError("", 429)),
        *(ProviderError("Overloaded"), wrapped(TimeoutError())),
        openai.RateLimitError("", response=response(429), body=None),
        anthropic.APIStatusError("", response=response(200), body={"type": "overloaded_error"}),
    ],
)
def test_a_passing_failure_is_tried_again_after_ever_longer_waits(ending):
    assert 0 < pause(ending) < pause(ending, 2) < pause(ending, 3)


@pytest.mark.parametrize(
    "ending",
    [
        *(Finish("length"), Finish("refusal"), KeyError("timeout"), response(404)),
        *(httpx.UnsupportedProtocol(""), ollama.ResponseError("", 404)),
        openai.AuthenticationError("", response=response(401), body=None),
        anthropic.APIStatusError(
            "", response=response(200), body={"type": "invalid_request_error"}
        ),
        response(429, Retry_After="86400"),
    ],
)
def test_any_other_is_not(ending):
    assert pause(ending) is None


def test_retry_after_is_obeyed_in_each_of_its_forms():
    assert pause(response(429, Retry_After="90")) == 90
    assert (
        pause(openai.RateLimitError("", response=response(429, retry_after_ms="7500"), body=0))
        == 7.5
    )
    assert 100 < pause(response(503, Retry_After=formatdate(time.time() + 200, usegmt=True))) <= 200
    assert pause(response(429, Retry_After="soon")) < 1


@pytest.mark.parametrize("is_async", [False, True])
def test_the_row_has_its_last_attempt_and_the_tokens_of_all(monkeypatch, is_async):
    pytest.importorskip("pandas")
    monkeypatch.setattr(retries, "FIRST_SECONDS", 0.001)
    answers = {"a": ["[1", '["x"]', "[3]"], "b": ['["x"]'] * 4}

    def ask(name):
        text = answers[name].pop(0)
        return [text, Usage(output_tokens=2), Finish("stop" if text.endswith("]") else None)]

    async def aask(name):
        await asyncio.sleep(0)
        return ask(name)

    results = display_map(
        aask if is_async else ask, ["a", "b"], schema=list[int], retries=2, view="none"
    )
    table = results.to_pandas(details=True)
    assert (results[0].parsed, answers) == ([3], {"a": [], "b": ['["x"]']})
    assert table[["value", "status", "attempts", "output_tokens"]].to_numpy().tolist() == [
        [[3], "complete", 3, 6],
        [None, "invalid", 3, 6],
    ]
