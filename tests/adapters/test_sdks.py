"""The real clients, against the loopback mock."""

import asyncio
import ssl
import urllib.request
from functools import cache

import pytest

from ipystream import ToolResult, display_stream, last_result, record, replay, transport
from ipystream.model.errors import ProviderError
from tests.support import wire
from tests.support.provider_server import NOT_FOUND, PATHS

anthropic, genai, httpx, ollama, openai, requests = map(
    pytest.importorskip, ["anthropic", "google.genai", "httpx", "ollama", "openai", "requests"]
)

pytestmark = pytest.mark.filterwarnings("ignore:Received unexpected tool content block")

ASK = [{"role": "user", "content": "Where is it warmer?"}]


@pytest.fixture(autouse=True)
def _one_tls_context(monkeypatch):
    """Loading the certificates is most of the cost of making a client, and no test uses them."""
    monkeypatch.setattr(ssl, "create_default_context", _tls_context)


def _tls_context(*_, **__):
    return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


class Clients:
    """Each method makes one call. Clients outlive their calls, as they do in a notebook."""

    def __init__(self, url, is_async=False):
        self.url, self.is_async = url, is_async
        self.client = cache(self.make_client)

    def make_client(self, name):
        prefix = "Async" * self.is_async
        if name == "openai":
            return getattr(openai, prefix + "OpenAI")(base_url=self.url + "/v1", max_retries=0)
        if name == "anthropic":
            return getattr(anthropic, prefix + "Anthropic")(base_url=self.url, max_retries=0)
        if name == "gemini":
            return genai.Client(http_options={"base_url": self.url})
        if name == "ollama":
            return getattr(ollama, prefix + "Client")(host=self.url)
        return getattr(httpx, prefix + "Client")(base_url=self.url)

    def chat(self, model, stream=True):
        create = self.client("openai").chat.completions.create
        return create(model=model, messages=ASK, stream=stream)

    def chat_manager(self, model):
        return self.client("openai").chat.completions.stream(model=model, messages=ASK)

    def chat_raw(self, model):
        completions = self.client("openai").chat.completions.with_streaming_response
        return completions.create(model=model, messages=ASK, stream=True)

    def chat_httpx(self, model, api="chat"):
        return self.client("httpx").stream(
            "POST", PATHS[api], json={"model": model, "stream": True}
        )

    def chat_langchain(self, model, stream=True):
        return self.langchain("OpenAI", model, stream, base_url=self.url + "/v1", max_retries=0)

    def responses(self, model, stream=True):
        return self.client("openai").responses.create(model=model, input="Hi", stream=stream)

    def responses_manager(self, model):
        return self.client("openai").responses.stream(model=model, input="Hi")

    def responses_langchain(self, model):
        options = {"base_url": self.url + "/v1", "max_retries": 0, "use_responses_api": True}
        return self.langchain("OpenAI", model, **options)

    def anthropic(self, model, stream=True):
        create = self.client("anthropic").messages.create
        return create(model=model, messages=ASK, max_tokens=99, stream=stream)

    def anthropic_manager(self, model):
        return self.client("anthropic").messages.stream(model=model, messages=ASK, max_tokens=99)

    def anthropic_httpx(self, model):
        return self.chat_httpx(model, "anthropic")

    def anthropic_langchain(self, model, stream=True):
        options = {"base_url": self.url, "max_retries": 0, "max_tokens": 99}
        return self.langchain("Anthropic", model, stream, **options)

    def gemini(self, model, stream=True):
        client = self.client("gemini")
        models = (client.aio if self.is_async else client).models
        generate = models.generate_content_stream if stream else models.generate_content
        return generate(model=model, contents="Hi")

    def ollama(self, model, stream=True):
        return self.client("ollama").chat(model, ASK, stream=stream)

    def ollama_httpx(self, model):
        return self.chat_httpx(model, "ollama")

    def ollama_langchain(self, model):
        return self.langchain("Ollama", model, base_url=self.url, reasoning=True)

    def langchain(self, provider, model, stream=True, **options):
        module = pytest.importorskip(f"langchain_{provider.lower()}")
        chat_model = getattr(module, f"Chat{provider}")(model=model, **options)
        return getattr(chat_model, "a" * self.is_async + ("stream" if stream else "invoke"))("Hi")


CALLS = [name for name in vars(Clients) if name.partition("_")[0] in wire.STREAMS]
# LangChain's ChatOpenAI drops a refusal, and nothing in ChatOllama's chunks promises a finish.
UNKNOWABLE = {("chat_langchain", "refusal"), ("ollama_langchain", "eof")}
ENDINGS = [
    (name, ending, reason)
    for name in CALLS
    for ending, reason in wire.ENDINGS[name.partition("_")[0]].items()
    if (name, ending) not in UNKNOWABLE
]


def show(url, name, model, is_async=False, **options):
    clients = Clients(url, is_async)
    if not is_async:
        return display_stream(getattr(clients, name)(model, **options), view="none")

    async def on_a_loop():
        return await display_stream(getattr(clients, name)(model, **options), view="none")

    return asyncio.run(on_a_loop())


@pytest.mark.parametrize(("name", "ending", "reason"), ENDINGS)
def test_each_ending_is_told_truly(server, name, ending, reason):
    result = show(server.url, name, ending)

    wire.assert_told(result, ending, reason, thoughts=name != "chat_langchain")


@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize("name", CALLS)
def test_the_model_and_token_counts_are_the_providers(server, name, is_async):
    result = show(server.url, name, "tools", is_async)

    wire.assert_told(result, thoughts=name != "chat_langchain")
    assert (result.metrics.input_tokens, result.metrics.output_tokens) == (wire.READ, wire.WRITTEN)
    assert result.metrics.model == wire.MODEL


@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize("name", CALLS)
def test_an_error_event_raises_and_keeps_what_arrived(server, name, is_async):
    with pytest.raises(Exception, match=wire.FAILURE):
        show(server.url, name, "error", is_async)

    assert (last_result().status, last_result().text) == ("failed", "".join(wire.ANSWER))


@pytest.mark.parametrize("name", ["chat", "anthropic_manager", "gemini", "ollama", "chat_httpx"])
def test_a_dropped_connection_raises_and_keeps_what_arrived(server, name):
    with pytest.raises(Exception, match=r"(?i)connection"):
        show(server.url, name, "drop")

    assert (last_result().status, last_result().text) == ("failed", "".join(wire.ANSWER))


@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize("name", ["chat_httpx", "ollama_httpx"])
def test_an_http_error_raises_with_the_providers_message(server, name, is_async):
    with pytest.raises(ProviderError, match=f"^HTTP 404: {NOT_FOUND}$"):
        show(server.url, name, "missing", is_async)


@pytest.mark.parametrize("name", [*wire.WHOLES, "chat_langchain", "anthropic_langchain"])
@pytest.mark.parametrize("is_async", [False, True])
def test_a_finished_response_renders(server, name, is_async):
    result = show(server.url, name, "tools", is_async, stream=False)

    wire.assert_told(result, thoughts=name != "chat_langchain")
    assert result.metrics.output_tokens == wire.WRITTEN


@pytest.mark.parametrize("name", [*wire.STREAMS, "anthropic_langchain", "responses_langchain"])
def test_chunks_may_be_dumped_to_dicts(server, name):
    clients = Clients(server.url)
    chunks = getattr(clients, name)("tools")

    wire.assert_told(display_stream((chunk.model_dump() for chunk in chunks), view="none"))


@pytest.mark.parametrize("name", wire.STREAMS)
def test_an_async_client_can_be_used_again(server, name):
    async def three_times():
        call = getattr(Clients(server.url, is_async=True), name)
        return [await display_stream(call("tools"), view="none") for _ in range(3)]

    for result in asyncio.run(three_times()):
        wire.assert_told(result)


def test_an_agent_loop_over_several_clients_is_one_display(server):
    clients = Clients(server.url)

    def agent():
        yield clients.chat_manager("tools")
        yield ToolResult("call_a", "warm")
        yield from clients.chat("tools")
        yield clients.anthropic_httpx("tools")
        yield "Summing up. "
        yield post(server, "chat", "stop").iter_lines()

    result = display_stream(agent(), view="none")

    assert [call.id for call in result.tool_calls] == ["call_a", "call_b"] * 3
    assert result.text.count("".join(wire.ANSWER)) == 4
    assert (result.status, result.metrics.output_tokens) == ("complete", 4 * wire.WRITTEN)


def post(server, api, model, stream=True):
    body = {"model": model, "stream": stream}
    return requests.post(server.url + PATHS[api], json=body, stream=stream, timeout=20)


@pytest.mark.parametrize("api", PATHS)
@pytest.mark.parametrize(
    "take", [lambda r: r, lambda r: r.iter_lines(), lambda r: r.iter_content(7)]
)
def test_requests_responses_and_their_iterators(server, api, take):
    wire.assert_told(display_stream(take(post(server, api, "tools")), view="none"))


@pytest.mark.parametrize("api", PATHS)
def test_a_finished_http_response(server, api):
    wire.assert_told(display_stream(post(server, api, "tools", stream=False), view="none"))


def test_urllib_responses(server):
    body = b'{"model": "tools", "stream": true}'

    wire.assert_told(
        display_stream(urllib.request.urlopen(server.url + PATHS["chat"], body), view="none")
    )


@pytest.mark.parametrize("api", PATHS)
def test_httpx_lines_are_str_and_lose_only_the_separator_that_it_splits_at(server, api):
    with Clients(server.url).chat_httpx("tools", api) as response:
        result = display_stream(response.iter_lines(), view="none")

    assert result.text == "".join(wire.ANSWER).replace("\u2028", "\u2028" * (api == "ollama"))
    assert len(result.tool_calls) == 2


def test_requests_is_read_without_waiting_for_a_full_buffer(server):
    response = post(server, "chat", "stall")
    chunks = transport.chunks(response)

    assert b"data: " in next(chunks).data
    chunks.close()
    assert response.raw.closed


@pytest.mark.parametrize("name", ["chat", "anthropic"])
def test_a_stream_that_is_left_early_is_closed(server, name):
    stream = getattr(Clients(server.url), name)("stall")
    chunks = transport.chunks(stream)
    next(chunks)
    chunks.close()

    async def leave_early():
        stream = await getattr(Clients(server.url, is_async=True), name)("stall")
        chunks = transport.achunks(stream)
        await anext(chunks)
        await chunks.aclose()
        return stream.response.is_closed

    assert stream.response.is_closed
    assert asyncio.run(leave_early())


@pytest.mark.parametrize("name", ["chat_manager", "gemini", "anthropic_httpx"])
def test_a_clients_stream_is_recorded_and_replayed(server, name, tmp_path):
    clients = Clients(server.url)
    source = getattr(clients, name)("tools")

    wire.assert_told(display_stream(record(source, tmp_path / "a.jsonl"), view="none"))
    wire.assert_told(display_stream(replay(tmp_path / "a.jsonl", speed=1e6), view="none"))
