"""Finds whose call a result, or a fragment with no speaker, belongs to."""

from __future__ import annotations

from dataclasses import replace

from ipystream.model.events import ToolCall, ToolResult


class Callers:
    """Two speakers may use the same id, and a result may come from a third, which ran the tool."""

    def __init__(self) -> None:
        self._unanswered: dict[str, list[str | None]] = {}  # the speakers, by the call's id

    def attributed(self, event: ToolCall | ToolResult) -> ToolCall | ToolResult:
        """Return the event under the name of the speaker who made the call."""
        callers = self._unanswered.setdefault(event.id, [])
        speaker = event.speaker
        if isinstance(event, ToolResult):
            if callers:
                speaker = speaker if speaker in callers else callers[0]
                callers.remove(speaker)
        elif speaker not in callers:
            if callers and speaker is None and not event.name:
                speaker = callers[-1]
            else:
                callers.append(speaker)
        return event if speaker == event.speaker else replace(event, speaker=speaker)
