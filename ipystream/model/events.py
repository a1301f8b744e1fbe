"""What a stream is made of, whichever client it came from.

`speaker` names the agent that an event comes from. It takes no part in `==`, and nor do the other
fields that only annotate an event, so that a call still equals `ToolCall(id, name, arguments)`.
"""

from __future__ import annotations

from base64 import b64decode
from collections.abc import Mapping
from dataclasses import Field, dataclass, field, fields
from typing import Any, ClassVar, Literal

UnlistedCause = Literal["hosted", "cut", "incomplete", "replaced"]


class _Event:
    """Written once here, as generating these methods for each event delays a first frame."""

    __slots__ = ()
    __dataclass_fields__: ClassVar[dict[str, Field[Any]]]

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, _Event) or type(other) is not type(self):
            return NotImplemented
        return self._compared() == other._compared()

    def __hash__(self) -> int:
        return hash(self._compared())

    def _compared(self) -> tuple[object, ...]:
        return tuple(getattr(self, each.name) for each in fields(self) if each.compare)

    def __repr__(self) -> str:
        """Leave out the annotations that are not set."""
        values = ((each, getattr(self, each.name)) for each in fields(self))
        shown = (f"{f.name}={v!r}" for f, v in values if f.compare or v is not f.default)
        return f"{type(self).__name__}({', '.join(shown)})"


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class Text(_Event):
    """A piece of the answer. Yielding a plain `str` means the same.

    text     the piece
    speaker  the name of the agent that wrote it, where several take part
    """

    text: str
    speaker: str | None = field(default=None, compare=False)


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class Token(_Event):
    """A piece of the answer, with how likely the model was to write it.

    text          the piece
    logprob       the natural logarithm of its probability, so zero or less
    alternatives  what else the model might have written there, as `{text: logprob}`
    speaker       the name of the agent that wrote it, where several take part
    start         in `Result.tokens`, where it stands in `Result.text`
    time          in `Result.tokens`, the seconds from the stream's start until it came
    """

    text: str
    logprob: float
    alternatives: Mapping[str, float] = field(default_factory=dict)
    speaker: str | None = field(default=None, compare=False)
    start: int | None = field(default=None, compare=False, kw_only=True)
    time: float | None = field(default=None, compare=False, kw_only=True)

    def __hash__(self) -> int:
        return hash((self.text, self.logprob))


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class Reasoning(_Event):
    """A piece of the model's thoughts.

    text     the piece
    speaker  the name of the agent that thought it, where several take part
    """

    text: str
    speaker: str | None = field(default=None, compare=False)


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class ToolCall(_Event):
    """A tool call, or a further piece of the call with the same `id`.

    id         what its further pieces and its `ToolResult` quote
    name       the tool's name; one piece of the call has it
    arguments  a fragment of JSON text, or the whole value. In `Result.tool_calls`, the parsed value
    speaker    the name of the agent that made the call, where several take part
    result     in `Result.tool_calls`, what the tool returned, or `None`
    is_error   in `Result.tool_calls`, whether the tool failed
    """

    id: str
    name: str = ""
    arguments: Any = ""
    speaker: str | None = field(default=None, compare=False)
    result: Any = field(default=None, compare=False, kw_only=True)
    is_error: bool = field(default=False, compare=False, kw_only=True)


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class ToolResult(_Event):
    """What a tool returned.

    id        the `id` of its `ToolCall`
    content   text, a DataFrame, an image, or any value, which is shown as JSON
    is_error  whether the tool failed; `content` then says how
    speaker   who made the call; needed only where two speakers use the same `id`
    """

    id: str
    content: Any
    is_error: bool = field(default=False, compare=False)
    speaker: str | None = field(default=None, compare=False)


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class Citation(_Event):
    """A source of the answer. It is listed once under the answer, and marked in the text.

    url      its address, if it has one
    title    its name
    quote    the passage that is cited
    speaker  the name of the agent that cites it, where several take part
    offset   how many characters before the end of the text so far the mark goes; `None` for no mark
    """

    url: str | None = None
    title: str = ""
    quote: str = ""
    speaker: str | None = field(default=None, compare=False)
    offset: int | None = field(default=0, compare=False, kw_only=True)


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class Image(_Event):
    """An image that the model made.

    data        its bytes. A `str` is decoded from Base64
    media_type  such as "image/png"
    speaker     the name of the agent that made it, where several take part
    """

    data: bytes
    media_type: str
    speaker: str | None = field(default=None, compare=False)

    def __post_init__(self) -> None:
        data: Any = self.data
        try:
            if isinstance(data, str):
                data = b64decode("".join(data.split()), validate=True)
        except ValueError as error:
            raise ValueError(f"an image's data must be bytes or Base64: {error}") from None
        object.__setattr__(self, "data", bytes(memoryview(data)))

    def __repr__(self) -> str:
        return f"<Image: {self.media_type}, {len(self.data):,} bytes>"


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class Finish(_Event):
    """The end of one response. In an agent loop, more may follow.

    reason   "stop", "tool_calls", "length", "content_filter", "refusal" or a provider's own word.
             `None` says that the response ended without its finish event
    speaker  whose response has ended; `None` ends everyone's
    """

    reason: str | None = "stop"
    speaker: str | None = field(default=None, compare=False)


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class Usage(_Event):
    """What a provider says about a response. It goes to `Result.metrics`.

    model             the model's name
    input_tokens      tokens read, cached ones included. Counts and cost add to earlier ones
    output_tokens     tokens written, thoughts included
    reasoning_tokens  tokens of thought
    choices           how many alternative answers there are; only the first is shown
    cached_tokens     tokens read from the provider's prompt cache
    cost              what the provider charged, in its own unit
    """

    model: str | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    reasoning_tokens: int | None = None
    choices: int | None = None
    cached_tokens: int | None = field(default=None, compare=False, kw_only=True)
    cost: float | None = field(default=None, compare=False, kw_only=True)


# The events below are private. Adapters and the pipeline make them, and recordings hold them.


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class Sampled(_Event):
    """A token as its provider reports it, just before its chunk's text. It adds no text itself.

    Where `text` holds part of a character, its bytes are decoded with "surrogateescape".
    """

    text: str
    logprob: float | None
    alternatives: Mapping[str, float] = field(default_factory=dict)
    speaker: str | None = field(default=None, compare=False)


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class Notice(_Event):
    """A remark on the run that no model wrote, such as a hand-off or a pause for a human."""

    text: str
    level: Literal["info", "warning", "error"] = "info"
    speaker: str | None = field(default=None, compare=False)


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class Unshown(_Event):
    """Answer text that is not drawn, as the `ToolCall` events after it show what it says."""

    text: str
    speaker: str | None = field(default=None, compare=False)


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class Unlisted(_Event):
    """The call with this `id` is shown, but left out of `Result.tool_calls`.

    Programs run every call in that list. So it leaves out a "hosted" one, which the provider has
    run, one that was "cut" off, one that the provider marks "incomplete", and one "replaced" later.
    """

    id: str
    speaker: str | None = field(default=None, compare=False)
    cause: UnlistedCause = field(default="hosted", compare=False)


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class Discard(_Event):
    """The speaker's open response was an attempt that failed. It is shown, but is no answer.

    `successor` made the next attempt, and needed a name of its own only while this one was open.
    """

    speaker: str | None = field(default=None, compare=False)
    successor: str | None = None


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class Relabel(_Event):
    """The speaker's current run of the other kind was really this kind."""

    to: Literal["text", "reasoning"]
    speaker: str | None = field(default=None, compare=False)


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class Retract(_Event):
    """The speaker's latest text and thoughts are taken back, as a snapshot has corrected them."""

    speaker: str | None = field(default=None, compare=False)


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class Turn(_Event):
    """Ends every open response, and says whose turn it is until the next `Turn`.

    The assistant's words follow as events. Anyone else's arrive whole, in `text`, and the images
    and notices after them are their attachments.
    """

    role: str = "assistant"
    name: str = ""
    text: str = ""


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class HistoryItem(_Event):
    """One dict of `Result.messages`, unfiltered; or the `problem` that rules the list out."""

    message: Any = None
    problem: str = ""


_Public = Text | Token | Reasoning | ToolCall | ToolResult | Citation | Image | Finish | Usage
_Correction = Unlisted | Discard | Relabel | Retract
Event = _Public | _Correction | Sampled | Notice | Unshown | Turn | HistoryItem
