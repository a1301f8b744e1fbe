"""What a stream needs of a cache, and what it returns for a saved run."""

from __future__ import annotations

from collections.abc import Generator
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias

from ipystream.model.events import Event
from ipystream.model.frame import Note
from ipystream.model.options import Options
from ipystream.stream.result import Result

if TYPE_CHECKING:
    from os import PathLike

    from ipystream.recording.cache import SavedRun
    from ipystream.recording.requests import Cache, Requests

CacheArgument: TypeAlias = "bool | Cache | str | PathLike[str] | None"


class CacheEntry(Protocol):
    """The place of one answer in a cache. A retry uses it again, starting with `read`."""

    notes: list[Note]
    """For the page. They are taken after `read`, and again after `end`."""

    def read(self, options: Options) -> SavedRun | None:
        """Return the saved run, or `None` if the source is to be asked."""

    def add(self, seconds: float, event: Event) -> None:
        """Take an event of a run that was not saved before."""

    def end(self, result: Result) -> None:
        """Learn how that run has ended, and save it if it is worth keeping."""


def requests_for(cache: CacheArgument, options: Options) -> Requests | None:
    if cache is None or cache is False:
        return None
    from ipystream.recording.requests import Requests

    return Requests(cache, options)


def cache_entry(cache: CacheArgument, source: object, options: Options) -> CacheEntry | None:
    requests = requests_for(cache, options)
    return requests.of_source(source) if requests else None


class AwaitableResult(Result):
    """Nothing tells whether a function that is not called is async, so this is also a `Running`."""

    @property
    def cached(self) -> bool:
        return True

    @property
    def partial(self) -> Result:
        return self

    def result(self, timeout: float | None = None) -> Result:
        return self

    def stop(self) -> None:
        """Do nothing: the stream has ended."""

    def __await__(self) -> Generator[Any, None, Result]:
        yield from ()
        return self
