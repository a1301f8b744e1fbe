"""Sends outputs to the cell in which a stream began, from any thread and at any later time."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any
from uuid import uuid4

from ipystream.hosts.jupyter import current_shell


class Cell:
    """The cell that is running now, remembered."""

    def __init__(self) -> None:
        self._publisher = current_shell().display_pub
        self._parent = getattr(self._publisher, "parent_header", None)

    def add(self, bundle: Mapping[str, Any]) -> str:
        """Append an output, and return the id by which to update it."""
        display_id = uuid4().hex
        self._publish(bundle, display_id, update=False)
        return display_id

    def update(self, display_id: str, bundle: Mapping[str, Any]) -> None:
        self._publish(bundle, display_id, update=True)

    def _publish(self, bundle: Mapping[str, Any], display_id: str, *, update: bool) -> None:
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
