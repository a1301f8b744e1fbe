"""Each client's form of token probabilities, as dicts and as its SDK's objects."""

import math

import pytest

from ipystream import Token, display_stream
from ipystream.adapters import all_adapters
from tests.support.wire import chat_chunk

TOKENS = [Token("Hi", -0.5, {"Hey": -2.0}), Token(" you", -1.5, {" all": -1.0})]
TEXT = "Hi you"


def entry(token, name="token", value="logprob", **more):
    others = [{name: text, value: logprob, **more} for text, logprob in token.alternatives.items()]
    return {name: token.text, value: token.logprob, **more}, others


def entries(tokens):
    return [{**own, "top_logprobs": others} for own, others in map(entry, tokens)]


def text_of(tokens):
    return "".join(token.text for token in tokens)


def chat(tokens, is_last, key="delta"):
    choice = {"index": 0, key: {"role": "assistant", "content": text_of(tokens)}}
    choice |= {"logprobs": {"content": entries(tokens)}, "finish_reason": "stop" * is_last or None}
    kind = "chat.completion.chunk" if key == "delta" else "chat.completion"
    return {**chat_chunk(), "object": kind, "choices": [choice]}


def completion(tokens, is_last):
    logprobs = {
        "tokens": [token.text for token in tokens],
        "token_logprobs": [token.logprob for token in tokens],
        "top_logprobs": [token.alternatives for token in tokens],
    }
    choice = {"text": text_of(tokens), "logprobs": logprobs, "finish_reason": "stop" * is_last}
    return {"object": "text_completion", "choices": [choice]}


def response(tokens, _):
    part = {"type": "output_text", "text": text_of(tokens), "logprobs": entries(tokens)}
    return {"object": "response", "output": [{"type": "message", "content": [part]}]}


def ollama(tokens, is_last):
    message = {"role": "assistant", "content": text_of(tokens)}
    return {"message": message, "logprobs": entries(tokens), "done": is_last}


def gemini(tokens, is_last):
    pairs = [entry(token, value="logProbability") for token in tokens]
    result = {
        "chosenCandidates": [own for own, _ in pairs],
        "topCandidates": [{"candidates": others} for _, others in pairs],
    }
    candidate = {"content": {"parts": [{"text": text_of(tokens)}]}, "logprobsResult": result}
    return {"candidates": [candidate | ({"finishReason": "STOP"} if is_last else {})]}


def langchain(tokens, _, kind="AIMessageChunk", is_bare=False):
    logprobs = entries(tokens) if is_bare else {"content": entries(tokens)}
    message = {"type": kind, "content": text_of(tokens), "id": "m"}
    return message | {"response_metadata": {"logprobs": logprobs}}


def llama_cpp(tokens, is_last):
    chunk = {"content": text_of(tokens), "stop": is_last, "tokens_predicted": 2}
    return chunk | {"completion_probabilities": entries(tokens)}


def streamed(form, **options):
    return [form([token], token is TOKENS[-1], **options) for token in TOKENS]


def response_events():
    whole = response(TOKENS, True)
    for token in TOKENS:
        delta = {"delta": token.text, "logprobs": entries([token]), "output_index": 0}
        yield {"type": "response.output_text.delta", **delta}
    yield {"type": "response.output_text.done", "text": TEXT, "logprobs": entries(TOKENS)}
    yield {"type": "response.output_item.done", "output_index": 0, "item": whole["output"][0]}
    yield {"type": "response.completed", "response": whole}


GENERATED = [entry(token, "text", special=False) for token in TOKENS]
END = {"text": "</s>", "logprob": -0.1, "special": True}
DETAILS = {"tokens": [own for own, _ in GENERATED], "top_tokens": [top for _, top in GENERATED]}
GRAPH = [
    *(("messages", (piece, {"langgraph_node": "n"})) for piece in streamed(langchain)),
    ("updates", {"n": {"messages": [langchain(TOKENS, True, "ai")]}}),
]
FORMS = {
    "chat": (streamed(chat), "openai.types.chat.ChatCompletionChunk"),
    "chat, finished": ([chat(TOKENS, True, "message")], "openai.types.chat.ChatCompletion"),
    "completions": (streamed(completion), "openai.types.Completion"),
    "responses": (list(response_events()), None),
    "responses, finished": ([response(TOKENS, True)], "openai.types.responses.Response"),
    "ollama": (streamed(ollama), "ollama.ChatResponse"),
    "gemini": (streamed(gemini), "google.genai.types.GenerateContentResponse"),
    "gemini, finished": ([gemini(TOKENS, True)], "google.genai.types.GenerateContentResponse"),
    "langchain": (streamed(langchain), "langchain_core.messages.AIMessageChunk"),
    "langchain's ollama": (streamed(langchain, is_bare=True), None),
    "langchain, finished": ([langchain(TOKENS, True, "ai")], "langchain_core.messages.AIMessage"),
    "langgraph": (GRAPH, None),
    "llama.cpp": (streamed(llama_cpp), None),
    "text generation": (
        [
            *({"token": own, "top_tokens": others} for own, others in GENERATED),
            {"token": END, "generated_text": TEXT, "details": {"finish_reason": "eos_token"}},
        ],
        None,
    ),
    "text generation, finished": ([{"generated_text": TEXT, "details": DETAILS}], None),
}


def assert_read(chunks):
    for chunk in chunks:
        assert sum(adapter.matches(chunk) for adapter in all_adapters()) == 1
    result = display_stream(chunks, view="none")

    assert (result.text, result.tokens, result.status) == (TEXT, TOKENS, "complete")


@pytest.mark.parametrize("form", FORMS)
def test_each_token_is_read_once(form):
    assert_read(FORMS[form][0])


@pytest.mark.parametrize("form", [name for name, (_, kind) in FORMS.items() if kind])
def test_from_the_sdks_objects(form):
    chunks, path = FORMS[form]
    module, _, name = path.rpartition(".")
    kind = getattr(pytest.importorskip(module), name)
    build = kind.construct if module.startswith("openai") else kind

    assert_read([build(**chunk) for chunk in chunks])


def test_bytes_are_preferred_to_their_spelling():
    halves = [{"token": "?", "bytes": [byte], "logprob": -1.0} for byte in "é".encode()]
    chunk = chat([Token("é", 0)], True)
    chunk["choices"][0]["logprobs"]["content"] = halves

    assert display_stream([chunk], view="none").tokens == [Token("é", -2.0)]


def test_a_probability_becomes_its_logarithm():
    others = [{"token": "Hey", "prob": 0.25}, {"token": "Ho", "prob": 0.0}]
    chunk = llama_cpp(TOKENS[:1], True)
    chunk["completion_probabilities"] = [{"token": "Hi", "prob": 0.5, "top_probs": others}]

    [token] = display_stream([chunk], view="none").tokens
    assert token == Token("Hi", math.log(0.5), {"Hey": math.log(0.25)})


@pytest.mark.parametrize(
    "logprobs",
    [
        None,
        {},
        3,
        "x",
        {"content": None},
        {"content": [None, {"bytes": [999]}]},
        {"tokens": ["Hi"]},
    ],
)
def test_missing_or_odd_logprobs_leave_the_text_unmarked(logprobs):
    chunk = chat(TOKENS, True)
    chunk["choices"][0]["logprobs"] = logprobs
    result = display_stream([chunk], view="none")

    assert (result.text, result.tokens) == (TEXT, [])


def test_only_the_first_choice_counts():
    other = chat([Token("Hi", -9.0)], False)
    other["choices"][0]["index"] = 1

    assert display_stream([other, *streamed(chat)], view="none").tokens == TOKENS


def test_openais_stream_manager_repeats_no_token():
    pytest.importorskip("openai")
    from openai.lib.streaming.chat import ChatCompletionStreamState
    from openai.types.chat import ChatCompletionChunk

    state = ChatCompletionStreamState()
    chunks = (ChatCompletionChunk.construct(**chunk) for chunk in streamed(chat))
    events = (event for chunk in chunks for event in state.handle_chunk(chunk))

    assert display_stream(events, view="none").tokens == TOKENS
