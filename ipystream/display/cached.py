"""The two streams of `cache=`: one that saves its run, and one that shows a saved run."""

from __future__ import annotations

from collections.abc import Generator, Sequence
from dataclasses import replace
from typing import Any

from ipystream.display.live import LiveStream
from ipystream.model.events import Event
from ipystream.model.frame import Note
from ipystream.model.options import Options
from ipystream.pipeline.chain import masks_among
from ipystream.pipeline.pipeline import FILTERED
from ipystream.recording.cache import CacheFile, stored_metrics
from ipystream.recording.file_format import End, Entry
from ipystream.stream.result import Result
from ipystream.views.base import View


class SavingStream(LiveStream):
    def __init__(self, options: Options, view: View, file: CacheFile) -> None:
        super().__init__(options, view)
        self._file = file
        self._pipeline.record_to(self._keep)

    def _keep(self, event: Event) -> None:
        self._file.add(self._transcript.now or 0, event)

    def _show_end(self) -> None:
        try:
            if self._transcript.status in ("complete", "truncated") and not self._transcript.error:
                self._file.save(self._metrics)
        except OSError as error:
            note = Note(f"Not saved to the cache {self._file.name}: {error}", level="warning")
            self._transcript.remarks.append(note)
            raise
        finally:
            super()._show_end()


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


class SavedStream(LiveStream):
    """Takes all of the saved run when it starts, with the times that it had then."""

    result_type = AwaitableResult

    def __init__(self, options: Options, view: View, name: str, entries: Sequence[Entry]) -> None:
        options = options.for_events()
        note = f"From the cache {name}"
        if entries[0].event == FILTERED:
            # Its text has passed the filters. Only masking is sure to do no harm a second time.
            masks = masks_among(options.filters)
            options, note = replace(options, filters=masks), f"{note}, as it was filtered then"
        super().__init__(options, view)
        self._entries = entries
        self._transcript.remarks.append(Note(note))
        self._stored_metrics: dict[str, Any] = {}

    def _start(self) -> None:
        super()._start()
        for seconds, event in self._entries:
            self._transcript.now = seconds
            if isinstance(event, End):
                self._stored_metrics = stored_metrics(event)
            else:
                self._pipeline.feed(event)
                self._pipeline.catch_up()

    def _measure_end(self) -> None:
        self._metrics.duration = self._transcript.now

    def _show_end(self) -> None:
        for name, value in self._stored_metrics.items():
            setattr(self._metrics, name, value)
        super()._show_end()
