import copy
import os
import subprocess
import sys

import nbformat

from tests.support.shared import ROOT


def altered(cell, mime_type):
    cell = copy.deepcopy(cell)
    cell.id = mime_type.replace("/", "-")
    data = cell.outputs[0].data
    data[mime_type] = data[mime_type].replace("$", "€", 1)
    return cell


def test_nbval_notices_an_altered_output(tmp_path):
    notebook = nbformat.read(ROOT / "notebooks/1-first-stream.ipynb", 4)
    first = next(cell for cell in notebook.cells if cell.get("outputs"))
    after_first = notebook.cells.index(first) + 1
    notebook.cells[after_first:] = [altered(first, "text/html"), altered(first, "text/plain")]
    nbformat.write(notebook, tmp_path / "altered.ipynb")
    command = [sys.executable, "-m", "pytest", "-p", "nbval.plugin", "altered.ipynb"]
    report = subprocess.run(
        [*command, "--nbval", "--nbval-current-env"],
        cwd=tmp_path,
        env={**os.environ, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},  # the others load slowly
        capture_output=True,
        text=True,
    ).stdout
    assert "mismatch 'text/html'" in report
    assert "mismatch 'text/plain'" in report
    assert "2 failed, 1 passed" in report
