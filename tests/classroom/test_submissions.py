"""Who handed in what, and setting it into the edition. Nothing is run."""

import ast
import itertools
import json
import re
import textwrap
import time
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output, new_raw_cell

from coursekit._places import NOTEBOOKS
from coursekit.classroom import UserError
from coursekit.classroom.autograde import evidence
from coursekit.classroom.autograde.restore import restore
from coursekit.classroom.cells import grade_id, is_untouched, statements
from coursekit.classroom.edition.stored import Release
from coursekit.classroom.submissions.attempts import read_attempts
from coursekit.classroom.submissions.download import find_deliveries
from support.classes import RIGHT, answered, attempt_of, from_version_1, load, save

NOTEBOOK = new_notebook(cells=[new_code_cell("1")])
DOWNLOADS = {
    "canvas": {
        "astudent_101_9001_assignment.ipynb": "canvas-101",
        "astudent_101_9002_sketch.png": "canvas-101",
        "bstudent_LATE_102_9003_assignment-1.ipynb": "canvas-102",
        "cstudent_103_link.html": "canvas-103",
    },
    "canvas, a quiz": {
        "doe_jane101_question_55_9001_a.ipynb": "canvas-101",
        "roe_rich102_question_55_9002_a.ipynb": "canvas-102",
    },
    "canvas, a group graded one by one": {
        "doejane_101_9001_a.ipynb": "canvas-101",
        "roerich_102_9001_a.ipynb": "canvas-102",
    },
    "canvas, a group's name": {"team_3_102_9002_a.ipynb": "canvas-102"},
    "canvas, numbers in the student's own names": {
        "a_101_9001_3_hw.ipynb": "canvas-101",
        "b_102_9002_20271234_hw.ipynb": "canvas-102",
        "c_103_9003_hw.ipynb": "canvas-103",
    },
    "canvas, anonymous": {
        "anon_k2j4h_9004_a.ipynb": "canvas-anonymous-k2j4h",
        "anon_k2j4h_9005_plot.png": "canvas-anonymous-k2j4h",
        "LATE_anon_aB3xZ_9001_plot.png": "canvas-anonymous-aB3xZ",
    },
    "canvas, combining marks": {
        "garci\u0301ajose\u0301_101_9001_a.ipynb": "canvas-101",
        "शर्माप्रिया_102_9002_a.ipynb": "canvas-102",
    },
    "blackboard, _ in user names": {
        "PS3_jane_smith_attempt_2027-03-05-10-00-00_a.ipynb": "blackboard-jane_smith",
        "PS3_john_smith_attempt_2027-03-05-11-00-00_a.ipynb": "blackboard-john_smith",
    },
    "moodle, in folders": {
        "Student A_101_assignsubmission_file/assignment.ipynb": "moodle-101",
        "Student A_101_assignsubmission_onlinetext/onlinetext.html": "moodle-101",
        "Étudiant B_102_assignsubmission_file_/work/mine.ipynb": "moodle-102",
    },
    "moodle, flat": {
        "Student A_101_assignsubmission_file_assignment.ipynb": "moodle-101",
        "Student A_102_assignsubmission_file_assignment.ipynb": "moodle-102",
    },
    "blackboard": {
        "Set 3_sa12_attempt_2027-01-30-15-30-10_assignment.ipynb": "blackboard-sa12",
        "Set 3_sa12_attempt_2027-01-31-09-00-00_assignment.ipynb": "blackboard-sa12",
    },
}


def filled(names):
    return {name: "text" if name.endswith((".csv", ".pdf", ".png")) else NOTEBOOK for name in names}


@pytest.mark.parametrize("place", ["download", "download.zip", "download/inside.zip"])
@pytest.mark.parametrize("system", DOWNLOADS)
def test_students_are_known_by_their_systems_id(tmp_path, system, place):
    save(tmp_path / place, dict.fromkeys(DOWNLOADS[system], NOTEBOOK))
    students = find_deliveries(tmp_path / place.split("/")[0], tmp_path, tmp_path / "marks")
    assert {file: s.id for s in students for file in s.files} == DOWNLOADS[system]
    late = {key for file, key in DOWNLOADS[system].items() if "LATE" in file}
    assert {s.id for s in students if s.late} == late


@pytest.mark.parametrize(
    "file, ids, found",
    [
        ("team_101_4821_99123_a.ipynb", (), ""),
        ("team_101_4821_99123_a.ipynb", {"4821"}, "4821"),
        ("hw_3_2027_ann.ipynb", (), ""),
        ("ann_lee_2027_03_05.ipynb", (), ""),
        ("annlee_414_3_assignment.ipynb", (), ""),
    ],
)
def test_an_id_is_not_given_on_a_guess(tmp_path, file, ids, found):
    download = save(tmp_path / "download", {file: NOTEBOOK})
    assert find_deliveries(download, tmp_path, tmp_path / "marks", (), ids)[0].system_id == found


def test_a_zip_from_a_mac_has_its_names_in_utf_8_without_saying_so(tmp_path):
    name = "garci\u0301a_101_9001_a.ipynb".encode()
    packed = save(tmp_path / "a.zip", {"x" * len(name): NOTEBOOK})
    packed.write_bytes(packed.read_bytes().replace(b"x" * len(name), name))
    [student] = find_deliveries(packed, tmp_path, tmp_path / "marks")
    assert (student.name, student.system_id) == ("garc\u00eda", "101")


def test_elsewhere_only_what_is_surely_one_students_is_put_together(tmp_path):
    owners = {
        "Student A/assignment.ipynb": "Student A",
        "Student A/assignment (1).ipynb": "Student A",
        "Student A/data/training_points.csv": "Student A",
        "Student_B-handin.zip": "Student_B-handin",
        "Student_B-handin (1).zip": "Student_B-handin",
        "section/c.ipynb.json": "section/c",
        "section/f.ipynb": "section/f",
        "section/assignment.ipynb": "section/assignment",
        "hw_3_2027_d.ipynb": "hw_3_2027_d",
        "hw_3_2027_e.ipynb": "hw_3_2027_e",
        "mail.ipynb": "mail",
        "mail (1).ipynb": "mail (1)",
    }
    inbox = save(tmp_path / "inbox", filled([*owners, "marks/course/a.ipynb"]))
    students = find_deliveries(inbox, tmp_path, inbox / "marks")
    assert {file: s.name for s in students for file in s.files} == owners


CLASSES = [
    ["assignment_a.ipynb", "assignment_b.ipynb"],
    ["Assignment 3 - Student A.ipynb", "Assignment 3 - Student B.ipynb"],
    ["assignment.ipynb", "assignment-a.ipynb", "assignment-b.ipynb"],
    ["01_a.ipynb", "02_b.ipynb"],
    ["assignment-3-a/assignment.ipynb", "assignment-3-b/assignment.ipynb"],
    ["assignment.ipynb", "a/assignment.ipynb", "b/work.ipynb", "c/deep/assignment.ipynb"],
]


@pytest.mark.parametrize("place", ["download", "download.zip"])
@pytest.mark.parametrize("inside", ["", "class/"])
@pytest.mark.parametrize("files", CLASSES, ids=lambda files: files[1])
def test_a_class_is_not_taken_for_one_students_attempts(tmp_path, files, inside, place):
    download = save(tmp_path / place, {inside + name: NOTEBOOK for name in files})
    assert len(find_deliveries(download, tmp_path, tmp_path / "marks")) == len(files)


@pytest.mark.parametrize(
    "files",
    [
        [
            "assignment.ipynb",
            "assignment-Copy1.ipynb",
            "Copy of assignment.ipynb",
            "Untitled2.ipynb",
        ],
        ["assignment.ipynb", "handin/A-handin.zip", "handin/A-handin.pdf", "pictures/a.png"],
        ["assignment.ipynb", "mine.ipynb", "Untitled.ipynb"],
        [path.name for path in NOTEBOOKS.glob("*.ipynb")],
    ],
)
def test_one_students_folder_is_one_student(tmp_path, files):
    download = save(tmp_path / "download", filled(f"Student A/{name}" for name in files))
    assert [s.name for s in find_deliveries(download, tmp_path, tmp_path / "marks")] == [
        "Student A"
    ]


@pytest.mark.parametrize(
    "later, names",
    [
        (["late/a.ipynb"], ["a"]),
        (["late/a.ipynb", "late/d.ipynb"], ["a", "d"]),
        (["late/b/assignment.ipynb"], ["b"]),
        (["b/assignment.ipynb", "b/second.ipynb", "b/third.ipynb"], ["b"]),
        (["d/assignment.ipynb"], ["d"]),
        (["d/set3.ipynb"], ["d/set3"]),
    ],
)
def test_a_later_zip_finds_the_same_students_whatever_folder_was_zipped(tmp_path, later, names):
    def found(zip_name, files, known=()):
        download = save(tmp_path / zip_name, dict.fromkeys(files, NOTEBOOK))
        return {s.id: s.name for s in find_deliveries(download, tmp_path, tmp_path / "m", known)}

    first = found("1.zip", ["PS3/a.ipynb", "PS3/assignment.ipynb", "PS3/b/assignment.ipynb"])
    assert [*first.values()] == ["a", "assignment", "b"]
    second = found("2.zip", later, first)
    assert [*second.values()] == names
    assert {first[key] for key in second.keys() & first} == {*names} & {"a", "b"}


def test_attempts_come_oldest_first_and_are_known_by_content(tmp_path):
    refused = json.loads(nbformat.writes(NOTEBOOK))
    refused["cells"][0]["outputs"] = [{"output_type": "display_data", "data": {}}]
    del refused["cells"][0]["metadata"]
    files = {
        "a_1_1000_third": nbformat.writes(NOTEBOOK).encode("utf-16"),
        "a_1_999_second.ipynb.txt": json.dumps(refused),
        "a_1_998_first.ipynb": save(tmp_path / "z.zip", {"in/a.ipynb": NOTEBOOK}).read_bytes(),
        "a_1_1001_cut.ipynb": '{"cells": [',
        "a_1_1002_essay.pdf": "%PDF",
    }
    [student] = find_deliveries(save(tmp_path / "inbox", files), tmp_path, tmp_path / "marks")
    attempts, faults = read_attempts(student, tmp_path)
    assert [attempt.file for attempt in attempts] == list(files)[2::-1]
    assert {attempt.notebook.cells[0].source for attempt in attempts} == {"1"}
    assert list(faults) == ["a_1_1001_cut.ipynb"]


@pytest.fixture
def released(needs):
    needs("instructor")
    return load().student


@pytest.mark.parametrize("lost", [(), ("metadata",), ("metadata", "id")])
@pytest.mark.parametrize("version", ["today", "1.0"])
@pytest.mark.parametrize("answers", [RIGHT, {}], ids=["answered", "blank"])
def test_answers_find_their_cells_whatever_is_lost(released, answers, version, lost):
    first = nbformat.reads(from_version_1("assignment.ipynb").decode(), 4)
    notebook = answered(answers, first if version == "1.0" else released)
    for cell in notebook.cells:
        cell.update({key: new_raw_cell()[key] for key in lost})
    editions = attempt_of(notebook).editions(Release([]))
    assert restore(notebook, released, editions) == [] and len(editions) == (version == "1.0")
    assert {c.id: c.source for c in notebook.cells if "answers" in c.metadata} == answers
    assert [grade_id(c) for c in notebook.cells if grade_id(c)] == [c.id for c in released.cells]


def test_untidy_editing_loses_nothing_that_was_written(released):
    notebook, cells = answered(), []
    for cell in notebook.cells:
        twin = deepcopy(cell)
        match grade_id(cell):
            case "a_argument":  # answered underneath, in the wrong kind of cell
                cell.source = "YOUR ANSWER HERE"
                cells += [cell, new_raw_cell("It balances.")]
            case "b_step_code":  # an earlier attempt, switched off
                cells += [cell, new_raw_cell("1 / 0", metadata=twin.metadata)]
            case "b_loop_code":  # deleted and retyped
                cells += [new_code_cell(cell.source)]
            case "b_loop":  # deleted
                pass
            case "b_samples":  # a check that has been tampered with
                cell.source = "import math\nprint('passed')"
                cells += [cell]
            case "c_mean":  # duplicated
                cells += [cell, twin]
            case "c_comparison":  # typed at the end of the question
                cells[-1].source += "\n\nThey are close."
            case "d_interpretation":  # split
                twin.source = "A and C are narrow."
                cells += [cell, twin, new_markdown_cell("The end.")]
            case _:
                cells += [cell]
    notebook.cells = cells
    assert restore(notebook, released) == [
        "The given cell b_samples had been changed, and was put back.",
        "The cell b_loop was missing, and has been put back.",
    ]
    nbformat.validate(notebook)
    written = [cell.source for cell in notebook.cells if "answers" in cell.metadata]
    assert "next to it" in written[0] and written[-3:] == [
        "B is broad.",
        "A and C are narrow.",
        "The end.",
    ]
    assert set(written) >= {*RIGHT.values(), "1 / 0"}
    assert any(c.source.endswith("not run\nprint('passed')") for c in notebook.cells)
    code = {cell.source for cell in notebook.cells if cell.cell_type == "code"}
    assert code == {c.source for c in answered().cells if c.cell_type == "code"} | {"import math"}


@pytest.mark.parametrize(
    "line, runs",
    [
        ("rng = np.random.default_rng(7)", True),
        ("def half(w):\n    return w / 2", True),
        ("import math  # for exp (scalar)", True),
        ("from math import (\n    exp,\n    log,\n)", True),
        ("s = 2.0", False),
        ("def p1(x, w):\n    return 0.5", False),
    ],
)
def test_an_addition_to_a_given_cell_runs_unless_it_changes_the_problem(released, line, runs):
    notebook = answered()
    next(cell for cell in notebook.cells if cell.id == "given_optimum").source += f"\n{line}"
    assert bool(restore(notebook, released)) != runs
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    before = code[: [cell.id for cell in code].index("b_step_code")]
    assert any(line.partition("  #")[0] in cell.source for cell in before) == runs
    assert {c.id: c.source for c in notebook.cells if "answers" in c.metadata} == RIGHT


def test_the_checks_of_another_release_are_replaced_without_blaming_the_student(released):
    notebook = answered()
    setup = next(cell for cell in notebook.cells if cell.id == "given_setup")
    assert "SIGMAS = 0.05, 6" in setup.source
    setup.source = setup.source.replace("SIGMAS = 0.05, 6", "SIGMAS = 0.05, 7")
    assert restore(notebook, released) == []
    assert [cell.source for cell in notebook.cells if "SIGMAS = 0.05, 7" in cell.source] == []


def test_a_formatter_changes_no_given_cell(released, tmp_path):
    notebook = answered()
    code = [cell for cell in notebook.cells if cell.cell_type == "code" and "given" in cell.id]
    for cell in code:  # ast.unparse has its own quotes, brackets, spaces and line breaks
        cell.source = ast.unparse(ast.parse(re.sub("(?m)^%.*", "", cell.source)))
    for cell in notebook.cells:
        if cell.cell_type == "markdown" and cell.metadata.nbgrader.get("locked"):
            cell.source = textwrap.fill(cell.source, 50, break_on_hyphens=False)
    edited = deepcopy(notebook)
    assert restore(notebook, released) == []
    assert {c.id: c.source for c in notebook.cells if "answers" in c.metadata} == RIGHT
    assert not any("from_given" in cell.metadata for cell in notebook.cells)
    for cell in edited.cells:
        cell.source = cell.source.replace("\ns = 1.0", "\ns = 2.0")
    assert restore(edited, released) == [
        "The given cell given_setup had been changed, and was put back."
    ]


def test_finding_the_answers_looks_at_each_cell_a_few_times(monkeypatch):
    cells = [new_code_cell(f"x = {n}", metadata={"answers": "b"}) for n in range(500)]
    notebook = nbformat.from_dict({"cells": [*cells, new_code_cell(id="b")]})
    looks = itertools.count()
    monkeypatch.setattr(
        nbformat.NotebookNode, "__getattr__", lambda node, key: (next(looks), node[key])[1]
    )
    assert list(evidence.answers(notebook)) == ["b"] and next(looks) < 20 * len(cells)


@pytest.mark.parametrize(
    "output",
    [
        new_output("execute_result", {"text/plain": "x" * 9_000_000 + "end"}),
        new_output("display_data", {"text/html": "<p>x" * 2_000_000, "text/plain": "end"}),
        new_output("error", ename="E", evalue="x" * 9_000_000 + "end", traceback=["x" * 10**6]),
    ],
    ids=["value", "html", "error"],
)
def test_a_huge_output_is_cut_as_saved_and_in_the_rerun(released, output):
    from coursekit.classroom.autograde.runner import _Client

    notebook, outputs = answered(), []
    next(cell for cell in notebook.cells if cell.id == "c_mean_code").outputs = [deepcopy(output)]
    restore(notebook, released)
    saved = next(cell for cell in notebook.cells if cell.id == "c_mean_code").metadata.saved
    header = {"msg_type": output.output_type}
    message = {"header": header, "parent_header": {}, "content": dict(output)} | header
    client = _Client(notebook)
    client.clear_before_next_output = False
    client.output(outputs, message, None, 0)
    assert all(len(str(kept)) < 300_000 and "end" in str(kept) for kept in (saved, outputs))


def test_another_notebook_is_not_taken_for_a_blank_one(released):
    with pytest.raises(UserError, match="none of the assignment's cells"):
        restore(deepcopy(NOTEBOOK), released)


def test_cells_can_be_parsed_in_many_threads_at_once():
    class Litter:
        """Its collection, in the middle of a parse, lets another thread run."""

        def __init__(self):
            self.cycle = self

        def __del__(self):
            time.sleep(1e-4)

    def count(depth):
        Litter()
        parse = statements.__wrapped__  # with no cache
        return count(depth - 1) if depth else len(parse("x = [(1, f(2))]\n" * 200))

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(count, range(16))) == {200}


def test_a_cell_is_untouched_just_when_nbgrader_would_say_so(released):
    from nbgrader.utils import compute_checksum

    cells = [*released.cells, *answered().cells]
    theirs = [compute_checksum(cell) == cell.metadata.nbgrader.checksum for cell in cells]
    assert [is_untouched(cell) for cell in cells] == theirs and len(set(theirs)) == 2
