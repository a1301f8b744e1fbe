"""Snapshots: however the earlier ones were corrected, the result is that of the last alone."""

import json
import re

from fuzz.support import text_of
from ipystream import Renderer, render
from tests.support.policy import breaches

# The first character says whether the snapshots are text or values. A NUL ends a snapshot, and a
# run of \1 at the start of the next takes that many characters back.
SEEDS = [
    "tA **bo\0ld** b\0\1\1c\n\n| d |\0\n|-|",
    "t<thi\0nk>a\0\1b</think>c\0\1\1\1\1\1\1\1\1\1d",
    't<tool_call>{"name": "f", \0"arguments": {}}</tool_call>\0\1\1x',
    "t\x1b[3\0\1\1\1a\r\0\nb<|im_\0end|>",
    'v{"a": "b\0c", "d": [1\0\1 2, {"e": null\0\1\1\1\1"<think>"}], "f": ""}',
    'v[{"a": 1.5}, {"a": tr\0ue}, \0\1\1\1\1\1\1\1\1\1[], {}, "\\ud83d\\ude00\\n"]',
    'v[{"a": 1}, "b<think>", \0[2, null], "c</think>d<|im_end|>e"]',
]
_SURROGATE = re.compile("[\ud800-\udfff]")


def check(data: bytes) -> None:
    text = text_of(data)
    snapshots, so_far = [], ""
    for edit in text[1:].split("\0"):
        addition = edit.lstrip("\1")
        so_far = so_far[: max(0, len(so_far) - len(edit) + len(addition))] + addition
        snapshots.append(so_far)
    (check_values if text.startswith("v") else check_texts)(snapshots)


def check_texts(snapshots: list[str]) -> None:
    result, alone = streamed(snapshots), render(snapshots[-1])
    assert (result.text, result.reasoning) == (alone.text, alone.reasoning)
    assert result.html == alone.html
    assert [(call.name, call.arguments) for call in result.tool_calls] == [
        (call.name, call.arguments) for call in alone.tool_calls
    ]


def check_values(texts: list[str]) -> None:
    values = [value for value in map(value_so_far, texts) if isinstance(value, dict | list)]
    if values:
        result = streamed(values, max_depth=2_000)
        # Half of a surrogate pair cannot be saved, and becomes the replacement character.
        last = _SURROGATE.sub("\ufffd", json.dumps(values[-1], ensure_ascii=False))
        assert json.dumps(result.json, ensure_ascii=False) == last
        assert not result.repairs


def value_so_far(text: str) -> object:
    try:
        return render(text, format="json", reasoning="off").json
    except ValueError:
        return None


def streamed(snapshots, **options):
    renderer = Renderer(snapshots=True, **options)
    for snapshot in snapshots:
        renderer.feed(snapshot)
        assert not breaches(renderer.html())
    return renderer.close()
