"""Text Generation Inference, as huggingface_hub's `text_generation(details=True)` gives it."""

from __future__ import annotations

from itertools import zip_longest

from ipystream.adapters.fields import get, has, integer, items, string
from ipystream.adapters.logprobs import read_token
from ipystream.adapters.response import ResponseState


def matches(chunk: object) -> bool:
    token = get(chunk, "token")
    is_streamed = has(token, "special") and has(token, "text")
    return is_streamed or (has(chunk, "generated_text") and has(get(chunk, "details"), "tokens"))


def read(chunk: object, state: ResponseState) -> None:
    token, details = get(chunk, "token"), get(chunk, "details")
    state.enter(__name__, first=not token)
    tokens = [token] if token else items(details, "tokens")
    tops = [items(chunk, "top_tokens")] if token else items(details, "top_tokens")
    for each, others in zip_longest(tokens, tops[: len(tokens)]):
        if not get(each, "special"):  # such as the end of the text, which is no part of the answer
            read_token(each, items(others), state)
    if not get(token, "special"):
        state.text(string(token, "text") if token else string(chunk, "generated_text"))
    state.usage(integer(details, "input_length"), integer(details, "generated_tokens"))
    is_last = get(chunk, "generated_text") is not None
    state.finish(string(details, "finish_reason") or ("stop" if is_last else ""))
