"""The views made of ordinary outputs, which need no script and no front-end extension.

In `OutputView`, only a stream's last output is live. Settled blocks freeze into outputs of their
own, where they are not sent again and a selection survives. The rules:

- Freeze once sending the same things again and again has cost more than an allowance.
- The allowance grows ever faster with the outputs in the cell, as JupyterLab hides those past 50.
- Freeze only while no later stream has an output in the cell, or the two answers would be mixed.
- A frozen output is rewritten only if its blocks were replaced, as by a late link reference.
- A short stream is one output with its own style rules. Long streams, and streams that overlap,
  share one output that holds the style sheet. In the end each last output has its own rules again.
"""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Sequence
from itertools import takewhile
from threading import RLock

from ipystream.hosts import cell_outputs
from ipystream.hosts.base import Outputs
from ipystream.hosts.jupyter import request_id
from ipystream.model.blocks import Block
from ipystream.model.frame import Frame
from ipystream.model.options import Options
from ipystream.page import chrome
from ipystream.page.layout import Layout, busy_footer
from ipystream.page.static import bundle, html_of, plain_text
from ipystream.views import View
from ipystream.views.window import window, without_images

# A real answer's block is seldom larger than this.
_LARGEST_WHOLE = 20_000
# About a screen, since the browser lays all of it out again in each frame.
_WINDOW_SIZE = 8_000
_FIRST_ALLOWANCE = 4_000
_MOST_BLOCKS_OF_SHORT_ANSWER = 2
_FEW_OUTPUTS = 10
_MOST_OUTPUTS = 40
# A style sheet that is sent again makes the browser restyle the whole notebook.
_MOST_STYLED_FRAMES = 40
_CELLS_REMEMBERED = 64
# An output that holds only the style sheet, or that was emptied, takes no room.
BLANK = (
    "<style>.jp-OutputArea-child:has(>*>.ips-blank){display:none}</style>"
    '<div class="ips-blank"></div>'
)


class Output:
    """One output, which is added to its cell when it is first sent, and updated after that."""

    def __init__(self, cell: Outputs) -> None:
        self.html = ""
        self.display_id: str | None = None
        self._cell = cell

    def send(self, html: str, text: str = "") -> None:
        bundle = {"text/html": html, "text/plain": text}
        if self.display_id is None:
            self.display_id = self._cell.add(bundle)
        else:
            self._cell.update(self.display_id, bundle)
        self.html = html

    def send_if_changed(self, html: str, text: str = "") -> int:
        """Return the size of what was sent."""
        if html == self.html:
            return 0
        self.send(html, text)
        return len(html)


class _SharedCell:
    """What the streams of one cell know of each other."""

    def __init__(self) -> None:
        self.outputs = self.streams = self.running = 0
        self.sheet: Output | None = None  # the one with the style sheet, while any stream runs
        self.lock = RLock()


_cells: OrderedDict[object, _SharedCell] = OrderedDict()


class OutputView(View):
    is_live = is_visible = True

    def __init__(self, options: Options) -> None:
        self._options = options
        self._layout = Layout(options)
        self._cell = cell_outputs()
        self._shared = _cells.setdefault(request_id(), _SharedCell())
        if len(_cells) > _CELLS_REMEMBERED:
            _cells.popitem(last=False)
        self._number = 0  # among the cell's streams, from 1, once it has begun
        # The frozen outputs, the live one, and then any that were emptied and can be used again.
        self._outputs: list[Output] = []
        self._frozen: list[Sequence[Block]] = []  # the blocks of each frozen output
        self._resent = 0  # the size of the settled blocks sent again since the last freeze
        self._frames = 0
        self._sent = 0  # in this frame

    def draw(self, frame: Frame) -> int:
        self._sent = 0
        self._frames += 1
        content, unchanged = self._layout.content(frame)
        blocks = [*self._past_frozen(content, unchanged), busy_footer(content)]
        settled = list(takewhile(_can_freeze, blocks))
        self._resent += sum(block.size for block in settled)
        with self._shared.lock:
            self._begin()
            if self._should_share_sheet():
                self._share_sheet()
            if settled and self._should_freeze(settled):
                self._freeze(settled)
                blocks, settled = blocks[len(settled) :], []
            rest = window(without_images(blocks[len(settled) :]), _WINDOW_SIZE, _LARGEST_WHOLE)
            html = html_of([*without_images(settled), *rest], with_buttons=False)
            self._show_live(chrome.root(html, busy=True, styled=not self._shared.sheet))
        return self._sent

    def finish(self, frame: Frame) -> None:
        *content, footer = self._layout.finished(frame, announce=True)
        html = chrome.root(html_of([*self._past_frozen(content), footer]))
        frozen = "".join(each.html for each in self._outputs[: len(self._frozen)])
        self._show_live(chrome.style(frozen + html) + html, plain_text(frame, self._options))
        self._outputs.clear()
        self._frozen.clear()
        self._leave_cell()

    def _begin(self) -> None:
        shared = self._shared
        if not self._number:
            shared.streams += 1
            shared.running += 1
            self._number = shared.streams
            if shared.running > 1 and not shared.sheet:
                self._share_sheet()

    def _leave_cell(self) -> None:
        shared = self._shared
        with shared.lock:
            shared.running -= bool(self._number)
            self._number = 0
            if shared.sheet and not shared.running:
                sheet, shared.sheet = shared.sheet, None
                sheet.send(BLANK)

    def _should_share_sheet(self) -> bool:
        shared = self._shared
        is_long = self._frames > _MOST_STYLED_FRAMES and shared.outputs < _FEW_OUTPUTS
        return is_long and not shared.sheet and self._number == shared.streams

    def _share_sheet(self) -> None:
        """The sheet takes this stream's place, so that it is not among the hidden outputs."""
        self._show_live(chrome.style() + BLANK)
        self._shared.sheet = self._outputs.pop()

    def _should_freeze(self, settled: Sequence[Block]) -> bool:
        shared = self._shared
        if shared.outputs >= _MOST_OUTPUTS or self._number < shared.streams:
            return False
        # A cell that has had many streams is likely to have more.
        doublings = (shared.outputs / 10) ** 2 + min(self._number - 1, 6)
        is_long = shared.sheet is not None or len(settled) > _MOST_BLOCKS_OF_SHORT_ANSWER
        is_first = not self._frozen and self._number == 1
        return (is_first and is_long) or self._resent > _FIRST_ALLOWANCE * 2**doublings

    def _freeze(self, blocks: Sequence[Block]) -> None:
        if not self._shared.sheet:
            self._share_sheet()
        self._show_live(chrome.root(html_of(blocks)))
        self._frozen.append(blocks)
        self._resent = 0

    def _past_frozen(self, blocks: Sequence[Block], unchanged: int = 0) -> Sequence[Block]:
        """Bring the frozen outputs up to date, and return the blocks that come after them."""
        start = 0
        for index, frozen in enumerate(self._frozen):
            end = start + len(frozen)
            # Blocks compare by identity.
            if end > unchanged and (now := blocks[start:end]) != frozen:
                if end > len(blocks) or not all(map(_can_freeze, now)):
                    self._thaw(index)
                    break
                self._frozen[index] = now
                self._sent += self._outputs[index].send_if_changed(chrome.root(html_of(now)))
            start = end
        return blocks[start:]

    def _thaw(self, index: int) -> None:
        """Make that output the live one again, and empty those after it."""
        for later in self._outputs[index + 1 :]:
            self._sent += later.send_if_changed(BLANK)
        del self._frozen[index:]

    def _show_live(self, html: str, text: str = "") -> None:
        index = len(self._frozen)
        if index == len(self._outputs):
            self._outputs.append(Output(self._cell))
            self._shared.outputs += 1
        self._sent += self._outputs[index].send_if_changed(html, text)


class WholePageView(View):
    """One output, for a host that sends all of a cell's outputs again with each update."""

    is_live = is_visible = True

    def __init__(self, options: Options) -> None:
        self._options = options
        self._layout = Layout(options)
        self._output = Output(cell_outputs())

    def draw(self, frame: Frame) -> int:
        html = chrome.root(html_of(self._layout.running(frame)), busy=True, styled=True)
        return self._output.send_if_changed(html)

    def finish(self, frame: Frame) -> None:
        self._output.send_if_changed(bundle(frame, self._options, announce=True)["text/html"])


class WholeAtEndView(OutputView):
    """Ends with the answer in a new output, which even a host that ignores updates shows."""

    def finish(self, frame: Frame) -> None:
        self._leave_cell()
        for output in self._outputs:
            output.send_if_changed("")
        self._cell.add(bundle(frame, self._options, announce=True))


class FinalView(View):
    """One output when the stream has ended, for a notebook that nobody watches."""

    is_visible = True

    def __init__(self, options: Options) -> None:
        self._options = options
        self._cell = cell_outputs()

    def finish(self, frame: Frame) -> None:
        self._cell.add(bundle(frame, self._options))


def _can_freeze(block: Block) -> bool:
    """A call that only waits for its result may wait for ever, and must not hold up the rest."""
    return block.settled or (block.role == "call" and all(each.settled for each in block.children))
