"""A hand-in of the walkthrough, notebooks 01 to 05, as one notebook that can be graded."""

from functools import cache
from pathlib import Path

from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_notebook

from coursekit._places import NOTEBOOKS
from coursekit.classroom import layout
from coursekit.classroom.cells import is_check
from coursekit.classroom.execute import read_notebook


def merge(paths: list[Path]) -> NotebookNode:
    """The cells that stand for the edition's, which are those with nbgrader's metadata."""
    notebooks = [read_notebook(path) for path in paths]
    cells = [new_code_cell("from coursekit import figures")]  # which the edition does not import
    for notebook in notebooks:
        cells += [cell for cell in notebook.cells if "nbgrader" in cell.metadata]
    merged = new_notebook(cells=cells)
    merged.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
    merged.metadata.authors = notebooks[0].metadata.get("authors", [])
    return merged


@cache
def as_given() -> dict[str, list[NotebookNode]]:
    """Its checks, which are worded otherwise than the edition's, and are no student's edit."""
    return {"cells": [*filter(is_check, merge(layout.worked_notebooks(NOTEBOOKS)).cells)]}
