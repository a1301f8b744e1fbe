"""Lays the streams of `compare` and `display_map` out as one page: columns, a grid or a table.

A long page shows only so many rows, so a frame costs the same however many streams there are.
"""

from __future__ import annotations

import html
import re
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum
from functools import cached_property
from itertools import islice
from typing import Any

from ipystream.model.blocks import Block, to_html
from ipystream.model.frame import Frame, Note, PartFrame
from ipystream.model.options import Options
from ipystream.model.patterns import pattern
from ipystream.model.values import as_text
from ipystream.page import chrome, static
from ipystream.page.layout import Layout

_MOST_COLUMNS = 32
_MOST_MODELS = 12
_MOST_IN_GRID_ROW = 60
_MOST_FIELDS = 12
# So many rows fit in the box. They keep their order, and all of their answers.
_FEW_ROWS = 12
_MOST_ROWS = 100
_MOST_ANSWERS = 300
_MOST_RUNNING_ROWS = 24
_MOST_BYTES_WITH_ANSWERS = 190_000
_MOST_BYTES = 230_000
# An output that is not patched is sent whole in every frame.
_MOST_ROWS_RESENT = 20
_MOST_BYTES_RESENT = 60_000
_PREVIEW_CHARS = 120
_PREVIEW_HTML = 3_000
# Only our own, sanitised HTML is read with this. A formula's TeX stands beside its MathML.
_MARKUP = pattern(
    r"<math\b.*?</math>|</(?P<block>p|li|h\d|t[dh]|div)>|<br>|<[^>]*>", flags=re.DOTALL
)
_STATES = {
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
_RUNNING = ("streaming", "retrying")
_FAILURES = ("failed", "invalid", "truncated")

_NO_CELL = Block("<td></td>")
_WAITING = Block('<p class="ips-limit">Waiting for its turn</p>')
_LATER = Block('<p class="ips-limit">This answer is long, and shows when all have ended.</p>')
_ONLY_FAILED = Block('<details class="ips-only"><summary>Show only what failed</summary></details>')


@dataclass(eq=False, kw_only=True)
class Entry:
    """What the page knows of one stream. Its texts have passed the filters."""

    place: tuple[int, int]
    """The numbers of its prompt or item, and of its model."""
    prompt: str | None = None
    model: str | None = None
    index: str | None = None
    """An item's name. Only `display_map` has one."""
    state: str = "waiting"
    error: str | None = None
    fields: dict[str, Any] | None = None
    score: bool | float | None = None
    is_cached: bool | None = None
    """`None` if there is no cache."""
    attempts: int = 0
    measures: dict[str, float] = field(default_factory=dict)

    def frame(self) -> Frame:
        raise NotImplementedError

    @property
    def has_ended(self) -> bool:
        return self.state != "waiting" and self.state not in _RUNNING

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


class Tally:
    """The sums of entries that have ended. What none of them has is `None`."""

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
        among = f" of the {scored:,} scored" * (scored < self.count)
        return [] if mean is None else [f"mean score {_number(mean)}{among}"]

    def usage_words(self) -> list[str]:
        forms = {
            "input_tokens": "{} tokens in",
            "output_tokens": "{} tokens out",
            "cost": "cost {}",
        }
        totals = ((form, self.total(name)) for name, form in forms.items())
        return [form.format(_number(total)) for form, total in totals if total is not None]


class BatchPage:
    """`update` is told of each change to an entry, and `frame` gives all as one stream's frame.

    `field_names` are the schema's, which head the table before any answer has them.
    """

    def __init__(
        self, entries: Sequence[Entry], options: Options, field_names: Iterable[str] = ()
    ) -> None:
        self.options = replace(options, stats=False)  # each stream has its own
        self.notes: Sequence[Note] = ()
        self._options = options
        self._entries = entries
        self._models = {entry.place[1]: entry.model or "" for entry in entries}
        self._kind = _kind_for(entries, len(self._models))
        rows: defaultdict[int, list[Entry]] = defaultdict(list)
        for number, entry in enumerate(entries):
            rows[number if self._kind == "table" else entry.place[0]].append(entry)
        self._rows = [_Row(number, each) for number, each in enumerate(rows.values())]
        self._row_of = {entry: row for row in self._rows for entry in row.entries}
        self.is_long = len(self._rows) > _FEW_ROWS
        self._most_rows = min(_MOST_ROWS, _MOST_ANSWERS * len(rows) // max(len(entries), 1))
        self._field_names = list(field_names)[:_MOST_FIELDS]
        self._answers: dict[Entry, _Answer] = {}
        self._states = dict.fromkeys(entries, "waiting")
        self._counts = Counter(self._states.values())
        self._total, self._asked = Tally(), Tally()
        self._by_model = {model: Tally() for model in self._models}
        self._cached = sum(bool(entry.is_cached) for entry in entries)
        self._problems = 0
        self._started = time.monotonic()
        # While it runs, rows keep their places, so that one which the reader has opened stays open.
        self._slots: list[_Row | None] = [None] * _MOST_RUNNING_ROWS
        self._ended: dict[bool, list[_Row]] = {True: [], False: []}  # by whether they failed

    def has_room(self, entry: Entry) -> bool:
        """Say whether an entry that has just ended is likely to be shown."""
        return len(self._ended[entry.has_problem]) < self._most_rows

    def update(
        self, entry: Entry, frame: Frame | None = None, fields: dict[str, Any] | None = None
    ) -> None:
        """Take an entry's state. A running one gives its `frame`, and its `fields` so far."""
        row, before = self._row_of[entry], self._states[entry]
        if before != "waiting" and before not in _RUNNING:
            return
        row.block = None
        if frame:
            answer = self._answers[entry] = self._answers.get(entry) or _Answer(self._options)
            answer.show(frame, fields)
        else:
            self._answers.pop(entry, None)
        self._states[entry] = state = entry.state
        self._counts[before] -= 1
        self._counts[state] += 1
        if state != "waiting" and state not in _RUNNING:
            self._note_end(entry, row)
        elif state != "waiting" and row not in self._slots and None in self._slots:
            self._slots[self._slots.index(None)] = row

    def frame(self, *, finished: bool, is_resent: bool = False, is_whole: bool = False) -> Frame:
        """`is_resent` is for a view that sends all of each frame. `is_whole` leaves nothing out."""
        shown, left_out = self._rows, ""
        if self._kind == "columns":
            box = self._columns(finished, is_resent)
        else:
            groups = self._groups(finished, is_resent, is_whole)
            shown = [row for group in groups for row in group]
            bodies = [Block("<tbody>", (r.drawn for r in group), "</tbody>") for group in groups]
            table = Block("<table>", [self._head(), *bodies], "</table>")
            classes = "ips-grid" + " ips-list" * (self._kind == "table") + " ips-all" * is_whole
            box = Block(f'<div class="{classes}" tabindex="0">', [table], "</div>")
            left_out = self._left_out(shown, finished) * (not is_whole)
        can_filter = 0 < self._problems < len(self._entries) and not is_resent
        blocks = [
            Block("<div>", [self._progress()], "</div>"),
            _ONLY_FAILED if can_filter else Block("<details hidden></details>"),
            box,
            Block(f'<p class="ips-progress">{left_out}</p>' if left_out else "<div></div>"),
        ]
        if is_resent:
            blocks = [Block(to_html(blocks))]  # it is small now, and is not to be cropped again
        blocks = [Block(b.start, b.children, b.end, settled=finished) for b in blocks]
        entries = [entry for row in shown for entry in row.entries]
        return Frame(
            [PartFrame("text", blocks, finished=finished)],
            self.notes,
            "complete" if finished else "streaming",
            lambda: self._text(entries, left_out, is_short=self.is_long and not is_whole),
        )

    def progress_words(self) -> list[str]:
        total, ended = len(self._entries), self._total.count
        words = [f"{ended:,} of {total:,} ended"]
        for state, name in _STATES.items():
            if (count := self._counts[state]) and state != "waiting":
                words += [f"{count:,} {name.lower()}"] * (state != "complete" or count < ended)
        asked, to_ask = self._asked.count, total - self._cached
        if 3 <= asked < to_ask and not self._counts["unsent"]:
            seconds = (time.monotonic() - self._started) * (to_ask - asked) / asked
            words.append(f"about {chrome.duration(max(seconds, 1))} left")
        return words

    def _note_end(self, entry: Entry, row: _Row) -> None:
        self._total.add(entry)
        self._by_model[entry.place[1]].add(entry)
        if entry.attempts and not entry.is_cached:
            self._asked.add(entry)
        self._problems += entry.has_problem
        self._field_names = self._field_names or list(entry.fields or ())[:_MOST_FIELDS]
        row.unended -= 1
        if not row.unended:
            if row in self._slots:
                self._slots[self._slots.index(row)] = None
            if len(ended := self._ended[row.has_problem]) < self._most_rows:
                ended.append(row)
            else:
                for each in row.entries:
                    self._answers.pop(each, None)

    # What is shown

    def _groups(self, finished: bool, is_resent: bool, is_whole: bool) -> list[list[_Row]]:
        """Draw the rows that are shown, and return them in their order."""
        if is_whole or not self.is_long:
            for row in self._rows:
                self._draw(row, finished, with_answers=not is_resent)
            return [self._rows]
        groups = [[row for row in self._slots if row], self._ended[True], self._ended[False]]
        if finished:
            groups = [sorted(self._rows, key=_Row.rank)]
        room, size = _MOST_ROWS_RESENT if is_resent else self._most_rows, 0
        shown: list[list[_Row]] = []
        for group in groups:
            shown.append([])
            for row in islice(group, room):
                self._draw(row, finished, not is_resent and size < _MOST_BYTES_WITH_ANSWERS)
                if size + row.size > _MOST_BYTES:
                    self._draw(row, finished, with_answers=False, is_final=True)
                if size + row.size > _MOST_BYTES:
                    break
                size, room = size + row.size, room - 1
                shown[-1].append(row)
        return shown

    def _left_out(self, shown: Sequence[_Row], finished: bool) -> str:
        entries = [entry for row in shown for entry in row.entries]
        rows = len(self._rows) - len(shown)
        failed = self._problems - sum(entry.has_problem for entry in entries)
        closed = sum(not row.has_answers for row in shown) * finished
        sentences = [
            f"{rows:,} more row{' is' if rows == 1 else 's are'} not shown"
            + f", with {failed:,} that failed" * (failed > 0),
            f"{closed:,} row{' does' if closed == 1 else 's do'} not open",
        ]
        words = "".join(f"{each}. " for each, n in zip(sentences, (rows, closed), strict=True) if n)
        return words and words + "save() and to_pandas() have them all." * finished

    def _answer(self, entry: Entry, finished: bool) -> _Answer | None:
        """A running stream is never asked for its frame, as it may be busy in a user's function."""
        if entry not in self._answers and entry.attempts and (finished or entry.has_ended):
            self._answers[entry] = _Answer(self._options)
            self._answers[entry].show(entry.frame())
        return self._answers.get(entry)

    def _text(self, entries: Sequence[Entry], left_out: str, *, is_short: bool) -> str:
        """Return the text for Copy, which has no notes on where the answers came from."""
        texts = []
        for entry in entries:
            answer = self._answers.get(entry)
            outcome = _state_words(entry) + f": {entry.error}" * bool(entry.error)
            if is_short:
                words = _fields_text(entry.fields) or (answer.preview if answer else "")
                texts.append(" | ".join(map(_shortened, (entry.name, words, outcome))))
                continue
            frame = answer.frame if answer else Frame()
            notes = [note for note in frame.notes if note.level != "info"]
            text = static.plain_text(frame._replace(notes=notes), self._options)
            is_news = entry.score is not None or (entry.error and not notes)
            texts.append(f"== {entry.name} ==\n{text}" + f"\n\n[{outcome}]" * bool(is_news))
        return ("\n" if is_short else "\n\n").join(texts + [f"[{left_out}]"] * bool(left_out))

    # HTML

    def _progress(self) -> Block:
        total, ended = len(self._entries), self._total.count
        has_cache = any(entry.is_cached is not None for entry in self._entries[:_FEW_ROWS])
        cache = f"{self._asked.count:,} asked, {self._cached:,} from the cache"
        figures = [cache] * has_cache + self._total.score_words() * (len(self._models) == 1)
        if self._kind == "columns" and not figures:
            return Block("")
        bar = f'<progress value="{ended}" max="{total}"></progress> ' * (ended < total)
        lines = (self.progress_words(), figures + self._asked.usage_words())
        words = "<br>".join(" · ".join(line) for line in lines if line)
        return Block(f'<p class="ips-progress">{bar}{words}</p>')

    def _columns(self, finished: bool, is_resent: bool) -> Block:
        columns = []
        for entry in self._entries:
            answer = self._answer(entry, finished)
            body = answer.body if answer else _WAITING if entry.state == "waiting" else Block("")
            if is_resent and body.size > _MOST_BYTES_RESENT // len(self._entries):
                body = _LATER
            is_news = entry.score is not None or entry.has_problem or entry.state == "unsent"
            name = f"<b>{_heading(entry.name)}</b>" + f" {_state(entry)}" * is_news
            problem = _error(entry) * (entry.state == "complete")  # any other is in the answer
            head = Block(f'<div class="ips-column-name">{name}{problem}</div>')
            columns.append(Block(f"<div{_passing([entry])}>", [head, body], "</div>"))
        return Block(f'<div class="{chrome.ROOT_CLASSES} ips-columns">', columns, "</div>")

    def _head(self) -> Block:
        if self._kind == "table":
            names = ["", "Item", *(self._field_names or ["Answer"]), "Status"]
            cells = [Block(f'<th scope="col">{chrome.label(name)}</th>') for name in names]
        else:
            cells = [_NO_CELL] * (self._entries[0].prompt is not None)
            for model, name in self._models.items():
                tally = self._by_model[model]
                words = tally.score_words() + [f"{tally.failures:,} failed"] * bool(tally.failures)
                if (seconds := tally.mean("duration")) is not None:
                    words.append(f"{seconds:.1f} s each")
                summary = " · ".join(words + tally.usage_words())
                summary = f'<small class="ips-aside ips-summary">{summary}</small>' * bool(summary)
                cells.append(Block(f'<th scope="col">{_heading(name)}{summary}</th>'))
        return Block("<thead>", [Block("<tr>", cells, "</tr>")], "</thead>")

    def _draw(self, row: _Row, finished: bool, with_answers: bool, is_final: bool = False) -> None:
        with_answers = with_answers and not row.is_too_long
        row.is_too_long |= is_final and not row.unended
        made_for = with_answers, len(self._field_names)
        if row.block and row.made_for == made_for:
            return
        first, answers = row.entries[0], {e: self._answer(e, finished) for e in row.entries}
        if self._kind == "table":
            cells = self._table_cells(row.number, first, answers[first], with_answers)
        else:
            cells = [Block(f'<th scope="row">{_heading(first.prompt or "")}</th>')]
            cells *= first.prompt is not None
            for model in self._models:
                samples = (entry for entry in row.entries if entry.place[1] == model)
                folds = [_sample(entry, answers[entry], with_answers) for entry in samples]
                cells.append(Block("<td>", folds, "</td>"))
        row.block = Block(f"<tr{_passing(row.entries)}>", cells, "</tr>")
        row.made_for, row.has_answers = made_for, with_answers or not any(answers.values())
        # An output also has the buttons of the row's answers, and its line of text twice.
        line = min(row.block.size, 3 * _PREVIEW_CHARS) * len(row.entries)
        row.size = len(static.html_of([row.block]).encode(errors="replace")) + 2 * line

    def _table_cells(
        self, number: int, entry: Entry, answer: _Answer | None, with_answer: bool
    ) -> list[Block]:
        item = entry.name if entry.index is None else entry.prompt or ""
        start = chrome.label(_shortened(item))
        opener = Block(start)
        if answer and with_answer:
            whole = Block(f"<p>{chrome.label(item)}</p>")
            body = Block('<div class="ips-aside ips-opened">', [answer.body], "</div>")
            summary = Block(f'<summary><span class="ips-preview">{start}</span></summary>')
            opener = Block("<details>", [summary, whole, body], "</details>")
        fields = entry.fields or (answer and answer.fields) or {}
        values = [_value(fields[name]) if name in fields else "" for name in self._field_names]
        if not self._field_names:
            values = [chrome.label(answer.preview) if answer else ""]
        index = chrome.label(_shortened(entry.index or str(number), 40))
        return [
            Block(f'<th scope="row">{index}</th>'),
            Block("<td>", [opener], "</td>"),
            *(Block(f"<td>{value}</td>") for value in values),
            Block(f"<td>{_state(entry)}{_error(entry)}</td>"),
        ]


@dataclass(eq=False)
class _Row:
    number: int
    entries: list[Entry]
    block: Block | None = None
    made_for: object = None
    size: int = 0
    has_answers: bool = True
    is_too_long: bool = False

    def __post_init__(self) -> None:
        self.unended = len(self.entries)

    @property
    def drawn(self) -> Block:
        assert self.block
        return self.block

    @property
    def has_problem(self) -> bool:
        return any(entry.has_problem for entry in self.entries)

    def rank(self) -> tuple[bool, bool, bool]:
        """Running rows come first, then those with an error, and then those with a wrong answer."""
        is_running = any(entry.state in _RUNNING for entry in self.entries)
        has_error = any(entry.has_problem and entry.error for entry in self.entries)
        return not is_running, not has_error, not self.has_problem


class _Answer:
    """One stream's newest frame, which is laid out only if it is shown."""

    def __init__(self, options: Options) -> None:
        self._layout = Layout(options)

    def show(self, frame: Frame, fields: dict[str, Any] | None = None) -> None:
        self.frame, self.fields = frame, fields
        vars(self).pop("body", None)
        vars(self).pop("preview", None)

    @cached_property
    def body(self) -> Block:
        is_running = self.frame.status == "streaming"
        lay_out = self._layout.running if is_running else self._layout.finished
        return Block("<div>", lay_out(self.frame), "</div>")

    @cached_property
    def preview(self) -> str:
        """The start and the end of the answer as it reads on the page, or else its calls."""
        parts = self.frame.parts
        blocks = [block for part in parts if part.kind == "text" for block in part.blocks]
        markup = _edge(blocks, 1)
        if sum(block.size for block in blocks) > len(markup):
            markup = f"{markup} {_edge(blocks, -1)}"
        text = _MARKUP.sub(lambda tag: " " * bool(tag["block"] or tag[0] == "<br>"), markup)
        calls = [f"{part.name}(…)" for part in parts[:5] if part.kind == "tool_call"]
        words = " ".join((html.unescape(text).strip() or " ".join(calls)).split())
        half = _PREVIEW_CHARS // 2
        return f"{words[: half - 3]} … {words[-half:]}" if len(words) > _PREVIEW_CHARS else words


def _kind_for(entries: Sequence[Entry], models: int) -> str:
    if not entries or entries[0].index is not None:
        return "table"
    if entries[0].prompt is None and len(entries) == models:
        return "columns" if models <= _MOST_COLUMNS else "table"
    widest = max(Counter(entry.place[0] for entry in entries).values())
    return "grid" if models <= _MOST_MODELS and widest <= _MOST_IN_GRID_ROW else "table"


def _edge(blocks: Sequence[Block], step: int) -> str:
    """Return some of the HTML from the blocks' start, or with a `step` of -1 from their end."""

    def pieces(blocks: Sequence[Block]) -> Iterator[str]:
        for block in blocks[::step]:
            if block.is_leaf or block.size <= _PREVIEW_HTML:
                yield to_html([block])
            else:
                yield from pieces(block.children)

    taken, size = [], 0
    for piece in pieces(blocks):
        taken.append(piece)
        if (size := size + len(piece)) > _PREVIEW_HTML:
            break
    return "".join(taken[::step])


def _sample(entry: Entry, answer: _Answer | None, with_answer: bool) -> Block:
    """Return one answer in a cell of the grid."""
    fields = entry.fields or (answer and answer.fields)
    words = " · ".join(
        f'<span class="ips-field">{chrome.label(str(name))}</span> {_value(value)}'
        for name, value in islice((fields or {}).items(), _MOST_FIELDS)
    )
    words = words or chrome.label(answer.preview if answer else "")
    line = f'{_state(entry)} <span class="ips-preview">{words}</span>{_error(entry)}'
    if not (answer and with_answer):
        return Block(f"<div>{line}</div>")
    return Block("<details>", [Block(f"<summary>{line}</summary>"), answer.body], "</details>")


def _state_words(entry: Entry) -> str:
    words = _STATES[entry.state]
    if entry.score is not None:
        score = {True: "✓ Passed", False: "✗ Wrong"}[entry.score] if _is_flag(entry) else ""
        score = score or f"Score {_number(entry.score)}"
        words = score if entry.state == "complete" else f"{words} · {score}"
    return words + f" · try {entry.attempts}" * (entry.attempts > 1)


def _is_flag(entry: Entry) -> bool:
    return isinstance(entry.score, bool)


def _state(entry: Entry) -> str:
    look = {True: "passed", False: "failed"}[bool(entry.score)] if _is_flag(entry) else entry.state
    return f'<small class="ips-state ips-state-{look}">{_state_words(entry)}</small>'


def _error(entry: Entry) -> str:
    if not entry.error or entry.state in ("interrupted", "unsent"):
        return ""
    return f'<small class="ips-cause">{chrome.label(_shortened(entry.error))}</small>'


def _passing(entries: Sequence[Entry]) -> str:
    """Return the attribute by which "Show only what failed" hides an element."""
    return "" if any(entry.has_problem for entry in entries) else ' class="ips-fine"'


def _heading(name: str) -> str:
    label = chrome.label(name)
    if len(name) > _PREVIEW_CHARS:
        return f"<details><summary>{chrome.label(_shortened(name))}</summary>{label}</details>"
    return label


def _value(value: object) -> str:
    return chrome.label(_shortened(_value_text(value)))


def _value_text(value: object) -> str:
    text = as_text(value.value if isinstance(value, Enum) else value)
    return text if isinstance(value, str) else text.strip('"')  # such as a date


def _fields_text(fields: dict[str, Any] | None) -> str:
    return ", ".join(f"{name}: {_value_text(value)}" for name, value in (fields or {}).items())


def _shortened(text: str, most: int = _PREVIEW_CHARS) -> str:
    words = " ".join(text[: 4 * most].split())
    return words[:most] + "…" * (len(words) > most or len(text) > 4 * most)


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"
