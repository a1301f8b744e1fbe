"""What a run of LangGraph or LangChain has shown so far.

The same message comes as deltas, in its node's update, in its parent's, and in each snapshot of
the state. It is shown the first time.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from ipystream.adapters.failures import provider_error
from ipystream.adapters.fields import class_names, fields_of, get, has, integer, items, string
from ipystream.adapters.frameworks import langchain, langchain_protocol
from ipystream.adapters.response import ResponseState, StreamState
from ipystream.model.patterns import pattern
from ipystream.model.values import as_text, is_json

INTERRUPT = "__interrupt__"
# The prebuilt agents' nodes. Inside a subgraph, the subgraph's name says more.
_PLAIN_NODES = ("model", "agent", "tools")
# A prebuilt agent that reaches a limit says so in the model's name, and marks it in no other way.
_AT_LIMIT = pattern(
    r"Sorry, need more steps to process this request\.|Model call limits exceeded: "
    r"|(Tool|'.+' tool) call limit reached: "
)
_OUTPUT_RECEIPT = "Returning structured response:"


@dataclass
class _Attempt:
    """A message that has not ended. A model that fails in mid-stream just sends no more of it."""

    task: str
    step: int
    successor: ResponseState | None = None
    """Who has written for the same task since this message's last piece."""

    def is_after(self, other: _Attempt) -> bool:
        """Say whether it belongs to a later step of the same graph."""
        is_same_graph = self.task.rpartition("|")[0] == other.task.rpartition("|")[0]
        return is_same_graph and self.step > other.step


class GraphRun:
    def __init__(self, stream: StreamState) -> None:
        self.seen: dict[Hashable, object] = {}  # holding a message keeps its `id()` its own
        self.fields: dict[str, object] = {}
        self.last_input: object = None
        """The last of the messages that the graph was called with, where that is known."""
        self.bare_mode = ""
        """The mode of the last chunk, if that did not name it."""
        self._stream = stream
        self._said: set[str] = set()
        self._said_without_id: set[str] = set()
        self._attempts: dict[Hashable, _Attempt] = {}
        self._has_said_data = False
        """Whether the last thing said was JSON, which `structured_response` then repeats."""
        self._has_updates = False

    def read_streamed(self, message: object, key: Hashable, name: str, metadata: object) -> None:
        """Read a piece of a message. `key` tells it from those that are streaming beside it."""
        stream, task = self._stream, string(metadata, "langgraph_checkpoint_ns")
        attempt = _Attempt(task, integer(metadata, "langgraph_step") or 0)
        if key not in self._attempts:
            self._discard_failed(attempt)
        is_event = has(message, "event")
        if not (is_event or langchain.is_chunk(message)):
            if state := self._read_whole(message, name):
                self._note_successor(task, state)
            return
        self.seen[string(message, "id")] = None
        # OpenAI's Responses open with an empty chunk, under another id than those that follow.
        is_from_responses = string(message, "id").startswith("resp_")
        if is_from_responses and not (is_event or stream.claimed(key) or get(message, "content")):
            langchain.read_usage(get(message, "usage_metadata"), stream.latest)
            return
        state = stream.claim(key, name) if name else stream.unnamed
        if string(message, "event") == "error":
            if name:  # the graph will try again, or raise the error itself
                return
            raise provider_error(message)
        self._note_successor(task, state)
        self._attempts[key] = attempt
        stream.before_end = self._discard_failed
        (langchain_protocol if is_event else langchain).read(message, state)
        # Token counts may follow the finish, so a message that marks its last chunk ends there.
        is_marked = has(message, "chunk_position")
        if string(message, "chunk_position") == "last" or (state.finished and not is_marked):
            self.end_streamed(key)

    def end_streamed(self, key: Hashable) -> None:
        self._attempts.pop(key, None)
        if state := self._stream.claimed(key):
            if text := state.positions.whole_text().strip():
                self._said.add(text)
                self._has_said_data = text.startswith("{")
            state.finish("" if state.is_open or not state.has_content else "stop")
            state.end()
            self._stream.release(key)

    def read_update(self, update: object, path: list[str]) -> None:
        """Read what the nodes returned, by their names."""
        self._has_updates = True
        for node, writes in update.items() if isinstance(update, Mapping) else ():
            if node == INTERRUPT:
                self.read_interrupts(items(writes) or [None])
            elif node != "__metadata__":
                for fields in items(writes) or [writes]:
                    self._read_writes(fields, speaker_name([*path, str(node)]))

    def read_snapshot(self, values: object, path: list[str]) -> None:
        fields = dict(fields_of(values))
        interrupts = items(fields.pop(INTERRUPT, ()))
        messages = [each for name, value in fields.items() for each in messages_in(name, value)]
        if not (any(_key(each) in self.seen for each in messages) if messages else self.fields):
            self._skip_history(messages)  # this is the input
            self.fields.update(fields)
        if self._has_updates:  # they have shown each change
            self.fields.update(fields)
        self._read_fields(fields, speaker_name(path))
        self.read_interrupts(interrupts)

    def read_interrupts(self, interrupts: Iterable[object]) -> None:
        for interrupt in interrupts:
            value = get(interrupt, "value")
            text = "Paused" if value is None else f"Waiting for a human: {as_text(value)}"
            key = (INTERRUPT, string(interrupt, "id"), text)
            if key not in self.seen:
                self.seen[key] = None
                self._stream.latest.notice(text, "warning")

    def read_tool_output(self, call_id: str, output: object, state: ResponseState) -> None:
        """Read what a tool gave: a message, a `Command` that holds messages, or its own value."""
        if langchain.matches(output):
            self._read_whole(output, state.speaker or "")
        elif "Command" in class_names(output, "langgraph"):
            self._read_writes(get(output, "update"), state.speaker or "")
        else:
            state.result(call_id, output)

    def read_custom(self, value: object) -> None:
        if isinstance(value, str):
            self._stream.latest.notice(value)
        else:
            self._stream.latest.data(value)

    def _note_successor(self, task: str, state: ResponseState) -> None:
        for attempt in self._attempts.values():
            if attempt.task == task:
                attempt.successor = state

    def _discard_failed(self, new: _Attempt | None = None) -> None:
        """Discard the messages that their task gave up on, once it is over.

        Until a later step begins, or the run ends, a silent message may be only a slow one.
        """
        for key, attempt in list(self._attempts.items()):
            is_over = new is None or new.is_after(attempt)
            state, successor = self._stream.claimed(key), attempt.successor
            if state and successor and is_over and not successor.is_open:
                state.discard(successor=successor.speaker)
                self._stream.release(key)
                del self._attempts[key]

    def _read_whole(self, message: Any, name: str) -> ResponseState | None:
        """Read a message, and return the state of its speaker, unless it was read before."""
        stream, given_id = self._stream, string(message, "id")
        is_at_limit = _reports_limit(message)  # it may have the id of the answer that it replaces
        seen_as = ("limit", _key(message)) if is_at_limit else _key(message)
        if seen_as in self.seen:
            return None
        self.seen[seen_as] = message
        message = _as_message(message)
        if langchain.kind_of(message) == "ai":
            # A message that a node returns with no id comes again once the graph has given it one.
            text = as_text([get(message, "content"), get(message, "tool_calls") or []])
            if given_id and text in self._said_without_id:
                self._said_without_id.remove(text)
                return None
            self._said_without_id.update(() if given_id else [text])
            self._said.add(string(message, "content").strip())
        key = object()
        state = stream.claim(key, name) if name else stream.unnamed
        # Without a mode that shows the state, a structured output is only the arguments of a call.
        is_receipt = string(message, "content").startswith(_OUTPUT_RECEIPT)
        arguments = stream.ledger.arguments(string(message, "tool_call_id")) if is_receipt else ""
        langchain.read(message, state)
        if is_json(arguments):
            state.output(arguments)
        if is_at_limit:
            state.halt("run_limit")
        self.end_streamed(key)
        return state

    def _read_writes(self, fields: object, speaker: str) -> None:
        """A subgraph, or a node that trims the conversation, returns more than what is new."""
        for name, value in fields_of(fields).items():
            messages = messages_in(name, value)
            roles = [_role_and_text(each)[0] for each in messages]
            # A node that asks a human returns its own words first, and the reply last.
            has_question = not self.last_input and "human" in roles[:-1]
            starts_over = roles[:1] in (["human"], ["system"], ["remove"])
            if starts_over or has_question or self._end_of_input(messages):
                self._skip_history(messages)
        self._read_fields(fields, speaker)

    def _skip_history(self, messages: list[Any]) -> None:
        """The earlier conversation ends with the graph's input, or else with the last question."""
        questions = (n for n, each in enumerate(messages, 1) if _role_and_text(each)[0] == "human")
        end = self._end_of_input(messages) or max(questions, default=0)
        for each in messages[:end]:
            self.seen[_key(each)] = self.seen["limit", _key(each)] = each

    def _end_of_input(self, messages: list[Any]) -> int:
        if self.last_input is None:
            return 0
        wanted = _role_and_text(self.last_input)
        places = [n for n, each in enumerate(messages, 1) if _role_and_text(each) == wanted]
        if wanted[0] == "ai":  # the new answer may have the same words, and may stand alone
            return min((place for place in places if place > 1), default=0)
        return max(places, default=0)

    def _read_fields(self, fields: object, speaker: str) -> None:
        """Read a graph's state, which may be a dict, a dataclass or a Pydantic model."""
        changed = {}
        for name, value in fields_of(fields).items():
            messages = messages_in(name, value)
            for message in messages:
                is_answer = langchain.kind_of(message) == "ai"
                self._read_whole(message, (is_answer and string(message, "name")) or speaker)
            is_said = isinstance(value, str) and value.strip() in self._said
            is_new = self.fields.get(name) is not value and value is not None
            if is_new and name == "structured_response":
                if not self._has_said_data:
                    self._stream.speaker_or_latest(speaker).output(value)
            elif is_new and not (messages or is_said or name == "messages"):
                changed[name] = value
            self.fields[name] = value
        if changed:
            self._stream.speaker_or_latest(speaker).data(changed)


def run_of(stream: StreamState) -> GraphRun:
    return stream.memo(GraphRun, stream)


def speaker_name(path: Iterable[str]) -> str:
    """Name a node by its path, whose steps are like "name:task id"."""
    names = [name for step in path if (name := step.partition(":")[0]) and not name.isdigit()]
    return "/".join([name for name in names if name not in _PLAIN_NODES] or names[-1:])


def speaker_in(metadata: object) -> str:
    path = string(metadata, "langgraph_checkpoint_ns") or string(metadata, "langgraph_node")
    return string(metadata, "lc_agent_name") or speaker_name(path.split("|"))


def messages_in(name: object, value: object) -> list[Any]:
    value = get(value, "value") if "Overwrite" in class_names(value, "langgraph") else value
    values = value if isinstance(value, list) else [value]
    is_messages = name == "messages" or (values and all(map(langchain.matches, values)))
    return [each for each in values if each is not None] if is_messages else []


def _reports_limit(message: object) -> bool:
    is_scripted = langchain.kind_of(message) == "ai" and not get(message, "response_metadata")
    return is_scripted and bool(_AT_LIMIT.match(string(message, "content")))


def _role_and_text(message: object) -> tuple[str, object]:
    message = _as_message(message)
    return langchain.kind_of(message), get(message, "content")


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
        return {"type": "human", "content": get(message, "content") or message}
    return {**message, "type": "tool" if role == "tool" else "ai"}
