"""Token counts and cost, in each API's form."""

import pytest

from ipystream import display_stream
from tests.support.wire import chat_chunk

COUNTS = {"prompt_tokens": 100, "completion_tokens": 20, "total_tokens": 120}
CACHED = {"prompt_tokens_details": {"cached_tokens": 80}}
THOUGHT = {"completion_tokens_details": {"reasoning_tokens": 15}}


def chat(beside=None, **usage):
    """Some servers repeat their running totals."""
    extras = {"usage": COUNTS | usage, **(beside or {})}
    return [chat_chunk(content="Hi") | extras, chat_chunk("stop") | extras]


def gemini(answer, **more):
    usage = {"promptTokenCount": 100, "candidatesTokenCount": answer, "totalTokenCount": 120}
    return [{"candidates": [{"finishReason": "STOP"}], "usageMetadata": usage | more}]


def bedrock(read):
    usage = {"inputTokens": read, "outputTokens": 20, "totalTokens": 120}
    return [{"metadata": {"usage": usage | {"cacheReadInputTokens": 80}}}]


def claude(**usage):
    return [{"type": "message", "content": [], "stop_reason": "end_turn", "usage": usage}]


def langchain(*pairs, **metadata):
    head = {"type": "AIMessageChunk", "content": "a", "response_metadata": metadata}
    return [head | {"usage_metadata": {"input_tokens": r, "output_tokens": w}} for r, w in pairs]


COMPACTION = {"type": "compaction", "input_tokens": 10, "cache_read_input_tokens": 80}
ITERATIONS = [COMPACTION | {"output_tokens": 15}, {"type": "message", "input_tokens": 10}]
RESPONSE = {"input_tokens": 100, "output_tokens": 20, "input_tokens_details": {"cached_tokens": 0}}
CASES = {
    "nothing more": (chat(), None, None),
    "openai": (chat(**CACHED, **THOUGHT), 80, None),
    "responses": ([{"object": "response", "usage": RESPONSE}], 0, None),
    "deepseek": (chat(prompt_cache_hit_tokens=80), 80, None),
    "openrouter": (chat(cost=0.25, **CACHED), 80, 0.25),
    "free": (chat(cost=0), None, 0),
    "own key": (
        chat(cost=0.25, is_byok=True, cost_details={"upstream_inference_cost": 5}),
        None,
        5.25,
    ),
    "xai": (chat(completion_tokens=5, cost_in_usd_ticks=25 * 10**8, **THOUGHT), None, 0.25),
    "perplexity": (chat(cost={"total_cost": 0.25}), None, 0.25),
    "litellm": (chat({"_hidden_params": {"response_cost": 0.25}}), None, 0.25),
    "llama.cpp": (chat({"timings": {"cache_n": 80}}), 80, None),
    "anthropic": (claude(input_tokens=20, cache_read_input_tokens=80, output_tokens=20), 80, None),
    "compaction": (claude(input_tokens=10, output_tokens=5, iterations=ITERATIONS), 80, None),
    "gemini": (gemini(5, thoughtsTokenCount=15, cachedContentTokenCount=80), 80, None),
    "adk with litellm": (gemini(20, thoughtsTokenCount=15), None, None),
    "bedrock": (bedrock(20), 80, None),
    "strands with openai": (bedrock(100), 80, None),
    "langchain's increments": (langchain((100, 5), (0, 5), (0, 10)), None, None),
    "langchain's totals": (langchain((100, 5), (100, 10), (100, 20)), None, None),
    "langchain's cost": (langchain((100, 20), token_usage={"cost": 0.25}), None, 0.25),
}


@pytest.mark.parametrize(("chunks", "cached", "cost"), CASES.values(), ids=CASES)
def test_counts_are_as_the_provider_reports_them(chunks, cached, cost):
    metrics = display_stream(chunks, view="none").metrics

    assert (metrics.input_tokens, metrics.output_tokens) == (100, 20)
    assert (metrics.cached_tokens, metrics.cost) == (cached, cost)


def test_the_responses_of_a_loop_add_up():
    first = chat(cost=0.25, **CACHED)
    metrics = display_stream(
        [*first, *(chunk | {"id": "c2"} for chunk in first)], view="none"
    ).metrics

    assert (metrics.input_tokens, metrics.cached_tokens, metrics.cost) == (200, 160, 0.5)
