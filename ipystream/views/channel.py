"""Streams into ordinary outputs as the widget does, through one widget that is never displayed.

The output is only an `<ips-stream>` element, which the channel's script fills and patches. So no
output ever names a widget's model, and none can turn into an error box, however it is saved.
"""

from __future__ import annotations

from collections.abc import Sequence
from threading import RLock
from typing import Any
from uuid import uuid4

import anywidget
import traitlets

from ipystream.model.blocks import Block
from ipystream.model.frame import Frame
from ipystream.model.options import Options
from ipystream.page import assets, static
from ipystream.views.pages import PatchedView, RemotePage, State, module, without_text
from ipystream.views.publish import Cell

# A page that was reloaded can get a finished answer only from here.
_MOST_FINISHED_KEPT = 20


class Channel(anywidget.AnyWidget):
    """`clients` are the front ends, by their session, in which its script runs."""

    _esm = module("channel")
    _css = assets.style_sheet()
    _pages = traitlets.Any().tag(sync=True, to_json=lambda _, channel: channel._snapshots())

    def __init__(self) -> None:
        self.clients: set[str] = set()
        self._guard = RLock()
        self._remotes: dict[str, RemotePage] = {}
        self._running: dict[str, ChannelView] = {}
        super().__init__()

    @property
    def is_open(self) -> bool:
        return self.comm is not None and not getattr(self.comm, "_closed", False)

    def show(self, view: ChannelView, blocks: Sequence[Block], state: State) -> int:
        with self._guard:
            if view.key not in self._remotes:
                self._remotes[view.key], self._running[view.key] = RemotePage(), view
            message = self._remotes[view.key].change(blocks, state)
            if not state.get("busy"):
                del self._running[view.key]
                finished = [key for key in self._remotes if key not in self._running]
                for key in finished[:-_MOST_FINISHED_KEPT]:
                    del self._remotes[key]
            if message:
                self.send([view.key, message])
            return len(str(message or ""))

    def _snapshots(self) -> dict[str, Any]:
        with self._guard:
            return {key: remote.snapshot() for key, remote in self._remotes.items()}

    def _handle_msg(self, msg: dict[str, Any]) -> None:
        """`on_msg` would not say which front end has sent the message."""
        match msg["content"]["data"].get("content"):
            case "ready":
                self.clients.add(msg["header"]["session"])
            case [_, "page"]:
                with self._guard:
                    self.send_state("_pages")
            case [key, "stop"] if (view := self._running.get(key)) and (stop := view.stop):
                stop()
            case [key, "close"] if key not in self._running:
                with self._guard:
                    self._remotes.pop(key, None)
            case None:
                super()._handle_msg(msg)


class ChannelView(PatchedView):
    def __init__(self, channel: Channel, options: Options) -> None:
        super().__init__(options)
        self.key = uuid4().hex[:12]
        self._channel = channel
        self._cell = Cell()
        waiting = static.bundle(Frame(), options)["text/html"]
        html = (
            f'<div><ips-stream key="{self.key}" style="display:block">{waiting}</ips-stream></div>'
        )
        self._display_id = self._cell.add({"text/html": html, "text/plain": "Streaming…"})

    def finish(self, frame: Frame) -> None:
        try:
            super().finish(without_text(frame))
        finally:
            self._cell.update(self._display_id, static.bundle(frame, self._options, announce=True))

    def _show(self, blocks: Sequence[Block], state: State) -> int:
        return self._channel.show(self, blocks, {**state, "isReplaced": not state.get("busy")})
