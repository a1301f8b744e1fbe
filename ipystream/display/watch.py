"""`watch`: show a stream while your own loop reads it."""

from __future__ import annotations

from collections.abc import AsyncGenerator, Generator
from contextlib import aclosing, closing
from typing import TYPE_CHECKING, Any

from ipystream.display.looped import LoopedStream
from ipystream.display.opening import open_stream, opened
from ipystream.model.ending import Stopped
from ipystream.model.options import OptionArguments, Options
from ipystream.transport import achunks, chunks, is_async
from ipystream.transport.body import Raw
from ipystream.views import ViewName, create_view

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ipystream.views.widget import StreamWidget


class Watch(LoopedStream[Any]):
    """What `watch` returns. Loop over it for the source's chunks, and then read `result`."""

    def _read(self, source: object) -> Generator[Any, None, None]:
        __tracebackhide__ = True
        with self._stream as stream:
            stream.start()
            if is_async(source := opened(source)):
                raise TypeError("this source is async: read watch(...) with `async for`")
            with closing(chunks(source)) as pieces:
                for piece in pieces:
                    stream.write(piece)
                    try:
                        yield _as_given(piece)
                    except GeneratorExit:
                        stream.end(Stopped())
                        raise
            stream.end()

    async def _aread(self, source: object) -> AsyncGenerator[Any, None]:
        __tracebackhide__ = True
        with self._stream as stream:
            stream.start()
            async with aclosing(achunks(opened(source))) as pieces:
                async for piece in pieces:
                    stream.write(piece)
                    yield _as_given(piece)
            stream.end()


def watch(
    source: object, *, view: ViewName | StreamWidget = "auto", **options: Unpack[OptionArguments]
) -> Watch:
    """Show a stream, and pass its chunks on unchanged, as `tqdm` does with items.

        for chunk in (watched := watch(stream)):
            ...
        watched.result

    `async for` works too. Leaving the loop early ends the display, and closes the source.

    source   anything that `display_stream` takes
    view     where it shows, as for `display_stream`
    options  those of `display_stream`, except `background` and `cache`
    """
    checked = Options.parse(options)
    return Watch(*open_stream(source, checked, lambda: create_view(view, checked)))


def _as_given(piece: object) -> object:
    return piece.data if isinstance(piece, Raw) else piece
