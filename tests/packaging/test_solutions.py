import re

import nbformat
import pytest
from nbclient import NotebookClient

from tests.support.shared import ROOT


@pytest.mark.parametrize("path", sorted((ROOT / "notebooks").glob("*.ipynb")), ids=lambda p: p.stem)
def test_the_folded_solution_runs(path, tmp_path):
    notebook = nbformat.read(path, 4)
    exercise, answer = notebook.cells[-2:]
    answer.source = re.search(r"</summary>\s*```python\n(.*?)```", exercise.source, re.DOTALL)[1]
    NotebookClient(notebook).execute(cwd=tmp_path)
    assert notebook.cells[-1].outputs
