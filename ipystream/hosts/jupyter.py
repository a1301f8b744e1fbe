"""Finds out where output goes: a watched notebook, an unattended one, or no notebook."""

from __future__ import annotations

import sys
import traceback
from collections.abc import Callable
from typing import Any


def current_shell() -> Any:
    """Return the running IPython shell or `None`, without importing IPython to find out."""
    ipython = sys.modules.get("IPython")
    return ipython.get_ipython() if ipython else None


def in_notebook() -> bool:
    return getattr(current_shell(), "kernel", None) is not None


def is_unattended() -> bool:
    """Say whether a tool such as nbval, nbconvert or papermill is running the cell.

    Nobody watches under `%%capture` either.
    """
    if type(getattr(current_shell(), "display_pub", None)).__name__ == "CapturingDisplayPublisher":
        return True
    request = _request()
    is_cell = request.get("header", {}).get("msg_type") == "execute_request"
    return is_cell and request.get("content", {}).get("allow_stdin") is False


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


def _request() -> dict[str, Any]:
    request = getattr(current_shell(), "parent_header", None)
    return request if isinstance(request, dict) else {}
