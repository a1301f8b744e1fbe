"""The view for a notebook that nobody watches: one output, when the stream has ended."""

from __future__ import annotations

from ipystream.model.frame import Frame
from ipystream.model.options import Options
from ipystream.page.static import bundle
from ipystream.views.base import View
from ipystream.views.publish import Cell


class FinalView(View):
    is_visible = True

    def __init__(self, options: Options) -> None:
        self._options = options
        self._cell = Cell()

    def finish(self, frame: Frame) -> None:
        self._cell.add(bundle(frame, self._options))
