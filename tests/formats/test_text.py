import lxml.html
import pytest

from ipystream import render
from tests.support.chunks import chunkings, stream


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("**as typed** <b> & more", "**as typed** <b> & more"),
        ("\n  indented\n", "\n  indented\n"),
        ("10%\r55%\r100%\ndone", "100%\ndone"),
        ("loading...\rok", "okading..."),
        ("one\r\ntwo\r\n", "one\ntwo\n"),
        ("x" * 1200 + "\r" + "y" * 1100 + "\nz", "y" * 1100 + "x" * 100 + "\nz"),
    ],
    ids=range(6),
)
def test_shows_what_a_terminal_would(text, shown):
    whole = render(text, format="text").html
    assert lxml.html.fromstring(whole).text_content() == shown
    for chunks in chunkings(text):
        assert stream(chunks, format="text")[1].html == whole
