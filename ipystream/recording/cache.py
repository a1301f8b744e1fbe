"""A recording that stands in for a call: written whole or not at all, and checked when read."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import Any, NamedTuple
from uuid import uuid4

from ipystream.model.events import Event, Finish
from ipystream.model.frame import Note
from ipystream.model.metrics import Metrics
from ipystream.model.options import Options
from ipystream.pipeline.chain import masks_among
from ipystream.pipeline.pipeline import FILTERED
from ipystream.recording.file_format import End, Entry, entry_line, header_line, read_recording
from ipystream.stream.result import Result


class SavedRun(NamedTuple):
    """The events with their times, the options to read them with, and the metrics that it had."""

    events: Sequence[tuple[float, Event]]
    options: Options
    metrics: dict[str, Any]


class CacheFile:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        if not isinstance(path, str | os.PathLike):
            raise TypeError(f"cache must be a path, not {type(path).__name__}")
        self.name = os.fspath(path)
        self.notes: list[Note] = []
        self._path = Path(path).expanduser().absolute()
        self._lines: list[bytes] = []
        self._was_finished = True

    def read(self, options: Options) -> SavedRun | None:
        """Return the run that the file holds, or `None` if it is still to be made."""
        self._lines, self._was_finished = [], True
        self._path.parent.mkdir(parents=True, exist_ok=True)  # fails before a call is paid for
        if not self._path.exists():
            return None
        try:
            entries = read_recording(self._path).entries
        except ValueError as error:
            raise ValueError(f"{error}. Delete this cache to run the call again") from None
        end = entries[-1].event if entries else None
        if not isinstance(end, End):
            raise ValueError(f"{self._path} is cut short. Delete this cache to run the call again")
        events = [(seconds, event) for seconds, event in entries if not isinstance(event, End)]
        if end.status != "complete" or any(_is_cut(event) for _, event in events):
            return None
        options, note = options.for_events(), f"From the cache {self.name}"
        if entries[0].event == FILTERED:
            # Its text has passed the filters. Only masking is sure to do no harm a second time.
            masks = masks_among(options.filters)
            options, note = replace(options, filters=masks), f"{note}, as it was filtered then"
        self.notes.append(Note(note))
        return SavedRun(events, options, {"duration": entries[-1][0], **_stored_metrics(end)})

    def add(self, seconds: float, event: Event) -> None:
        self._lines.append(entry_line(Entry(seconds, event)))
        self._was_finished &= not _is_cut(event)

    def end(self, result: Result) -> None:
        """Write the run, unless it or one of its responses ended without the provider saying so."""
        lines, self._lines = self._lines, []
        if self._was_finished and result.status in ("complete", "truncated") and not result.error:
            try:
                self._save(lines, result.metrics)
            except OSError as error:
                note = f"Not saved to the cache {self.name}: {error}"
                self.notes.append(Note(note, level="warning"))
                raise

    def _save(self, lines: list[bytes], metrics: Metrics) -> None:
        # The model's name is in the events, where filters have seen it.
        measured = {name: value for name, value in asdict(metrics).items() if name != "model"}
        end = entry_line(Entry(metrics.duration or 0, End("complete", metrics=measured)))
        # Under a name of its own, so that two kernels cannot write into one file.
        draft = self._path.with_name(f".{uuid4().hex}.tmp")
        try:
            with draft.open("xb") as file:
                file.writelines([header_line("unknown", None), *lines, end])
                file.flush()
                os.fsync(file.fileno())
            draft.replace(self._path)
        finally:
            draft.unlink(missing_ok=True)


def _stored_metrics(end: End) -> dict[str, Any]:
    stored = end.metrics or {}
    return {field.name: stored[field.name] for field in fields(Metrics) if field.name in stored}


def _is_cut(event: Event) -> bool:
    return isinstance(event, Finish) and event.reason is None
