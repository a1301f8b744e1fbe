"""Copy buttons, and links to the marks of repairs.

An output has no script of its own, so a button's handler is inline. Every answer saves a copy, so
the scripts are terse, and their comments are here:

- `copy.js` puts `text` on the clipboard. Unlike `navigator.clipboard`, the copy command also works
  on plain http and in frames.
- `table.js` makes `text` of a table: what `Result.rows` has, as a spreadsheet reads it. A row whose
  values are not those shown holds them beside its number. An apostrophe keeps a cell from being run
  as a formula.
- `leads.js` scrolls to a mark: the one that a footer's link numbers, or else the next one that has
  the words of a note's item. A mark with no words repeats the one before it.

A button is empty and hidden, and only the style sheet shows it and gives it its word. So nothing is
left of it where a viewer strips styles or handlers.
"""

from __future__ import annotations

from ipystream.model.markup import escape
from ipystream.page import assets

_OWN_TEXT = "const text=this.dataset.text??this.nextSibling.textContent;"
_AS_THE_FIRST = "this.closest('.ips').querySelector('pre > button').onclick.call(this)"


def for_answer(text: str) -> str:
    return _button("answer", _copying(_OWN_TEXT), escape(text))


def for_code() -> str:
    return _button("code", _copying(_OWN_TEXT))


def with_one_script(html: str) -> str:
    """Let the buttons after the first one for code call its script, and carry none of their own.

    A model's text cannot be mistaken for a handler, which holds a bare `"` and a bare `>`.
    """
    before, first, rest = html.partition(for_code())
    return before + first + rest.replace(f'"{_copying(_OWN_TEXT)}"', f'"{_AS_THE_FIRST}"')


def for_table() -> str:
    button = _button("table", _copying(assets.read("scripts/table.js")))
    return f'<caption class="ips-tools">{button}</caption>'


def with_links_to_marks(start_tag: str) -> str:
    """Let the links inside a table's footer or a note lead to the marks above it."""
    handler = _inline(assets.read("scripts/leads.js"))
    return f'{start_tag[:-1]} onclick="{handler}" onkeydown="this.onclick(event)">'


def _inline(script: str) -> str:
    return escape("".join(map(str.strip, script.splitlines()))).replace("&gt;", ">")


def _copying(finding_text: str) -> str:
    return _inline(finding_text + assets.read("scripts/copy.js"))


def _button(name: str, handler: str, text: str = "") -> str:
    data = f' data-text="{text}"' if text else ""
    return (
        f'<button class="ips-copy" style="display:none" aria-label="Copy {name}"{data}'
        f' onclick="{handler}"></button>'
    )
