import pytest
from playwright.sync_api import expect

from tests.support.browser import LIVE

pytestmark = pytest.mark.slow

IMPORTS = "from helpers import *\nfrom ipystream import *"
GRID = """
def ask(prompt, model):
    return gated(f"**{model}** on {prompt}", " ended") if prompt == 29 and model == "c" else ["Yes"]

sources = {(p, m): lambda p=p, m=m: ask(p, m) for p in range(30) for m in "abc"}
results = compare(sources, concurrency=6)
"""


def test_a_grid_shows_progress_and_an_open_cell_stays_open(lab):
    notebook = lab.new(IMPORTS, GRID)
    notebook.run(0)
    notebook.start(1)
    grid = notebook.output(1)
    expect(grid).to_contain_text("89 of 90 ended · 1 running")
    last = grid.locator("td > details[data-answer='29-2-0']")
    last.locator("summary").click()
    expect(last.locator("strong")).to_be_visible()
    notebook.release("next")
    notebook.wait_for_cell(1)
    expect(grid).to_contain_text("90 of 90 ended")
    expect(last.locator("p", has_text="c on 29 ended")).to_be_visible()
    expect(grid.locator("td > details[open]")).to_have_count(1)


def test_a_maps_row_opens_while_it_runs_under_run_all(lab):
    code = "labels = display_map(lambda n: gated('**Row**', ' ends') if n else 'Yes', range(2))"
    notebook = lab.new(f"{IMPORTS}\n{code}", "1")
    notebook.start_all()
    row = notebook.output(0).locator("details", has_text="Row")
    row.locator("summary").click()
    expect(row.locator("strong")).to_be_visible()
    notebook.release("next")
    notebook.wait_for_cell(1)
    expect(row.locator("p", has_text="Row ends")).to_be_visible()


def test_a_maps_row_keeps_its_height_when_its_answer_begins(lab):
    code = "labels = display_map(lambda item: gated('', 'Yes'), ['A long review. ' * 8])"
    notebook = lab.new(f"{IMPORTS}\n{code}")
    notebook.start_all()
    waiting = notebook.output(0).locator(f"{LIVE} tbody tr", has_text="Running").bounding_box()
    notebook.release("next")
    notebook.wait_for_cell(0)
    expect(notebook.output(0).locator(LIVE)).to_have_count(0)
    ended = notebook.output(0).locator("tbody tr").bounding_box()
    assert ended["height"] == pytest.approx(waiting["height"], abs=2)


def test_a_long_map_keeps_its_height_and_header_and_can_show_only_what_failed(lab):
    code = "labels = display_map(lambda n: 'Yes' if n % 100 else 1 / 0, range(500))"
    notebook = lab.new(IMPORTS, code)
    notebook.run(0)
    notebook.run(1)
    output = notebook.output(1)
    expect(output).to_contain_text("500 of 500 ended · 5 failed")
    box = output.locator(".ips-grid")
    box.evaluate("box => box.scrollTop = 900")
    assert box.bounding_box()["height"] < 600
    assert box.locator("thead").bounding_box()["y"] == pytest.approx(box.bounding_box()["y"], abs=2)
    output.get_by_text("Show only what failed").click()
    expect(box.locator("tbody > tr:visible")).to_have_count(5)


def test_a_long_error_stays_in_its_column(lab):
    code = "compare({'a': lambda: float('*' * 300), 'b': 'Words.', 'c': 'More.'})"
    notebook = lab.new(f"{IMPORTS}\n{code}")
    notebook.run(0)
    error = notebook.output(0).locator(".ips-is-error")
    edge = error.evaluate("each => each.getBoundingClientRect().left + each.scrollWidth")
    assert edge <= notebook.output(0).locator(".ips-column-name").nth(1).bounding_box()["x"]


def test_many_columns_wrap_at_a_readable_width(lab):
    notebook = lab.new(f"{IMPORTS}\ncompare({{n: 'Some words.' for n in range(8)}})")
    notebook.run(0)
    boxes = [each.bounding_box() for each in notebook.output(0).locator(".ips-column-name").all()]
    assert len(boxes) == 8
    assert min(box["width"] for box in boxes) > 200


def test_a_scrubber_moves_keeps_its_panes_in_view_and_saves_no_widget(lab):
    notebook = lab.new(
        f"{IMPORTS}\nscrubber = scrub('tour', start=250)\nscrubber", "scrubber.slider.value"
    )
    notebook.run(0)
    output = notebook.output(0)
    raw, _, ours = output.locator(".ips-pane").all()
    before = raw.inner_text()
    output.get_by_role("slider").press("ArrowRight")
    expect(raw).not_to_have_text(before)
    pane, area = ours.bounding_box(), output.bounding_box()
    assert pane["x"] + pane["width"] <= area["x"] + area["width"]
    notebook.run(1)
    expect(notebook.output(1)).to_contain_text("251")
    output.get_by_role("button", name="Play").click()
    expect(output.locator("output")).to_have_text(output.get_by_role("slider").get_attribute("max"))
    assert set(notebook.save().cells[0].outputs[0].data) == {"text/html", "text/plain"}
