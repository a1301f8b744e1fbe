"""One tool call: its arguments as data, its result, and the part that shows both."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any

from ipystream.formats.repairs import CUT
from ipystream.model.blocks import leaf
from ipystream.model.buffer import TextBuffer
from ipystream.model.events import Image, ToolCall, ToolResult, UnlistedCause
from ipystream.model.frame import Note, PartFrame, PartKind
from ipystream.model.json_strings import STRING
from ipystream.model.markup import image_html
from ipystream.model.options import Options
from ipystream.model.patterns import pattern
from ipystream.model.values import as_rows, as_text, counted, is_json, picklable
from ipystream.transcript.parsed import ParsedText
from ipystream.transcript.part import LogPart, Part

_WHY_UNLISTED = {
    "cut": "its arguments were cut off",
    "incomplete": "the provider marked it as incomplete",
    "replaced": "a later attempt replaced it",
}
# Models write strings in either kind of quotes.
_WHOLE_STRING = pattern(rf"""(?s){STRING}|'[^'\\]*(?:\\.[^'\\]*)*'|(".*|[:,] *'[^']*$)""")


class CallPart(Part):
    """`text` is the arguments, `returned` the tool's value, and `result` the part that shows it."""

    def __init__(self, call: ToolCall, options: Options, now: float | None) -> None:
        super().__init__("tool_call", "json", options)
        self.started_at = self.written_at = now
        self.arguments = ParsedText("json", options)
        self.returned: Any = None
        self.unlisted: UnlistedCause | None = None
        """Why the call must not be run."""
        self.id = call.id
        self._speaker = call.speaker

    def write(self, call: ToolCall, now: float | None) -> None:
        text = as_text(call.arguments)
        self.name, self.written_at = call.name or self.name, now
        self.append(text, now)
        self.arguments.append(text)

    def finish(self, now: float | None, *, cut: bool) -> None:
        text = self.text.read().strip()
        is_cut = _is_left_open(text) or (cut and not text.endswith(("}", "]", '"')))
        self.arguments.finish(cut=cut or is_cut)
        # A fence or a stray quote can hide an open bracket, so the parser is asked too.
        if text and not (is_cut or is_json(text)):
            is_cut = any(each.message.startswith(CUT) for each in self.arguments.value("repairs"))
        self.unlisted = self.unlisted or ("cut" if is_cut else None)
        super().finish(now, cut=cut or is_cut)

    def frame(self) -> PartFrame:
        frame = super().frame()
        if self.unlisted is None:
            return frame
        note = Note(f"Left out of tool_calls: {_WHY_UNLISTED[self.unlisted]}", level="warning")
        return frame._replace(notes=[note, *frame.notes])

    @property
    def is_unfinished(self) -> bool:
        """Whether the model stopped in the middle of the call, and nothing has dealt with that."""
        return self.unlisted in ("cut", "incomplete") and self.result is None

    def as_event(self) -> ToolCall:
        call = self.id, self.name, self._parsed_arguments(), self._speaker
        return ToolCall(*call, result=self.returned, is_error=self.is_error)

    def __getstate__(self) -> dict[str, Any]:
        as_shown = self.result.text.read() if self.result else None
        return {**super().__getstate__(), "returned": picklable(self.returned, as_shown)}

    def _parsed_arguments(self) -> Any:
        if self.is_blank:
            return {}
        try:
            return self.arguments.value("json")
        except ValueError:
            return self.text.read()


def _is_left_open(text: str) -> bool:
    """Say whether arguments end inside a string or a bracket.

    The JSON parser alone cannot tell, as its repairs can make a cut look like a slip.
    """
    outside = _WHOLE_STRING.sub(lambda string: '"' if string[1] else "", text)
    depth = sum(map(outside.count, "{[")) - sum(map(outside.count, "}]"))
    return text.startswith(("{", "[", '"')) and (depth > 0 or '"' in outside)


def result_part(result: ToolResult, options: Options, now: float | None) -> Part:
    content = result.content
    if isinstance(content, Image):
        part = image_part("tool_result", content, options)
        part.finished_at, part.caption = now, part.frame().read_text()
    else:
        if rows := as_rows(content):
            # The schema is for the answer, and not for what a tool returns.
            part = Part("tool_result", "table", replace(options, schema=None))
            part.caption = f"a table of {counted(len(rows), 'row')}"
            content = list(map(_as_json_row, rows))
        elif is_json(content):
            part = Part("tool_result", "json", options)
        else:
            part = LogPart("tool_result", options)
        part.append(as_text(content), None)
        part.finish(now, cut=False)
    part.is_error = bool(result.is_error)
    return part


def _as_json_row(row: Any) -> Any:
    """JSON has no NaN, and a missing value in a DataFrame is no fault to be repaired."""
    if not isinstance(row, dict):
        return row
    odd = {k: v for k, v in row.items() if isinstance(v, float) and not math.isfinite(v)}
    return {**row, **{key: str(value) for key, value in odd.items()}}


def image_part(kind: PartKind, image: Image, options: Options) -> Part:
    block = leaf(f"<p>{image_html(image.data, options.max_image_bytes)}</p>")
    caption = TextBuffer()
    caption.append(f"an image of {len(image.data):,} bytes")
    return Part.drawn(PartFrame(kind, [block], read_text=caption.read), options)
