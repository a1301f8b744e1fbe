"""The widget, which patches the page in place instead of replacing it."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from threading import RLock
from typing import Any

import anywidget
import traitlets
from ipywidgets import Widget

from ipystream.hosts.jupyter import is_unattended
from ipystream.model.blocks import Block
from ipystream.model.frame import Frame
from ipystream.model.options import Options
from ipystream.page import assets, static
from ipystream.views.pages import PatchedView, RemotePage, State, module, without_text
from ipystream.views.publish import Cell

_QUICKEST_RELOAD_SECONDS = 1.0
_MOST_KEPT_OPEN = 20
_LOADING_SECONDS = 5.0
_LARGEST_EARLY_PAGE = 5_000

# The widgets of each output that was replaced, until the browser says that it has seen that.
_kept_open: deque[Sequence[Widget]] = deque()


class StreamWidget(anywidget.AnyWidget):
    """A widget that shows streams inside an ipywidgets layout.

        answer = StreamWidget()
        display(ipywidgets.VBox([button, answer]))
        display_stream(source, view=answer)

    Each new stream replaces the one before it.

    kwargs  the usual arguments of a widget. With `layout={"height": "300px"}`, it scrolls
    """

    _esm = module("widget")
    _css = assets.style_sheet()
    # Frames travel as messages. A front end that joins late reads this, made on demand.
    _page = traitlets.Any().tag(sync=True, to_json=lambda _, widget: widget._snapshot())
    # True only in the state that opens the comm, and not in the one that a reloaded page asks for.
    _is_first = traitlets.Any().tag(sync=True, to_json=lambda _, widget: widget.comm is None)

    def __init__(self, **kwargs: Any) -> None:
        self._guard = RLock()
        self._remote = RemotePage()
        self._bound: WidgetView | None = None
        self._made_at = time.monotonic()
        self._is_loaded = False
        super().__init__(**kwargs)
        self.on_msg(self._receive)

    def __repr__(self) -> str:
        return "StreamWidget()"

    def _snapshot(self) -> dict[str, Any]:
        with self._guard:
            return self._remote.snapshot()

    def _bind(self, view: WidgetView) -> None:
        with self._guard:
            earlier, self._bound = self._bound, view
            if self._remote.blocks:
                self._remote = RemotePage(self._remote.serial + 1)
                self.send_state("_page")
        if earlier and earlier.stop:
            earlier.stop()

    def _show(self, view: WidgetView, blocks: Sequence[Block], state: State) -> int:
        with self._guard:
            message = self._remote.change(blocks, state) if view is self._bound else None
            if message is None:
                return 0
            if view.is_live:
                self.send(message)
            if not view.is_live or self._may_miss_messages():
                self.send_state("_page")
            return len(str(message))

    def _may_miss_messages(self) -> bool:
        """A script that is still loading misses messages, and a busy kernel may not hear it ask."""
        is_loading = not self._is_loaded and time.monotonic() - self._made_at < _LOADING_SECONDS
        return is_loading and sum(each.size for each in self._remote.blocks) < _LARGEST_EARLY_PAGE

    def _say_replaced(self) -> None:
        with self._guard:
            remote = self._remote
            if message := remote.change(remote.blocks, {**remote.state, "isReplaced": True}):
                self.send(message)

    def _receive(self, _widget: object, request: object, _buffers: object) -> None:
        if request == "loaded":
            self._is_loaded = True
        elif request == "page":
            with self._guard:
                self.send_state("_page")
        elif request == "stop" and self._bound and self._bound.stop:
            self._bound.stop()
        elif request == "close":
            for widgets in [each for each in list(_kept_open) if self in each]:
                with suppress(ValueError):  # another thread was first
                    _kept_open.remove(widgets)
                _close(widgets)


class WidgetView(PatchedView):
    """Binds one stream to a widget that the user has placed."""

    def __init__(self, widget: StreamWidget, options: Options) -> None:
        super().__init__(options)
        # A tool that runs a notebook keeps a widget's state, but not its messages.
        self.is_live = not is_unattended()
        self._widget = widget
        self._is_bound = False

    def _show(self, blocks: Sequence[Block], state: State) -> int:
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
        try:
            super().finish(without_text(frame))
            self._cell.update(self._display_id, static.bundle(frame, self._options, announce=True))
        finally:
            close_widgets([self._widget])


def widget_bundle(widget: Widget) -> dict[str, Any]:
    view = {"version_major": 2, "version_minor": 0, "model_id": widget.model_id}
    return {"application/vnd.jupyter.widget-view+json": view, "text/plain": "Streaming…"}


def close_widgets(widgets: Sequence[Widget]) -> None:
    """Close the widgets of an output that static HTML has just replaced.

    A page that was reloaded meanwhile has missed that, and would be left with nothing. So if there
    was time for a reload, they stay until the page that first showed them says that it is there.
    """
    streams = [widget for widget in widgets if isinstance(widget, StreamWidget)]
    if all(time.monotonic() - each._made_at < _QUICKEST_RELOAD_SECONDS for each in streams):
        _close(widgets)
        return
    _kept_open.append(widgets)
    streams[-1]._say_replaced()
    if len(_kept_open) > _MOST_KEPT_OPEN:
        _close(_kept_open.popleft())


def _close(widgets: Sequence[Widget]) -> None:
    """A widget's layout and style each have a comm of their own."""
    for widget in widgets:
        for helper in (getattr(widget, "layout", None), getattr(widget, "style", None)):
            if helper is not None:
                helper.close()
        widget.close()
