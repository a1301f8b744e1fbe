"""Formats turn filtered text into blocks. Each is imported when it is first used."""

from __future__ import annotations

from dataclasses import replace

from ipystream.formats.base import Format
from ipystream.model.annotations import UNANNOTATED, Annotations
from ipystream.model.options import FormatName, Options


def create_format(
    name: FormatName, options: Options, annotations: Annotations = UNANNOTATED
) -> Format:
    """Return a new format, ready to be fed."""
    if name == "json":
        from ipystream.formats.json import JsonFormat

        return JsonFormat(options, annotations)
    if name == "xml":
        from ipystream.formats.xml import XmlFormat

        return XmlFormat(options, annotations)
    if name == "text":
        from ipystream.formats.text import TextFormat

        return TextFormat(annotations)
    from ipystream.formats.auto import AutoFormat

    if name == "table":
        return AutoFormat(replace(options, format="table"), annotations)
    return AutoFormat(options, annotations, only="markdown" if name == "markdown" else None)
