"""The entry points that show a stream."""

from __future__ import annotations

import asyncio
import io
from collections.abc import AsyncIterable, Awaitable, Iterable
from contextlib import AbstractAsyncContextManager
from typing import TYPE_CHECKING, Any, Literal, overload

from ipystream.display.live import LiveStream
from ipystream.display.running import Running, TaskRunning, ThreadRunning, read_into, running_loop
from ipystream.model.options import OptionArguments, Options
from ipystream.stream.renderer import Renderer
from ipystream.stream.result import Result
from ipystream.transport import check_source, is_async
from ipystream.views import ViewName, create_view

if TYPE_CHECKING:
    from types import TracebackType

    from typing_extensions import Unpack

    from ipystream.views.widget import StreamWidget

    AsyncSource = AsyncIterable[Any] | Awaitable[Any] | AbstractAsyncContextManager[Any]


@overload
def display_stream(
    source: object,
    *,
    view: ViewName | StreamWidget = ...,
    background: Literal[True],
    **options: Unpack[OptionArguments],
) -> Running: ...
@overload
def display_stream(
    source: Iterable[Any],
    *,
    view: ViewName | StreamWidget = ...,
    **options: Unpack[OptionArguments],
) -> Result: ...
@overload
def display_stream(
    source: AsyncSource,
    *,
    view: ViewName | StreamWidget = ...,
    **options: Unpack[OptionArguments],
) -> Running: ...
@overload
def display_stream(
    source: object,
    *,
    view: ViewName | StreamWidget = ...,
    background: bool = ...,
    **options: Unpack[OptionArguments],
) -> Any: ...
def display_stream(
    source: object,
    *,
    view: ViewName | StreamWidget = "auto",
    background: bool = False,
    **options: Unpack[OptionArguments],
) -> Result | Running:
    """Show a stream live, and return its `Result`.

    `source` is an iterable of `str` or `bytes`, a string, an open file, or whatever an LLM client
    returned. An async source, or `background=True`, gives a `Running` at once; `await` that.

    view       "auto", "output", "widget", "terminal", "final", "none", or a `StreamWidget`
    format     "auto", "markdown", "json", "xml" or "text"
    dialect    "chat", which reads what models really write, or "gfm"
    filters    functions from `str` to `str`, and stateful filters such as `redact()`
    model      the model's name, which says how it marks its reasoning
    reasoning  "fold", "open", "hide", or "off" to leave markers in the text
    schema     a type that Pydantic can validate, for `Result.parsed`
    stats      True shows times and token counts under the answer

    The other options are in docs/api.md. On an error or an interrupt, what arrived stays on
    screen and in `last_result()`, and the exception goes on.
    """
    __tracebackhide__ = True
    check_source(source)
    stream = _open_stream(view, options)
    if is_async(source):
        if running_loop():
            return TaskRunning(stream, source)
        with stream:
            return asyncio.run(_to_the_end(stream, source))
    if background:
        return ThreadRunning(stream, source)
    with stream:
        stream.start()
        read_into(stream, source)
        stream.end()  # here, an interrupt that comes just before the ending still ends the stream
    return stream.result


class StreamDisplay(io.TextIOBase):
    """A live output that you write to, from any thread. It is also a text file.

        with StreamDisplay() as out:
            out.write(chunk)
            print("more", file=out)

    It takes the options of `display_stream`, except `background`.
    """

    encoding = "utf-8"

    def __init__(
        self, *, view: ViewName | StreamWidget = "auto", **options: Unpack[OptionArguments]
    ) -> None:
        self._stream = _open_stream(view, options)
        self._stream.start()

    @property
    def result(self) -> Result:
        """The result so far."""
        return self._stream.result

    @property
    def closed(self) -> bool:
        return self._stream.has_ended

    def writable(self) -> bool:
        return True

    def write(self, chunk: object, /) -> int:
        """Show a `str`, `bytes`, an event or a client's chunk. Return the length of text."""
        if not self._stream.write(chunk):
            raise ValueError("write to a closed StreamDisplay")
        return len(chunk) if isinstance(chunk, str | bytes) else 0

    def flush(self) -> None:
        """Do nothing: what was written shows within a frame by itself."""

    def close(self) -> None:
        """End the stream. Closing again changes nothing."""
        self._stream.end()

    def __enter__(self) -> StreamDisplay:
        return self

    def __exit__(
        self, kind: object, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        self._stream.end(error)

    def __del__(self) -> None:
        """Draw nothing from the garbage collector, which may run in the middle of a frame."""


def render(text: object, **options: Unpack[OptionArguments]) -> Result:
    """Return the `Result` of a whole text, or of a finished response. It displays itself."""
    renderer = Renderer(**options)
    LiveStream.newest = renderer.result
    renderer.feed(text)
    return renderer.close()


def last_result() -> Result | None:
    """Return the newest `Result`, also after an error or an interrupt. `None` if there is none."""
    return LiveStream.newest


def _open_stream(view: ViewName | StreamWidget, arguments: OptionArguments) -> LiveStream:
    options = Options.parse(arguments)
    return LiveStream(options, create_view(view, options))


async def _to_the_end(stream: LiveStream, source: object) -> Running:
    running = TaskRunning(stream, source)
    await running
    return running
