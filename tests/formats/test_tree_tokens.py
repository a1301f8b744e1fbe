"""Tokens on the trees of JSON and XML."""

import json
import random
import re

import lxml.html
import pytest

from ipystream import Renderer, Token

RECORDS = [
    {"name": 'Zoë "Z" <b>', "note": "one\ntwo\\three 😀", "n": -1.5e3, "tags": ["a b", "", None]},
    {"long": "word " * 110, "empty": {}, "deep": [[True], {"k": 0}]},
]
VALID = {
    "JSON": json.dumps(RECORDS),
    "indented JSON": json.dumps(RECORDS, indent=2, ensure_ascii=False),
    "XML": '<r a="1 &amp; 2" b=\'x\'>\n <t>A &lt; b</t><e k="v"/>\n <p>\n  one\n  two\n </p>'
    f"<q>{'word ' * 110}</q></r>",
}
BROKEN = {
    "JSON": '{a: \'it\', "b": True, // why\n "c": [1 2,], "d": "C:\\new\\x", "e": "cu',
    "XML": '<?xml version="1.0"?><r x=1><!-- a-b --><a>1 & 2<b>x</a><![CDATA[ ]y ]]><c>cu',
    "amid prose": 'Here it is:\n\n{"a": [1, "two"]}\n\nAnd that is all.',
}


def tokens_of(text, seed):
    """Each token's time is its start, which its pop-up then shows."""
    dice, start = random.Random(seed), 0
    while start < len(text):
        size = dice.randint(1, 6)
        yield Token(text[start : start + size], -dice.random() * 3, time=start)
        start += size


def drawn(chunks, *, every=None, **options):
    renderer = Renderer(**options)
    for number, chunk in enumerate(chunks):
        renderer.feed(chunk)
        if every and number % every == 0:
            renderer.html()
    renderer.close()
    return renderer.html()


def shaded(html):
    """Yield each shaded text, and the start of its token."""
    for span in lxml.html.fromstring(html).find_class("ips-token"):
        yield span.text_content(), int(re.search(r"at (\d+)\.00 s", span[0].get("title"))[1])


def words(html):
    return lxml.html.fromstring(html).text_content()


@pytest.mark.parametrize("format_name", ["auto", "own"])
@pytest.mark.parametrize("text", [*VALID.values(), *BROKEN.values()], ids=[*VALID, *BROKEN])
def test_shading_changes_no_word_and_does_not_depend_on_frames(text, format_name):
    options = {"format": "auto" if format_name == "auto" else "xml" if text[0] == "<" else "json"}
    for seed in range(2):
        tokens = list(tokens_of(text, seed))
        html = drawn(tokens, tokens=True, **options)

        assert "ips-token" in html
        assert words(html) == words(drawn([text], **options))
        assert drawn(tokens, every=1 + 2 * seed, tokens=True, **options) == html


@pytest.mark.parametrize("text", VALID.values(), ids=VALID)
def test_every_character_is_shaded_as_its_own_token(text):
    text = re.sub(r"&\w+;|\\u\w{4}|\\.", "", text)
    tokens = list(tokens_of(text, 0))
    found = [(char, at) for piece, at in shaded(drawn(tokens, tokens=True)) for char in piece]

    assert found == [(char, each.time) for each in tokens for char in "".join(each.text.split())]


@pytest.mark.parametrize(
    ("pieces", "expected"),
    [
        (['["a\\', "u00", 'e9b"]'], ["[", '"a', "é", 'b"', "]"]),
        (["<a>x&", "amp", ";y</a>"], ["<a>", "x", "&", "y", "</a>"]),
    ],
)
def test_an_escape_takes_its_least_likely_token(pieces, expected):
    tokens = [Token(text, -5 if at == 1 else -1, time=at) for at, text in enumerate(pieces)]

    assert list(shaded(drawn(tokens, tokens=True))) == list(
        zip(expected, [0, 0, 1, 2, 2], strict=True)
    )


@pytest.mark.parametrize(
    ("text", "expected"), [("[[1 2", "[[12"), ("<a><b>1</a>", "<a><b>1</a>"), ('["cu', '["cu')]
)
def test_what_a_repair_added_is_not_shaded(text, expected):
    html = drawn(tokens_of(text, 0), tokens=True)

    assert "".join(piece for piece, _ in shaded(html)) == expected
