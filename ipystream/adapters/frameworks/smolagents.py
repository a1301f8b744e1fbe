"""smolagents: a model's deltas, and the steps of an agent's run.

An agent answers by calling `final_answer`. That call is shown as the text that it holds.
"""

from __future__ import annotations

import json
import re
from typing import Any

from ipystream.adapters.fields import class_names, get, integer, items, string
from ipystream.adapters.response import ResponseState
from ipystream.adapters.usage import counts_in
from ipystream.model.json_strings import ESCAPE, HIGH_SURROGATE
from ipystream.model.values import as_image, as_text

_STEPS = ("ActionStep", "PlanningStep", "FinalAnswerStep")
_CLASSES = frozenset(("ChatMessageStreamDelta", "ToolCall", "ToolOutput", "ActionOutput", *_STEPS))
_FINAL = "final_answer"
_OPENING = re.compile(r'\s*\{\s*"answer"\s*:\s*"')
_LONGEST_OPENING = 100
# The whole characters of a JSON string. Half of a surrogate pair waits for the other.
_CHARACTERS = re.compile(rf'(?:[^"\\]|(?!\\{HIGH_SURROGATE}(?!\\u\w{{4}})){ESCAPE})*')


class _Step:
    def __init__(self) -> None:
        self.is_streamed = False
        self.calls: list[str] = []
        self.final_index: int | None = -1
        self.unread = ""  # of the final answer's arguments
        self.is_in_answer = False


class _Run:
    last_step: object = None
    is_out_of_steps = False


def matches(chunk: object) -> bool:
    return not _CLASSES.isdisjoint(class_names(chunk, "smolagents"))


def read(chunk: object, state: ResponseState) -> None:
    state.enter(__name__, promised=False)
    run = state.stream.memo(_Run)
    match next(name for name in class_names(chunk, "smolagents") if name in _CLASSES):
        case "ChatMessageStreamDelta":
            _read_delta(chunk, state)
        case "ToolCall" if string(chunk, "name") != _FINAL:
            state.resume()
            call_id, arguments = string(chunk, "id"), get(chunk, "arguments")
            state.memo(_Step).calls.append(call_id)
            if not state.stream.ledger.awaits(call_id):
                key = "code" if string(chunk, "name") == "python_interpreter" else "input"
                arguments = {key: arguments} if isinstance(arguments, str) else arguments
                state.call(None, call_id, string(chunk, "name"), arguments or {})
        case "ToolOutput" if not get(chunk, "is_final_answer"):
            state.result(string(chunk, "id"), get(chunk, "output"))
        # The only sign that `max_steps` was reached is that the last step comes twice.
        case "ActionStep" if chunk is run.last_step:
            run.is_out_of_steps = True
        case "ActionStep" | "PlanningStep":
            run.last_step = chunk
            _end_step(chunk, state)
        case "FinalAnswerStep":
            _read_answer(get(chunk, "output"), state)
            if run.is_out_of_steps:
                state.halt("run_limit")
            run.is_out_of_steps = False


def _read_delta(delta: object, state: ResponseState) -> None:
    state.resume()
    step = state.memo(_Step)
    step.is_streamed = True
    state.text(string(delta, "content"))
    for call in items(delta, "tool_calls"):
        index, name = integer(call, "index"), string(call, "function", "name")
        arguments = get(call, "function", "arguments")
        if name == _FINAL or (index == step.final_index and not name):
            step.final_index = index
            _read_final(as_text(arguments or ""), step, state)
        else:
            state.call(index, string(call, "id"), name, arguments)
    _read_usage(delta, state)


def _read_final(arguments: str, step: _Step, state: ResponseState) -> None:
    """Stream an answer that is text. Any other waits for the run's end."""
    step.unread += arguments
    if not step.is_in_answer:
        opening = _OPENING.match(step.unread)
        if not opening:
            step.unread = step.unread[:_LONGEST_OPENING]
            return
        step.is_in_answer, step.unread = True, step.unread[opening.end() :]
    whole = _CHARACTERS.match(step.unread)
    assert whole
    step.unread = step.unread[whole.end() :]
    state.text(json.loads(f'"{whole[0]}"', strict=False), section=_FINAL, part=_FINAL)


def _end_step(chunk: object, state: ResponseState) -> None:
    if state.finished:
        state.end()
    step, error = state.memo(_Step), get(chunk, "error")
    if not step.is_streamed:
        state.text(string(chunk, "plan") or string(chunk, "model_output"))
        _read_usage(chunk, state)
    unanswered = list(filter(state.stream.ledger.awaits, step.calls))
    for call_id in unanswered:
        state.result(call_id, str(error or get(chunk, "observations") or ""), is_error=bool(error))
    if error and not unanswered:
        state.notice(str(error), "error")
    state.finish("stop")


def _read_answer(answer: Any, state: ResponseState) -> None:
    if image := as_image(answer):
        state.aside(image)
    elif not state.positions.whole_text().endswith(text := as_text(answer)):
        state.text(str(text), section="answer")
    state.finish("stop")


def _read_usage(holder: object, state: ResponseState) -> None:
    if usage := get(holder, "token_usage"):
        state.add_usage(counts_in(usage))
