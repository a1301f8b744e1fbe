import nh3
import pytest

from ipystream.model.markup import escape, sanitize


def test_escape_fits_content_and_attributes():
    assert escape('<a href="b">&') == "&lt;a href=&quot;b&quot;&gt;&amp;"


@pytest.mark.parametrize(
    ("html", "clean"),
    [
        ("a<script>b()</script><style>c{}</style>", "a"),
        ('<p id="a" name="b" onclick="c()" data-d="e" style="color:red">f', "<p>f</p>"),
        ('<a href="javascript:a()">b</a>', '<a rel="noopener noreferrer">b</a>'),
        ('<img src="https://a.org/b.png">', ""),
        ('<span style="position:fixed">a</span>', "<span>a</span>"),
        ('<span style="display:none">a</span>', '<span style="display:none">a</span>'),
        (
            '<math href="a"><mi style="color:red;text-align:left">x</mi></math>',
            '<math><mi style="text-align:left">x</mi></math>',
        ),
        ("<tr><td>a</td></tr>", "<tr><td>a</td></tr>"),
    ],
)
def test_policy(html, clean):
    assert sanitize(html) == clean


def test_an_input_is_only_ever_a_disabled_checkbox():
    assert sanitize('<input type="password">') == '<input type="checkbox" disabled="">'


def test_images_pass_only_when_asked_for():
    image = '<img src="https://a.org/b.png" alt="c">'
    assert sanitize(image, images=True) == image


def test_plain_text_that_skips_the_sanitiser_comes_out_as_it_would_have():
    characters = [*map(chr, range(0x180)), "\u2028", "\ufeff", "\ufffe", "🙂"]
    for text in (f"{each}a{each}" for each in characters):
        assert sanitize(text) == nh3.clean(text)
