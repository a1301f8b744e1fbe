"""Sends outputs to the cell in which a stream began, from any thread and at any later time."""

from __future__ import annotations

from ipystream.hosts import current_host
from ipystream.hosts.base import Bundle


class Cell:
    """The cell that is running now, remembered."""

    def __init__(self) -> None:
        outputs = current_host().outputs()
        if outputs is None:
            raise RuntimeError("this view needs a notebook")
        self._outputs = outputs
        self._added: list[str] = []

    def add(self, bundle: Bundle) -> str:
        """Append an output, and return the id by which to update it."""
        self._added.append(self._outputs.add(bundle))
        return self._added[-1]

    def update(self, display_id: str, bundle: Bundle) -> None:
        self._outputs.update(display_id, bundle)

    def clear(self) -> None:
        """Empty the outputs that were added here, and no others."""
        for display_id in self._added:
            self.update(display_id, {"text/html": "", "text/plain": ""})
