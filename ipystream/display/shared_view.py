"""Shows the streams of a batch in one view, so that together they cost one stream's frames."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from threading import RLock

from ipystream.display.live import FRAME_SECONDS
from ipystream.display.outcomes import Outcome
from ipystream.display.scheduler import SCHEDULER, frame_cost
from ipystream.model.frame import Frame, Note
from ipystream.model.options import Options
from ipystream.page.comparison import BatchPage
from ipystream.pipeline.controls import printable
from ipystream.views import View, create_view, resolve_view, terminal_view

# Rows of a long page come and go too fast to be read at the usual rate.
_LONG_PAGE_SECONDS = 0.25
# A long run slows down to a frame a second over this time, to bound what it sends.
_SLOWING_SECONDS = 30


class SharedView:
    """Draws a `BatchPage`. It shows nothing, and takes no view, until `start`."""

    runs_user_code = False

    def __init__(self, view: str, options: Options) -> None:
        self._asked = view
        self._name = resolve_view(view)
        self._options = options
        self._page = BatchPage((), options)
        self._view = View()
        self._lock = RLock()
        self._began = self._next_frame = 0.0
        self._awaits_frame = False
        self._failure: Exception | None = None
        self.is_visible = self._name != "none"

    def start(self, page: BatchPage) -> None:
        self._page, self._began = page, SCHEDULER.clock.now()
        if self._name not in ("none", "terminal"):
            self._view = create_view(self._asked, page.options)
        if self._view.is_live:
            SCHEDULER.add(self)
            self.draw()
            SCHEDULER.set_alarm()

    def view_of(self, outcome: Outcome) -> View:
        """Return the view for one of the streams."""
        if not self._view.is_live:
            return View()
        view = _MemberView(partial(self._show_running, outcome))
        view.frame_seconds = _LONG_PAGE_SECONDS if self._page.is_long else 0
        return view

    def update(self, outcome: Outcome) -> None:
        """Show that an outcome has a new state."""
        if not self.is_visible:
            return
        # Drawing may call a user's validator, so the stream's own worker does it, and not the page.
        is_drawn = self._view.is_live and outcome.has_ended and self._page.has_room(outcome)
        frame = outcome.frame() if is_drawn and outcome.attempts else None
        with self._lock:
            self._page.update(outcome, frame)
            self._request_frame()

    def offer_stop(self, stop: Callable[[], None]) -> None:
        with self._lock:
            self._view.offer_stop(stop)
            self._request_frame()

    def draw(self) -> float:
        """Draw a frame, and return its cost. The scheduler calls this, on any thread."""
        with self._lock:
            view, started = self._view, SCHEDULER.clock.now()
            if not view.is_live:
                return 0
            self._awaits_frame = False
            try:
                frame = self._page.frame(finished=False, is_resent=not view.is_patched)
                cost = frame_cost(view.draw(frame), SCHEDULER.clock.now() - started)
            except Exception as error:  # the streams go on, and `finish` raises it
                self._failure, cost = error, 0
            pause = FRAME_SECONDS
            if self._page.is_long:
                pause = max(_LONG_PAGE_SECONDS, min((started - self._began) / _SLOWING_SECONDS, 1))
            self._next_frame = started + max(pause, cost)
            if view.next_frame_in is not None:
                SCHEDULER.request(self, max(self._next_frame, started + view.next_frame_in))
            return cost

    def finish(self, outcomes: Sequence[Outcome], notes: Sequence[Note]) -> None:
        """Show the ending, once every stream has ended."""
        self._page.notes = notes
        SCHEDULER.remove(self)
        with self._lock:
            view, self._view = self._view, View()
        if self._name == "terminal":
            self._print(outcomes)
        elif view.is_visible:
            view.finish(self._page.frame(finished=True))
        if self._failure:
            raise self._failure

    def _print(self, outcomes: Sequence[Outcome]) -> None:
        """A terminal is too narrow for columns, so a few answers follow one another."""
        if self._page.is_long or any(each.score is not None for each in outcomes):
            text = self._page.frame(finished=True).read_text()
            print(printable(text), " · ".join(self._page.progress_words()), sep="\n")
            return
        for outcome in outcomes:
            print(f"== {printable(outcome.name)} ==")
            terminal_view(self._options).finish(outcome.frame())

    def _show_running(self, outcome: Outcome, frame: Frame) -> None:
        fields = None
        with suppress(ValueError):  # there is no JSON yet
            if self._options.schema is not None and isinstance(value := outcome.result.json, dict):
                fields = value
        with self._lock:
            self._page.update(outcome, frame, fields)
            self._request_frame()

    def _request_frame(self) -> None:
        if self._view.is_live and not self._awaits_frame:
            self._awaits_frame = True
            SCHEDULER.request(self, max(self._next_frame, SCHEDULER.clock.now()))
            SCHEDULER.set_alarm()


class _MemberView(View):
    """The view of one stream in a batch, which hands its frames to the shared page."""

    is_live = True
    needs_ending = False

    def __init__(self, show: Callable[[Frame], None]) -> None:
        self._show = show

    def draw(self, frame: Frame) -> int:
        if frame.parts:
            self._show(frame)
        return 0
