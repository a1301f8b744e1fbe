"""LiteLLM, huggingface_hub, Mistral, Cohere, Bedrock and instructor."""

from copy import deepcopy
from importlib import import_module

import pytest
from pydantic import BaseModel

from tests.adapters.test_logprobs import FORMS, assert_read
from tests.frameworks.story import ASK, KEY, QUESTION, show
from tests.support import wire


def litellm_call(server, provider, method):
    import litellm

    model, url = (
        f"{provider}/{server.script(wire.CALLS)}",
        server.url + "/v1" * (provider == "openai"),
    )
    return getattr(litellm, method)(model, ASK, api_base=url, api_key=KEY, stream=True)


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
def test_litellm_inside_either_kind_of_generator(server, provider):
    def plain():
        yield litellm_call(server, provider, "completion")

    async def asynchronous(method):
        stream = litellm_call(server, provider, method)
        yield await stream if method == "acompletion" else stream

    wire.assert_told(show(plain))
    wire.assert_told(show(lambda: asynchronous("completion")))
    wire.assert_told(show(lambda: asynchronous("acompletion")))


def test_litellm_keeps_anthropics_signature(server):
    (message,) = show(lambda: litellm_call(server, "anthropic", "completion")).messages

    thinking = {"type": "thinking", "thinking": "".join(wire.THOUGHTS), "signature": wire.SIGNATURE}
    assert message["thinking_blocks"] == [thinking, {"type": "redacted_thinking", "data": "hidden"}]


@pytest.mark.parametrize("kind", ["InferenceClient", "AsyncInferenceClient"])
def test_huggingface_hub(server, kind):
    import huggingface_hub

    client = getattr(huggingface_hub, kind)(base_url=server.url, api_key=KEY)
    model = server.script(wire.CALLS)

    result = show(lambda: client.chat_completion(ASK, model=model, stream=True))

    wire.assert_told(result)
    assert [call["id"] for call in result.messages[0]["tool_calls"]] == ["call_a", "call_b"]


@pytest.mark.parametrize("method", ["stream", "stream_async"])
def test_mistral(server, method):
    from mistralai.client import Mistral

    client = Mistral(api_key=KEY, server_url=server.url)

    result = show(lambda: getattr(client.chat, method)(model=server.script(), messages=ASK))

    wire.assert_told(result, "stop", "stop", thoughts=False)


@pytest.mark.parametrize("kind", ["ClientV2", "AsyncClientV2"])
def test_cohere(server, kind):
    import cohere

    client = getattr(cohere, kind)(api_key=KEY, base_url=server.url)

    wire.assert_told(
        show(lambda: client.chat_stream(model=server.script(wire.CALLS), messages=ASK))
    )


def test_bedrock(server):
    import boto3

    session = boto3.Session(KEY, KEY, region_name="eu-north-1")
    client = session.client("bedrock-runtime", endpoint_url=server.url)

    def converse():
        asked = [{"role": "user", "content": [{"text": QUESTION}]}]
        return client.converse_stream(modelId=server.script(wire.CALLS), messages=asked)

    wire.assert_told(show(converse))
    wire.assert_told(show(lambda: converse()["stream"]))


def test_instructor(server):
    import instructor
    from openai import OpenAI

    class Place(BaseModel):
        city: str

    client = instructor.from_openai(OpenAI(base_url=server.url + "/v1", api_key=KEY))

    def partial():
        model = server.script([("c", "Place", {"city": "São Paulo"})])
        return client.create_partial(model=model, messages=ASK, response_model=Place)

    assert show(partial, snapshots=True).json == {"city": "São Paulo"}
    with pytest.raises(TypeError, match="snapshots=True"):
        show(partial)


@pytest.mark.parametrize(
    ("form", "path"),
    [
        ("chat", "huggingface_hub.ChatCompletionStreamOutput"),
        ("chat, finished", "huggingface_hub.ChatCompletionOutput"),
        ("text generation", "huggingface_hub.TextGenerationStreamOutput"),
        ("text generation, finished", "huggingface_hub.TextGenerationOutput"),
        ("chat", "litellm.ModelResponseStream"),
        ("chat, finished", "litellm.ModelResponse"),
    ],
)
def test_logprobs_in_the_clients_objects(form, path):
    module, _, name = path.partition(".")
    kind = getattr(import_module(module), name)
    chunks = deepcopy(FORMS[form][0])

    assert_read([kind(**c) if module == "litellm" else kind.parse_obj(c) for c in chunks])
