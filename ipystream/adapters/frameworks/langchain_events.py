"""LangChain's `astream_events`, for a model, a chain or a graph."""

from __future__ import annotations

from ipystream.adapters.fields import class_names, get, has, items, string
from ipystream.adapters.frameworks import langgraph
from ipystream.adapters.graph_run import run_of, speaker_in
from ipystream.adapters.response import ResponseState, StreamState
from ipystream.model.values import as_text


class _Runs:
    def __init__(self) -> None:
        self.shown: set[str] = set()
        """The runs whose output has been shown, and those around them, which repeat it."""
        self.inputs: dict[str, object] = {}  # of the tools that are running


def matches(chunk: object) -> bool:
    return string(chunk, "event").startswith("on_") and has(chunk, "run_id") and has(chunk, "data")


def read(chunk: object, state: ResponseState) -> None:
    stream, runs = state.stream, state.stream.memo(_Runs)
    kind, run_id, data = string(chunk, "event"), str(get(chunk, "run_id")), get(chunk, "data")
    node = speaker_in(get(chunk, "metadata"))
    if kind.startswith(("on_chat_model", "on_llm")):
        _read_model(kind, chunk, node or string(chunk, "name"), stream)
        runs.shown.update(items(chunk, "parent_ids"))
    elif kind.startswith("on_tool"):
        _read_tool(kind, chunk, stream.speaker_or_latest(node))
    elif kind == "on_custom_event":
        run_of(stream).read_custom(data)
    elif kind == "on_chain_stream" and not items(chunk, "parent_ids"):
        output = get(data, "chunk")
        if langgraph.matches(output):
            langgraph.read(output, state)
        elif run_id not in runs.shown:  # a chain with no model in it
            (state.text if isinstance(output, str) else state.data)(output)


def _read_model(kind: str, chunk: object, name: str, stream: StreamState) -> None:
    run_id, data, metadata = str(get(chunk, "run_id")), get(chunk, "data"), get(chunk, "metadata")
    shown, piece, output = stream.memo(_Runs).shown, get(data, "chunk"), get(data, "output")
    if kind == "on_chat_model_stream":
        shown.add(run_id)
        run_of(stream).read_streamed(piece, run_id, name, metadata)
    elif kind == "on_llm_stream":
        shown.add(run_id)
        stream.claim(run_id, name).text(string(piece) or string(piece, "text"))
    elif kind == "on_chat_model_end" and run_id not in shown:
        run_of(stream).read_streamed(output, run_id, name, metadata)
    elif kind == "on_llm_end" and run_id not in shown:
        for choices in items(output, "generations"):
            stream.claim(run_id, name).text(string(next(iter(choices), None), "text"))
    if kind.endswith("_end"):
        run_of(stream).seen[string(output, "id")] = None
        run_of(stream).end_streamed(run_id)


def _read_tool(kind: str, chunk: object, state: ResponseState) -> None:
    inputs, run_id = state.stream.memo(_Runs).inputs, str(get(chunk, "run_id"))
    data = get(chunk, "data")
    if kind == "on_tool_start":
        inputs[run_id] = get(data, "input")
    if kind not in ("on_tool_end", "on_tool_error") or class_names(get(data, "error"), "langgraph"):
        return  # LangGraph's own errors are interrupts and jumps
    given, output = inputs.pop(run_id, None), get(data, "output")
    call_id = string(output, "tool_call_id") or string(data, "tool_call_id") or run_id
    is_command = "Command" in class_names(output, "langgraph")
    if not (is_command or state.stream.ledger.knows(call_id)):  # no model asked for it
        state.call(None, call_id, string(chunk, "name"), given or {}, hosted=True)
        state.finish("stop")
    if kind == "on_tool_error":
        state.result(call_id, as_text(get(data, "error")), is_error=True)
    else:
        run_of(state.stream).read_tool_output(call_id, output, state)
    state.stream.memo(_Runs).shown.update((run_id, *items(chunk, "parent_ids")))
