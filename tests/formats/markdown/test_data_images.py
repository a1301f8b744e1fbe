"""Images whose address holds their bytes."""

import base64

import pytest
from markdown_it.parser_inline import ParserInline

from ipystream.model import blocks
from tests.support.chunks import at_random, in_pieces
from tests.support.markdown import counted, finished, frames, new_bytes

PNG = b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 8
BASE64 = base64.b64encode(PNG).decode()
ADDRESS = f"data:image/png;base64,{BASE64}"
IMAGE = f'<img src="{ADDRESS}" alt="Map">'


@pytest.mark.parametrize(
    "source",
    [
        "![Map]({})",
        'See ![Map]({} "A title") for the way.',
        "- **A ![Map](<{}>)**\n- b",
        "[![Map]({})](https://example.org)",
        '<img alt="Map" src="{}">',
        "| a |\n|---|\n| ![Map]({}) |\n",
        "# ![Map]({})\n",
    ],
)
def test_it_is_shown_and_never_as_text(source):
    text = source.format(ADDRESS)
    drawn = frames(at_random(text, seed=1, longest=60))
    assert drawn[-1] == finished(text)
    assert IMAGE in drawn[-1]
    assert not any(BASE64[:8] in html.replace(IMAGE, "") for html in drawn)


@pytest.mark.parametrize("source", ["`![Map]({})`", "```\n![Map]({})\n```", "The address is {}"])
def test_a_quoted_address_stays_text(source):
    html = finished(source.format(ADDRESS))
    assert ADDRESS in html
    assert "<img" not in html


def test_svg_may_be_percent_encoded():
    html = finished("![Map](data:image/svg+xml,%3Csvg%3E%3C/svg%3E)")
    assert html == '<p><img src="data:image/svg+xml;base64,PHN2Zz48L3N2Zz4=" alt="Map"></p>'


@pytest.mark.parametrize(
    ("address", "remark"),
    [
        (ADDRESS, "max_image_bytes=100"),
        ("data:image/png;base64,PHNjcmlwdD4=", "it is not PNG"),
        ("data:text/html;base64,PHNjcmlwdD4=", "it is not PNG"),
        ("data:image/png;base64,iVBOR", "its Base64 is not valid"),
    ],
    ids=["too large", "another type", "declared as a page", "broken"],
)
def test_one_that_cannot_be_shown_gets_a_remark(address, remark):
    html = finished(f"![Map]({address})", max_image_bytes=100)
    assert remark in html
    assert "base64," not in html


def test_it_shows_as_soon_as_it_is_whole():
    assert IMAGE in frames(in_pieces(f"See ![Map]({ADDRESS})", 50))[-2]


@pytest.mark.parametrize("source", ["See ![Map]({}) ", "- **[![Map]({})](https://a.org)** "])
def test_it_is_sent_once_and_never_parsed(monkeypatch, source):
    parsed = counted(monkeypatch, ParserInline, "parse", 1)
    sanitised = counted(monkeypatch, blocks, "sanitize", 0)
    address = "data:image/png;base64," + base64.b64encode(PNG * 20).decode()
    sizes = new_bytes(source.format(address) + "and more words " * 200)
    assert sum(size > len(address) for size in sizes) == 1
    assert sum(sanitised) < 2 * len(address)
    assert max(parsed) < 1_000
