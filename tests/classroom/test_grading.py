"""Grading with real kernels, and a class marked in a real browser on loopback."""

import os
import re
import subprocess
import sys
from types import SimpleNamespace

import pytest
from nbclient.exceptions import CellTimeoutError
from nbformat.v4 import new_code_cell

from coursekit._places import NOTEBOOKS
from coursekit.classroom import UserError, execute, layout
from coursekit.classroom.commands import release
from support.classes import (
    RIGHT,
    TESTS,
    answered,
    from_version_1,
    load,
    page,
    rows,
    run,
    save,
)
from support.samplers import ADVICE, ENDLESS, MISTAKES, changed

pytestmark = pytest.mark.slow
CLASSICS = ("flipped", "aliased")  # test_marks.py has every mistake, with no kernel
FORMULA = '=HYPERLINK("x") <i>é'


@pytest.fixture(scope="module")
def graded(tmp_path_factory, needs):
    """Each submission's row of the CSV, with its feedback page."""
    needs("instructor")
    root = tmp_path_factory.mktemp("class")
    inbox, worked = root / "inbox", layout.worked_notebooks(NOTEBOOKS)
    odd = answered(RIGHT | {"a_argument": "![sketch]() <script>"})
    odd.metadata.authors = [{"name": FORMULA}]
    odd.metadata.kernelspec.name = "conda-env-physics-py"
    odd.cells.append(new_code_cell("from mine import *\ninteract(lambda k: print(k), k=3);"))
    module = "from ipywidgets import interact"
    save(
        inbox / "odd.zip", {"assignment.ipynb": answered({}), "copy.ipynb": odd, "mine.py": module}
    )
    save(inbox / "worked.zip", {f"folder/{path.name}": path.read_bytes() for path in worked})
    handin = from_version_1("Student_A-handin.zip")
    save(inbox, {"Student_A-handin.zip": handin, "Student_A-handin.pdf": ""})
    crash = RIGHT | {"c_mean_code": "import os; os._exit(1)"}
    cases = {name: MISTAKES[name] for name in CLASSICS} | {
        "untouched": {},
        "endless": ENDLESS,
        "crash": crash,
    }
    cases["typo"] = changed("random.uniform", "randon.uniform")
    cases["typo"]["b_samples_code"] = "%%time\n" + RIGHT["b_samples_code"]
    save(inbox, {f"{name}.ipynb": answered(answers) for name, answers in cases.items()})
    below = answered(RIGHT | {"c_mean_code": "w_mean = w_star"})
    for check, source in {
        "c_mean": RIGHT["c_mean_code"],
        "d_predictions": "del predictions",
    }.items():
        below.cells.insert([c.id for c in below.cells].index(check) + 1, new_code_cell(source))
    save(inbox, {"below.ipynb": below})
    save(inbox, {"corrupt.ipynb": '{"cells": [', "broken.zip": "PK", "essay.docx": "An essay."})
    assert run("grade", inbox, "--out", root / "out", "--timeout=25", "--from", TESTS) == 0
    found = rows(root / "out")
    assert len(found) == len(cases) + 7 and "No notebook" in found["essay"]["problems"]
    overview = {"class": (root / "out" / "class.html").read_text(encoding="utf-8")}
    return {
        name: row | {"page": page(root / "out", name)} for name, row in found.items()
    } | overview


@pytest.mark.parametrize("student", ["worked", "Student A", "'" + FORMULA])
def test_correct_work_gets_full_automatic_marks(graded, student):
    row = graded[student]
    assert [row[f"part_{part}"] for part in "abcd"] == ["", "7", "2", "1"]
    assert row["automatic_total"] == row["automatic_out_of"] == "10" and not row["problems"]
    assert "a_argument (out of 5)" in row["to_mark"] and "To be marked" in row["page"]
    assert "d_histograms" in row["to_mark"] and "data:image/png" in row["page"]
    assert ("d_interpretation: it is blank" in row["held_back"]) == (student == "Student A")
    assert not re.search("<i>é|<script|Error:|Rubric", row["page"])


def test_an_untouched_edition_gets_nothing_but_not_silently(graded):
    row = graded["untouched"]
    assert (row["automatic_total"], row["to_mark"]) == ("0", "") and "right file" in row["problems"]


@pytest.mark.parametrize("mistake", CLASSICS)
def test_classic_mistakes_lose_marks_and_are_named(graded, mistake):
    assert graded[mistake]["part_b"] == "4" and ADVICE[mistake] in graded[mistake]["page"]


def test_the_class_page_counts_each_named_mistake(graded):
    counts = re.findall(r"<td>(\d+)</td><td>([^<]+)</td>", graded["class"])
    assert len(counts) >= len(CLASSICS) and {count for count, _ in counts} == {"1"}
    lost = [row["b_step"] for row in graded.values() if "b_step" in row and isinstance(row, dict)]
    bars = re.search(r'(?s)<b>b_step</b>.*?aria-label="([^"]*)', graded["class"])[1]
    assert f"{lost.count('0')} near 0. {lost.count('3')} near 3." in bars


def test_an_endless_loop_is_reported_and_the_rest_still_marked(graded):
    row = graded["endless"]
    assert "timed out" in row["problems"] and "b_loop" in row["to_mark"]
    assert [row[name] for name in ("b_step", "b_loop", "c_mean")] == ["3", "", "2"]


def test_a_check_counts_if_it_passes_above_or_below_the_code_added_under_it(graded):
    assert graded["below"]["automatic_total"] == "10"
    assert (
        graded["below"]["page"].count("Passed") == 5 and "Not passed" not in graded["below"]["page"]
    )


def test_a_step_that_stops_with_an_error_loses_only_its_own_points(graded):
    assert graded["typo"]["automatic_total"] == "7" and "randon" in graded["typo"]["page"]


@pytest.mark.parametrize("student", ["corrupt", "broken", "crash"])
def test_what_cannot_be_graded_is_reported_and_not_scored(graded, student):
    row = graded[student]
    assert row["problems"].startswith("Not graded") and "c_mean " in row["to_mark"]
    assert row["automatic_total"] == row["total"] == ""
    assert row["part_b"] == ("7" if student == "crash" else "")


def test_a_process_whose_environment_cannot_be_read_stops_no_run(tmp_path, monkeypatch, needs):
    """As psutil 7 does on macOS."""
    needs("instructor")
    from coursekit.classroom.autograde.watch import MARK, Watch, psutil

    def environ(process, real=psutil.Process.environ):
        if process.pid != stray.pid:
            raise SystemError
        return real(process)

    waiting = [sys.executable, "-c", "input()"]
    with subprocess.Popen(waiting, stdin=-1, env=os.environ | {MARK: str(tmp_path)}) as stray:
        monkeypatch.setattr(psutil.Process, "environ", environ)
        Watch(SimpleNamespace(has_kernel=False), tmp_path, 1000, 1000).end()
        assert stray.wait(60) != 0


def test_release_advises_no_option_that_it_lacks(monkeypatch):
    def endless(*_, **__):
        raise CellTimeoutError

    monkeypatch.setattr(execute, "run", endless)
    with pytest.raises(UserError, match="still running.*less to do") as refusal:
        release._run_solved(load())
    assert "--timeout" not in str(refusal.value)
