"""Text that programs read as data: a run of the answer, or a tool call's arguments."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal

from ipystream.formats.segments import Segmenter
from ipystream.model.buffer import TextBuffer
from ipystream.model.events import Token
from ipystream.model.options import FormatName, Options
from ipystream.transcript.part import Part, drop_tokens_after

if TYPE_CHECKING:
    from ipystream.formats.data import Data
    from ipystream.formats.probabilities import Probabilities

ValueName = Literal["json", "xml", "parsed", "rows", "repairs", "notes"]
"""The methods of `Data`."""


class ParsedText:
    """Parses only when a value is read. Once the text has ended, it keeps values and no parser."""

    def __init__(self, format_name: FormatName, options: Options) -> None:
        self.text = TextBuffer()
        self.tokens: list[Token] = []
        self.is_blank = True
        self.drawn_by: Part | None = None  # the part that shows its start
        self._format_name = format_name
        self._options = options
        self._was_given_schema = options.schema is not None
        self._cut: bool | None = None  # None until the text has ended
        self._live: Data | None = None  # kept between reads, while the text streams
        self._unread: list[str] = []  # what `_live` has not been fed
        self._values: dict[str, Any] = {}

    def append(self, text: str) -> None:
        self.text.append(text)
        self.is_blank = self.is_blank and not text.strip()
        if self._live:
            self._unread.append(text)

    def take_back(self, size: int) -> None:
        self.text.drop(size)
        drop_tokens_after(self.tokens, self.text.size)
        self._live, self._unread = None, []

    def finish(self, *, cut: bool) -> None:
        self._cut = cut
        self.text.read()
        self._live = None  # a caller may have changed its values, so the text is parsed afresh

    def value(self, name: ValueName) -> Any:
        if self._cut is None:
            return getattr(self.data(), name)()
        if name in ("parsed", "rows") and self._was_given_schema and self._options.schema is None:
            raise ValueError(
                f"this copy has no `{name}`, as its schema could not be pickled;"
                " define the class at the top level of a cell or module"
            )
        if self.drawn_by and self.drawn_by.text.size == self.text.size:
            self._values = self.drawn_by.values | self._values
        if name not in self._values:
            data = self.data()
            if name in ("json", "rows", "repairs"):
                self._values = data.repaired_values() | self._values
            if name not in self._values:
                self._values[name] = getattr(data, name)()
        return self._values[name]

    def probabilities(self) -> Probabilities:
        from ipystream.formats.probabilities import Probabilities

        return Probabilities(self.text.read(), self.tokens, is_whole=self._cut is False)

    def data(self) -> Data:
        """Return the text so far as data."""
        if self._live:
            if self._unread:
                self._live.segmenter.feed("".join(self._unread))
                self._unread.clear()
            return self._live
        from ipystream.formats.data import Data

        segmenter = Segmenter(replace(self._options, format=self._format_name, hold_blocks=False))
        segmenter.feed(self.text.read())
        if self._cut is None:
            self._live = Data(segmenter)
            return self._live
        segmenter.close(cut=self._cut)
        return Data(segmenter)

    def has(self, name: ValueName) -> bool:
        try:
            self.value(name)
        except ValueError:
            return False
        return True

    def __getstate__(self) -> dict[str, Any]:
        """Values are parsed again, as they may be too deep to pickle."""
        return {**vars(self), "_values": {}}
