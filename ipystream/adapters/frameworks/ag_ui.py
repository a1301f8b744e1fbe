"""The AG-UI protocol, as its SDK's objects or as JSON. Many frameworks can speak it."""

from __future__ import annotations

from ipystream.adapters.content import read_result
from ipystream.adapters.failures import provider_error
from ipystream.adapters.fields import either_case as field
from ipystream.adapters.fields import first_string, get, items, string, word
from ipystream.adapters.response import ResponseState, StreamState
from ipystream.adapters.usage import counts_in

_OWN = ("TEXT_MESSAGE_", "TOOL_CALL_", "REASONING_", "THINKING_", "SUBAGENT_", "RUN_")
_STEPS = ("START", "STARTED", "CONTENT", "ARGS", "CHUNK", "END", "RESULT", "FINISHED", "ERROR")
_PLAIN = ("STEP_", "STATE_", "MESSAGES_", "ACTIVITY_", "REASONING_", "RAW", "CUSTOM")


class _AgUiRun:
    def __init__(self) -> None:
        self.writers: dict[str, ResponseState | None] = {}  # by message; `None` for a user's
        self.open: dict[ResponseState, str] = {}
        self.last_message = ""
        self.subagents: set[str] = set()


def matches(chunk: object) -> bool:
    kind = word(get(chunk, "type"))
    return kind.startswith(_OWN) and kind.endswith(_STEPS)


def also_matches(chunk: object, state: ResponseState) -> bool:
    return word(get(chunk, "type")).startswith(_PLAIN)


def read(chunk: object, state: ResponseState) -> None:
    kind, stream = word(get(chunk, "type")), state.stream
    if kind.startswith("RUN_"):
        _read_run(kind, chunk, state)
        return
    if kind.startswith("SUBAGENT_"):
        _read_subagent(kind, chunk, state)
        return
    state = stream.claimed(_text(chunk, "subagent_run_id")) or state
    call_id, delta = _text(chunk, "tool_call_id"), string(chunk, "delta")
    if kind.startswith("TEXT_MESSAGE_"):
        _read_text(kind, chunk, state)
    elif kind.startswith(("REASONING_", "THINKING_")):
        state.reasoning(delta, section=_message_id(chunk, stream))
    elif kind == "TOOL_CALL_RESULT":
        read_result(call_id, get(chunk, "content"), state)
    elif kind.startswith("TOOL_CALL_") and kind != "TOOL_CALL_END":
        state.call(None, call_id, _text(chunk, "tool_call_name"), delta)
    elif kind == "MESSAGES_SNAPSHOT":
        _read_snapshot(chunk, state)
    elif kind == "CUSTOM":
        state.data({string(chunk, "name"): get(chunk, "value")})
    elif kind == "ACTIVITY_SNAPSHOT":
        state.data({_text(chunk, "activity_type"): get(chunk, "content")})


def _text(node: object, name: str) -> str:
    return string(field(node, name))


def _message_id(chunk: object, stream: StreamState) -> str:
    """A chunk with no id continues the last message."""
    run = stream.memo(_AgUiRun)
    run.last_message = _text(chunk, "message_id") or run.last_message
    return run.last_message


def _read_text(kind: str, chunk: object, state: ResponseState) -> None:
    stream, run = state.stream, state.stream.memo(_AgUiRun)
    message = _message_id(chunk, stream)
    if kind == "TEXT_MESSAGE_START" or message not in run.writers:
        if state in run.open:  # two messages at once need a speaker each
            name = string(chunk, "name") or f"{state.speaker or 'Assistant'} (2)"
            state = stream.claim(message, name)
        is_answer = string(chunk, "role") in ("", "assistant")
        run.writers[message] = state if is_answer else None
        if is_answer and kind == "TEXT_MESSAGE_START":
            run.open[state] = message
    if writer := run.writers[message]:
        writer.text(string(chunk, "delta"), section=message)
        if kind == "TEXT_MESSAGE_END":
            run.open.pop(writer, None)
            writer.finish("stop" if stream.claimed(message) else "")
            stream.release(message)


def _read_snapshot(chunk: object, state: ResponseState) -> None:
    """Show the answers to the last question that did not stream."""
    messages, writers = list(items(chunk, "messages")), state.stream.memo(_AgUiRun).writers
    asked = max((n for n, each in enumerate(messages) if get(each, "role") == "user"), default=-1)
    for message in messages[asked + 1 :]:
        key, text = string(message, "id"), string(message, "content")
        if string(message, "role") == "assistant" and key not in writers:
            writers[key] = None
            state.text("" if text in state.positions.whole_text() else text, section=key)
            for call in items(field(message, "tool_calls")):
                if not state.stream.ledger.knows(string(call, "id")):
                    name, arguments = (string(call, "function", n) for n in ("name", "arguments"))
                    state.call(None, string(call, "id"), name, arguments)
        elif state.stream.ledger.awaits(call_id := _text(message, "tool_call_id")):
            error = string(message, "error")
            read_result(call_id, error or get(message, "content"), state, is_error=bool(error))


def _read_subagent(kind: str, chunk: object, parent: ResponseState) -> None:
    stream, key = parent.stream, _text(chunk, "subagent_run_id")
    running = stream.memo(_AgUiRun).subagents
    state = stream.claim(key, string(chunk, "name") or key)
    if kind == "SUBAGENT_STARTED":
        # What the parent says next belongs under the subagent's part.
        parent.finish("stop" if parent.has_content and not running else "")
        running.add(key)
        state.enter(__name__, first=True)
        return
    if kind == "SUBAGENT_ERROR":
        state.notice(string(chunk, "message"), "error")
    state.finish("stop")
    running.discard(key)
    stream.release(key)
    if parent.finished:
        parent.enter(__name__, first=True)


def _read_run(kind: str, chunk: object, state: ResponseState) -> None:
    for usage in items(chunk, "usage"):
        state.model(string(usage, "model"))
        state.add_usage(counts_in(usage))
    if kind == "RUN_STARTED":
        state.enter(__name__, first=True)
        state.stream.memo(_AgUiRun).open.clear()
    elif kind == "RUN_ERROR":
        raise provider_error(chunk)
    else:
        for interrupt in items(chunk, "outcome", "interrupts"):
            question = first_string(interrupt, "message", "reason")
            state.notice(f"Waiting for a human: {question}", "warning")
        if (result := get(chunk, "result")) is not None and not state.has_content:
            state.output(result)
        state.finish("cancelled" if string(chunk, "outcome", "type") == "cancelled" else "stop")
