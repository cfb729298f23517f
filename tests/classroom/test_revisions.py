"""A release holds still under its marks. Here no kernel runs, and checks pass."""

import shutil

import nbformat
import pytest

from coursekit.classroom.edition import checks
from coursekit.classroom.edition.setup_cell import release_of, unstamped
from coursekit.classroom.gradebook.folder import MarksFolder
from support.classes import (
    RIGHT,
    answered,
    grade,
    let_through,
    load,
    mark_all,
    own_work,
    page,
    rows,
    run,
    save,
    snapshot,
    type_in,
)

pytestmark = pytest.mark.usefixtures("ran")
A, B, C = (f"{name}_10{n}_900{n}_a.ipynb" for n, name in enumerate(["ann", "bo", "cy"]))
LONGER = "[[questions]]\ntext = 'Why?'\npoints = 5\n"


def release(folder, name, *options, settings=None):
    """The students' notebook, and the solutions folder."""
    if settings is not None:
        options += ("--settings", save(folder, {f"{name}.toml": settings}) / f"{name}.toml")
    assert run("release", folder / name, *options) == 0
    return nbformat.read(folder / name / "assignment.ipynb", 4), folder / f"{name}-solutions"


def edit(path, old, new):
    text = path.read_text(encoding="utf-8")
    assert old in text
    path.write_text(text.replace(old, new), encoding="utf-8")


def without_id(notebook):
    del notebook.metadata["coursekit"]
    for cell in notebook.cells:
        cell.source = unstamped(cell.source)
    return notebook


@pytest.fixture
def upgrade(monkeypatch):
    """Installs other checks."""
    changed = "# A new comment.\n" + checks.joined()
    return lambda: monkeypatch.setattr(checks, "joined", lambda: changed)


def test_a_marks_folder_needs_neither_its_solutions_nor_the_same_version(tmp_path, upgrade, ran):
    blank, solutions = release(tmp_path, "set", settings=LONGER)
    upgrade()
    assert grade(tmp_path, {A: answered(blank=blank)}, "--from", solutions) == 0
    shutil.rmtree(solutions)
    moved = tmp_path / "elsewhere"
    shutil.move(tmp_path / "marks", moved / "marks")
    assert grade(moved, {B: answered(blank=blank)}) == 0
    assert [(r["out_of"], r["problems"]) for r in rows(moved / "marks").values()] == [
        ("25", "")
    ] * 2
    assert len(ran) == 2 and "A new comment" not in str(ran)


@pytest.mark.parametrize("lose", [lambda notebook: notebook, without_id], ids=["id", "no id"])
@pytest.mark.parametrize("settings", [LONGER, "[points]\na = 3", "title = 'Set 3'"])
def test_forgetting_from_stops_before_anything_is_written(tmp_path, capsys, settings, lose):
    blank, solutions = release(tmp_path, "set", settings=settings)
    files = {name: lose(answered(blank=blank)) for name in (A, B)}
    assert grade(tmp_path, files) == 1
    assert "with --from" in capsys.readouterr().err and not (tmp_path / "marks").exists()
    assert grade(tmp_path, files, "--from", solutions) == 0
    assert not any(row["problems"] for row in rows(tmp_path / "marks").values())


def test_one_notebook_of_another_release_is_flagged_and_a_class_of_them_refused(tmp_path):
    other, _ = release(tmp_path, "other", settings="title = 'Last year'\n" + LONGER)
    stray = answered(RIGHT | {"a_argument": "YOUR ANSWER HERE"}, other)
    assert grade(tmp_path, {A: answered(), B: answered(), C: stray}) == 0
    row = rows(out := tmp_path / "marks")["cy"]
    assert "another release" in row["problems"] and "given cell" not in row["problems"]
    assert "a_argument: it is blank" in row["held_back"] and not rows(out)["bo"]["problems"]
    before = snapshot(out)
    assert grade(tmp_path, {"ann_100_9100_a.ipynb": stray, "bo_101_9101_a.ipynb": stray}) == 1
    assert snapshot(out) == before


def test_a_mended_typo_leaves_marks_blanks_and_checks_alone(tmp_path, upgrade, ran, capsys):
    first, solutions = release(tmp_path, "set")
    skipped = RIGHT | {"c_comparison": "YOUR ANSWER HERE"}
    for cell in (bare := answered(skipped, first)).cells:
        cell.metadata = {}
    files = {A: answered(blank=first), B: bare}
    assert grade(tmp_path, files, "--from", solutions) == 0
    mark_all(out := tmp_path / "marks")

    upgrade()
    edit(solutions / "edition.ipynb", "How do the two compare", "How do these two compare")
    assert grade(tmp_path, files, "--from", solutions) == 0
    assert "edits are not used" in capsys.readouterr().err
    second, revised = release(tmp_path, "mended", "--revise", solutions)
    assert release_of(second) == release_of(first) and "A new comment" not in str(second)
    late = {C: answered(blank=second), "di_104_9004_a.ipynb": answered(blank=second)}
    assert grade(tmp_path, late) == 1  # the folder has not heard of that revision
    assert grade(tmp_path, late, "--from", revised) == 0 and len(ran) == 4
    assert "these two" in page(out, "ann")
    assert grade(tmp_path, files, "--from", solutions, "--again") == 0 and len(ran) == 6
    assert [row["total"] for row in rows(out).values()] == ["18.5", "18.5", "", ""]
    assert not any(row["problems"] for row in rows(out).values())
    assert "c_comparison" in MarksFolder(out).submissions()["canvas-101"].result.why_waiting


def test_a_change_of_points_reaches_everyone_and_says_what_became_of_their_marks(
    tmp_path, ran, capsys
):
    blank, solutions = release(tmp_path, "set")
    files = {name: answered(blank=blank) for name in (A, B, C)}
    assert grade(tmp_path, files, "--from", solutions) == 0
    mark_all(out := tmp_path / "marks")
    type_in(out, "cy", a_argument="0")
    _, revised = release(tmp_path, "new", "--revise", solutions, settings="[points]\na = 3\nb = 14")
    assert grade(tmp_path, {A: files[A]}, "--from", revised) == 0 and len(ran) == 3
    said = capsys.readouterr().out
    assert "a_argument is now out of 3, not 5" in said and "confirmed or changed: 2." in said
    row = rows(out)["bo"]
    assert (row["part_b"], row["total"], row["out_of"]) == ("14", "", "25")
    assert row["held_back"] == "a_argument: 4.5 was typed when it was out of 5"
    assert list(let_through(out)) == ["cy"]
    type_in(out, "bo", a_argument="2.7")
    assert run("export", out) == 0 and rows(out)["bo"]["total"] == "23.7"


def test_work_is_run_on_the_problem_that_it_was_set(tmp_path, ran):
    first, solutions = release(tmp_path, "set")
    second, revised = release(tmp_path, "new", "--revise", solutions, settings="s = 2")
    edited = answered(blank=second)
    for cell in edited.cells:
        cell.source = cell.source.replace("\ns = 2.0", "\ns = 3")
    files = {A: answered(blank=first), B: answered(blank=second), C: edited}
    assert grade(tmp_path, files, "--from", revised, "--jobs", 1) == 0
    assert ["\\ns = 2.0" in str(notebook) for notebook in ran] == [False, True, True]
    assert ["other data" in r["problems"] for r in rows(tmp_path / "marks").values()] == [0, 0, 1]


def test_a_change_of_given_code_reruns_everyone_from_the_stored_files(tmp_path, ran):
    blank, solutions = release(tmp_path, "set")
    assert (
        grade(tmp_path, {A: own_work("A", blank), B: own_work("B", blank)}, "--from", solutions)
        == 0
    )
    mark_all(out := tmp_path / "marks")
    edit(solutions / "edition.ipynb", "figsize=(6, 4)", "figsize=(7, 4)")
    assert grade(tmp_path, {A: own_work("A", blank)}, "--from", solutions, "--again") == 0
    assert ["(7, 4)" in str(notebook) for notebook in ran] == [False, False, True, True]
    assert [(r["total"], r["problems"]) for r in rows(out).values()] == [("18.5", "")] * 2


def test_other_questions_are_no_revision(tmp_path, capsys):
    _, solutions = release(tmp_path, "set")
    settings = save(tmp_path, {"e.toml": LONGER}) / "e.toml"
    assert run("release", tmp_path / "new", "--revise", solutions, "--settings", settings) == 1
    assert "other questions" in capsys.readouterr().err and not list(tmp_path.glob("new*"))


@pytest.mark.parametrize("change", [("[FIRST,", "[9,"), ("-4.0)", "-2)"), ("\ns = 1.0", "\ns = 3")])
def test_work_on_other_data_is_flagged(tmp_path, change):
    edited, spaced = answered(), answered()
    old, new = change
    old = old.replace("FIRST", str(load().problem.x[0, 0]))
    for one, other in zip(edited.cells, spaced.cells, strict=True):
        one.source, one.metadata = one.source.replace(old, new), {}
        other.source = other.source.replace("], [", "] ,  [")
    assert grade(tmp_path, {A: edited, B: spaced}) == 0
    assert ["other data" in row["problems"] for row in rows(tmp_path / "marks").values()] == [1, 0]
