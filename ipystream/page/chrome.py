"""The HTML that views put around content: labels, notes and buttons.

It is ours and not the model's, so it does not pass the sanitiser. Every text in it is escaped.
"""

from __future__ import annotations

from collections.abc import Iterable

from ipystream.model.frame import Note, Status
from ipystream.model.markup import escape
from ipystream.model.metrics import Metrics
from ipystream.page.assets import script, style_sheet
from ipystream.pipeline.controls import printable

# The two "ignore" classes keep the host's MathJax from reading "$5 and $10" as a formula.
ROOT_CLASSES = "ips mathjax_ignore tex2jax_ignore"

# Where a notebook is untrusted, the style sheet goes the way of the scripts. So what needs either
# is hidden inline, and only the sheet shows it.
_SHOWN_BY_SHEET = 'style="display:none"'
# In sanitised HTML this can only be the tag: text has no "<", and an attribute no quote.
_CODE_BLOCK = '<pre class="ips-code"'
_AS_THE_FIRST_BUTTON = "this.closest('.ips').querySelector('button').onclick.call(this)"
_ANNOUNCEMENTS = {
    "complete": "Answer complete",
    "truncated": "Answer cut short",
    "interrupted": "Answer interrupted",
    "failed": "Answer failed",
}


def root(html: str, *, busy: bool = False, styled: bool = False) -> str:
    """Wrap the HTML of one output."""
    style = f"<style>{style_sheet()}</style>" if styled else ""
    # Styles go by the class: a rule on the attribute would restyle all of a widget as it ends.
    attributes = (
        f'class="{ROOT_CLASSES} ips-live" aria-busy="true"' if busy else f'class="{ROOT_CLASSES}"'
    )
    return f"{style}<div {attributes}>{html}</div>"


def label(text: str) -> str:
    return escape(printable(text))


def with_copy_buttons(html: str) -> str:
    """Put a copy button at the start of each code block. Only the first button keeps the script."""
    first, *others = html.split(_CODE_BLOCK)
    button = ">" + copy_code_button()
    html = _CODE_BLOCK.join([first, *(rest.replace(">", button, 1) for rest in others)])
    before, own, after = html.partition(_button_end(script("copy.js")))
    return before + own + (after and after.replace(own, _button_end(_AS_THE_FIRST_BUTTON)))


def copy_code_button() -> str:
    return _copy_button("Copy code")


def copy_answer_button(text: str) -> str:
    return _copy_button("Copy answer", f' data-text="{escape(text)}"')


def _copy_button(name: str, attributes: str = "") -> str:
    start = f'<button type="button" class="ips-copy" {_SHOWN_BY_SHEET} aria-label="{name}"'
    return start + attributes + _button_end(script("copy.js"))


def _button_end(handler: str) -> str:
    return f' onclick="{handler}">Copy</button>'


def notes(items: Iterable[Note]) -> str:
    return "".join(map(_note, items))


def _note(note: Note) -> str:
    classes, text = f"ips-status ips-is-{note.level}", label(note.label)
    if not note.details:
        return f'<div class="{classes}">{text}</div>'
    details = "".join(f"<li>{label(detail)}</li>" for detail in note.details)
    state = " open" if note.level == "error" else ""
    return (
        f'<details class="{classes}"{state}><summary>{text}</summary><ul>{details}</ul></details>'
    )


def announcement(status: Status) -> str:
    return _ANNOUNCEMENTS.get(status, "")


def spoken(status: Status) -> str:
    """Return the one polite announcement of a live output's end."""
    return f'<span class="ips-spoken" role="status" {_SHOWN_BY_SHEET}>{announcement(status)}</span>'


def thought_label(seconds: float | None) -> str:
    if seconds is None:
        return "Thoughts"
    if seconds < 1:
        return "Thought for a moment"
    minutes, rest = divmod(round(seconds), 60)
    return f"Thought for {minutes} min {rest} s" if minutes else f"Thought for {rest} s"


def stats(metrics: Metrics) -> str:
    """Return the footer's figures. What was not measured or reported is left out."""
    figures = (
        ("{}", metrics.model),
        ("{:.2f} s to the first chunk", metrics.time_to_first_chunk),
        ("{:.1f} s in all", metrics.duration),
        ("{:,} characters", metrics.characters),
        ("{:,} tokens in", metrics.input_tokens),
        ("{:,} tokens out", metrics.output_tokens),
    )
    return " · ".join(form.format(value) for form, value in figures if value is not None)
