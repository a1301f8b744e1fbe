"""Tool rows, Copy buttons and saved pages, as a reader sees them."""

import pytest
from playwright.sync_api import expect

from ipystream import ToolCall, ToolResult, display_stream, record, replay

WORDS = "a few words in a cell"


@pytest.fixture
def show(browser, tmp_path):
    """Open a saved page. It fails the test if the page loads anything or logs an error."""
    page, faults = browser.new_page(), []
    page.on("request", lambda each: each.is_navigation_request() or faults.append(each.url))
    page.on("console", lambda message: faults.append(message.text))

    def show(chunks, width=900, **options):
        display_stream(chunks, view="none", **options).save(tmp_path / "page.html")
        page.set_viewport_size({"width": width, "height": 700})
        page.goto((tmp_path / "page.html").as_uri())
        return page

    yield show
    page.close()
    assert faults == []


def is_uncovered(locator):
    return locator.evaluate(
        """node => {
            const box = node.getBoundingClientRect();
            const corners = [[box.left + 3, box.top + 3], [box.right - 3, box.bottom - 3]];
            return corners.every(([x, y]) => node.contains(document.elementFromPoint(x, y)));
        }"""
    )


def test_parallel_calls_keep_their_arguments_in_a_narrow_column(show):
    calls = [
        ToolCall(city, "get_the_weather_forecast", {"days": 3, "units": "metric", "city": city})
        for city in ("Oslo", "Bergen")
    ]
    page = show([*calls, *(ToolResult(call.id, WORDS * 9) for call in calls)], width=280)
    for arguments in page.locator(".ips-call-arguments").all():
        assert arguments.evaluate("node => node.scrollWidth <= node.clientWidth")
        assert is_uncovered(arguments)
    assert page.evaluate("document.documentElement.scrollWidth") == 280


@pytest.mark.parametrize("is_replayed", [False, True])
def test_an_empty_result_and_the_type_of_a_failure_are_named(show, tmp_path, is_replayed):
    outcomes = ["", " \n", TimeoutError(), KeyError("city")]
    events = [ToolCall(str(n), "f", {}) for n in range(4)]
    events += [ToolResult(str(n), each, is_error=n > 1) for n, each in enumerate(outcomes)]
    if is_replayed:
        list(record(events, tmp_path / "run.jsonl"))
        events = replay(tmp_path / "run.jsonl")
    expect(show(events).locator(".ips-call-outcome")).to_have_text(
        ["→ (empty)", "→ (empty)", "→ Failed: TimeoutError", "→ Failed: KeyError: 'city'"]
    )


@pytest.mark.parametrize(
    "text", [f"a|b\n-|-\n{WORDS}|{WORDS}", f"```csv\na,b\n{WORDS},{WORDS}\n```"], ids=["md", "csv"]
)
def test_a_tables_button_takes_no_width_and_covers_no_heading(show, text):
    page = show([text])
    row = page.locator("tbody tr").bounding_box()
    page.add_style_tag(content=f".ips {{ width: {row['width'] + 3}px }}")
    assert page.locator("tbody tr").bounding_box()["height"] == row["height"]
    page.locator("tbody tr").hover()
    button = page.get_by_role("button", name="Copy table")
    expect(button).to_have_css("opacity", "1")
    assert is_uncovered(button)
    letters_top = page.locator("th").last.evaluate(
        """cell => {
            const range = new Range();
            range.selectNodeContents(cell);
            return range.getBoundingClientRect().top;
        }"""
    )
    box = button.bounding_box()
    assert box["y"] + box["height"] <= letters_top + 1


def test_a_long_tables_button_stays_in_sight_when_the_table_is_at_its_end(show):
    page = show(["a,b\n" + "1,2\n" * 300], format="table")
    page.locator(".ips-table").evaluate("box => box.scrollTo(0, box.scrollHeight)")
    page.locator("tbody tr").last.hover()
    assert is_uncovered(page.get_by_role("button", name="Copy table"))


def test_a_saved_page_follows_the_theme_and_works_with_nothing_loaded(show):
    text = "<think>Hm.</think>![a](https://example.org/a.png)\n\n```\nls -l\n```"
    page = show([text], images=True)
    for scheme, paper in (("dark", "rgb(22, 24, 28)"), ("light", "rgb(255, 255, 255)")):
        page.emulate_media(color_scheme=scheme)
        expect(page.locator("html")).to_have_css("background-color", paper)
    page.locator(".ips-thoughts > summary").click()
    expect(page.get_by_text("Hm.")).to_be_visible()
    page.get_by_role("button", name="Copy code").click()
    page.evaluate("document.body.append(document.createElement('textarea'))")
    page.locator("textarea").press("ControlOrMeta+v")
    assert page.locator("textarea").input_value().strip() == "ls -l"
