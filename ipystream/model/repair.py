"""What a parser reports of the changes that it made."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Repair:
    """One change that made JSON or XML parse. `position` is an index into `Result.text`."""

    position: int
    message: str

    def __str__(self) -> str:
        return f"{self.message} (at {self.position})"
