"""What every host says about itself."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Literal, Protocol

Bundle = Mapping[str, Any]
"""One output in several forms, by media type. It always has `text/html`."""

Updates = Literal[
    "output",  # an update sends only the output that changed
    "cell",  # an update sends all of the cell's outputs again
    "uncertain",  # the front end may ignore it
]


class Outputs(Protocol):
    """The outputs of one cell. Any thread may call these, also after the cell has ended."""

    def add(self, bundle: Bundle) -> str:
        """Append an output, and return the id by which to update it."""

    def update(self, display_id: str, bundle: Bundle) -> None:
        """Replace an output."""


class Host:
    """A place where code runs. This base takes only text, appended to stdout."""

    def is_current(self) -> bool:
        """Say whether the code is running here. Import nothing to find out."""
        raise NotImplementedError

    def views(self) -> Sequence[str]:
        """Return the names of the views that suit it. The first stands in for any other."""
        return ("terminal",)

    def outputs(self) -> Outputs | None:
        """Return the outputs of the cell that is running now, if there are cells."""
        return None

    def updates(self) -> Updates:
        """Say what updating an output does."""
        return "output"

    def can_redraw_text(self) -> bool:
        """Say whether stdout obeys the escape sequences that move a cursor."""
        return False
