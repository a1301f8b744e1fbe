"""Passes a source through, and writes its events to a file."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import AsyncGenerator, Callable, Generator, Iterable, Iterator
from contextlib import aclosing, closing, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import IO, Any, get_args

from ipystream import transport
from ipystream.hosts.tracebacks import own_frames_hidden
from ipystream.model.errors import ProviderError
from ipystream.model.events import Event, Usage
from ipystream.model.options import Filter, Options, one_of
from ipystream.pipeline.chain import filter_label
from ipystream.pipeline.pipeline import Pipeline
from ipystream.pipeline.redact import redact
from ipystream.recording.file_format import End, Entry, Origin, entry_line, header_line
from ipystream.stream.interrupts import InterruptsDeferred
from ipystream.transport.body import Raw

_URL = r"\bhttps?://\S+"


@own_frames_hidden
def record(
    source: Any,
    path: str | os.PathLike[str],
    *,
    filters: Iterable[Filter] = (),
    overwrite: bool = False,
    origin: Origin = "unknown",
    model: str | None = None,
    adapter: Callable[[Any], object] | None = None,
    snapshots: bool = False,
) -> Any:
    """Return a source that passes on the same chunks, and saves them to a file for `replay`.

        display_stream(record(stream, "answer.jsonl"))

    source     a stream that `display_stream` takes. If it is async, so is the source returned
    path       the file to write. A missing folder is made
    filters    change what is written to the file, but not the chunks that are passed on
    overwrite  True replaces a file that exists, which otherwise raises `FileExistsError`
    origin     "real", "scripted" or "unknown", noted in the file's header
    model      the model's name, noted in the header. It also says how reasoning is marked
    adapter    a function that turns a chunk of your own type into text or events
    snapshots  True if each chunk is the whole text or value so far
    """
    transport.check_source(source)
    options = Options.parse(
        {"filters": filters, "model": model, "adapter": adapter, "snapshots": snapshots}
    )
    header = header_line(one_of("origin", origin, get_args(Origin)), model)
    file = Path(path).expanduser().absolute()
    file.parent.mkdir(parents=True, exist_ok=True)
    try:
        with file.open("wb" if overwrite else "xb") as output:
            output.write(header)
    except FileExistsError:
        raise FileExistsError(f"{path} exists; pass overwrite=True to replace it") from None
    recorder = _AsyncRecorder if transport.is_async(source) else _Recorder
    return recorder(source, RecordingWriter(file, options))


class _Recorder:
    """A generator, but one that closes its source even if it was never started."""

    def __init__(self, source: object, writer: RecordingWriter) -> None:
        self._unread: object = source
        self._chunks = self._run(source, writer)

    def _run(self, source: object, writer: RecordingWriter) -> Generator[object, None, None]:
        self._unread = None
        with writer.running(), closing(transport.chunks(source)) as chunks:
            for chunk in chunks:
                yield from writer.passed(chunk)

    def __iter__(self) -> _Recorder:
        return self

    @own_frames_hidden
    def __next__(self) -> object:
        return next(self._chunks)

    def close(self) -> None:
        self._chunks.close()
        transport.close_unread(self._unread)


class _AsyncRecorder:
    """The same for an async source."""

    def __init__(self, source: object, writer: RecordingWriter) -> None:
        self._unread: object = source
        self._chunks = self._run(source, writer)

    async def _run(self, source: object, writer: RecordingWriter) -> AsyncGenerator[object, None]:
        self._unread = None
        with writer.running():
            async with aclosing(transport.achunks(source)) as chunks:
                async for chunk in chunks:
                    for passed in writer.passed(chunk):
                        yield passed

    def __aiter__(self) -> _AsyncRecorder:
        return self

    async def __anext__(self) -> object:
        return await anext(self._chunks)

    async def aclose(self) -> None:
        await self._chunks.aclose()
        await transport.aclose_unread(self._unread)


class RecordingWriter:
    """Appends a stream's events to a recording, as they arrive."""

    def __init__(
        self, path: Path, options: Options, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._path = path
        self._options = options
        self._clock = clock
        # Limits are for whoever reads the stream.
        most = sys.maxsize
        unlimited = replace(options, max_chars=most, max_parts=most, max_empty_chunks=most)
        self._pipeline = Pipeline(unlimited, None)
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
        """Unwrap a `Raw` chunk, unless it carries a content type that the next reader needs."""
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
        # A client's message may quote a key or an address, so it is left out if a filter fails.
        with suppress(Exception):
            message = filter_label([redact(_URL), *self._options.filters], str(error))
        name = type(error).__name__
        return End("failed", message if isinstance(error, ProviderError) else f"{name}: {message}")
