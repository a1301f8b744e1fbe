import pytest
from playwright.sync_api import expect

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
    last = grid.locator("td > details").last
    last.locator("summary").click()
    expect(last.locator("strong")).to_be_visible()
    notebook.release("next")
    notebook.wait_for_cell(1)
    expect(grid).to_contain_text("90 of 90 ended")
    expect(last.locator("p", has_text="c on 29 ended")).to_be_visible()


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
