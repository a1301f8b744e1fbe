"""What a run of LangGraph or LangChain has shown so far.

The same message comes as deltas, in its node's update, in its parent's, and in each snapshot of
the state. It is shown the first time.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping
from typing import Any

from ipystream.adapters.failures import provider_error
from ipystream.adapters.fields import class_names, get, has, items, string
from ipystream.adapters.frameworks import langchain, langchain_protocol
from ipystream.adapters.response import ResponseState, StreamState
from ipystream.model.values import as_text

INTERRUPT = "__interrupt__"
# The prebuilt agents' nodes. Inside a subgraph, the subgraph's name says more.
_PLAIN_NODES = ("model", "agent", "tools")


class GraphRun:
    def __init__(self) -> None:
        self.seen: dict[Hashable, object] = {}  # holding a message keeps its `id()` its own
        self.said: set[str] = set()
        self.said_without_id: set[str] = set()
        self.fields: dict[str, object] = {}
        self.has_updates = False
        self.bare_mode = ""
        """The mode of the last chunk, if that did not name it."""


def speaker_name(path: Iterable[str]) -> str:
    """Name a node by its path, whose steps are like "name:task id"."""
    names = [name for step in path if (name := step.partition(":")[0]) and not name.isdigit()]
    return "/".join([name for name in names if name not in _PLAIN_NODES] or names[-1:])


def speaker_in(metadata: object) -> str:
    path = string(metadata, "langgraph_checkpoint_ns") or string(metadata, "langgraph_node")
    return string(metadata, "lc_agent_name") or speaker_name(path.split("|"))


def read_streamed(message: object, key: Hashable, name: str, stream: StreamState) -> None:
    """Read a piece of a message. `key` tells it from those that are streaming beside it."""
    run = stream.memo(GraphRun)
    is_event = has(message, "event")
    if not (is_event or langchain.is_chunk(message)):
        read_whole(message, name, stream)
        return
    run.seen[string(message, "id")] = None
    # OpenAI's Responses open with an empty chunk, under another id than those that follow.
    if string(message, "id").startswith("resp_") and not (
        is_event or stream.claimed(key) or get(message, "content")
    ):
        langchain.read_usage(get(message, "usage_metadata"), stream.latest)
        return
    state = stream.claim(key, name) if name else stream.unnamed
    if string(message, "event") == "error":
        raise provider_error(message)
    (langchain_protocol if is_event else langchain).read(message, state)
    is_marked = has(message, "chunk_position")  # token counts may follow the finish
    if string(message, "chunk_position") == "last" or (state.finished and not is_marked):
        end_streamed(key, stream)


def end_streamed(key: Hashable, stream: StreamState) -> None:
    if state := stream.claimed(key):
        stream.memo(GraphRun).said.add(state.positions.whole_text().strip())
        state.finish("" if state.is_open or not state.has_content else "stop")
        state.end()
        stream.release(key)


def read_whole(message: Any, name: str, stream: StreamState) -> None:
    run, given_id = stream.memo(GraphRun), string(message, "id")
    if _key(message) in run.seen:
        return
    run.seen[_key(message)] = message
    message = _as_message(message)
    if langchain.kind_of(message) == "ai":
        # A message that a node returns with no id comes again once the graph has given it one.
        text = as_text([get(message, "content"), get(message, "tool_calls") or []])
        if given_id and text in run.said_without_id:
            run.said_without_id.remove(text)
            return
        run.said_without_id.update(() if given_id else [text])
        run.said.add(string(message, "content").strip())
    key = object()
    state = stream.claim(key, name) if name else stream.unnamed
    langchain.read(message, state)
    end_streamed(key, stream)


def read_update(update: object, path: list[str], stream: StreamState) -> None:
    """Read what the nodes returned, by their names."""
    stream.memo(GraphRun).has_updates = True
    for node, writes in update.items() if isinstance(update, Mapping) else ():
        if node == INTERRUPT:
            read_interrupts(items(writes) or [None], stream)
        elif node != "__metadata__":
            for fields in items(writes) or [writes]:
                _read_fields(fields, speaker_name([*path, str(node)]), stream)


def read_snapshot(values: object, path: list[str], stream: StreamState) -> None:
    run = stream.memo(GraphRun)
    fields = dict(_fields_of(values))
    interrupts = items(fields.pop(INTERRUPT, ()))
    messages = [each for name, value in fields.items() for each in messages_in(name, value)]
    if not (any(_key(each) in run.seen for each in messages) if messages else run.fields):
        # This is the input. What comes before the last question is the earlier conversation.
        kinds = [langchain.kind_of(_as_message(each)) for each in messages]
        asked = max((place for place, kind in enumerate(kinds) if kind == "human"), default=-1)
        run.seen.update({_key(each): each for each in messages[: asked + 1]})
        run.fields.update(fields)
    if run.has_updates:  # they have shown each change
        run.fields.update(fields)
    _read_fields(fields, speaker_name(path), stream)
    read_interrupts(interrupts, stream)


def read_interrupts(interrupts: Iterable[object], stream: StreamState) -> None:
    for interrupt in interrupts:
        value = get(interrupt, "value")
        text = "Paused" if value is None else f"Waiting for a human: {as_text(value)}"
        key = (INTERRUPT, string(interrupt, "id"), text)
        if key not in (seen := stream.memo(GraphRun).seen):
            seen[key] = None
            stream.latest.notice(text, "warning")


def read_tool_output(call_id: str, output: object, state: ResponseState) -> None:
    """Read what a tool gave: a message, a `Command` that holds messages, or its own value."""
    if langchain.matches(output):
        read_whole(output, state.speaker or "", state.stream)
    elif "Command" in class_names(output, "langgraph"):
        _read_fields(get(output, "update"), state.speaker or "", state.stream)
    else:
        state.result(call_id, output)


def read_custom(value: object, state: ResponseState) -> None:
    if isinstance(value, str):
        state.notice(value)
    else:
        state.data(value)


def messages_in(name: object, value: object) -> list[Any]:
    value = get(value, "value") if "Overwrite" in class_names(value, "langgraph") else value
    values = value if isinstance(value, list) else [value]
    is_messages = name == "messages" or (values and all(map(langchain.matches, values)))
    return [each for each in values if each is not None] if is_messages else []


def _read_fields(fields: object, speaker: str, stream: StreamState) -> None:
    run, changed = stream.memo(GraphRun), {}
    for name, value in _fields_of(fields):
        messages = messages_in(name, value)
        for message in messages:
            is_answer = langchain.kind_of(message) == "ai"
            read_whole(message, (is_answer and string(message, "name")) or speaker, stream)
        is_said = isinstance(value, str) and value.strip() in run.said
        is_new = run.fields.get(name) is not value and value is not None
        if is_new and not (messages or is_said or name == "messages"):
            changed[name] = value
        run.fields[name] = value
    if changed:
        (stream.speaker(speaker) if speaker else stream.latest).data(changed)


def _fields_of(state: object) -> Iterable[tuple[str, Any]]:
    """A graph's state may be a dict, a dataclass or a Pydantic model."""
    return (state if isinstance(state, Mapping) else getattr(state, "__dict__", {})).items()


def _key(message: object) -> Hashable:
    return string(message, "id") or id(message)


def _as_message(message: Any) -> Any:
    """A node may return a message as a dict with a role, a pair, or a string that is a human's."""
    if langchain.matches(message):
        return message
    if isinstance(message, tuple) and len(message) == 2:
        message = {"role": message[0], "content": message[1]}
    role = string(message, "role") or string(message, "type")
    if not isinstance(message, dict) or role not in ("assistant", "ai", "tool"):
        return {"type": "human"}
    return {**message, "type": "tool" if role == "tool" else "ai"}
