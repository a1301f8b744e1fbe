"""Views show frames. This module picks one for the place where the code runs."""

from __future__ import annotations

import os
import sys
from typing import TYPE_CHECKING, Literal, get_args

from ipystream.hosts.jupyter import current_shell, in_notebook, is_unattended
from ipystream.model.options import Options, one_of
from ipystream.views.base import View

if TYPE_CHECKING:
    from ipystream.views.widget import StreamWidget

ViewName = Literal["auto", "output", "widget", "terminal", "final", "none"]


def resolve_view(view: object, *, in_notebooks: str = "output") -> str:
    """Return the name of the view to use, with "auto" decided."""
    name = asked = one_of("view", view, get_args(ViewName))
    if name == "auto":
        default = os.environ.get("IPYSTREAM_VIEW", "").strip() or "auto"
        name = one_of("IPYSTREAM_VIEW", default, get_args(ViewName))
    if name == "auto":
        name = in_notebooks if in_notebook() else "terminal"
    if name in ("output", "widget", "final") and not in_notebook():
        # Any shell can take outputs that were asked for by name.
        return name if asked in ("output", "final") and current_shell() else "terminal"
    if name in ("output", "widget") and asked != "output" and is_unattended():
        return "final"
    return name


def create_view(view: ViewName | StreamWidget, options: Options) -> View:
    """Return a view for one stream. It shows nothing until it is drawn."""
    widgets = sys.modules.get("ipystream.views.widget")
    if widgets and isinstance(view, widgets.StreamWidget):
        bound: View = widgets.WidgetView(view, options)
        return bound
    match resolve_view(view):
        case "output":
            from ipystream.views.output import OutputView

            return OutputView(options)
        case "widget":
            from ipystream.views.widget import PassingWidgetView

            return PassingWidgetView(options)
        case "final":
            from ipystream.views.final import FinalView

            return FinalView(options)
        case "terminal":
            return terminal_view(options)
    return View()


def terminal_view(options: Options) -> View:
    """Return a live view where there is a terminal and rich, and else a plain one."""
    from importlib.util import find_spec

    # While another stream is live, stdout is rich's proxy, which may deny being a terminal.
    real = getattr(sys.stdout, "rich_proxied_file", sys.stdout)
    is_terminal = getattr(real, "isatty", bool)() and os.environ.get("TERM") != "dumb"
    if is_terminal and find_spec("rich"):
        from ipystream.views.terminal import TerminalView

        return TerminalView(sys.stdout, options)
    from ipystream.views.plain import PlainView

    return PlainView(sys.stdout, sys.stderr)
