"""XML: no crash, no dependence on chunking, no breach, and output that lxml takes."""

from lxml import etree

from fuzz.support import pieces_of, text_of
from ipystream.formats.indenter import XmlIndenter
from tests.support.documents import (
    canonical,
    check_any_text,
    repaired,
    seeds,
)

SEEDS = seeds("xml")


def check(data: bytes) -> None:
    text = text_of(data)
    pieces = pieces_of(text)
    check_any_text("xml", XmlIndenter, pieces)

    canonical(repaired(pieces, root="all").xml)
    output = repaired([text])
    assert repaired(pieces) == output
    result = canonical(output.xml) if output.xml else None
    if "DOCTYPE" in text or "<?xml" in text:  # which are set aside, or set to UTF-8
        return
    try:
        original = canonical(text)
    except etree.XMLSyntaxError:
        return
    assert result == original
