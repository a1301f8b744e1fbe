"""Appends a stream's events to a recording, as they arrive."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

from ipystream.model.errors import ProviderError
from ipystream.model.events import Event, Usage
from ipystream.model.options import Options
from ipystream.pipeline.chain import filter_label
from ipystream.pipeline.pipeline import Pipeline
from ipystream.pipeline.redact import redact
from ipystream.recording.file_format import End, Entry, entry_line
from ipystream.stream.interrupts import InterruptsDeferred
from ipystream.transport.body import Raw

_URL = r"\bhttps?://\S+"


class Tape:
    def __init__(
        self, path: Path, options: Options, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._path = path
        self._options = options
        self._clock = clock
        # Limits are for whoever reads the stream.
        unlimited: dict[str, Any] = dict.fromkeys(
            ("max_chars", "max_parts", "max_empty_chunks"), sys.maxsize
        )
        self._pipeline = Pipeline(replace(options, **unlimited), None)
        self._file: IO[bytes] | None = None
        self._start = 0.0
        self._failure: Exception | None = None
        self._keeps_labels = False

    @contextmanager
    def running(self) -> Iterator[None]:
        self._file, self._start = self._path.open("ab"), self._clock()
        try:
            self._pipeline.record_to(self._write)
            if self._options.model:
                self._write(Usage(model=self._options.model))
            yield
        except BaseException as error:
            with suppress(Exception):  # it must not hide the first error
                self._end(self._failure or error)
            raise
        self._end(None)

    def passed(self, chunk: object) -> Iterator[object]:
        """Write a chunk and yield it. Any error is raised after that, so the chunk is not lost."""
        try:
            with InterruptsDeferred():
                self._pipeline.feed(chunk)
        except Exception as error:
            self._failure = error
        yield self._unlabelled(chunk)
        if self._failure:
            raise self._failure

    def _unlabelled(self, chunk: object) -> object:
        """Keep a label only if it has a response's content type, which nothing else could tell."""
        if not isinstance(chunk, Raw):
            return chunk
        if chunk.opens:
            self._keeps_labels = chunk.opens != "unknown"
        return chunk if self._keeps_labels else chunk.data

    def _write(self, event: Event | End) -> None:
        if self._file:
            try:
                self._file.write(entry_line(Entry(self._clock() - self._start, event)))
                self._file.flush()  # each line is in the file when the next chunk is asked for
            except OSError as error:
                self._close()  # a line after half a line would damage the file
                error.filename = str(self._path)
                raise

    def _end(self, error: BaseException | None) -> None:
        with InterruptsDeferred():
            try:
                self._pipeline.close(cut=error is not None)
            except Exception as late_error:
                error = error or late_error
                raise
            finally:
                self._write(self._ending(error))
                self._close()

    def _close(self) -> None:
        file, self._file = self._file, None
        if file:
            with suppress(OSError):  # every line was flushed, or its failure was raised then
                file.close()

    def _ending(self, error: BaseException | None) -> End:
        if not isinstance(error, Exception):
            return End("complete" if error is None else "interrupted")
        message = ""
        # Clients quote the key and the request's address, so unfiltered it is left out.
        with suppress(Exception):
            message = filter_label([redact(_URL), *self._options.filters], str(error))
        name = type(error).__name__
        return End("failed", message if isinstance(error, ProviderError) else f"{name}: {message}")
