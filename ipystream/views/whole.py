"""The output view, for hosts that cannot be relied on to update one output among several."""

from __future__ import annotations

from ipystream.model.frame import Frame
from ipystream.model.options import Options
from ipystream.page import chrome
from ipystream.page.layout import Layout
from ipystream.page.static import bundle, html_of
from ipystream.views.base import View
from ipystream.views.output import OutputView
from ipystream.views.publish import Cell


class WholePageView(View):
    """One output, for a host that sends all of a cell again anyway. Large pages come seldom."""

    is_live = is_visible = True

    def __init__(self, options: Options) -> None:
        self._options = options
        self._page = Layout(options)
        self._cell = Cell()
        self._display_id = self._html = ""

    def draw(self, frame: Frame) -> int:
        return self._show(chrome.root(html_of(self._page.running(frame)), busy=True, styled=True))

    def finish(self, frame: Frame) -> None:
        self._show(bundle(frame, self._options, announce=True)["text/html"])

    def _show(self, html: str) -> int:
        if html == self._html:
            return 0
        if self._html:
            self._cell.update(self._display_id, {"text/html": html})
        else:
            self._display_id = self._cell.add({"text/html": html})
        self._html = html
        return len(html)


class WholeAtEndView(OutputView):
    """Ends with the answer in a new output, which also a host that ignores updates will show."""

    def finish(self, frame: Frame) -> None:
        self._leave_cell()
        self._cell.clear()
        self._cell.add(bundle(frame, self._options, announce=True))
