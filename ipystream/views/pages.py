"""The kernel's half of a page that a script in the browser keeps, and the view that draws on it."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from typing import Any

from ipystream.model.blocks import Block
from ipystream.model.frame import Frame
from ipystream.model.options import Options
from ipystream.page import assets, buttons, chrome
from ipystream.page.layout import Layout
from ipystream.views.base import View
from ipystream.views.patches import diff, to_nodes

State = dict[str, Any]
"""`busy`, `canStop`, `announcement`, and `isReplaced` once static HTML is to take its place."""


class RemotePage:
    """What the browser has been sent. Its owner holds a lock."""

    def __init__(self, serial: int = 0) -> None:
        self.serial = serial
        self.blocks: Sequence[Block] = ()
        self.state: State = {}

    def change(self, blocks: Sequence[Block], state: State) -> list[Any] | None:
        """Return the message that brings the browser up to date, if one is needed."""
        patches = diff(self.blocks, blocks)
        if not patches and state == self.state:
            return None
        self.serial += 1
        message = [self.serial, patches, *([state] if state != self.state else [])]
        self.blocks, self.state = blocks, state
        return message

    def snapshot(self) -> dict[str, Any]:
        return {"serial": self.serial, "nodes": to_nodes(self.blocks), "state": self.state}


class PatchedView(View):
    """A view whose page is changed in place, so that what the reader does to it survives."""

    is_live = is_visible = is_patched = True

    def __init__(self, options: Options) -> None:
        self.stop: Callable[[], None] | None = None
        self._options = options
        self._layout = Layout(options)

    def offer_stop(self, stop: Callable[[], None]) -> None:
        # Such a stream may outlive its cell, and a Voilà page is watched by then.
        self.stop, self.is_live = stop, True

    def draw(self, frame: Frame) -> int:
        state = {"busy": True, "canStop": self.stop is not None}
        return self._show(self._layout.running(frame), state)

    def finish(self, frame: Frame) -> None:
        self.stop = None
        state = {"announcement": chrome.announcement(frame.status)}
        self._show(self._layout.finished(frame), state)

    def _show(self, blocks: Sequence[Block], state: State) -> int:
        raise NotImplementedError


def without_text(frame: Frame) -> Frame:
    """A page that static HTML is about to replace needs no copy of the answer for its button."""
    return frame._replace(read_text=str)


def module(entry: str) -> str:
    """Return the front end as one module, since a widget has only one."""
    html = {"code": buttons.for_code(), "table": buttons.for_table()}
    names = ("page", "morph", "reader", "follow", "view", entry)
    scripts = (assets.read(f"scripts/{name}.js") for name in names)
    return "\n".join([f"const BUTTONS = {json.dumps(html)};", *scripts])
