"""The picker of notebook 08: first through its widgets, then in JupyterLab."""

import errno
import json
import shutil
from contextlib import nullcontext
from pathlib import Path

import pytest
from nbconvert import MarkdownExporter

from coursekit.classroom.commands.start import start
from coursekit.picker import Picker
from coursekit.picker.dataset import NoData
from coursekit.picker.uploads import MOST_BYTES
from support import TRAINING_POINTS
from support.browser import (
    assert_a_still_hides_the_dead_widget,
    command,
    expect,
    reconnecting,
    reload,
    scroll_to,
)
from support.picking import after_restart, fresh_picker, pick, upload

PETS = b"""name,height,mass,age,kind
a,20,3,1,Cat
b,24,5,9,cat
c,50,20,4,Dog
d,60,30,2,Dog
"""
CHOICES = {"feature 1": "mass", "feature 2": "height", "class 1": "Dog"}


@pytest.fixture
def picker(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return fresh_picker()


def test_it_starts_on_the_assignments_data_and_writes_nothing(picker, data):
    chosen = picker.read()
    assert (chosen.x == data[0]).all() and (chosen.y == data[1]).all()
    assert [path.name for path in Path("data").iterdir()] == ["training_points.csv"]


def test_it_asks_for_what_is_not_obvious(picker):
    upload(picker, "pets.csv", PETS)
    with pytest.raises(NoData, match=r"pets\.csv: choose feature 1, feature 2 from"):
        picker.read()
    pick(picker, {"feature 1": "mass", "feature 2": "mass"})
    with pytest.raises(NoData, match="three different columns"):
        picker.read()
    pick(picker, {"feature 2": "height"})
    with pytest.raises(NoData, match="which label is class 1"):
        picker.read()
    pick(picker, {"class 1": "Cat"})
    assert picker.read().y.tolist() == [1, 1, 0, 0]


def test_run_all_and_a_restart_keep_the_choice(picker):
    upload(picker, "pets.csv", PETS)
    pick(picker, CHOICES)
    assert picker.read().points == {"A": (4, 22), "B": (14, 38), "C": (25, 55)}
    picker.form.boxes[2].value = 12.5
    for chosen in (Picker.of("data").read(), after_restart().read()):
        assert chosen.x.tolist() == [[3, 20], [5, 24], [20, 50], [30, 60]]
        assert chosen.y.tolist() == [0, 0, 1, 1] and chosen.points["B"] == (12.5, 38)
        assert chosen.source() == (
            "data/uploads/pets.csv, 4 points: features mass and height, "
            "classes from kind (class 1 is Dog, class 0 is Cat)"
        )
    pick(picker, {"feature 1": "age"})  # a mass is no test point for an age
    assert picker.read().points["B"] == (4, 38)


@pytest.mark.parametrize(
    "content, features, label",
    [
        (b"y,id,u,v\n0,1,2.5,3\n1,2,4.5,1\n1,3,0.5,7\n", ("u", "v"), "y"),
        (b"age,smoker,class\n31,0,0\n52,0,1\n47,1,1\n", ("age", "smoker"), "class"),
        (b"1.5,,2,0\n2.5,,3,1\n3.5,,1,1\n", ("column A", "column C"), "column D"),
        (b"t,t,y\n1.5,2,0\n2.5,3,1\n3.5,1,1\n", ("column A (t)", "column B (t)"), "y"),
    ],
)
def test_obvious_columns_are_picked_and_named_as_in_a_spreadsheet(picker, content, features, label):
    upload(picker, "a.csv", content)
    chosen = picker.read()
    assert (chosen.features, chosen.label, chosen.y.tolist()) == (features, label, [0, 1, 1])


def test_a_third_class_is_left_out_or_merged_only_by_choice(picker):
    upload(picker, "pets.csv", PETS + b"e,5,1,3,rat\n")
    pick(picker, {"label": "kind"} | CHOICES)
    with pytest.raises(NoData, match="3 values. Choose which is class 0"):
        picker.read()
    pick(picker, {"class 0": "rat"})
    assert picker.read().x[:, 0].tolist() == [20, 30, 1] and picker.read().y.tolist() == [1, 1, 0]
    assert "3 of 5 points" in picker.read().source()
    pick(picker, {"class 0": "all the others"})
    assert picker.read().y.tolist() == [0, 0, 1, 1, 0]


@pytest.mark.parametrize(
    "content, size, cause",
    [
        (b"", None, "new.csv is empty"),
        (b"", 11 * 2**20, r"new.csv \(11.0 MB\) was not uploaded.*up to 10 MB"),
        (b"", 2 * 2**20, r"new.csv \(2.0 MB\) has not arrived"),
        (b"PK\x03\x04", None, "new.csv: it is not a workbook that can be read"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", None, "new.csv: it is not text"),
        (b"1,2\n3,4\n", None, "new.csv: it has 2 column"),
        (b"u,v,y\n1.5,2,0\n3,NA,1\n4,5,1\n", None, "new.csv, line 3: column 'v' has 'NA'"),
    ],
)
def test_after_a_bad_upload_there_is_a_cause_and_no_data(picker, content, size, cause):
    earlier = picker.read()
    upload(picker, "new.csv", content, size=size)
    for again in (Picker.of("data"), after_restart()):
        with pytest.raises(NoData, match=cause):
            again.read()
        assert "No data" in again.form.status.value and "new.csv" in again.form.status.value
    with pytest.raises(NoData, match="has changed"):
        earlier.show("A result")
    pick(picker, {"file": "training_points.csv"})
    assert len(picker.read().y) == 80


def test_a_file_that_the_browser_cannot_read(picker):
    picker.uploader.button.error = "NotReadableError"
    with pytest.raises(NoData, match="could not read the file"):
        picker.read()


def test_a_full_disk_leaves_no_half_file(picker, monkeypatch):
    def full(path, *_, **__):
        path.touch()
        raise OSError(errno.ENOSPC, "No space left on device")

    pick(picker, {"class 1": "0"})
    monkeypatch.setattr(Path, "write_bytes", full)
    upload(picker, "pets.csv", PETS)
    with pytest.raises(NoData, match="pets.csv could not be saved.*No space"):
        Picker.of("data").read()
    assert (
        not list(Path("data/uploads").iterdir())
        and "restart will forget" in picker.form.status.value
    )
    assert after_restart().read().classes == ("1", "0")  # the last choice that could be stored


@pytest.mark.parametrize("stored", ['{"file": "train', "[1]", '{"points": [1]}', '{"header": 3}'])
def test_a_damaged_memory_is_reported_until_a_file_is_chosen(picker, stored):
    Path("data/picker.json").write_text(stored)
    picker = after_restart()
    with pytest.raises(NoData, match="last choice.*cannot be read. Choose a file"):
        picker.read()
    pick(picker, {"file": "training_points.csv"})
    assert len(after_restart().read().y) == 80


def test_an_upload_never_overwrites_another_file(picker):
    for content in (PETS, PETS, PETS.replace(b"20", b"21")):
        upload(picker, "pets.csv", content)
    assert sorted(path.name for path in Path("data/uploads").iterdir()) == [
        "pets-2.csv",
        "pets.csv",
    ]
    assert Path("data/uploads/pets.csv").read_bytes() == PETS
    assert picker.form.lists["file"].value == "uploads/pets-2.csv"


def test_it_follows_the_file_on_disk(picker):
    upload(picker, "pets.csv", PETS)
    pick(picker, CHOICES)
    Path("data/uploads/pets.csv").write_bytes(PETS + b"e,70,40,3,dog\n")
    assert picker.read().x[-1].tolist() == [40, 70]
    Path("data/uploads/pets.csv").unlink()
    with pytest.raises(NoData, match="pets.csv is not in data"):
        picker.read()


def test_a_file_that_was_locked_is_read_at_the_next_run(picker, monkeypatch):
    def locked(_):
        raise PermissionError(errno.EACCES, "Permission denied")

    with monkeypatch.context() as patch:
        patch.setattr(Path, "read_bytes", locked)
        picker = after_restart()
        with pytest.raises(NoData, match="Permission denied"):
            picker.read()
    assert len(picker.read().y) == 80


OUTPUTS = """() => jupyterapp.shell.currentWidget.content.model.toJSON().cells
    .flatMap(cell => cell.outputs ?? []).slice(2)
    .map(o => o.evalue ?? o.text ?? o.data['text/plain'] ?? '')"""
NOTEBOOK = "08_your_own_data.ipynb"


class Reader:
    """Someone at notebook 08 in JupyterLab."""

    def __init__(self, page):
        self.page = page

    def run_all(self):
        command(self.page, "notebook:run-all-cells")
        scroll_to(self.page, "Picker.of")

    def upload(self, path):
        with self.page.expect_file_chooser() as dialog:
            self.page.get_by_role("button", name="Upload a file").click()
        with reconnecting(self.page) if path.stat().st_size > MOST_BYTES else nullcontext():
            dialog.value.set_files(path)

    def sees(self, status):
        self.page.locator(".coursekit-status", has_text=status).wait_for()

    def sees_results(self, count):
        """So many of the eight results are on the page, and a notice stands for each other one."""
        outputs = self.page.locator(".jp-OutputArea-output")
        results = outputs.locator("img[alt*='From data'], small").filter(visible=True)
        expect(results).to_have_count(count)
        expect(outputs.get_by_text("has changed").filter(visible=True)).to_have_count(8 - count)

    def results(self):
        """The outputs below the picker that name a file."""
        return [text.replace("`", "") for text in self.page.evaluate(OUTPUTS) if "From " in text]


@pytest.mark.slow
def test_in_jupyterlab(tmp_path, jupyter):
    course = tmp_path / "course"
    start(course, launch=False)
    shutil.copy(TRAINING_POINTS, course / "data")
    odd = "<b>$a_1$*kg*</b>"
    files = {
        "pets.csv": PETS.replace(b"mass", odd.encode()),
        "empty.csv": b"",
        "book.xlsx": b"PK\x03\x04",
        "big.csv": b"1.5,2.5,0\n" * 1_100_000,
    }
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)

    def assert_results_are_from(source):
        results = reader.results()
        assert len(results) == 8 and all(source in text for text in results)

    with jupyter.open(course / NOTEBOOK) as page:
        reader = Reader(page)
        for name, cause in {
            "big.csv": "big.csv (10.5 MB) was not uploaded",
            "empty.csv": "empty.csv is empty",
            "book.xlsx": "it is not a workbook that can be read",
        }.items():
            reader.run_all()
            assert_results_are_from("data/training_points.csv, 80 points")
            reader.upload(tmp_path / name)
            reader.sees(cause)
            assert reader.results() == []
            reader.run_all()
            assert reader.results() == [] and cause in page.evaluate(OUTPUTS)[0]
            page.get_by_label("file", exact=True).select_option(label="training_points.csv")
            reader.sees("Ready")

        reader.upload(tmp_path / "pets.csv")
        for name, text in (CHOICES | {"feature 1": odd}).items():
            page.get_by_label(name, exact=True).select_option(label=text)
        reader.sees(f"pets.csv, 4 points: features {odd} and height")
        page.get_by_label("C, feature 2").fill("900")
        page.keyboard.press("Enter")
        reader.run_all()
        assert_results_are_from("data/uploads/pets.csv, 4 points")
        scroll_to(page, "verdicts.trust")
        answer = page.locator(".jp-OutputArea-output", has_text="far from all the data")
        as_typed = answer.get_by_text(odd, exact=True)  # in the table and in the source
        expect(as_typed).to_have_text([odd, odd], use_inner_text=True)
        before = reader.results()
        command(page, "docmanager:save")

    exported, parts = MarkdownExporter().from_filename(str(course / NOTEBOOK))
    assert len(parts["outputs"]) == 3 and "coursekit-" not in exported

    with jupyter.open(course / NOTEBOOK) as page:  # the next day
        reader = Reader(page)
        scroll_to(page, "Picker.of")
        assert_a_still_hides_the_dead_widget(page)
        reader.run_all()
        reader.sees(f"pets.csv, 4 points: features {odd} and height")
        assert reader.results() == before

        command(page, "docmanager:save")
        reload(page)  # after which the kernel cannot replace the outputs
        scroll_to(page, "Picker.of")
        reader.sees("Ready")
        reader.sees_results(8)
        reader.upload(tmp_path / "big.csv")
        reader.sees("was not uploaded")
        reader.sees_results(0)
    assert "big.csv" in json.loads((course / "data" / "picker.json").read_text())["failure"]
