"""What is measured of a stream."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal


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
