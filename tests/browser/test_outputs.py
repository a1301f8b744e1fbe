import subprocess
import sys

import nbformat
import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.support.browser import isolated_environment, select, selected, write_notebook
from tests.support.shapes import SHAPES

IMPORTS = "from ipystream import *\nfrom helpers import *\n"
OPENING = "# Prices\n\nTickets cost $5 and $10 at the **door**.\n\n" + SHAPES["answer"](1500)
CLOSING = SHAPES["answer"](6000) + "So $x = \\frac{-b}{2a}$ at the end."
LEFT_ENDS = """fold => [fold.firstChild.firstChild, fold.lastChild].map(node => {
    const range = new Range(), at = node.data.search(/[{}]/);
    range.setStart(node, at);
    range.setEnd(node, at + 1);
    return range.getBoundingClientRect().left;
})"""
EVERYTHING = """<think>Let me **see**.</think>
## Heading

A [link](https://example.org), `code`, $a^2$ and a note.[^1]

$$\\sum_{i=1}^n i$$

> [!WARNING]
> Careful.

- [x] done
- [ ] open

| Name | Size |
|---|--:|
| a | 1 |

```python
@cache
def f(x):  # why
    return len("s") + 1
```

[^1]: The note.
"""


@pytest.mark.parametrize("app", ["lab", "notebook"])
def test_a_long_answer_streams_keeps_a_selection_and_reopens(lab, app):
    source = f"gated({OPENING + 'Half **bo'!r}, {'ld** ' + CLOSING!r})"
    notebook = lab.new(f"{IMPORTS}display_stream({source}, view='output')", app=app)
    output = notebook.output(0)
    notebook.start(0)
    expect(output.locator("[aria-busy=true] strong").last).to_have_text("bo")
    expect(output.locator("h1")).to_have_text("Prices")
    assert "**" not in output.inner_text()
    select(output.locator("p").first, "$5 and $10")

    notebook.release("next")
    notebook.wait_for_cell(0)
    expect(output.get_by_role("status")).to_have_accessible_name("Answer complete")
    assert selected(notebook.page) == "$5 and $10"
    expect(output.locator("[aria-busy=true]")).to_have_count(0)
    expect(output.locator("p").first).to_have_text("Tickets cost $5 and $10 at the door.")
    expect(output.locator(".ips-mathml math")).to_be_visible()
    before = output.locator(".ips p, .ips li, .ips h2").all_inner_texts()

    saved = notebook.save()
    assert {frozenset(out.data) for out in saved.cells[0].outputs} == {
        frozenset({"text/html", "text/plain"})
    }
    lab.close_all()
    reopened = lab.open(notebook.path.name, app=app).output(0)
    expect(reopened.locator(".ips-mathml math")).to_be_visible()
    assert reopened.locator(".ips p, .ips li, .ips h2").all_inner_texts() == before


def test_untrusted_it_keeps_its_text_and_formulas_and_hides_its_buttons(lab):
    tree = SHAPES["json"](3000)
    notebook = lab.new(f"{IMPORTS}display_stream({OPENING + CLOSING!r})\ndisplay_stream({tree!r})")
    notebook.run(0)
    stranger = notebook.save()
    stranger.metadata["sent_by"] = "someone else"
    nbformat.write(stranger, lab.folder / "untrusted.ipynb")
    output = lab.open("untrusted.ipynb").output(0)
    expect(output.locator("style")).to_have_count(0)
    for _ in ("with the trusted notebook's style sheet on the page", "without it"):
        expect(output.locator(".math mjx-mfrac")).to_be_visible()
        expect(output.locator(".ips-mathml")).to_be_hidden()
        expect(output.locator("p").first).to_have_text("Tickets cost $5 and $10 at the door.")
        assert "Copy" not in output.inner_text()
        notebook.panel.locator("style").evaluate_all("all => all.forEach(each => each.remove())")
    assert "Answer complete" not in output.inner_text()
    assert output.locator(".ips-tree").bounding_box()["height"] < 500
    left_ends = output.locator(".ips-tree details details details").first.evaluate(LEFT_ENDS)
    assert left_ends[0] == left_ends[1]


def test_nbconverts_html_shows_the_answer(lab):
    path = write_notebook(
        lab.folder / "export.ipynb", [f"{IMPORTS}display_stream(typed({EVERYTHING!r}))"]
    )
    command = [sys.executable, "-m", "nbconvert", "--to", "html", "--execute", path.name]
    subprocess.run(command, cwd=lab.folder, env=isolated_environment(lab.folder), check=True)
    with lab.browser.new_page() as page:
        page.goto(path.with_suffix(".html").as_uri())
        expect(page.locator(".ips")).to_have_count(1)
        expect(page.locator(".ips h2")).to_contain_text("Heading")
        expect(page.locator(".ips-mathml math").first).to_be_visible()
        expect(page.locator(".ips-tex").first).to_be_hidden()


def test_hostile_text_runs_and_loads_nothing(lab):
    bait = f"{lab.address}/bait"
    text = (
        f'<img src="{bait}" onerror="window.hit=1"> ![x]({bait}) <script>window.hit=1</script>\n\n'
        "<style>body{display:none}</style> [a](javascript:window.hit=1)\n\n"
        f"$\\href{{{bait}}}{{x}}$ $\\style{{background:url({bait})}}{{x}} \\tag{{1}}$ The end."
    )
    notebook = lab.new(f"{IMPORTS}display_stream(typed({text!r}, 0.05))")
    requests = []
    notebook.page.on("request", lambda request: requests.append(request.url))
    notebook.run(0)
    expect(notebook.output(0).get_by_text("The end.")).to_be_visible()
    expect(notebook.output(0)).to_contain_text("<script>window.hit=1</script>")
    assert notebook.page.evaluate("window.hit") is None
    assert bait not in requests
    expect(notebook.output(0).locator(".math a, [href^=javascript]")).to_have_count(0)


def test_axe_finds_no_violation_in_either_theme(lab):
    events = """[
        ToolCall("a", "f", {"n": [1, None, "s"]}), ToolResult("a", "ok"),
        "<doc b='c'>d<e>", Finish("length"),
    ]"""
    notebook = lab.new(
        f"{IMPORTS}display_stream({EVERYTHING!r}, reasoning='open', stats=True)\n"
        f"display_stream({events})\n"
        "display_stream(endless('<think>Hmm'), view='widget')",
        size=(1100, 1800),
        before=lambda page: page.emulate_media(reduced_motion="reduce"),
    )
    notebook.run(0)
    expect(notebook.output(0).get_by_role("button", name="Stop")).to_be_visible()
    assert notebook.output(0).evaluate("node => node.getAnimations({subtree: true}).length") == 0
    for theme in ("Dark", "Light"):
        notebook.use_theme(theme)
        report = Axe().run(notebook.page, context=".ips")
        assert report.violations_count == 0, report.generate_report()
