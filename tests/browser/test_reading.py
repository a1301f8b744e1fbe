"""What a reader does to an answer while it grows must survive. These tests share one kernel."""

import json

import pytest
from playwright.sync_api import expect

from tests.support.browser import select, selected, wait_for_gate

IMPORTS = "import ipywidgets\nfrom ipystream import *\nfrom helpers import *\n"
AT_END = "box => box.scrollHeight - box.scrollTop - box.clientHeight < 2"
SAVED = ".ips:not(.ips-widget, .ips-live)"


def records(first, last):
    return "".join(json.dumps({"id": n, "name": f"row {n}"}) + ", " for n in range(first, last))


def lines(first, last):
    return "".join(f"value_{n} = compute({n})\n" for n in range(first, last))


@pytest.fixture(scope="module")
def opened(server):
    notebook = server.new(IMPORTS, "", "")
    notebook.run(0)
    return notebook


@pytest.fixture
def notebook(opened):
    errors = []
    opened.page.on("pageerror", lambda error: errors.append(error))
    yield opened
    if opened.output(1).locator("[aria-busy=true]").count():
        opened.interrupt()
    opened.wait_for_cell(1)
    opened.page.evaluate("getSelection().removeAllRanges()")
    assert errors == []


def stream(notebook, *parts, view="'auto'", before=""):
    return notebook.start_code(
        f"{before}\ndisplay_stream(gated(*{parts!r}, size=400), view={view})"
    )


def finish(notebook):
    notebook.release("next")
    expect(notebook.output(1).locator(SAVED).last).to_be_visible()
    notebook.wait_for_cell(1)


def wait_until(locator, condition):
    locator.page.wait_for_function(condition, arg=locator.element_handle())


def test_a_growing_tree_stays_whole_with_its_folds_and_scrolling_to_the_end(notebook):
    parts = ("[" + records(0, 100), records(100, 200), '"end"]')
    output = stream(notebook, *parts)
    tree = output.locator(".ips-tree")
    expect(tree).to_contain_text("row 99")
    assert tree.evaluate(AT_END)
    tree.locator("summary").nth(1).click()
    tree.evaluate("box => box.scrollTop = 3000")
    notebook.release("next")
    expect(tree).to_contain_text("row 199")
    top = tree.bounding_box()["y"]
    finish(notebook)
    assert (tree.evaluate("box => box.scrollTop"), tree.bounding_box()["y"]) == (3000, top)
    assert '"row 0"' not in tree.inner_text()
    assert '"row 1"' in tree.inner_text()
    saved, _ = notebook.save().cells[1].outputs
    assert set(saved.data) == {"text/html", "text/plain"}


def test_a_tree_that_was_followed_is_still_at_its_end_when_it_is_complete(notebook):
    tree = stream(notebook, "[" + records(0, 200), '"end"]').locator(".ips-tree")
    expect(tree).to_contain_text("row 199")
    finish(notebook)
    wait_until(tree, AT_END)


def test_growing_code_can_be_read_selected_and_copied_and_the_page_does_not_jump(notebook):
    output = stream(notebook, "```python\n" + lines(0, 100), lines(100, 375), "```")
    page, code = notebook.page, output.locator("pre")
    expect(code).to_contain_text("compute(99)")
    select(code, "value_80")
    notebook.release("next")
    expect(code).to_contain_text("compute(374)")
    assert selected(page) == "value_80"
    output.get_by_role("button", name="Copy code").click()
    assert page.evaluate("navigator.clipboard.readText()").strip() == lines(0, 375).strip()
    select(code, "value_80")
    page.evaluate("getSelection().anchorNode.parentElement.scrollIntoView({block: 'center'})")
    place = "getSelection().getRangeAt(0).getBoundingClientRect().top"
    before = page.evaluate(place)
    finish(notebook)
    assert selected(page) == "value_80"
    assert page.evaluate(place) == pytest.approx(before, abs=1)


def test_a_selection_survives_a_list_that_turns_loose(notebook):
    output = stream(notebook, "1. Build the wheel\n2. Test\n3. Ship", "\n\n   Tag it first.", "")
    expect(output.locator("li")).to_have_count(3)
    select(output.locator("li").first, "the wheel")
    notebook.release("next")
    expect(output.locator("li > p")).to_have_count(4)
    assert selected(notebook.page) == "the wheel"
    finish(notebook)
    assert selected(notebook.page) == "the wheel"


@pytest.mark.parametrize("reader", ["scrolls", "selects", "watches"])
def test_thoughts_fold_unless_they_are_being_read(notebook, reader):
    thoughts = "".join(f"Step {n}.\n\n" for n in range(30))
    output = stream(notebook, "<think>" + thoughts, "</think>The answer", ".")
    box = output.locator(".ips-scroll")
    expect(box).to_contain_text("Step 29")
    if reader == "scrolls":
        box.evaluate("box => box.scrollTop = 50")
    elif reader == "selects":
        select(box, "Step 28")
    notebook.release("next")
    expect(output).to_contain_text("The answer")
    assert box.is_visible() == (reader != "watches")
    finish(notebook)
    assert box.is_visible() == (reader != "watches")


def test_stop_stays_in_reach_and_answers_a_click_while_the_kernel_is_busy(notebook):
    output = notebook.start_code("""
        async def busy():
            yield "A line.\\n\\n" * 200
            await asyncio.to_thread(gate, "shown")
            gate("next")
            await asyncio.Event().wait()
        await display_stream(busy())
    """)
    expect(output.locator("p")).to_have_count(200)
    stop = output.locator(".ips-stop")
    for paragraph in (0, 100):
        output.locator("p").nth(paragraph).scroll_into_view_if_needed()
        expect(stop).to_be_in_viewport(ratio=1)
    notebook.release("shown")
    wait_for_gate(notebook.path.parent, "next")
    stop.evaluate("button => { button.click(); window.answer = button.textContent }")
    assert notebook.page.evaluate("answer") == "Stopping…"
    finish(notebook)
    expect(output).to_contain_text("Stopped")


def test_a_tree_follows_its_end_after_a_switch_of_tabs(notebook):
    parts = ("[" + records(0, 30), records(30, 60), records(60, 90), "1]")
    tree = stream(notebook, *parts).locator(".ips-tree")
    expect(tree).to_contain_text("row 29")
    notebook.command("launcher:create")
    expect(tree).not_to_be_in_viewport()
    notebook.release("next")
    expect(tree).to_contain_text("row 59")
    notebook.show()
    wait_until(tree, AT_END)
    notebook.release("next")
    expect(tree).to_contain_text("row 89")
    assert tree.evaluate(AT_END)
    finish(notebook)


@pytest.mark.parametrize(
    "layout",
    [
        "w = box = StreamWidget(layout={'height': '150px'})",
        "w = StreamWidget(); box = ipywidgets.VBox([w], layout={'height': '150px'})",
    ],
    ids=["its own", "its box's"],
)
def test_a_widget_with_a_fixed_height_follows(notebook, layout):
    output = stream(notebook, "Line.\n\n" * 30, "Last.", view="w", before=f"{layout}\ndisplay(box)")
    expect(output.locator("p")).to_have_count(30)
    notebook.release("next")
    expect(output.get_by_text("Last.")).to_be_in_viewport()
    assert output.bounding_box()["height"] < 200


def test_a_widget_does_not_overflow_its_box(notebook):
    before = "w = StreamWidget(); display(ipywidgets.VBox([w]))"
    output = stream(notebook, "Yes.", view="w", before=before)
    expect(output.get_by_role("status")).to_have_text("Answer complete")
    for box in (".widget-vbox", ".ips-widget-box"):
        assert output.locator(box).evaluate("box => box.scrollHeight - box.clientHeight") == 0


def test_folds_that_were_opened_in_columns_stay_open(notebook):
    output = notebook.start_code(
        "compare({name: gated('<think>Hmm.</think>Yes', *more) "
        "for name, more in {'a': [], 'b': [], 'c': ['.']}.items()})"
    )
    expect(output.get_by_text("Yes")).to_have_count(3)
    for column in (0, 2):
        output.locator("summary").nth(column).click()
    notebook.release("next")
    expect(output.locator(".ips-widget")).to_have_count(0)
    are_open = output.locator(".ips details").evaluate_all("all => all.map(each => each.open)")
    assert are_open == [True, False, True]


def test_a_loop_takes_one_output_for_each_answer(notebook):
    output = notebook.start_code(
        "for _ in range(14): display_stream(typed('One.\\n\\nTwo.\\n\\nThree.', 0.03, 6))"
    )
    notebook.wait_for_cell(1)
    expect(output.locator(".jp-OutputArea-child")).to_have_count(15)  # and one for all patches
    expect(output.locator(SAVED)).to_have_count(14)


def test_as_outputs_a_crop_says_so_and_has_no_copy_button(notebook):
    output = stream(notebook, "```python\n" + lines(0, 600), "```", view="'output'")
    expect(output).to_contain_text("compute(599)")
    expect(output.locator(".ips-limit:has(+ pre)")).to_contain_text("Only the end")
    expect(output.locator("button")).to_have_count(0)
    notebook.release("next")
    output.get_by_role("button", name="Copy code").click()
    assert notebook.page.evaluate("navigator.clipboard.readText()") == lines(0, 600)
