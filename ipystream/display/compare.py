"""Streams several sources at once."""

from __future__ import annotations

import asyncio
import threading
from collections.abc import Generator, Mapping
from concurrent.futures import wait
from typing import TYPE_CHECKING, Any

from ipystream.display.live import LiveStream
from ipystream.display.running import Running, TaskRunning, ThreadRunning, halt, running_loop
from ipystream.model.frame import Frame
from ipystream.model.options import OptionArguments, Options
from ipystream.stream.result import Result
from ipystream.transport import check_source, is_async
from ipystream.views import ViewName, resolve_view
from ipystream.views.columns import Columns, bundle, create_columns

if TYPE_CHECKING:
    from typing_extensions import Unpack


class Comparison(dict[str, Result]):
    """The results by name. Awaiting it waits until every stream has ended."""

    def __init__(self, columns: Columns) -> None:
        self._columns = columns
        self._runs: list[Running] = []
        self._lock = threading.Lock()
        self._is_shown = False

    def __await__(self) -> Generator[Any, None, Comparison]:
        return self._wait_on_loop().__await__()

    def _repr_mimebundle_(self, **_: object) -> dict[str, str]:
        return bundle(self._frames(), self._columns.options)

    def _ipython_display_(self) -> None:
        if not all(result._is_on_screen() for result in self.values()):
            raise NotImplementedError  # IPython then turns to the bundle.

    def _frames(self) -> dict[str, Frame]:
        return {name: result._frame() for name, result in self.items()}

    def _start(self, sources: Mapping[str, object], options: Options, *, can_stop: bool) -> None:
        for name, source in sources.items():
            stream = LiveStream(options, self._columns.view(name))
            self[name] = stream.result
            if self._columns.is_visible:
                stream.result._mark_on_screen()
            runner = TaskRunning if is_async(source) else ThreadRunning
            self._runs.append(runner(stream, source, can_stop=can_stop))
        for run in self._runs:
            run._when_done(self._show_if_ended)

    def _show_if_ended(self) -> None:
        with self._lock:
            if not self._is_shown and all(r.status != "streaming" for r in self.values()):
                self._is_shown = True
                self._columns.finish(self._frames())

    def _wait(self) -> None:
        try:
            wait([run._done for run in self._runs])
        except KeyboardInterrupt as interrupt:
            halt(self._runs, interrupt)
            raise
        finally:
            self._show_if_ended()

    async def _wait_on_loop(self) -> Comparison:
        try:
            await self._all_ended()
        except asyncio.CancelledError as cancellation:
            halt(self._runs, cancellation)
            await self._all_ended()
            raise
        finally:
            self._show_if_ended()
        return self

    async def _all_ended(self) -> None:
        await asyncio.gather(*(run._ended() for run in self._runs))


def compare(
    sources: Mapping[str, object], *, view: ViewName = "auto", **options: Unpack[OptionArguments]
) -> Comparison:
    """Stream `{"name": source, ...}` side by side, and return a dict of their results.

    It blocks, unless a source is async: then `await compare(...)`. A stream that fails does not
    stop the others, and does not raise; its result has the `status` "failed" and an `error`.
    """
    __tracebackhide__ = True
    if not isinstance(sources, Mapping):
        raise TypeError(f"compare takes a dict of sources by name, not {type(sources).__name__}")
    if not sources:
        raise ValueError("compare needs at least one source")
    for source in sources.values():
        check_source(source)
    checked = Options.parse(options)
    columns = create_columns(resolve_view(view, in_notebooks="widget"), list(sources), checked)
    comparison = Comparison(columns)

    async def run_on_new_loop() -> None:
        comparison._start(sources, checked, can_stop=False)
        await comparison

    if not any(map(is_async, sources.values())):
        # No click reaches a kernel while its cell blocks.
        comparison._start(sources, checked, can_stop=False)
        comparison._wait()
    elif running_loop():
        comparison._start(sources, checked, can_stop=True)
    else:
        asyncio.run(run_on_new_loop())
    return comparison
