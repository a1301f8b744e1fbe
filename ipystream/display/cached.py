"""What a stream needs of a cache, and what it returns for a saved run."""

from __future__ import annotations

from collections.abc import Generator
from typing import TYPE_CHECKING, Any, Protocol

from ipystream.model.events import Event
from ipystream.model.frame import Note
from ipystream.model.options import Options
from ipystream.stream.result import Result

if TYPE_CHECKING:
    from ipystream.recording.cache import SavedRun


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


class AwaitableResult(Result):
    """Nothing tells whether a function that is not called is async, so this is also a `Running`."""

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
