"""The default view: ordinary outputs, which need no front-end extension.

Only the last output is live. Settled blocks freeze into outputs of their own, where they are not
sent again and a selection survives. The rules:

- Freeze once sending the settled blocks again and again has cost more than an allowance.
- The allowance grows ever faster with the outputs in the cell, as JupyterLab hides those past 50.
- A frozen output is rewritten only if its blocks were replaced, as by a late link reference.
- The first output carries the style sheet, and the last one the plain text.
"""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile

from ipystream.hosts.jupyter import request_id
from ipystream.model.blocks import Block, common_prefix
from ipystream.model.frame import Frame
from ipystream.model.options import Options
from ipystream.page import chrome
from ipystream.page.layout import Layout
from ipystream.page.static import html_of, plain_text
from ipystream.views.base import View
from ipystream.views.publish import Cell
from ipystream.views.window import window

# A real answer's block is seldom larger than this.
_LARGEST_WHOLE = 20_000
# About a screen, since the browser lays all of it out again in each frame.
_WINDOW_SIZE = 8_000
_FIRST_ALLOWANCE = 2_000
_FEW_OUTPUTS = 10
_MOST_OUTPUTS = 40
# A style sheet that is sent again makes the browser restyle the whole notebook.
_MOST_STYLED_FRAMES = 10
_CELLS_REMEMBERED = 64

_outputs_in_cell: OrderedDict[object, int] = OrderedDict()


@dataclass
class _Output:
    display_id: str
    html: str
    blocks: Sequence[Block] = ()


class OutputView(View):
    is_live = True
    is_visible = True

    def __init__(self, options: Options) -> None:
        self._options = options
        self._page = Layout(options)
        self._cell = Cell()
        self._request = request_id()
        self._outputs: list[_Output] = []
        self._live = 0  # an index; any outputs after it were emptied, and are used again
        self._resent = 0
        self._frames = 0
        self._sent = 0

    def draw(self, frame: Frame) -> int:
        self._sent = 0
        self._frames += 1
        blocks = self._past_frozen(self._page.running(frame))
        settled = list(takewhile(lambda block: block.settled, blocks))
        rest = window(blocks[len(settled) :], _WINDOW_SIZE, _LARGEST_WHOLE)
        self._resent += sum(block.size for block in settled)
        if self._should_freeze(settled):
            self._freeze(settled)
            settled = []
        self._show(self._live, [*settled, *rest], busy=True)
        return self._sent

    def finish(self, frame: Frame) -> None:
        blocks = self._past_frozen(self._page.finished(frame, announce=True))
        self._show(self._live, blocks, text=plain_text(frame, self._options))
        self._outputs.clear()

    def _should_freeze(self, settled: Sequence[Block]) -> bool:
        outputs = _outputs_in_cell.get(self._request, 0)
        if outputs >= _MOST_OUTPUTS:
            return False
        if self._live == 0 and outputs < _FEW_OUTPUTS:
            return bool(settled) or self._frames > _MOST_STYLED_FRAMES
        return bool(settled) and self._resent > _FIRST_ALLOWANCE * 2 ** ((outputs / 10) ** 2)

    def _freeze(self, blocks: Sequence[Block]) -> None:
        self._show(self._live, blocks)
        self._outputs[self._live].blocks = blocks
        self._live += 1
        self._resent = 0

    def _past_frozen(self, blocks: Sequence[Block]) -> Sequence[Block]:
        """Bring the frozen outputs up to date, and return the blocks that come after them."""
        start = 0
        for index, output in enumerate(self._outputs[: self._live]):
            count = len(output.blocks)
            now = blocks[start : start + count]
            if common_prefix(output.blocks, now) < count:
                # The footer, which is last, must stay in the live output.
                if start + count >= len(blocks) or not all(block.settled for block in now):
                    self._thaw(index)
                    break
                output.blocks = now
                self._show(index, now)
            start += count
        return blocks[start:]

    def _thaw(self, index: int) -> None:
        for later in range(index + 1, len(self._outputs)):
            self._show(later, [])
        self._live = index

    def _show(
        self, index: int, blocks: Sequence[Block], *, busy: bool = False, text: str = ""
    ) -> None:
        html = chrome.root(html_of(blocks), busy=busy, styled=index == 0)
        bundle = {"text/html": html, "text/plain": text}
        if index == len(self._outputs):
            self._outputs.append(_Output(self._cell.add(bundle), html))
            self._count_output()
        elif html != self._outputs[index].html:
            self._outputs[index].html = html
            self._cell.update(self._outputs[index].display_id, bundle)
        else:
            return
        self._sent += len(html)

    def _count_output(self) -> None:
        _outputs_in_cell[self._request] = _outputs_in_cell.get(self._request, 0) + 1
        if len(_outputs_in_cell) > _CELLS_REMEMBERED:
            _outputs_in_cell.popitem(last=False)
