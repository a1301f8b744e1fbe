"""Copy buttons.

An output has no script of its own, so a button's handler is inline. Every answer saves a copy, so
the scripts are short, and their comments are here:

- `copy.js` puts `text` on the clipboard. Unlike `navigator.clipboard`, the copy command also works
  on plain http and in frames.
- `table.js` makes `text` of a table: cells as a spreadsheet reads them. An apostrophe keeps a cell
  from being run as a formula.

A button is empty and hidden, and only the style sheet shows it and gives it its word. So nothing is
left of it where a viewer strips styles or handlers.
"""

from __future__ import annotations

from ipystream.model.markup import escape
from ipystream.page import assets

_AS_THE_FIRST = "this.closest('.ips').querySelector('pre > button').onclick.call(this)"


def for_answer(text: str) -> str:
    return _button("answer", _copying("const text = this.dataset.text; "), escape(text))


def for_code(*, is_first: bool = True) -> str:
    """In one output, only the first button needs the script."""
    script = _copying("const text = this.nextSibling.textContent; ") if is_first else _AS_THE_FIRST
    return _button("code", script)


def for_table() -> str:
    button = _button("table", _copying(assets.read("scripts/table.js")))
    return f'<caption class="ips-tools">{button}</caption>'


def _copying(finding_text: str) -> str:
    return escape(finding_text + assets.read("scripts/copy.js").strip())


def _button(name: str, handler: str, text: str = "") -> str:
    data = f' data-text="{text}"' * bool(text)
    return (
        f'<button class="ips-copy" style="display:none" aria-label="Copy {name}"{data}'
        f' onclick="{handler}"></button>'
    )
