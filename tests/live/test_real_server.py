"""The real clients against a real server. These hold for any answer, whatever its words."""

import math
from functools import partial
from typing import Literal

import anthropic
import openai
import pydantic
import pytest

from ipystream import Cache, display_map, display_stream, last_result, record, render, replay
from tests.support.llama_server import CONTEXT, MODEL, get, wait_until
from tests.support.visible import text_of

APIS = ["chat", "responses", "anthropic"]


class Label(pydantic.BaseModel):
    mood: Literal["happy", "sad"]


def user(text):
    return [{"role": "user", "content": text}]


def json_of(model):
    schema = {"name": model.__name__, "schema": model.model_json_schema()}
    return {"type": "json_schema", "json_schema": schema}


@pytest.fixture
def ask(client, anthropic_client):
    """Start a stream in one of the server's APIs. Each takes the same messages."""

    def ask(api, messages, limit=16, **more):
        more |= {"model": MODEL, "stream": True}
        if api == "responses":
            return client.responses.create(input=messages, max_output_tokens=limit, **more)
        if api == "anthropic":
            return anthropic_client.messages.create(messages=messages, max_tokens=limit, **more)
        more["stream_options"] = {"include_usage": True}
        if api == "completions":
            return client.completions.create(
                prompt=messages[0]["content"], max_tokens=limit, **more
            )
        return client.chat.completions.create(messages=messages, max_tokens=limit, **more)

    return ask


@pytest.mark.parametrize("api", [*APIS, "completions"])
def test_an_answer_is_shown_as_it_was_sent(ask, api):
    result = display_stream(ask(api, user("Why is the sky blue? Because")))

    assert (result.status, result.finish_reason) in [("complete", "stop"), ("truncated", "length")]
    assert result.text.strip()
    assert result.text == result.raw
    assert result.metrics.model == MODEL
    assert result.metrics.input_tokens > 0
    assert 0 < result.metrics.output_tokens <= 16
    assert result.tokens == []
    if result.status == "complete":
        assert result.html == render(result.text).html


def test_a_schema_is_kept_and_its_value_has_a_probability(ask):
    stream = ask("chat", user("I won! Mood?"), 60, response_format=json_of(Label), logprobs=True)
    result = display_stream(stream, schema=Label)
    start = result.text.rindex(result.parsed.mood)
    end = start + len(result.parsed.mood)
    own = [
        each for each in result.tokens if start < each.start + len(each.text) and each.start < end
    ]

    assert result.repairs == []
    assert result.probabilities == {"mood": pytest.approx(math.exp(sum(t.logprob for t in own)))}


def test_each_token_keeps_the_probability_that_the_server_gave_it(ask, tmp_path):
    chunks = list(ask("chat", user("Name three fruits."), 24, logprobs=True, top_logprobs=3))
    choices = [chunk.choices[0] for chunk in chunks if chunk.choices]
    sent = [
        (entry.token, entry.logprob)
        for choice in choices
        for entry in (choice.logprobs.content if choice.logprobs else [])
        if entry.token == choice.delta.content
    ]
    result = display_stream(record(chunks, tmp_path / "run.jsonl"), tokens=True)

    assert sent
    assert set(sent) <= {(token.text, token.logprob) for token in result.tokens}
    for token in result.tokens:
        assert result.text.startswith(token.text, token.start)
        assert 0 < len(token.alternatives) <= 3
    assert "ips-token" in result.html
    assert text_of(result.html) == text_of(display_stream(chunks).html)
    assert display_stream(replay(tmp_path / "run.jsonl", math.inf)).tokens == result.tokens


def test_legacy_completions_have_probabilities_too(ask):
    result = display_stream(ask("completions", user("One, two, three,"), 8, logprobs=2))

    assert result.tokens
    assert all(result.text.startswith(each.text, each.start) for each in result.tokens)


@pytest.mark.parametrize("api", ["chat", "anthropic"])
def test_stop_keeps_what_came_and_frees_the_server(ask, address, api):
    endless = {"extra_body": {"ignore_eos": True}} if api == "chat" else {}
    stream = ask(api, user("Write a very long story."), CONTEXT - 100, **endless)
    running = display_stream(stream, background=True)
    wait_until(lambda: running.partial.text)
    running.stop()
    wait_until(lambda: not any(slot["is_processing"] for slot in get(f"{address}/slots")))
    written = [
        slot["next_token"][0]["n_decoded"]
        for slot in get(f"{address}/slots")
        if "next_token" in slot
    ]

    assert running.result().status == "interrupted"
    assert running.result().text
    assert max(written) < 100  # it was not left to run to its limit


@pytest.mark.parametrize("api", APIS)
def test_a_real_error_is_raised_and_shown(ask, api):
    with pytest.raises((openai.BadRequestError, anthropic.BadRequestError)) as raised:
        display_stream(partial(ask, api, user("word " * 3 * CONTEXT)))

    assert last_result().status == "failed"
    assert last_result().error is raised.value
    assert "context" in text_of(last_result()._repr_mimebundle_()["text/html"])


@pytest.mark.parametrize("api", APIS)
def test_the_server_takes_its_answer_back_for_a_second_turn(ask, api):
    history = user("Say hello.")
    first = display_stream(ask(api, history))
    history += [*first.messages, *user("Say it again.")]
    second = display_stream([*history, ask(api, history)])

    assert second.text.strip()
    assert second.metrics.input_tokens > first.metrics.input_tokens + first.metrics.output_tokens
    assert text_of(first.html) in text_of(second.html)


def test_a_cached_map_asks_once_and_keeps_its_probabilities(ask, tmp_path):
    asked = []

    def label(text):
        asked.append(text)
        return ask("chat", user(f"{text} Mood?"), 60, response_format=json_of(Label), logprobs=True)

    texts = ["I won!", "I lost my keys.", "What a fine day."]
    options = {"schema": Label, "concurrency": 2, "cache": Cache(tmp_path, key="moods")}
    first, again = (display_map(label, texts, **options) for _ in range(2))
    frame = first.to_pandas(probabilities=True)

    assert sorted(asked) == sorted(texts)
    assert frame.mood.isin(["happy", "sad"]).all()
    assert frame.mood_probability.between(0, 1).all()
    assert frame.equals(again.to_pandas(probabilities=True))
    assert again.to_pandas(details=True).cached.all()
