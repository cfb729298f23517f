"""Every student once, from a download to an upload. Here no kernel runs, and checks pass."""

import os
import shutil

import pytest
from nbformat.v4 import new_output

from support.classes import (
    BY_HAND,
    RIGHT,
    answered,
    grade,
    let_through,
    load,
    mark_all,
    own_work,
    page,
    read_csv,
    rows,
    run,
    save,
    snapshot,
    type_in,
)
from support.importers import Canvas

pytestmark = pytest.mark.usefixtures("ran")
USERS = {"101": "Doe, Jane", "102": "Roe, Rich"}


def roster(folder, text):
    return save(folder, {"roster.csv": text}) / "roster.csv"


def table(out):
    return read_csv(out / "grades.csv")


def kept(out):
    return {path.name: content for path, content in snapshot(out / "received").items()}


def test_two_mailed_files_of_one_name_are_two_rows_until_a_person_says_whose(tmp_path):
    out = tmp_path / "marks"
    for who in "ABA":
        assert (
            run("grade", save(tmp_path / "in", {"assignment.ipynb": own_work(who)}), "--out", out)
            == 0
        )
    mark_all(out)
    first, second = table(out)
    assert let_through(out) == {} and "say whose it is" in first["held_back"]
    assert len(snapshot(out / "received")) == 2
    type_in(out, first["id"], belongs_to="Jane Doe", adjustment="-1")
    type_in(out, second["id"], belongs_to="Rich Roe")
    assert run("export", out) == 0 and let_through(out) == {"Jane Doe": "17.5", "Rich Roe": "18.5"}
    assert "says A" in next(out.glob("feedback/Jane_Doe*")).read_text(encoding="utf-8")
    assert len(list(out.glob("feedback/*"))) == 2


def test_a_mailed_resubmission_asks_which_counts(tmp_path):
    assert grade(tmp_path, {"ann.ipynb": answered(), "bo.ipynb": own_work("B")}) == 0
    mark_all(out := tmp_path / "marks")
    assert grade(tmp_path, {"ann.ipynb": answered(RIGHT | {"a_argument": "Better."})}) == 0
    old, new, _ = table(out)
    assert let_through(out) == {"bo": "18.5"} and new["id"] in old["held_back"]
    assert (old["c_comparison"], new["c_comparison"]) == ("2", "")
    type_in(out, old["id"], belongs_to="Nobody")
    type_in(out, new["id"], **BY_HAND | {"a_argument": "5"})
    assert run("export", out) == 0 and let_through(out) == {"ann": "19", "bo": "18.5"}


def test_different_notebooks_in_one_folder_are_not_merged_but_copies_are(tmp_path):
    files = {
        "mail/assignment.ipynb": own_work("A"),
        "mail/assignment (1).ipynb": own_work("B"),
        "mail/assignment (2).ipynb": own_work("B"),
        "mail/assignment (3).ipynb": answered({}),
    }
    assert run("grade", save(tmp_path / "in", files), "--out", out := tmp_path / "marks") == 0
    assert len(table(out)) == 2 and len(kept(out)) == 4


def test_every_file_is_kept_and_an_older_download_undoes_nothing(tmp_path, ran):
    out, versions = tmp_path / "marks", {n: own_work(n) for n in (9001, 9002, 9003)}
    for n in (9001, 9003, 9002, 9001):
        assert grade(tmp_path, {f"ann_101_{n}_a.ipynb": versions[n]}) == 0
    assert len(ran) == 2 and "says 9003" in page(out, "ann")
    assert [b"says 900" in content for content in kept(out).values()] == [True] * 3
    assert grade(tmp_path, {"ann_101_9004_a.ipynb": versions[9001]}) == 0
    assert "says 9001" in page(out, "ann")


def test_a_new_picture_reopens_the_marks_and_whatever_came_is_shown_or_named(tmp_path):
    files = {"ann_101_9001_a.ipynb": answered(), "ann_101_9002_notes.pdf": "%PDF"}
    assert grade(tmp_path, files) == 0
    mark_all(out := tmp_path / "marks")
    assert r"Also handed in: notes\.pdf" in page(out, "ann")
    assert grade(tmp_path, files | {"ann_101_9003_my proof.png": "a picture"}) == 0
    assert "![](my%20proof.png)" in page(out, "ann") and rows(out)["ann"]["total"] == ""


def test_a_file_past_the_limit_is_named_and_stops_nobody(tmp_path, monkeypatch):
    monkeypatch.setattr("coursekit.classroom.submissions.download.MOST_FOR_A_FILE", 500_000)
    files = {"ann_101_9001_a.ipynb": answered(), "ann_101_9002_chain.npy": "0" * 600_000}
    assert grade(tmp_path, files) == 0
    assert "was not kept" in rows(tmp_path / "marks")["ann"]["problems"]
    assert list(kept(tmp_path / "marks")) == ["ann_101_9001_a.ipynb"]


def test_an_anonymous_row_gets_no_name_in_the_upload(tmp_path):
    assert grade(tmp_path, {"anon_k2j4h_9004_a.ipynb": answered()}) == 0
    mark_all(out := tmp_path / "marks")
    assert let_through(out) == {} and table(out)[0]["total"] == "18.5"


def test_another_systems_download_is_matched_by_name_and_its_index_is_no_student(tmp_path, capsys):
    files = {
        "397063-2557369 - Jane Doe - Sep 24, 2024 926 PM/ps3.ipynb": own_work("Jane"),
        "397063-2557369 - Jane Doe - Sep 24, 2024 926 PM/proof.png": "a picture",
        "roe_rich and pat poe.ipynb": own_work("two"),
        "submission_1001/assignment.ipynb": own_work("who"),
        "index.html": "<html>",
        "submission_metadata.yml": "a: 1",
    }
    assert grade(tmp_path, files) == 0
    said = capsys.readouterr()
    assert "--roster" in said.out
    mark_all(out := tmp_path / "marks")
    names = roster(tmp_path, "Doe, Jane\nRich Roe\nPat Poe\nJane Doeson\n")
    assert run("export", out, "--roster", names) == 0
    assert len(table(out)) == 3 and len(kept(out)) == 4
    assert [(row["Name"], row["total"]) for row in read_csv(out / "upload" / "marks.csv")] == [
        ("Doe, Jane", "18.5"),
        ("Rich Roe", ""),
        ("Pat Poe", ""),
        ("Jane Doeson", ""),
    ]
    assert "it may be Pat Poe; Rich Roe" in table(out)[1]["held_back"]


@pytest.mark.parametrize(
    "owner, doubt", [("Jane Doe, Rich Roe", "not on the roster"), ("Jane Doe", "also has the row")]
)
def test_what_is_typed_under_belongs_to_is_checked_too(tmp_path, owner, doubt):
    files = {"doejane_101_9001_a.ipynb": own_work("A"), "roerich_102_9002_a.ipynb": own_work("B")}
    assert (
        grade(
            tmp_path,
            files,
            "--roster",
            roster(tmp_path, Canvas(load().settings.title, USERS).gradebook()),
        )
        == 0
    )
    type_in(out := tmp_path / "marks", "roerich", **BY_HAND, belongs_to=owner)
    assert run("export", out) == 0 and doubt in rows(out)["roerich"]["held_back"]
    assert not (out / "upload" / "canvas.csv").exists()


@pytest.mark.parametrize("later", ["ann_101_9002_a.ipynb", "ann_101_9002_final.pdf"])
def test_a_resubmission_that_cannot_be_read_holds_the_earlier_marks_back(tmp_path, later):
    assert grade(tmp_path, {"ann_101_9001_a.ipynb": answered()}) == 0
    mark_all(out := tmp_path / "marks")
    assert grade(tmp_path, {later: "{"}) == 0
    assert let_through(out) == {} and later.split("_")[-1].split(".")[0] in page(out, "ann")
    mark_all(out)
    assert grade(tmp_path, {later: "{"}) == 0 and let_through(out) == {"ann": "18.5"}


def test_one_id_under_two_names_is_two_rows(tmp_path):
    for name in ("ann", "bo"):
        assert grade(tmp_path, {f"{name}_414_101_hw{name}.ipynb": own_work(name)}) == 0
    mark_all(out := tmp_path / "marks")
    assert len(table(out)) == 2 and let_through(out) == {}


def test_moodles_latest_notebook_counts_by_its_date(tmp_path):
    name, out = "Jane Doe_8_assignsubmission_file/a.ipynb", tmp_path / "marks"
    for who, day, counts in [("A", 1, "A"), ("B", 3, "B"), ("C", 2, "B"), ("A", 4, "A")]:
        download = save(tmp_path / "in", {name: own_work(who)})
        os.utime(download / name, (1.8e9 + day * 86_400,) * 2)
        assert run("grade", shutil.make_archive(download, "zip", download), "--out", out) == 0
        assert f"says {counts}" in page(out, "Jane Doe")
        assert ("dated before" in table(out)[0]["problems"]) == (who == "C")


def test_the_same_notebook_sent_again_with_its_outputs_is_judged_again(tmp_path, ran):
    saved = answered()
    next(c for c in saved.cells if c.id == "b_step").outputs = [new_output("stream", text="Passed")]
    for n, notebook in enumerate([answered(), saved, saved]):
        assert grade(tmp_path, {f"ann_101_900{n}_a.ipynb": notebook}) == 0
    assert ["Passed'" in str(notebook) for notebook in ran] == [False, True]


def test_someone_who_both_mails_and_uploads_is_held_whichever_comes_last(tmp_path):
    files = {"leeann_101_9001_a.ipynb": own_work("A"), "Ann Lee.ipynb": own_work("B")}
    assert grade(tmp_path, files) == 0
    mark_all(out := tmp_path / "marks")
    assert let_through(out) == {}
    type_in(out, "leeann", belongs_to="nobody")
    assert run("export", out) == 0 and let_through(out) == {"Ann Lee": "18.5"}
    assert (
        grade(tmp_path, {"leeann_101_9002_a.ipynb": own_work("C")}) == 0 and let_through(out) == {}
    )
    type_in(out, "leeann", belongs_to="none")
    assert run("export", out) == 0 and "none is in no download" in rows(out)["leeann"]["held_back"]


def test_a_stranger_with_the_same_file_name_inherits_nothing(tmp_path):
    assert grade(tmp_path, {"hw3.ipynb": own_work("A"), "Bo's proof.png": "a picture"}) == 0
    type_in(out := tmp_path / "marks", "hw3", b_step="0", comment_b_step="See me")
    assert "proof" not in page(out, "hw3")
    assert grade(tmp_path, {"hw3.ipynb": own_work("B")}) == 0
    _, *both = table(out)  # after the picture's own row
    assert [(r["b_step"], r["comment_b_step"]) for r in both] == [("0", "See me"), ("3", "")]
