"""The built-in filter: no escape sequence, control character or BOM, and one kind of line end."""

from __future__ import annotations

import re
from copy import copy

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
_RETURNS = pattern(r"\r+")


class Controls:
    """Removes escape sequences and C0 controls, and joins halves of a surrogate pair.

    A lone carriage return becomes a line end, unless `keep_returns` leaves it to the format.
    """

    def __init__(self, *, keep_returns: bool = False) -> None:
        self._keep_returns = keep_returns
        self._held = ""
        self._after_return = False
        self._at_start = True

    def _held_size(self) -> int:
        return len(self._held) + (self._keep_returns and self._after_return)

    def feed(self, text: str) -> str:
        if not (self._held or self._after_return or self._at_start or _NEEDS_CARE.search(text)):
            return text
        text, self._held = self._held + text, ""
        half = text[-1:] if "\ud800" <= text[-1:] <= "\udbff" else ""
        text = _WHILE_OPEN.sub(self._hold_unfinished, _join_surrogates(text.removesuffix(half)))
        self._held += half
        return self._end_lines(text)

    def flush(self) -> str:
        text, self._held = self._held, ""
        return self._end_lines(_AT_END.sub("", _join_surrogates(text)))

    def __deepcopy__(self, _: object) -> Controls:
        return copy(self)  # every run makes several, and there is nothing deep to copy

    def _hold_unfinished(self, match: re.Match[str]) -> str:
        self._held = match[1] or ""
        return ""

    def _end_lines(self, text: str) -> str:
        if self._at_start:
            text = text.lstrip("\ufeff")
            self._at_start = not text
        if not text:
            return ""
        after_return, self._after_return = self._after_return, text.endswith("\r")
        if self._keep_returns:
            # A return is invisible until something follows it, so it can wait for that.
            text = _RETURNS.sub("\r", "\r" * after_return + text)
            return text.removesuffix("\r").replace("\r\n", "\n")
        if after_return:
            text = text.removeprefix("\n")
        return text.replace("\r\n", "\n").replace("\r", "\n")


class HighControls:
    """Removes DEL and the C1 controls, except from JSON, whose strings may hold them."""

    def __init__(self, format_name: str) -> None:
        self._is_json = {"json": True, "auto": None}.get(format_name, False)

    def _held_size(self) -> int:
        return 0

    def feed(self, text: str) -> str:
        if self._is_json is None and text.strip():
            self._is_json = text.lstrip()[0] in '{["'
        return text if self._is_json else _HIGH_CONTROLS.sub("", text)

    def flush(self) -> str:
        return ""

    def __deepcopy__(self, _: object) -> HighControls:
        return copy(self)


def printable(text: str) -> str:
    """Return a whole text without any escape sequence or control character."""
    controls = Controls()
    return _HIGH_CONTROLS.sub("", controls.feed(text) + controls.flush())


def _join_surrogates(text: str) -> str:
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")
