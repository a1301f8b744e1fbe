"""XML: no crash, no dependence on chunking, no breach, and output that lxml takes."""

from lxml import etree

from fuzz.support import pieces_of, text_of
from ipystream.formats.xml.indent import Indenter
from tests.support.documents import canonical, indented, outcome, repaired, seeds, verdicts
from tests.support.policy import breaches

SEEDS = seeds("xml")


def check(data: bytes) -> None:
    text = text_of(data)
    pieces = pieces_of(text)
    for name in ("xml", "text"):
        options = {"format": name, "reasoning": "off", "max_depth": 12}
        whole = outcome([text], **options)
        assert outcome(pieces, **options) == whole
        assert not breaches(whole.html)

    assert len(verdicts(text)) == 1

    laid_out = indented(Indenter(), [text])
    assert indented(Indenter(), pieces) == laid_out
    assert "".join(laid_out.replace("\ufeff", "").split()) == "".join(
        text.replace("\ufeff", "").split()
    )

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
