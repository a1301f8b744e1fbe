"""`watch` in code that was written for the stream that it wraps."""

import asyncio
from contextlib import asynccontextmanager, contextmanager

import pytest

from ipystream import watch
from tests.support import wire
from tests.support.loopback import confine_to
from tests.support.provider_server import ProviderServer

ASK = {"model": "tools", "messages": [{"role": "user", "content": "Where is it warmer?"}]}


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    with ProviderServer() as running:
        confine_to(running, monkeypatch)
        yield running


class Source:
    request_id, closed = "r1", 0

    def __iter__(self):
        yield from "abc"

    def close(self):
        self.closed += 1


def test_it_is_a_context_manager_and_an_iterator_with_the_sources_attributes():
    with watch(source := Source(), view="none") as stream:
        assert (next(stream), stream.request_id) == ("a", "r1")
        for _ in stream:
            break
        assert list(stream) == ["c"]
    assert (stream.result.text, stream.result.status, source.closed) == ("abc", "complete", 1)
    with pytest.raises(AttributeError, match="missing"):
        assert stream.missing


@pytest.mark.parametrize("taken", [0, 1])
def test_leaving_the_block_or_closing_ends_it(taken):
    with watch(source := Source(), view="none") as stream:
        text = "".join(next(stream) for _ in range(taken))
    assert (stream.result.text, stream.result.status, source.closed) == (text, "interrupted", 1)
    stream = watch(source := Source(), view="none")
    stream.close()
    assert (stream.result.status, source.closed) == ("interrupted", 1)


def test_an_error_in_the_block_shows_and_reaches_the_sources_manager():
    seen = []

    @contextmanager
    def manager():
        try:
            yield Source()
        except LookupError as error:
            seen.append(error)
            raise

    with pytest.raises(LookupError), watch(manager(), view="none") as stream:
        raise LookupError
    assert (stream.result.status, seen) == ("failed", [stream.result.error])


def test_an_async_manager_needs_async_with():
    @asynccontextmanager
    async def manager():
        yield

    with pytest.raises(TypeError, match="async with"), watch(manager(), view="none"):
        pass


def test_one_that_is_never_read_shows_nothing(capsys):
    watch(Source(), view="terminal")
    assert capsys.readouterr() == ("", "")


@pytest.mark.filterwarnings("ignore:Received unexpected tool content block")
def test_the_sdks_own_examples_work(server):
    openai, anthropic = map(pytest.importorskip, ["openai", "anthropic"])
    chat = openai.OpenAI(api_key="unused", base_url=server.url + "/v1").chat.completions
    with watch(chat.create(**ASK, stream=True), view="none") as stream:
        assert (stream.response.status_code, bool(list(stream))) == (200, True)
    wire.assert_told(stream.result)

    messages = anthropic.Anthropic(api_key="unused", base_url=server.url).messages
    with watch(messages.stream(**ASK, max_tokens=9), view="none") as stream:
        assert next(stream.text_stream) in stream.result.text
        assert stream.get_final_message().stop_reason == "tool_use"
    wire.assert_told(stream.result)

    async def cell():
        chat = openai.AsyncOpenAI(api_key="unused", base_url=server.url + "/v1").chat.completions
        async with watch(chat.create(**ASK, stream=True), view="none") as stream:
            assert [chunk async for chunk in stream]
        wire.assert_told(stream.result)
        messages = anthropic.AsyncAnthropic(api_key="unused", base_url=server.url).messages
        async with watch(messages.stream(**ASK, max_tokens=9), view="none") as stream:
            assert await anext(stream.text_stream) in stream.result.text
            assert (await stream.get_final_message()).stop_reason == "tool_use"
        wire.assert_told(stream.result)

    asyncio.run(cell())
