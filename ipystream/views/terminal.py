"""The view for a terminal, through rich. Settled blocks scroll away; only the rest is redrawn."""

from __future__ import annotations

import atexit
from collections.abc import Callable, Iterator, Sequence
from itertools import takewhile
from typing import ClassVar, TextIO

from rich.console import Console, ConsoleOptions, Group
from rich.live import Live
from rich.segment import Segment

from ipystream.model.blocks import Block, common_prefix, to_html
from ipystream.model.frame import Frame
from ipystream.model.options import Options
from ipystream.page.layout import Layout
from ipystream.views.base import View
from ipystream.views.renderables import to_renderable
from ipystream.views.window import window

_WINDOW_SIZE = 8_000
_OPENING = 40


class TerminalView(View):
    """A terminal has one cursor. While one view has it, any other prints at its end, above."""

    is_visible = True
    _owner: ClassVar[TerminalView | None] = None

    def __init__(self, file: TextIO, options: Options) -> None:
        owner = TerminalView._owner
        self.is_live = owner is None
        self._page = Layout(options)
        self._console: Console = (
            owner._console if owner else Console(file=file, force_jupyter=False, highlight=False)
        )
        self._live = self._new_live(redirect=True)
        self._printed: Sequence[Block] = ()
        TerminalView._owner = owner or self

    def offer_stop(self, stop: Callable[[], None]) -> None:
        # Such a stream ends at any time, so it could not put stdout back in its turn.
        self._live = self._new_live(redirect=False)

    def draw(self, frame: Frame) -> int:
        blocks = self._page.running(frame)
        done = self._count_printed(blocks)
        settled = list(takewhile(lambda block: block.settled, blocks[done:]))
        self._printed = blocks[: done + len(settled)]
        rest = window(blocks[len(self._printed) :], _WINDOW_SIZE)
        if not self._live.is_started:
            self._live.start()
            atexit.register(self._live.stop)  # or the cursor would stay hidden
        self._live.update(_End(to_renderable(to_html(rest))), refresh=True)
        if settled:
            self._console.print(to_renderable(to_html(settled)))
        return 0

    def finish(self, frame: Frame) -> None:
        if TerminalView._owner is self:
            TerminalView._owner = None
        atexit.unregister(self._live.stop)
        self._live.update("")
        self._live.stop()
        blocks = self._page.finished(frame)
        self._console.print(to_renderable(to_html(blocks[self._count_printed(blocks) :])))

    def _new_live(self, *, redirect: bool) -> Live:
        """With `redirect`, what the source prints goes above the stream instead of through it."""
        return Live(
            console=self._console,
            auto_refresh=False,
            transient=True,
            redirect_stdout=redirect,
            redirect_stderr=redirect,
        )

    def _count_printed(self, blocks: Sequence[Block]) -> int:
        """Return how many of `blocks` are on screen, where nothing can be taken back.

        A block that was only touched up stays as it was printed. If the page was rearranged, it is
        printed again from there: text twice is better than text missing.
        """
        printed = self._printed
        same = common_prefix(printed, blocks)
        pairs = zip(printed[same:], blocks[same:], strict=False)
        kept = takewhile(lambda pair: pair[0] is pair[1] or _gist(pair[0]) == _gist(pair[1]), pairs)
        return same + len(list(kept))


def _gist(block: Block) -> str:
    import lxml.html

    text = lxml.html.fromstring(f"<div>{to_html([block])}</div>").text_content()
    return "".join(filter(str.isalnum, text))[:_OPENING]


class _End:
    """Shows the last lines that fit, since a terminal cannot redraw what has scrolled away."""

    def __init__(self, content: Group) -> None:
        self._content = content

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> Iterator[Segment]:
        lines = console.render_lines(self._content, options.update(height=None), pad=False)
        for line in lines[-max(1, console.height - 2) :]:
            yield from line
            yield Segment.line()
