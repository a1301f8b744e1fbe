"""JSON: no crash, no dependence on chunking, no breach, and `json.loads` wherever that works."""

import json

from fuzz.support import pieces_of, text_of
from ipystream import format_json_safely
from ipystream.formats.json.indent import Indenter
from tests.support.documents import finished, indented, outcome, seeds, verdicts
from tests.support.policy import breaches

SEEDS = seeds("json")


def check(data: bytes) -> None:
    text = text_of(data)
    pieces = pieces_of(text)
    for name in ("json", "text"):
        options = {"format": name, "reasoning": "off", "max_depth": 12}
        whole = outcome([text], **options)
        assert outcome(pieces, **options) == whole
        assert not breaches(whole.html)

    assert len(verdicts(text)) == 1

    laid_out = indented(Indenter(), [text])
    assert indented(Indenter(), pieces) == laid_out
    formatted, is_valid = format_json_safely(text)
    visible = "".join(text.replace("\ufeff", "").split())
    assert "".join(laid_out.replace("\ufeff", "").split()) == visible
    assert "".join(formatted.replace("\ufeff", "").split()) == visible

    try:
        value = json.loads(text, parse_constant=int)
    except ValueError:
        assert not (is_valid and text.isascii() and text.isprintable())
        return
    result = finished(text, format="json", reasoning="off", max_depth=1_000)
    assert is_valid
    assert result.json == json.loads(formatted) == json.loads(laid_out) == value
    assert not result.repairs
