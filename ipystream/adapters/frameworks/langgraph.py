"""LangGraph, in every stream mode and version. `graph_run.py` shows each message once."""

from __future__ import annotations

import re
from functools import partial
from typing import Any, NamedTuple

from ipystream.adapters.fields import (
    first_string,
    generator_frame,
    generator_package,
    get,
    has,
    items,
    string,
)
from ipystream.adapters.frameworks import langchain
from ipystream.adapters.graph_run import INTERRUPT, messages_in, run_of, speaker_in, speaker_name
from ipystream.adapters.response import ResponseState, StreamState

_MODES = ("messages", "updates", "values", "custom", "tools", "tasks", "checkpoints", "debug")
_TOOL_EVENTS = ("tool-started", "tool-output-delta", "tool-finished", "tool-error")
_MIDDLEWARE = re.compile(r".+\.(before|after)_(agent|model)")


class _Part(NamedTuple):
    path: list[str]
    mode: str  # empty if the chunk does not say, and its shape does not tell
    data: Any
    is_bare: bool = False


class _Labelled(dict[str, Any]):
    """A chunk as the graph gave it, which also knows its stream mode and the graph's input."""

    mode = ""
    last_input: object = None


def stream_of(source: Any) -> object:
    """A state with no messages looks like any dict, so the mode is taken from the call itself."""
    frame = generator_frame(source) if generator_package(source) == "langgraph" else None
    if frame is None or "stream_mode" not in frame.f_locals:
        return None
    arguments = frame.f_locals
    mode = string(arguments["stream_mode"] or get(arguments, "self", "stream_mode"))
    if mode not in ("updates", "values", "custom") or arguments.get("version", "v1") != "v1":
        return None
    given = messages_in("messages", get(arguments, "input", "messages"))
    label = partial(_labelled, mode=mode, last_input=given[-1] if given else None)
    if hasattr(source, "__aiter__"):
        return (label(chunk) async for chunk in source)
    return (label(chunk) for chunk in source)


def matches(chunk: object) -> bool:
    return isinstance(chunk, tuple | dict) and bool(_part(chunk).mode)


def also_matches(chunk: object, state: ResponseState) -> bool:
    """A state with no messages is a plain dict, which only the chunks before it explain."""
    data, known = _part(chunk).data, run_of(state.stream)
    if not (isinstance(data, dict) and data):
        return False
    if known.bare_mode == "values":
        return data.keys() >= known.fields.keys()
    is_update = all(value is None or isinstance(value, dict | list) for value in data.values())
    return known.bare_mode == "updates" and is_update


def read(chunk: object, state: ResponseState) -> None:
    stream, run = state.stream, run_of(state.stream)
    path, mode, data, is_bare = _part(chunk)
    mode = mode or run.bare_mode
    run.bare_mode = mode if is_bare else ""
    if isinstance(data, _Labelled):
        run.last_input = data.last_input
    if mode == "debug":
        mode = "checkpoints" if get(data, "type") == "checkpoint" else "tasks"
        data = get(data, "payload")
    match mode:
        case "messages":
            message, metadata = data
            key = string(metadata, "run_id") if has(message, "event") else string(message, "id")
            task = string(metadata, "langgraph_checkpoint_ns")
            run.read_streamed(message, (task, key), speaker_in(metadata), metadata)
        case "updates":
            run.read_update(data, path)
        case "values":
            run.read_snapshot(data, path)
        # The first checkpoint holds only what earlier runs left.
        case "checkpoints" if string(data, "metadata", "source") != "input":
            run.read_snapshot(get(data, "values"), path)
        case "tasks":
            _read_task(data, path, stream)
        case "tools":
            _read_tool(data, speaker_name(path), stream)
        case "custom":
            run.read_custom(data)
    run.read_interrupts(items(get(chunk, "params") or chunk, "interrupts"))


def _labelled(chunk: Any, mode: str, last_input: object) -> object:
    if isinstance(chunk, tuple) and len(chunk) == 2 and isinstance(chunk[0], tuple):
        return chunk[0], _labelled(chunk[1], mode, last_input)
    if type(chunk) is dict:
        chunk = _Labelled(chunk)
        chunk.mode, chunk.last_input = mode, last_input
    return chunk


def _part(chunk: Any) -> _Part:
    if isinstance(chunk, dict):
        if string(chunk, "type") in _MODES and "ns" in chunk and "data" in chunk:  # version 2
            return _named(items(chunk, "ns"), chunk["type"], chunk["data"])
        if string(chunk, "method") and has(params := chunk.get("params"), "namespace"):  # version 3
            return _named(items(params, "namespace"), chunk["method"], get(params, "data"))
    path: Any = ()
    if isinstance(chunk, tuple) and len(chunk) in (2, 3) and isinstance(chunk[0], tuple):
        path, chunk = chunk[0], chunk[1:] if len(chunk) == 3 else chunk[1]
    if _is_pair(chunk) and string(chunk[0]) in _MODES:
        return _named(path, *chunk)
    mode = chunk.mode if isinstance(chunk, _Labelled) else _mode_of(chunk)
    return _Part(list(map(str, path)), mode, chunk, is_bare=True)


def _named(path: Any, mode: str, data: object) -> _Part:
    fits = _is_pair(data) if mode == "messages" else mode == "custom" or not isinstance(data, str)
    return _Part(list(map(str, path)), mode if fits else "", data)


def _is_pair(value: Any) -> bool:
    return isinstance(value, tuple | list) and len(value) == 2


def _mode_of(data: Any) -> str:
    """Tell the mode from the shape, as a stream of one mode does not name it."""
    if _is_pair(data):
        return "messages" if isinstance(data[1], dict) and langchain.matches(data[0]) else ""
    if not isinstance(data, dict):
        return ""
    if string(data, "event") in _TOOL_EVENTS and "tool_call_id" in data:
        return "tools"
    if data.keys() >= {"step", "type", "payload"}:
        return "debug"
    if data.keys() >= {"config", "values", "next"}:
        return "checkpoints"
    keys = data.keys()
    if keys >= {"id", "name", "triggers"} or keys >= {"id", "name", "result", "interrupts"}:
        return "tasks"
    if any(map(langchain.matches, items(data, "messages")[-1:])):
        return "values"
    if INTERRUPT in data:
        return "updates" if len(data) == 1 else "values"
    is_update = len(data.keys() - {"__metadata__"}) == 1 and any(map(_is_write, data.items()))
    return "updates" if is_update else ""


def _is_write(entry: tuple[object, object]) -> bool:
    node, writes = entry
    return bool(_MIDDLEWARE.fullmatch(str(node))) or any(
        isinstance(fields, dict) and any(messages_in(*field) for field in fields.items())
        for fields in items(writes) or [writes]
    )


def _read_task(task: object, path: list[str], stream: StreamState) -> None:
    name, run = string(task, "name"), run_of(stream)
    if result := get(task, "result"):
        run.read_update({name: result}, path)
    if error := get(task, "error"):
        stream.speaker(speaker_name([*path, name])).notice(f"{name} failed: {error}", "error")
    run.read_interrupts(items(task, "interrupts"))


def _read_tool(event: object, speaker: str, stream: StreamState) -> None:
    kind, call_id = string(event, "event"), string(event, "tool_call_id")
    state = stream.speaker(speaker or "tools")
    if kind == "tool-started" and not stream.ledger.awaits(call_id):
        state.call(None, call_id, string(event, "tool_name"), get(event, "input") or {})
        state.finish("stop")
    elif kind == "tool-finished":
        run_of(stream).read_tool_output(call_id, get(event, "output"), state)
    elif kind == "tool-error":
        state.result(call_id, first_string(event, "message", "code"), is_error=True)
