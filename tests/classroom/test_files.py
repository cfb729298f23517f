"""Every file that a student sent reaches the marker, and so does the output that they saw."""

import base64
import io

import numpy as np
import pytest
from matplotlib.figure import Figure
from nbformat.v4 import new_code_cell, new_notebook, new_output
from PIL import Image

from coursekit.classroom.autograde import evidence
from coursekit.classroom.gradebook.folder import MarksFolder
from coursekit.classroom.layout import STUDENT_README
from support.classes import (
    RIGHT,
    answered,
    grade,
    let_through,
    mark_all,
    own_work,
    page,
    rows,
    run,
    save,
    snapshot,
    type_in,
)

PHOTOGRAPH, NOTEBOOK = "ann_101_9002_proof.jpg", "ann_101_9005_a.ipynb"


def shows(out, student, name):
    return f"![]({name})" in page(out, student)


@pytest.mark.parametrize("downloads", ["P N", "N P", "PN", "P PN", "N PN", "PN N", "N P R"])
def test_a_photograph_belongs_to_the_submission_whenever_it_came(tmp_path, ran, downloads):
    files = {
        "P": {PHOTOGRAPH: "a proof"},
        "N": {NOTEBOOK: answered()},
        "R": {"ann_101_9009_a.ipynb": own_work("a second try")},
    }
    for download in downloads.split():
        assert grade(tmp_path, {n: f for sent in download for n, f in files[sent].items()}) == 0
    assert shows(out := tmp_path / "marks", "ann", "proof.jpg")
    assert page(out, "ann").count("Also handed in") == 1
    assert rows(out)["ann"]["automatic_total"] == "10"
    assert "not graded" not in rows(out)["ann"]["problems"].lower()
    assert grade(tmp_path, files["N"], "--again") == 0 and shows(out, "ann", "proof.jpg")


@pytest.mark.parametrize("name, student", [(PHOTOGRAPH, "ann"), ("proof.jpg", "proof")])
def test_a_photograph_alone_is_a_row_that_waits(tmp_path, ran, name, student):
    assert grade(tmp_path, {name: "a proof"}) == 0
    row = rows(out := tmp_path / "marks")[student]
    assert shows(out, student, "proof.jpg") and not ran
    assert row["total"] == "" and "a_argument" in row["to_mark"] and "b_step" in row["to_mark"]


def test_points_typed_for_a_photograph_keep_it_a_row_of_its_own(tmp_path, ran):
    assert grade(tmp_path, {NOTEBOOK: answered(), "proof.jpg": "a proof"}) == 0
    type_in(out := tmp_path / "marks", "proof", belongs_to="101", a_argument="5")
    assert run("export", out) == 0
    assert "also has the row" in rows(out)["ann"]["held_back"]


def test_a_new_file_makes_typed_marks_wait_and_the_same_file_again_does_not(tmp_path, ran):
    assert grade(tmp_path, {NOTEBOOK: answered(), PHOTOGRAPH: "a proof"}) == 0
    mark_all(out := tmp_path / "marks")
    assert grade(tmp_path, {"ann_101_9006_again.jpg": "a proof"}) == 0
    assert rows(out)["ann"]["total"] == "18.5" and len(ran) == 1
    assert grade(tmp_path, {"ann_101_9007_proof.jpg": "its second page"}) == 0
    assert rows(out)["ann"]["total"] == "" and rows(out)["ann"]["automatic_total"] == "10"
    assert shows(out, "ann", "proof.jpg") and shows(out, "ann", "proof%20%282%29.jpg")


def test_a_picture_that_comes_anew_with_its_notebook_is_the_one_that_the_text_shows(tmp_path, ran):
    notebook = answered(RIGHT | {"a_argument": "![my proof](proof.jpg)"})
    for n, content in [(1, "wrong"), (3, "mended")]:
        files = {f"ann_101_900{n}_a.ipynb": notebook, f"ann_101_900{n + 1}_proof.jpg": content}
        assert grade(tmp_path, files) == 0
    folder = MarksFolder(tmp_path / "marks")
    shown = folder.run_folder(folder.submissions()["canvas-101"])
    assert [(shown / n).read_text() for n in ("proof.jpg", "proof (2).jpg")] == ["mended", "wrong"]


@pytest.mark.parametrize("together", [True, False], ids=["with it", "after it"])
@pytest.mark.parametrize(
    "name, content",
    [
        ("scan.pdf", "%PDF"),
        ("Ann-handin.pdf", "%PDF"),
        ("cut_short.ipynb", '{"cells": ['),
        ("from_scratch.ipynb", new_notebook(cells=[new_code_cell("mine = 1")])),
    ],
    ids=["a scan", "a printout", "a damaged notebook", "another notebook"],
)
def test_a_blank_notebooks_0_waits_if_anything_else_came(tmp_path, ran, name, content, together):
    blank, out = {NOTEBOOK: answered({})}, tmp_path / "marks"
    if not together:
        assert grade(tmp_path, blank) == 0 and let_through(out) == {"ann": "0"}
    assert grade(tmp_path, blank | {f"ann_101_9006_{name}": content}) == 0
    assert not let_through(out) and "b_step" in rows(out)["ann"]["to_mark"]


def test_a_damaged_notebook_in_a_zip_is_named_beside_a_readable_one(tmp_path, ran):
    packed = save(tmp_path / "z.zip", {"assignment.ipynb": answered({}), "mine.ipynb": "{"})
    assert grade(tmp_path, {"ann_101_9006_all.zip": packed.read_bytes()}) == 0
    assert "mine.ipynb was not graded" in rows(out := tmp_path / "marks")["ann"]["problems"]
    assert not let_through(out)


@pytest.mark.parametrize(
    "name", ["assignment.ipynb - Colab.pdf", "a.ipynb.pdf", "proof-handin.pdf", "README.md"]
)
def test_no_file_is_hidden_for_its_name_alone(tmp_path, ran, name):
    given = {"requirements.txt": "numpy", "set3/README.md": STUDENT_README.read_bytes()}
    packed = save(tmp_path / "z.zip", {"a.ipynb": answered()} | given).read_bytes()
    assert grade(tmp_path, {"ann_101_9005_a.zip": packed, f"ann_101_9006_{name}": "a proof"}) == 0
    (submission,) = MarksFolder(tmp_path / "marks").submissions().values()
    assert submission.result.beside == [name] and not submission.problems


def test_a_zip_of_photographs_is_opened_and_a_document_is_not(tmp_path, ran):
    packed = save(tmp_path / "z.zip", {"one.png": "1", "two.png": "2"}).read_bytes()
    document = save(tmp_path / "d.zip", {"word/document.xml": "<a/>"}).read_bytes()
    files = {"ann_101_9006_pages.zip": packed, "ann_101_9007_essay.docx": document}
    assert grade(tmp_path, {NOTEBOOK: answered()} | files) == 0
    text = page(out := tmp_path / "marks", "ann")
    assert shows(out, "ann", "one.png") and shows(out, "ann", "two.png")
    assert "essay" in text and "document" not in text and not rows(out)["ann"]["problems"]


def test_a_mailed_photograph_goes_with_a_notebook_only_where_that_is_no_guess(tmp_path, ran):
    files = {"Ann Lee.ipynb": own_work("A"), "Ann Lee.jpg": "hers", "Bo.ipynb": own_work("B")}
    assert grade(tmp_path, files | {"IMG_1.jpg": "whose?", "index.html": "<html>"}) == 0
    out = tmp_path / "marks"
    assert list(rows(out)) == ["Ann Lee", "Bo", "IMG_1"]
    assert shows(out, "Ann Lee", "Ann%20Lee.jpg") and "Also handed in" not in page(out, "Bo")


def test_a_mailed_picture_is_not_given_to_a_notebook_for_naming_it(tmp_path, ran):
    """It may be Bo's, and would then be in Ann's feedback."""
    files = {"Ann.ipynb": answered(RIGHT | {"a_argument": "![](image.png)"})}
    files |= {"Bo.ipynb": own_work("B"), "Cy/a.ipynb": own_work("C"), "Cy/scans/1.png": "hers"}
    assert grade(tmp_path, files | {"image.png": "a proof"}) == 0
    assert list(rows(out := tmp_path / "marks")) == ["Ann", "Bo", "Cy/a", "image"]
    assert "1.png" in page(out, "Cy/a")


def test_two_photographs_of_one_name_from_two_mails_are_two_rows(tmp_path, ran):
    for content in ("Ann's", "Bo's", "Ann's"):
        assert grade(tmp_path, {"image.jpg": content}) == 0
    assert (tmp_path / "marks" / "grades.csv").read_text("utf-8").count("No notebook came") == 2


def test_a_notebook_saved_beside_its_earlier_photograph_takes_over_that_row(tmp_path, ran):
    for files in ({"ann.jpg": "hers"}, {"ann.jpg": "hers", "ann.ipynb": answered(RIGHT)}):
        assert grade(tmp_path, files) == 0
    assert "No notebook" not in (tmp_path / "marks" / "grades.csv").read_text("utf-8")


def test_another_assignments_download_reopens_no_mark(tmp_path, ran, capsys):
    assert grade(tmp_path, {NOTEBOOK: own_work("A"), "bo_102_9006_a.ipynb": own_work("B")}) == 0
    mark_all(out := tmp_path / "marks")
    before, other = snapshot(out), new_notebook(cells=[new_code_cell("ising = 1")])
    assert grade(tmp_path, {"ann_101_9501_a.ipynb": other, "bo_102_9502_a.ipynb": other}) == 1
    assert "Is it the right download?" in capsys.readouterr().err and snapshot(out) == before


def test_a_folder_of_other_things_is_no_download(tmp_path, ran, capsys):
    holiday = save(tmp_path / "holiday", {f"{n}.jpg": str(n) for n in range(31)})
    assert run("grade", holiday, "--out", tmp_path / "marks") == 1
    assert "has no notebooks" in capsys.readouterr().err


def scan(*pages):
    pages[0].save(packed := io.BytesIO(), "tiff", save_all=True, append_images=pages[1:])
    return packed.getvalue()


@pytest.mark.parametrize("kind, white", [(np.uint8, 255), (np.uint16, 60_000)])
def test_a_scan_is_shown_with_all_its_pages_and_greys(tmp_path, kind, white):
    from coursekit.classroom.marking.files import File

    pages = [np.array([[white * n / 5, white]] * 3).astype(kind) for n in (1, 3)]
    path = save(tmp_path, {"a.tif": scan(*map(Image.fromarray, pages))}) / "a.tif"
    shown = np.asarray(Image.open(io.BytesIO(File("a.tif", path, "").served()[0])).convert("L"))
    assert shown.tolist() == [[51, 255]] * 3 + [[153, 255]] * 3
    assert File("a.tif", path, "", as_it_came=True).served()[0] == path.read_bytes()


def printed(text, name="stdout"):
    return [new_output("stream", name=name, text=text)]


def histogram(mean, dpi=100):
    figure = Figure(figsize=(4, 3), dpi=dpi)
    figure.subplots().hist(np.random.default_rng(0).normal(mean, 0.1, 1000), np.linspace(0, 1, 40))
    figure.savefig(packed := io.BytesIO())
    data = {"image/png": base64.b64encode(packed.getvalue()).decode()}
    return [new_output("display_data", data | {"text/plain": f"<Figure size {4 * dpi}>"})]


def shown_twice(*pairs):
    cells = [new_code_cell(outputs=rerun, execution_count=1) for _, rerun in pairs]
    for cell, (saved, _) in zip(cells, pairs, strict=True):
        cell.metadata.saved = {"outputs": saved, "count": 1}
    evidence.judge(new_notebook(cells=cells))
    return ["show_saved" in cell.metadata for cell in cells]


@pytest.mark.parametrize(
    "saved, rerun, twice",
    [
        ("mean: [-0.912  2.257]", "mean: [-0.871  2.113]", True),
        ("mean: 0.912", "mean: -0.912", True),
        ("close: True", "close: False", True),
        ("0.91253812345671", "0.91253812345668", False),
        ("[0.5]", "[np.float64(0.5)]", False),
        ("Wall time: 1.2 s\n<function f at 0x7f12>", "Wall time: 3 s\n<function f at 0x8e>", False),
    ],
)
def test_saved_text_is_shown_where_a_reader_would_take_another_result(saved, rerun, twice):
    assert shown_twice((printed(saved), printed(rerun) + printed("90%", "stderr"))) == [twice]


def test_a_figure_is_shown_twice_for_other_results_and_not_for_another_screen():
    ours, retina = histogram(0.5), histogram(0.5, dpi=200)
    assert shown_twice((retina, ours), (histogram(0.6), ours), (ours, [])) == [False, True, True]
    unseeded = (printed("0.91"), printed("0.87"))
    assert shown_twice(unseeded, (retina, ours), (ours, ours)) == [True, True, False]
