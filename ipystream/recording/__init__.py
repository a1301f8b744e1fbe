"""Records a stream's events with their timing, and plays them back."""

from ipystream.recording.player import replay, without_pauses
from ipystream.recording.recorder import record

__all__ = ["record", "replay", "without_pauses"]
