import pytest
from playwright.sync_api import expect

from tests.support.browser import serving

NOTEBOOK = """
import marimo

app = marimo.App()

@app.cell
def _():
    import marimo as mo
    from ipystream import compare, display_stream
    from sources import agated, gated
    return

@app.cell
def _():
    mo.output.append(mo.md("Above " + "the answer"))
    first = display_stream(gated("Sync"))
    mo.output.append(mo.md("Below " + "the answer"))
    return

@app.cell
async def _():
    second = first
    await display_stream(agated("Async"))
    return

@app.cell
def _():
    third = second and compare({"only": gated("Compared")})
    return

@app.cell
def _():
    fourth = third
    display_stream(["Quick", " and done."], background=True)
    return

@app.cell
def _():
    fifth = fourth
    mo.output.append(mo.md("Above " + "the background"))
    display_stream(gated("Background"), background=True)
    return

@app.cell
def _():
    fifth and mo.md("The last " + "cell has run")
    return
"""


@pytest.mark.parametrize("mode", ["run", "edit"])
def test_streams_live_and_once_beside_other_output(mode, folder, page, monkeypatch):
    (folder / "notebook.py").write_text(NOTEBOOK)
    (folder / ".marimo.toml").write_text("[runtime]\nauto_instantiate = true\n")
    for name in ("XDG_CONFIG_HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(name, str(folder))
    monkeypatch.setenv("MARIMO_SERVER_SKIP_UPDATE_CHECK", "1")
    flags = ["--headless", "--no-token", "--host", "127.0.0.1", "--port"]
    names = ["Sync", "Async", "Compared", "Background"]
    with serving(
        folder, lambda port: ["marimo", mode, "notebook.py", *flags, str(port)]
    ) as address:
        page.goto(address, wait_until="commit")
        for name in names:
            stalled = page.locator(".ips-live p", has_text=f"{name} has")
            stalled.wait_for()
            expect(stalled.locator("strong")).to_have_text("sent this")
            if name == "Background":
                page.get_by_text("The last cell has run").wait_for()
            (folder / f"{name}.gate").touch()
        expect(page.locator(".ips-live")).to_have_count(0)
        texts = [f"and {name} has ended." for name in names]
        for text in [*texts, "Quick and done.", "Below the answer"]:
            expect(page.get_by_text(text).filter(visible=True)).to_have_count(1)
        expect(page.get_by_text("Above the answer")).to_be_visible()
        expect(page.get_by_text("Above the background")).to_be_visible()
