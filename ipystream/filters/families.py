"""How each family of models marks its reasoning."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Family:
    wait_seconds: float = 2.5


def family_for(model: str | None) -> Family:
    name = (model or "").lower()
    return Family(3 if "deepseek" in name else 2 if "llava" in name else 2.5)
