"""A release gives nothing away, loses nothing, and is whole or absent."""

import base64
import io
import os
import re
import subprocess
import sys

import nbformat
import numpy as np
import openpyxl
import pytest
from nbformat.v4 import new_markdown_cell
from PIL import Image

from coursekit.classroom import UserError, folders, installed, layout
from coursekit.classroom.cli import main
from coursekit.classroom.commands import release
from coursekit.classroom.edition import build, pictures
from coursekit.classroom.edition.problem import Problem
from coursekit.classroom.migrate import solutions_folder
from support import ROOT
from support.classes import unpack
from support.editions import load, made_from, source, text_of, with_source


@pytest.fixture(autouse=True)
def quickly(needs, monkeypatch):
    """With no kernel, and none of the rubric's chains."""
    needs("instructor")
    monkeypatch.setattr(release, "_run_solved", lambda made: made.solved)
    monkeypatch.setattr(Problem, "ranges", {})


def png(colour):
    Image.new("RGB", (8, 6), colour).save(content := io.BytesIO(), "png")
    return content.getvalue()


def encoded(colour):
    return base64.b64encode(png(colour)).decode()


def paste(cell, colour, shown=True):
    cell.attachments = {"image.png": {"image/png": encoded(colour)}}
    cell.source += "\n\n![image.png](attachment:image.png)" * shown


def released(folder, *options):
    assert main(["release", str(folder), *map(str, options)]) == 0
    solutions = folder.with_name(f"{folder.name}-solutions")
    return (folder / layout.EDITION).read_text(encoding="utf-8"), solutions_folder.release_in(
        solutions
    ).newest


def test_each_picture_goes_to_whoever_it_is_for_and_into_a_revision(tmp_path):
    notebook, cells = source()
    paste(cells["a_argument"], "red")
    paste(cells["rubric_a_argument"], "green")
    paste(cells["given_b"], "blue")
    paste(cells["given_c"], "red", shown=False)  # its link was moved to the answer
    cells["given_a"].source += '\n\n![a "well"](figures/my%20sketch.png)'
    cells["given_d"].metadata.comments = "The answer is that B is broad."
    files = {"figures/my sketch.png": png("white"), "q.png": png("black"), "a.png": png("grey")}
    folders.write_files(tmp_path, files)
    question = "[[questions]]\npoints = 1\ntext = '<img src=q.png width=9>'\nanswer = '![](a.png)'"
    made_from(tmp_path, notebook, question)

    first = released(tmp_path / "set", "--from", tmp_path)
    for name in files:
        (tmp_path / name).unlink()
    for student, stored in (
        first,
        released(tmp_path / "new", "--revise", tmp_path / "set-solutions"),
    ):
        assert all(encoded(colour) in student for colour in ("blue", "white", "black"))
        assert not any(encoded(colour) in student for colour in ("red", "green", "grey"))
        assert "attachment" not in student and "B is broad" not in student
        assert all(encoded(colour) in stored.guides["a_argument"] for colour in ("red", "green"))
        assert encoded("grey") in stored.guides["e_question"]


@pytest.mark.parametrize(
    "text, alt",
    [
        ("![a <b>](s.png)", "a &lt;b&gt;"),
        ("![](./s.png 'a title')", ""),
        ("![x](<s (1).png>)", "x"),
        ("![x](s (1).png) (see)", "x"),
        ('<IMG alt="x" width="50%" src="s.png">', "x"),
    ],
)
def test_pictures_as_people_write_them(tmp_path, text, alt):
    folders.write_files(tmp_path, {"s.png": png("red"), "s (1).png": png("red")})
    others = "\n\n`![](code.png)` <!-- ![](old.png) --> ![](https://example.org/a.png)"
    done = pictures.Pictures().embed(text + others, tmp_path, "here")
    assert f'"data:image/png;base64,{encoded("red")}"' in done and f'alt="{alt}"' in done
    assert done.endswith(others)


@pytest.mark.parametrize(
    "text, message",
    [
        ("![](absent.png)", "absent.png is not in"),
        ("![](../s.png)", "Put it there"),
        ("![](attachment:gone.png)", "Paste it in again"),
        ("![](s.pdf)", "s.pdf is not a PNG"),
        ("![](big.png)", "over 5 MB"),
        ("![a][1]\n\n[1]: s.png", r"write the picture s.png as !\["),
    ],
)
def test_a_picture_that_cannot_travel_is_refused_by_name(tmp_path, text, message):
    big = png("red") + bytes(pictures.MOST_BYTES)
    folders.write_files(tmp_path, {"s.png": png("red"), "in/s.pdf": b"%PDF", "in/big.png": big})
    with pytest.raises(UserError, match=f"here: .*{message}"):
        pictures.Pictures().embed(text, tmp_path / "in", "here")


ARGUMENT = "Perturbations are uniform in a cube centred on zero, so the two are *equally* likely"


@pytest.mark.parametrize(
    "name, added, message",
    [
        ("given_a", "=== BEGIN MARK SCHEME ===\nTwo.\n=== END MARK SCHEME ===", "mark schemes"),
        ("b_step", "### BEGIN HIDDEN TESTS\nassert 1\n### END HIDDEN TESTS", "b_step .*hidden"),
        ("b_step", "### AUTOTEST w", "generated tests"),
        ("given_p1", "### BEGIN SOLUTION\n1\n### END SOLUTION", "nbgrader refuses"),
        ("b_step_code", "    # begin solution\n    # end solution", "b_step_code .*in capitals"),
        ("given_c", "<details><summary><b>Answer</b></summary>No.</details>", "can unfold"),
        ("given_d", "{{exact_predictions}}", "is an answer"),
        ("given_a", ARGUMENT, "perturbations.*model answer to a_argument, in the cell given_a"),
        (
            "given_p1",
            "# w_mean = samples.mean(axis=0)\n"
            "# print('mean:', w_mean.round(3), 'w*:', w_star.round(3))",
            "answer to c_mean_code",
        ),
        (
            "given_end",
            "Half: says that the spread is what $w$ alone cannot give. Mark the reading",
            "rubric for d_inter",
        ),
    ],
)
def test_what_is_not_for_students_stops_the_release(tmp_path, name, added, message):
    notebook, cells = source()
    cells[name].source += f"\n{added}"
    with pytest.raises(UserError, match=message):
        text_of(made_from(tmp_path, notebook).student)


def test_a_refusal_writes_nothing(tmp_path, capsys):
    notebook, cells = source()
    cells["given_a"].metadata.nbgrader.update(task=True, points=2)
    made_from(tmp_path, notebook)
    assert main(["release", str(tmp_path / "set"), "--from", str(tmp_path)]) == 1
    assert "given_a is one of nbgrader's tasks" in capsys.readouterr().err
    assert not list(tmp_path.glob("*set*"))


def test_an_answers_picture_in_a_question_is_refused(tmp_path):
    notebook, cells = source()
    paste(cells["a_argument"], "red")
    paste(cells["given_a"], "red")
    with pytest.raises(UserError, match="a picture, from the model answer to a_argument"):
        text_of(made_from(tmp_path, notebook).student)


def test_an_answer_may_restate_a_formula_and_reuse_a_given_line(tmp_path):
    notebook, cells = source()
    cells["a_argument"].source += "\n\n".join(re.findall(r"\$\$.*\$\$", cells["given_a"].source))
    cells["d_histograms"].source += "\nfor name, point in TEST_POINTS.items():\n    pass"
    assert "symmetric" not in text_of(made_from(tmp_path, notebook).student)


def test_no_rubric_is_lost_or_given_out(tmp_path):
    notebook, cells = source()
    more = new_markdown_cell("Be kind.", metadata={"tags": ["Rubric"]})
    notebook.cells.insert(notebook.cells.index(cells["given_b"]), more)
    made = made_from(tmp_path, notebook)
    assert re.fullmatch(r"(?s)A fifth.*Be kind\.", made.rubric["a_argument"])
    assert "Be kind" not in text_of(made.student)
    notebook.cells.remove(more)
    notebook.cells.insert(notebook.cells.index(cells["b_step"]), more)
    with pytest.raises(UserError, match="a rubric that no marker would see"):
        made_from(tmp_path, notebook)


DYING = """
import os, sys
from pathlib import Path
from coursekit.classroom import folders

def die(event, arguments):
    if event == "open" and str(arguments[0]).endswith("last"):
        os._exit(9)

sys.addaudithook(die)
folders.write_folders({Path("set-solutions"): {"a": b""}, Path("set"): {"b": b"", "last": b""}})
"""


def test_a_killed_release_is_absent_and_does_not_block_the_next(tmp_path):
    assert subprocess.run([sys.executable, "-c", DYING], cwd=tmp_path).returncode == 9
    assert not list(tmp_path.glob("set*"))
    released(tmp_path / "set")
    assert sorted(os.listdir(tmp_path)) == ["set", "set-solutions"]
    assert not (tmp_path / "set" / "b").exists()


def test_a_release_into_the_current_folder_leaves_it_current(tmp_path, monkeypatch):
    (tmp_path / "set").mkdir()
    monkeypatch.chdir(tmp_path / "set")
    assert main(["release", "."]) == 0
    assert layout.EDITION in os.listdir() and sorted(os.listdir("..")) == ["set", "set-solutions"]


def test_data_in_a_workbook_is_released_and_revised(tmp_path, data):
    book = openpyxl.Workbook()
    for row in [["a", "b", "label"], *np.column_stack(data).tolist()]:
        book.active.append(row)
    book.save(tmp_path / "points.xlsx")
    load(tmp_path, "data = 'points.xlsx'")
    _, first = released(tmp_path / "set", "--from", tmp_path)
    (tmp_path / "points.xlsx").unlink()
    _, second = released(tmp_path / "new", "--revise", tmp_path / "set-solutions")
    assert first.constants["training_data"] == np.column_stack(data).tolist()
    assert second.notebook == first.notebook


def test_a_release_of_version_3_is_revised_with_its_own_checks_and_code(tmp_path):
    unpack(3, tmp_path)
    solutions = next(tmp_path.rglob("edition-solutions"))
    earlier = solutions_folder.release_in(solutions).newest
    _, revised = released(tmp_path / "new", "--revise", solutions)
    assert revised.release == earlier.release and revised.runs_like(earlier)


def test_a_spoilt_problem_is_not_released(tmp_path, capsys):
    load(tmp_path, "[test_points]\nA = [400, 5]")
    assert main(["release", str(tmp_path / "set"), "--from", str(tmp_path)]) == 1
    assert "sd from the data" in capsys.readouterr().err and not list(tmp_path.glob("*set*"))


def test_a_class_that_had_an_earlier_default_edition_needs_from(tmp_path, capsys):
    earlier = with_source(tmp_path, "or tells you what it saw", "or names the likely mistake")
    (tmp_path / "in").mkdir()
    nbformat.write(earlier.student, tmp_path / "in" / "ann.ipynb")
    assert main(["grade", str(tmp_path / "in"), "--out", str(tmp_path / "marks")]) == 1
    assert "--from" in capsys.readouterr().err and not (tmp_path / "marks").exists()


def test_the_settings_in_the_docs_make_editions(tmp_path):
    doc = (ROOT / "docs" / "edition.md").read_text(encoding="utf-8")
    exercise = next(text for text in re.findall(r"(?s)```toml\n(.*?)```", doc) if "'''" in text)
    made = load(tmp_path, exercise)
    question = made.settings.questions[0]
    assert made.points["e_question"] == 3 and question.text in text_of(made.student)
    assert question.answer in made.revision.guides["e_question"]
    assert question.answer[:40] not in text_of(made.student)


def test_a_hand_in_carries_the_files_that_our_code_reads():
    code = installed.code_files()
    package = ROOT / "coursekit"
    read = [*package.glob("descriptions/*.toml"), *package.glob("classroom/templates/*.*")]
    assert {path.relative_to(ROOT).as_posix() for path in read} <= code.keys()
    assert not [name for name in code if re.search(r"/source/|\.pyc|\.ipynb", name)]


@pytest.mark.slow
def test_the_student_notebook_is_what_nbgrader_itself_would_release(tmp_path):
    made = build.load(None, ROOT / "tests")
    (tmp_path / "source" / "mcmc").mkdir(parents=True)
    nbformat.write(made.source, tmp_path / "source" / "mcmc" / layout.EDITION)
    command = [sys.executable, "-m", "nbgrader", "generate_assignment", "mcmc", "--no-db"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    theirs = nbformat.read(tmp_path / "release" / "mcmc" / layout.EDITION, 4)
    assert [(cell.source, cell.metadata.nbgrader) for cell in theirs.cells] == [
        (cell.source, cell.metadata.nbgrader) for cell in made.student.cells
    ]
