"""What the benchmarks stream."""

import json
from collections.abc import Callable
from functools import cache

from tests.support.shapes import SHAPES as SCRIPTED
from tests.support.shared import SHARED

ANSWERS = SHARED / "data/answers.jsonl"
SMALL, LARGE = 20_000, 200_000


@cache
def real_answers() -> list[str]:
    """Return the outside set of real answers, or nothing where it is absent."""
    if not ANSWERS.exists():
        return []
    with ANSWERS.open(encoding="utf-8") as lines:
        return [json.loads(line)["text"] for line in lines]


def answers(size: int) -> str:
    """Return answers end to end. Larger sizes repeat the same 20 KB, so that only size differs."""
    if not real_answers():
        return SCRIPTED["answer"](size)
    text = ""
    for answer in real_answers()[::23]:
        if len(text) + len(answer) <= SMALL + 500:
            text += answer + "\n\n"
    return text * (size // SMALL) + text[: size % SMALL]


SHAPES: dict[str, Callable[[int], str]] = {**SCRIPTED, "answer": answers}
