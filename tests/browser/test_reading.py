"""What a reader does to an answer while it grows must survive. These tests share one kernel."""

import json

import pytest
from playwright.sync_api import expect

from tests.support.browser import select, selected, wait_for_gate
from tests.support.shapes import SHAPES

IMPORTS = "import ipywidgets\nfrom ipystream import *\nfrom helpers import *\n"
SHOWN = "w = StreamWidget()\ndisplay(w)\n"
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


@pytest.mark.parametrize("is_wheeled", [False, True], ids=["untouched", "wheeled to its end"])
def test_a_reversed_box_follows_at_any_fraction_of_a_pixel(notebook, is_wheeled):
    before = (
        "w = StreamWidget(layout={'flex': 'none'})\n"
        "display(ipywidgets.VBox([w], layout={'flex_flow': 'column-reverse', 'height': '300.4px'}))"
    )
    steps = ["Line.\n\n" * 15 + "Start."] + [f"\n\nA.\n\nB.\n\nStep {n}." for n in range(8)]
    output = stream(notebook, *steps, view="w", before=before)
    output.get_by_text("Start.").hover()
    for n in range(8):
        if is_wheeled:
            output.locator(".widget-vbox").evaluate("box => box.scrollBy(0, 100)")
        notebook.release("next")
        expect(output.get_by_text(f"Step {n}.")).to_be_in_viewport()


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


@pytest.mark.parametrize(
    ("first", "rest", "so_far"),
    [
        ('{"city":"Oslo","tags":["col', 'd",]}', '"city": "Oslo"'),
        ("<trip><city>Oslo</city><tag>col", "d & wet</trip>", "<city>Oslo</city>"),
    ],
    ids=["json", "xml"],
)
def test_data_is_a_tree_mid_stream_and_folds(notebook, first, rest, so_far):
    notebook.start_code(f"display_stream(gated({first!r}, {rest!r}))")
    output = notebook.output(1)
    expect(output.locator(".ips-tree")).to_contain_text("col")
    expect(output.locator(".ips-tree")).to_contain_text(so_far)
    expect(output.locator(".ips-pending").first).to_be_visible()
    notebook.release("next")
    notebook.wait_for_cell(1)
    expect(output.locator(".ips-status")).to_contain_text("repaired", ignore_case=True)
    expect(output.locator(".ips-pending")).to_have_count(0)
    output.locator(".ips-tree summary").first.press("Enter")
    expect(output).not_to_contain_text("Oslo", use_inner_text=True)


def test_the_end_of_a_long_tree_is_laid_out_only_when_it_is_scrolled_to(notebook):
    notebook.start_code(f"display_stream({SHAPES['json'](20_000)!r}, view='final')")
    notebook.wait_for_cell(1)
    last = notebook.output(1).locator(".ips-tree summary").last
    is_laid_out = "line => line.checkVisibility({contentVisibilityAuto: true})"
    assert not last.evaluate(is_laid_out)
    last.evaluate("line => line.scrollIntoView()")
    notebook.page.wait_for_function(is_laid_out, arg=last.element_handle())
    expect(last).to_be_in_viewport()


@pytest.mark.parametrize("view", ["'output'", "'final'", "w"])
def test_buttons_copy_by_mouse_and_keyboard(notebook, view):
    codes = ["echo <a> && ls\n", "pwd\n" * 400]
    answer = "".join(f'Run "this":\n\n```sh\n{code}```\n' for code in codes)
    notebook.start_code(
        f"w = StreamWidget()\ndisplay(w)\ndisplay_stream(typed({answer!r}, size=40), view={view})"
    )
    notebook.wait_for_cell(1)
    output, page = notebook.output(1), notebook.page
    expect(output.get_by_role("button", name="Copy answer")).to_be_visible()
    for button, code in zip(
        output.get_by_role("button", name="Copy code").all(), codes, strict=True
    ):
        button.click()
        assert page.evaluate("navigator.clipboard.readText()") == code
    output.get_by_role("button", name="Copy answer").press("Enter")
    assert page.evaluate("navigator.clipboard.readText()") == answer


def test_a_flood_of_chunks_never_trips_the_message_limit(notebook):
    notebook.start_code("""
def flood():
    for burst in range(400):
        yield from ["word "] * 999 + ["\\n\\n"]
        time.sleep(0.005)
    yield "The last word."
display_stream(flood(), max_display_chars=200_000)""")
    notebook.wait_for_cell(1)
    expect(notebook.output(1)).to_contain_text("The last word.")
    expect(notebook.output(1)).not_to_contain_text("IOPub")


def test_a_selection_survives_in_a_growing_paragraph(notebook):
    source = f"gated('Keep these words, and', {' ' + SHAPES['paragraph'](4000)!r})"
    notebook.start_code(f"{SHOWN}display_stream({source}, view=w)")
    output = notebook.output(1)
    expect(output.locator("p")).to_have_text("Keep these words, and")
    select(output.locator("p"), "these words")
    notebook.release("next")
    expect(output.get_by_role("status")).to_have_text("Answer complete")
    assert selected(notebook.page) == "these words"


def test_folds_and_scrolling_survive_in_growing_json(notebook):
    numbers = ", ".join(map(str, range(100)))
    parts = [
        f'{{"first": {{"a": "folded"}}, "more": [{numbers}, "one"',
        f', {numbers}, "two"',
        "]}",
    ]
    notebook.start_code(f"{SHOWN}display_stream(gated(*{parts!r}), view=w)")
    tree = notebook.output(1).locator(".ips-tree")
    expect(tree).to_contain_text("one")
    assert tree.evaluate(AT_END)
    tree.locator("summary", has_text="first").click()
    tree.evaluate("box => box.scrollTop = 40")
    notebook.release("next")
    expect(tree).to_contain_text("two")
    notebook.release("next")
    expect(notebook.output(1).get_by_role("status")).to_have_text("Answer complete")
    assert tree.evaluate("box => box.scrollTop") == 40
    assert "folded" not in tree.inner_text()


@pytest.mark.parametrize(
    "call",
    [
        "await display_stream(endless('So far'), view='widget')",
        "display_stream(typed('So far' + ' ' * 99_999, 0.1), background=True)",
    ],
    ids=["awaited", "background"],
)
def test_stop_ends_the_stream_and_leaves_static_html(notebook, call):
    notebook.start_code(call)
    output = notebook.output(1)
    expect(output).to_contain_text("So far")
    output.get_by_role("button", name="Stop").click()
    # The live page has a second, hidden status, so only the static one matches a list of one.
    expect(output.locator(".jp-RenderedHTML .ips-status")).to_have_text(["Stopped"])
    notebook.wait_for_cell(1)
    assert "<script" not in notebook.save_when_it_has("Stopped", index=1)


def test_compare_streams_side_by_side(notebook):
    notebook.start_code("compare({'a': typed('Left'), 'b': gated('Right', ' side')})")
    left, right = (notebook.output(1).locator("p", has_text=word) for word in ("Left", "Right"))

    def check_places():
        expect(left).to_be_visible()
        expect(right).to_be_visible()
        assert left.bounding_box()["y"] == right.bounding_box()["y"]
        assert left.bounding_box()["x"] < right.bounding_box()["x"]

    check_places()
    notebook.release("next")
    notebook.wait_for_cell(1)
    expect(notebook.output(1).locator(".ips-columns")).to_contain_text("Right side")
    check_places()
