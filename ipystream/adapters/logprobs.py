"""Turns each API's form of token probabilities into `Sampled` events.

Every token is passed on as it came, before its chunk's text. The pipeline aligns the two.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from itertools import zip_longest

from ipystream.adapters.fields import either_case as field
from ipystream.adapters.fields import first_string, get, items
from ipystream.adapters.response import ResponseState
from ipystream.model.events import Sampled


def read_logprobs(logprobs: object, state: ResponseState) -> None:
    if not logprobs:
        return
    # OpenAI's chat has two named lists. The Responses API, Ollama and llama.cpp have a bare one.
    for entry in (*items(logprobs), *items(logprobs, "content"), *items(logprobs, "refusal")):
        read_token(entry, items(entry, "top_logprobs") or items(entry, "top_probs"), state)
    # Gemini
    chosen, tops = (items(field(logprobs, f"{kind}_candidates")) for kind in ("chosen", "top"))
    for entry, top in zip_longest(chosen, tops[: len(chosen)]):
        read_token(entry, items(top, "candidates"), state)
    # OpenAI's text completions
    texts = items(logprobs, "tokens")
    columns = (items(logprobs, name)[: len(texts)] for name in ("token_logprobs", "top_logprobs"))
    for text, logprob, top in zip_longest(texts, *columns):
        pairs = top.items() if isinstance(top, Mapping) else ()
        others = [{"token": other, "logprob": value} for other, value in pairs]
        read_token({"token": text, "logprob": logprob}, others, state)


def read_token(token: object, others: Iterable[object], state: ResponseState) -> None:
    alternatives: dict[str, float] = {}
    for other in others:
        if (logprob := _logprob(other)) is not None:
            # Two tokens can have one spelling. The likelier comes first.
            alternatives.setdefault(_text(other), logprob)
    state.emit(Sampled(_text(token), _logprob(token), alternatives, state.speaker))


def _text(token: object) -> str:
    """Only the bytes are exact where a token holds part of a character."""
    data = items(token, "bytes")
    if data and all(type(byte) is int and 0 <= byte < 256 for byte in data):
        return bytes(data).decode("utf-8", "surrogateescape")
    return first_string(token, "token", "text")


def _logprob(token: object) -> float | None:
    for value in (get(token, "logprob"), field(token, "log_probability")):
        if isinstance(value, int | float):
            return float(value)
    probability = get(token, "prob")
    is_measured = isinstance(probability, int | float) and probability > 0
    return math.log(probability) if is_measured else None
