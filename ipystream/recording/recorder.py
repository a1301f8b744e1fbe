"""Passes a source through, and writes its events to a file."""

from __future__ import annotations

import os
import time
from collections.abc import AsyncGenerator, Callable, Generator, Iterable, Iterator
from contextlib import aclosing, closing, contextmanager
from pathlib import Path
from typing import IO, Any, get_args

from ipystream import transport
from ipystream.model.errors import ProviderError
from ipystream.model.events import Event, Info
from ipystream.model.options import Filter, Options, one_of
from ipystream.pipeline.chain import apply_filters
from ipystream.pipeline.decoder import Decoder
from ipystream.pipeline.redact import redact
from ipystream.recording.file_format import End, Entry, Origin, entry_line, header_line
from ipystream.recording.filtering import EventFilter
from ipystream.transport.body import Raw

_URL = r"\bhttps?://\S+"


def record(
    source: Any,
    path: str | os.PathLike[str],
    *,
    filters: Iterable[Filter] = (),
    overwrite: bool = False,
    origin: Origin = "unknown",
    model: str | None = None,
) -> Any:
    """Return a source with the same chunks, which writes them to `path` as it is read.

    `filters` apply to what is written, not to what passes through. `origin` ("real" or
    "scripted") and `model` go in the file's header. An async source gives an async one.
    """
    transport.check_source(source)
    options = Options.parse({"filters": filters, "model": model})
    header = header_line(one_of("origin", origin, get_args(Origin)), model)
    file = Path(path).expanduser().absolute()
    try:
        with file.open("wb" if overwrite else "xb") as output:
            output.write(header)
    except FileExistsError:
        raise FileExistsError(f"{path} exists; pass overwrite=True to replace it") from None
    tape = Tape(file, options)
    return _AsyncRecorder(source, tape) if transport.is_async(source) else _Recorder(source, tape)


class Tape:
    """Appends chunks to a file that has its header, as filtered and timed events."""

    def __init__(
        self, path: Path, options: Options, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._path = path
        self._model = options.model
        self._clock = clock
        self._decoder = Decoder()
        self._filter = EventFilter(options.filters)
        self._file: IO[bytes]
        self._start = 0.0
        self._failure: Exception | None = None
        self._keeps_labels = False

    @contextmanager
    def running(self) -> Iterator[None]:
        # Unbuffered, so that each line is in the file when the next chunk is asked for.
        with self._path.open("ab", buffering=0) as self._file:
            self._start = self._clock()
            self._write([Info(model=self._model)] if self._model else [])
            try:
                yield
            except BaseException as error:
                self._end(self._failure or error)
                raise
            self._end(None)

    def passed(self, chunk: object) -> Iterator[object]:
        """Write a chunk and yield it. An error in it is raised after, as it may hold text too."""
        try:
            self._add(self._decoder.decode(chunk))
        except ProviderError as error:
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

    def _add(self, events: Iterable[Event]) -> None:
        for event in events:
            self._write(self._filter.feed(event))

    def _write(self, events: Iterable[Event | End]) -> None:
        for event in events:
            self._file.write(entry_line(Entry(self._clock() - self._start, event)))

    def _end(self, error: BaseException | None) -> None:
        try:
            self._add(self._decoder.close())
        except ProviderError as late_error:
            if error is None:
                error = late_error
                raise
        finally:
            self._write(self._filter.flush(cut=error is not None))
            self._write([self._ending(error)])

    def _ending(self, error: BaseException | None) -> End:
        if not isinstance(error, Exception):
            return End("complete" if error is None else "interrupted")
        # Clients quote the key and the request's address in their messages.
        message = self._filter.whole(apply_filters([redact(_URL)], str(error)))
        name = type(error).__name__
        return End("failed", message if isinstance(error, ProviderError) else f"{name}: {message}")


class _Recorder:
    """A generator, but one that closes its source even if it was never started."""

    def __init__(self, source: object, tape: Tape) -> None:
        self._unread: object = source
        self._chunks = self._run(source, tape)

    def _run(self, source: object, tape: Tape) -> Generator[object, None, None]:
        self._unread = None
        with tape.running(), closing(transport.chunks(source)) as chunks:
            for chunk in chunks:
                yield from tape.passed(chunk)

    def __iter__(self) -> _Recorder:
        return self

    def __next__(self) -> object:
        return next(self._chunks)

    def close(self) -> None:
        self._chunks.close()
        transport.close_unread(self._unread)


class _AsyncRecorder:
    """The same for an async source."""

    def __init__(self, source: object, tape: Tape) -> None:
        self._unread: object = source
        self._chunks = self._run(source, tape)

    async def _run(self, source: object, tape: Tape) -> AsyncGenerator[object, None]:
        self._unread = None
        with tape.running():
            async with aclosing(transport.achunks(source)) as chunks:
                async for chunk in chunks:
                    for passed in tape.passed(chunk):
                        yield passed

    def __aiter__(self) -> _AsyncRecorder:
        return self

    async def __anext__(self) -> object:
        return await anext(self._chunks)

    async def aclose(self) -> None:
        await self._chunks.aclose()
        await transport.aclose_unread(self._unread)
