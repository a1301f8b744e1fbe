"""The view in JupyterLab and Notebook 7: ordinary outputs, which a script changes in place.

It never waits for the browser, whose answer could not pass a cell that runs or is queued.

- The stream's own output holds a copy of the page as static HTML. That is what a save in mid-stream
  keeps, and what shows if the script doesn't run. The finished answer replaces it.
- A hidden output, the carrier, is updated with each patch. `in_place.js` reads those, and shows
  the live page in front of the copy.
"""

from __future__ import annotations

import json
import zlib
from base64 import b64encode
from collections.abc import Sequence
from functools import cache
from threading import RLock
from time import monotonic
from typing import TYPE_CHECKING, Any, ClassVar
from uuid import uuid4

from ipystream.hosts import cell_outputs, jupyter
from ipystream.model.blocks import Block
from ipystream.model.frame import Frame, Note
from ipystream.model.options import Options
from ipystream.model.patterns import pattern
from ipystream.page import assets, chrome, static
from ipystream.views.output import BLANK, Output
from ipystream.views.patches import PatchedView, State, front_end
from ipystream.views.window import without_images

if TYPE_CHECKING:
    from ipystream.views.widget import CapturedOutputs, StopLink

# The copy is renewed when it is both this old and this far behind, so that bytes stay linear.
_FIRST_COPY_SECONDS, _COPY_SECONDS = 0.5, 3.0
_COPY_SHARE = 0.1
# The copy is seldom seen, and the colours of code or JSON would be half of its bytes.
_SYNTAX_COLOUR = pattern(r'<span class="ips-[a-z]">([^<]*)</span>')
# A silent stream sends heartbeats, ever less often, so that the script knows it is still running.
_QUICKEST_HEARTBEAT_SECONDS, _SLOWEST_HEARTBEAT_SECONDS = 1.0, 30.0
# Importing ipywidgets for the Stop button must not delay the first words.
_STOP_LINK_SECONDS = 0.5
_UNFINISHED = Note(
    "Unfinished. If this answer has stopped growing, this output can no longer be updated. To get"
    " the rest, display its result, such as ipystream.last_result(), or run the cell again.",
    level="warning",
)


class _Carrier(Output):
    """The hidden output. The streams of a cell share one, as JupyterLab hides outputs past 50."""

    lock = RLock()
    shared: ClassVar[dict[object, _Carrier]] = {}  # that of the newest cell, by its request
    streams = 0

    def leave(self) -> None:
        with self.lock:
            self.streams -= 1
            if not self.streams:
                self.send(BLANK)


def _forget_cleared_carrier(message: dict[str, Any]) -> dict[str, Any]:
    if message["msg_type"] == "clear_output":
        _Carrier.shared = {}
    return message


class InPlaceView(PatchedView):
    def __init__(self, options: Options) -> None:
        super().__init__(options)
        self._key = uuid4().hex[:12]
        self._request = jupyter.request_id()
        self._captured: CapturedOutputs | None = None
        if capturing := jupyter.capturing_widgets():
            from ipystream.views import widget

            self._captured = widget.CapturedOutputs(capturing)
        self._outputs = self._captured or cell_outputs()
        self._carrier = _Carrier(self._outputs)
        self._display_id = ""
        self._link: StopLink | None = None
        self._is_link_working = False
        self._started = self._changed_at = monotonic()
        self._copy_due = self._started + _FIRST_COPY_SECONDS
        self._copied_characters = self._patched_since_copy = 0

    def draw(self, frame: Frame) -> int:
        with self._lock:
            now, blocks = monotonic(), self._layout.running(frame)
            state = {"busy": True, "canStop": self._is_link_working}
            if not self._display_id:
                self._begin(blocks, state)
            sent = self._send(blocks, state)
            if now >= self._copy_due and self._is_copy_behind(frame):
                self._copy_due = now + _COPY_SECONDS
                sent += self._renew_copy(frame)
            if self.stop and not self._link and now >= self._started + _STOP_LINK_SECONDS:
                from ipystream.views.widget import StopLink

                self._link = StopLink(self._key, self._receive)
            return sent

    def finish(self, frame: Frame) -> None:
        bundle = static.bundle(frame, self._options, announce=True)
        with self._lock:
            if self._display_id:
                # The script carries open folds over to the static HTML, so both must have the same.
                self._send(*self._ending(frame, is_replaced=True))
                self._carrier.leave()
                self._outputs.update(self._display_id, bundle)
            else:
                self._display_id = self._outputs.add(bundle)
            if self._captured:
                self._captured.leave_only(self._display_id)
            if self._link:
                from ipystream.views.widget import close_widget

                close_widget(self._link)

    def _begin(self, blocks: Sequence[Block], state: State) -> None:
        self._change(blocks, state)
        can_share = not self._captured and not jupyter.has_collaboration()
        with _Carrier.lock:
            if can_share and jupyter.watch_displays(_forget_cleared_carrier):
                self._carrier = _Carrier.shared.get(self._request, self._carrier)
                _Carrier.shared = {self._request: self._carrier}
            self._carrier.streams += 1
            is_first = not self._carrier.display_id
            self._display_id = self._outputs.add(self._copy(with_script=is_first))
            if is_first:
                self._carrier.send("")

    def _send(self, blocks: Sequence[Block], state: State) -> int:
        """Send what has changed, or else a heartbeat, with the time by which more will follow."""
        now = monotonic()
        if message := self._change(blocks, state):
            self._changed_at = now
        wait = max((now - self._changed_at) / 2, _QUICKEST_HEARTBEAT_SECONDS)
        self.next_frame_in = min(wait, _SLOWEST_HEARTBEAT_SECONDS)
        text = _as_json(message)
        self._patched_since_copy += len(text) if message else 0
        values = f'key="{self._key}" next="{self.next_frame_in:.0f}" data="{_packed(text)}"'
        self._carrier.send(f"<ips-patch {values}></ips-patch>")
        return len(values)

    def _is_copy_behind(self, frame: Frame) -> bool:
        characters = frame.metrics.characters
        if characters - self._copied_characters > _COPY_SHARE * characters:
            return True
        return self._patched_since_copy > _COPY_SHARE * sum(each.size for each in self._blocks)

    def _renew_copy(self, frame: Frame) -> int:
        self._copied_characters, self._patched_since_copy = frame.metrics.characters, 0
        # A widget may be drawn too late to have seen the first copy.
        bundle = self._copy(with_script=bool(self._captured))
        self._outputs.update(self._display_id, bundle)
        if jupyter.has_collaboration():
            # In the other tabs, JupyterLab 4.7 moves an updated output to the end of its cell,
            # where the next patch would replace it. A second update pushes it back.
            self._outputs.update(self._display_id, bundle)
            self._send(self._blocks, self._state)
        return len(bundle["text/html"])

    def _copy(self, *, with_script: bool) -> dict[str, str]:
        """Return the static copy. Unless it has large images, it also holds a `snapshot`."""
        blocks = without_images(self._blocks)
        page = _packed(_as_json(self.snapshot())) if blocks == list(self._blocks) else ""
        html = _SYNTAX_COLOUR.sub(r"\1", static.html_of(blocks, with_buttons=False))
        html = chrome.root(html + chrome.notes([_UNFINISHED]), busy=True, styled=True)
        values = f'key="{self._key}" serial="{self._serial}" data="{page}"'
        html = f"<div><ips-copy {values}></ips-copy>{html}</div>{_script() * with_script}"
        return {"text/html": html, "text/plain": f"[{_UNFINISHED.label}]"}

    def _receive(self, request: object) -> None:
        """Stop is shown only once a message from the browser has come through."""
        if request == "stop" and (stop := self.stop):
            stop()
        elif request == "ready":
            with self._lock:
                self._is_link_working = True
                if self.stop:
                    self._send(self._blocks, {"busy": True, "canStop": True})


@cache
def _script() -> str:
    styles = _packed(_as_json(assets.style_sheet()))
    source = f'const STYLES = "{styles}";\n{front_end("in_place")}'
    return f'<script>if (!customElements.get("ips-copy")) {{\n{source}}}</script>'


def _as_json(value: object) -> str:
    return json.dumps(value, separators=(",", ":"))


def _packed(text: str) -> str:
    """Markup is repetitive, and would grow further if it were escaped for an attribute."""
    return b64encode(zlib.compress(text.encode())).decode()
