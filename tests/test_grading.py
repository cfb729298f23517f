"""The student edition, and grading what comes back."""

import csv
import re
import shutil
import subprocess
import sys
import zipfile
from copy import deepcopy
from importlib.util import find_spec

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_raw_cell
from samplers import ADVICE, DIFFERENT, ENDLESS, MISTAKES

from coursekit.classroom import folders
from coursekit.classroom.cli import main
from coursekit.classroom.restore import grade_id
from coursekit.shipped import NOTEBOOKS

WORKED = folders.worked_notebooks(NOTEBOOKS)
FORMULA = '=HYPERLINK("x") <i>é'


@pytest.fixture(scope="module")
def edition(tmp_path_factory, needs):
    needs(find_spec("nbgrader"), "nbgrader (the instructor extra)")
    folder = tmp_path_factory.mktemp("edition")
    assert main(["release", str(folder)]) == 0
    return folder


def answer(edition, answers, path):
    notebook = nbformat.read(edition / "assignment.ipynb", 4)
    for cell in notebook.cells:
        cell.source = answers.get(grade_id(cell), cell.source)
    nbformat.write(notebook, path)


def untidy(path):
    """Do to a correct notebook what students do in JupyterLab."""
    notebook, cells = nbformat.read(path, 4), []
    for cell in notebook.cells:
        twin = deepcopy(cell)
        twin.id = cell.id[:6] + "-twin"
        match grade_id(cell):
            case "a_argument":  # answered underneath
                cells += [cell, new_markdown_cell("It balances.")]
            case "b_step_code":  # an earlier attempt, switched off
                cells += [cell, new_raw_cell("1 / 0", metadata=twin.metadata)]
            case "b_loop_code":  # deleted and retyped
                cells += [new_code_cell(cell.source)]
            case "b_loop" | "given_01_6":  # deleted
                pass
            case "c_mean":  # duplicated
                cells += [cell, twin]
            case "d_interpretation":  # split
                cell.source, twin.source = "B is broad.", "A and C are narrow."
                cells += [cell, twin]
            case _:
                cells += [cell]
    notebook.cells = cells
    nbformat.write(notebook, path)


def leaks(folder):
    """The lines and sentences of the solutions, and the results, that a folder contains."""
    secrets = {"def metropolis(", "def exact_posterior", "def sample_posterior", "BEGIN SOLUTION"}
    secrets |= {"2.2568", "0.1766", "B is broad", "are similar", "r < rho", "samples.mean("}
    for cell in (cell for path in WORKED for cell in nbformat.read(path, 4).cells):
        if cell.metadata.get("nbgrader", {}).get("solution"):
            body = cell.source.split('"""')[-1]
            secrets |= {s.strip() for s in re.split(r"\n|\. ", body) if len(s.strip()) > 20}
    text = ""
    for path in (path for path in folder.rglob("*") if path.is_file()):
        text += path.read_text(encoding="utf-8", errors="replace")
        if path.suffix == ".ipynb":
            text += "".join(cell.source for cell in nbformat.read(path, 4).cells)
    return {secret for secret in secrets if secret in text}


def test_no_answer_is_in_the_edition(edition):
    assert leaks(edition) == set() and len(leaks(NOTEBOOKS)) > 40
    cells = nbformat.read(edition / "assignment.ipynb", 4).cells
    assert not any(cell.get("outputs") for cell in cells)
    assert not re.search("-e|nbgrader|course", (edition / "requirements.txt").read_text())


def test_every_module_of_the_edition_imports_from_the_edition_alone(edition):
    modules = [
        ".".join(p.relative_to(edition).with_suffix("").parts) for p in edition.rglob("[!_]*.py")
    ]
    script = (
        f"import sys, {', '.join(modules)}\n"
        "for name, module in sys.modules.items():\n"
        "    if name.startswith(('coursekit', 'helpers')): print(module.__file__)"
    )
    files = subprocess.check_output([sys.executable, "-Bc", script], cwd=edition, text=True)
    assert all(file.startswith(str(edition)) for file in files.splitlines())


def test_nothing_is_overwritten(edition, capsys):
    assert main(["release", str(edition)]) == 1
    assert main(["grade", str(edition), "--out", str(edition)]) == 1
    assert capsys.readouterr().err.count("nothing is overwritten") == 2


@pytest.fixture(scope="module")
def graded(edition, tmp_path_factory):
    """Each submission's row of the CSV, with its feedback page."""
    root = tmp_path_factory.mktemp("class")
    inbox, work = root / "inbox", shutil.copytree(edition, root / "work")
    answer(edition, DIFFERENT | {"a_argument": "It balances."}, work / "assignment.ipynb")
    handin = [sys.executable, "-m", "coursekit", "handin", "--name", FORMULA, "--out", inbox]
    subprocess.run(handin, cwd=work, check=True)
    with zipfile.ZipFile(inbox / "worked.zip", "w") as archive:
        for path in WORKED:
            archive.write(path, f"folder/{path.name}")
    for name, answers in (MISTAKES | {"untouched": {}, "endless": ENDLESS}).items():
        answer(edition, answers, inbox / f"{name}.ipynb")
    answer(edition, DIFFERENT, inbox / "untidy.ipynb")
    untidy(inbox / "untidy.ipynb")
    answer(edition, {"c_mean_code": "import os; os._exit(1)"}, inbox / "crash.ipynb")
    for name in ("corrupt.ipynb", "broken.zip", "essay.docx"):
        (inbox / name).write_text('{"cells": [')
    assert main(["grade", str(inbox), "--out", str(root / "out"), "--timeout=25"]) == 0
    with (root / "out" / "grades.csv").open(encoding="utf-8-sig") as sheet:
        rows = list(csv.DictReader(sheet))
    assert len(rows) == 13
    return {
        row["student"]: row | {"page": (root / "out" / row["feedback"]).read_text(encoding="utf-8")}
        for row in rows
    }


@pytest.mark.parametrize("student", ["worked", "'" + FORMULA])
def test_correct_work_gets_full_automatic_marks(graded, student):
    row = graded[student]
    assert [row[f"part_{part}"] for part in "abcd"] == ["", "7", "2", "1"]
    assert row["automatic_total"] == row["automatic_out_of"] == "10" and not row["problems"]
    assert "a_argument (out of 5)" in row["to_mark"] and "To be marked" in row["page"]
    assert "d_histograms" in row["to_mark"]
    assert ("c_comparison" in row["to_mark"]) == (student == "worked")
    assert "<i>é" not in row["page"]


def test_untidy_editing_loses_no_marks_and_no_answers(graded):
    row = graded["untidy"]
    assert row["automatic_total"] == "10"
    assert row["problems"] == "The cell b_loop was missing, and has been put back."
    assert re.findall(r"\w_\w+", row["to_mark"]) == [
        "a_argument",
        "d_histograms",
        "d_interpretation",
    ]
    assert all(text in row["page"] for text in ("It balances.", "B is broad.", "are narrow."))


def test_an_untouched_edition_gets_nothing(graded):
    assert (graded["untouched"]["automatic_total"], graded["untouched"]["to_mark"]) == ("0", "")


@pytest.mark.parametrize("mistake", MISTAKES)
def test_classic_mistakes_lose_marks_and_are_named(graded, mistake):
    assert graded[mistake]["part_b"] == ("3" if mistake in ("dropped", "aliased") else "0")
    assert ADVICE[mistake] in graded[mistake]["page"]


def test_an_endless_loop_is_reported_and_the_rest_still_marked(graded):
    assert "timed out" in graded["endless"]["problems"] and graded["endless"]["part_b"] == "3"


@pytest.mark.parametrize("student", ["corrupt", "broken", "essay", "crash"])
def test_what_cannot_be_graded_is_reported_and_not_scored(graded, student):
    assert graded[student]["problems"].startswith("Not graded")
    assert graded[student]["automatic_total"] == ""
