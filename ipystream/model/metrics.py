"""What is measured of a stream."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal


@dataclass(slots=True)
class Metrics:
    """Measurements of one stream. `None` means not measured or not reported, never an estimate.

    Times are seconds from the start. Token counts are the provider's own.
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
