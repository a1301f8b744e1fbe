"""What every view does."""

from __future__ import annotations

from collections.abc import Callable

from ipystream.model.frame import Frame


class View:
    """Shows one stream. This base shows nothing, and is `view="none"`."""

    is_live = False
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
        """Learn, before the first frame, that the stream can be stopped from outside."""

    def draw(self, frame: Frame) -> int:
        """Show a frame of a running stream, and return the size of what was sent."""
        return 0

    def finish(self, frame: Frame) -> None:
        """Show the ending, and let go of whatever was held for the stream."""
