"""Reads token counts and cost, under the names that OpenAI's APIs and the frameworks give them.

As in OpenAI's chat, the input count includes cached tokens, and the output count includes thoughts.
"""

from __future__ import annotations

from typing import Any, NamedTuple

from ipystream.adapters.fields import either_case as field
from ipystream.adapters.fields import get

_READ = ("prompt_tokens", "input_tokens")
_WRITTEN = ("completion_tokens", "output_tokens")
_THOUGHT = (
    "completion_tokens_details.reasoning_tokens",
    "output_tokens_details.reasoning_tokens",  # the Responses API
    "output_token_details.reasoning",  # LangChain
    "reasoning_tokens",  # AG-UI
)
_CACHED = (
    "prompt_tokens_details.cached_tokens",
    "prompt_cache_hit_tokens",  # DeepSeek
    "input_tokens_details.cached_tokens",  # the Responses API
    "input_token_details.cache_read",  # LangChain
    "cached_input_tokens",  # AG-UI
)
_TICKS_IN_A_DOLLAR = 10**10


class Counts(NamedTuple):
    read: int | None = None
    written: int | None = None
    thought: int | None = None
    cached: int | None = None
    cost: float | None = None


def counts_in(usage: object) -> Counts:
    read, written, thought, cached, everything = (
        number(usage, *paths) for paths in (_READ, _WRITTEN, _THOUGHT, _CACHED, ["total_tokens"])
    )
    if thought and everything == (read or 0) + (written or 0) + thought:  # xAI counts them apart
        written = total(written, thought)
    return Counts(read, written, thought, cached, cost_in(usage))


def cost_in(usage: object) -> float | None:
    if (ticks := number(usage, "cost_in_usd_ticks")) is not None:  # xAI
        return float(ticks / _TICKS_IN_A_DOLLAR)
    cost: float | None = number(usage, "cost", "cost.total_cost")  # OpenRouter, and Perplexity
    if get(usage, "is_byok"):  # with the user's own key, OpenRouter's `cost` is only its fee
        cost = total(cost, number(usage, "cost_details.upstream_inference_cost"))
    return cost


def number(node: object, *paths: str) -> Any:
    """Return the first number at one of these dotted paths, or `None`."""
    values = (field(node, *path.split(".")) for path in paths)
    return next((value for value in values if type(value) in (int, float)), None)


def total(*counts: Any) -> Any:
    """Add up the counts that were reported. With none, the sum is not known either."""
    known = [count for count in counts if count is not None]
    return sum(known) if known else None
