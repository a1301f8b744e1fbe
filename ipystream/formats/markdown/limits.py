"""The remark beside a part that is past a limit."""

from __future__ import annotations

from ipystream.model.options import Options

_REASONS = {
    "max_depth": "Nested too deep",
    "max_formula_chars": "Too long for a formula",
    "max_highlight_chars": "Too long to highlight",
    "max_table_cells": "Too large for a table",
}


def remark(option: str, options: Options, tag: str = "span") -> str:
    text = f"{_REASONS[option]}, so shown as plain text ({option}={getattr(options, option):,})."
    space = " " if tag == "span" else ""
    return f'{space}<{tag} class="ips-limit">{text}</{tag}>'
