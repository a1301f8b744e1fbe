"""The built-in filter: no escape sequence, control character or BOM, and one kind of line end."""

from __future__ import annotations

import re
from typing import Literal, NamedTuple

from ipystream.model.colours import COLOUR_CODE
from ipystream.model.patterns import pattern

# Every repeat is bounded, so a sequence that never ends cannot swallow the answer.
_CSI = r"\[[0-?]{0,64}[ -/]{0,4}"
_STRING = r"[\]PX^_][^\x07\x1b\n]{0,2048}"
_SEQUENCE = rf"\x1b(?:{_CSI}[@-~]|{_STRING}(?:\x07|\x1b\\)|[ -/]{{1,4}}[0-~]|(?![\[\]PX^_])[0-~])"
_CONTROL = r"[\x00-\x08\x0b\x0c\x0e-\x1f]"
_UNFINISHED = rf"\x1b(?:{_CSI}|{_STRING}\x1b?|[ -/]{{0,4}})\Z"

_WHILE_OPEN = pattern(rf"{_SEQUENCE}|({_UNFINISHED})|{_CONTROL}")
_AT_END = pattern(rf"{_SEQUENCE}|\x1b{_CSI}\Z|{_CONTROL}")
_NEEDS_CARE = pattern(r"[\x00-\x08\x0b-\x1f\ud800-\udfff]")
_HIGH_CONTROLS = pattern(r"[\x7f-\x9f]")

ERASE_CODE = r"\x1b\[(?:0?[012]?K|0?J)"
# A move to the first column is the carriage return of Node's progress bars.
_RETURNS = ("\x1b[G", "\x1b[0G", "\x1b[1G")
_IN_A_LOG = pattern(rf"({COLOUR_CODE})|({ERASE_CODE})|[\r\n\x08]")

LogCodes = Literal["none", "edits", "edits and colours"]


class KeptControls(NamedTuple):
    is_log: bool = False
    """Colours and what rewrites a line are obeyed, and the text is not searched for tool calls."""
    high_controls: bool | None = False
    """DEL and C1, which JSON's strings may hold. With `None`, the text's start decides."""


_KEPT_BY_FORMAT = {
    "text": KeptControls(is_log=True),
    "json": KeptControls(high_controls=True),
    "auto": KeptControls(high_controls=None),
}


def kept_controls(format_name: str) -> KeptControls:
    return _KEPT_BY_FORMAT.get(format_name, KeptControls())


class Controls:
    """Removes escape sequences and C0 controls, and joins halves of a surrogate pair.

    A lone carriage return becomes a line end, unless it is among the codes that are `kept`.
    """

    def __init__(self, kept: LogCodes = "none") -> None:
        self._kept = kept
        self._has_gone_back = False  # a carriage return or a backspace has come on this line
        self._held = ""
        self._after_return = False
        self._at_start = True

    def _held_size(self) -> int:
        return len(self._held)

    def feed(self, text: str) -> str:
        has_state = self._held or self._after_return or self._at_start or self._has_gone_back
        if not (has_state or _NEEDS_CARE.search(text)):
            return text
        text, self._held = self._held + text, ""
        half = text[-1:] if "\ud800" <= text[-1:] <= "\udbff" else ""
        text = _WHILE_OPEN.sub(self._replace, _join_surrogates(text.removesuffix(half)))
        self._held += half
        return self._end_lines(text)

    def flush(self) -> str:
        text, self._held = self._held, ""
        return self._end_lines(_AT_END.sub("", _join_surrogates(text)))

    def _replace(self, match: re.Match[str]) -> str:
        self._held = match[1] or ""
        code = "\r" if match[0] in _RETURNS else match[0]
        return code if self._kept != "none" and _IN_A_LOG.fullmatch(code) else ""

    def _kept_in_log(self, control: re.Match[str]) -> str:
        """Drop an erase with nothing after the cursor. grep writes one inside each match."""
        code, is_colour, is_erase = control[0], control[1], control[2]
        if is_colour:
            return code if self._kept == "edits and colours" else ""
        if is_erase:
            return code if self._has_gone_back or "1" in code or "2" in code else ""
        self._has_gone_back = code != "\n"
        return code

    def _end_lines(self, text: str) -> str:
        if self._at_start:
            text = text.lstrip("\ufeff")
            self._at_start = not text
        if not text or self._kept != "none":
            return _IN_A_LOG.sub(self._kept_in_log, text)
        after_return, self._after_return = self._after_return, text.endswith("\r")
        if after_return:
            text = text.removeprefix("\n")
        return text.replace("\r\n", "\n").replace("\r", "\n")


class HighControls:
    """Removes DEL and the C1 controls, except from JSON, whose strings may hold them."""

    def __init__(self, format_name: str) -> None:
        self._is_json = kept_controls(format_name).high_controls

    def _held_size(self) -> int:
        return 0

    def feed(self, text: str) -> str:
        if self._is_json is None and text.strip():
            self._is_json = text.lstrip()[0] in '{["'
        return text if self._is_json else _HIGH_CONTROLS.sub("", text)

    def flush(self) -> str:
        return ""


def printable(text: str) -> str:
    """Return a whole text without any escape sequence or control character."""
    controls = Controls()
    return _HIGH_CONTROLS.sub("", controls.feed(text) + controls.flush())


def _join_surrogates(text: str) -> str:
    if text.isascii():
        return text
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")
