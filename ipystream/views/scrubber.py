"""A scrubber as an output that is static HTML, so that a saved notebook reopens with its panes."""

from __future__ import annotations

from typing import Any
from uuid import uuid4

import anywidget
import traitlets

from ipystream.page import assets, chrome


class ScrubberLink(anywidget.AnyWidget):
    """Is never displayed. Its script finds the output by `key`, and works its controls."""

    _esm = assets.read("scripts/scrubber.js")
    key = traitlets.Unicode().tag(sync=True)
    position = traitlets.Int().tag(sync=True)
    last = traitlets.Int().tag(sync=True)
    panes = traitlets.Unicode().tag(sync=True)

    def __init__(self, slider: Any, panes: Any) -> None:
        super().__init__(key=uuid4().hex[:12], position=slider.value, last=slider.max)
        traitlets.link((slider, "value"), (self, "position"))
        traitlets.dlink((panes, "value"), (self, "panes"))

    def html(self) -> str:
        controls = (
            '<div class="ips-controls" style="display:none">'
            '<button type="button">Play</button>'
            f'<input type="range" aria-label="Chunk" max="{self.last}" value="{self.position}">'
            f"<output>{self.position}</output></div>"
        )
        hint = '<p class="ips-limit">Run this cell to step through the chunks.</p>'
        start = f'<div class="{chrome.ROOT_CLASSES}" data-scrubber="{self.key}">'
        return f"{start}{controls}{hint}<div>{self.panes}</div></div>"
