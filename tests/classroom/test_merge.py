"""Markers' copies of a marks folder, put together. Here no kernel runs, and checks pass."""

import shutil
import sqlite3
from contextlib import closing
from itertools import permutations

import pytest

from coursekit.classroom.gradebook.folder import MarksFolder
from support.classes import (
    BY_HAND,
    RIGHT,
    A,
    answered,
    copy_of,
    grade,
    in_browser,
    mark_all,
    own_work,
    page,
    revised,
    rows,
    run,
    save,
    snapshot,
    two_graded,
    type_in,
    uploaded,
)


@pytest.fixture
def out(tmp_path, ran):
    return two_graded(tmp_path)


def store_of(out):
    return out / "course" / "marks.sqlite"


def test_each_markers_work_comes_in_any_order_and_no_copy_is_changed(out):
    type_in(out, "Student B", adjustment="-1")  # which every copy then has, unread
    first, second = copy_of(out, "first"), copy_of(out, "second")
    for key in ("moodle-1", "moodle-2"):
        in_browser(first, key, a_argument="4.5", c_comparison="2", comment_a_argument="Fine.")
        type_in(second, key, d_histograms="1", d_interpretation="1", comment_a_argument="Poor.")
    type_in(second, "moodle-2", a_argument="1")
    in_browser(out, "moodle-1", b_step="1")
    before, sheets = snapshot(first) | snapshot(second), []
    for n, copies in enumerate(permutations([store_of(first), second])):
        ours = copy_of(out, f"ours-{n}")
        for copy in (*copies, copies[0]):
            assert run("merge", ours, copy) == 0
        assert uploaded(ours) == {"Participant 1": "16.5"}
        sheets.append((ours / "grades.csv").read_bytes())
    assert sheets[0] == sheets[1] and snapshot(first) | snapshot(second) == before
    assert "Fine" in page(ours, "Student A") and "Poor" in page(ours, "Student A")
    assert "choose 1 or 4.5" in rows(ours)["Student B"]["held_back"]

    in_browser(ours, "moodle-2", a_argument="3")
    assert run("merge", ours, first, second) == run("merge", second, ours) == 0
    assert uploaded(ours) == uploaded(second) == {"Participant 1": "16.5", "Participant 2": "16"}


@pytest.mark.parametrize(
    "field, ours, theirs, total",
    [
        ("b_step", ["3"], ["2"], None),  # the check gave 3, and one of them agreed
        ("a_argument", ["3", "4"], ["3"], None),
        ("a_argument", [""], ["3"], None),
        ("a_argument", ["3,0"], ["3"], "17"),
        ("a_argument", [], ["3", "2"], "16"),
        ("adjustment", ["-1"], ["-2"], None),
        ("belongs_to", ["nobody"], ["1"], None),
        ("flag", ["ask"], ["late"], "18.5"),
    ],
)
def test_a_person_chooses_only_where_both_sides_differ(out, field, ours, theirs, total):
    mark_all(out)
    copy = copy_of(out, "copy")
    for folder, values in [(out, ours), (copy, theirs)]:
        for value in values:
            in_browser(folder, "moodle-1", **{field: value})
    assert run("merge", out, copy) == 0 and uploaded(out).get("Participant 1") == total
    assert ("choose" in rows(out)["Student A"]["held_back"]) == (total is None)


def test_a_store_that_lies_in_its_folder_brings_the_sheets_unread_edits(out, capsys):
    mark_all(out)
    type_in(copy := copy_of(out, "copy"), "Student A", adjustment="-2")
    assert run("merge", out, shutil.copy(store_of(copy), out.parent)) == 0
    assert uploaded(out)["Participant 1"] == "18.5" and "Unread" not in capsys.readouterr().out
    assert run("merge", out, store_of(copy)) == 0 and uploaded(out)["Participant 1"] == "16.5"
    assert f"Unread edits in {copy / 'grades.csv'}: 1." in capsys.readouterr().out


def test_a_cleared_adjustment_does_not_come_back(out):
    type_in(out, "Student A", **BY_HAND, adjustment="-2")
    assert run("export", out) == 0
    copy = copy_of(out, "copy")
    type_in(out, "Student A", adjustment="")
    assert run("merge", out, copy) == 0 and uploaded(out) == {"Participant 1": "18.5"}


def test_marks_typed_after_a_photograph_was_given_to_its_student_all_count(out):
    assert grade(out.parent, {"IMG_1.jpg": "a proof"}) == 0
    copy = copy_of(out, "copy")
    in_browser(copy, rows(copy)["IMG_1"]["id"], belongs_to="Student A")
    in_browser(copy, "moodle-1", **BY_HAND)
    assert run("merge", out, copy) == 0 and uploaded(out) == {"Participant 1": "18.5"}


@pytest.mark.parametrize("editor", [in_browser, type_in])
def test_a_copy_from_before_late_work_and_a_revision(out, editor):
    copy = copy_of(out, "copy")
    for key in ("moodle-1", "moodle-2"):
        editor(copy, key, **BY_HAND)
    late = {A: answered(RIGHT | {"a_argument": "Anew.", "d_interpretation": "So."})}
    assert grade(out.parent, late, "--from", revised(out, c_comparison=4)) == 0
    in_browser(out, "moodle-1", a_argument="5")
    assert run("merge", out, copy) == 0
    row = rows(out)["Student A"]
    assert (row["a_argument"], row["d_histograms"]) == ("5", "1")
    assert row["held_back"] == (
        "c_comparison: 2 was typed when it was out of 2. "
        "d_interpretation: 1 was typed for an earlier submission"
    )


def test_what_cannot_be_merged_is_refused_and_then_no_copy_is(out, capsys):
    good, ahead, doubtful, short = (copy_of(out, name) for name in "abcd")
    in_browser(good, "moodle-1", a_argument="3")
    assert run("grade", *grading(out.parent / "late", {A: own_work("A")}, ahead)) == 0
    type_in(doubtful, "Student B", total="3")
    store_of(short).write_bytes(store_of(short).read_bytes()[:-9])
    other = out.parent / "other"
    assert run("grade", *grading(out.parent / "in", {"cy.ipynb": answered()}, other)) == 0
    causes = {
        ahead: "has not: Student A",
        doubtful: "line 3 (Student B)",
        short: "its store is damaged",
        other: "another class",
        good / "grades.csv": "neither a marks folder",
        save(out.parent / "a.zip", {"a/grades.csv": ""}): "neither a marks folder (unzipped)",
        out.parent / "nowhere": "does not exist",
    }
    for copy, cause in causes.items():
        assert run("merge", out, good, copy) == 1 and cause in capsys.readouterr().err
    assert not MarksFolder(out).store.entries()


def grading(download, files, out):
    return save(download, files), "--out", out


def test_a_journal_that_a_killed_command_left_is_heeded_and_left_alone(out):
    in_browser(copy := copy_of(out, "copy"), "moodle-1", a_argument="3")
    with closing(sqlite3.connect(store_of(copy))) as database:
        database.execute("PRAGMA cache_size = 1")  # so that the file is written before any commit
        database.execute("UPDATE submissions SET json = zeroblob(100000)")
        killed = copy_of(copy, "killed")
    before = snapshot(killed)
    assert store_of(killed).read_bytes() != store_of(copy).read_bytes()
    assert run("merge", out, killed) == 0 and snapshot(killed) == before
    assert rows(out)["Student A"]["a_argument"] == "3"


def test_a_second_store_stops_every_command_until_it_is_merged(out, capsys):
    mark_all(out)
    in_browser(copy := copy_of(out, "copy"), "moodle-1", a_argument="3")
    assert run("export", copy) == 0
    type_in(copy, "Student B", adjustment="-1")
    second = shutil.copy(store_of(copy), out / "course" / "marks (B's conflicted copy).sqlite")
    shutil.copy(copy / "grades.csv", out)  # the sync client may keep either one's sheet
    assert run("export", out) == run("mark", out) == grade(out.parent, {A: answered()}) == 1
    assert capsys.readouterr().err.count(f'coursekit merge "{out}" "{second}"') == 3
    assert not uploaded(out)
    assert run("merge", out, second) == run("export", out) == 0
    assert uploaded(out) == {"Participant 1": "17", "Participant 2": "17.5"}
    in_browser(copy, "moodle-1", a_argument="2")
    shutil.copy(store_of(copy), second)
    assert run("export", out) == 1
