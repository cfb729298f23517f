"""What was stored in formats 1 to 4 opens whole. The releases wrote it, and nothing is mocked.

Where a test has `ran`, it goes on to grade a late student, whose checks pass without a kernel.
"""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
import zipfile
from contextlib import closing
from pathlib import Path

import nbformat
import pytest

from coursekit.classroom import digest
from coursekit.classroom.commands.opening import open_marks
from coursekit.classroom.gradebook import sheet
from coursekit.classroom.gradebook.folder import MarksFolder
from coursekit.classroom.migrate import solutions_folder
from support.classes import (
    BY_HAND,
    RIGHT,
    answered,
    copy_of,
    from_version_1,
    grade,
    let_through,
    page,
    read_csv,
    rows,
    run,
    save,
    snapshot,
    type_in,
    unpack,
    uploaded,
)

# Opens a folder as every command does, and is killed just before its nth step.
KILLED = """
import os, sqlite3, sys
from pathlib import Path
from coursekit.classroom.commands.opening import open_marks
import coursekit.classroom.migrate.v2_marks

def upgrade(out, n):
    def step():
        nonlocal n
        if (n := n - 1) == 0:
            os._exit(9)

    def watched(*arguments, connect=sqlite3.connect, **options):
        database = connect(*arguments, **options)
        database.set_trace_callback(lambda sql: sql.startswith(("REPLACE", "COMMIT")) and step())
        return database

    sqlite3.connect = watched
    sys.addaudithook(lambda event, _: event == "os.rename" and step())
    with open_marks(Path(out)):
        os._exit(0)

for n, out in enumerate(sys.argv[1:], start=1):
    if not os.fork():
        upgrade(out, n)
    print(os.waitstatus_to_exitcode(os.wait()[1]), flush=True)
"""


def without_versions(path):
    """Nor the apostrophes that keep a text from being read as something else."""
    table = [{c: text.removeprefix("'") for c, text in row.items()} for row in read_csv(path)]
    return [row | {"version": ""} for row in table]


def with_clashes(path):
    """An earlier version's sheet as ours shows it, where a kept value is a clash."""
    table = without_versions(path)
    for row in table:
        if kept := row.pop("kept_a_argument"):
            clash = " or ".join(sorted([kept, row["a_argument"]]))
            row |= {"a_argument": clash, "total": "", "total_a": ""}
            row["held_back"] = f"a_argument: different points were typed, so choose {clash}"
            row["to_mark"] = f"a_argument (out of {int(row['out_of']) - 15})"
    return table


def totals_in(upload):
    return {line["ID"]: list(line.items())[-1] for line in read_csv(upload)}


@pytest.fixture
def version_3(tmp_path):
    return unpack(3, tmp_path) / "marks"


@pytest.mark.slow
def test_version_3s_marks_are_what_version_3_said_they_were(tmp_path, version_3):
    out, expected = version_3, tmp_path / "expected"
    before = {path.relative_to(out): content for path, content in snapshot(out).items()}
    for _ in range(2):
        assert run("export", out) == 0
        assert without_versions(out / "grades.csv") == with_clashes(expected / "grades.csv")
        assert totals_in(out / "upload" / "canvas.csv") == totals_in(expected / "canvas.csv")
    assert "Otherwise clear" in page(out, "astudent") and "data:image/png" in page(out, "dstudent")

    history = MarksFolder(out).rows()["canvas-102"].history("a_argument")
    assert [(entry.value, entry.where) for entry in history] == [
        ("3", "an earlier version"),
        ("3.5", "grades.csv"),
    ]
    derived = ("feedback", "upload", "class.html")
    replaced = [content for path, content in before.items() if not set(path.parts) & set(derived)]
    assert set(replaced) <= set(snapshot(out).values())
    assert not (out / "course" / "gradebook.db").exists()


def test_version_3s_marking_carries_on(tmp_path, version_3, ran):
    """With a marker's copy that was sent out before the upgrade, a rerun, and a late student."""
    out = version_3
    os.utime(next(out.glob("received/canvas-103/*/*9006*")).parent, (0, 0))  # as a copy may
    type_in(copy := copy_of(out, "copy"), "cstudent", d_interpretation="0.5")
    sent = snapshot(copy)
    type_in(out, "dstudent", kept_a_argument="")
    assert run("grade", tmp_path / "submissions.zip", "--out", out) == 0 and not ran
    assert run("merge", out, copy) == 0 and snapshot(copy) == sent
    assert rows(out)["cstudent"]["d_interpretation"] == "0.5"
    type_in(out, "cstudent", a_argument="5", c_comparison="1.5")

    blank = nbformat.read(tmp_path / "revision" / "assignment.ipynb", 4)
    assert grade(tmp_path, {"fstudent_106_9007_a.ipynb": answered(blank=blank)}) == 0
    assert run("grade", tmp_path / "submissions.zip", "--out", out, "--again") == 0
    assert len(ran) == 5 and not rows(out)["fstudent"]["problems"]
    totals = [list(line.values())[-1] for line in read_csv(out / "upload" / "canvas.csv")[1:]]
    assert totals == ["20", "12", "19", "19", "19"]
    with zipfile.ZipFile(out / "upload" / "canvas-feedback.zip") as archive:
        assert "cstudent_103_9006_feedback.ipynb" in archive.namelist()  # and not the first upload


def test_a_submission_that_was_flagged_stays_so(version_3, ran):
    with closing(sqlite3.connect(version_3 / "course" / "gradebook.db")) as database, database:
        database.execute("UPDATE submitted_notebook SET flagged = 1")
    assert run("export", version_3) == 0 and rows(version_3)["astudent"]["flag"] == "'flagged"


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="need fork, which Windows lacks")
@pytest.mark.parametrize("version, steps", [(2, 12), (3, 15), (4, 14)])
def test_an_upgrade_that_is_killed_at_any_step_starts_over(tmp_path, version, steps):
    first, key = unpack(version, tmp_path) / "marks", "moodle-1" if version == 4 else "canvas-101"
    type_in(first, key, adjustment="-1", c_comparison="0.5")
    copies = [copy_of(first, str(n)) for n in range(steps)]
    endings = subprocess.check_output([sys.executable, "-c", KILLED, *copies], text=True).split()
    assert endings[:8] == ["9"] * 8 and endings[-1] == "0"
    for out in copies:
        with open_marks(out) as folder:
            sheet.update(folder)
    whole = without_versions(copies[-1] / "grades.csv")
    (row,) = (row for row in whole if row["id"] == key)
    assert (row["adjustment"], row["c_comparison"], row["held_back"]) == ("-1", "0.5", "")
    assert all(without_versions(out / "grades.csv") == whole for out in copies)


@pytest.mark.parametrize("lost", ["gradebook.db", "rows/canvas-102.json"])
def test_a_damaged_folder_is_named_and_left_as_it_is(version_3, capsys, lost, ran):
    path = version_3 / "course" / lost
    content = path.read_bytes()
    path.write_bytes(b"damaged" * 100)
    assert run("export", version_3) == 1 and str(path) in capsys.readouterr().err
    path.write_bytes(content)
    assert run("export", version_3) == 0 and rows(version_3)["astudent"]["total"] == "20"


def test_a_class_of_an_earlier_default_edition_needs_from(tmp_path, version_3, capsys, ran):
    command = "grade", tmp_path / "submissions.zip", "--out", tmp_path / "new"
    assert run(*command) == 1 and "with --from" in capsys.readouterr().err
    assert not ran and not (tmp_path / "new").exists()
    assert run(*command, "--from", tmp_path / "revision-solutions") == 0
    found = [(row["out_of"], row["problems"]) for row in rows(tmp_path / "new").values()]
    assert found == [("21", "")] * 4


@pytest.fixture
def version_2(tmp_path, ran):
    unpack(2, tmp_path)
    return nbformat.read(tmp_path / "edition" / "assignment.ipynb", 4)


@pytest.mark.parametrize(
    "flags", [(), ("--from", "edition-solutions"), ("--from", "edition-solutions", "--again")]
)
def test_version_2s_marks_folder_takes_a_late_student(tmp_path, monkeypatch, version_2, flags, ran):
    monkeypatch.chdir(tmp_path)
    out = Path("marks")
    before, uploaded = rows(out), read_csv(out / "upload" / "canvas.csv")[1:]
    if not flags:
        shutil.rmtree("edition-solutions")
    late = answered({"b_step_code": RIGHT["b_step_code"], "e_question": "It shrinks."}, version_2)
    assert grade(Path(), {"studentd_LATE_104_9004_a.ipynb": late}, *flags) == 0
    assert run("grade", "submissions.zip", "--out", out) == 0 and len(ran) == 1
    for name, row in before.items():
        del row["feedback"]
        assert row.items() <= {c: t.removeprefix("'") for c, t in rows(out)[name].items()}.items()
    assert let_through(out) == {line["Student"]: line["Problem set 3"] for line in uploaded}
    assert len(MarksFolder(out).release.revisions) == 1 and len(list(out.glob("feedback/*"))) == 4
    assert rows(out)["studenta"]["comment_a_argument"].endswith("cancels.\nOtherwise clear.")
    assert "A rejection is a step too" in page(out, "studentb")
    row = rows(out)["studentd"]
    assert (row["out_of"], row["problems"]) == ("25", "") and "d_histograms: it is blank" in row[
        "held_back"
    ]


def test_version_2s_marks_folder_takes_a_change_of_points(tmp_path, version_2):
    settings = tmp_path / "edition-solutions" / "edition.toml"
    settings.write_text(settings.read_text().replace("c = 6", "c = 6\nb = 14"))
    flags = "--out", tmp_path / "marks", "--from", tmp_path / "edition-solutions", "--again"
    late = save(tmp_path / "late", {"studentd_104_9004_a.ipynb": answered(blank=version_2)})
    assert run("grade", late, *flags) == 0
    assert [row["total"] for row in rows(tmp_path / "marks").values()] == ["30.5", "", "", ""]


def test_version_2s_solutions_folder_grades_its_class(tmp_path, version_2, capsys):
    stored = solutions_folder.release_in(tmp_path / "edition-solutions").newest
    assert [(cell["source"], cell["metadata"]) for cell in stored.notebook["cells"]] == [
        (cell.source, cell.metadata) for cell in version_2.cells
    ]
    about = json.loads((tmp_path / "marks" / "course" / "edition.json").read_bytes())
    assert stored.guides == about["guides"]
    command = "grade", tmp_path / "submissions.zip", "--out", tmp_path / "new"
    assert run(*command) == 1 and "--from" in capsys.readouterr().err
    assert run(*command, "--from", tmp_path / "edition-solutions") == 0
    assert [(r["out_of"], r["problems"]) for r in rows(tmp_path / "new").values()] == [
        ("25", "")
    ] * 3


def test_marks_typed_into_version_1s_folder_are_kept(tmp_path, ran):
    old = {"grades.csv": from_version_1("grades.csv"), "feedback/001-Student_A.html": "old page"}
    out = save(tmp_path / "marks", old)
    type_in(out, "Student A", part_a="4", part_c="3.5", Remark="neat", ID="7")
    type_in(out, "Student A", **{"D histograms": "2"})
    typed = (out / "grades.csv").read_bytes()
    handin = {"Student_A-handin.zip": from_version_1("Student_A-handin.zip")}
    for files in ({"other.ipynb": answered()}, handin):  # the row waits for its submission
        assert run("grade", save(tmp_path / "inbox", files), "--out", out) == 0
    row = rows(out)["Student A"]
    kept = ("a_argument", "d_histograms", "adjustment", "Remark")
    assert [row[column] for column in kept] == ["4", "2", "'nothing or 3.5 under part_c", "neat"]
    assert len(read_csv(out / "grades.csv")) == 2 and not let_through(out)
    assert (out / "feedback/001-Student_A.html").read_text() == "old page"
    assert (out / "course" / "before-upgrade" / "grades.csv").read_bytes() == typed
    type_in(out, "Student A", c_comparison="1.5", d_interpretation="0", adjustment="")
    assert run("export", out) == 0
    assert let_through(out) == {"Student A": "17.5"}


@pytest.fixture
def version_4(tmp_path, ran):
    return unpack(4, tmp_path) / "marks"


def test_version_4s_marks_are_what_version_4_said_they_were(tmp_path, version_4, ran):
    out, store = version_4, (version_4 / "course" / "marks.sqlite").read_bytes()
    (out / "course" / "moodle-written.json").write_bytes(b"")
    for command in [("export", out), ("grade", tmp_path / "submissions.zip", "--out", out)]:
        assert run(*command) == 0 and not ran
        assert without_versions(out / "grades.csv") == with_clashes(
            tmp_path / "expected/grades.csv"
        )
        assert uploaded(out) == {"Participant 1": "16"}
    assert (out / "course" / "before-upgrade" / "marks-4.sqlite").read_bytes() == store


@pytest.mark.parametrize("typed, total", [({}, "18"), ({"a_argument": "3.5"}, "17.5")])
def test_a_kept_value_that_was_settled_in_version_4s_sheet_stays_so(version_4, typed, total):
    type_in(version_4, "Student B", kept_a_argument="", **typed)
    assert run("export", version_4) == 0 and uploaded(version_4)["Participant 2"] == total


def test_version_4s_copies_merge_in_either_order_and_are_not_upgraded(tmp_path, version_4):
    copies, sheets = [tmp_path / "first", tmp_path / "second"], []
    before = [snapshot(copy) for copy in copies]
    for n, order in enumerate([copies, copies[::-1] * 2]):
        assert run("merge", out := copy_of(version_4, f"ours-{n}"), *order) == 0
        sheets.append((out / "grades.csv").read_bytes())
    assert sheets[0] == sheets[1] and [snapshot(copy) for copy in copies] == before
    assert uploaded(out) == {"Participant 1": "16", "Participant 3": "18.5"}
    assert rows(out)["Student B"]["a_argument"] == "'3 or 4"
    row = rows(out)["Student D"]
    assert [row[name] for name in BY_HAND] == ["'2 or 5", "2", "1", "0.5"]
    assert row["comment_a_argument"] == "Clear.\nOne case is missing."


def test_a_sheet_that_version_4_wrote_and_could_not_read_is_written_anew(version_4):
    folder, text = MarksFolder(version_4), "a\0b" * 50_000
    (version_4 / "grades.csv").write_bytes(text.encode())
    with closing(sqlite3.connect(folder.store.path)) as database, database:
        entry = "moodle-1", "comment_c_mean", text, "", None, "the browser", "2026-01-01T00:00"
        database.execute("INSERT INTO entries VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", entry)
        database.execute("REPLACE INTO notes VALUES ('sheet', ?)", [f'"{digest(text.encode())}"'])
    assert run("export", version_4) == run("export", version_4) == 0
    assert folder.rows()["moodle-1"].comments["c_mean"] == text
