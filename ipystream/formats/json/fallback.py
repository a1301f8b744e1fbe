"""json-repair as the second reader, for finished text in which ours finds no value or loses some.

It reads faults that our parser does not, but it can also drop records and characters, or make up
values, without saying so. So its value is taken only if it spells the same text.
"""

from __future__ import annotations

import json
import re
from typing import Any

from ipystream.formats.json import words
from ipystream.formats.json.listener import JsonListener

MOST_CHARS = 20_000  # of the whole text, as it makes no promise of linear time
_MOST_SEARCHED = 2_000
_DEEPEST = 50  # it recurses
_PUNCTUATION = re.compile(r"""\\[nrt]|[\s{}\[\](),:;"'“”‘’\\]""")
_EMPTY_STRING = re.compile(r"""(?<!\\)(?:""|'')""")
_BRACKET = re.compile(r"[\[{(]|([\]})])")
# What may be a value though our parser saw none: braces that end their line, or a lone tuple.
_CANDIDATE = re.compile(
    r"(?:^|:)[^\S\n]*(?P<object>\[?\s?\{[^{}]*:.*[}\]])[^\S\n]*$|\A\s*(?P<tuple>\(.*,.*\))\s*\Z",
    re.MULTILINE | re.DOTALL,
)

Reading = tuple[int, Any]  # where the value ends, and the value


def read_again(text: str, spans: list[list[int]], max_depth: int) -> dict[int, Reading]:
    """Return, by their starts, the spans of which json-repair keeps everything."""
    readings = {}
    for start, end in spans:
        source = text[start:end]
        if _depth(source) <= min(max_depth, _DEEPEST) and (value := _faithful_value(source)):
            readings[start] = end, value
    return readings


def candidates(text: str) -> list[list[int]]:
    """Return the span to try in a text in which our parser found no value."""
    found = _CANDIDATE.search(text) if len(text) <= _MOST_SEARCHED else None
    return [list(found.span(found.lastgroup or 0))] if found else []


def replay(value: Any, position: int, listener: JsonListener) -> None:
    """Report a value as the parser would have."""
    listener.locate(position, "")  # json-repair gives no positions
    if isinstance(value, str):
        listener.string(value, done=True)
    elif isinstance(value, dict | list):
        listener.open("{" if isinstance(value, dict) else "[", position)
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            if isinstance(key, str):
                listener.key(key)
            replay(item, position, listener)
        listener.close()
    else:
        listener.scalar(value, json.dumps(value))


def _faithful_value(source: str) -> Any:
    import json_repair

    try:
        value = json_repair.loads(source)
        written = json.dumps(value, ensure_ascii=False)
    except Exception:  # it is written for any input, but promises nothing
        return None
    is_same = _spelling(written) == _spelling(source)
    makes_up = len(_EMPTY_STRING.findall(written)) > len(_EMPTY_STRING.findall(source))
    # Where it cannot place a string, it joins it to the next one, quotes and all.
    joins = written.count('\\"') > source.count('\\"')
    is_prose = source.startswith("(") and not _is_literal_tuple(source, value)
    return value if is_same and not (makes_up or joins or is_prose) else None


def _is_literal_tuple(source: str, value: Any) -> bool:
    """Tell `(1, "a")` from a remark in parentheses, whose words have no quotes."""
    bare = re.findall(r"[-+.\w]+", re.sub(r""""[^"]*"|'[^']*'""", "", source))
    return isinstance(value, list) and all(map(words.scalar, bare))


def _spelling(text: str) -> str:
    return _PUNCTUATION.sub("", text).lower().replace("none", "null")


def _depth(source: str) -> int:
    depth = deepest = 0
    for bracket in _BRACKET.finditer(source):
        depth = max(depth - 1, 0) if bracket[1] else depth + 1
        deepest = max(deepest, depth)
    return deepest
