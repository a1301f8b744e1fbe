"""Formats turn filtered text into blocks. Each is imported when it is first used."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from ipystream.formats.base import Format
from ipystream.model.annotations import UNANNOTATED, Annotations
from ipystream.model.options import FormatName, Options

if TYPE_CHECKING:
    from ipystream.formats.segments import Segmenter


def create_format(
    name: FormatName, options: Options, annotations: Annotations = UNANNOTATED
) -> Format:
    """Return a new format, ready to be fed."""
    if name == "text":
        from ipystream.formats.text import TextFormat

        return TextFormat(annotations)
    return create_segmenter(name, options, annotations)


def create_segmenter(
    name: FormatName, options: Options, annotations: Annotations = UNANNOTATED
) -> Segmenter:
    from ipystream.formats.segments import Segmenter

    return Segmenter(
        options if name == options.format else replace(options, format=name), annotations
    )
