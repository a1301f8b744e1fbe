"""Streams several sources at once."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Generator, Hashable, Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ipystream.display.batch import Batch
from ipystream.display.running import CachePath, Run, cache_entry
from ipystream.display.shared_view import SharedView
from ipystream.hosts.tracebacks import own_frames_hidden
from ipystream.model.ending import Stopped
from ipystream.model.options import OptionArguments, Options, positive_integer
from ipystream.page.comparison import ComparisonPage, is_grid, key_name
from ipystream.page.static import bundle
from ipystream.stream.result import Result, data_frame
from ipystream.views import ViewName

if TYPE_CHECKING:
    from typing_extensions import Unpack

_MEASURES = (
    *("time_to_first_chunk", "time_to_content", "duration"),
    *("input_tokens", "output_tokens", "reasoning_tokens"),
)


class Comparison(dict[Any, Result]):
    """What `compare` returns: a dict with a `Result` for each key, and `to_pandas()`.

    Awaiting it waits until every stream has ended.
    """

    _batch: Batch | None = None

    def to_pandas(self) -> Any:
        """Return a DataFrame with a row for each source: keys, text, status, error, times, tokens.

        The key's column is `name`, or `prompt` and `model` if every key is a pair.
        """
        has_pairs = is_grid(list(self))
        return data_frame(
            [
                {
                    **({"prompt": key[0], "model": key[1]} if has_pairs else {"name": key}),
                    "text": result.text,
                    "status": result.status,
                    "finish_reason": result.finish_reason,
                    "error": result._transcript.error_label,
                    **{name: getattr(result.metrics, name) for name in _MEASURES},
                }
                for key, result in self.items()
            ]
        )

    def __await__(self) -> Generator[Any, None, Comparison]:
        return self._wait_on_loop().__await__()

    def __getstate__(self) -> None:
        """A pickle or a copy has the results alone."""

    def _repr_mimebundle_(self, **_: object) -> dict[str, str]:
        options = next((each._transcript.options for each in self.values()), Options())
        page = ComparisonPage(list(self), options)
        for key, result in self.items():
            page.show(key, result._frame())
        return bundle(page.frame(finished=True), page.options)

    def _ipython_display_(self) -> None:
        if not all(result._is_on_screen() for result in self.values()):
            raise NotImplementedError  # IPython then turns to the bundle.

    async def _wait_on_loop(self) -> Comparison:
        if self._batch:
            await self._batch.wait()
        return self


@own_frames_hidden
def compare(
    sources: Mapping[Any, object],
    *,
    view: ViewName = "auto",
    concurrency: int | None = None,
    cache: CachePath = None,
    **options: Unpack[OptionArguments],
) -> Comparison:
    """Stream several sources at once, and return a dict of their results, with `.to_pandas()`.

        results = compare({"small": ask_small, "large": ask_large})

    The call blocks. If a source is async, write `await compare(...)`. A stream that fails does not
    raise or stop the others: its result has the `status` "failed" and an `error`. After an
    interrupt, the results so far are in the exception's `results` attribute.

    sources      a dict of anything that `display_stream` takes. Keys that are names give columns,
                 and keys that are `(prompt, model)` pairs give a grid. A source that is a
                 function is called only when its turn comes
    view         where it shows: "auto", "output", "widget", "terminal", "final" or "none"
    concurrency  how many streams run at a time; `None` starts them all at once
    cache        a folder in which each finished run is saved. A second call runs only the rest
    options      the other options of `display_stream`, except `background`, for every stream
    """
    __tracebackhide__ = True
    if not isinstance(sources, Mapping):
        raise TypeError(f"compare takes a dict of sources by name, not {type(sources).__name__}")
    if not sources:
        raise ValueError("compare needs at least one source")
    at_once = len(sources) if concurrency is None else positive_integer("concurrency", concurrency)
    checked = Options.parse(options)
    keys = list(sources)
    shared = SharedView(ComparisonPage(keys, checked), keys, view, checked)
    entries = {key: cache_entry(_file_for(key, cache)) for key in keys}
    runs = {
        key: Run.of(source, checked, partial(shared.view_of, key), entries[key])
        for key, source in sources.items()
    }
    comparison = Comparison({key: run.stream.result for key, run in runs.items()})

    def finish() -> None:
        for key, result in comparison.items():
            if result.metrics.duration is None:  # it never started, so it has no view
                shared.view_of(key).finish(result._frame())
        shared.finish()

    batch = comparison._batch = Batch(runs.values(), at_once, finish)
    try:
        shared.start()
        if not batch.run():
            shared.offer_stop(partial(batch.halt, Stopped()))  # no click reaches a cell that blocks
    except BaseException as error:
        batch.halt(error)
        error.results = comparison  # type: ignore[attr-defined]
        raise
    return comparison


def _file_for(key: Hashable, folder: CachePath) -> Path | None:
    """Name a file by the key's hash, so no key can reach outside the folder or take another's."""
    if folder is None:
        return None
    try:
        digest = hashlib.sha256(json.dumps(key).encode()).hexdigest()[:16]
    except TypeError:
        raise TypeError(
            f"with cache=, a key must be a str, a number or a tuple of them, not {key!r}"
        ) from None
    words = "-".join(re.findall("[a-z0-9]+", key_name(key).lower()))[:40]
    return Path(folder) / f"{words or 'run'}-{digest}.jsonl"
