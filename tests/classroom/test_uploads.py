"""From a download to the learning system and back, twice over. No kernel runs, and checks pass."""

import base64
import io
import json
import os
import shutil
from datetime import timedelta

import nbformat
import pytest
from nbformat.v4 import new_output
from PIL import Image

from coursekit.classroom.autograde.runner import Runner
from coursekit.classroom.submissions.download import extract
from support.classes import (
    BY_HAND,
    RIGHT,
    answered,
    grade,
    load,
    mark_all,
    own_work,
    page,
    read_csv,
    rows,
    run,
    save,
    type_in,
)
from support.importers import Canvas, Moodle, Participant

pytestmark = pytest.mark.usefixtures("ran")
USERS = {"101": "Doe, Jane", "102": "Roe, Rich", "103": "García, José", "104": "Poe, Pat"}


@pytest.fixture
def out(tmp_path):
    return tmp_path / "marks"


def export(out, roster):
    """With this text as the roster. Returns the names of the files to upload."""
    assert run("export", out, "--roster", save(out.parent, {"r.csv": roster}) / "r.csv") == 0
    return {path.name for path in out.glob("upload/*")}


def notes(out):
    return (out / "upload" / "README.txt").read_text(encoding="utf-8")


def text_of(notebook):
    return json.dumps(json.loads(notebook), ensure_ascii=False)


def to_canvas(out, canvas):
    export(out, canvas.gradebook())
    canvas.import_grades(out / "upload" / "canvas.csv")
    canvas.re_upload(out / "upload" / "canvas-feedback.zip")


def to_moodle(out, moodle):
    export(out, moodle.worksheet())
    assert moodle.upload_worksheet(out / "upload" / "moodle.csv") == []
    moodle.upload_feedback(out / "upload" / "moodle-feedback.zip")


def grade_from(moodle, out):
    assert run("grade", moodle.download(out.parent / "in.zip"), "--out", out) == 0


def in_moodle(tmp_path, *numbers, **settings):
    """A class of which these have handed in, and been marked. Team A's id is Pat Poe's number."""
    moodle = Moodle(
        {
            "7": Participant("Pat Poe", ("Team_B & Co", "8")),
            "8": Participant("Jane Doe", ("Team A", "7")),
            "9": Participant("Rich Roe", ("Team A", "7")),
            "10": Participant("Ann Lee"),
            "11": Participant("Bo Kim"),
        },
        **settings,
    )
    for number in numbers:
        moodle.hand_in(number, own_work(number))
    grade_from(moodle, tmp_path / "marks")
    mark_all(tmp_path / "marks")
    return moodle, moodle.participants


def test_canvas_twice_over(tmp_path, out, capsys):
    canvas = Canvas(load().settings.title, USERS, grades={"104": "3.00"})
    files = {
        canvas.hand_in("101", 9001, "a.ipynb"): own_work("Jane"),
        canvas.hand_in("102", 9002, "b.ipynb"): own_work("the pair"),
        "dropped_999_9003_a.ipynb": own_work("someone else"),
        "studenttest_555_9004_a.ipynb": own_work("the instructor"),
    }
    assert grade(tmp_path, files) == 0
    export(out, canvas.gradebook())
    type_in(out, "roerich", belongs_to="102; jose garcia")
    type_in(out, "doejane", comment_a_argument="Well put")
    mark_all(out)
    capsys.readouterr()
    to_canvas(out, canvas)
    said = capsys.readouterr().out
    assert "matched to: Poe, Pat (104)." in said and "matches nobody" in said
    assert "test student" in rows(out)["studenttest"]["held_back"]
    assert canvas.grades == {"101": "18.5", "102": "18.5", "103": "18.5", "104": "3.00"}
    ((name, feedback),) = canvas.comments["101"]
    assert name == "a.ipynb" and all(s in text_of(feedback) for s in ("Well put", "says Jane"))
    assert set(canvas.comments) == {"101", "102"}
    assert f"García, José: {rows(out)['roerich']['feedback']}" in said and "Roe, Rich:" not in said

    assert grade(tmp_path, {canvas.hand_in("101", 9005, "c.ipynb"): own_work("Jane again")}) == 0
    mark_all(out)
    type_in(out, "doejane", adjustment="+3")
    to_canvas(out, canvas)
    name, feedback = canvas.comments["101"][-1]
    assert canvas.grades["101"] == "21.5" and name == "c.ipynb" and "**21.5**" in text_of(feedback)


def test_canvas_gets_no_feedback_that_it_would_ignore_or_misname(tmp_path, out):
    canvas = Canvas(load().settings.title, USERS)
    files = {
        canvas.hand_in("101", 9001, "a.ipynb"): own_work("Jane"),
        canvas.hand_in("102", 9002, "proof.png"): "a picture",
        "poepat104_question_77_9003_a.ipynb": own_work("Pat"),
        "Jose Garcia.ipynb": own_work("José"),
    }
    assert grade(tmp_path, files) == 0
    assert grade(tmp_path, {canvas.hand_in("101", 9004, "proof.png"): "a picture"}) == 0
    type_in(out, "roerich", b_step="1", b_loop="0", b_samples="0", c_mean="0", d_predictions="0")
    mark_all(out)
    assert export(out, canvas.gradebook()) == {"canvas.csv", "README.txt"}
    assert all(name in notes(out) for name in USERS.values())


@pytest.mark.parametrize(
    "wrong, remedy",
    [({"points": 100}, "Points to 20"), ({"points": 10}, "of 10.00"), ({"title": "PS3"}, "called")],
)
def test_canvas_gets_no_file_until_its_assignment_agrees(tmp_path, out, wrong, remedy):
    assert grade(tmp_path, {"doejane_101_9001_a.ipynb": answered()}) == 0
    mark_all(out)
    right = {"title": load().settings.title, "users": USERS}
    assert export(out, Canvas(**right | wrong).gradebook()) == {"README.txt"}
    assert remedy in notes(out)
    assert export(out, Canvas(**right).gradebook()) == {"canvas.csv", "canvas-feedback.zip"}


@pytest.mark.parametrize(
    "file, remedy", [("doejane_101_9001_a.ipynb", "Grades, Export"), ("Jane Doe.ipynb", "a list")]
)
def test_nothing_is_written_to_upload_until_there_is_a_roster(tmp_path, out, file, remedy):
    assert grade(tmp_path, {file: answered()}) == 0
    mark_all(out)
    assert [path.name for path in out.glob("upload/*")] == ["README.txt"] and remedy in notes(out)
    canvas = Canvas(load().settings.title, USERS)
    export(out, canvas.gradebook())
    canvas.import_grades(out / "upload" / "canvas.csv")
    assert canvas.grades == {"101": "18.5"}


def test_canvas_is_sent_nobody_who_is_excused_or_not_assigned(tmp_path, out):
    canvas = Canvas(load().settings.title, USERS, grades={"101": "EX", "102": "N/A"})
    users = ("101", "102", "104")
    assert grade(tmp_path, {canvas.hand_in(n, f"9{n}", "a.ipynb"): own_work(n) for n in users}) == 0
    mark_all(out)
    to_canvas(out, canvas)
    assert canvas.grades == {"101": "EX", "102": "N/A", "104": "18.5"}
    assert "Doe, Jane as excused" in rows(out)["doejane"]["held_back"]
    assert "not assigned this to Roe, Rich" in rows(out)["roerich"]["held_back"]


def test_a_name_like_a_formula_stays_text_in_the_file_for_canvas(tmp_path, out):
    canvas = Canvas(load().settings.title, {"101": "=1+1, Jane"})
    assert grade(tmp_path, {"jane_101_9101_a.ipynb": answered()}) == 0
    mark_all(out)
    export(out, canvas.gradebook())
    assert read_csv(out / "upload" / "canvas.csv")[-1]["Student"] == "'=1+1, Jane"


def test_moodle_gets_no_file_without_a_worksheet_that_agrees(tmp_path, out):
    moodle, _ = in_moodle(tmp_path, "8", maximum=100)
    assert [path.name for path in out.glob("upload/*")] == ["README.txt"]
    assert "group's number" in notes(out)
    assert export(out, "Jane Doe\n") == {"marks.csv", "README.txt"}
    assert export(out, moodle.worksheet()) == {"README.txt"} and "grade to 20" in notes(out)
    moodle.maximum = 20
    assert export(out, moodle.worksheet().replace("Maximum Grade", "Scale")) == {"README.txt"}
    assert export(out, moodle.worksheet()) == {"moodle.csv", "moodle-feedback.zip"}


@pytest.mark.parametrize("hours", [-6, 9])
def test_every_mark_reaches_moodle_from_any_zone_and_its_comments_are_left_alone(
    tmp_path, out, hours
):
    moodle, people = in_moodle(tmp_path, "8", "9", zone=timedelta(hours=hours))
    people["8"].comment, people["8"].modified = "See me.", moodle.now
    people["9"].name = 'Rich Roe\\"'
    type_in(out, "Jane Doe", comment_a_argument='Schr\\"odinger, chapter 2')
    to_moodle(out, moodle)
    assert [one.grade for one in people.values()] == [None, 18.5, 18.5, None, None]
    assert people["8"].comment == "See me." and b"odinger" in people["8"].files["feedback.html"]

    type_in(out, "Jane Doe", adjustment="1")
    assert run("export", out) == 0  # with the worksheet that the first upload has outdated
    assert moodle.upload_worksheet(out / "upload" / "moodle.csv") == []
    assert people["8"].grade == 19.5 and not (out / "upload" / "README.txt").exists()


def test_blind_marks_are_matched_by_number_once_the_names_are_revealed(tmp_path, out):
    moodle, people = in_moodle(tmp_path, "8", "9", blind=True)
    assert list(rows(out)) == ["Participant 8", "Participant 9"]
    to_moodle(out, moodle)
    moodle.blind = False
    type_in(out, "Participant 9", adjustment="1")
    to_moodle(out, moodle)
    grade_from(moodle, out)
    assert (people["8"].grade, people["9"].grade) == (18.5, 19.5)
    assert [row["uploaded_as"] for row in rows(out).values()] == ["Jane Doe (8)", "Rich Roe (9)"]
    assert [row["total"] for row in rows(out).values()] == ["18.5", "19.5"]


@pytest.mark.parametrize("hours", [0, -6, 5.5])
def test_a_newer_attempt_in_moodle_holds_that_student_back(tmp_path, out, capsys, hours):
    moodle, people = in_moodle(tmp_path, "7", "8", "9", "10", zone=timedelta(hours=hours))
    people["7"].status = "Reopened"
    moodle.hand_in("8", own_work("Jane, anew"))
    to_moodle(out, moodle)
    assert [one.grade for one in people.values()] == [None, None, 18.5, 18.5, None]
    said = capsys.readouterr().out
    assert "reopened the attempt of Pat Poe" in said and "Jane Doe has handed in since" in said

    grade_from(moodle, out)
    type_in(out, "Jane Doe", **BY_HAND)
    to_moodle(out, moodle)
    assert (people["7"].grade, people["8"].grade) == (None, 18.5)


def test_a_late_press_of_submit_holds_only_until_the_next_download(tmp_path, out):
    moodle, people = in_moodle(tmp_path, "7", "8")
    moodle.hand_in("9", own_work("9"), pause=timedelta(hours=3))
    moodle.hand_in("10", own_work("10"), pause=timedelta(hours=1))
    moodle.hand_in("11", own_work("11"), pause=timedelta(minutes=9))
    grade_from(moodle, out)
    mark_all(out)
    to_moodle(out, moodle)
    assert [one.grade for one in people.values()] == [18.5] * 4 + [None]
    grade_from(moodle, out)
    to_moodle(out, moodle)
    assert people["11"].grade == 18.5


def test_an_old_download_that_lost_its_dates_cannot_pass_for_a_new_one(tmp_path, out, capsys):
    moodle, _ = in_moodle(tmp_path, "7", "8")
    shutil.unpack_archive(tmp_path / "in.zip", old := tmp_path / "unzipped")
    with_dates = next(iter(extract(tmp_path / "in.zip", tmp_path, 10**9).values())).parents[1]
    moodle.hand_in("8", own_work("8, again"))
    grade_from(moodle, out)
    before = rows(out)
    for path in old.rglob("*"):
        os.utime(path, (4e9, 4e9))
    assert run("grade", old, "--out", out) == 1 and "Moodle's zip" in capsys.readouterr().err
    assert run("grade", with_dates, "--out", out) == 0 and rows(out) == before


def test_a_moodle_group_gets_its_own_mark_and_feedback(tmp_path, out):
    moodle, people = in_moodle(tmp_path, "7", "8", "10", in_groups=True)
    type_in(out, "Team B amp; Co", adjustment="-2")
    for _ in range(2):
        to_moodle(out, moodle)
        assert [one.grade for one in people.values()] == [16.5, 18.5, 18.5, None, None]
        for number, author in {"7": b"says 7", "8": b"says 8", "9": b"says 8"}.items():
            assert author in people[number].files["feedback.html"]
    (default,) = (row for name, row in rows(out).items() if name.startswith("Default"))
    assert "in no group" in default["held_back"]

    type_in(out, default["id"], belongs_to="Ann Lee")
    type_in(out, "Team A", belongs_to="Jane Doe", adjustment="1")
    to_moodle(out, moodle)
    assert [one.grade for one in people.values()] == [16.5, 19.5, 18.5, 18.5, None]
    assert b"19.5" not in people["9"].files["feedback.html"]
    assert "Ann Lee: feedback/" in notes(out) and "Jane Doe: feedback/" in notes(out)


def test_an_earlier_moodles_folder_for_each_member_is_that_members(tmp_path, out):
    moodle = Moodle({"8": Participant("Jane Doe", ("Team A", "7"))}, in_groups=True)
    assert grade(tmp_path, {"Team A-Jane Doe_8_assignsubmission_file_/a.ipynb": answered()}) == 0
    mark_all(out)
    assert export(out, moodle.worksheet()) == {"moodle.csv", "moodle-feedback.zip"}
    assert export(out, moodle.worksheet().replace("Team A", "Red")) == set()


def test_a_total_that_moodle_would_skip_holds_that_student_back(tmp_path, out):
    moodle, people = in_moodle(tmp_path, "7", "8", "9", "10")
    type_in(out, "Pat Poe", adjustment="2")
    type_in(out, "Jane Doe", adjustment="-30")
    people["9"].locked = True
    to_moodle(out, moodle)
    assert [one.grade for one in people.values()] == [None, None, None, 18.5, None]
    for name, why in {"Pat Poe": "over 20", "Jane Doe": "of 0", "Rich Roe": "locked"}.items():
        assert why in rows(out)[name]["held_back"]

    type_in(out, "Pat Poe", adjustment="1.5")
    people["8"].grade, people["9"].locked = 0, False
    to_moodle(out, moodle)
    assert [one.grade for one in people.values()] == [20, 0, 18.5, 18.5, None]
    assert people["8"].files and not any(row["held_back"] for row in rows(out).values())


def test_a_list_of_names_gives_only_its_own_file(tmp_path, out):
    assert grade(tmp_path, {"leeann_101_9001_a.ipynb": answered()}) == 0
    export(out, "Ann Lee\nBo Kim\n")
    type_in(out, "leeann", belongs_to="Ann Lee; Bo Kim")
    mark_all(out)
    assert [line["total"] for line in read_csv(out / "upload" / "marks.csv")] == ["18.5"] * 2
    assert not (out / "upload" / "canvas.csv").exists() and "Grades, Export" in notes(out)


def feedback_from_canvas(out):
    canvas = Canvas(load().settings.title, USERS)
    canvas.hand_in("101", 9001, "a.ipynb")
    export(out, canvas.gradebook())
    type_in(out, "doejane", **BY_HAND)
    to_canvas(out, canvas)
    return canvas.comments["101"][-1][1]


def test_feedback_agrees_with_a_mark_that_overrules_a_check(tmp_path, out, monkeypatch):
    def fail_the_step(self, notebook, folder):
        cells = {cell.id: cell for cell in notebook.cells if cell.cell_type == "code"}
        for cell in cells.values():
            cell.execution_count = 1
        cells["b_step"].outputs = [new_output("error", ename="CheckFailed", evalue="wrong sign")]
        cells["b_loop"].outputs = [new_output("stream", text="Passed. Next, mend the step.")]
        return ["It was slow."]

    monkeypatch.setattr(Runner, "run", fail_the_step)
    assert grade(tmp_path, {"doejane_101_9001_a.ipynb": answered()}) == 0
    said = ("wrong sign", "mend the step", "It was slow")
    text = text_of(feedback_from_canvas(out))
    assert all(words in text for words in said) and "0 of 3" in text
    type_in(out, "doejane", b_step="1")
    assert "wrong sign" in text_of(feedback_from_canvas(out))
    type_in(out, "doejane", b_step="3")
    text = text_of(feedback_from_canvas(out))
    assert not any(words in text for words in said)
    assert "3 of 3, from the marker" in text and "3 of 3, from the marker" in page(out, "doejane")


def test_the_canvas_notebook_has_its_pictures_inside_it(tmp_path, out):
    Image.new("RGB", (8, 6), "teal").save(picture := io.BytesIO(), "png")
    prose = """![a](my%20proof.png "mine") <img width=9 src='./b.png'> ![c][c] ![](<d (1).png>)

[c]: c.png"""
    names = ["my proof.png", "b.png", "c.png", "d (1).png", "unmentioned.png"]
    files = {f"doejane_101_901{n}_{name}": picture.getvalue() for n, name in enumerate(names)}
    files["doejane_101_9001_a.ipynb"] = answered(RIGHT | {"a_argument": prose})
    files["Jane Doe.png"] = picture.getvalue()  # mailed
    assert grade(tmp_path, files) == 0
    notebook = nbformat.reads(feedback_from_canvas(out).decode(), 4)
    nbformat.validate(notebook)
    attached = {
        key: (c, png) for c in notebook.cells for key, png in c.get("attachments", {}).items()
    }
    assert len(attached) == len(names) + 1
    for key, (cell, bundle) in attached.items():
        assert f"attachment:{key}" in cell.source
        assert base64.b64decode(bundle["image/png"]) == picture.getvalue()
