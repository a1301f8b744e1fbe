"""A recording that stands in for a call: written whole or not at all, and checked when read."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import Any, NamedTuple
from uuid import uuid4

from ipystream.model import events
from ipystream.model.ending import is_final
from ipystream.model.events import Event
from ipystream.model.frame import Note
from ipystream.model.metrics import Metrics
from ipystream.model.options import Options
from ipystream.pipeline.chain import masks_among
from ipystream.pipeline.pipeline import FILTERED
from ipystream.recording.file_format import End, Entry, entry_line, header_line, read_recording
from ipystream.recording.fingerprint import Digest, combined
from ipystream.stream.result import Result
from ipystream.stream.stream import Stream

_SCHEMA, _FILTERS = "schema", "filters"


class SavedRun(NamedTuple):
    """The events with their times, the options to read them with, and the metrics that it had."""

    events: Sequence[tuple[float, Event]]
    options: Options
    metrics: dict[str, Any]


class Request(NamedTuple):
    """What is asked, by name, and the digests of the options that judge or change the answer."""

    parts: Mapping[str, Digest]
    schema: str
    filters: str

    def stored(self) -> dict[str, str]:
        """Return it as a file holds it, with nothing but digests."""
        parts = {combined(name).hex: digest.hex for name, digest in self.parts.items()}
        return {**parts, _SCHEMA: self.schema, _FILTERS: self.filters}

    def changed_since(self, stored: Mapping[str, str]) -> list[str]:
        parts = self.parts.items()
        return [name for name, digest in parts if stored.get(combined(name).hex) != digest.hex]


class AnswerFile:
    """The place of one answer. `name` is what the page calls the cache.

    A file that is `named_by_request` cannot hold the answer to another. For any other, `warn` is
    told of a change. `before_asking` is called when the file has no answer, and returns any notes.
    """

    def __init__(
        self,
        path: Path,
        name: str,
        request: Request,
        *,
        named_by_request: bool,
        refresh: bool,
        warn: Callable[[str], None],
        before_asking: Callable[[], list[Note]],
    ) -> None:
        self.notes: list[Note] = []
        self._path = path
        self._name = name
        self._request = request
        self._is_named_by_request = named_by_request
        self._refresh = refresh
        self._warn = warn
        self._before_asking = before_asking
        self._lines: list[bytes] = []
        self._ending = _Ending()

    def read(self, options: Options) -> SavedRun | None:
        """Return the run that the file holds, or `None` if it is still to be made."""
        self._lines, self._ending, self.notes = [], _Ending(), []
        saved = self._saved_run(options) if self._path.exists() and not self._refresh else None
        if saved is None:
            self.notes += self._before_asking()
        return saved

    def add(self, seconds: float, event: Event) -> None:
        self._lines.append(entry_line(Entry(seconds, event)))
        self._ending.add(event)

    def end(self, result: Result) -> None:
        """Write the run, if it is a whole answer that fits its schema."""
        lines, self._lines = self._lines, []
        has_ended_by_itself = result.status in ("complete", "truncated") and not result.error
        if not (has_ended_by_itself and self._ending.is_answer and _fits_schema(result)):
            return
        # The model's name is in the events, where filters have seen it.
        metrics = {name: value for name, value in asdict(result.metrics).items() if name != "model"}
        end = End("complete", metrics=metrics, request=self._request.stored())
        lines.append(entry_line(Entry(result.metrics.duration or 0, end)))
        try:
            write_whole(self._path, [header_line("unknown", None), *lines])
        except OSError as error:
            note = f"Not saved to the cache {self._name}: {error.strerror or error}"
            self.notes.append(Note(note, level="warning"))
            raise

    def _saved_run(self, options: Options) -> SavedRun | None:
        timed, end, duration = self._entries()
        stored, ending = end.request or {}, _Ending()
        for _, event in timed:
            ending.add(event)
        if end.status != "complete" or not ending.is_answer:
            return None
        options, label = options.for_events(), f"From the cache {self._name}"
        if timed[0][1] == FILTERED:
            if self._is_named_by_request and stored.get(_FILTERS) != self._request.filters:
                return None
            # Its text has passed the filters. Only masking is sure to do no harm a second time.
            options = replace(options, filters=masks_among(options.filters))
            label += ", as it was filtered then"
        is_unchecked = options.schema is not None and stored.get(_SCHEMA) != self._request.schema
        if is_unchecked and not _fits_schema(_result_of(timed, options)):
            return None
        self._note_hit(label, stored)
        known = {field.name for field in fields(Metrics)} & (end.metrics or {}).keys()
        metrics = {name: (end.metrics or {})[name] for name in known}
        return SavedRun(timed, options, {"duration": duration, **metrics})

    def _entries(self) -> tuple[list[tuple[float, Event]], End, float]:
        try:
            entries = read_recording(self._path).entries
        except ValueError as error:
            raise ValueError(f"{error}. Delete this cache to run the call again") from None
        seconds, end = entries[-1] if entries else (0, None)
        if not isinstance(end, End):
            raise ValueError(f"{self._path} is cut short. Delete this cache to run the call again")
        return [(at, event) for at, event in entries if not isinstance(event, End)], end, seconds

    def _note_hit(self, label: str, stored: Mapping[str, str]) -> None:
        doubtful = [name for name, digest in self._request.parts.items() if digest.is_doubtful]
        if doubtful and self._is_named_by_request:
            label += f". Not compared in full: {', '.join(doubtful)}"
        self.notes.append(Note(label))
        if stored and (changed := self._request.changed_since(stored)):
            message = (
                f"The request has changed since this answer was saved: {', '.join(changed)}."
                f" To ask again, delete {self._name} or pass cache=True"
            )
            self.notes.append(Note(message, level="warning"))
            self._warn(message)


class _Ending:
    """Tells from a run's events whether it is an answer, and not half of one or nothing."""

    def __init__(self) -> None:
        self._reasons: dict[str | None, str | None] = {}  # each speaker's last
        self._has_content = self._has_lost_an_end = False

    def add(self, event: Event) -> None:
        match event:
            case events.Finish(reason, speaker):
                self._reasons[speaker] = reason
                self._has_lost_an_end |= reason is None
            case events.Text(text) | events.Token(text) | events.Unshown(text):
                self._has_content |= bool(text.strip())
            case events.ToolCall() | events.ToolResult() | events.Image():
                self._has_content = True

    @property
    def is_answer(self) -> bool:
        is_whole = all(map(is_final, self._reasons.values())) and not self._has_lost_an_end
        return is_whole and bool(self._reasons or self._has_content)


def write_whole(path: Path, lines: Iterable[bytes]) -> None:
    # Under a name of its own, so that two kernels cannot write into one file.
    draft = path.with_name(f".{uuid4().hex}.tmp")
    try:
        with draft.open("xb") as file:
            file.writelines(lines)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _result_of(timed: Sequence[tuple[float, Event]], options: Options) -> Result:
    stream = Stream(replace(options, fences={}))
    for _, event in timed:
        stream.write(event)
    stream.end()
    return stream.result


def _fits_schema(result: Result) -> bool:
    transcript = result._transcript
    return transcript.options.schema is None or not transcript.answer().value("notes")
