"""The view for a terminal, through rich. Settled blocks scroll away; only the rest is redrawn."""

from __future__ import annotations

import atexit
from collections.abc import Callable, Hashable, Iterator, Sequence
from copy import copy
from itertools import takewhile
from typing import ClassVar, TextIO

import lxml.html
from rich.console import Console, ConsoleOptions, Group
from rich.live import Live
from rich.segment import Segment

from ipystream.model.blocks import Block, common_prefix, to_html
from ipystream.model.frame import Frame, PartFrame
from ipystream.model.options import Options
from ipystream.page.layout import Layout, lay_out
from ipystream.views import View
from ipystream.views.plain import SpeakerHeadings, keyed_parts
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
        self._options = options
        console = owner and owner._console
        self._console: Console = console or Console(file=file, force_jupyter=False, highlight=False)
        self._live = self._new_live(redirect=True)
        self._parts: dict[Hashable, _PrintedPart] = {}
        self._headings = SpeakerHeadings()
        TerminalView._owner = owner or self

    def offer_stop(self, stop: Callable[[], None]) -> None:
        # A background stream ends at any time, so it could not restore stdout in the right order.
        self._live = self._new_live(redirect=False)

    def draw(self, frame: Frame) -> int:
        settled, rest = self._advance(frame)
        indicator = Layout(self._options).running(Frame(frame.parts[-1:]))[-1]
        rest = [*window(rest, _WINDOW_SIZE), indicator]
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
        settled, rest = self._advance(frame)
        ending = Layout(self._options).finished(frame)[-1 if frame.parts else 0 :]
        self._console.print(to_renderable(to_html([*settled, *rest, *ending])))

    def _advance(self, frame: Frame) -> tuple[list[Block], list[Block]]:
        """Return the blocks that are final and can be printed, and those that may still change."""
        settled: list[Block] = []
        rest: list[Block] = []
        headings, is_blocked = self._headings, False
        for key, part, speaker in keyed_parts(frame):
            printed = self._parts.get(key) or _PrintedPart(self._options)
            self._parts[key] = printed
            if printed.blocks:
                settled += self._heading(self._headings.for_printed(speaker))
            blocks = printed.unprinted(part, has_ended=frame.status != "streaming")
            if not is_blocked and (done := list(takewhile(lambda block: block.settled, blocks))):
                settled += [*self._heading(headings.for_next(speaker)), *done]
                printed.blocks = [*printed.blocks, *done]
                blocks = blocks[len(done) :]
            if not is_blocked and (blocks or not part.finished):
                # What follows is only drawn, so its headings do not count as printed.
                headings, is_blocked = copy(headings), True
            if blocks:
                rest += [*self._heading(headings.for_next(speaker)), *blocks]
        return settled, rest

    def _heading(self, name: str | None) -> Sequence[Block]:
        return () if name is None else lay_out(PartFrame("speaker", name=name))

    def _new_live(self, *, redirect: bool) -> Live:
        """With `redirect`, what the source prints goes above the stream instead of through it."""
        return Live(
            console=self._console,
            auto_refresh=False,
            transient=True,
            redirect_stdout=redirect,
            redirect_stderr=redirect,
        )


class _PrintedPart:
    """The blocks of one part that are on screen, where nothing can be taken back."""

    def __init__(self, options: Options) -> None:
        self.blocks: Sequence[Block] = ()
        self._layout = Layout(options)
        self._whole: PartFrame | None = None  # the part, once all of it is printed

    def unprinted(self, part: PartFrame, *, has_ended: bool) -> Sequence[Block]:
        """Return the blocks still to print. One that starts with the same words counts as printed.

        If the part was rearranged, it is printed again from there: text twice is better than text
        missing.
        """
        if part is self._whole:
            return ()
        page = self._layout.finished if has_ended else self._layout.running
        blocks = page(Frame([part]))[:-1]  # the last is the page's footer
        same = common_prefix(self.blocks, blocks)
        pairs = zip(self.blocks[same:], blocks[same:], strict=False)
        kept = takewhile(lambda pair: pair[0] is pair[1] or _gist(pair[0]) == _gist(pair[1]), pairs)
        self.blocks = blocks[: same + len(list(kept))]
        self._whole = part if len(self.blocks) == len(blocks) else None
        return blocks[len(self.blocks) :]


def _gist(block: Block) -> str:
    """Return the first letters and digits of a block, by which it is recognised."""
    text = lxml.html.fromstring(f"<div>{block.html()}</div>").text_content()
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
