"""Turns values that arrive by path, such as `$.stops[0].city`, into a stream of JSON text."""

from __future__ import annotations

import json
import re
from itertools import takewhile

_STEP = r"""\[(\d{1,9})\]|\[['"](.*?)['"]\]|\.([^.\[]+)"""


class PathWriter:
    """Values must come in document order. A string may come in pieces under one path."""

    def __init__(self) -> None:
        self._path: list[str | int] = []
        self._in_string = False

    def write(self, json_path: str, value: object) -> str:
        steps = re.findall(_STEP, json_path)
        path = [int(place) if place else quoted or name for place, quoted, name in steps] or [""]
        is_string = isinstance(value, str)
        text = json.dumps(value, ensure_ascii=False)
        if is_string and self._in_string and path == self._path:
            return text[1:-1]
        pairs = zip(self._path[:-1], path[:-1], strict=False)
        shared = sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], pairs))
        pieces = [self._leave(shared + 1)]
        for depth, step in enumerate(path[shared:], shared):
            is_sibling = depth == shared and self._path
            pieces.append(", " if is_sibling else "[" if isinstance(step, int) else "{")
            if isinstance(step, str):
                pieces.append(json.dumps(step, ensure_ascii=False) + ": ")
        self._path, self._in_string = path, is_string
        return "".join(pieces) + (text[:-1] if is_string else text)

    def close(self) -> str:
        return self._leave(0) or "{}"

    def _leave(self, depth: int) -> str:
        """Return the text that closes everything from `depth` down."""
        closers = ("]" if isinstance(step, int) else "}" for step in reversed(self._path[depth:]))
        return '"' * self._in_string + "".join(closers)
