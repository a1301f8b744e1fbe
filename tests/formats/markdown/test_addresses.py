import pytest

from tests.support.markdown import finished, frames


@pytest.mark.parametrize("source", ["![a]({})", '<img src="{}" alt="a">', "| ![a]({}) |\n|-|"])
@pytest.mark.parametrize(
    ("images", "address", "loads"),
    [
        (False, "https://a.org/i.png", False),
        (True, "https://a.org/i.png", True),
        (True, "data:image/png;base64,AAAA", False),
        (True, "//a.org/i.png", False),
        (["A.org"], "https://a.ORG/i.png", True),
        (["a.org"], "https://b.org/a.org", False),
        (["a.org"], "https://a.org.b.org/i.png", False),
        (["a.org"], "https://a.org@b.org/i.png", False),
        (["a.org"], "https://b.org\\@a.org/i.png", False),
    ],
)
def test_an_image_loads_only_where_it_is_allowed(source, images, address, loads):
    drawn = frames(source.format(address), images=images)
    assert ("<img" in drawn[-1]) == loads
    assert loads or not any("<img" in html for html in drawn)


@pytest.mark.parametrize("dialect", ["chat", "gfm"])
@pytest.mark.parametrize(
    "address", ["javascript:a", "JaVa&#9;Script:a", "&#106;avascript:a", "file:///a", "//a.org"]
)
def test_other_schemes_get_no_href(dialect, address):
    source = f'[a]({address}) <{address}> [b]\n\n<a href="{address}">c</a>\n\n[b]: {address}'
    assert "<a href" not in finished(source, dialect=dialect)


def test_only_gfm_links_a_relative_address():
    assert 'href="b.md"' in finished("[a](b.md)", dialect="gfm")
    assert finished("[a](b.md)") == "<p>a (b.md)</p>"
