"""Version 1's edition: a folder whose notebook imports its given code, and reads its data.

v1_edition.json has its cells, by which its notebooks are known without their metadata.
v1_given.json has the code that its students got, with release 3.0's selfcheck, and what its
walkthrough had besides. Both are frozen.
"""

import ast
import json
import re
from pathlib import Path
from typing import Any

from nbformat import NotebookNode

from coursekit.classroom import layout
from coursekit.classroom.cells import defined_by, grade_id, has_role, statements
from coursekit.classroom.edition import stored
from coursekit.classroom.edition.student import tidy
from coursekit.classroom.execute import read_notebook
from coursekit.classroom.submissions.attempts import Attempt

_TITLE = "Bayesian machine learning by Metropolis sampling"
_NO_GUIDE = "Version 1.0's edition came with no rubric or model answer."
_OLD_IMPORT = "from coursekit.shipped import note_if_replaced"
_SELFCHECK = """

from coursekit.selfcheck import SelfCheck

TEST_POINTS = {points}
selfcheck = SelfCheck(x, y, s, TEST_POINTS, globals())"""


def recognises(notebook: stored.Notebook) -> bool:
    """Whether this is that edition, blank or answered, with its metadata or without."""
    cells = notebook["cells"]
    return any(grade_id(cell) == "given_01_1" or _OLD_IMPORT in cell["source"] for cell in cells)


def convert(attempt: Attempt, release: stored.Release) -> None:
    """Give work on that edition, or for it, the cells and the code that went with it."""
    if attempt.own_edition or not any(map(recognises, [attempt.notebook, release.newest.notebook])):
        return
    cells = [
        {"source": cell["source"], "metadata": {"nbgrader": {"grade_id": cell["name"]}}}
        for cell in _frozen("v1_edition.json")
    ]
    given = _frozen("v1_given.json")
    code = given["edition"] | (given["walkthrough"] if attempt.is_walkthrough else {})
    attempt.own_edition = {"cells": cells}
    attempt.own_modules = {name: text.encode() for name, text in code.items()}


def release_in(folder: Path) -> stored.Release | None:
    """The release that the students' folder stands for, or version 2's solutions folder for it."""
    paths = [folder / name for name in (layout.EDITION, "solved.ipynb")]
    path = next((path for path in paths if path.is_file()), None)
    if path is None or not (folder / layout.DATA).is_file():
        return None
    notebook = read_notebook(path)
    if "given_01_1" not in map(grade_id, notebook.cells):
        return None
    stubs = {cell["name"]: cell["source"] for cell in _frozen("v1_edition.json")}
    answers = [cell for cell in tidy(notebook).cells if has_role(cell, "solution")]
    guides = {cell.id: _NO_GUIDE for cell in answers if has_role(cell, "grade")}
    if path.name != layout.EDITION:
        guides = stored.guides_of(notebook, dict.fromkeys(guides, "See the model answer."))
    for cell in answers:
        cell.source = stubs.get(cell.id, "")
    _use_selfcheck(notebook, folder)
    data = (folder / layout.DATA).read_bytes()
    return stored.Release([stored.to_store(_TITLE, notebook, guides, data)])


def _use_selfcheck(notebook: NotebookNode, folder: Path) -> None:
    """Have the checks keep the true E and charge each mistake once, if they do not yet."""
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    energy = [cell for cell in code if re.search(r"(?m)^E = energy_function\(x", cell.source)]
    if not energy or "SelfCheck" in energy[0].source:
        return
    energy[0].source += _SELFCHECK.format(points=_test_points(folder / "helpers.py"))
    call = r"from coursekit.checks import check_\w+\s+check_\w+\((\w+).*\)"
    for cell in code:
        cell.source = re.sub(call, r'selfcheck("\1")', cell.source)


def _test_points(helpers: Path) -> str:
    """The expression for them in the folder's own helpers.py, where they may have been changed."""
    for node, _ in statements(helpers.read_text(encoding="utf-8") if helpers.is_file() else ""):
        if isinstance(node, ast.Assign) and defined_by(node) == {"TEST_POINTS"}:
            return ast.unparse(node.value)
    return "TEST_POINTS"


def _frozen(name: str) -> Any:
    return json.loads(Path(__file__).with_name(name).read_bytes())
