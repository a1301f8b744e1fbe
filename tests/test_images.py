import pytest

from ipystream.model.markup import image_html, sanitize

PNG = b"\x89PNG\r\n\x1a\n" + bytes(20)


@pytest.mark.parametrize(
    ("data", "media_type"),
    [(PNG, "png"), (b"\xff\xd8\xff\xe0", "jpeg"), (b'<?xml version="1.0"?>\n<svg >', "svg+xml")],
)
def test_an_image_passes_the_sanitiser_under_its_true_type(data, media_type):
    html = image_html(data, 100)
    assert sanitize(html) == html
    assert html.startswith(f'<img src="data:image/{media_type};base64,')


@pytest.mark.parametrize(("data", "cause"), [(PNG * 9, "max_image_bytes=100"), (b"<p>", "not PNG")])
def test_an_image_that_is_not_shown_says_why(data, cause):
    assert cause in sanitize(image_html(data, 100))


@pytest.mark.parametrize(
    "tag",
    [
        '<a href="data:text/html,x">a</a>',
        '<a href=" da\tta:image/png;base64,AA==">a</a>',
        '<img src="data:text/html;base64,AA==">',
        '<img src="https://example.org/a.png">',
        '<img src="a.png">',
    ],
)
def test_an_image_lets_no_other_address_through_beside_it(tag):
    image = image_html(PNG, 100)
    rest = sanitize(image + tag).removeprefix(image)
    assert "src" not in rest
    assert "href" not in rest
