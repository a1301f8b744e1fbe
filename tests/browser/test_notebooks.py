import shutil

import nbformat
from playwright.sync_api import expect


def test_the_teaching_notebooks_run_and_the_scrubber_moves(lab, pytestconfig):
    paths = sorted((pytestconfig.rootpath / "notebooks").glob("*.ipynb"))
    assert len(paths) == 7
    notebooks = []
    for path in paths:
        shutil.copy(path, lab.folder)
        notebooks.append(lab.open(path.name))
        notebooks[-1].command("notebook:clear-all-cell-outputs")
        notebooks[-1].command("notebook:run-all-cells")
    for notebook in notebooks:
        cells = nbformat.read(notebook.path, 4).cells
        notebook.wait_for_cell(max(n for n, cell in enumerate(cells) if cell.cell_type == "code"))
        expect(notebook.page.locator(".ips").first).to_be_attached()
        expect(
            notebook.page.locator("[data-mime-type$='stderr'], [data-mime-type$='error']")
        ).to_have_count(0)

    page = notebooks[1].page
    raw, naive, ours = page.locator(".ips-scrubber").first.locator(".ips-pane").all()
    assert "**" in naive.inner_text()
    assert "**" not in ours.inner_text()
    before = raw.inner_text()
    page.locator(".noUi-handle").first.press("ArrowRight")
    expect(raw).not_to_have_text(before)
    assert raw.inner_text().startswith(before.rstrip())

    page = notebooks[6].page
    page.get_by_role("button", name="Send").click()
    expect(page.locator(".ips-widget [role=status]")).to_have_text("Answer complete")
