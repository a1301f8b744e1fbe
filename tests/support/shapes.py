"""Scripted texts of any size, each one a single huge block of its kind."""

import json

SENTENCE = "the river turns past an old mill where small boats wait for wind and light"
WORDS = SENTENCE.split()


def words(number, count):
    return " ".join(WORDS[(number * 7 + step * step) % len(WORDS)] for step in range(count))


def repeat(piece, size, before="", between="", after=""):
    pieces, length = [], 0
    while length < size:
        pieces.append(piece(len(pieces)))
        length += len(pieces[-1]) + len(between)
    return before + between.join(pieces) + after


def section(n):
    return (
        f"## Step {n}\n\nFirst **{words(n, 2)}**, then {words(n, 30)}.\n\n"
        f"- {words(n, 8)}\n- `item_{n}` {words(n + 1, 6)}\n\n"
        f"```python\ndef step_{n}(x):\n    return x + {n}\n```\n\n"
    )


def sentence(n):
    return f"Then {words(n, 6)} *{words(n, 2)}* number {n}. "


def record(n):
    return json.dumps({"id": n, "name": words(n, 5), "tags": ["a", "b"], "ok": n % 2 == 0})


SHAPES = {
    "answer": lambda size: repeat(section, size),
    "list": lambda size: repeat(lambda n: f"{n + 1}. **{words(n, 2)}** {words(n, 8)}\n", size),
    "table": lambda size: repeat(
        lambda n: f"| {n} | {words(n, 3)} | {words(n + 1, 4)} |\n", size, "| N | A | B |\n|-|-|-|\n"
    ),
    "fence": lambda size: repeat(
        lambda n: f'value_{n} = compute({n}, "{words(n, 3)}")\n', size, "```python\n", after="```\n"
    ),
    "paragraph": lambda size: repeat(sentence, size),
    "reasoning": lambda size: repeat(
        lambda n: sentence(n) + "\n\n" * (n % 5 == 4), size, "<think>", after="</think>Done."
    ),
    "json": lambda size: repeat(record, size, '{"rows": [', ", ", "]}"),
    "xml": lambda size: repeat(
        lambda n: f'<row id="{n}"><name>{words(n, 5)}</name><ok>yes</ok></row>',
        size,
        "<rows>",
        after="</rows>",
    ),
}
