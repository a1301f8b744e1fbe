"""`Result.html`: a frame's content as one string, with no labels or buttons."""

from __future__ import annotations

from ipystream.model.frame import Frame
from ipystream.page.joining import Joiner, PrefixCache
from ipystream.page.layout import lay_out


class ContentJoiner:
    def __init__(self) -> None:
        self._blocks = PrefixCache(lay_out)
        self._joiner = Joiner()

    def html(self, frame: Frame) -> str:
        return self._joiner.html(self._blocks.pieces(frame.parts))
