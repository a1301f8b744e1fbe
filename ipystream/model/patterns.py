"""Regular expressions that are compiled when they are first used.

Most answers need few of them, and compiling them all would hold up a kernel's first frame.
"""

from __future__ import annotations

import re
from typing import Any, cast


def pattern(*alternatives: str, flags: int = 0) -> re.Pattern[str]:
    """Return a pattern that matches any of the alternatives."""
    return cast("re.Pattern[str]", _Uncompiled("|".join(alternatives), flags))


class _Uncompiled:
    def __init__(self, source: str, flags: int) -> None:
        self.pattern = source
        self._flags = flags

    def __getattr__(self, name: str) -> Any:
        value = getattr(re.compile(self.pattern, self._flags), name)
        setattr(self, name, value)  # from now on it is found without this method
        return value
