import pytest

from ipystream.formats.indenter import JsonIndenter, XmlIndenter
from tests.support.documents import indented


@pytest.mark.parametrize(
    ("indenter", "text", "expected"),
    [
        (
            JsonIndenter,
            '{"a":[1,{}],"b":"x,\\"{y"}\n',
            '{\n  "a": [\n    1,\n    {}\n  ],\n  "b": "x,\\"{y"\n}\n',
        ),
        (JsonIndenter, "[1]\n[2]", "[\n  1\n]\n[\n  2\n]"),
        (JsonIndenter, "{a: 12:30, // x, y\nb: 1}", "{\n  a: 12:30, // x, y\n  b: 1\n}"),
        (JsonIndenter, '["say "a,b" ok",1]', '[\n  "say "a,b" ok",1]'),
        (
            XmlIndenter,
            '<a><b x=">">t</b> <c/><d></d></a>',
            '<a>\n  <b x=">">t</b>\n  <c/>\n  <d></d>\n</a>',
        ),
        (XmlIndenter, "<a><p>x <b>y</b><i/></p></a>", "<a>\n  <p>x <b>y</b><i/></p>\n</a>"),
        (XmlIndenter, "<a><b><![CDATA[<c><d>]]></b></a>", "<a>\n  <b><![CDATA[<c><d>]]></b>\n</a>"),
        (XmlIndenter, '<?xml version="1.0"?><a/>', '<?xml version="1.0"?>\n<a/>'),
    ],
)
def test_compact_text_is_laid_out_at_any_chunking(indenter, text, expected):
    assert indented(indenter(), [text]) == indented(indenter(), text) == expected


@pytest.mark.parametrize(
    ("indenter", "text"),
    [
        (JsonIndenter, '{\n    "a": [1, 2]\n}\n'),
        (JsonIndenter, '[{\n "a": 1}]'),
        (JsonIndenter, '"a": {"b":1}'),
        (JsonIndenter, "GET /x {a,b}"),
        (XmlIndenter, "<a>\n\t<b/><c/>\n</a>\n"),
        (XmlIndenter, '<a xml:space="preserve"><b/></a>'),
        (XmlIndenter, "just <b><c/></b>"),
    ],
)
def test_what_is_laid_out_or_is_something_else_passes_through(indenter, text):
    assert indented(indenter(), text) == text


def test_text_is_not_held_back():
    assert JsonIndenter().feed('{"a":"gro') == '{\n  "a": "gro'
    assert XmlIndenter().feed("<a><b>gro") == "<a>\n  <b>gro"
