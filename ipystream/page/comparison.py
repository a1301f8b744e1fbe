"""Lays the streams of `compare` and `display_map` out as one page: columns, a grid or a table.

A long page shows only so many rows, so a frame costs the same however many streams there are.
"""

from __future__ import annotations

import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

from ipystream.model import shading
from ipystream.model.blocks import Block, to_html
from ipystream.model.frame import Frame, Note, PartFrame
from ipystream.model.options import Options
from ipystream.page import chrome, static
from ipystream.page.entries import (
    MOST_FIELDS,
    PREVIEW_CHARS,
    RUNNING,
    STATES,
    UNENDED,
    Answer,
    Entry,
    Tally,
    error_html,
    excerpt,
    grid_cell,
    state_html,
    table_cells,
    text_line,
    value_text,
)

_MOST_COLUMNS = 32
_MOST_MODELS = 12
_MOST_IN_GRID_ROW = 60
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
_LONGEST_IN_NARROW_COLUMN = 20

_NOTHING = Block("")
_NO_CELL = Block("<td></td>")
_WAITING = Block('<p class="ips-limit">Waiting for its turn</p>')
_LATER = Block('<p class="ips-limit">This answer is long, and shows when all have ended.</p>')
_ONLY_FAILED = Block('<details class="ips-only"><summary>Show only what failed</summary></details>')


class BatchPage:
    """Call `update` after each change to an entry. `frame` gives the page, as any view takes it.

    `field_names` are the schema's, which head the table before any answer has them.
    """

    def __init__(
        self, entries: Sequence[Entry], options: Options, field_names: Iterable[str] = ()
    ) -> None:
        self.options = replace(options, stats=False)  # each stream has its own
        self.notes: Sequence[Note] = ()
        self._answer_options = options
        self._entries = entries
        self._models = {entry.place[1]: entry.model or "" for entry in entries}
        self._kind = _kind_for(entries, len(self._models))
        rows: defaultdict[int, list[Entry]] = defaultdict(list)
        for number, entry in enumerate(entries):
            rows[number if self._kind == "table" else entry.place[0]].append(entry)
        self._rows = [_Row(each) for each in rows.values()]
        self._row_of = {entry: row for row in self._rows for entry in row.entries}
        self.is_long = len(self._rows) > _FEW_ROWS
        self._most_rows = min(_MOST_ROWS, _MOST_ANSWERS * len(rows) // max(len(entries), 1))
        self._field_names = list(field_names)[:MOST_FIELDS]
        self._wide: set[str] = set()  # the fields that have long values
        self._is_shaded = False
        self._answers: dict[Entry, Answer] = {}
        self._states = dict.fromkeys(entries, "waiting")
        self._counts = Counter(self._states.values())
        self._total, self._asked = Tally(), Tally()  # the second leaves out what was cached
        self._by_model = {model: Tally() for model in self._models}
        self._cached = sum(bool(entry.is_cached) for entry in entries)
        self._problems = 0
        self._started = time.monotonic()
        # While it runs, rows keep their places, so that one which the reader has opened stays open.
        self._slots: list[_Row | None] = [None] * _MOST_RUNNING_ROWS
        self._ended: dict[bool, list[_Row]] = {True: [], False: []}  # by `has_problem`

    def has_room(self, entry: Entry) -> bool:
        """Say whether an entry that has just ended is likely to be shown."""
        return len(self._ended[entry.has_problem]) < self._most_rows

    def update(
        self, entry: Entry, frame: Frame | None = None, fields: dict[str, Any] | None = None
    ) -> None:
        """Take an entry's state. A running one gives its `frame`, and its `fields` so far."""
        row, before = self._row_of[entry], self._states[entry]
        if before not in UNENDED:
            return
        row.block, row.drawn_for = _NOTHING, None
        if frame:
            self._keep_answer(entry, frame, fields)
        else:
            self._answers.pop(entry, None)
        self._states[entry] = state = entry.state
        self._counts[before] -= 1
        self._counts[state] += 1
        if state not in UNENDED:
            self._note_end(entry, row)
        elif state in RUNNING and row not in self._slots and None in self._slots:
            self._slots[self._slots.index(None)] = row

    def frame(self, *, finished: bool, is_resent: bool = False, is_whole: bool = False) -> Frame:
        """`is_resent` is for a view that sends all of each frame. `is_whole` leaves nothing out."""
        shown, left_out = self._rows, ""
        if self._kind == "columns":
            box = self._columns(finished, is_resent)
        else:
            groups = self._groups(finished, is_resent, is_whole)
            shown = [row for group in groups for row in group]
            bodies = [Block("<tbody>", (r.block for r in group), "</tbody>") for group in groups]
            table = Block("<table>", [self._head(), *bodies], "</table>")
            classes = "ips-grid ips-list" if self._kind == "table" else "ips-grid"
            classes += " ips-all" if is_whole else ""
            box = Block(f'<div class="{classes}" tabindex="0">', [table], "</div>")
            left_out = "" if is_whole else self._left_out(shown, finished)
        can_filter = 0 < self._problems < len(self._entries) and not is_resent
        blocks = [
            Block("<div>", [self._progress()], "</div>"),
            _ONLY_FAILED if can_filter else Block(""),
            box,
            Block(left_out and f'<p class="ips-progress">{left_out}</p>'),
        ]
        if is_resent:
            blocks = [Block(to_html(blocks))]  # it is small now, and is not to be cropped again
        blocks = [Block(b.start, b.children, b.end, settled=finished) for b in blocks]
        entries = [entry for row in shown for entry in row.entries]
        is_unshaded = self.options.tokens and self._kind != "columns" and not self._is_shaded
        return Frame(
            [PartFrame("text", blocks, finished=finished)],
            [*self.notes, shading.NO_PROBABILITIES] if is_unshaded else list(self.notes),
            "complete" if finished else "streaming",
            lambda: self._text(entries, left_out, is_short=self.is_long and not is_whole),
        )

    def progress_words(self) -> list[str]:
        total, ended = len(self._entries), self._total.count
        words = [f"{ended:,} of {total:,} ended"]
        for state, name in STATES.items():
            count = self._counts[state]
            if count and state != "waiting" and (state != "complete" or count < ended):
                words.append(f"{count:,} {name.lower()}")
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
        self._field_names = self._field_names or list(entry.fields or ())[:MOST_FIELDS]
        self._is_shaded |= any(each is not None for each in entry.probabilities.values())
        for name, value in (entry.fields or {}).items() if self.has_room(entry) else ():
            if len(value_text(value)) > _LONGEST_IN_NARROW_COLUMN:
                self._wide.add(name)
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
                    row.is_too_long |= not row.unended
                    self._draw(row, finished, with_answers=False)
                if size + row.size > _MOST_BYTES:
                    break
                size, room = size + row.size, room - 1
                shown[-1].append(row)
        return shown

    def _left_out(self, shown: Sequence[_Row], finished: bool) -> str:
        entries = [entry for row in shown for entry in row.entries]
        rows = len(self._rows) - len(shown)
        failed = self._problems - sum(entry.has_problem for entry in entries)
        closed = sum(not row.has_answers for row in shown) if finished else 0
        words = ""
        if rows:
            words += f"{rows:,} more row{' is' if rows == 1 else 's are'} not shown"
            words += f", with {failed:,} that failed. " if failed > 0 else ". "
        if closed:
            words += f"{closed:,} row{' does' if closed == 1 else 's do'} not open. "
        return words + "save() and to_pandas() have them all." if words and finished else words

    def _answer(self, entry: Entry, finished: bool) -> Answer | None:
        """A running stream is never asked for its frame, as it may be busy in a user's function."""
        if entry not in self._answers and entry.attempts and (finished or entry.has_ended):
            self._keep_answer(entry, entry.frame(), None)
        return self._answers.get(entry)

    def _keep_answer(self, entry: Entry, frame: Frame, fields: dict[str, Any] | None) -> None:
        if entry not in self._answers:
            # On a long page, a Copy button for each answer would take a third of the room.
            self._answers[entry] = Answer(self._answer_options, can_copy=not self.is_long)
        self._answers[entry].show(frame, fields)

    def _text(self, entries: Sequence[Entry], left_out: str, *, is_short: bool) -> str:
        """Return the text for Copy, which has no notes on where the answers came from."""
        texts = []
        for entry in entries:
            answer = self._answers.get(entry)
            if is_short:
                texts.append(text_line(entry, answer))
                continue
            frame = answer.frame if answer else Frame()
            notes = [note for note in frame.notes if note.level != "info"]
            text = static.plain_text(frame._replace(notes=notes), self.options)
            if entry.score is not None or (entry.error and not notes):
                text += f"\n\n[{entry.outcome}]"
            texts.append(f"== {entry.name} ==\n{text}")
        return ("\n" if is_short else "\n\n").join([*texts, f"[{left_out}]"] if left_out else texts)

    # HTML

    def _progress(self) -> Block:
        total, ended = len(self._entries), self._total.count
        has_cache = any(entry.is_cached is not None for entry in self._entries[:_FEW_ROWS])
        cache = f"{self._asked.count:,} asked, {self._cached:,} from the cache"
        scores = self._total.score_words() if len(self._models) == 1 else []
        figures = [cache, *scores] if has_cache else scores
        if self._kind == "columns" and not figures:
            return Block("")
        bar = f'<progress value="{ended}" max="{total}"></progress> ' if ended < total else ""
        lines = (self.progress_words(), figures + self._asked.usage_words())
        words = "<br>".join(" · ".join(line) for line in lines if line)
        legend = shading.legend_html() if self._is_shaded and self._kind != "columns" else ""
        return Block(f'<p class="ips-progress">{bar}{words}</p>{legend}')

    def _columns(self, finished: bool, is_resent: bool) -> Block:
        columns = []
        for entry in self._entries:
            answer = self._answer(entry, finished)
            body = answer.body if answer else _WAITING if entry.state == "waiting" else Block("")
            if is_resent and body.size > _MOST_BYTES_RESENT // len(self._entries):
                body = _LATER
            name = f"<b>{_heading(entry.name)}</b>"
            if entry.score is not None or entry.has_problem or entry.state == "unsent":
                name += f" {state_html(entry)}"
            problem = error_html(entry) if entry.state == "complete" else ""  # else in the answer
            head = Block(f'<div class="ips-column-name">{name}{problem}</div>')
            columns.append(Block(f"<div{_classes([entry])}>", [head, body], "</div>"))
        return Block(f'<div class="{chrome.ROOT_CLASSES} ips-columns">', columns, "</div>")

    def _head(self) -> Block:
        if self._kind == "table":
            fields = [(name, name in self._wide) for name in self._field_names]
            fields = fields or [("Answer", True)]
            cells = []
            for name, is_wide in [("", False), ("Item", True), *fields, ("Status", False)]:
                wide = ' class="ips-wide"' if is_wide else ""
                cells.append(Block(f'<th scope="col"{wide}>{chrome.label(str(name))}</th>'))
        else:
            cells = [] if self._entries[0].prompt is None else [_NO_CELL]
            for model, name in self._models.items():
                tally = self._by_model[model]
                words = tally.score_words()
                if tally.failures:
                    words.append(f"{tally.failures:,} failed")
                if seconds := round(tally.mean("duration") or 0, 1):
                    words.append(f"{seconds:.1f} s each")
                if summary := " · ".join(words + tally.usage_words()):
                    summary = f'<small class="ips-aside ips-summary">{summary}</small>'
                cells.append(Block(f'<th scope="col">{_heading(name)}{summary}</th>'))
        return Block("<thead>", [Block("<tr>", cells, "</tr>")], "</thead>")

    def _draw(self, row: _Row, finished: bool, with_answers: bool) -> None:
        with_answers = with_answers and not row.is_too_long
        wanted = with_answers, len(self._field_names)
        if row.drawn_for == wanted:
            return
        first, answers = row.entries[0], {e: self._answer(e, finished) for e in row.entries}
        if self._kind == "table":
            cells = table_cells(first, answers[first], with_answers, self._field_names)
        else:
            heading = Block(f'<th scope="row">{_heading(first.prompt or "")}</th>')
            cells = [] if first.prompt is None else [heading]
            for model in self._models:
                samples = (entry for entry in row.entries if entry.place[1] == model)
                folds = [grid_cell(entry, answers[entry], with_answers) for entry in samples]
                cells.append(Block("<td>", folds, "</td>"))
        row.block = Block(f"<tr{_classes(row.entries)}>", cells, "</tr>")
        row.drawn_for, row.has_answers = wanted, with_answers or not any(answers.values())
        row.size = row.block.size
        if self.is_long and (finished or not row.unended):
            # Count what a notebook saves: also the buttons, and the row's line of text twice.
            line = min(row.size, 3 * PREVIEW_CHARS) * len(row.entries)
            row.size = len(static.html_of([row.block]).encode(errors="replace")) + 2 * line


class _Row:
    """The entries of one prompt or item, and their HTML as it was last drawn."""

    def __init__(self, entries: list[Entry]) -> None:
        self.entries = entries
        self.unended = len(entries)
        self.block = _NOTHING
        self.size = 0
        # Whether `block` has the answers, and for how many fields. `None` if it is out of date.
        self.drawn_for: tuple[bool, int] | None = None
        self.has_answers = True
        self.is_too_long = False  # its answers did not fit on the page, and are not tried again

    @property
    def has_problem(self) -> bool:
        return any(entry.has_problem for entry in self.entries)

    def rank(self) -> tuple[bool, bool, bool]:
        """Running rows come first, then those with an error, and then those with a wrong answer."""
        is_running = any(entry.state in RUNNING for entry in self.entries)
        has_error = any(entry.has_problem and entry.error for entry in self.entries)
        return not is_running, not has_error, not self.has_problem


def _kind_for(entries: Sequence[Entry], models: int) -> str:
    if not entries or entries[0].index is not None:
        return "table"
    if entries[0].prompt is None and len(entries) == models:
        return "columns" if models <= _MOST_COLUMNS else "table"
    widest = max(Counter(entry.place[0] for entry in entries).values())
    return "grid" if models <= _MOST_MODELS and widest <= _MOST_IN_GRID_ROW else "table"


def _classes(entries: Sequence[Entry]) -> str:
    """Return the classes that keep a running row on one line, and let a fine one be hidden."""
    if any(entry.state in RUNNING for entry in entries):
        return ' class="ips-running"'
    return "" if any(entry.has_problem for entry in entries) else ' class="ips-fine"'


def _heading(name: str) -> str:
    label = chrome.label(name)
    if len(name) > PREVIEW_CHARS:
        return f"<details><summary>{chrome.label(excerpt(name))}</summary>{label}</details>"
    return label
