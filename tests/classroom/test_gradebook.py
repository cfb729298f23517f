"""Adding to a marks folder without losing anything typed. Here no kernel runs, and checks pass."""

import errno
import io
import re
import sqlite3
import subprocess
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from coursekit._places import NOTEBOOKS
from coursekit.classroom import UserError, layout, paper
from coursekit.classroom.gradebook.folder import Changed, MarksFolder
from coursekit.classroom.gradebook.store import FORMAT, Store
from support.classes import (
    BY_HAND,
    RIGHT,
    A,
    B,
    Text,
    answered,
    from_version_1,
    grade,
    in_browser,
    let_through,
    load,
    mark_all,
    own_work,
    page,
    read_csv,
    rows,
    run,
    save,
    two_graded,
    type_in,
    unpack,
    uploaded,
)

pytestmark = pytest.mark.usefixtures("ran")
COLUMNS_OF_1_0 = from_version_1("grades.csv").decode("utf-8-sig").splitlines()[0].split(",")


@pytest.fixture
def out(tmp_path, ran):
    out = two_graded(tmp_path)
    ran.clear()
    return out


def test_typed_points_reach_the_total_the_page_and_moodle(out):
    assert list(rows(out)["Student A"])[: len(COLUMNS_OF_1_0)] == COLUMNS_OF_1_0
    assert rows(out)["Student A"]["total"] == "" and uploaded(out) == {}
    type_in(out, "Student A", **BY_HAND, b_loop="2", adjustment="-2")
    in_browser(out, "moodle-1", comment_a_argument="Is r < ρ?")
    assert run("export", out) == 0
    row = rows(out)["Student A"]
    assert [row[f"total_{part}"] for part in "abcd"] == ["4.5", "6", "4", "3"]
    assert (row["automatic_total"], row["total"], row["out_of"]) == ("10", "15.5", "20")
    assert all(text in page(out, "Student A") for text in ("**15.5**", "4.5 of 5", r"Is r \< ρ\?"))
    assert read_csv(out / "upload" / "moodle.csv") == [
        {
            "Identifier": "Participant 1",
            "Full name": "Student A",
            "Grade": "15.5",
            "Last modified (grade)": "2099-01-01",
        }
    ]
    with zipfile.ZipFile(out / "upload" / "moodle-feedback.zip") as archive:
        assert archive.namelist() == ["Student A_1_assignsubmission_file_/feedback.html"]


def test_a_resubmission_keeps_marks_and_asks_only_about_what_changed(out, ran):
    type_in(out, "Student A", **BY_HAND)
    in_browser(out, "moodle-1", comment_a_argument="Good.")
    again = {A: answered(RIGHT | {"a_argument": "It balances, both ways."}), B: answered()}
    assert grade(out.parent, again) == 0 and len(ran) == 1
    row = rows(out)["Student A"]
    assert (row["to_mark"], row["c_comparison"], row["total"]) == ("a_argument (out of 5)", "2", "")
    assert "replaces" in row["problems"] and "Good" in page(out, "Student A")
    assert row["held_back"] == "a_argument: 4.5 was typed for an earlier submission"

    for worse in (answered(), answered({}), "{"):  # the old download, a blank, a corrupt file
        assert grade(out.parent, {A: worse}) == 0 and len(ran) == 1
        assert "both ways" in page(out, "Student A")
    assert rows(out)["Student A"]["problems"].count("was not graded") == 2


def test_the_latest_of_the_fullest_attempts_is_graded(tmp_path):
    attempts = [RIGHT, RIGHT | {"a_argument": "Second."}, {"a_argument": "Notes."}, {}]
    assert (
        grade(tmp_path, {f"a_7_90{n}_v{n}.ipynb": answered(a) for n, a in enumerate(attempts)}) == 0
    )
    row = rows(tmp_path / "marks")["a"]
    assert row["file"] == "a_7_901_v1.ipynb" and "Second." in page(tmp_path / "marks", "a")
    assert "v0" in row["problems"] and "v2" in row["problems"] and "v3" not in row["problems"]


def test_an_interrupted_run_carries_on(tmp_path, monkeypatch, ran):
    files, real = {A: answered(), B: answered()}, Store.save_submission

    def interrupted(self, submission):
        if self.submissions():
            raise KeyboardInterrupt
        real(self, submission)

    with monkeypatch.context() as patch:
        patch.setattr(Store, "save_submission", interrupted)
        assert grade(tmp_path, files) == 130
    ran.clear()
    assert grade(tmp_path, files) == 0 and len(ran) == 1
    assert [row["automatic_total"] for row in rows(tmp_path / "marks").values()] == ["10", "10"]


def test_another_edition_is_used_only_when_asked_for(out, capsys, ran):
    type_in(out, "Student A", **BY_HAND)
    settings = save(out.parent, {"new.toml": "[points]\na = 10\n"}) / "new.toml"
    assert grade(out.parent, {A: answered()}, "--settings", settings) == 1
    assert "another edition" in capsys.readouterr().err and not ran
    assert grade(out.parent, {A: answered()}, "--settings", settings, "--again") == 0
    row = rows(out)["Student A"]
    assert (row["out_of"], row["to_mark"], row["d_histograms"]) == (
        "25",
        "a_argument (out of 10)",
        "1",
    )


def test_an_added_part_has_columns_and_the_settings_are_remembered(tmp_path):
    text = '[[questions]]\ntext = "Why?"\npoints = 3\n'
    settings = save(tmp_path, {"e.toml": text}) / "e.toml"
    notebook = answered(RIGHT | {"e_question": "Because."}, load(settings).student)
    assert grade(tmp_path, {A: notebook}, "--settings", settings) == 0
    type_in(out := tmp_path / "marks", "Student A", **BY_HAND, e_question="2")
    assert grade(tmp_path, {B: notebook}) == 0
    row = rows(out)["Student A"]
    assert [row[c] for c in ("part_e", "total_e", "total", "out_of")] == ["", "2", "20.5", "23"]


@pytest.mark.parametrize("more, is_other", [(b"\r\n", False), (b"0.5,-2,1\n", True)])
def test_a_data_file_that_came_with_the_work_is_compared_with_ours(tmp_path, more, is_other):
    with zipfile.ZipFile(io.BytesIO(from_version_1("Student_A-handin.zip"))) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    files["data/training_points.csv"] += more
    assert grade(tmp_path, {"A-handin.zip": save(tmp_path / "a.zip", files).read_bytes()}) == 0
    row = rows(tmp_path / "marks")["Student A"]
    assert ("other data" in row["problems"]) == is_other and row["automatic_total"] == "10"


def test_the_walkthroughs_own_checks_are_no_edit_of_the_students(tmp_path):
    worked = {path.name: path.read_bytes() for path in layout.worked_notebooks(NOTEBOOKS)}
    assert grade(tmp_path, {"Ann.zip": save(tmp_path / "a.zip", worked).read_bytes()}) == 0
    assert rows(tmp_path / "marks")["Ann"]["problems"] == ""


def test_a_page_that_cannot_be_set_still_gives_the_marks(tmp_path, monkeypatch):
    def fussy(notebooks, *rest):
        assert "It balances." not in Text(notebooks, *rest).html()
        return Text(notebooks, *rest)

    monkeypatch.setattr(paper, "Paper", fussy)
    assert grade(tmp_path, {A: answered()}) == 0
    assert "3 of 3" in page(tmp_path / "marks", "Student A")


def test_a_folder_of_other_things_is_not_written_to(tmp_path, capsys):
    save(tmp_path / "marks", {"thesis.tex": ""})
    assert grade(tmp_path, {A: answered()}) == run("export", tmp_path / "marks") == 1
    errors = capsys.readouterr().err
    assert "nothing is overwritten" in errors and "has no gradebook" in errors


def test_a_blank_in_an_answered_notebook_waits_for_a_glance(tmp_path):
    skipped = answered(RIGHT | {"c_comparison": "YOUR ANSWER HERE"})
    photo = B.replace("_2_", "_3_").replace("Student B", "Student C")
    files = {A: skipped, B: answered({}), photo: answered({}), f"{photo[:-6]}.pdf": "%PDF"}
    assert grade(tmp_path, files) == 0
    a, b, c = rows(tmp_path / "marks").values()
    assert "c_comparison" in a["to_mark"] and "c_comparison: it is blank" in a["held_back"]
    assert (b["total"], c["total"]) == ("0", "") and "in another file" in c["held_back"]
    assert grade(tmp_path, files, "--again") == 0
    assert rows(tmp_path / "marks")["Student B"] == b


def test_the_same_written_answers_are_flagged_to_the_instructor_alone(tmp_path):
    copied = own_work("B")
    copied.cells[
        [c.id for c in copied.cells].index("a_argument")
    ].source = "it  BALANCES.\nSo says A."
    files = {"ann.ipynb": own_work("A"), "bo.ipynb": copied, "cy.ipynb": own_work("C")}
    assert grade(tmp_path, files) == 0
    mark_all(out := tmp_path / "marks")
    assert [r["same_as"] for r in rows(out).values()] == ["a_argument: bo", "a_argument: ann", ""]
    assert "ann; bo" in (out / "class.html").read_text() and "ann" not in page(out, "bo").split()
    assert "same" not in rows(out)["bo"]["problems"] + rows(out)["bo"]["held_back"]
    for student in ("ann", "bo"):
        type_in(out, student, belongs_to="ann; bo")
    assert run("export", out) == 0 and not any(row["same_as"] for row in rows(out).values())
    assert list(let_through(out)) == ["ann", "bo", "cy"]


def test_the_class_page_says_who_is_ready_and_who_is_held_back(tmp_path):
    mark_all(out := two_graded(tmp_path))
    assert "Held back" not in (out / "class.html").read_text(encoding="utf-8")
    type_in(out, "Student B", a_argument="50")
    assert run("export", out) == 0
    text = (out / "class.html").read_text(encoding="utf-8")
    assert "Submissions: 2. Ready to upload: 1." in text
    assert re.search(r"(?s)Held back.*Student B.*50 is outside 0 to 5", text)


@pytest.mark.slow
def test_a_second_command_waits_for_the_first(out):
    command = [sys.executable, "-m", "coursekit", "export", out]
    with MarksFolder(out).locked():
        second = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
        assert "Waiting for it" in second.stderr.readline() and second.poll() is None
        type_in(out, "Student A", **BY_HAND)
    second.communicate(timeout=120)
    assert second.returncode == 0 and uploaded(out) == {"Participant 1": "18.5"}


def test_a_failed_write_names_the_file_and_leaves_no_old_upload(out, capsys, monkeypatch):
    def full(path, content):
        raise OSError(errno.ENOSPC, "No space left on device")

    mark_all(out)
    type_in(out, "Student A", a_argument="1")
    with sqlite3.connect(MarksFolder(out).store.path) as database:
        database.execute(
            "CREATE TRIGGER t BEFORE INSERT ON entries BEGIN SELECT RAISE(FAIL, 'x'); END"
        )
    assert run("export", out) == 1 and uploaded(out) == {}
    assert f"{MarksFolder(out).store.path} could not be written" in capsys.readouterr().err
    database.execute("DROP TRIGGER t")
    database.close()
    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", full)
        assert run("export", out) == 1
    assert re.search("No space left on device: .*grades", capsys.readouterr().err)
    assert run("export", out) == 0 and uploaded(out)["Participant 1"] == "15"


def test_a_grade_that_finds_nothing_new_loads_nothing_heavy_and_prints_any_name(tmp_path):
    assert grade(tmp_path, {"Łukasz_1_assignsubmission_file/a.ipynb": answered()}) == 0
    type_in(tmp_path / "marks", "Łukasz", adjustment="?")
    assert run("export", tmp_path / "marks") == 0
    script = (
        "import sys; from coursekit.classroom.cli import main\n"
        "sys.stdout.reconfigure(encoding='cp1252')\n"
        "assert main(['grade', 'in.zip', '--out', 'marks']) == 0\n"
        "assert not {'nbformat', 'nbgrader', 'numpy'} & sys.modules.keys()"
    )
    said = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path)
    assert rb"\u0141ukasz is held back" in said and b"0 of them just now" in said


def test_a_save_from_the_browser_withdraws_the_upload_at_once(out):
    mark_all(out)
    in_browser(out, "moodle-1", a_argument="4.5")  # which changes nothing
    assert uploaded(out)
    in_browser(out, "moodle-1", a_argument="2")
    assert not list((out / "upload").iterdir())


def test_a_save_is_refused_if_its_page_is_out_of_date(out):
    folder = MarksFolder(out)
    seen = folder.rows()["moodle-1"].seen("a_argument")
    fresh = folder.enter("moodle-1", "a_argument", "4", seen).seen("a_argument")
    assert folder.enter("moodle-1", "a_argument", "4", seen).marks["a_argument"].points == 4
    with pytest.raises(Changed, match="changed to 4"):
        folder.enter("moodle-1", "a_argument", "3", seen)
    as_checked = folder.rows()["moodle-1"].seen("b_step")
    in_browser(out, "moodle-1", b_step="")
    with pytest.raises(Changed, match="cleared"):
        folder.enter("moodle-1", "b_step", "2", as_checked)
    for field, text in [("a_argument", "nan"), ("adjustment", "late"), ("total", "3")]:
        with pytest.raises(UserError, match="not a number|no such"):
            folder.enter("moodle-1", field, text, fresh)
    assert grade(out.parent, {A: answered(RIGHT | {"a_argument": "Anew."})}) == 0
    with pytest.raises(Changed, match="this work"):
        folder.enter("moodle-1", "a_argument", "4", fresh)
    assert [entry.value for entry in folder.rows()["moodle-1"].history("a_argument")] == ["4"]


def test_two_writers_at_once_lose_nothing(out):
    def type_many(key):
        for n in range(20):
            in_browser(out, key, comment_b_step=f"Note {n}")

    with ThreadPoolExecutor() as pool:
        typists = [pool.submit(type_many, key) for key in ("moodle-1", "moodle-2")]
        assert grade(out.parent, {A: answered(RIGHT | {"a_argument": "Anew."})}) == 0
    assert [typist.result() for typist in typists] == [None, None]
    histories = [row.history("comment_b_step") for row in MarksFolder(out).rows().values()]
    assert list(map(len, histories)) == [20, 20]


def test_entries_are_only_added_to(out):
    in_browser(out, "moodle-1", a_argument="4")
    for statement in ("UPDATE entries SET value = '5'", "DELETE FROM entries"):
        with pytest.raises(UserError, match="only added"), MarksFolder(out).store.changing() as db:
            db.execute(statement)


def test_a_store_that_is_damaged_or_too_new_is_left_alone(out, capsys):
    path = MarksFolder(out).store.path
    with closing(sqlite3.connect(path)) as database:
        database.execute(f"PRAGMA user_version = {FORMAT + 1}")
    for content, why in [(path.read_bytes(), "later version"), (b"x" * 999, "is damaged")]:
        path.write_bytes(content)
        assert grade(out.parent, {A: answered()}) == 1 and why in capsys.readouterr().err
        assert path.read_bytes() == content


@pytest.mark.parametrize("lost", [1, 100, 4096, 50_000])
def test_a_store_that_has_lost_its_end_gives_the_cause_and_a_remedy(out, capsys, lost):
    path = MarksFolder(out).store.path
    path.write_bytes(path.read_bytes()[:-lost])
    assert run("export", out) == 1 and re.search("is damaged.*backup", capsys.readouterr().err)


def test_no_statement_needs_a_newer_sqlite_than_rhel_9_has(out, monkeypatch):
    """Which is 3.34."""
    statements = []

    def connect(*arguments, real=sqlite3.connect, **options):
        database = real(*arguments, **options)
        database.set_trace_callback(statements.append)
        return database

    monkeypatch.setattr(sqlite3, "connect", connect)
    mark_all(out)
    assert "ON CONFLICT (" in (text := "\n".join(statements))
    assert not re.search("ON CONFLICT DO|RETURNING|DROP COLUMN|STRICT", text)


def test_a_save_reads_no_other_row_and_leaves_the_class_as_a_fresh_reading_finds_it(out):
    folder = MarksFolder(out)
    typed = [*BY_HAND.items(), ("b_step", "9"), ("b_step", "3"), ("adjustment", "5"), ("flag", "?")]
    for field, text in [*typed, ("belongs_to", "2"), ("adjustment", "")]:
        before = folder.recent_rows()
        folder.enter("moodle-1", field, text, before["moodle-1"].seen(field))
        assert (folder.recent_rows() is before) == ((field, text) in typed)
        assert folder.recent_rows() == MarksFolder(out).rows()
    in_browser(out, "moodle-2", a_argument="1")  # as another process would
    assert folder.recent_rows()["moodle-2"].value("a_argument") == "1"


def test_the_folders_name_is_no_address(tmp_path):
    """As one, it would lose all after ? or #, and a Windows share would be taken for a host."""
    out = two_graded(tmp_path / "100% of #3")
    mark_all(out)
    assert len(uploaded(out)) == 2 and [path.name for path in tmp_path.iterdir()] == ["100% of #3"]


def test_a_mailed_photograph_joins_its_owners_work_and_the_marks_wait(out):
    mark_all(out)
    assert grade(out.parent, {"IMG_2041.jpg": b"\xff\xd8 a proof"}) == 0
    assert len(uploaded(out)) == 2 and "say whose" in rows(out)["IMG_2041"]["held_back"]
    type_in(out, "IMG_2041", belongs_to="Student A")
    assert run("export", out) == 0 and list(uploaded(out)) == ["Participant 2"]
    assert "typed for an earlier submission" in rows(out)["Student A"]["held_back"]
    type_in(out, "Student A", **BY_HAND)
    assert run("export", out) == 0 and uploaded(out)["Participant 1"] == "18.5"
    assert rows(out)["IMG_2041"]["to_mark"] == rows(out)["IMG_2041"]["held_back"] == ""


@pytest.mark.slow
def test_marking_needs_no_nbgrader(tmp_path):
    unpack(3, tmp_path)
    script = (
        "import sys; from coursekit.classroom.cli import main\n"
        "sys.modules.update(nbgrader=None, sqlalchemy=None, alembic=None)\n"
        "import coursekit.classroom.commands.mark, coursekit.classroom.commands.running\n"
        "flags = ['--out', 'marks', '--from', 'revision-solutions', '--unconfined']\n"
        "sys.exit(main(['grade', 'revision', *flags]) or main(['export', 'marks']))"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    assert rows(tmp_path / "marks")["astudent"]["total"] == "20"
