"""The view for a pipe, a file or a terminal without rich: the answer as filtered text.

Printing can only append, while a page also grows in its middle. `keyed_parts` and `SpeakerHeadings`
track what has been printed, here and in the terminal view.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterator
from typing import TextIO
from weakref import WeakValueDictionary

from ipystream.model.frame import Frame, PartFrame
from ipystream.pipeline.controls import printable
from ipystream.views import View

# The view that is writing to each file, by the file's id.
_owners: WeakValueDictionary[int, PlainView] = WeakValueDictionary()


class PlainView(View):
    """Writes the answer to `out`, and names, tools and notes to `errors`, so that it pipes clean.

    While one view streams to a file, any other writes to it only at its end, on lines of its own.
    """

    is_visible = True

    def __init__(self, out: TextIO, errors: TextIO) -> None:
        self._out = out
        self._errors = errors
        self._written: dict[Hashable, int] = {}
        self._last_lines: dict[Hashable, str] = {}
        self._headings = SpeakerHeadings()
        self._at_line_start = True
        self.is_live = _owners.setdefault(id(out), self) is self

    def draw(self, frame: Frame) -> int:
        for key, part, speaker in keyed_parts(frame):
            if key in self._written:
                self._remark(self._headings.for_printed(speaker))
            if part.kind == "text":
                self._write_text(key, part, speaker)
            elif part.kind != "reasoning" and part.finished:
                self._remark_once(key, part, speaker)
                if part.result:
                    self._remark_once(
                        (key, "result"), part.result._replace(name=part.name), speaker
                    )
            if speaker is not None and not part.finished:
                break  # the other speakers wait, or their words would mix
        return 0

    def finish(self, frame: Frame) -> None:
        if self.is_live:
            del _owners[id(self._out)]
        elif owner := _owners.get(id(self._out)):
            owner._end_line()
        self.draw(frame)
        self._end_line()
        if not (self._written or frame.may_be_empty) and frame.status == "complete":
            self._remark("Only thoughts, and no answer" if frame.parts else "The stream was empty")
        if any(part.kind == "text" and part.read_text is str for part in frame.parts):
            self._remark("Past max_display_chars, parts may be left out. The result has them all")
        for note in frame.notes:
            self._remark("; ".join([note.label, *note.details]))

    def _write_text(self, key: Hashable, part: PartFrame, speaker: str | None) -> None:
        text, done = part.read_text(), self._written.get(key, 0)
        last_line = self._last_lines.get(key, "")
        if not text.startswith(last_line, start := done - len(last_line)):
            # A log has rewritten the line. It is printed again, whole, once it has ended.
            if not part.finished and text.find("\n", start) < 0:
                return
            self._end_line()
            done = start
        if new := text[done:]:
            self._last_lines[key] = text[text.rfind("\n") + 1 :]
            self._remark(self._headings.for_next(speaker))
            if key not in self._written:
                self._end_line()
            self._write(new)
            self._written[key] = len(text)

    def _remark_once(self, key: Hashable, part: PartFrame, speaker: str | None) -> None:
        if key not in self._written:
            self._written[key] = 0
            self._remark(self._headings.for_next(speaker))
            self._remark("; ".join(filter(None, [_describe(part), *(n.label for n in part.notes)])))

    def _write(self, text: str) -> None:
        if text:
            _put(self._out, text)
            self._at_line_start = text.endswith("\n")

    def _end_line(self) -> None:
        self._write("" if self._at_line_start else "\n")

    def _remark(self, text: str | None) -> None:
        if text:
            self._end_line()
            _put(self._errors, f"[{text}]\n")


def _describe(part: PartFrame) -> str:
    text = part.read_text()
    match part.kind:
        case "tool_call":
            return f"{part.name}({text})"
        case "tool_result":
            return f"{part.name or 'A tool'} {'failed:' if part.is_error else 'returned'} {text}"
        case "sources":
            return f"Sources:\n{text}"
    return text


def _put(file: TextIO, text: str) -> None:
    # A pipe's encoding may be narrower than the answer, as it is on Windows.
    encoding = getattr(file, "encoding", None) or "utf-8"
    file.write(printable(text).encode(encoding, "backslashreplace").decode(encoding))
    file.flush()


def keyed_parts(frame: Frame) -> Iterator[tuple[Hashable, PartFrame, str | None]]:
    """Yield a key, the part and its speaker's name, for each part that is not a heading.

    The key is the same in every frame, wherever the part then stands.
    """
    speaker = None
    seen: Counter[Hashable] = Counter()
    for part in frame.parts:
        if part.kind == "speaker":
            speaker = part.name
        else:
            identity = part.kind, part.notes[0].label if part.kind == "notice" else part.read_text
            seen[identity] += 1
            yield (identity, seen[identity]), part, speaker


class SpeakerHeadings:
    """Says when to print a speaker's name."""

    def __init__(self) -> None:
        self._current: str | None = None

    def for_printed(self, speaker: str | None) -> str | None:
        """A lone speaker has no heading, so the first is named only when a second joins."""
        if self._current is None and self.for_next(speaker):
            return f"Above: {speaker}"
        return None

    def for_next(self, speaker: str | None) -> str | None:
        if speaker is None or speaker == self._current:
            return None
        self._current = speaker
        return speaker
