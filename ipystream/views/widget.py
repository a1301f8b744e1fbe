"""All that needs ipywidgets, which is slow to import: `StreamWidget` and its views, and helpers."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import count
from threading import RLock
from typing import Any
from uuid import uuid4

import anywidget
import traitlets
from ipywidgets import Output, Widget

from ipystream.hosts import cell_outputs
from ipystream.hosts.base import Bundle
from ipystream.hosts.jupyter import is_unattended
from ipystream.model.blocks import Block
from ipystream.model.frame import Frame
from ipystream.model.options import Options
from ipystream.page import assets, static
from ipystream.views.patches import PatchedView, State, front_end

_WIDGET_VIEW = "application/vnd.jupyter.widget-view+json"
_QUICKEST_RELOAD_SECONDS = 1.0
_MOST_KEPT_OPEN = 20
_LOADING_SECONDS = 5.0
_LARGEST_EARLY_PAGE = 5_000

# Widgets that static HTML has replaced, until the browser says that it has seen that.
_kept_open: deque[StreamWidget] = deque()
_slot_numbers = count()


class StreamWidget(anywidget.AnyWidget):
    """A widget that shows streams inside an ipywidgets layout.

        answer = StreamWidget()
        display(ipywidgets.VBox([button, answer]))
        display_stream(source, view=answer)

    Each new stream replaces the one before it.

    kwargs  the usual arguments of a widget. With `layout={"height": "300px"}`, it scrolls
    """

    _esm = front_end("widget")
    _css = assets.style_sheet()
    # Frames travel as messages. A front end that joins late reads this, made on demand.
    _page = traitlets.Any().tag(sync=True, to_json=lambda _, widget: widget._snapshot())
    # True only in the state that opens the comm, and not in the one that a reloaded page asks for.
    _is_first = traitlets.Any().tag(sync=True, to_json=lambda _, widget: widget.comm is None)

    def __init__(self, **kwargs: Any) -> None:
        self._lock = RLock()
        self._view: WidgetView | None = None
        self._made_at = time.monotonic()
        self._is_loaded = False
        super().__init__(**kwargs)
        self.on_msg(self._receive)

    def __repr__(self) -> str:
        return "StreamWidget()"

    def _snapshot(self) -> dict[str, Any]:
        return self._view.snapshot() if self._view else {"serial": 0, "nodes": [], "state": {}}

    def _receive(self, _widget: object, request: object, _buffers: object) -> None:
        if request == "loaded":
            self._is_loaded = True
        elif request == "page":
            with self._lock:
                self.send_state("_page")
        elif request == "stop" and self._view and self._view.stop:
            self._view.stop()
        elif request == "close":
            with suppress(ValueError):  # it is not ours to close, or another thread was first
                _kept_open.remove(self)
                close_widget(self)


class WidgetView(PatchedView):
    """Shows one stream in a widget that the user has placed, until the next stream takes it."""

    def __init__(self, widget: StreamWidget, options: Options) -> None:
        super().__init__(options)
        # A tool that runs a notebook keeps a widget's state, but not its messages.
        self.is_live = not is_unattended()
        self._widget = widget
        self._lock = widget._lock

    def draw(self, frame: Frame) -> int:
        state = {"busy": True, "canStop": self.stop is not None}
        return self._show(self._layout.running(frame), state)

    def finish(self, frame: Frame) -> None:
        self._show(*self._ending(frame, is_replaced=False))

    def _show(self, blocks: Sequence[Block], state: State) -> int:
        if not self._serial:
            self._take_widget()
        with self._lock:
            message = self._change(blocks, state) if self._widget._view is self else None
            if message is None:
                return 0
            if self.is_live:
                self._widget.send(message)
            if not self.is_live or self._may_miss_messages():
                self._widget.send_state("_page")
            return len(str(message))

    def _take_widget(self) -> None:
        with self._lock:
            earlier, self._widget._view = self._widget._view, self
            if earlier:
                self._serial = earlier._serial + 1
                self._widget.send_state("_page")
        if earlier and earlier.stop:
            earlier.stop()

    def _may_miss_messages(self) -> bool:
        """A script that is still loading misses messages, and a busy kernel may not hear it ask."""
        age = time.monotonic() - self._widget._made_at
        is_loading = not self._widget._is_loaded and age < _LOADING_SECONDS
        return is_loading and sum(each.size for each in self._blocks) < _LARGEST_EARLY_PAGE


class TemporaryWidgetView(WidgetView):
    """`view="widget"` outside JupyterLab: a widget for one stream, which static HTML replaces."""

    def __init__(self, options: Options) -> None:
        super().__init__(StreamWidget(), options)
        self._cell = cell_outputs()
        self._display_id = self._cell.add(widget_bundle(self._widget))

    def finish(self, frame: Frame) -> None:
        try:
            self._show(*self._ending(frame, is_replaced=True))
            self._cell.update(self._display_id, static.bundle(frame, self._options, announce=True))
        finally:
            self._close()

    def _close(self) -> None:
        """Close the widget, unless the browser has had time to reload the page.

        A reloaded page misses the static HTML, and has only the widget. So the widget then stays
        open until the page that first showed it confirms that it was replaced.
        """
        if time.monotonic() - self._widget._made_at < _QUICKEST_RELOAD_SECONDS:
            close_widget(self._widget)
            return
        _kept_open.append(self._widget)
        self._show(self._blocks, {**self._state, "isReplaced": True})
        if len(_kept_open) > _MOST_KEPT_OPEN:
            close_widget(_kept_open.popleft())


class StopLink(anywidget.AnyWidget):
    """Brings the clicks on one stream's Stop button to the kernel. It is never displayed."""

    _esm = assets.read("scripts/stop.js")
    key = traitlets.Unicode().tag(sync=True)

    def __init__(self, key: str, receive: Callable[[object], None]) -> None:
        super().__init__(key=key)
        self.on_msg(lambda _widget, request, _buffers: receive(request))


class CapturedOutputs:
    """The outputs of one stream inside `with ipywidgets.Output()`, which ignores every update.

    So each is an `Output` of our own, whose content the kernel can set at any time.
    """

    def __init__(self, capturing: Sequence[Output]) -> None:
        self._capturing = capturing
        self._cell = cell_outputs()
        self._slots: dict[str, Output] = {}

    def add(self, bundle: Bundle) -> str:
        display_id = f"ips-{next(_slot_numbers):012}-{uuid4().hex}"  # later ones sort later
        slot = self._slots[display_id] = Output(model_id=display_id, _dom_classes=["ips-slot"])
        self.update(display_id, bundle)
        self._cell.add(widget_bundle(slot))
        return display_id

    def update(self, display_id: str, bundle: Bundle) -> None:
        output = {"output_type": "display_data", "data": dict(bundle), "metadata": {}}
        self._slots[display_id].outputs = (output,)

    def leave_only(self, display_id: str) -> None:
        """Store that output in the user's widget, in place of ours, and close ours.

        What that widget has captured is known only when the browser's report of it arrives. A busy
        kernel gets those late, so one that still names our widgets may follow a correction.
        """
        stored = {key: slot.outputs * (key == display_id) for key, slot in self._slots.items()}

        def correct(change: dict[str, Any]) -> None:
            widget, outputs = change["owner"], change["owner"].outputs
            keys = [o.get("data", {}).get(_WIDGET_VIEW, {}).get("model_id", "") for o in outputs]
            is_past = not self._slots or any(k.startswith("ips-") and k > display_id for k in keys)
            if stored.keys() & keys:
                pieces = (stored.get(k, [o]) for k, o in zip(keys, outputs, strict=True))
                widget.outputs = tuple(output for piece in pieces for output in piece)
            elif is_past and stored[display_id][0] not in outputs:  # the widget was cleared
                widget.unobserve(correct, "outputs")
            else:
                return
            while self._slots:
                close_widget(self._slots.popitem()[1])

        for widget in self._capturing:
            widget.observe(correct, "outputs")
            correct({"owner": widget})


def widget_bundle(widget: Widget) -> dict[str, Any]:
    view = {"version_major": 2, "version_minor": 0, "model_id": widget.model_id}
    return {_WIDGET_VIEW: view, "text/plain": "Streaming…"}


def close_widget(widget: Any) -> None:
    """Close a widget and its layout, which has a comm of its own."""
    widget.layout.close()
    widget.close()
