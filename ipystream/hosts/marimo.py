"""marimo, in edit and run mode. It shows HTML, and has no Jupyter kernel."""

from __future__ import annotations

import asyncio
import dataclasses
import sys
import traceback
from collections.abc import Callable, Sequence
from contextlib import suppress
from contextvars import copy_context
from importlib import import_module
from typing import Any

from ipystream.hosts.base import Bundle, Host, Outputs, Updates


class MarimoHost(Host):
    def is_current(self) -> bool:
        is_in_notebook = getattr(sys.modules.get("marimo"), "running_in_notebook", bool)
        return is_in_notebook() and _context().execution_context is not None

    def views(self) -> Sequence[str]:
        return ("output", "final")

    def outputs(self) -> Outputs:
        return _CellOutputs()

    def updates(self) -> Updates:
        return "cell"


class _CellOutputs:
    """marimo's own calls reach only the cell that is running, and only from its own threads."""

    def __init__(self) -> None:
        self._marimo = import_module("marimo")
        self._output = import_module("marimo._runtime.output._output")
        # These copies stay with this cell when the kernel moves on to the next.
        self._context, self._variables = dataclasses.replace(_context()), copy_context()
        # This thread is never started. It is how marimo tells that the cell was run again.
        self._cell_run = self._marimo.Thread()
        self._shown: list[Any] = []

    def add(self, bundle: Bundle) -> str:
        self._shown.append(self._marimo.Html(bundle["text/html"]))
        self._in_cell(lambda: self._output.append(self._shown[-1]))
        return str(len(self._shown) - 1)

    def update(self, display_id: str, bundle: Bundle) -> None:
        # Changed in place, since the cell may have moved or cleared its outputs.
        self._shown[int(display_id)]._text = bundle["text/html"]
        self._in_cell(self._output.flush)

    def is_just_over(self) -> bool:
        """Say whether this run of the cell has ended, and marimo is showing its last expression."""
        callers = (frame.f_globals.get("__name__") for frame, _ in traceback.walk_stack(None))
        is_same_run = _context().execution_context is self._context.execution_context
        return is_same_run and "marimo._runtime.runner.hooks_post_execution" in callers

    def stacked(self) -> object:
        # A frame from another thread may be sent before this is, so the newest is sent once more.
        with suppress(RuntimeError):
            asyncio.get_running_loop().call_soon(self._in_cell, self._output.flush)
        return self._context.execution_context.output.stack()

    def _in_cell(self, send: Callable[[], None]) -> None:
        if not self._cell_run.should_exit:
            with self._context.install():
                self._variables.copy().run(send)


def display_of(outputs: Outputs | None, html: str) -> object:
    """Return what marimo is to show for a value that was streamed into `outputs`.

    A last expression replaces its cell's outputs, so there it is shown as all of them.
    """
    stacked = isinstance(outputs, _CellOutputs) and outputs.is_just_over() and outputs.stacked()
    return stacked or import_module("marimo").Html(html)


def _context() -> Any:
    return import_module("marimo._runtime.context").get_context()
