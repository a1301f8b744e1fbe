"""Reloads, restarts, a slow browser, and a front end that cannot draw widgets."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import wait_for_gate

pytestmark = pytest.mark.slow

IMPORTS = "from ipystream import *\nfrom helpers import *\n"
SOURCE = "gated('First half, ', 'second half.')"


def ready(lab, **options):
    notebook = lab.new(IMPORTS, "", size=(1100, 900), **options)
    notebook.run(0)
    notebook.wait_for_probe()
    return notebook


@pytest.mark.parametrize(
    ("call", "is_first_cell"),
    [
        (f"display_stream({SOURCE})", False),
        (f"display_stream({SOURCE}, view='widget')", True),
        (f"compare({{'a': {SOURCE}, 'b': ['Other']}})", False),
    ],
    ids=["auto", "widget", "compare"],
)
def test_an_answer_stays_when_the_page_was_reloaded_while_it_streamed(lab, call, is_first_cell):
    notebook = lab.new("", "", size=(1100, 900)) if is_first_cell else ready(lab)
    output = notebook.start_code(IMPORTS + call)
    expect(output).to_contain_text("First half")
    notebook.save()
    notebook.reload(is_busy=True)
    notebook.release("next")
    output = notebook.output(1)
    expect(output).to_contain_text("First half, second half.")
    expect(output).to_contain_text("the notebook will not save it")
    expect(output.locator("[aria-busy=true]")).to_have_count(0)
    notebook.wait_for_probe()
    expect(output).to_contain_text("First half, second half.")


def test_widgets_close_once_the_browser_has_the_static_html(lab):
    output = lab.new("", "").start_code("""
        import comm
        from helpers import *
        from ipystream import display_stream
        comms = comm.get_comm_manager().comms
        before = len(comms)
        display_stream(typed("Slowly does it.", 0.6, 5), view="widget")
        ours = set(comms)
        assert len(ours) > before
        while len(ours & set(comms)) > before:
            await asyncio.sleep(0.05)
        print("All closed")
    """)
    expect(output).to_contain_text("All closed")


def test_a_restart_ends_the_live_look_and_what_was_saved_is_no_error_box(lab):
    notebook = ready(lab)
    output = notebook.start_code("display_stream(endless('So far'));")
    expect(output.locator("[aria-busy=true]")).to_contain_text("So far")
    (saved,) = notebook.save().cells[1].outputs
    assert set(saved.data) == {"text/html", "text/plain"}
    notebook.page.evaluate("jupyterapp.shell.currentWidget.sessionContext.restartKernel()")
    expect(output).to_contain_text("The connection to the kernel ended")
    expect(output.get_by_text("So far")).to_be_visible()
    expect(output.locator(".ips-dots")).to_be_hidden()
    expect(output.get_by_role("button", name="Stop")).to_be_hidden()


def test_without_anywidget_in_the_page_the_default_is_outputs_until_a_reload(lab):
    extension = "**/extensions/anywidget/**"
    notebook = lab.new(
        IMPORTS, "", before=lambda page: page.route(extension, lambda route: route.abort())
    )
    notebook.run(0)
    for _ in range(2):
        output = notebook.start_code(f"display_stream({SOURCE})")
        expect(output.locator(".ips-live")).to_contain_text("First half")
        notebook.release("next")
        notebook.wait_for_cell(1)
        expect(output).to_have_text("First half, second half.", use_inner_text=True)
    notebook.page.unroute(extension)
    notebook.save()
    notebook.reload()
    notebook.wait_for_probe()
    output = notebook.start_code(f"display_stream({SOURCE})")
    expect(output.locator(".ips-widget")).to_contain_text("First half")
    notebook.release("next")


def test_notebook_7_answers_the_probe_too(lab):
    output = ready(lab, app="notebook").start_code("display_stream(endless('So far'));")
    expect(output.locator(".ips-widget")).to_contain_text("So far")


def test_a_slow_browser_skips_to_the_newest_state(lab):
    notebook = ready(lab)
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
