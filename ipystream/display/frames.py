"""`frames`: a stream as whole pages of HTML, for a host of your own."""

from __future__ import annotations

import asyncio
import threading
from collections.abc import AsyncGenerator, Callable, Generator
from contextlib import suppress
from typing import TYPE_CHECKING

from ipystream.display.looped import LoopedStream
from ipystream.display.opening import CachePath, is_function, open_stream, opened, opened_when_read
from ipystream.display.running import WAIT_SECONDS, ThreadRunning, start_running
from ipystream.model.frame import Frame
from ipystream.model.options import OptionArguments, Options
from ipystream.page.static import bundle
from ipystream.transport import is_async
from ipystream.views.base import View

if TYPE_CHECKING:
    from typing_extensions import Unpack

# These hosts take more than a notebook's channel does, which the scheduler's budget is made for.
_SIZE_DISCOUNT = 10
_READ_ASYNC = "read frames(...) with `async for`"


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


class Frames(LoopedStream[str]):
    """What `frames` returns. Loop over it for the pages of HTML, and then read `result`."""

    def __init__(self, source: object, options: Options, cache: CachePath) -> None:
        self._view = _NewestPage(options)
        self._shown = ""
        super().__init__(*open_stream(source, options, lambda: self._view, cache))

    def _read(self, source: object) -> Generator[str, None, None]:
        __tracebackhide__ = True
        if is_async(source):
            raise TypeError(f"this source is async: {_READ_ASYNC}")
        changed = threading.Event()
        self._view.notify = changed.set
        # The source is read on a thread, so that a page can be given while it stalls.
        running = ThreadRunning(self._stream, opened_when_read(source, _READ_ASYNC))
        try:
            is_last = False
            while not is_last:
                changed.wait(WAIT_SECONDS)
                changed.clear()
                pages, is_last = self._news()
                yield from pages
        except BaseException:
            running.stop()
            raise
        running.result()

    async def _aread(self, source: object) -> AsyncGenerator[str, None]:
        __tracebackhide__ = True
        loop, changed = asyncio.get_running_loop(), asyncio.Event()
        self._view.notify = lambda: loop.call_soon_threadsafe(changed.set)
        try:
            self._stream.start()
            if is_function(source):  # the call may block
                source = await asyncio.to_thread(opened, source)
        except Exception as error:
            self._stream.end(error)
            yield self._view.page[0]
            raise
        running = start_running(self._stream, source)
        try:
            is_last = False
            while not is_last:
                await changed.wait()
                changed.clear()
                pages, is_last = self._news()
                for page in pages:
                    yield page
        except BaseException:
            running.stop()
            await running._ended()
            raise
        await running

    def _news(self) -> tuple[list[str], bool]:
        (html, is_last), shown = self._view.page, self._shown
        self._shown = html
        return [html] if html != shown else [], is_last


def frames(
    source: object, *, cache: CachePath = None, **options: Unpack[OptionArguments]
) -> Frames:
    """Return a stream as whole, styled pages of HTML, for Streamlit, Gradio, Panel and the like.

        for html in frames(stream):
            slot.html(html)

    `async for` works too, and the object has `.result`. An error is marked in the last page, and
    then raised. Leaving the loop early closes the source.

    source   anything that `display_stream` takes. A sync one is read on a thread
    cache    a file that keeps the run, as for `display_stream`
    options  those of `display_stream`, except `view` and `background`
    """
    return Frames(source, Options.parse(options), cache)
