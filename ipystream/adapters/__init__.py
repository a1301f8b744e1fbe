"""Finds the adapter for a chunk. docs/architecture.md shows how to write one.

Every module in `providers/` and `frameworks/` is an adapter, with these functions:

    matches(chunk)              whether the chunk is surely its own. No two adapters claim the same
    read(chunk, state)          tells a `ResponseState` what the chunk holds
    also_matches(chunk, state)  optional: claims a plainer chunk, if it read the one before
    stream_of(source)           optional: the stream inside an object that holds one, or `None`

A module that only unwraps a source has `stream_of` alone. It may be called more than once, so it
must not start the stream. It sees a plain generator only if an adapter has that package's name.
"""

from __future__ import annotations

from functools import cache
from importlib import import_module
from pkgutil import iter_modules
from types import ModuleType
from typing import Any

from ipystream.adapters import frameworks, providers
from ipystream.adapters.fields import generator_package
from ipystream.adapters.response import ResponseState


def adapter_of(chunk: object) -> ModuleType | None:
    if _is_plain(chunk):
        return None
    # Only LangGraph streams plain tuples, and each is looked up to tell it from a list of chunks.
    is_tuple = type(chunk) is tuple
    adapters = [import_module(_module_paths()["langgraph"])] if is_tuple else all_adapters()
    return next((adapter for adapter in adapters if adapter.matches(chunk)), None)


def read_chunk(chunk: object, state: ResponseState) -> bool:
    """Have the chunk's adapter read it, and say whether it has one."""
    last = state.stream.adapter
    adapter = last if last and last.matches(chunk) else adapter_of(chunk)
    if adapter is None and hasattr(last, "also_matches") and last.also_matches(chunk, state):
        adapter = last
    if adapter is None:
        return False
    if adapter is not last and adapter.__name__.startswith(frameworks.__name__):
        state.stream.rule_out_history("this is a framework's run, which keeps its own history")
    state.stream.adapter = adapter
    adapter.read(chunk, state)
    return True


def as_message(chunk: object) -> Any:
    """Return the chunk as a message of a conversation, or `None` if it is none."""
    if _is_plain(chunk) and not isinstance(chunk, list):
        return None
    return message_reader().as_message(chunk)


@cache
def message_reader() -> Any:
    """Return the module that reads messages. It loads adapters, which plain text never needs."""
    return import_module("ipystream.adapters.conversation")


def stream_of(source: object) -> Any:
    """Return the stream that the object holds, without starting it, or `None`."""
    if _is_plain(source) and generator_package(source) not in _module_paths():
        return None
    for adapter in all_adapters("stream_of"):
        if (stream := adapter.stream_of(source)) is not None:
            return stream
    return None


@cache
def all_adapters(with_function: str = "matches") -> list[ModuleType]:
    modules = map(import_module, _module_paths().values())
    return [module for module in modules if hasattr(module, with_function)]


@cache
def _module_paths() -> dict[str, str]:
    return {
        module.name: f"{folder.__name__}.{module.name}"
        for folder in (providers, frameworks)
        for module in iter_modules(folder.__path__)
    }


def _is_plain(value: object) -> bool:
    """Text, lists, generators and functions are no client's own, so they load no adapter."""
    module = type(value).__module__
    return module in ("builtins", "functools") and not isinstance(value, (dict, tuple))
