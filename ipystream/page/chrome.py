"""The HTML that views put around content: its root, labels and notes.

It is ours and not the model's, so it does not pass the sanitiser. Every text in it is escaped.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from ipystream.model.blocks import Block
from ipystream.model.frame import Metrics, Note, PartFrame, Status
from ipystream.model.markup import escape
from ipystream.model.shading import LEGEND, legend_html
from ipystream.page import buttons
from ipystream.page.assets import style_sheet
from ipystream.pipeline.controls import printable

# The two "ignore" classes keep the host's MathJax from reading "$5 and $10" as a formula.
ROOT_CLASSES = "ips mathjax_ignore tex2jax_ignore"

_LEAD = 'class="ips-lead" tabindex="0"'
_ANNOUNCEMENTS = {
    "complete": "Answer complete",
    "truncated": "Answer cut short",
    "interrupted": "Answer interrupted",
    "failed": "Answer failed",
}


def root(html: str, *, busy: bool = False, styled: bool = False) -> str:
    """Wrap the HTML of one output. `styled` adds the style rules that it uses."""
    # Styles go by the class: a rule on the attribute would restyle all of a widget as it ends.
    classes = f"{ROOT_CLASSES} ips-live" if busy else ROOT_CLASSES
    state = ' aria-busy="true"' if busy else ""
    html = f'<div class="{classes}"{state}>{html}</div>'
    return style(html) + html if styled else html


def style(html: str | None = None) -> str:
    """Return a `<style>` with the rules that `html` uses, or with all of them."""
    return f"<style>{style_sheet(html)}</style>"


def label(text: str) -> str:
    return on_one_line(escape(printable(text)))


def on_one_line(html: str) -> str:
    """In a notebook exported to Markdown, what follows a raw line end would be read as Markdown."""
    return html.replace("\n", "&#10;").replace("\r", "&#13;")


def scrolling(blocks: Sequence[Block], *, settled: bool = True) -> Block:
    inner = Block("<div>", blocks, "</div>")
    return Block('<div class="ips-scroll" tabindex="0">', [inner], "</div>", settled=settled)


def with_notes(part: PartFrame) -> Sequence[Block]:
    if not part.notes:
        return part.blocks
    return [*part.blocks, Block(notes(part.notes), settled=part.finished)]


def notes(items: Iterable[Note]) -> str:
    return "".join(map(_note, items))


def _note(note: Note) -> str:
    if note == LEGEND:
        return legend_html()
    classes, text = f"ips-status ips-is-{note.level}", label(note.label)
    if not note.details:
        return f'<div class="{classes}">{text}</div>'
    if note.label.endswith(" repaired"):
        items = "".join(f"<li {_LEAD}>{label(detail)}</li>" for detail in note.details)
        each = f'<span {_LEAD} style="display:none">Show each in turn</span>'
        start = buttons.with_links_to_marks(f'<details class="{classes}">')
        return f"{start}<summary>{text}</summary><ul>{items}</ul>{each}</details>"
    items = "".join(f"<li>{label(detail)}</li>" for detail in note.details)
    state = " open" if note.level == "error" else ""
    return f'<details class="{classes}"{state}><summary>{text}</summary><ul>{items}</ul></details>'


def announcement(status: Status) -> str:
    return _ANNOUNCEMENTS.get(status, "")


def spoken(status: Status) -> str:
    """Return the one polite announcement of a live output's end.

    The style sheet writes its words, so that they cannot show where styles are stripped.
    """
    return f'<span class="ips-spoken" role="status" title="{announcement(status)}"></span>'


def thought_label(seconds: float | None) -> str:
    if seconds is None:
        return "Thoughts"
    return "Thought for a moment" if seconds < 1 else f"Thought for {duration(seconds)}"


def duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest} s" if minutes else f"{rest} s"


def stats(metrics: Metrics) -> str:
    """Return the footer's figures. What was not measured or reported is left out."""
    figures = (
        ("{}", metrics.model),
        ("{:.2f} s to the first chunk", metrics.time_to_first_chunk),
        ("{:.1f} s in all", metrics.duration),
        ("{:,} character{s}", metrics.characters),
        ("{:,} token{s} in", metrics.input_tokens),
        ("{:,} token{s} out", metrics.output_tokens),
    )
    return " · ".join(
        form.format(value, s="s" * (value != 1)) for form, value in figures if value is not None
    )
