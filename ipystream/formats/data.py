"""A part's text as data: its JSON value, its XML document, their repairs, and the schema."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from ipystream.formats.base import Format
from ipystream.formats.detect import AutoFormat
from ipystream.formats.embedded import Document, Excerpt, Finder, Language
from ipystream.formats.json import JsonFormat
from ipystream.formats.repairs import by_position, capped
from ipystream.formats.xml import XmlFormat
from ipystream.model.frame import Note
from ipystream.model.options import Options
from ipystream.model.repair import Repair

if TYPE_CHECKING:
    from pydantic import TypeAdapter

Text = Callable[[], str]

_FORMATS: dict[Language, type[JsonFormat | XmlFormat]] = {"json": JsonFormat, "xml": XmlFormat}


class Data:
    """Reads from the part's own format where that is JSON or XML, and searches its text if not."""

    def __init__(self, format: Format, options: Options) -> None:
        self._format = format
        self._options = options
        self._finders: dict[Language, Finder] = {}
        self._finished = False
        self._adapter: TypeAdapter[Any] | None = None

    def json(self, text: Text, finished: bool) -> Any:
        return self._document("json", text, finished).value()

    def xml(self, text: Text, finished: bool) -> str:
        return str(self._document("xml", text, finished).value())

    def repairs(self, text: Text, finished: bool) -> list[Repair]:
        own = self._own_format()
        if isinstance(own, JsonFormat | XmlFormat):
            return own.repairs()
        excerpts = [self._excerpt(language, text, finished) for language in _FORMATS]
        return by_position(repair for excerpt in excerpts for repair in excerpt.repairs())

    def parsed(self, text: Text, finished: bool) -> Any:
        if self._options.schema is None:
            raise ValueError("there is nothing to validate against: pass schema=")
        self._adapter = self._adapter or _adapter(self._options.schema)
        return _validate(self._adapter, self.json(text, finished))

    def notes(self, text: Text, finished: bool) -> Sequence[Note]:
        if self._options.schema is None:
            return ()
        from pydantic import ValidationError

        try:
            self.parsed(text, finished)
        except ValidationError as error:
            details = [f"{_path(each['loc'])}: {each['msg']}" for each in error.errors()]
        except Exception as error:  # no JSON, or a validator's own failure
            details = [str(error)]
        else:
            return ()
        return [Note("Does not fit the schema", capped(details), "error")]

    def _own_format(self) -> Format | None:
        return self._format.chosen if isinstance(self._format, AutoFormat) else self._format

    def _document(self, language: Language, text: Text, finished: bool) -> Document:
        own = self._own_format()
        if isinstance(own, _FORMATS[language]):
            return own
        if own is None:  # undecided, so the text is short
            return self._whole(language, text(), finished)
        document = self._excerpt(language, text, finished).document
        if finished and language == "json" and not document.found:
            whole = self._whole(language, text(), finished)
            if whole.found and not whole.repairs():  # a lone number, string or literal
                return whole
        return document

    def _whole(self, language: Language, text: str, finished: bool) -> Document:
        document = _FORMATS[language](self._options)
        document.feed(text)
        if finished:
            document.close(cut=False)
        return document

    def _excerpt(self, language: Language, text: Text, finished: bool) -> Excerpt:
        if finished and not self._finished:
            # Searching afresh makes the result independent of when it was read before.
            self._finished, self._finders = True, {}
        if language not in self._finders:
            create = _FORMATS[language]
            self._finders[language] = Finder(
                language, lambda embedded: create(self._options, embedded=embedded)
            )
        return self._finders[language].excerpt(text, finished=finished)


def check_schema(schema: Any) -> None:
    """Raise an error that names the cause if `schema` cannot be used."""
    if schema is not None:
        _adapter(schema)


def _adapter(schema: Any) -> TypeAdapter[Any]:
    try:
        from pydantic import TypeAdapter
    except ImportError as error:
        raise ImportError("schema= needs Pydantic 2: pip install pydantic") from error
    if isinstance(schema, TypeAdapter):
        return schema
    advice = "schema must be a type that Pydantic can validate, such as a model or list[int]"
    if isinstance(schema, dict | list | str):
        raise TypeError(f"{advice}, not a {type(schema).__name__}")
    try:
        return TypeAdapter(schema)
    except Exception as error:
        raise TypeError(f"{advice}, not {schema!r}") from error


def _validate(adapter: TypeAdapter[Any], value: Any) -> Any:
    """Validate as JSON where possible: a strict model takes a date as a string only from JSON."""
    encoded = None
    with suppress(TypeError, ValueError, RecursionError):  # a Decimal, or half a surrogate pair
        encoded = json.dumps(value, ensure_ascii=False).encode()
    return adapter.validate_python(value) if encoded is None else adapter.validate_json(encoded)


def _path(location: Sequence[int | str]) -> str:
    steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in location)
    return "".join(steps).removeprefix(".") or "the value"
