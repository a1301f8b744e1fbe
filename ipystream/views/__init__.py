"""What every view does, and which one suits the place where the code runs."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Literal, get_args

from ipystream.hosts import current_host
from ipystream.hosts.jupyter import capturing_widgets, is_from_jupyterlab
from ipystream.model.frame import Frame
from ipystream.model.options import Options, one_of

if TYPE_CHECKING:
    from ipystream.views.widget import StreamWidget

ViewName = Literal["auto", "output", "widget", "terminal", "final", "none"]


class View:
    """Shows one stream. This base shows nothing, and is `view="none"`."""

    is_live = False
    """Whether it is given frames while the stream runs, and not only the ending."""
    is_visible = False
    is_patched = False
    """Whether only changes are sent, so that a page may be large and its folds stay as they are."""
    frame_seconds = 0.0
    """If not zero, frames come no more often than this, and the first one waits as long."""
    needs_ending = True
    """If not, `finish` is not called, which saves drawing a last frame."""
    next_frame_in: float | None = None
    """Set by `draw`: the seconds after which it wants another frame, even if nothing arrives."""

    def offer_stop(self, stop: Callable[[], None]) -> None:
        """Take the function that stops the stream, so that the view can show a Stop button."""

    def draw(self, frame: Frame) -> int:
        """Show a frame of a running stream, and return the size of what was sent."""
        return 0

    def finish(self, frame: Frame) -> None:
        """Show the ending, and let go of whatever was held for the stream."""


def resolve_view(view: object) -> str:
    """Return the name of the view to use: the one asked for, if the host can show it."""
    name = asked = one_of("view", view, get_args(ViewName))
    if name == "auto":
        default = os.environ.get("IPYSTREAM_VIEW", "").strip() or "auto"
        name = one_of("IPYSTREAM_VIEW", default, get_args(ViewName))
    if name == "auto":
        name = "widget" if _can_run_scripts() else "output"
    elif name == "output" and capturing_widgets():  # which would ignore its updates
        name = "widget"
    host = current_host()
    if name in (*host.views(), "terminal", "none"):
        return name
    # Outputs that were asked for by name go to any host that has them.
    return name if asked in ("output", "final") and host.outputs() else host.views()[0]


def view_maker(view: ViewName | StreamWidget, options: Options) -> Callable[[], View]:
    """Check a `view=` now, and return the function that takes the view when the stream starts."""
    widgets = sys.modules.get("ipystream.views.widget")
    if widgets and isinstance(view, widgets.StreamWidget):
        return partial(widgets.WidgetView, view, options)
    resolve_view(view)
    return partial(create_view, view, options)


def create_view(view: object, options: Options) -> View:
    """Return the view of that name, for one stream."""
    name = resolve_view(view)
    if name == "terminal":
        return terminal_view(options)
    if name == "none":
        return View()
    if name == "widget" and _can_run_scripts():
        from ipystream.views.in_place import InPlaceView

        return InPlaceView(options)
    if name == "widget":
        from ipystream.views.widget import TemporaryWidgetView

        return TemporaryWidgetView(options)
    from ipystream.views import output

    live = {
        "output": output.OutputView,
        "cell": output.WholePageView,
        "uncertain": output.WholeAtEndView,
    }
    return output.FinalView(options) if name == "final" else live[current_host().updates()](options)


def terminal_view(options: Options) -> View:
    """Return a live view where there is a terminal and rich, and else a plain one."""
    from importlib.util import find_spec

    if current_host().can_redraw_text() and find_spec("rich"):
        from ipystream.views.terminal import TerminalView

        return TerminalView(sys.stdout, options)
    from ipystream.views.plain import PlainView

    return PlainView(sys.stdout, sys.stderr)


def _can_run_scripts() -> bool:
    """JupyterLite is left out, as it has no thread to send a silent stream's heartbeat."""
    return sys.platform != "emscripten" and (is_from_jupyterlab() or bool(capturing_widgets()))
