"""Formats turn filtered text into blocks. Each is imported when it is first used."""

from __future__ import annotations

from ipystream.formats.base import Format
from ipystream.model.options import FormatName, Options


def create_format(name: FormatName, options: Options) -> Format:
    """Return a new format, ready to be fed."""
    if name == "auto":
        from ipystream.formats.detect import AutoFormat

        return AutoFormat(lambda detected: create_format(detected, options))
    if name == "markdown":
        from ipystream.formats.markdown import MarkdownFormat

        return MarkdownFormat(options)
    if name == "json":
        from ipystream.formats.json import JsonFormat

        return JsonFormat(options)
    if name == "xml":
        from ipystream.formats.xml import XmlFormat

        return XmlFormat(options)
    from ipystream.formats.text import TextFormat

    return TextFormat()
