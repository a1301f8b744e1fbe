"""`watch` and `frames`: streams that the user's own loop reads."""

from __future__ import annotations

import asyncio
import inspect
import threading
import weakref
from collections import deque
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Generator
from contextlib import AsyncExitStack, ExitStack, aclosing, closing, suppress
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from ipystream.display import options_and_view
from ipystream.display.live import CacheArgument, cache_entry
from ipystream.display.running import WAIT_SECONDS, Run, Running
from ipystream.model.ending import Stopped
from ipystream.model.frame import Frame
from ipystream.model.options import OptionArguments, Options
from ipystream.page.static import bundle
from ipystream.stream.result import Result
from ipystream.transport import aclose_unread
from ipystream.transport.body import Raw
from ipystream.transport.kinds import is_manager
from ipystream.transport.reading import awaited
from ipystream.views import View

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack

    from ipystream.display import AnyView

T = TypeVar("T")

# The scheduler's budget suits a notebook. An app can take this many times as much.
_SIZE_DISCOUNT = 10
# These methods of the SDKs' stream helpers read the rest of the stream, which must be shown too.
_READS_TO_THE_END = ("get_final_", "until_done")


class _Looped(Generic[T]):
    """The base of `Watch` and `Frames`, which can be read once, with `for` or `async for`."""

    def __init__(self, run: Run, name: str) -> None:
        self._run = run
        self._was_read = False
        run.advice = f"read {name}(...) with `async for`"

    @property
    def result(self) -> Result:
        """The result so far."""
        return self._run.stream.result

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.result.status}; read it with a `for` loop>"

    def _begin(self) -> None:
        if self._was_read:
            raise RuntimeError("this stream has been read already; its answer is in .result")
        self._was_read = True

    def _ending_with_loop(self, items: AsyncGenerator[T, None]) -> AsyncIterator[T]:
        """End the stream as soon as the loop drops `items`, as it does after `break`.

        The event loop closes a dropped async generator only when it next gets a turn.
        """
        weakref.finalize(items, self._run.stream.end, Stopped())
        return items


class Watch(_Looped[Any]):
    """What `watch` returns. Loop over it for the source's chunks, and then read `result`.

    It is also an iterator and a context manager, and has the attributes of the source.
    """

    def __init__(self, run: Run) -> None:
        super().__init__(run, "watch")
        # After `with` or `next`, the reading is kept here, so that leaving a loop does not end it.
        self._chunks: Generator[Any, None, None] | None = None
        self._achunks: AsyncGenerator[Any, None] | None = None
        self._exits: Any = None

    def __iter__(self) -> Generator[Any, None, None]:
        return self._kept() if self._exits or self._chunks else self._read()

    def __aiter__(self) -> AsyncIterator[Any]:
        if self._exits or self._achunks:
            return self._akept()
        return self._ending_with_loop(self._aread())

    def __next__(self) -> Any:
        __tracebackhide__ = True
        return next(self._kept())

    async def __anext__(self) -> Any:
        __tracebackhide__ = True
        return await anext(self._akept())

    def __enter__(self) -> Self:
        __tracebackhide__ = True
        run = self._run
        with ExitStack() as exits:
            exits.push(self._end)
            run.open()
            if is_manager(run.source, "__enter__"):
                run.source = exits.enter_context(run.source)
            exits.callback(self._close_source)
            if run.needs_loop:
                raise TypeError("this source is async: use watch(...) in `async with`")
            exits.push(self._end)
            self._exits = exits.pop_all()
        return self

    async def __aenter__(self) -> Self:
        __tracebackhide__ = True
        run = self._run
        async with AsyncExitStack() as exits:
            exits.push(self._end)
            run.open()
            run.source = await awaited(run.source)
            if is_manager(run.source, "__aenter__"):
                run.source = await exits.enter_async_context(run.source)
            exits.push_async_callback(self._aclose_source)
            exits.push(self._end)
            self._exits = exits.pop_all()
        return self

    def __exit__(self, *error: Any) -> Any:
        return self._exits.__exit__(*error)

    async def __aexit__(self, *error: Any) -> Any:
        return await self._exits.__aexit__(*error)

    def close(self) -> Any:
        """End the display, and close the source. If the source is async, await this."""
        self._end()
        return self._aclose_source() if self._is_async() else self._close_source()

    async def aclose(self) -> None:
        """End the display, and close the source."""
        self._end()
        await self._aclose_source()

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        value = getattr(self._run.source, name)
        if name.startswith(_READS_TO_THE_END) and callable(value):
            return self._after_the_rest(value)
        if name == "text_stream" and hasattr(self._run.source, "get_final_message"):
            # Anthropic's own would read the source past this display.
            if self._is_async():
                return (event.text async for event in self._akept() if event.type == "text")
            return (event.text for event in self._kept() if event.type == "text")
        return value

    def _is_async(self) -> bool:
        return bool(self._achunks) or self._run.needs_loop

    def _kept(self) -> Generator[Any, None, None]:
        self._chunks = self._chunks or self._read()
        return self._chunks

    def _akept(self) -> AsyncGenerator[Any, None]:
        self._achunks = self._achunks or self._aread()
        return self._achunks

    def _read(self) -> Generator[Any, None, None]:
        __tracebackhide__ = True
        self._begin()
        with closing(self._run.pieces()) as pieces:
            yield from map(_as_given, pieces)

    async def _aread(self) -> AsyncGenerator[Any, None]:
        __tracebackhide__ = True
        self._begin()
        async with aclosing(self._run.apieces()) as pieces:
            async for piece in pieces:
                yield _as_given(piece)

    def _after_the_rest(self, method: Callable[[], Any]) -> Callable[[], Any]:
        """Wrap a method of the source, so that the rest of the stream is shown before it runs."""

        def call() -> Any:
            if not self._run.stream.has_ended:
                deque(self._kept(), maxlen=0)
            return method()

        async def acall() -> Any:
            if not self._run.stream.has_ended:
                async for _ in self._akept():
                    pass
            return await method()

        return acall if inspect.iscoroutinefunction(method) else call

    def _end(self, _kind: object = None, error: BaseException | None = None, *_: object) -> None:
        self._run.stream.end(error or Stopped())

    def _close_source(self) -> None:
        if not self._was_read:
            self._run.discard()
        elif self._chunks:
            self._chunks.close()

    async def _aclose_source(self) -> None:
        if not self._was_read:
            await aclose_unread(self._run.source)
        elif self._achunks:
            await self._achunks.aclose()


def watch(source: object, *, view: AnyView = "auto", **options: Unpack[OptionArguments]) -> Watch:
    """Show a stream, and pass its chunks on unchanged, as `tqdm` does with items.

        for chunk in (watched := watch(stream)):
            ...
        watched.result

    `async for` works too. Leaving the loop early ends the display, and closes the source.
    It also works in `with` and `async with`, and has the attributes of the source.

    source   anything that `display_stream` takes
    view     where it shows, as for `display_stream`
    options  those of `display_stream`, except `background` and `cache`
    """
    return Watch(Run.of(source, *options_and_view(options, view)))


def _as_given(piece: object) -> object:
    return piece.data if isinstance(piece, Raw) else piece


class _NewestPage(View):
    """Keeps only the newest page, so a slow reader skips frames and never falls behind."""

    is_live = True

    def __init__(self, options: Options) -> None:
        self.notify: Callable[[], object] = lambda: None
        self.page = ("", False)  # the HTML, and whether it is the last
        self._options = options

    def draw(self, frame: Frame) -> int:
        self.page = bundle(frame, self._options)["text/html"], frame.status != "streaming"
        with suppress(RuntimeError):  # the reader's event loop has closed
            self.notify()
        return len(self.page[0]) // _SIZE_DISCOUNT

    def finish(self, frame: Frame) -> None:
        self.draw(frame)


class Frames(_Looped[str]):
    """What `frames` returns. Loop over it for the pages of HTML, and then read `result`."""

    def __init__(self, source: object, options: Options, cache: CacheArgument) -> None:
        self._view = view = _NewestPage(options)
        self._shown = ""
        super().__init__(
            Run.of(source, options, lambda: view, cache_entry(cache, source, options)), "frames"
        )

    def __iter__(self) -> Generator[str, None, None]:
        __tracebackhide__ = True
        self._begin()
        if self._run.needs_loop:
            raise TypeError(f"this source is async: {self._run.advice}")
        changed = threading.Event()
        self._view.notify = changed.set
        self._run.start()  # on a thread, so that a page can be given while the source stalls
        try:
            is_last = False
            while not is_last:
                changed.wait(WAIT_SECONDS)
                changed.clear()
                pages, is_last = self._news()
                yield from pages
        except BaseException:
            self._run.stop()
            raise
        Running(self._run).result()

    def __aiter__(self) -> AsyncIterator[str]:
        self._begin()
        return self._ending_with_loop(self._aread())

    async def _aread(self) -> AsyncGenerator[str, None]:
        __tracebackhide__ = True
        loop, changed = asyncio.get_running_loop(), asyncio.Event()
        self._view.notify = lambda: loop.call_soon_threadsafe(changed.set)
        self._run.start(loop=loop)
        try:
            is_last = False
            while not is_last:
                await changed.wait()
                changed.clear()
                pages, is_last = self._news()
                for page in pages:
                    yield page
        except BaseException:
            self._run.stop()
            await self._run.ended()
            raise
        await Running(self._run)

    def _news(self) -> tuple[list[str], bool]:
        """Return the newest page unless it was given already, and whether it is the last."""
        (html, is_last), shown = self._view.page, self._shown
        self._shown = html
        return [html] if html != shown else [], is_last


def frames(
    source: object, *, cache: CacheArgument = None, **options: Unpack[OptionArguments]
) -> Frames:
    """Return a stream as whole, styled pages of HTML, for Streamlit, Gradio, Panel and the like.

        for html in frames(stream):
            slot.html(html)

    `async for` works too, and the object has `.result`. An error is marked in the last page, and
    then raised. Leaving the loop early closes the source.

    source   anything that `display_stream` takes. A sync one is read on a thread
    cache    keeps the answer, as for `display_stream`
    options  those of `display_stream`, except `view` and `background`
    """
    return Frames(source, Options.parse(options), cache)
