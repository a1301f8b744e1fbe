"""Text that programs read as data: a run of the answer, or a tool call's arguments."""

from __future__ import annotations

from contextlib import suppress
from typing import TYPE_CHECKING, Any, Literal

from ipystream.formats import create_format
from ipystream.model.buffer import TextBuffer
from ipystream.model.events import Token
from ipystream.model.options import FormatName, Options

if TYPE_CHECKING:
    from ipystream.formats.base import Format
    from ipystream.formats.data import Data

ValueName = Literal["json", "xml", "parsed", "rows", "repairs", "notes"]
"""The methods of `Data`."""


class ParsedText:
    """Parses only when a value is read. Once the text has ended, it keeps values and no parser."""

    def __init__(self, format_name: FormatName, options: Options) -> None:
        self.text = TextBuffer()
        self.tokens: list[Token] = []
        self.is_blank = True
        self._format_name = format_name
        self._options = options
        self._was_given_schema = options.schema is not None
        self._cut: bool | None = None  # None until the text has ended
        self._parser: tuple[Format, Data] | None = None
        self._unread: list[str] = []
        self._was_read: set[ValueName] = set()
        self._values: dict[ValueName, Any] = {}

    def append(self, text: str) -> None:
        self.text.append(text)
        self.is_blank = self.is_blank and not text.strip()
        if self._parser:
            self._unread.append(text)

    def finish(self, *, cut: bool) -> None:
        self._cut = cut
        self.text.read()
        if self._parser:
            self._feed().close(cut=cut)
            for name in self._was_read:  # these will be read again, and are nearly parsed
                with suppress(Exception):  # raised again when the value is read
                    self._values[name] = getattr(self._parser[1], name)(self.text.read, True)
        self._parser = None

    def value(self, name: ValueName) -> Any:
        if self._cut is None:
            self._was_read.add(name)
            self._parser = self._parser or self._new_parser()
            self._feed()
            return getattr(self._parser[1], name)(self.text.read, False)
        if name in ("parsed", "rows") and self._was_given_schema and self._options.schema is None:
            raise ValueError(
                f"this copy has no `{name}`, as its schema could not be pickled;"
                " define the class at the top level of a cell or module"
            )
        if name not in self._values:
            format_, data = self._new_parser()
            format_.close(cut=self._cut)
            self._values[name] = getattr(data, name)(self.text.read, True)
        return self._values[name]

    def code(self, language: str | None) -> list[str]:
        format_, data = self._new_parser()
        if self._cut is not None:
            format_.close(cut=self._cut)
        return data.code(self.text.read, self._cut is not None, language)

    def has(self, name: ValueName) -> bool:
        try:
            self.value(name)
        except ValueError:
            return False
        return True

    def __getstate__(self) -> dict[str, Any]:
        """Values are parsed again, as they may be too deep to pickle."""
        return {**vars(self), "_values": {}}

    def _new_parser(self) -> tuple[Format, Data]:
        from ipystream.formats.data import Data

        format_ = create_format(self._format_name, self._options)
        if self.text.size:
            format_.feed(self.text.read())
        return format_, Data(format_, self._options)

    def _feed(self) -> Format:
        assert self._parser
        text, self._unread = "".join(self._unread), []
        if text:
            self._parser[0].feed(text)
        return self._parser[0]
