"""Regular expressions that are compiled when they are first used.

Most answers need few of them, and compiling them all would hold up a kernel's first frame.
"""

from __future__ import annotations

import re
from functools import cached_property
from typing import Any, cast


def pattern(*alternatives: str, flags: int = 0) -> re.Pattern[str]:
    """Return a pattern that matches any of the alternatives."""
    return cast("re.Pattern[str]", _Uncompiled("|".join(alternatives), flags))


def _method(name: str) -> cached_property[Any]:
    return cached_property(lambda self: getattr(re.compile(self.pattern, self.flags), name))


class _Uncompiled:
    # Each is listed, since a `__getattr__` would slow every later use.
    match, fullmatch, search = map(_method, ("match", "fullmatch", "search"))
    findall, finditer, split, sub = map(_method, ("findall", "finditer", "split", "sub"))

    def __init__(self, source: str, flags: int) -> None:
        self.pattern = source
        self.flags = flags
