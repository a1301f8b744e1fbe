"""Saves, reloads, restarts and pastes in mid-stream, and front ends that are slow or lack widgets.

Each test has a fresh kernel.
"""

import json
import re
from pathlib import Path

import nbformat
import pytest
from playwright.sync_api import expect

from tests.support.browser import LIVE, select, selected, wait_for_gate
from tests.support.visible import text_of

pytestmark = pytest.mark.slow

IMPORTS = "from ipystream import *\nfrom helpers import *\n"
SOURCE = "gated('First half, ', 'second half.')"
STREAM = f"display_stream({SOURCE})"
OWN_PAGE = (1100, 900)
ANYWIDGET = "**/extensions/anywidget/**"
ADVICE = re.compile("Unfinished.*To get the rest")


@pytest.fixture(params=["lab", "notebook"])
def run_all(request, lab):
    """Start Run All on a page of its own, with one more cell in the queue."""

    def run_all(code, **options):
        notebook = lab.new(IMPORTS + code, "1", app=request.param, size=OWN_PAGE, **options)
        notebook.start_all()
        return notebook

    return run_all


def finish(notebook):
    notebook.release("next")
    notebook.wait_for_cell(1)
    expect(notebook.output(0).locator(LIVE)).to_have_count(0)
    expect(notebook.output(0).locator("p").last).to_have_text("First half, second half.")


@pytest.mark.parametrize("app", ["lab", "notebook"])
def test_the_readmes_example_streams_in_place_under_run_all(lab, app):
    readme = (Path(__file__).parents[3] / "README.md").read_text(encoding="utf-8")
    notebook = lab.new(re.search(r"```python\n(.*?)```", readme, re.DOTALL)[1], "1", app=app)
    notebook.start_all()
    live = notebook.output(0).locator(LIVE)
    heading = live.locator("h1, h2, h3").first
    expect(heading).to_be_visible()
    node = heading.element_handle()
    expect(live.locator("table")).to_be_visible()
    assert node.evaluate("node => node.isConnected")
    notebook.wait_for_cell(1)
    assert "<script" not in json.dumps(notebook.save().cells[0].outputs)


@pytest.mark.parametrize(
    "call", [STREAM, f"compare({{'a': {SOURCE}, 'b': ['Other']}})"], ids=["one", "compare"]
)
def test_a_reload_during_a_blocking_cell_shows_what_was_read_and_says_so(run_all, call):
    notebook = run_all(call)
    notebook.save_when_it_has("First half")
    notebook.reload(is_busy=True)
    expect(notebook.output(0).get_by_text("First half")).to_be_visible()
    expect(notebook.output(0).get_by_text(ADVICE)).to_be_visible()
    notebook.release("next")
    if call == STREAM:
        expect(notebook.start_code("last_result()")).to_contain_text("second half.")


@pytest.mark.parametrize("ending", ["restart", "death"])
def test_the_text_stays_when_the_kernel_is_lost(run_all, ending):
    notebook = run_all(
        "import os\ndef source():\n"
        "    yield 'So far'; gate('next'); os._exit(1)\ndisplay_stream(source())"
    )
    notebook.save_when_it_has("So far")
    if ending == "death":
        notebook.release("next")
    else:
        notebook.page.evaluate("jupyterapp.shell.currentWidget.sessionContext.restartKernel()")
    output = notebook.output(0)
    expect(output.get_by_text("the kernel has stopped updating")).to_be_visible(timeout=90_000)
    expect(output.get_by_text("So far")).to_be_visible()
    expect(output.locator(".ips-dots")).to_be_hidden()
    assert ADVICE.search(text_of(notebook.save_when_it_has("So far")))


@pytest.mark.parametrize("command", ["cut", "copy"])
def test_a_pasted_cell_has_the_text_and_does_not_look_complete(run_all, command):
    notebook = run_all(STREAM)
    notebook.save_when_it_has("First half")
    notebook.page.evaluate(
        """async (command) => {
            const cells = jupyterapp.shell.currentWidget.content;
            cells.deselectAll();
            cells.activeCellIndex = 0;
            await jupyterapp.commands.execute(`notebook:${command}-cell`);
            cells.activeCellIndex = cells.widgets.length - 1;
            await jupyterapp.commands.execute('notebook:paste-cell-below');
        }""",
        command,
    )
    pasted = notebook.output(1 if command == "cut" else 2)
    expect(pasted.get_by_text("First half")).to_be_visible()
    notebook.release("next")
    # JupyterLab may hand a cell that was cut the rest of its updates.
    expect(pasted).to_contain_text(re.compile(f"{ADVICE.pattern}|second half"))
    shown = "second half" in pasted.inner_text()
    assert shown == ("second half" in json.dumps(notebook.save().cells[-1].outputs))


def test_if_the_script_does_not_run_the_copy_shows(run_all):
    no_scripts = "customElements.define('ips-copy', class extends HTMLElement {})"
    notebook = run_all(STREAM, before=lambda page: page.add_init_script(no_scripts))
    expect(notebook.output(0).get_by_text("First half")).to_be_visible()
    expect(notebook.output(0).get_by_text(ADVICE)).to_be_visible()
    expect(notebook.output(0).locator(LIVE)).to_have_count(0)
    finish(notebook)


def test_an_untrusted_notebook_that_was_saved_in_mid_stream_shows_the_copy(lab):
    notebook = lab.new(IMPORTS + STREAM)
    notebook.start(0)
    notebook.save_when_it_has("First half")
    stranger = notebook.save()
    stranger.metadata["sent_by"] = "someone else"
    nbformat.write(stranger, lab.folder / "unfinished.ipynb")
    output = lab.open("unfinished.ipynb").output(0)
    expect(output.get_by_text("First half")).to_be_visible()
    expect(output.get_by_text(ADVICE)).to_be_visible()
    expect(output.locator("style")).to_have_count(0)


def test_without_anywidget_in_the_page_only_stop_is_missing(run_all):
    notebook = run_all(
        f"r = display_stream({SOURCE}, background=True)",
        before=lambda page: page.route(ANYWIDGET, lambda route: route.abort()),
    )
    notebook.save_when_it_has("First half")
    expect(notebook.output(0).locator(LIVE)).to_contain_text("First half")
    expect(notebook.output(0).get_by_role("button", name="Stop")).to_be_hidden()
    finish(notebook)


def test_a_widget_that_is_slow_to_load_once_harms_no_later_stream(run_all):
    # anywidget imports a widget's script from a blob, and gives up after 2 s.
    delay = """window.Blob = class extends Blob {
        constructor(parts, options) {
            const isFirst = String(parts?.[0]).includes('ips-stop') && !window.wasDelayed;
            if (isFirst) window.wasDelayed = true;
            const wait = 'await new Promise((done) => setTimeout(done, 2600));';
            super(isFirst ? [wait, ...parts] : parts, options);
        }
    }"""
    call = f"r = display_stream({SOURCE}, background=True)"
    notebook = run_all(call, before=lambda page: page.add_init_script(delay))
    notebook.page.wait_for_function("window.wasDelayed")
    notebook.page.wait_for_timeout(3000)
    expect(notebook.output(0).locator(LIVE)).to_contain_text("First half")
    finish(notebook)
    output = notebook.start_code(call)
    expect(output.locator(LIVE)).to_contain_text("First half")
    output.get_by_role("button", name="Stop").click()
    expect(output).to_contain_text("Stopped")


def test_a_missed_patch_heals(run_all):
    notebook = run_all("""
def lose(message):
    return None if "<ips-patch" in str(message["content"]) else message
with StreamDisplay() as out:
    out.write("First "); gate("shown")
    get_ipython().display_pub.register_hook(lose)
    out.write("half, ")
    get_ipython().display_pub.unregister_hook(lose)
    gate("healed"); out.write("second"); gate("next"); out.write(" half.")
""")
    live = notebook.output(0).locator(LIVE)
    expect(live).to_contain_text("First")
    select(live.locator("p"), "First")
    notebook.release("shown")
    expect(live).to_contain_text("First half,")
    notebook.release("healed")
    expect(live).to_contain_text("First half, second")
    finish(notebook)
    assert selected(notebook.page) == "First"


def test_a_stream_after_clear_output_gets_its_patches(run_all):
    notebook = run_all(
        "from IPython.display import clear_output\n"
        f"display_stream(['Earlier'])\nclear_output(wait=True)\n{STREAM}"
    )
    expect(notebook.output(0).locator(LIVE)).to_contain_text("First half")
    expect(notebook.output(0).locator("ips-patch")).to_have_count(1)
    finish(notebook)


@pytest.mark.parametrize("mode", ["full", "contentVisibility"])
def test_a_cell_far_off_screen_is_live_when_it_is_scrolled_to(lab, mode):
    notebook = lab.new(*["1\n" * 12] * 40, IMPORTS + STREAM, size=OWN_PAGE)
    notebook.page.evaluate(
        """mode => {
            const cells = jupyterapp.shell.currentWidget.content;
            cells.notebookConfig = {...cells.notebookConfig, windowingMode: mode};
            jupyterapp.commands.execute('notebook:run-all-cells');
            cells.scrollToItem(0);
        }""",
        mode,
    )
    notebook.save_when_it_has("First half", index=40)
    notebook.page.evaluate("jupyterapp.shell.currentWidget.content.scrollToItem(40)")
    expect(notebook.panel.locator(LIVE).get_by_text("First half")).to_be_visible()
    notebook.release("next")
    expect(notebook.panel.locator(".ips p")).to_have_text("First half, second half.")


IN_OUTPUT = {
    "blocking": f"with out:\n    print('Before'); {STREAM}; print('After')",
    "as outputs": f"with out:\n    print('Before'); {STREAM[:-1]}, view='output'); print('After')",
    "background": (
        f"with out:\n    print('Before'); r = {STREAM[:-1]}, background=True); print('After')"
    ),
    "button": f"""@out.capture(clear_output=True)
def ask(_): print('Before'); {STREAM}; print('After')
button = ipywidgets.Button(description='Ask'); button.on_click(ask); button""",
}


@pytest.mark.parametrize("way", IN_OUTPUT)
def test_an_output_widget_streams_in_place_and_stores_the_answer(run_all, way):
    notebook = run_all(
        f"import ipywidgets\nout = ipywidgets.Output(); display(out)\n{IN_OUTPUT[way]}"
    )
    output = notebook.output(0).first
    if way == "button":
        output.get_by_role("button", name="Ask").click()
    expect(output.locator(LIVE)).to_contain_text("First half")
    select(output.locator("p"), "First")
    notebook.release("next")
    expect(output).to_contain_text("second half")
    expect(output.locator(".ips-slot")).to_have_count(0)
    expect(output).to_contain_text(re.compile(r"Before.*second half\..*After", re.DOTALL))
    assert selected(notebook.page) == "First"
    stored = notebook.start_code("[o.get('text') or o['data']['text/plain'] for o in out.outputs]")
    expect(stored).to_contain_text(r"['Before\n', 'First half, second half.', 'After\n']")


def test_saved_widget_state_has_nothing_of_ours(lab):
    notebook = lab.new(IMPORTS, f"await display_stream({SOURCE}, background=True)", size=OWN_PAGE)
    toggle = "@jupyter-widgets/jupyterlab-manager:saveWidgetState"
    notebook.command(toggle)
    try:
        notebook.page.wait_for_function("id => jupyterapp.commands.isToggled(id)", arg=toggle)
        notebook.run(0)
        assert len(json.dumps(notebook.save().metadata.widgets)) < 200
        notebook.start(1)
        expect(notebook.output(1).get_by_role("button", name="Stop")).to_be_visible()
        assert 200 < len(json.dumps(notebook.save().metadata.widgets)) < 4000
        notebook.release("next")
        notebook.wait_for_cell(1)
        notebook.page.evaluate("jupyterapp.commands.execute('notebook:clear-all-cell-outputs')")
        saved = notebook.save()
        assert len(json.dumps(saved.metadata.widgets)) < 200
        assert saved.cells[1].outputs == []
    finally:
        notebook.page.evaluate("id => jupyterapp.commands.execute(id)", toggle)


def test_a_dropped_display_ends_and_is_freed(run_all):
    notebook = run_all("""
import gc, weakref
out = StreamDisplay(); out.write("So far"); gate("drop")
view = weakref.ref(out._stream.view)
del out
render("Another result")
while view():
    gc.collect(); time.sleep(0.1)
""")
    expect(notebook.output(0).locator(LIVE)).to_contain_text("So far")
    notebook.release("drop")
    notebook.wait_for_cell(1)
    assert text_of(notebook.save_when_it_has("Stopped")).split() == ["So", "far", "Stopped"]


def test_outside_jupyterlab_a_widget_stands_in_and_is_closed(lab):
    notebook = lab.new(
        f"""{IMPORTS}
import comm
del get_ipython().parent_header["metadata"]["deletedCells"]
comms = comm.get_comm_manager().comms
before = len(comms)
display_stream({SOURCE}, view="widget")
while len(comms) > before:
    await asyncio.sleep(0.05)
""",
        "1",
    )
    notebook.start(0)
    expect(notebook.output(0).locator(".ips-widget-box")).to_contain_text("First half")
    notebook.page.wait_for_timeout(1100)  # long enough for a reload
    notebook.start(1)
    finish(notebook)


def test_a_slow_browser_skips_to_the_newest_state(lab):
    notebook = lab.new(IMPORTS, "", size=OWN_PAGE)
    notebook.run(0)
    output = notebook.start_code("""
        def rows():
            yield "| N | Text |\\n|-|-|\\n"
            gate("next")
            for n in range(200):
                yield f"| {n} | some words in a cell |\\n" * 10
                time.sleep(0.05)
            yield "| last | row |\\n"
            gate("sent")
        result = display_stream(rows())
        print(result.metrics.frames, "frames")
    """)
    expect(output.locator("table")).to_be_visible()
    output.evaluate("""output => {
        window.draws = 0;
        new MutationObserver(() => draws++)
            .observe(output.querySelector('table'), {childList: true, subtree: true});
    }""")
    devtools = lab.context.new_cdp_session(notebook.page)
    devtools.send("Emulation.setCPUThrottlingRate", {"rate": 10})
    notebook.release("next")
    wait_for_gate(lab.folder, "sent")
    is_shown = "document.querySelector('.ips tbody').lastChild.textContent.includes('last')"
    notebook.page.wait_for_function(is_shown)
    draws = notebook.page.evaluate("draws")
    devtools.send("Emulation.setCPUThrottlingRate", {"rate": 1})
    notebook.release("sent")
    printed = output.locator("[data-mime-type$=stdout]")
    expect(printed).to_contain_text("frames")
    frames = printed.inner_text().split()[0]
    assert draws < int(frames) / 2
