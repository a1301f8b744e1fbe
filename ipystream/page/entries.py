"""One stream of a batch as its page shows it: its state, its cells, and the sums of many."""

from __future__ import annotations

import html
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum
from functools import cached_property
from itertools import islice
from typing import Any

from ipystream.model.blocks import Block
from ipystream.model.frame import Frame
from ipystream.model.options import Options
from ipystream.model.patterns import pattern
from ipystream.model.shading import shaded
from ipystream.model.values import as_text
from ipystream.page import chrome
from ipystream.page.layout import Layout

Probabilities = dict[str | None, float | None]
"""Those of an answer's fields by their names, and that of its text under `None`."""

MOST_FIELDS = 12
PREVIEW_CHARS = 120
_PREVIEW_HTML = 3_000
# Only our own, sanitised HTML is read with this. A formula's TeX stands beside its MathML.
_MARKUP = pattern(
    r"<math\b.*?</math>|</(?P<block>p|li|h\d|t[dh]|div)>|<br>|<[^>]*>", flags=re.DOTALL
)
STATES = {
    "streaming": "Running",
    "retrying": "Retrying",
    "failed": "Failed",
    "invalid": "Invalid",
    "truncated": "Cut short",
    "interrupted": "Stopped",
    "unsent": "Not sent",
    "complete": "Done",
    "waiting": "Waiting",
}
RUNNING = ("streaming", "retrying")
UNENDED = ("waiting", *RUNNING)
_FAILURES = ("failed", "invalid", "truncated")


@dataclass(eq=False, kw_only=True)
class Entry:
    """What the page knows of one stream. Its texts have passed the filters."""

    place: tuple[int, int]
    """The numbers of its prompt or item, and of its model."""
    sample: int = 0
    prompt: str | None = None
    model: str | None = None
    index: str | None = None
    """An item's name. Only `display_map` has one."""
    state: str = "waiting"
    error: str | None = None
    fields: dict[str, Any] | None = None
    probabilities: Probabilities = field(default_factory=dict)
    """They are found only with `tokens=True`."""
    score: bool | float | None = None
    is_cached: bool | None = None
    """`None` if there is no cache."""
    attempts: int = 0
    measures: dict[str, float] = field(default_factory=dict)
    """Its times, token counts and cost, by their names in `Metrics`."""

    def frame(self) -> Frame:
        raise NotImplementedError

    @property
    def has_ended(self) -> bool:
        return self.state not in UNENDED

    @property
    def has_problem(self) -> bool:
        """Whether it failed, or its scorer did, or its score is `False`."""
        is_done_badly = self.state == "complete" and (bool(self.error) or self.score is False)
        return self.state in _FAILURES or is_done_badly

    @property
    def name(self) -> str:
        return " / ".join(
            each for each in (self.index, self.prompt, self.model) if each is not None
        )

    @property
    def state_words(self) -> str:
        words = STATES[self.state]
        if self.score is not None:
            score = f"Score {_number(self.score)}"
            if isinstance(self.score, bool):
                score = "✓ Passed" if self.score else "✗ Wrong"
            words = score if self.state == "complete" else f"{words} · {score}"
        return words + (f" · try {self.attempts}" if self.attempts > 1 else "")

    @property
    def cause(self) -> str:
        """The error, unless the state says as much."""
        return "" if self.state in ("interrupted", "unsent") else self.error or ""

    @property
    def outcome(self) -> str:
        return self.state_words + (f": {self.cause}" if self.cause else "")


class Tally:
    """Sums the scores and measures of entries that have ended. One that none has is `None`."""

    def __init__(self) -> None:
        self.count = self.failures = 0
        self.counts: Counter[str] = Counter()
        self._sums: defaultdict[str, float] = defaultdict(int)

    def add(self, entry: Entry) -> None:
        self.count += 1
        self.failures += entry.state in _FAILURES
        for name, value in (*entry.measures.items(), ("score", entry.score)):
            if value is not None:
                self._sums[name] += value
                self.counts[name] += 1

    def total(self, name: str) -> float | None:
        return self._sums.get(name)

    def mean(self, name: str) -> float | None:
        return self._sums[name] / self.counts[name] if self.counts[name] else None

    def score_words(self) -> list[str]:
        scored, mean = self.counts["score"], self.mean("score")
        among = f" of the {scored:,} scored" if scored < self.count else ""
        return [] if mean is None else [f"mean score {_number(mean)}{among}"]

    def usage_words(self) -> list[str]:
        forms = {
            "input_tokens": "{} tokens in",
            "output_tokens": "{} tokens out",
            "cost": "cost {}",
        }
        totals = ((form, self.total(name)) for name, form in forms.items())
        return [form.format(_number(total)) for form, total in totals if total is not None]


class Answer:
    """One stream's newest frame, which is laid out only if it is shown."""

    def __init__(self, options: Options, *, can_copy: bool) -> None:
        self._layout = Layout(options)
        self._can_copy = can_copy

    def show(self, frame: Frame, fields: dict[str, Any] | None = None) -> None:
        self.frame, self.fields = frame, fields
        vars(self).pop("body", None)
        vars(self).pop("preview", None)

    @cached_property
    def body(self) -> Block:
        is_running = self.frame.status == "streaming"
        lay_out = self._layout.running if is_running else self._layout.finished
        frame = self.frame if self._can_copy else self.frame._replace(read_text=str)
        return Block("<div>", lay_out(frame), "</div>")

    @cached_property
    def preview(self) -> str:
        """The start and the end of the answer as it reads on the page, or else its calls."""
        parts = self.frame.parts
        blocks = [block for part in parts if part.kind == "text" for block in part.blocks]
        markup = _edge(blocks, 1)
        if sum(block.size for block in blocks) > len(markup):
            markup = f"{markup} {_edge(blocks, -1)}"
        text = _MARKUP.sub(lambda tag: " " if tag["block"] or tag[0] == "<br>" else "", markup)
        calls = [f"{part.name}(…)" for part in parts[:5] if part.kind == "tool_call"]
        words = " ".join((html.unescape(text).strip() or " ".join(calls)).split())
        half = PREVIEW_CHARS // 2
        return f"{words[: half - 3]} … {words[-half:]}" if len(words) > PREVIEW_CHARS else words


def _edge(blocks: Sequence[Block], step: int) -> str:
    """Return some of the HTML from the blocks' start, or with a `step` of -1 from their end."""

    def pieces(blocks: Sequence[Block]) -> Iterator[str]:
        for block in blocks[::step]:
            if block.is_leaf or block.size <= _PREVIEW_HTML:
                yield block.html()
            else:
                yield from pieces(block.children)

    taken, size = [], 0
    for piece in pieces(blocks):
        taken.append(piece)
        if (size := size + len(piece)) > _PREVIEW_HTML:
            break
    return "".join(taken[::step])


def grid_cell(entry: Entry, answer: Answer | None, opens: bool) -> Block:
    """Return one sample in a cell of the grid."""
    fields = islice(_fields(entry, answer), MOST_FIELDS)
    words = " · ".join(
        f'<span class="ips-field">{chrome.label(str(name))}</span> {_value(entry, answer, name)}'
        for name in fields
    )
    preview = f'<span class="ips-preview">{words or _preview(entry, answer)}</span>'
    line = f"{state_html(entry)} {preview}{error_html(entry)}"
    if not (answer and opens):
        return Block(f"<div>{line}</div>")
    return _fold(entry, Block(f"<summary>{line}</summary>"), answer.body)


def table_cells(entry: Entry, answer: Answer | None, opens: bool, names: list[str]) -> list[Block]:
    """Return a row of the table: the index, the item that opens, the fields and the state."""
    item = entry.name if entry.index is None else entry.prompt or ""
    start = chrome.label(excerpt(item))
    opener = Block(start if entry.has_ended else f'<div class="ips-preview">{start}</div>')
    if answer and opens:
        summary = Block(f'<summary><span class="ips-preview">{start}</span></summary>')
        body = Block('<div class="ips-aside ips-opened">', [answer.body], "</div>")
        whole = Block(f"<p>{chrome.label(item)}</p>")
        opener = _fold(entry, summary, whole, body)
    if entry.error and entry.state not in ("complete", "streaming"):
        values = [f'<td colspan="{len(names) or 1}">{error_html(entry)}</td>']
        state = state_html(entry)
    else:
        cells = [_value(entry, answer, name) for name in names] or [_preview(entry, answer)]
        values = [f"<td>{cell}</td>" for cell in cells]
        state = state_html(entry) + error_html(entry)
    return [
        Block(f'<th scope="row">{chrome.label(excerpt(entry.index or "", 40))}</th>'),
        Block("<td>", [opener], "</td>"),
        *map(Block, values),
        Block(f"<td>{state}</td>"),
    ]


def text_line(entry: Entry, answer: Answer | None) -> str:
    fields = (f"{name}: {value_text(value)}" for name, value in (entry.fields or {}).items())
    words = ", ".join(fields) or (answer.preview if answer else "")
    return " | ".join(map(excerpt, (entry.name, words, entry.outcome)))


def state_html(entry: Entry) -> str:
    look = entry.state
    if isinstance(entry.score, bool):
        look = "passed" if entry.score else "failed"
    return f'<small class="ips-state ips-state-{look}">{entry.state_words}</small>'


def error_html(entry: Entry) -> str:
    cause = chrome.label(excerpt(entry.cause))
    return cause and f'<small class="ips-cause">{cause}</small>'


def value_text(value: object) -> str:
    value = value.value if isinstance(value, Enum) else value
    return value if isinstance(value, str) else as_text(value).strip('"')  # a date is in quotes


def excerpt(text: str, most: int = PREVIEW_CHARS) -> str:
    """Return the start of a text, on one line."""
    words = " ".join(text[: 4 * most].split())
    return words[:most] + "…" * (len(words) > most or len(text) > 4 * most)


def _fold(entry: Entry, *blocks: Block) -> Block:
    """Return an answer's fold, with a name by which the browser keeps it open if its row moves."""
    name = "-".join(map(str, (*entry.place, entry.sample)))
    return Block(f'<details data-answer="{name}">', blocks, "</details>")


def _fields(entry: Entry, answer: Answer | None) -> dict[str, Any]:
    return entry.fields or (answer and answer.fields) or {}


def _value(entry: Entry, answer: Answer | None, name: str) -> str:
    fields = _fields(entry, answer)
    text = chrome.label(excerpt(value_text(fields[name]))) if name in fields else ""
    return shaded(text, entry.probabilities.get(name))


def _preview(entry: Entry, answer: Answer | None) -> str:
    """A long answer's probability is always near zero, so only a short one is shaded."""
    text = answer.preview if answer else ""
    is_whole = len(text) < PREVIEW_CHARS
    return shaded(chrome.label(text), entry.probabilities.get(None) if is_whole else None)


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"
