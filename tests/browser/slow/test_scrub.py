import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.slow


def expect_at(output, position):
    expect(output.locator(".ips-scrubber")).to_have_attribute("data-position", str(position))
    expect(output.get_by_role("slider")).to_have_value(str(position))
    expect(output.locator("output")).to_have_text(str(position))


def test_the_slider_and_the_panes_agree_after_a_reload_and_after_a_restart(lab):
    notebook = lab.new("from ipystream import scrub\nscrub('team', start=70)", size=(1200, 800))
    notebook.run(0)
    notebook.output(0).get_by_role("slider").fill("90")
    expect_at(notebook.output(0), 90)
    expect(notebook.output(0).locator(".ips-pane").last.locator(".ips-failed")).to_have_count(1)
    notebook.save()

    notebook.reload()
    output = notebook.output(0)
    expect_at(output, 90)
    output.get_by_role("slider").press("ArrowRight")
    expect_at(output, 91)

    notebook.page.evaluate("jupyterapp.shell.currentWidget.sessionContext.restartKernel()")
    output.locator("input").evaluate(
        "slider => { slider.value = 5; slider.dispatchEvent(new Event('input', {bubbles: true})) }"
    )
    expect(output.get_by_text("Run this cell")).to_be_visible()
    expect(output.locator(".ips-scrubber")).to_have_attribute("data-position", "91")
    slider = output.locator("input")
    assert not slider.is_visible() or slider.input_value() == "91"


def test_a_link_in_a_pane_opens_a_new_tab(lab):
    notebook = lab.new(
        f"from ipystream import scrub\nscrub(['See ', '[this]({lab.address}/api)', ' page.'])"
    )
    notebook.run(0)
    output, address = notebook.output(0), notebook.page.url
    output.get_by_role("slider").fill("3")
    expect_at(output, 3)
    with notebook.page.expect_popup() as opened:
        output.get_by_role("link", name="this").last.click()
    opened.value.close()
    assert notebook.page.url == address
