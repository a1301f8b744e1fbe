"""Shows the streams of a comparison in one view, so that together they cost one stream's frames."""

from __future__ import annotations

import sys
from collections.abc import Callable, Hashable, Sequence
from threading import RLock

from ipystream.display.live import FRAME_SECONDS
from ipystream.display.scheduler import SCHEDULER, frame_cost
from ipystream.model.frame import Frame
from ipystream.model.options import Options
from ipystream.page.comparison import ComparisonPage, key_name
from ipystream.pipeline.controls import printable
from ipystream.views import ViewName, create_view, resolve_view, terminal_view
from ipystream.views.base import View

# Outputs are sent whole in every frame. This is shared among the columns.
_LARGEST_OUTPUT = 60_000


class SharedView:
    runs_user_code = False

    def __init__(
        self, page: ComparisonPage, keys: Sequence[Hashable], view: ViewName, options: Options
    ) -> None:
        self._asked: ViewName = "final" if str(view).strip().lower() == "output" else view
        self._name = resolve_view(self._asked)
        self._options = options
        self._page = page
        self._endings: dict[Hashable, Frame] = dict.fromkeys(keys, Frame())
        self._view = View()
        self._lock = RLock()
        self._next_frame = 0.0
        self._failure: Exception | None = None

    def view_of(self, key: Hashable) -> View:
        if self._name == "none":
            return View()
        return _EntryView(lambda frame: self._show(key, frame), self._name in ("output", "widget"))

    def start(self) -> None:
        if self._name not in ("none", "terminal"):
            self._view = create_view(self._asked, self._page.options)
        if self._view.is_live:
            SCHEDULER.add(self)
            self.draw()
            SCHEDULER.set_alarm()

    def offer_stop(self, stop: Callable[[], None]) -> None:
        self._view.offer_stop(stop)
        self._request_frame()

    def draw(self) -> float:
        """Draw a frame, and return its cost. The scheduler calls this, on any thread."""
        with self._lock:
            if not self._view.is_live:
                return 0
            started = SCHEDULER.clock.now()
            try:
                largest = None if self._view.is_patched else _LARGEST_OUTPUT // len(self._endings)
                frame = self._page.frame(finished=False, largest_answer=largest)
                cost = frame_cost(self._view.draw(frame), SCHEDULER.clock.now() - started)
            except Exception as error:  # the streams go on, and `finish` raises it
                self._failure, cost = error, 0
            self._next_frame = started + max(FRAME_SECONDS, cost)
            if self._view.next_frame_in is not None:
                SCHEDULER.request(self, self._next_frame + self._view.next_frame_in)
            return cost

    def finish(self) -> None:
        """Show the ending, once every stream has ended."""
        SCHEDULER.remove(self)
        with self._lock:
            view, self._view = self._view, View()
        if self._name == "terminal":  # too narrow for columns
            for key, frame in self._endings.items():
                print(f"== {printable(key_name(key))} ==", file=sys.stdout)
                terminal_view(self._options).finish(frame)
        elif view.is_visible:
            view.finish(self._page.frame(finished=True))
        if self._failure:
            raise self._failure

    def _show(self, key: Hashable, frame: Frame) -> None:
        with self._lock:
            self._endings[key] = frame
            if self._name != "terminal":
                self._page.show(key, frame)
        self._request_frame()

    def _request_frame(self) -> None:
        SCHEDULER.request(self, max(self._next_frame, SCHEDULER.clock.now()))
        SCHEDULER.set_alarm()


class _EntryView(View):
    is_visible = True

    def __init__(self, show: Callable[[Frame], None], is_live: bool) -> None:
        self._show = show
        self.is_live = is_live

    def draw(self, frame: Frame) -> int:
        self._show(frame)
        return 0

    def finish(self, frame: Frame) -> None:
        self._show(frame)
