"""What a view is given to draw: a stream's parts and its state, at one moment."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from ipystream.model.blocks import Block

Status = Literal["streaming", "complete", "truncated", "interrupted", "failed"]
PartKind = Literal[
    "text",
    "reasoning",
    "tool_call",
    "tool_result",  # inside its call's frame, unless no call is known for it
    "image",
    "speaker",  # the `name` of whoever the parts after it come from
    "message",  # what anyone but the assistant wrote
    "notice",  # only notes, such as a hand-off
    "sources",  # the list of all that a turn cites, which comes last in it
]


class Note(NamedTuple):
    """A remark shown beside content, such as "repaired". All of it is plain text."""

    label: str
    details: Sequence[str] = ()
    level: Literal["info", "warning", "error"] = "info"


class PartFrame(NamedTuple):
    """One part of the stream. A part that has not changed gives the same object in every frame."""

    kind: PartKind
    blocks: Sequence[Block] = ()
    notes: Sequence[Note] = ()
    finished: bool = True
    read_text: Callable[[], str] = str
    """Returns the part as plain text. It compares equal from frame to frame."""
    name: str = ""
    """The tool's, or the speaker's."""
    seconds: float | None = None
    """How long the part took to arrive; for a tool's result, how long the tool took."""
    result: PartFrame | None = None
    is_error: bool = False
    caption: str = ""
    """Says what a tool's result is, where that is no text: a table or an image."""
    role: str = "assistant"


@dataclass(slots=True)
class Metrics:
    """Measurements of one stream. `None` means not measured or not reported, never an estimate.

    time_to_first_chunk  seconds from the start to the first chunk
    time_to_reasoning    seconds to the first thought
    time_to_content      seconds to the first text of the answer
    duration             seconds to the end
    chunks               how many chunks arrived
    characters           how many characters arrived
    frames               how many frames were drawn
    peak_held            the most characters that were held back at one time
    strategy             how the thoughts were told from the answer
    model                the model's name, as the provider reported it
    input_tokens         the provider's count of tokens read
    output_tokens        its count of tokens written, thoughts included
    reasoning_tokens     its count of tokens of thought
    cached_tokens        how many of the tokens read came from its prompt cache
    cost                 what it says that it charged, in its own unit, which is usually dollars
    """

    time_to_first_chunk: float | None = None
    time_to_reasoning: float | None = None
    time_to_content: float | None = None
    duration: float | None = None
    chunks: int = 0
    characters: int = 0
    frames: int = 0
    peak_held: int = 0
    strategy: Literal["field", "marker", "timeout", "none"] = "none"
    model: str | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    reasoning_tokens: int | None = None
    cached_tokens: int | None = None
    cost: float | None = None


class Frame(NamedTuple):
    """The parts in order, and notes on the stream as a whole, such as why it ended."""

    parts: Sequence[PartFrame] = ()
    notes: Sequence[Note] = ()
    status: Status = "streaming"
    read_text: Callable[[], str] = str
    """Returns `Result.text`."""
    metrics: Metrics = Metrics()
    may_be_empty: bool = False
    """Something else shows in the stream's place, so having no parts needs no remark."""
