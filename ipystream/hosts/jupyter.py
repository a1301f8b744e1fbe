"""A Jupyter kernel: JupyterLab, Notebook, Colab, VS Code, JupyterLite, nbconvert and the like."""

from __future__ import annotations

import os
import sys
import traceback
from collections.abc import Callable, Sequence
from functools import cache
from importlib.util import find_spec
from typing import Any
from uuid import uuid4

from ipystream.hosts.base import Bundle, Host, Outputs, Updates


class JupyterHost(Host):
    def is_current(self) -> bool:
        return in_notebook()

    def views(self) -> Sequence[str]:
        return ("final",) if is_unattended() else ("output", "widget", "final")

    def outputs(self) -> Outputs:
        return DisplayOutputs()

    def updates(self) -> Updates:
        # The classic Notebook does not name its cells, but its server names the kernel's session.
        is_notebook = is_from_cell() or "JPY_SESSION_NAME" in os.environ or is_shell("google.colab")
        return "output" if is_notebook or is_unattended() or not _is_execution() else "uncertain"


class DisplayOutputs:
    """IPython's `display` and its updates, sent to the cell that is running now."""

    def __init__(self) -> None:
        self._publisher = current_shell().display_pub
        self._parent = getattr(self._publisher, "parent_header", None)

    def add(self, bundle: Bundle) -> str:
        display_id = uuid4().hex
        self._publish(bundle, display_id, update=False)
        return display_id

    def update(self, display_id: str, bundle: Bundle) -> None:
        self._publish(bundle, display_id, update=True)

    def _publish(self, bundle: Bundle, display_id: str, *, update: bool) -> None:
        # ipykernel 6 would send a thread's output to whichever cell ran last.
        can_redirect = self._parent and hasattr(self._publisher, "register_hook")
        if can_redirect:
            self._publisher.register_hook(self._redirect)
        try:
            transient = {"display_id": display_id}
            self._publisher.publish(dict(bundle), {}, transient=transient, update=update)
        finally:
            if can_redirect:
                self._publisher.unregister_hook(self._redirect)

    def _redirect(self, message: dict[str, Any]) -> dict[str, Any]:
        return {**message, "parent_header": self._parent}


def current_shell() -> Any:
    """Return the running IPython shell or `None`, without importing IPython to find out."""
    ipython = sys.modules.get("IPython")
    return ipython.get_ipython() if ipython else None


def in_notebook() -> bool:
    return getattr(current_shell(), "kernel", None) is not None


def is_shell(package: str) -> bool:
    """Say whether the shell is the one that this package brings."""
    return type(current_shell()).__module__.startswith(f"{package}.")


def is_unattended() -> bool:
    """Say whether a tool such as nbval, nbconvert or papermill is running the cell.

    Nobody watches under `%%capture` either.
    """
    if type(getattr(current_shell(), "display_pub", None)).__name__ == "CapturingDisplayPublisher":
        return True
    return _is_execution() and _request().get("content", {}).get("allow_stdin") is False


def is_from_cell() -> bool:
    """Say whether the front end has named the notebook cell that is running."""
    return "cellId" in (_request().get("metadata") or ())


def is_from_jupyterlab() -> bool:
    """Say whether someone watches in JupyterLab or Notebook 7. Only they send `deletedCells`."""
    return "deletedCells" in (_request().get("metadata") or ()) and not is_unattended()


def capturing_widgets() -> list[Any]:
    """Return each `ipywidgets.Output` that now takes what is displayed in JupyterLab."""
    # A widget's callback does not say what its front end is, but the server names the session.
    is_callback = not _is_execution() and "JPY_SESSION_NAME" in os.environ
    module = sys.modules.get("ipywidgets.widgets.widget")
    if not module or not (is_callback or is_from_jupyterlab()):
        return []
    widgets = module._instances if hasattr(module, "_instances") else module.Widget.widgets
    kind, request = sys.modules["ipywidgets"].Output, request_id()
    return [w for w in list(widgets.values()) if isinstance(w, kind) and w.msg_id == request]


@cache
def has_collaboration() -> bool:
    """Say whether jupyter-collaboration is installed beside the kernel."""
    return find_spec("jupyter_server_ydoc") is not None


def watch_displays(hook: Callable[[dict[str, Any]], dict[str, Any]]) -> bool:
    """Pass this thread's display messages through `hook`. Return whether the kernel can."""
    publisher = current_shell().display_pub
    if not hasattr(publisher, "register_hook"):
        return False
    publisher.unregister_hook(hook)
    publisher.register_hook(hook)
    return True


def request_id() -> object:
    """Return a value that stands for the cell run, or the widget callback, now in progress."""
    message_id = _request().get("header", {}).get("msg_id")
    return message_id or getattr(current_shell(), "execution_count", None)


def is_showing_last_expression() -> bool:
    """Say whether IPython is displaying the value that a cell ends with."""
    from IPython.core.displayhook import CapturingDisplayHook, DisplayHook

    return is_called_from(DisplayHook.compute_format_data, CapturingDisplayHook.__call__)


def is_called_from(*functions: Callable[..., object]) -> bool:
    """Say whether one of the functions is running further up this thread's stack."""
    codes = [function.__code__ for function in functions]
    return any(frame.f_code in codes for frame, _ in traceback.walk_stack(None))


def _is_execution() -> bool:
    return bool(_request().get("header", {}).get("msg_type") == "execute_request")


def _request() -> dict[str, Any]:
    request = getattr(current_shell(), "parent_header", None)
    return request if isinstance(request, dict) else {}
