"""A saved table of records and a saved note of repairs, as a reader uses them."""

import csv
import io
import json

import pydantic
import pytest
from playwright.sync_api import expect

from ipystream import display_map, render


class Item(pydantic.BaseModel):
    name: str
    price: float
    stock: int = 0


@pytest.fixture(scope="module")
def page(browser):
    with browser.new_page(viewport={"width": 900, "height": 700}) as page:
        yield page


def show(page, text, **options):
    result = render(text, **options)
    page.set_content(result._repr_mimebundle_()["text/html"] + "<textarea></textarea>")
    return result


def copied(page):
    page.get_by_role("button", name="Copy table").click()
    page.locator("textarea").press("ControlOrMeta+v")
    pasted = io.StringIO(page.locator("textarea").input_value())
    return list(csv.DictReader(pasted, delimiter="\t"))


MARKDOWN = """| Name | Note |
|---|---|
| **A**\\_1 | [site](https://example.org/a) and https://example.org/b |
| ... | ... |
| Name | Note |
| $x^2$ | 10<sup>3</sup><br>"so" &amp; `on` |
"""


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (MARKDOWN, {}),
        (MARKDOWN, {"format": "table"}),
        ('name,price,x\ntea,2,a\nink,free,b\n...\n" pen ",3.50,c\n', {"schema": list[Item]}),
        ('[{"id": 1234567890123456789, "2": "b"}, 7, {"id": 2, "2": "c"}]', {"format": "table"}),
    ],
)
def test_copy_gives_the_rows(page, text, options):
    rows = show(page, text, **options).rows
    assert len(rows) == 2
    assert copied(page) == [{key: str(cell) for key, cell in row.items()} for row in rows]


def test_no_copied_cell_is_a_formula(page):
    show(page, json.dumps([{"=a": "\t=1+1", "b": [1, {"c": None}], "n": -2}]), format="table")
    assert copied(page) == [{"'=a": "'\t=1+1", "b": '[1, {"c": null}]', "n": "-2"}]


def test_the_footer_leads_to_each_bad_row(page):
    rows = [{"name": "x", "price": "free" if n % 25 == 0 else n} for n in range(1, 301)]
    show(page, json.dumps(rows), schema=list[Item])
    number = page.locator("tr:has(.ips-here) .ips-row")
    page.get_by_text("row 175", exact=True).click()
    expect(number).to_have_text("175")
    expect(number).to_be_in_viewport()
    for expected in range(25, 301, 25):
        page.get_by_text("all 12, one by one").press("Enter")
        expect(number).to_have_text(str(expected))


def test_numbers_align_to_the_right_and_an_error_widens_no_column(page):
    def widths(price):
        rows = [{"name": "tea", "price": 1200.5}, {"name": "ink", "price": price}]
        show(page, json.dumps(rows), schema=list[Item])
        return page.locator("th").evaluate_all("all => all.map(each => each.offsetWidth)")

    assert widths(2) == widths("?")
    expect(page.get_by_role("cell", name="1200.5")).to_have_css("text-align", "right")
    expect(page.get_by_role("cell", name="tea")).to_have_css("text-align", "start")


@pytest.mark.parametrize(
    ("form", "item", "fault", "message"),
    [
        ("[\n{}\n0]", '{"a": 1},\n', '{"fault": True},\n', "True"),
        ("See:\n```json\n[\n{}\n0]\n```", '{"a": 1},\n', '{"fault": True},\n', "True"),
        ("<r>{}</r>", "<a><b>1</b></a>", "<a><b>fault & co</b></a>", "bare &"),
    ],
)
def test_the_note_of_repairs_leads_to_each_one(page, form, item, fault, message):
    show(page, form.format((item * 150 + fault) * 2))
    page.locator(".ips-tree summary").first.click()  # a fold that hides the mark is opened
    page.locator(".ips-status summary").click()
    for lead in (page.locator("li", has_text=message), page.get_by_text("Show each in turn")):
        for number in range(2):
            lead.click()
            mark = page.locator(".ips-repair").nth(number)
            expect(mark).to_have_class("ips-repair ips-here")
            expect(mark).to_be_in_viewport()


def test_a_map_with_two_fields_has_its_status_in_sight_in_a_narrow_notebook(page):
    schema = pydantic.create_model("Pair", name=(str, ...), price=(float, ...))
    labels = display_map(
        lambda item: {"name": item, "price": 2}, ["tea"], schema=schema, view="none"
    )
    html = labels._repr_mimebundle_()["text/html"]
    page.set_content(f'<div style="width: 720px; font-size: 14px">{html}</div>')
    expect(page.get_by_role("columnheader", name="Status")).to_be_in_viewport(ratio=0.99)
