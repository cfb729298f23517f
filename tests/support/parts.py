"""Running only the cells of a notebook that a test is about."""

from pathlib import Path
from tempfile import TemporaryDirectory

import nbformat

from support.walkthrough import read, run


def run_part(number, wanted, changes=(), data=None):
    """As `run`, but only the first cell, the definitions, and the cells with a `wanted` text."""
    notebook = read(number)
    setup, *code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    for text in wanted:
        assert any(text in cell.source for cell in code), text
    notebook.cells = [setup] + [
        cell for cell in code if _defines(cell) or any(text in cell.source for text in wanted)
    ]
    with TemporaryDirectory() as folder:
        nbformat.write(notebook, Path(folder, f"{number:02}_part.ipynb"))
        return run(number, changes, data, Path(folder))


def _defines(cell):
    unindented = [line for line in cell.source.splitlines() if line[:1].strip()]
    return all(line.startswith(("def ", "class ")) for line in unindented)
