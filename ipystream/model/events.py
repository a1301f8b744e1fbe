"""What a stream is made of, whichever client it came from."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, slots=True)
class Text:
    """A piece of the answer. Yielding a plain `str` means the same."""

    text: str


@dataclass(frozen=True, slots=True)
class Reasoning:
    """A piece of the model's thoughts."""

    text: str


@dataclass(frozen=True, slots=True)
class ToolCall:
    """A tool call, or a further piece of the call with the same `id`.

    In a stream, `arguments` is a fragment of JSON text or the whole value.
    In `Result.tool_calls` it is the parsed value.
    """

    id: str
    name: str = ""
    arguments: Any = ""


@dataclass(frozen=True, slots=True)
class ToolResult:
    """What the call with this `id` returned: text, or a value that is shown as JSON."""

    id: str
    content: Any


@dataclass(frozen=True, slots=True)
class Finish:
    """The end of one response. In an agent loop, more may follow.

    `reason` is "stop", "tool_calls", "length", "content_filter", "refusal" or a provider's own
    word. `None` says that the response ended without its finish event.
    """

    reason: str | None = "stop"


@dataclass(frozen=True, slots=True)
class Info:
    """What a provider says about a response. Token counts add to those reported before."""

    model: str | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    reasoning_tokens: int | None = None
    choices: int | None = None


Event = Text | Reasoning | ToolCall | ToolResult | Finish | Info
