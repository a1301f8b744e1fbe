"""Shaded tokens in the saved HTML, on a bare page."""

import io
import json
from math import log

import pytest
from PIL import Image, ImageChops

from ipystream import Token, display_stream
from tests.support.chunks import in_pieces

PROSE = (
    "Jupiter has **many** [moons](https://example.org), `95` or $x^2$. " * 6
    + "\n\n# Moons\n\n- One\n- Two\n\n| Planet | Moons |\n|-|-:|\n| Jupiter | 798 |\n\n"
    + "```python\ndef f(a):\n    return a\n```"
)
RECORDS = json.dumps([{"planet": "Jupiter", "moons": 798}, {"planet": "Mars", "moons": 2}])
ANSWERS = {
    "auto": PROSE,
    "text": PROSE,
    "json": RECORDS,
    "table": RECORDS,
    "xml": "<a><b>c d</b></a>",
}
PLACES = """() => {
    const places = [], range = new Range();
    const texts = document.createTreeWalker(document.querySelector('.ips'), NodeFilter.SHOW_TEXT);
    for (let node; (node = texts.nextNode()); ) {
        if (node.parentElement.closest('.ips-legend, .ips-footer')) continue;
        for (const {0: letter, index} of node.data.matchAll(/\\S/g)) {
            range.setStart(node, index);
            range.setEnd(node, index + 1);
            const {x, y} = range.getBoundingClientRect();
            places.push([letter, x, y]);
        }
    }
    return places;
}"""
POP_UP = "token => getComputedStyle(token.firstChild, '::after').content"


def saved(text, **options):
    chunks = [
        Token(piece, log((0.9, 0.6, 0.3, 0.02)[number % 4]), {"<other>": log(0.05)})
        for number, piece in enumerate(in_pieces(text, 3))
    ]
    return display_stream(chunks, view="none", **options)._repr_mimebundle_()["text/html"]


@pytest.fixture(scope="module")
def page(browser):
    with browser.new_page(viewport={"width": 700, "height": 700}) as page:
        yield page


@pytest.mark.parametrize("name", ANSWERS)
def test_every_letter_stays_where_it_was(page, name):
    page.set_content(saved(ANSWERS[name], format=name))
    plain = page.evaluate(PLACES)
    page.set_content(saved(ANSWERS[name], format=name, tokens=True))
    assert page.locator(".ips-token").count() > 3
    for (letter, *place), (same, *shaded) in zip(plain, page.evaluate(PLACES), strict=True):
        assert (same, shaded) == (letter, pytest.approx(place, abs=1))


def test_the_shades_differ_in_more_than_colour(page):
    page.set_content(saved("abcdefghijkl", tokens=True))
    lines = page.locator(".ips-token > *").evaluate_all(
        "all => all.map(getComputedStyle).map(s => s.textDecorationLine + s.textDecorationStyle)"
    )
    assert len(set(lines)) == 4
    assert lines[0].startswith("none")


def test_the_keyboard_and_the_pointer_open_a_tokens_details_outside_what_scrolls(page):
    page.set_content(saved("| a |\n|-|\n| 798 |", tokens=True))
    page.mouse.move(600, 600)
    token, table = page.locator("td .ips-token").last, page.locator("table").bounding_box()
    below = {"x": 0, "y": table["y"] + table["height"], "width": 400, "height": 30}
    closed = Image.open(io.BytesIO(page.screenshot(clip=below)))
    assert token.evaluate(POP_UP) == "none"
    page.locator(".ips-token").nth(-2).focus()
    page.keyboard.press("Tab")
    assert "'798' 90.0%" in token.evaluate(POP_UP)
    token.blur()
    token.hover()
    assert all(word in token.evaluate(POP_UP) for word in ("%, at ", "'<other>' 5.0%"))
    opened = Image.open(io.BytesIO(page.screenshot(clip=below)))
    assert ImageChops.difference(closed.convert("RGB"), opened.convert("RGB")).getbbox()


@pytest.mark.parametrize(("name", "button"), [("table", "Copy table"), ("auto", "Copy code")])
def test_what_is_copied_is_the_same(page, name, button):
    copied = []
    for tokens in (False, True):
        page.set_content(saved(ANSWERS[name], format=name, tokens=tokens) + "<textarea></textarea>")
        page.get_by_role("button", name=button).press("Enter")
        page.locator("textarea").press("ControlOrMeta+v")
        copied.append(page.locator("textarea").input_value())
    assert copied[0] == copied[1] != ""
