"""Where a citation's mark may stand in an answer, and what is written there."""

from __future__ import annotations

from collections.abc import Iterable

from ipystream.model.markup import escape
from ipystream.model.options import FormatName


def mark_for(number: int, url: str | None) -> str:
    """Return the mark as Markdown. Plain brackets could be read as a link's reference."""
    label = f"&#91;{number}&#93;"
    if url:
        label = f'<a href="{escape(url).replace("|", "%7C")}">{label}</a>'
    return f"<sup>{label}</sup>"


def mark_position(text: str, offset: int, format_name: FormatName) -> int | None:
    """Return the place for a mark, or `None` where one would damage data, code or a table."""
    before = text[: max(0, len(text) - offset)].rstrip()
    may_be_data = format_name == "auto" and before.lstrip().startswith(("{", "[", "<"))
    if format_name not in ("auto", "markdown") or may_be_data:
        return None
    line = before.rpartition("\n")[2]
    is_open = any(before.count(fence) % 2 for fence in ("```", "~~~", "$$")) or line.count("`") % 2
    is_open = is_open or line.count("](") > line.count(")")
    if is_open or not line.strip("`~$-=*_ ") or line.endswith("|"):
        return None
    return len(before)


def with_marks(text: str, marks: Iterable[tuple[int, str]]) -> str:
    pieces: list[str] = []
    done = 0
    for position, mark in sorted(marks, key=lambda each: each[0]):
        pieces += text[done:position], mark
        done = position
    return "".join(pieces) + text[done:]
