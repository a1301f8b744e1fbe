"""The widget, which patches the page in place instead of replacing it."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from threading import RLock
from typing import Any

import anywidget
import traitlets
from ipywidgets import Widget

from ipystream.hosts.jupyter import is_unattended
from ipystream.model.blocks import Block
from ipystream.model.frame import Frame
from ipystream.model.options import Options
from ipystream.page import assets, chrome, static
from ipystream.page.layout import Layout
from ipystream.views.base import View
from ipystream.views.patches import diff, to_nodes
from ipystream.views.publish import Cell


class StreamWidget(anywidget.AnyWidget):
    """A place in a layout for a stream: `display_stream(source, view=widget)`.

    Each new stream replaces the one before. Keyword arguments, such as `layout`, go to ipywidgets.
    """

    _esm = (
        f"const COPY_BUTTON = {json.dumps(chrome.copy_code_button())};{assets.script('widget.js')}"
    )
    _css = assets.style_sheet()
    # Frames travel as messages. A front end that joins late reads this, made on demand.
    _page = traitlets.Any().tag(sync=True, to_json=lambda _, widget: widget._snapshot())

    def __init__(self, **kwargs: Any) -> None:
        self._guard = RLock()
        self._blocks: Sequence[Block] = ()
        self._state: dict[str, Any] = {}
        self._serial = 0
        self._bound: WidgetView | None = None
        super().__init__(**kwargs)
        self.on_msg(self._receive)

    def __repr__(self) -> str:
        return "StreamWidget()"

    def _snapshot(self) -> dict[str, Any]:
        with self._guard:
            return {"serial": self._serial, "nodes": to_nodes(self._blocks), "state": self._state}

    def _bind(self, view: WidgetView) -> None:
        with self._guard:
            earlier, self._bound = self._bound, view
            if self._blocks:
                self._blocks, self._state = (), {}
                self._serial += 1
                self.send_state("_page")
        if earlier and earlier.stop:
            earlier.stop()

    def _show(self, view: WidgetView, blocks: Sequence[Block], state: dict[str, Any]) -> int:
        with self._guard:
            if view is not self._bound:
                return 0
            patches = diff(self._blocks, blocks)
            if not patches and state == self._state:
                return 0
            self._serial += 1
            message = [self._serial, patches, *([state] if state != self._state else [])]
            self._blocks, self._state = blocks, state
            if view.is_live:
                self.send(message)
            else:
                self.send_state("_page")
            return len(str(message))

    def _receive(self, _widget: object, request: object, _buffers: object) -> None:
        if request == "page":
            with self._guard:
                self.send_state("_page")
        elif request == "stop" and self._bound and self._bound.stop:
            self._bound.stop()


class WidgetView(View):
    """Binds one stream to a widget that the user has placed."""

    is_visible = True

    def __init__(self, widget: StreamWidget, options: Options) -> None:
        # A tool that runs a notebook keeps a widget's state, but not its messages.
        self.is_live = not is_unattended()
        self.stop: Callable[[], None] | None = None
        self._widget = widget
        self._options = options
        self._page = Layout(options)
        self._is_bound = False

    def offer_stop(self, stop: Callable[[], None]) -> None:
        # Such a stream may outlive its cell, and a Voilà page is watched by then.
        self.stop, self.is_live = stop, True

    def draw(self, frame: Frame) -> int:
        state = {"busy": True, "canStop": self.stop is not None}
        return self._show(self._page.running(frame), state)

    def finish(self, frame: Frame) -> None:
        self.stop = None
        state = {"announcement": chrome.announcement(frame.status)}
        self._show(self._page.finished(frame), state)

    def _show(self, blocks: Sequence[Block], state: dict[str, Any]) -> int:
        if not self._is_bound:
            self._is_bound = True
            self._widget._bind(self)
        return self._widget._show(self, blocks, state)


class PassingWidgetView(WidgetView):
    """Makes a widget for one stream, and leaves static HTML in its place."""

    def __init__(self, options: Options) -> None:
        super().__init__(StreamWidget(), options)
        self._cell = Cell()
        self._display_id = self._cell.add(widget_bundle(self._widget))

    def finish(self, frame: Frame) -> None:
        self.stop = None
        try:
            self._cell.update(self._display_id, static.bundle(frame, self._options, announce=True))
        finally:
            close_widgets([self._widget])


def widget_bundle(widget: Widget) -> dict[str, Any]:
    view = {"version_major": 2, "version_minor": 0, "model_id": widget.model_id}
    return {"application/vnd.jupyter.widget-view+json": view, "text/plain": "Streaming…"}


def close_widgets(widgets: Sequence[Widget]) -> None:
    """Close widgets with their layouts and styles, each of which has a comm of its own."""
    for widget in widgets:
        for helper in (getattr(widget, "layout", None), getattr(widget, "style", None)):
            if helper is not None:
                helper.close()
        widget.close()
