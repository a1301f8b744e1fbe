"""JSON: no crash, no dependence on chunking, no breach, and `json.loads` wherever that works."""

import json

from fuzz.support import pieces_of, text_of
from ipystream import format_json_safely
from ipystream.formats.indenter import JsonIndenter
from tests.support.documents import (
    check_any_text,
    finished,
    seeds,
    without_space,
)

SEEDS = seeds("json")


def check(data: bytes) -> None:
    text = text_of(data)
    pieces = pieces_of(text)
    laid_out = check_any_text("json", JsonIndenter, pieces)

    formatted, is_valid = format_json_safely(text)
    assert without_space(formatted) == without_space(text)

    try:
        value = json.loads(text, parse_constant=int)
    except ValueError:
        assert not (is_valid and text.isascii() and text.isprintable())
        return
    result = finished(text, format="json", reasoning="off", max_depth=1_000)
    assert is_valid
    assert result.json == json.loads(formatted) == json.loads(laid_out) == value
    assert not result.repairs
