"""`compare` and `display_map`: many streams at once, on one page."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from itertools import islice
from typing import TYPE_CHECKING, Any, overload

from ipystream.adapters import adapter_of, stream_of
from ipystream.adapters.failures import is_failure
from ipystream.display.batch import Batch, Scorer
from ipystream.display.live import CacheArgument, requests_for
from ipystream.display.outcomes import (
    TIMES,
    USAGE,
    Outcome,
    Results,
    field_names,
    judge,
    label,
    summary_row,
)
from ipystream.display.running import is_async_function, is_function
from ipystream.hosts.tracebacks import own_frames_hidden
from ipystream.model.events import Event
from ipystream.model.options import OptionArguments, Options, positive_integer
from ipystream.model.values import as_text, has_fields
from ipystream.stream.result import Result, data_frame
from ipystream.transport.reading import awaited
from ipystream.views import ViewName

if TYPE_CHECKING:
    from typing_extensions import Unpack


# Each item has its row from the start, so an endless iterable must be refused.
_MOST_ITEMS = 200_000


class Comparison(Results, dict[Any, Result]):
    """What `compare` returns: a dict with a `Result` for each key.

    It also has `to_pandas()`, `summary()` and `save()`. Awaiting it waits until every stream has
    ended. With `repeat=`, each key ends with the sample's number: `results["small", 0]`.
    """

    _is_repeated = False

    def to_pandas(self) -> Any:
        """Return a DataFrame with a row for each answer: key, fields, text, status, times, tokens.

        The key's column is `name`, or `prompt` and `model` if every key is a pair.
        """
        outcomes = self._current()
        has_pairs = _are_pairs(each.key for each in outcomes)
        keys = [
            ({"prompt": each.key[0], "model": each.key[1]} if has_pairs else {"name": each.key})
            | ({"sample": each.sample} if self._is_repeated else {})
            for each in outcomes
        ]
        details = [
            {
                "text": each.result.text,
                "status": each.state,
                "finish_reason": each.result.finish_reason,
                "error": None if _is_only_cut(each) else each.error,
                **{name: each.measures.get(name) for name in (*TIMES, *USAGE)},
                "cached": bool(each.is_cached),
                **self._score_column(each),
            }
            for each in outcomes
        ]
        return self._table(keys, details)

    def summary(self) -> Any:
        """Return a DataFrame with a row for each model: mean score and times, failures and totals.

        Failed answers have no score, so read `score` together with `scored` and `failures`.
        """
        outcomes = self._current()
        has_pairs = _are_pairs(each.key for each in outcomes)
        models: dict[Any, list[Outcome]] = {}
        for each in outcomes:
            models.setdefault(each.key[1] if has_pairs else each.key, []).append(each)
        table = data_frame([{"model": name, **summary_row(each)} for name, each in models.items()])
        return table.set_index("model") if models else table

    def _current(self) -> Sequence[Outcome]:
        """Follow the dict, from which the user may have taken results or to which they added."""
        known = {(self._key_of(each), id(each.result)): each for each in self._outcomes}
        if list(known) == [(key, id(result)) for key, result in self.items()]:
            return self._outcomes
        kept = [known.get((key, id(result))) for key, result in self.items()]
        keys = [each.key if each else key for each, key in zip(kept, self, strict=True)]
        outcomes = []
        placings = _placings(keys, self._options)
        for outcome, result, placing in zip(kept, self.values(), placings, strict=True):
            if outcome:
                outcomes.append(replace(outcome, place=placing["place"]))
            else:
                outcomes.append(Outcome(newest=result, **placing))
                outcomes[-1].end(judge(result, self._options))
        return outcomes

    def _key_of(self, outcome: Outcome) -> Any:
        if not self._is_repeated:
            return outcome.key
        return (*(outcome.key if isinstance(outcome.key, tuple) else [outcome.key]), outcome.sample)


@own_frames_hidden
def compare(
    sources: Mapping[Any, object],
    *,
    view: ViewName = "auto",
    concurrency: int | None = None,
    cache: CacheArgument = None,
    score: Scorer | None = None,
    repeat: int = 1,
    **options: Unpack[OptionArguments],
) -> Comparison:
    """Stream several sources at once, and return a dict of their results, with `.to_pandas()`.

        results = compare({"small": ask_small, "large": ask_large})

    The call blocks. If a source is async, write `await compare(...)`. A stream that fails does not
    raise or stop the others: its result has the `status` "failed" and an `error`. After an
    interrupt, `last_result()` gives the results so far.

    sources      a dict of anything that `display_stream` takes, or of finished `Result`s. Keys that
                 are names give columns, and keys that are `(prompt, model)` pairs give a grid. A
                 source that is a function is called only when its turn comes
    view         where it shows: "auto", "output", "widget", "terminal", "final" or "none"
    concurrency  how many streams run at a time; `None` starts them all at once
    cache        True, a `Cache` or a folder. A second call runs only what was not saved
    score        a function of a key and its `Result`, which returns a bool or a number
    repeat       how many times each source is asked. Above 1, they must be functions
    options      the other options of `display_stream`, except `background`, for every stream
    """
    __tracebackhide__ = True
    if not isinstance(sources, Mapping):
        raise TypeError(f"compare takes a dict of sources by name, not {type(sources).__name__}")
    if not sources:
        raise ValueError("compare needs at least one source")
    count = len(sources) * positive_integer("repeat", repeat)
    if count > _MOST_ITEMS:
        raise ValueError(f"compare runs at most {_MOST_ITEMS:,} streams, not {count:,}")
    at_once = count if concurrency is None else positive_integer("concurrency", concurrency)
    checked = Options.parse(options)
    for key, source in sources.items():
        _check_compared(key, source, repeat, checked)
    results = Comparison()
    results._is_repeated = repeat > 1
    view = "final" if str(view).strip().lower() == "output" else view
    batch, requests = Batch(results, checked, view, score), requests_for(cache, checked)
    for (key, source), placing in zip(sources.items(), _placings(sources, checked), strict=True):
        for sample in range(repeat):
            is_asked = not isinstance(source, Result)
            file = requests.of_key(source, key) if requests and is_asked else None
            outcome = batch.add(source, file, sample=sample, **placing)
            results[results._key_of(outcome)] = outcome.result
    batch.run(at_once)
    return results


def _check_compared(key: object, source: object, repeat: int, options: Options) -> None:
    is_result = isinstance(source, Result)
    if repeat > 1 and (is_result or not is_function(source)):
        raise TypeError(f"repeat= needs functions to call again, not a {type(source).__name__}")
    if isinstance(source, Result) and source.status == "streaming":
        raise ValueError(f"the Result for {label(options, repr(key))} is still streaming")
    if is_result and options.filters:
        raise ValueError("filters= cannot change a finished Result: pass them where it is made")


def _is_only_cut(outcome: Outcome) -> bool:
    """`status` says that an answer was cut short or stopped, so that is not an `error` too."""
    return outcome.state in ("truncated", "interrupted") and not outcome.result.error


def _are_pairs(keys: Iterable[object]) -> bool:
    return all(isinstance(key, tuple) and len(key) == 2 for key in keys)


def _placings(keys: Collection[Any], options: Options) -> Iterator[dict[str, Any]]:
    """Yield the fields of each key's `Outcome` that give its place and its names on the page."""
    prompts: dict[object, int] = {}
    models: dict[object, int] = {}
    has_pairs, name = _are_pairs(keys), lru_cache(partial(label, options))
    for key in keys:
        prompt, model = key if has_pairs else (None, key)
        row = prompts.setdefault(prompt, len(prompts))
        column = models.setdefault(model, len(models))
        yield {
            "key": key,
            "place": (row, column),
            "prompt": name(str(prompt)) if has_pairs else None,
            "model": name(_key_name(model)),
        }


def _key_name(key: object) -> str:
    return " / ".join(map(str, key)) if isinstance(key, tuple) else str(key)


class Mapped(Results, Sequence[Result]):
    """What `display_map` returns: a `Result` for each item, in their order.

    It also has `to_pandas()`, `summary()` and `save()`. Awaiting it waits until all have ended.
    """

    _index: Any = None

    def to_pandas(self, *, details: bool = False, probabilities: bool = False) -> Any:
        """Return a DataFrame with the items' index: the fields or `text`, `error`, and any `score`.

        A row that has no whole, valid answer has missing values, and its `error` says why.

        details        True adds status, finish_reason, cached, attempts, times, tokens and cost
        probabilities  True adds `<column>_probability` for each field, or for `text`
        """
        before, after = [], []
        for each in self._outcomes:
            text = each.result.text if each.state == "complete" else None
            before.append({} if self._options.schema is not None else {"text": text})
            error = each.error if each.has_ended else "It has not ended yet"
            after.append({"error": error, **self._score_column(each)})
            if details:
                after[-1] |= {
                    "status": each.state,
                    "finish_reason": each.result.finish_reason,
                    "cached": bool(each.is_cached),
                    "attempts": 0 if each.is_cached else each.attempts,
                    **{name: each.measures.get(name) for name in (*TIMES, *USAGE)},
                }
        if not self._outcomes:
            names = [*(self._field_names or ["text"]), "error"]
            return data_frame([], self._index).reindex(columns=names)
        return self._table(before, after, self._index, probabilities=probabilities)

    def summary(self) -> Any:
        """Return a DataFrame of one row: the mean score and times, failures and totals."""
        return data_frame([summary_row(self._outcomes)])

    def __len__(self) -> int:
        return len(self._outcomes)

    @overload
    def __getitem__(self, position: int) -> Result: ...
    @overload
    def __getitem__(self, position: slice) -> list[Result]: ...
    def __getitem__(self, position: int | slice) -> Result | list[Result]:
        if isinstance(position, slice):
            return [each.result for each in self._outcomes[position]]
        return self._outcomes[position].result

    def __repr__(self) -> str:
        return f"<Mapped: {' · '.join(self._page().progress_words())}>"


@own_frames_hidden
def display_map(
    function: Callable[[Any], object],
    items: Iterable[Any],
    *,
    view: ViewName = "auto",
    concurrency: int = 8,
    retries: int = 0,
    cache: CacheArgument = None,
    score: Scorer | None = None,
    **options: Unpack[OptionArguments],
) -> Mapped:
    """Call a model for each item, show the answers in a live table, and return their results.

        labels = display_map(ask, df["review"], schema=Label, cache=True)
        df.join(labels.to_pandas())

    The call blocks. If the function is async, write `await display_map(...)`. A row that fails does
    not stop the others, but if the first ten calls all raise, that error is raised. After that or
    an interrupt, `last_result()` gives the results so far.

    function     takes an item, and returns a stream, a finished response, a string, a dict or a
                 Pydantic object
    items        a list, a Series, the values of a dict, or a DataFrame, whose rows come as dicts
    view         where it shows: "auto", "output", "widget", "terminal", "final" or "none"
    concurrency  how many calls run at a time
    retries      how often to try again after a dropped stream, a timeout, a 429, a 5xx or an
                 answer that does not fit the schema
    cache        True, a `Cache` or a folder. A second call asks only what was not saved
    score        a function of an item's index and its `Result`, which returns a bool or a number
    options      the other options of `display_stream`, except `background`, for every stream
    """
    __tracebackhide__ = True
    if not callable(function):
        kind = type(function).__name__
        raise TypeError(f"display_map takes a function and then its items, not a {kind} first")
    if isinstance(retries, bool) or not isinstance(retries, int) or retries < 0:
        raise ValueError(f"retries must be 0 or a positive integer, not {retries!r}")
    at_once, checked = positive_integer("concurrency", concurrency), Options.parse(options)
    results = Mapped()
    batch = Batch(results, checked, view, score, retries, is_map=True)
    results._index, values = _index_and_values(items)
    keys = range(len(values)) if results._index is None else results._index
    requests, ask = requests_for(cache, checked), _aask if is_async_function(function) else _ask
    for number, (key, item) in enumerate(zip(keys, values, strict=True)):
        plain = dict(item) if isinstance(item, _Record) else item
        batch.add(
            partial(ask, function, item, checked),
            requests.of_item(function, plain) if requests else None,
            key=key,
            place=(number, 0),
            index=label(checked, _key_name(key)),
            prompt=label(checked, _item_text(item)),
        )
    batch.run(at_once)
    return results


class _Record(dict[Any, Any]):
    """A DataFrame's row, as a dict with attributes. A Series would make floats of its integers."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(f"a row is a dict, and has no column {name!r}")
        return self[name]


def _index_and_values(items: Any) -> tuple[Any, list[Any]]:
    kind, index = type(items).__name__, None
    if hasattr(items, "iloc"):  # pandas
        index = items.index
        if hasattr(items, "columns"):
            if not items.columns.is_unique:
                raise ValueError("the DataFrame has two columns with the same name")
            names, rows = list(items.columns), items.itertuples(index=False, name=None)
            items = (_Record(zip(names, row, strict=True)) for row in rows)
    elif isinstance(items, Mapping):
        index, items = list(items), items.values()
    elif hasattr(items, "iter_rows"):  # Polars
        items = map(_Record, items.iter_rows(named=True))
    elif (
        isinstance(items, str | bytes)
        or hasattr(items, "columns")
        or not isinstance(items, Iterable)
    ):
        raise TypeError(f"items must be a list, a Series, a DataFrame or a dict, not a {kind}")
    values = list(islice(items, _MOST_ITEMS + 1))
    if len(values) > _MOST_ITEMS:
        raise ValueError(f"display_map takes at most {_MOST_ITEMS:,} items: pass them in parts")
    return index, values


def _item_text(item: object) -> str:
    if isinstance(item, Mapping):
        return " · ".join(f"{name}: {value}" for name, value in item.items())
    return str(item)


def _ask(function: Callable[[Any], object], item: object, options: Options) -> object:
    __tracebackhide__ = True
    answer = function(item)
    if inspect.isawaitable(answer):
        return _once_awaited(answer, options)
    return _source(answer, options)


async def _aask(function: Callable[[Any], object], item: object, options: Options) -> object:
    __tracebackhide__ = True
    return await _once_awaited(function(item), options)


async def _once_awaited(answer: object, options: Options) -> object:
    __tracebackhide__ = True
    return _source(await awaited(answer), options)


def _source(answer: Any, options: Options) -> object:
    """Return a dict or a model of the user's own as JSON, and anything else as it is.

    One with the schema's fields is the user's, even if it looks like a client's response.
    """
    first = answer[0] if isinstance(answer, list) and answer else answer
    if not has_fields(first) or options.adapter or (options.snapshots and first is not answer):
        return answer
    names = first if isinstance(first, Mapping) else getattr(type(first), "model_fields", ())
    fits_schema = bool(names) and set(names) <= set(field_names(options))
    is_failed = isinstance(first, Mapping) and is_failure(first)
    is_clients = isinstance(first, Event) or adapter_of(first) or stream_of(first) is not None
    if (is_clients or is_failed) and not fits_schema:
        return answer
    return as_text([*map(_by_alias, answer)] if isinstance(answer, list) else _by_alias(answer))


def _by_alias(value: Any) -> Any:
    """Return a Pydantic model as data under its aliases, by which a schema reads its fields."""
    is_model = hasattr(value, "model_fields_set")
    return value.model_dump(mode="json", by_alias=True, round_trip=True) if is_model else value
