"""Gemini's `generate_content`, from the SDK (snake case) or from the wire (camel case)."""

from __future__ import annotations

from enum import Enum
from functools import cache
from typing import Any

from ipystream.adapters.fields import get, has, integer, items, string
from ipystream.adapters.json_paths import PathWriter
from ipystream.adapters.response import ResponseState
from ipystream.model.events import ToolResult

_MARKS = ("usageMetadata", "promptFeedback", "prompt_feedback", "modelVersion", "model_version")


def matches(chunk: object) -> bool:
    if any(has(chunk, name) for name in _MARKS):
        return True
    return any(
        has(get(candidate, "content"), "parts") or _field(candidate, "finish_reason")
        for candidate in items(chunk, "candidates")
    )


def read(chunk: object, state: ResponseState) -> None:
    state.enter(__name__, string(_field(chunk, "response_id")))
    state.model(string(_field(chunk, "model_version")))
    reason = "content_filter" if _word(_field(chunk, "prompt_feedback"), "block_reason") else ""
    for candidate in items(chunk, "candidates"):
        if state.is_first_choice(integer(candidate, "index")):
            for part in items(candidate, "content", "parts"):
                _read_part(part, state)
            reason = _word(candidate, "finish_reason") or reason
    usage = _field(chunk, "usage_metadata")
    prompt, answer, thought = (
        integer(_field(usage, f"{name}_token_count"))
        for name in ("prompt", "candidates", "thoughts")
    )
    # The other providers count thoughts as output.
    state.usage(prompt, (answer or 0) + thought if thought else answer, thought)
    state.finish(reason)


def _read_part(part: object, state: ResponseState) -> None:
    (state.reasoning if get(part, "thought") else state.text)(string(part, "text"))
    if (call := _field(part, "function_call")) is not None:
        _read_call(call, state)
    elif code := string(_field(part, "executable_code"), "code"):
        state.notes["code"] = state.call(None, "", "code_execution", {"code": code}, hosted=True)
    elif (result := _field(part, "code_execution_result")) and "code" in state.notes:
        state.emit(ToolResult(state.notes.pop("code"), string(result, "output")))


def _read_call(call: object, state: ResponseState) -> None:
    call_id, name = string(call, "id"), string(call, "name")
    pieces, continues = items(_field(call, "partial_args")), _field(call, "will_continue")
    state.resume()
    if not (pieces or continues or "writer" in state.notes):
        state.call(None, call_id, name, get(call, "args") or ({} if name else ""))
        return
    writer = state.notes.setdefault("writer", PathWriter())
    text = "".join(
        writer.write(string(_field(piece, "json_path")), _value(piece)) for piece in pieces
    )
    if not continues:
        text += state.notes.pop("writer").close()
    state.call(None, call_id, name, text)


def _value(piece: object) -> object:
    values = (_field(piece, f"{kind}_value") for kind in ("string", "number", "bool"))
    value = next((value for value in values if isinstance(value, str | int | float)), None)
    # The SDK turns every number into a float.
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _word(node: object, name: str) -> str:
    value = _field(node, name)
    word = value.name if isinstance(value, Enum) else string(value)
    return "" if word.endswith("UNSPECIFIED") else word


def _field(node: object, name: str) -> Any:
    value = get(node, name)
    return get(node, _camel(name)) if value is None and isinstance(node, dict) else value


@cache
def _camel(name: str) -> str:
    first, *rest = name.split("_")
    return first + "".join(map(str.title, rest))
