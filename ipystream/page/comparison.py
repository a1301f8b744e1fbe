"""Lays several streams out as one page: in columns, or as a grid where each key is a pair."""

from __future__ import annotations

import html
import re
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any

from ipystream.model.blocks import Block, to_html
from ipystream.model.frame import Frame, PartFrame
from ipystream.model.options import Options
from ipystream.model.patterns import pattern
from ipystream.page import chrome, static
from ipystream.page.layout import Layout

_PREVIEW_CHARS = 90
_LONGEST_HEADING = 120
# Only our own, sanitised HTML is read with this. A formula's TeX stands beside its MathML.
_MARKUP = pattern(
    r"<math\b.*?</math>|</(?P<block>p|li|h\d|t[dh]|div)>|<br>|<[^>]*>", flags=re.DOTALL
)
_STATES = {
    "waiting": "Waiting",
    "streaming": "Running",
    "complete": "Done",
    "truncated": "Cut short",
    "interrupted": "Stopped",
    "failed": "Failed",
}


def is_grid(keys: Sequence[Hashable]) -> bool:
    return all(isinstance(key, tuple) and len(key) == 2 for key in keys)


def key_name(key: Hashable) -> str:
    return " / ".join(map(str, key)) if isinstance(key, tuple) else str(key)


class ComparisonPage:
    """`show` takes each stream's frames, and `frame` gives all of them as one stream's."""

    def __init__(self, keys: Sequence[Hashable], options: Options) -> None:
        self.options = replace(options, stats=False)  # each stream has its own
        self._options = options
        self._is_grid = is_grid(keys)
        self._entries = {key: _Entry(options) for key in keys}
        self._headings: dict[tuple[str, Any], Block] = {}

    def show(self, key: Hashable, frame: Frame) -> None:
        self._entries[key].show(frame)

    def frame(self, *, finished: bool, largest_answer: int | None = None) -> Frame:
        """`largest_answer` is for a view that sends the whole page in every frame."""
        if self._is_grid:
            blocks = [self._progress(), self._grid(with_answers=largest_answer is None)]
        else:
            blocks = [self._columns(largest_answer)]
        if largest_answer is not None:
            blocks = [Block(to_html(blocks))]  # it is small now, and is not to be cropped again
        blocks = [Block(b.start, b.children, b.end, settled=finished) for b in blocks]
        part = PartFrame("text", blocks, finished=finished)
        return Frame([part], (), "complete" if finished else "streaming", self._text)

    def _text(self) -> str:
        return "\n\n".join(
            f"== {key_name(key)} ==\n{static.plain_text(entry.frame, self._options)}"
            for key, entry in self._entries.items()
        )

    def _columns(self, largest_answer: int | None) -> Block:
        columns = []
        for key, entry in self._entries.items():
            name = self._heading('<div class="ips-column-name"><b>{}</b></div>', key_name(key))
            is_whole = largest_answer is None or entry.body.size <= largest_answer
            columns.append(Block("<div>", [name, entry.body if is_whole else _LATER], "</div>"))
        return Block(f'<div class="{chrome.ROOT_CLASSES} ips-columns">', columns, "</div>")

    def _grid(self, *, with_answers: bool) -> Block:
        keys: list[Any] = list(self._entries)
        prompts, models = (list(dict.fromkeys(key[axis] for key in keys)) for axis in (0, 1))
        names = [self._heading('<th scope="col">{}</th>', model) for model in models]
        rows = []
        for prompt in prompts:
            entries = (self._entries.get((prompt, model)) for model in models)
            cells = [each.cell(with_answers) if each else _NO_CELL for each in entries]
            name = self._heading('<th scope="row">{}</th>', prompt)
            rows.append(Block("<tr>", [name, *cells], "</tr>"))
        head = Block("<thead>", [Block("<tr>", [_NO_CELL, *names], "</tr>")], "</thead>")
        table = Block("<table>", [head, Block("<tbody>", rows, "</tbody>")], "</table>")
        return Block('<div class="ips-grid" tabindex="0">', [table], "</div>")

    def _progress(self) -> Block:
        counts, total = Counter(entry.state for entry in self._entries.values()), len(self._entries)
        ended = total - counts.pop("waiting", 0) - counts["streaming"]
        others = (
            f"{n} {_STATES[state].lower()}" for state, n in counts.items() if state != "complete"
        )
        words = " · ".join([f"{ended} of {total} ended", *sorted(others)])
        bar = f'<progress value="{ended}" max="{total}"></progress> ' * (ended < total)
        return Block(f'<p class="ips-progress">{bar}{words}</p>')

    def _heading(self, form: str, name: object) -> Block:
        if (form, name) not in self._headings:
            label = chrome.label(str(name))
            if len(str(name)) > _LONGEST_HEADING:
                start = chrome.label(str(name)[:_LONGEST_HEADING])
                label = f"<details><summary>{start}…</summary>{label}</details>"
            self._headings[form, name] = Block(form.format(label))
        return self._headings[form, name]


_NO_CELL = Block("<td></td>")
_LATER = Block('<p class="ips-limit">This answer is long, and shows when all have ended.</p>')


class _Entry:
    """One stream's place on the page."""

    def __init__(self, options: Options) -> None:
        self.frame = Frame()
        self.state = "waiting"
        self.body = Block('<p class="ips-limit">Waiting for its turn</p>')
        self._layout = Layout(options)
        self._preview = ""
        self._cell: Block | None = None

    def show(self, frame: Frame) -> None:
        lay_out = self._layout.running if frame.status == "streaming" else self._layout.finished
        self.frame, self.state, self._cell = frame, frame.status, None
        self.body = Block("<div>", lay_out(frame), "</div>")
        if len(self._preview) < _PREVIEW_CHARS or frame.status != "streaming":
            self._preview = _preview(frame)

    def cell(self, with_answer: bool) -> Block:
        state = f'<small class="ips-state ips-state-{self.state}">{_STATES[self.state]}</small>'
        line = f'{state} <span class="ips-preview">{chrome.label(self._preview)}</span>'
        if not with_answer:
            return Block(f"<td>{line}</td>")
        if self._cell is None:
            fold = Block(
                "<details>", [Block(f"<summary>{line}</summary>"), self.body], "</details>"
            )
            self._cell = Block("<td>", [fold], "</td>")
        return self._cell


def _preview(frame: Frame) -> str:
    """Return the start of the answer as it reads on the page, or else what there is instead."""
    blocks = next((part.blocks for part in frame.parts if part.kind == "text"), ())
    text = _MARKUP.sub(
        lambda tag: " " * bool(tag["block"] or tag[0] == "<br>"), to_html(blocks[:5])
    )
    calls = [f"{part.name}(…)" for part in frame.parts[:5] if part.kind == "tool_call"]
    errors = [note.label for note in frame.notes if note.level == "error"]
    words = " ".join((html.unescape(text).strip() or " ".join(errors or calls)).split())
    return words[:_PREVIEW_CHARS] + "…" * (len(words) > _PREVIEW_CHARS)
