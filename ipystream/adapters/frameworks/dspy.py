"""DSPy's `streamify`. Without listeners it passes on LiteLLM's chunks, which are OpenAI's."""

from __future__ import annotations

from typing import Any

from ipystream.adapters.fields import class_names, string
from ipystream.adapters.response import ResponseState
from ipystream.model.values import as_text

_CLASSES = frozenset(("StreamResponse", "StatusMessage", "Prediction"))
_THOUGHTS = ("reasoning", "next_thought")


class _StreamedFields(set[str]):
    """The fields that the prediction will repeat."""


def matches(chunk: object) -> bool:
    return not _CLASSES.isdisjoint(class_names(chunk, "dspy"))


def read(chunk: Any, state: ResponseState) -> None:
    names, stream = class_names(chunk, "dspy"), state.stream
    if "StatusMessage" in names:
        stream.latest.notice(string(chunk, "message"))
    elif "StreamResponse" in names:
        field = string(chunk, "signature_field_name")
        state = stream.speaker(string(chunk, "predict_name"))
        state.enter(__name__, promised=False)
        stream.memo(_StreamedFields).add(field)
        _write(field, string(chunk, "chunk"), state)
    else:
        _read_prediction(chunk, stream.latest)


def _read_prediction(prediction: Any, state: ResponseState) -> None:
    """Show the fields that did not stream: those with no listener, or all of a cached answer."""
    streamed, said = state.stream.memo(_StreamedFields), state.positions.whole_text()
    for field, value in prediction.items():
        text = str(value) if class_names(value, "dspy") else as_text(value)
        if field in streamed or (said and not streamed and text in said):
            continue
        if not isinstance(value, dict | list):
            _write(field, text, state)
        elif field == list(prediction.keys())[-1]:  # the others lead up to it, as a trajectory does
            state.output(value)
        else:
            state.data({field: value})
    streamed.clear()
    state.finish("stop")
    state.stream.end()


def _write(field: str, text: str, state: ResponseState) -> None:
    (state.reasoning if field in _THOUGHTS else state.text)(text, field)
