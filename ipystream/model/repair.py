"""What a parser reports of the changes that it made."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Repair:
    """One change that made JSON, XML or a table's rows readable.

    position  where it was made, as an index into `Result.text`
    message   what was changed
    """

    position: int
    message: str

    def __str__(self) -> str:
        return f"{self.message} (at {self.position})"
