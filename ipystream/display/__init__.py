"""The entry points that show a stream."""

from __future__ import annotations

import asyncio
import io
import sys
from collections.abc import AsyncIterable, Awaitable, Callable, Iterable, Mapping
from contextlib import AbstractAsyncContextManager
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, overload

from ipystream.display.concurrency import running_loop
from ipystream.display.live import CacheArgument, InnerView, LiveStream, cache_entry
from ipystream.display.running import Run, Running, end_later
from ipystream.hosts.tracebacks import own_frames_hidden
from ipystream.model.options import OptionArguments, Options
from ipystream.stream.result import Result
from ipystream.stream.stream import Renderer
from ipystream.views import View, ViewName, view_maker

if TYPE_CHECKING:
    from types import TracebackType

    from typing_extensions import Unpack

    from ipystream.views.widget import StreamWidget

    AnyView: TypeAlias = "ViewName | StreamWidget | StreamDisplay"
    AsyncSource = AsyncIterable[Any] | Awaitable[Any] | AbstractAsyncContextManager[Any]


@overload
def display_stream(
    source: object,
    *,
    view: AnyView = ...,
    cache: CacheArgument = ...,
    background: Literal[True],
    **options: Unpack[OptionArguments],
) -> Running: ...
@overload
def display_stream(
    source: Iterable[Any] | Callable[[], Iterable[Any]],
    *,
    view: AnyView = ...,
    cache: CacheArgument = ...,
    **options: Unpack[OptionArguments],
) -> Result: ...
@overload
def display_stream(
    source: AsyncSource | Callable[[], AsyncSource],
    *,
    view: AnyView = ...,
    cache: CacheArgument = ...,
    **options: Unpack[OptionArguments],
) -> Running: ...
@overload
def display_stream(
    source: object,
    *,
    view: AnyView = ...,
    cache: CacheArgument = ...,
    background: bool = ...,
    **options: Unpack[OptionArguments],
) -> Any: ...
@own_frames_hidden
def display_stream(
    source: object,
    *,
    view: AnyView = "auto",
    background: bool = False,
    cache: CacheArgument = None,
    **options: Unpack[OptionArguments],
) -> Result | Running:
    """Show a stream live, and return its `Result`.

    An async source, or `background=True`, gives a `Running` at once; `await` that. On an error or
    an interrupt, what arrived stays on screen and in `last_result()`, and the exception goes on.

    source       what an LLM client or agent framework returned, an iterable of `str`, `bytes` or
                 events, a string, an open file, or a function that returns one of these. Messages
                 may come first, as in `[question, stream]`
    view         "auto", "output", "widget", "terminal", "final", "none", a `StreamWidget`, or an
                 open `StreamDisplay`, whose options are then the defaults
    background   True reads a sync source on a thread, so the cell ends at once
    cache        True or a `Cache` keeps the answer, and calls the source function again only if
                 the request has changed. A path keeps it in that file, whatever changes

    How the answer is read:

    format       "auto", "markdown", "json", "xml", "table" or "text"
    dialect      "chat", which reads what models really write, or "gfm"
    schema       a type that Pydantic can validate, for `Result.parsed` and `Result.rows`
    adapter      a function that turns a chunk of your own type into text or events
    snapshots    True if each chunk is the whole text or value so far
    filters      functions from `str` to `str`, and stateful filters such as `redact()`
    model        the model's name, which says how it marks its reasoning
    markers      your own pair of reasoning markers, such as ("<plan>", "</plan>")

    How it is shown:

    reasoning          "fold", "open", "hide", or "off" to leave markers in the text
    wait_for_thinking  True, or seconds, to show nothing until it is clear what is reasoning
    fences             functions by language, each of which draws a closed fence
    images             True, or host names, to let the images that an answer names load
    hold_blocks        True shows Markdown only in whole blocks
    stats              True shows times and token counts under the answer
    tokens             True shades the answer by the probability of each token

    Limits. Past the first three the stream ends with `LimitError`; past the others a note shows:

    max_chars            characters in the stream
    max_parts            runs of text, tool calls and images
    max_empty_chunks     chunks in a row with no text
    max_display_chars    characters shown
    max_depth            levels of nesting
    max_formula_chars    characters in one formula
    max_highlight_chars  characters of code that are coloured
    max_table_cells      cells in one table
    max_image_bytes      bytes in one image
    max_shaded_tokens    tokens that are shaded
    """
    __tracebackhide__ = True
    checked, make_view = options_and_view(options, view)
    run = Run.of(source, checked, make_view, cache_entry(cache, source, checked))
    run.advice = "leave out background=True"
    try:
        if not background or run.needs_loop:
            run.open()
        if run.needs_loop and not running_loop():
            return asyncio.run(_to_the_end(run))
        if background or run.needs_loop:
            run.start()
            return Running(run)
        run.read()
    except BaseException as error:  # also an interrupt that comes between those steps
        run.stream.end(error)
        raise
    return run.stream.result


class StreamDisplay(io.TextIOBase):
    """A live output that you write to, from any thread. It is also a text file.

        with StreamDisplay() as out:
            out.write(chunk)
            print("more", file=out)

    view     where it shows, as for `display_stream`
    options  those of `display_stream`, except `background` and `cache`
    """

    encoding = "utf-8"

    def __init__(self, *, view: AnyView = "auto", **options: Unpack[OptionArguments]) -> None:
        self._options, make_view = options_and_view(options, view)
        self._stream = LiveStream(self._options, make_view)
        self._stream.start()

    @property
    def result(self) -> Result:
        """The result so far."""
        return self._stream.result

    @property
    def closed(self) -> bool:
        """Whether the stream has ended."""
        return self._stream.has_ended

    def writable(self) -> bool:
        return True

    @own_frames_hidden
    def write(self, chunk: object, /) -> int:
        """Show one more chunk. Return its length if it is `str` or `bytes`, and otherwise 0.

        chunk  a `str`, `bytes`, an event, a chunk from a client's stream, a message, or a list of
               messages
        """
        if not self._stream.write(chunk):
            raise ValueError("write to a closed StreamDisplay")
        return len(chunk) if isinstance(chunk, str | bytes) else 0

    def flush(self) -> None:
        """Do nothing: what was written shows within a frame by itself."""

    @own_frames_hidden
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
        """End a display that was dropped, since nothing can write to it or close it any more."""
        if (stream := vars(self).get("_stream")) and not sys.is_finalizing():
            end_later(stream)


def options_and_view(
    arguments: Mapping[str, Any], view: AnyView
) -> tuple[Options, Callable[[], View]]:
    """Check both. Inside a `StreamDisplay`, its options are the defaults and its filters apply."""
    options = Options.parse(arguments)
    if not isinstance(view, StreamDisplay):
        return options, view_maker(view, options)
    if view.closed:
        raise ValueError("view= is a StreamDisplay that is closed; use it inside its `with` block")
    outer = view._options.for_events()
    given = {name: getattr(options, name) for name in arguments}
    given["filters"] = (*outer.filters, *(f for f in options.filters if f not in outer.filters))
    return replace(outer, **given), partial(InnerView, view._stream)


@own_frames_hidden
def render(text: object, **options: Unpack[OptionArguments]) -> Result:
    """Return the `Result` of a whole text, response or conversation. A notebook displays it.

    text     a `str`, what a client returned without streaming, or a list of messages
    options  those of `display_stream`, except `view`, `background` and `cache`
    """
    renderer = Renderer(**options)
    LiveStream.newest = renderer.result
    renderer.feed(text)
    return renderer.close()


def last_result() -> Any:
    """Return the newest `Result`, also after an error or an interrupt. `None` if there is none.

    After `display_map`, or a `compare` that was stopped, it is all the results of that call.
    """
    return LiveStream.newest


async def _to_the_end(run: Run) -> Running:
    run.start()
    running = Running(run)
    await running
    return running
