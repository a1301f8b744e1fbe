import pytest
from playwright.sync_api import expect

from tests.support.browser import LIVE, select, selected, serving, wait_for_gate, write_notebook
from tests.support.shapes import SHAPES
from tests.support.visible import text_of

IMPORTS = "import ipywidgets\nfrom ipystream import *\nfrom helpers import *\n"
SHOWN = f"{IMPORTS}w = StreamWidget()\ndisplay(w)\n"
AT_END = "box => box.scrollHeight - box.scrollTop - box.clientHeight < 2"
APP = f"""{IMPORTS}
answer, button = StreamWidget(), ipywidgets.Button(description="Ask")
button.on_click(lambda _: display_stream(gated("Half **bo", "ld** done."), view=answer))
ipywidgets.VBox([button, answer])
"""


def use_app(page, folder):
    answer = page.locator(".ips-widget")
    for _ in range(2):
        page.get_by_role("button", name="Ask").click()
        expect(answer.locator("[aria-busy=true] p")).to_have_text("Half bo")
        expect(answer.get_by_role("button", name="Stop")).to_be_hidden()
        wait_for_gate(folder, "next").unlink()
        expect(answer.locator("[aria-busy=false] p")).to_have_text("Half bold done.")
        expect(answer.get_by_role("status")).to_have_text("Answer complete")


@pytest.mark.parametrize("app", ["lab", "notebook"])
def test_a_button_streams_into_a_reused_widget(lab, app):
    notebook = lab.new(APP, app=app)
    notebook.run(0)
    use_app(notebook.page, lab.folder)


@pytest.mark.parametrize("app", ["lab", "notebook"])
def test_the_first_cell_streams_in_place_under_run_all_and_is_saved_at_any_moment(lab, app):
    notebook = lab.new(
        f"""{IMPORTS}
def run():
    yield from [ToolCall("a", "tide", {{"port": "Oslo"}}), ToolResult("a", "High"), "Keep these"]
    yield from gated(" words", " and more.")
display_stream(run())""",
        "1",
        app=app,
    )
    notebook.start_all()
    output = notebook.output(0)
    expect(output.locator(LIVE)).to_contain_text("Keep these words")
    output.locator("summary").first.click()
    select(output.locator("p").last, "these")
    assert "Unfinished" in notebook.save_when_it_has("these words")
    assert "Unfinished" not in output.inner_text()
    notebook.release("next")
    notebook.wait_for_cell(1)
    expect(output.locator(LIVE)).to_have_count(0)
    expect(output.locator("details").first).to_have_attribute("open", "")
    assert selected(notebook.page) == "these"
    saved = text_of(html := notebook.save_when_it_has("and more"))
    assert (saved.count("Keep"), "Unfinished" in saved, "<script" in html) == (1, False, False)


def test_a_voila_page_streams(lab):
    write_notebook(lab.folder / "app.ipynb", [APP])

    def command(port):
        return ["voila", "app.ipynb", "--no-browser", "--Voila.ip=127.0.0.1", f"--port={port}"]

    with serving(lab.folder, command) as address, lab.browser.new_page() as page:
        page.goto(address)
        use_app(page, lab.folder)


def test_a_selection_survives_in_a_growing_paragraph(lab):
    source = f"gated('Keep these words, and', {' ' + SHAPES['paragraph'](4000)!r})"
    notebook = lab.new(f"{SHOWN}display_stream({source}, view=w)")
    notebook.start(0)
    output = notebook.output(0)
    expect(output.locator("p")).to_have_text("Keep these words, and")
    select(output.locator("p"), "these words")
    notebook.release("next")
    expect(output.get_by_role("status")).to_have_text("Answer complete")
    assert selected(notebook.page) == "these words"


def test_folds_and_scrolling_survive_in_growing_json(lab):
    numbers = ", ".join(map(str, range(100)))
    parts = [
        f'{{"first": {{"a": "folded"}}, "more": [{numbers}, "one"',
        f', {numbers}, "two"',
        "]}",
    ]
    notebook = lab.new(f"{SHOWN}display_stream(gated(*{parts!r}), view=w)")
    notebook.start(0)
    tree = notebook.output(0).locator(".ips-tree")
    expect(tree).to_contain_text("one")
    assert tree.evaluate(AT_END)
    tree.locator("summary", has_text="first").click()
    tree.evaluate("box => box.scrollTop = 40")
    notebook.release("next")
    expect(tree).to_contain_text("two")
    notebook.release("next")
    expect(notebook.output(0).get_by_role("status")).to_have_text("Answer complete")
    assert tree.evaluate("box => box.scrollTop") == 40
    assert "folded" not in tree.inner_text()


def test_every_view_ends_as_the_one_shot_rendering_also_after_a_reload(lab):
    text = "<think>Hmm.\n\nSo.</think>" + "Python and JavaScript count 🙂 differently. " * 30
    text += "\n\n" + "\n\n".join(
        SHAPES[shape](2500) for shape in ("answer", "list", "table", "fence", "paragraph")
    )
    notebook = lab.new(
        f"{SHOWN}r = display_stream(typed({text!r}, 0.004, 23), view=w)",
        "w",
        "r",
        size=(1100, 900),  # a page of its own, to reload
    )
    notebook.run_all()
    # JupyterLab's table of contents puts a span into headings, and an output has what it needs
    # where it is untrusted.
    shape = """root => root.innerHTML
        .replaceAll('<span class="numbering-entry"></span>', '')
        .replaceAll(/ (onclick|target|style)="[^"]*"|<.?rp>/g, '')"""
    expected = notebook.output(2).locator(".ips").evaluate(shape)

    def check(index):
        content = notebook.output(index).locator(".ips-widget > [aria-busy=false]")
        assert content.evaluate(shape) == expected

    check(0)
    check(1)
    notebook.save()
    notebook.reload()
    check(0)


@pytest.mark.parametrize(
    "call",
    [
        "await display_stream(endless('So far'), view='widget')",
        "display_stream(gated('So far', 'never'), view='widget', background=True)",
    ],
    ids=["awaited", "background"],
)
def test_stop_ends_the_stream_and_leaves_static_html(lab, call):
    notebook = lab.new(IMPORTS + call)
    notebook.start(0)
    output = notebook.output(0)
    expect(output).to_contain_text("So far")
    output.get_by_role("button", name="Stop").click()
    expect(output.locator(".jp-RenderedHTML .ips-status")).to_have_text("Stopped")
    notebook.wait_for_cell(0)
    assert "<script" not in notebook.save_when_it_has("Stopped")


def test_compare_streams_side_by_side(lab):
    notebook = lab.new(f"{IMPORTS}compare({{'a': typed('Left'), 'b': gated('Right', ' side')}})")
    notebook.start(0)
    left, right = (notebook.output(0).locator("p", has_text=word) for word in ("Left", "Right"))

    def check_places():
        expect(left).to_be_visible()
        expect(right).to_be_visible()
        assert left.bounding_box()["y"] == right.bounding_box()["y"]
        assert left.bounding_box()["x"] < right.bounding_box()["x"]

    check_places()
    notebook.release("next")
    notebook.wait_for_cell(0)
    expect(notebook.output(0).locator(".ips-columns")).to_contain_text("Right side")
    check_places()
