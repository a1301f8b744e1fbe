"""The style sheet and scripts that lie beside this file."""

from __future__ import annotations

import re
from functools import cache
from pathlib import Path

_FOLDER = Path(__file__).parent


@cache
def style_sheet() -> str:
    """Return all styles, made small, as every stream saves a copy in the notebook."""
    css = "".join(read(f"styles/{name}.css") for name in ("theme", "content", "tree", "page"))
    css = re.sub(r"\s+", " ", re.sub(r"/\*.*?\*/", "", css, flags=re.DOTALL))
    return re.sub(r" ?([{};,>]) ?|(:) ", r"\1\2", css).replace(";}", "}").strip()


@cache
def script(name: str) -> str:
    """Return a script, made small.

    It must have its semicolons, comments only on lines of their own, and no template or regex.
    """
    lines = (line.strip() for line in read(name).splitlines())
    code = "".join(line for line in lines if not line.startswith("//"))
    return re.sub(r"""("[^"]*"|'[^']*')| ?([^\w\s"']) ?""", r"\1\2", code)


def read(name: str) -> str:
    return (_FOLDER / name).read_text(encoding="utf-8")
