"""Recordings that stand in for calls.

`Requests` finds each request's file: by what is asked, or by the path that the user gave. An
`AnswerFile` is written whole or not at all, and is checked when it is read.
"""

from __future__ import annotations

import hashlib
import json
import os
import re
import tempfile
import warnings
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, fields, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple
from uuid import uuid4

from ipystream.model import events
from ipystream.model.ending import is_final
from ipystream.model.events import Event
from ipystream.model.frame import Metrics, Note
from ipystream.model.options import Options
from ipystream.pipeline.chain import filter_label, masks_among
from ipystream.pipeline.pipeline import FILTERED
from ipystream.recording.file_format import End, Entry, entry_line, header_line, read_recording
from ipystream.recording.fingerprint import Digest, Fingerprints, combined
from ipystream.stream.result import Result
from ipystream.stream.stream import Stream

_DEFAULT_FOLDER = ".ipystream-cache"
_ARGUMENTS, _ITEM = "the arguments", "the item"
_SCHEMA, _FILTERS = "schema", "filters"


@dataclass(frozen=True)
class Cache:
    """Keeps answers in a folder, and finds each by what was asked. `cache=True` is `Cache()`.

        display_stream(partial(ask, question), cache=Cache("answers"))

    What was asked is the function's code, its arguments, and the values that it reads.

    folder   where the answers are kept. The default one keeps itself out of git
    key      stands in for the function and all that it reads; the arguments still count
    refresh  True asks again, and keeps the new answer
    """

    folder: str | os.PathLike[str] = _DEFAULT_FOLDER
    key: object = None
    refresh: bool = False

    def __post_init__(self) -> None:
        if not isinstance(self.folder, str | os.PathLike):
            raise TypeError(f"folder must be a path, not {type(self.folder).__name__}")
        if not isinstance(self.refresh, bool):
            raise ValueError(f"refresh must be True or False, not {self.refresh!r}")
        if Fingerprints().of(self.key).is_doubtful:
            raise TypeError(f"key must be plain data, such as a str, not {type(self.key).__name__}")


class Requests:
    """The requests of one call. A request that is made again is a new sample, with its own file."""

    def __init__(self, cache: object, options: Options) -> None:
        cache = Cache() if cache is True else cache
        if not isinstance(cache, Cache | str | os.PathLike):
            raise TypeError(f"cache must be True, a Cache or a path, not {type(cache).__name__}")
        self._is_path = not isinstance(cache, Cache)
        self.cache = cache if isinstance(cache, Cache) else Cache(cache)
        self.name = os.fspath(self.cache.folder)
        self._path = Path(self.name).expanduser().absolute()
        self._masks = masks_among(options.filters)
        self._digests = digests = Fingerprints()
        self._functions: dict[int, tuple[object, dict[str, Digest]]] = {}
        self._samples: Counter[str] = Counter()
        self._miss_notes: dict[str, list[Note]] = {}
        self._is_writable = self._has_warned = False
        # The patterns of `redact` may be secrets, and it is applied to a saved answer anyway.
        filters = [each not in self._masks and each for each in options.filters]
        # A filtered file has its thoughts split off, so it depends on how that was done too.
        splitting = options.reasoning == "off", options.markers, options.model
        self.schema = digests.of(options.schema).hex
        self.filters = digests.of((filters, splitting)).hex
        decoding = options.adapter, options.snapshots
        self._decoding = {"the adapter": digests.of(decoding)} if any(decoding) else {}

    def of_source(self, source: object) -> AnswerFile:
        """Return the file of a lone stream. A path is that file."""
        parts = self._parts(source)
        if self._is_path:
            return AnswerFile(self, parts, self._path, self.name)
        return self._by_request(parts)

    def of_key(self, source: object, key: Hashable) -> AnswerFile:
        """Return the file of one of `compare`'s sources. A path is the folder of their files."""
        parts = self._parts(source)
        if self._is_path:
            file = self._name_for_key(key)
            as_typed = os.path.join(self.name, file)  # noqa: PTH118
            return AnswerFile(self, parts, self._path / file, as_typed)
        if self.cache.key is not None or any(each.is_doubtful for each in parts.values()):
            parts["the key"] = self._digests.of(key)  # the sources may differ in nothing else
        return self._by_request(parts)

    def of_item(self, function: object, item: object) -> AnswerFile:
        """Return the file of one of `display_map`'s items. A path is a `Cache`'s folder."""
        parts = self._parts(function)
        parts[_ITEM] = self._digests.of_argument(item, is_item=True)
        return self._by_request(parts)

    def _parts(self, source: object) -> dict[str, Digest]:
        function = source.func if isinstance(source, partial) else source
        if self.cache.key is not None:
            parts = {"the cache's key": self._digests.of(self.cache.key)}
        else:
            if id(function) not in self._functions:
                self._functions[id(function)] = function, self._digests.of_function(function)
            parts = dict(self._functions[id(function)][1])
        arguments = []
        if isinstance(source, partial):
            arguments = [*map(self._digests.of_argument, source.args)]
            arguments.append(self._digests.of(dict(sorted(source.keywords.items()))))
        if getattr(function, "__name__", "") == "<lambda>":  # `lambda q=q: ask(q)` passes one too
            arguments.append(self._digests.of(getattr(function, "__defaults__", None)))
        return {**parts, **self._decoding, _ARGUMENTS: combined("", arguments)}

    def _by_request(self, parts: dict[str, Digest]) -> AnswerFile:
        # The calls of a loop may differ only in these, so they must be compared in full.
        refresh = any(parts[name].is_doubtful for name in (_ARGUMENTS, _ITEM) if name in parts)
        if refresh:
            self.warn(
                "An item or argument cannot be compared, so it is asked again. Pass plain data,"
                " and let the function read a model or a connection from a variable"
            )
        digest = combined("", parts.values()).hex
        path = self._path / f"{digest}-{self._next_sample(digest)}.jsonl"
        return AnswerFile(self, parts, path, self.name, is_named_by_request=True, refresh=refresh)

    def _next_sample(self, request: str) -> int:
        self._samples[request] += 1
        return self._samples[request]

    def _name_for_key(self, key: Hashable) -> str:
        """Name a file by the key's hash, so no key can leave the folder or take another's."""
        try:
            text = json.dumps(key, default=lambda number: number.item())  # NumPy's numbers
        except (AttributeError, TypeError):
            raise TypeError(
                f"with cache=, a key must be a str, a number or a tuple of them, not {key!r}"
            ) from None
        sample = self._next_sample(text)
        text += f" sample {sample}" if sample > 1 else ""
        ending = f"{hashlib.sha256(text.encode()).hexdigest()[:16]}.jsonl"
        label = filter_label(self._masks, " ".join(map(str, key if type(key) is tuple else [key])))
        words = "-".join(re.findall("[a-z0-9]+", label.lower()))[:40]
        return self._names_by_ending.get(ending, f"{words or 'run'}-{ending}")

    @cached_property
    def _names_by_ending(self) -> dict[str, str]:
        """A file's words depend on the filters it was written with, so only its hash counts."""
        return {path.name.rpartition("-")[2]: path.name for path in self._path.glob("*-*.jsonl")}

    def check_writable(self, folder: Path) -> None:
        """Fail before a call is paid for."""
        if self._is_writable:
            return
        try:
            is_new = not folder.exists()
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
        except OSError as error:
            message = f"{error.strerror}, so no answer could be saved in the cache"
            raise type(error)(error.errno, message, self.name) from None
        if is_new and folder.name == _DEFAULT_FOLDER:
            (folder / ".gitignore").write_text("*\n", encoding="utf-8")
        self._is_writable = True

    def stored(self, parts: Mapping[str, Digest]) -> dict[str, str]:
        """Return a request as a file holds it, with nothing but digests."""
        hidden = {combined(name).hex: digest.hex for name, digest in parts.items()}
        return {**hidden, _SCHEMA: self.schema, _FILTERS: self.filters}

    def why_missed(self, parts: Mapping[str, Digest]) -> list[Note]:
        """Compare a request with the last one that had the same names, and keep it for the next."""
        shared = {name: each for name, each in parts.items() if name not in (_ARGUMENTS, _ITEM)}
        names = combined(" ".join(shared)).hex
        if names not in self._miss_notes:
            path, changed = self._path / f".last-{names}.json", []
            with suppress(OSError, ValueError, TypeError):  # it only explains a miss
                changed = _changed_since(dict(json.loads(path.read_bytes())), shared)
            _write_whole(path, [json.dumps(self.stored(shared)).encode()])
            label = f"Not in the cache. Changed since it was last asked: {', '.join(changed)}"
            self._miss_notes[names] = [Note(label)] if changed else []
        return self._miss_notes[names]

    def warn(self, message: str) -> None:
        if not self._has_warned:
            self._has_warned = True
            # With no registry, it shows again when the cell is run again.
            warnings.warn_explicit(message, UserWarning, self.name, 0)


class SavedRun(NamedTuple):
    """The events with their times, the options to read them with, and the metrics that it had."""

    events: Sequence[tuple[float, Event]]
    options: Options
    metrics: dict[str, Any]


@dataclass(eq=False)
class AnswerFile:
    """The place of one answer. A retry uses it again, starting with `read`."""

    requests: Requests
    parts: Mapping[str, Digest]
    """What is asked, by name."""
    path: Path
    name: str
    """What the page calls the cache."""
    is_named_by_request: bool = False
    """If so, it cannot hold the answer to another request. Otherwise that gives a warning."""
    refresh: bool = False
    notes: list[Note] = field(default_factory=list)
    """For the page. They are taken after `read`, and again after `end`."""
    _events: list[Event] = field(default_factory=list)
    _lines: list[bytes] = field(default_factory=list)  # made at once, as a value may change later

    def read(self, options: Options) -> SavedRun | None:
        """Return the run that the file holds, or `None` if it is still to be made."""
        self._lines, self._events, self.notes = [], [], []
        may_read = self.path.exists() and not (self.refresh or self.requests.cache.refresh)
        saved = self._saved_run(options) if may_read else None
        if saved is None:
            self.requests.check_writable(self.path.parent)
            if self.is_named_by_request and not self.path.exists():
                self.notes += self.requests.why_missed(self.parts)
        return saved

    def add(self, seconds: float, event: Event) -> None:
        self._lines.append(entry_line(Entry(seconds, event)))
        self._events.append(event)

    def end(self, result: Result) -> None:
        """Write the run, if it is a whole answer that fits its schema."""
        lines, is_answer = self._lines, _is_answer(self._events)
        self._lines, self._events = [], []
        has_ended_by_itself = result.status in ("complete", "truncated") and not result.error
        if not (has_ended_by_itself and is_answer and _fits_schema(result)):
            return
        # The model's name is in the events, where filters have seen it.
        metrics = {name: value for name, value in asdict(result.metrics).items() if name != "model"}
        end = End("complete", metrics=metrics, request=self.requests.stored(self.parts))
        lines.append(entry_line(Entry(result.metrics.duration or 0, end)))
        try:
            _write_whole(self.path, [header_line("unknown", None), *lines])
        except OSError as error:
            note = f"Not saved to the cache {self.name}: {error.strerror or error}"
            self.notes.append(Note(note, level="warning"))
            raise

    def _saved_run(self, options: Options) -> SavedRun | None:
        timed, end, duration = self._entries()
        stored = end.request or {}
        if end.status != "complete" or not _is_answer(event for _, event in timed):
            return None
        options, label = options.for_events(), f"From the cache {self.name}"
        if timed[0][1] == FILTERED:
            is_alike = stored.get(_FILTERS) == self.requests.filters
            if self.is_named_by_request and not is_alike:
                return None
            # Its text has passed the filters. Only masking is sure to do no harm a second time.
            options = replace(options, filters=masks_among(options.filters), is_split=is_alike)
            label += ", as it was filtered then"
        is_unchecked = options.schema is not None and stored.get(_SCHEMA) != self.requests.schema
        if is_unchecked and not _fits_schema(_result_of(timed, options)):
            return None
        self._note_hit(label, stored)
        known = {each.name for each in fields(Metrics)}
        metrics = {name: value for name, value in (end.metrics or {}).items() if name in known}
        return SavedRun(timed, options, {"duration": duration, **metrics})

    def _entries(self) -> tuple[list[tuple[float, Event]], End, float]:
        try:
            entries = read_recording(self.path).entries
        except ValueError as error:
            raise ValueError(f"{error}. Delete this cache to run the call again") from None
        seconds, end = entries[-1] if entries else (0, None)
        if not isinstance(end, End):
            raise ValueError(f"{self.path} is cut short. Delete this cache to run the call again")
        return [(at, event) for at, event in entries if not isinstance(event, End)], end, seconds

    def _note_hit(self, label: str, stored: Mapping[str, str]) -> None:
        doubtful = [name for name, digest in self.parts.items() if digest.is_doubtful]
        if doubtful and self.is_named_by_request:
            label += f". Not compared in full: {', '.join(doubtful)}"
        self.notes.append(Note(label))
        if stored and (changed := _changed_since(stored, self.parts)):
            message = (
                f"The request has changed since this answer was saved: {', '.join(changed)}."
                f" To ask again, delete {self.name} or pass cache=True"
            )
            self.notes.append(Note(message, level="warning"))
            self.requests.warn(message)


def _changed_since(stored: Mapping[str, str], parts: Mapping[str, Digest]) -> list[str]:
    return [name for name, digest in parts.items() if stored.get(combined(name).hex) != digest.hex]


def _is_answer(run: Iterable[Event]) -> bool:
    """Tell from a run's events whether it is an answer, and not half of one or nothing."""
    reasons: dict[str | None, str] = {}  # each speaker's last
    has_content = False
    for event in run:
        match event:
            case events.Finish(reason, speaker):
                if reason is None:  # a response lost its end
                    return False
                reasons[speaker] = reason
            case events.Text(text) | events.Token(text) | events.Unshown(text):
                has_content |= bool(text.strip())
            case events.ToolCall() | events.ToolResult() | events.Image():
                has_content = True
            case events.Turn(role) if role not in ("assistant", "tool"):
                reasons, has_content = {}, False  # a prompt needs an answer of its own
    return all(map(is_final, reasons.values())) and bool(reasons or has_content)


def _write_whole(path: Path, lines: Iterable[bytes]) -> None:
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
