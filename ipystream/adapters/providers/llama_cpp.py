"""The `/completion` route of llama.cpp's server. Its other routes copy OpenAI's and Anthropic's."""

from __future__ import annotations

from ipystream.adapters.fields import get, has, integer, string
from ipystream.adapters.logprobs import read_logprobs
from ipystream.adapters.response import ResponseState


def matches(chunk: object) -> bool:
    return has(chunk, "tokens_predicted") and has(chunk, "content") and has(chunk, "stop")


def read(chunk: object, state: ResponseState) -> None:
    state.enter(__name__)
    state.model(string(chunk, "model"))
    read_logprobs(get(chunk, "completion_probabilities"), state)
    state.text(string(chunk, "content"))
    if get(chunk, "stop"):
        read, written = integer(chunk, "tokens_evaluated"), integer(chunk, "tokens_predicted")
        state.usage(read, written, cached=integer(chunk, "timings", "cache_n"))
        state.finish("length" if string(chunk, "stop_type") == "limit" else "stop")
        state.end()
