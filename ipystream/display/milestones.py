"""Logs the course of a stream at DEBUG, without any of its content."""

from __future__ import annotations

import logging

from ipystream.model.metrics import Metrics

logger = logging.getLogger("ipystream")

_MILESTONES = {
    "time_to_first_chunk": "first chunk",
    "time_to_reasoning": "reasoning",
    "time_to_content": "content",
}


class Milestones:
    def __init__(self, metrics: Metrics, view_name: str) -> None:
        self._metrics = metrics
        self._ahead = dict(_MILESTONES)
        logger.debug("start, view %s", view_name)

    def check(self) -> None:
        reached = [field for field in self._ahead if getattr(self._metrics, field) is not None]
        # All are taken off first, since a handler that prints under `%%stream` comes back here.
        for name, field in [(self._ahead.pop(field), field) for field in reached]:
            logger.debug("%s after %.3f s", name, getattr(self._metrics, field))

    def timeout(self, seconds: float) -> None:
        logger.debug("timeout: no reasoning marker after %.3f s", seconds)

    def end(self, status: str, error: BaseException | None) -> None:
        self.check()
        if error is not None:
            logger.debug("error: %s", type(error).__name__)  # its message may quote content
        metrics = self._metrics
        sizes = metrics.duration or 0, metrics.chunks, metrics.characters
        logger.debug("end: %s after %.3f s, %d chunks, %d characters", status, *sizes)
