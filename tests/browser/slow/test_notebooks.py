import shutil

import nbformat
import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.slow


def test_the_teaching_notebooks_run_and_the_scrubber_moves(lab, pytestconfig):
    paths = (pytestconfig.rootpath / "notebooks").glob("*.ipynb")
    paths = sorted(paths, key=lambda path: int(path.name.partition("-")[0]))
    assert len(paths) == 10
    notebooks = []
    for path in paths:
        shutil.copy(path, lab.folder)
        notebooks.append(lab.open(path.name))
        notebooks[-1].command("notebook:clear-all-cell-outputs")
        notebooks[-1].command("notebook:run-all-cells")
    for notebook in notebooks:
        notebook.show()
        cells = nbformat.read(notebook.path, 4).cells
        notebook.wait_for_cell(max(n for n, cell in enumerate(cells) if cell.cell_type == "code"))
        expect(notebook.panel.locator(".ips").first).to_be_attached()
        expect(
            notebook.panel.locator("[data-mime-type$='stderr'], [data-mime-type$='error']")
        ).to_have_count(0)

    notebooks[1].show()
    panel = notebooks[1].panel
    raw, naive, ours = panel.locator(".ips-scrubber").first.locator(".ips-pane").all()
    assert "**" in naive.inner_text()
    assert "**" not in ours.inner_text()
    before = raw.inner_text()
    panel.get_by_role("slider").first.press("ArrowRight")
    expect(raw).not_to_have_text(before)
    assert raw.inner_text().startswith(before.rstrip())

    notebooks[6].show()
    panel = notebooks[6].panel
    panel.get_by_role("button", name="Send").click()
    expect(panel.locator(".ips-widget [role=status]")).to_have_text("Answer complete")
