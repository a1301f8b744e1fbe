"""marimo, in edit and run mode. It shows HTML, and has no Jupyter kernel."""

from __future__ import annotations

import dataclasses
import sys
from collections.abc import Callable, Sequence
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
        # A copy stays with this cell when the kernel moves on to the next.
        self._context = dataclasses.replace(_context())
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

    def _in_cell(self, send: Callable[[], None]) -> None:
        if not self._cell_run.should_exit:
            with self._context.install():
                send()


def _context() -> Any:
    return import_module("marimo._runtime.context").get_context()
