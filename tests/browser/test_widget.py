import pytest
from playwright.sync_api import expect

from tests.support.browser import LIVE, select, selected, serving, wait_for_gate, write_notebook
from tests.support.shapes import SHAPES
from tests.support.visible import text_of

IMPORTS = "import ipywidgets\nfrom ipystream import *\nfrom helpers import *\n"
SHOWN = f"{IMPORTS}w = StreamWidget()\ndisplay(w)\n"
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
