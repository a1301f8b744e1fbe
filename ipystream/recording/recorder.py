"""Passes a source through, and writes its events to a file."""

from __future__ import annotations

import os
from collections.abc import AsyncGenerator, Callable, Generator, Iterable
from contextlib import aclosing, closing
from pathlib import Path
from typing import Any, get_args

from ipystream import transport
from ipystream.hosts.tracebacks import own_frames_hidden
from ipystream.model.options import Filter, Options, one_of
from ipystream.recording.file_format import Origin, header_line
from ipystream.recording.tape import Tape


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
    tape = Tape(file, options)
    return _AsyncRecorder(source, tape) if transport.is_async(source) else _Recorder(source, tape)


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

    @own_frames_hidden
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
