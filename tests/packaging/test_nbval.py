import subprocess
import sys

import nbformat
import pytest

from tests.support.shared import ROOT


@pytest.mark.parametrize("mime_type", ["text/html", "text/plain"])
def test_nbval_notices_an_altered_output(mime_type, tmp_path):
    notebook = nbformat.read(ROOT / "notebooks/1-first-stream.ipynb", 4)
    data = next(out.data for cell in notebook.cells for out in cell.get("outputs", []))
    data[mime_type] = data[mime_type].replace("$", "€", 1)
    nbformat.write(notebook, tmp_path / "altered.ipynb")
    command = [sys.executable, "-m", "pytest", "--nbval", "--nbval-current-env", "altered.ipynb"]
    report = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    assert f"mismatch '{mime_type}'" in report
    assert "1 failed" in report
