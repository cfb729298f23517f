"""Adding to a marks folder without losing anything typed. Here no kernel runs, and checks pass."""

import csv
import io
import zipfile
from importlib.util import find_spec

import pytest
from classes import RIGHT, answered, from_version_1, load, page, read_csv, rows, run, save

from coursekit.classroom import edition, export
from coursekit.classroom.grade.autograde import Runner
from coursekit.classroom.gradebook.course import NOTEBOOK, Course

A, B = (f"Student {s}_{n}_assignsubmission_file/assignment.ipynb" for s, n in ["A1", "B2"])
BY_HAND = {"a_argument": "4.5", "c_comparison": "2", "d_histograms": "1", "d_interpretation": "1"}
COLUMNS_OF_1_0 = from_version_1("grades.csv").decode("utf-8-sig").splitlines()[0].split(",")


class Text:
    """Stands in for the typesetter."""

    def __init__(self, notebooks, author, folder):
        self.html = lambda: "\n".join(c.source for n in notebooks.values() for c in n.cells)


@pytest.fixture(autouse=True)
def ran(monkeypatch, needs):
    needs(find_spec("nbgrader"), "nbgrader (the instructor extra)")
    notebooks = []

    def pretend(self, notebook, folder):
        notebooks.append(notebook)
        for cell in (cell for cell in notebook.cells if cell.cell_type == "code"):
            cell.execution_count = 1
        return []

    monkeypatch.setattr(Runner, "run", pretend)
    monkeypatch.setattr(export, "Paper", Text)
    monkeypatch.setattr(edition, "load", load)
    monkeypatch.setattr(edition.Edition, "rubric", property(_no_rubric))
    return notebooks


def _no_rubric(self):
    return {name: "" for name in self.points if name in self.answers}


@pytest.fixture
def out(tmp_path):
    assert grade(tmp_path, {A: answered(), B: answered()}) == 0
    return tmp_path / "marks"


def grade(folder, files, *options):
    return run("grade", save(folder / "in.zip", files), "--out", folder / "marks", *options)


def type_in(out, student, **cells):
    table = read_csv(out / "grades.csv")
    write(out, [row | cells if row["student"] == student else row for row in table])


def write(out, table, encoding="utf-8-sig", title="", **dialect):
    columns = list(dict.fromkeys(column for row in table for column in row))
    with (out / "grades.csv").open("w", encoding=encoding, newline="") as file:
        file.write(title)
        writer = csv.DictWriter(file, columns, **dialect)
        writer.writeheader()
        writer.writerows(table)


def comment(out, student, text):
    with Course(out).gradebook() as book:
        book.find_comment("a_argument", NOTEBOOK, "mcmc", student).manual_comment = text
        book.db.commit()


def uploaded(out):
    path = out / "upload" / "moodle.csv"
    return {row["Identifier"]: row["Grade"] for row in read_csv(path)} if path.exists() else {}


def test_typed_points_reach_the_total_the_page_and_moodle(out):
    assert list(rows(out)["Student A"])[: len(COLUMNS_OF_1_0)] == COLUMNS_OF_1_0
    assert rows(out)["Student A"]["total"] == "" and uploaded(out) == {}
    type_in(out, "Student A", **BY_HAND, b_loop="2", adjustment="-2")
    comment(out, "moodle-1", "Is r < ρ?")
    assert run("export", out) == 0
    row = rows(out)["Student A"]
    assert [row[f"total_{part}"] for part in "abcd"] == ["4.5", "6", "4", "3"]
    assert (row["automatic_total"], row["total"], row["out_of"]) == ("10", "15.5", "20")
    assert all(text in page(out, "Student A") for text in ("**15.5**", "4.5 of 5", "Is r < ρ?"))
    assert read_csv(out / "upload" / "moodle.csv") == [
        {
            "Identifier": "Participant 1",
            "Full name": "Student A",
            "Grade": "15.5",
            "Last modified (grade)": "-",
            "Feedback comments": "<p>a_argument: Is r &lt; ρ?</p>",
        }
    ]
    with zipfile.ZipFile(out / "upload" / "moodle-feedback.zip") as archive:
        assert archive.namelist() == ["Student A_1_assignsubmission_file_/feedback.html"]


@pytest.mark.parametrize(
    "saving",
    [{"delimiter": ";", "encoding": "cp1252"}, {"delimiter": "\t", "encoding": "utf-16"}],
    ids=["semicolons", "tabs"],
)
def test_the_sheet_may_be_rearranged_and_added_to(out, saving):
    first, second = read_csv(out / "grades.csv")
    first |= BY_HAND | {"a_argument": "4,5", "My Notes": "see me", "part_b": "7,00"}
    table = [second, {}, first, {"student": "Student C", "total": "12"}]
    write(out, [dict(reversed(row.items())) for row in table], title="Set 3\n\n", **saving)
    typed = (out / "grades.csv").read_bytes()
    for _ in range(2):
        assert run("export", out) == 0
        assert uploaded(out) == {"Participant 1": "18.5"}
        assert rows(out)["Student A"]["My Notes"] == "see me"
        assert rows(out)["Student C"]["total"] == "12"
    assert [path.read_bytes() for path in (out / "edited").iterdir()] == [typed]


def test_a_file_that_may_be_a_resubmission_from_another_folder_is_pointed_out(tmp_path, capsys):
    assert grade(tmp_path, {"one/a.ipynb": answered(), "two/b.ipynb": answered()}) == 0
    assert "Warning" not in capsys.readouterr().out
    assert grade(tmp_path, {"late/a.ipynb": answered()}) == 0
    assert "late/a is graded as a new student. If it is one/a again" in capsys.readouterr().out


@pytest.mark.parametrize("column, text", [("total", "17"), ("b_step", "30"), ("b_step", "1/3")])
def test_what_cannot_be_counted_is_kept_and_holds_the_upload_back(out, capsys, column, text):
    type_in(out, "Student A", **BY_HAND | {column: text})
    for _ in range(2):
        assert run("export", out) == 0
        assert rows(out)["Student A"][f"kept_{column}"] == text and uploaded(out) == {}
        limits = " (0 to 3)" * (column == "b_step")
        assert f"kept_{column}{limits} in grades.csv is not counted" in capsys.readouterr().out
    type_in(out, "Student A", **{f"kept_{column}": ""})
    assert run("export", out) == 0 and uploaded(out) == {"Participant 1": "18.5"}


def test_an_emptied_mark_comes_back_and_says_so(out, capsys):
    type_in(out, "Student A", **BY_HAND)
    run("export", out)
    type_in(out, "Student A", a_argument="")
    assert run("export", out) == 0 and rows(out)["Student A"]["a_argument"] == "4.5"
    assert capsys.readouterr().out.count("keeps") == 1


def test_neither_of_two_marks_for_one_answer_is_lost(out):
    type_in(out, "Student A", a_argument="3")
    Course(out).enter("moodle-1", "a_argument", 4)
    assert run("export", out) == 0
    assert [rows(out)["Student A"][c] for c in ("a_argument", "kept_a_argument")] == ["4", "3"]


def test_a_deleted_sheet_comes_back_and_an_unreadable_one_is_left_alone(out, capsys):
    type_in(out, "Student A", **BY_HAND, adjustment="1")
    run("export", out)
    (out / "grades.csv").unlink()
    assert run("export", out) == 0 and rows(out)["Student A"]["total"] == "19.5"
    (out / "grades.csv").write_text("A,4\n")
    assert run("export", out) == 1 and "no header" in capsys.readouterr().err
    assert (out / "grades.csv").read_text() == "A,4\n"


def test_a_resubmission_keeps_marks_and_asks_only_about_what_changed(out, ran):
    type_in(out, "Student A", **BY_HAND)
    comment(out, "moodle-1", "Good.")
    again = {A: answered(RIGHT | {"a_argument": "It balances, both ways."}), B: answered()}
    assert grade(out.parent, again) == 0 and len(ran) == 3
    row = rows(out)["Student A"]
    assert (row["to_mark"], row["c_comparison"], row["total"]) == ("a_argument (out of 5)", "2", "")
    assert "replaces" in row["problems"] and "Good." in page(out, "Student A")
    with Course(out).gradebook() as book:
        assert book.find_grade("a_argument", NOTEBOOK, "mcmc", "moodle-1").manual_score == 4.5

    for worse in (answered(), answered({}), "{"):  # the old download, a blank, a corrupt file
        assert grade(out.parent, {A: worse}) == 0 and len(ran) == 3
        assert "both ways" in page(out, "Student A")
    assert rows(out)["Student A"]["problems"].count("was not graded") == 2


def test_the_latest_of_the_fullest_attempts_is_graded(tmp_path):
    attempts = [RIGHT, RIGHT | {"a_argument": "Second."}, {"a_argument": "Notes."}, {}]
    assert (
        grade(tmp_path, {f"a_7_{n}_v{n}.ipynb": answered(a) for n, a in enumerate(attempts)}) == 0
    )
    row = rows(tmp_path / "marks")["a"]
    assert row["file"] == "a_7_1_v1.ipynb" and "Second." in page(tmp_path / "marks", "a")
    assert "v0" in row["problems"] and "v2" in row["problems"] and "v3" not in row["problems"]


def test_an_interrupted_run_carries_on(tmp_path, monkeypatch, ran):
    files, real = {A: answered(), B: answered()}, Course.save_record

    def interrupted(self, record):
        if self.records():
            raise KeyboardInterrupt
        real(self, record)

    with monkeypatch.context() as patch:
        patch.setattr(Course, "save_record", interrupted)
        assert grade(tmp_path, files) == 130
    ran.clear()
    assert grade(tmp_path, files) == 0 and len(ran) == 1
    assert [row["automatic_total"] for row in rows(tmp_path / "marks").values()] == ["10", "10"]


def test_another_edition_is_used_only_when_asked_for(out, capsys, ran):
    type_in(out, "Student A", **BY_HAND)
    settings = save(out.parent, {"new.toml": "[points]\na = 10\n"}) / "new.toml"
    assert grade(out.parent, {A: answered()}, "--settings", settings) == 1
    assert "another edition" in capsys.readouterr().err and len(ran) == 2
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


def test_marks_typed_into_version_1s_folder_are_kept(tmp_path):
    old = {"grades.csv": from_version_1("grades.csv"), "feedback/001-Student_A.html": "old page"}
    out = save(tmp_path / "marks", old)
    type_in(out, "Student A", part_a="4", part_c="3.5", Remark="neat", ID="7")
    type_in(out, "Student A", **{"D histograms": "2"})
    handin = {"Student_A-handin.zip": from_version_1("Student_A-handin.zip")}
    for files in ({"other.ipynb": answered()}, handin):  # the row waits for its submission
        assert run("grade", save(tmp_path / "inbox", files), "--out", out) == 0
    row = rows(out)["Student A"]
    kept = ("a_argument", "d_histograms", "kept_part_c", "Remark", "kept_id")
    assert [row[column] for column in kept] == ["4", "2", "3.5", "neat", "7"]
    assert len(read_csv(out / "grades.csv")) == 2 and not (out / "upload").exists()
    assert (out / "feedback/001-Student_A.html").read_text() == "old page"
    type_in(out, "Student A", c_comparison="1.5")
    assert run("export", out) == 0 and "kept_part_c" not in rows(out)["Student A"]
    assert list(read_csv(out / "upload" / "canvas.csv")[1].values())[::5] == ["Student A", "17.5"]


@pytest.mark.parametrize("w2", ["2.119", "2.131"])
def test_a_bare_notebook_of_version_1_shows_whose_data_it_used(tmp_path, w2):
    with zipfile.ZipFile(io.BytesIO(from_version_1("Student_A-handin.zip"))) as archive:
        text = archive.read("assignment.ipynb").decode().replace("2.119", w2)
    assert grade(tmp_path, {A: text}) == 0
    assert ("other data" in rows(tmp_path / "marks")["Student A"]["problems"]) == (w2 != "2.119")


def test_a_page_that_cannot_be_set_still_gives_the_marks(tmp_path, monkeypatch):
    def fussy(notebooks, *rest):
        assert "It balances." not in Text(notebooks, *rest).html()
        return Text(notebooks, *rest)

    monkeypatch.setattr(export, "Paper", fussy)
    assert grade(tmp_path, {A: answered()}) == 0
    assert "3 of 3" in page(tmp_path / "marks", "Student A")


def test_a_folder_of_other_things_is_not_written_to(tmp_path, capsys):
    save(tmp_path / "marks", {"thesis.tex": ""})
    assert grade(tmp_path, {A: answered()}) == run("export", tmp_path / "marks") == 1
    errors = capsys.readouterr().err
    assert "nothing is overwritten" in errors and "has no gradebook" in errors
