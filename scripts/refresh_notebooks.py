"""Run the teaching notebooks, and save them with fresh outputs."""

from pathlib import Path

import nbformat
from nbclient import NotebookClient

FOLDER = Path(__file__).parents[1] / "notebooks"
WIDGET_VIEW = "application/vnd.jupyter.widget-view+json"


def is_bare_widget(output: nbformat.NotebookNode) -> bool:
    """A widget with no HTML to stand in for it would be saved as its repr, such as "VBox()"."""
    data = output.get("data", {})
    return WIDGET_VIEW in data and "text/html" not in data


def refresh(path: Path) -> None:
    notebook = nbformat.read(path, as_version=4)
    client = NotebookClient(notebook, record_timing=False, store_widget_state=False)
    client.execute(cwd=FOLDER)
    notebook.metadata.language_info = {"name": "python"}
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.outputs = [output for output in cell.outputs if not is_bare_widget(output)]
            for output in cell.outputs:
                # Without its kernel, a widget would reopen as "model not found".
                output.get("data", {}).pop(WIDGET_VIEW, None)
    nbformat.write(notebook, path)


if __name__ == "__main__":
    for notebook_path in sorted(FOLDER.glob("*.ipynb")):
        refresh(notebook_path)
