"""How each stream of a batch turned out, and what `compare` and `display_map` both return."""

from __future__ import annotations

import dataclasses
import json
import math
from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from numbers import Real
from os import PathLike
from typing import TYPE_CHECKING, Any, NamedTuple

from ipystream.adapters.fields import get
from ipystream.formats import schema
from ipystream.formats.repairs import CUT
from ipystream.hosts import jupyter
from ipystream.model.ending import error_note, reason_note
from ipystream.model.frame import Frame, Note
from ipystream.model.options import Options
from ipystream.model.values import as_text, picklable, shortened
from ipystream.page import static
from ipystream.page.comparison import BatchPage
from ipystream.page.entries import Entry, Probabilities, Tally
from ipystream.pipeline.chain import filter_label
from ipystream.stream.result import Result, data_frame, with_probabilities

if TYPE_CHECKING:
    from typing_extensions import Self

    from ipystream.display.batch import Batch

TIMES = ("time_to_first_chunk", "time_to_content", "duration")
USAGE = ("input_tokens", "output_tokens", "reasoning_tokens", "cached_tokens", "cost")
_LONGEST_LABEL = 2_000


class Verdict(NamedTuple):
    """How one attempt turned out. The last attempt's verdict becomes the `Outcome`."""

    state: str
    error: str | None = None
    fields: dict[str, Any] | None = None
    is_invalid: bool = False
    """It does not fit the schema. The state is then "invalid", unless it was also cut short."""
    score: bool | float | None = None
    probabilities: Probabilities | None = None


@dataclass(eq=False, kw_only=True)
class Outcome(Entry):
    """One source of a batch."""

    key: Any
    newest: Result | Callable[[], Result]
    """The result of its newest attempt, or until the first has one, a function that makes it."""

    @property
    def result(self) -> Result:
        newest = self.newest
        return newest if isinstance(newest, Result) else newest()

    def frame(self) -> Frame:
        try:
            return self.result._frame()
        except BaseException as error:  # a user's fence or validator must not end the whole page
            return Frame((), [error_note(error, "")], "failed", lambda: self.result.text)

    def __getstate__(self) -> dict[str, Any]:
        """A field whose class cannot be pickled goes as JSON data."""
        fields = self.fields and (picklable(self.fields, None) or json.loads(as_text(self.fields)))
        return {**vars(self), "fields": fields, "newest": self.result}

    def count_attempt(self) -> None:
        """Take the newest result's times. Tokens and cost add up, as each attempt is paid for."""
        metrics = self.result.metrics
        for name in (*TIMES, *USAGE):
            if (value := getattr(metrics, name)) is not None:
                self.measures[name] = value + (self.measures.get(name, 0) if name in USAGE else 0)

    def end(self, verdict: Verdict) -> None:
        if verdict.state != "unsent":
            self.attempts = self.attempts or 1
            self.count_attempt()
        self.error, self.fields, self.score = verdict.error, verdict.fields, verdict.score
        self.probabilities = verdict.probabilities or {}
        self.state = verdict.state


def judge(result: Result, options: Options, *, reads_json: bool = False) -> Verdict:
    """Say how a stream that has ended turned out, and find its fields if it fits the schema.

    With `reads_json` and no schema, the fields are those of an answer that is a JSON object.
    """
    status = result.status
    if result.error or status == "interrupted":
        return Verdict(status, result._transcript.error_label or "Stopped")
    cut = reason_note(result.finish_reason).label if status == "truncated" else None
    verdict = Verdict(status, cut)
    if options.schema is not None:
        try:
            value = _parsed(result, options)
        except BaseException as error:  # whatever a user's validator raises
            problem = cut or f"Does not fit the schema: {_problems(error, options)}"
            return Verdict(status if cut else "invalid", problem, is_invalid=True)
        verdict = verdict if cut else Verdict(status, fields=_fields(value))
    elif reads_json and status == "complete":
        verdict = _judge_json(result, options)
    if options.tokens and status == "complete":
        return verdict._replace(probabilities=probabilities_of(result, verdict.fields, options))
    return verdict


def probabilities_of(
    result: Result, fields: dict[str, Any] | None, options: Options
) -> Probabilities:
    """Return the probability of each of an answer's fields, and with no schema that of its text."""
    from ipystream.formats.probabilities import joint

    found: Probabilities = {}
    if options.schema is None:
        found[None] = result._of_answer(lambda answer: answer.probabilities().of_text())
    with suppress(ValueError):  # the fields came from a table, and not from JSON
        shape = result.probabilities if fields else {}
        models = getattr(options.schema, "model_fields", {})
        for name in fields or ():
            alias = getattr(models.get(name), "validation_alias", None)
            key = alias if isinstance(alias, str) and alias in shape else name
            is_whole = name in ("value", "root") and not (isinstance(shape, dict) and key in shape)
            found[name] = joint(shape if is_whole else get(shape, key))
    return found


def checked_score(value: Any) -> bool | float | None:
    value = value.item() if getattr(value, "ndim", None) == 0 else value  # NumPy's bool and numbers
    if value is None or isinstance(value, int):
        return value
    if not (isinstance(value, Real) or hasattr(value, "is_nan")):  # the second is a Decimal
        raise TypeError(f"it must return a bool or a number, not {type(value).__name__}")
    return None if math.isnan(value) else float(value)


def label(options: Options, text: str) -> str:
    """Filter a text for the page. If a filter fails on it, nothing of it is shown."""
    try:
        text = filter_label(options.filters, text) if options.filters else text
    except Exception:
        return "…"
    return shortened(text, _LONGEST_LABEL)


def error_label(options: Options, error: BaseException) -> str:
    return f"{type(error).__name__}: {label(options, str(error))}".removesuffix(": ")


def field_names(options: Options) -> list[str]:
    """Return the names of the schema's fields. A model's are its attributes, not their aliases."""
    if options.format == "table" and options.schema is not None:
        return ["value"]  # the schema is that of each record, and an answer is a list of them
    return list(getattr(options.schema, "model_fields", None) or schema.fields_of(options.schema))


def _judge_json(result: Result, options: Options) -> Verdict:
    """Judge a complete answer that has no schema. Bad JSON is an error only with that format."""
    is_expected = options.format == "json"
    if not (is_expected or result.text.lstrip().lower().startswith(("{", "```json"))):
        return Verdict("complete")
    try:
        value = result.json
        if cut := next((each for each in result.repairs if each.message.startswith(CUT)), None):
            raise ValueError(cut.message)
    except ValueError as error:
        return Verdict("complete", label(options, str(error)) if is_expected else None)
    return Verdict("complete", fields=value if isinstance(value, dict) else None)


def _parsed(result: Result, options: Options) -> Any:
    if result._transcript.options.schema is not options.schema:  # it came as a finished Result
        return schema.validate(schema.adapter_for(options.schema), result.json)
    try:
        parsed = result.parsed
        return [parsed] if options.format == "table" and not isinstance(parsed, list) else parsed
    except ValueError:
        # Records from CSV or a Markdown table are checked one by one, and have no `parsed`.
        if schema.wants_table(options) and not result._value("notes"):
            return result.rows
        raise


def _problems(error: BaseException, options: Options) -> str:
    if type(error).__name__ != "ValidationError" or not hasattr(error, "errors"):
        is_ours = type(error) is ValueError
        return label(options, str(error)) if is_ours else error_label(options, error)
    problems = (f"{schema.path(e['loc']) or 'the value'}: {e['msg']}" for e in error.errors())
    return label(options, "; ".join(problems))


def _fields(value: Any) -> dict[str, Any]:
    if hasattr(value, "model_fields_set") or isinstance(value, Mapping):
        return dict(value)
    if dataclasses.is_dataclass(value):
        return {each.name: getattr(value, each.name) for each in dataclasses.fields(value)}
    return {"value": value}


class Results:
    """The base of what `compare` and `display_map` return."""

    _batch: Batch | None = None
    _shown_in: Sequence[object] = ()  # the cell run that streamed it, if that showed it
    _options = Options()
    _outcomes: Sequence[Outcome] = ()
    _field_names: Sequence[str] = ()
    _notes: Sequence[Note] = ()
    _has_scores = False

    def save(self, path: str | PathLike[str]) -> None:
        """Write the page, with every row, as one HTML file that loads nothing.

        path  the file, which is replaced if it exists
        """
        page = self._page()
        static.save(path, page.frame(finished=True, is_whole=True), page.options)

    def __await__(self) -> Generator[Any, None, Self]:
        if self._batch:
            yield from self._batch.wait().__await__()
        return self

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_batch": None, "_shown_in": ()}

    def _repr_mimebundle_(self, **_: object) -> dict[str, str]:
        page = self._page()
        return static.bundle(page.frame(finished=True), page.options)

    def _ipython_display_(self) -> None:
        if not (jupyter.request_id() in self._shown_in and jupyter.is_showing_last_expression()):
            raise NotImplementedError  # IPython then turns to the bundle.

    def _current(self) -> Sequence[Outcome]:
        """Return the outcomes to show. A `Comparison` overrides this, as it can be edited."""
        return self._outcomes

    def _page(self) -> BatchPage:
        page = BatchPage(outcomes := self._current(), self._options, self._field_names)
        page.notes = self._notes
        for outcome in outcomes:
            page.update(outcome)
        return page

    def _table(
        self,
        before: Sequence[dict[str, Any]],
        after: Sequence[dict[str, Any]],
        index: Any = None,
        *,
        probabilities: bool = False,
    ) -> Any:
        """Return a row for each outcome: the columns `before`, its fields, and those `after`."""
        outcomes = self._current()
        fields = [outcome.fields or {} for outcome in outcomes]
        names = dict.fromkeys([*self._field_names, *(name for each in fields for name in each)])
        taken = {name for row in (*before[:1], *after[:1]) for name in row}
        columns: dict[str, Any] = {}
        for name in names:
            column = name
            while column in taken or (column != name and column in names):
                column = f"answer_{column}"
            columns[column] = name
        rows = [
            {**first, **{column: values.get(name) for column, name in columns.items()}, **last}
            for first, values, last in zip(before, fields, after, strict=True)
        ]
        if not probabilities:
            return data_frame(rows, index)
        columns = {"text": None} | columns if self._options.schema is None else columns
        found = (
            probabilities_of(each.result, each.fields, self._options)
            if each.state == "complete"
            else {}
            for each in outcomes
        )
        measured = [{column: each.get(name) for column, name in columns.items()} for each in found]
        return with_probabilities(data_frame(rows, index), measured)

    def _score_column(self, outcome: Outcome) -> dict[str, Any]:
        return {"score": outcome.score} if self._has_scores else {}


def summary_row(outcomes: Sequence[Outcome]) -> dict[str, Any]:
    tally = Tally()
    for outcome in outcomes:
        if outcome.has_ended and outcome.attempts:
            tally.add(outcome)
    return {
        "score": tally.mean("score"),
        "scored": tally.counts["score"],
        "answers": tally.count,
        "failures": tally.failures,
        **{name: tally.mean(name) for name in TIMES},
        **{name: tally.total(name) for name in USAGE},
    }
