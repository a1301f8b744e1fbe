"""The style sheets and scripts that lie beside this file."""

from __future__ import annotations

from functools import cache
from pathlib import Path

from ipystream.page.sheet import StyleSheet

_FOLDER = Path(__file__).parent
_SHEETS = ("theme", "content", "tree", "page", "calls", "grid", "live")


def style_sheet(html: str | None = None) -> str:
    """Return the rules that `html` can use, or all of them."""
    return _sheet().rules_for(html)


@cache
def read(name: str) -> str:
    return (_FOLDER / name).read_text(encoding="utf-8")


@cache
def _sheet() -> StyleSheet:
    return StyleSheet("".join(read(f"styles/{name}.css") for name in _SHEETS))
