"""Makes the format that draws one kind of data, in a fence or by itself."""

from __future__ import annotations

from ipystream.formats.base import Format
from ipystream.formats.fences import DELIMITERS
from ipystream.formats.schema import wants_table
from ipystream.model.annotations import UNANNOTATED, Annotations
from ipystream.model.options import Options


def data_format(content: str, options: Options, annotations: Annotations = UNANNOTATED) -> Format:
    """Each parser is imported when it is first used, since most answers need none."""
    if content in DELIMITERS:
        from ipystream.formats.table.csv import CsvFormat

        return CsvFormat(options, DELIMITERS[content])
    if content == "xml":
        from ipystream.formats.xml import XmlFormat

        return XmlFormat(options, annotations)
    from ipystream.formats.json import JsonFormat
    from ipystream.formats.table.json import JsonTableFormat

    return (
        JsonTableFormat(options, annotations)
        if wants_table(options)
        else JsonFormat(options, annotations)
    )
