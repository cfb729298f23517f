"""The student edition as an nbgrader course, made from the worked notebooks.

A cell is in the edition if it has nbgrader metadata: locked cells are given, solution cells are
cleared, and graded cells carry points. Its `prompt` metadata, if any, goes before it.
"""

import os
import re
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import nbformat
from nbformat import NotebookNode
from nbformat.v4 import new_markdown_cell, new_notebook

from coursekit.classroom import UserError, folders
from coursekit.classroom.execute import read_notebook
from coursekit.shipped import NOTEBOOKS

ASSIGNMENT = "mcmc"

# Students get these files and no others, so that a new module cannot leak an answer.
_STUDENT_CODE = re.compile(
    r"_helpers/\w+\.py"
    r"|coursekit/(__main__|checks|datafiles|figures|report|shipped|textfiles)\.py"
    r"|coursekit/classroom/(__init__|cli|execute|folders|handin|markup|maths|paper)\.py"
    r"|coursekit/classroom/templates/paper\.\w+"
)
_STUDENT_INIT = b'''"""Data files, figures, self-checks and the hand-in command."""

from coursekit.datafiles import read_points

__all__ = ["read_points"]
'''
_SAMPLER_HEADING = b"class Step("  # students get helpers.py down to here


def find_source(source: Path | None) -> list[Path]:
    """The worked notebooks: in the folder named, or else in this one, or else as installed."""
    if find_spec("nbgrader") is None:
        raise UserError(
            'this needs nbgrader. In the repository, run: pip install -e ".[instructor]"'
        )
    paths = folders.worked_notebooks(source or Path.cwd())
    if source and not paths:
        raise UserError(f"{source} does not hold notebooks 01 to 05.")
    return paths or folders.worked_notebooks(NOTEBOOKS)


def merge(paths: list[Path]) -> NotebookNode:
    """One notebook of the edition's cells, with the solutions still in it."""
    notebooks, cells = [read_notebook(path) for path in paths], []
    for cell in (cell for notebook in notebooks for cell in notebook.cells):
        if "nbgrader" not in cell.metadata:
            continue
        if prompt := cell.metadata.pop("prompt", None):
            cells.append(new_markdown_cell(prompt))
        if cell.cell_type == "code" and cell.metadata.nbgrader.get("solution"):
            # A function keeps its signature and docstring; any other cell is cleared whole.
            cell.source = re.sub(
                r'(?ms)^(def .*?:\n    """.*?"""\n)(.*)',
                r"\1    ### BEGIN SOLUTION\n\2\n    ### END SOLUTION",
                cell.source,
            )
        cells.append(cell)
    merged = new_notebook(cells=cells, metadata={"kernelspec": notebooks[0].metadata.kernelspec})
    merged.metadata.authors = notebooks[0].metadata.get("authors", [])
    return merged


def build_course(course: Path, paths: list[Path]) -> Path:
    """Lay out an nbgrader course and generate its assignment. Returns the released folder."""
    code = folders.code_files()
    files = {name: content for name, content in code.items() if _STUDENT_CODE.fullmatch(name)}
    files["coursekit/__init__.py"] = _STUDENT_INIT
    helpers = code["helpers.py"]
    files["helpers.py"] = helpers[: helpers.index(_SAMPLER_HEADING)].rstrip() + b"\n"
    files[folders.EDITION] = nbformat.writes(merge(paths)).encode()
    folders.write_files(course / "source" / ASSIGNMENT, files)
    nbgrader(course, "generate_assignment")
    return course / "release" / ASSIGNMENT


def nbgrader(course: Path, command: str, *options: str, timeout: float | None = None) -> None:
    """Run an nbgrader command, untouched by the user's own Jupyter settings and kernels."""
    private = {
        name: str(course / ".jupyter") for name in ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR")
    }
    log = course / "nbgrader.log"
    with log.open("wb") as output:
        status = subprocess.call(
            [sys.executable, "-m", "nbgrader", command, ASSIGNMENT, *options],
            cwd=course,
            env=os.environ | private,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            timeout=timeout,
        )
    if status:
        text = log.read_text(encoding="utf-8", errors="replace")
        causes = re.findall(r"(?m)^\s*[\w.]+(?:Error|Entry): .*", text) or text.strip().splitlines()
        raise UserError(f"nbgrader {command} failed: {''.join(causes[-1:]).strip()}")
