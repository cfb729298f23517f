"""Version 1's edition makes no new release, and still grades."""

import io
import subprocess
import sys
import zipfile

import nbformat
import pytest

from coursekit.classroom import folders, layout
from coursekit.classroom.cli import main
from coursekit.classroom.migrate import solutions_folder, v1_edition
from support import STORED
from support.classes import answered, attempt_of, rows


def stored(name):
    with zipfile.ZipFile(STORED / "marking-v1.zip") as archive:
        return archive.read(name)


@pytest.fixture
def edition(tmp_path):
    """The folder that version 1.0 released. Its hand-in zip is that folder, answered."""
    folder = tmp_path / "edition"
    zipfile.ZipFile(io.BytesIO(stored("Student_A-handin.zip"))).extractall(folder)
    (folder / layout.EDITION).write_bytes(stored(layout.EDITION))
    return folder


def test_its_folder_stands_for_its_release(edition):
    revision = solutions_folder.release_in(edition).newest
    assert sum(revision.points.values()) == 20 and v1_edition.recognises(revision.notebook)
    assert list(revision.guides) == [
        "a_argument",
        "c_comparison",
        "d_histograms",
        "d_interpretation",
    ]
    assert revision.files[layout.DATA] == (edition / layout.DATA).read_bytes()


def test_version_2s_solutions_folder_for_it_gives_no_answer_to_a_blank(edition):
    solved = zipfile.ZipFile(io.BytesIO(stored("Student_A-handin.zip"))).read(layout.EDITION)
    blank = solutions_folder.release_in(edition).newest
    (edition / layout.EDITION).unlink()
    (edition / "solved.ipynb").write_bytes(solved)
    revision = solutions_folder.release_in(edition).newest
    assert [c["source"] for c in revision.notebook["cells"]] == [
        c["source"] for c in blank.notebook["cells"]
    ]
    assert "hist(" in revision.guides["d_histograms"]


@pytest.mark.slow
def test_its_given_cells_run_on_the_code_that_is_supplied_which_has_no_sampler(edition, tmp_path):
    release = solutions_folder.release_in(edition)
    revision, attempt = release.newest, attempt_of(answered())
    v1_edition.convert(attempt, release)
    folders.write_files(tmp_path / "run", attempt.own_modules | revision.files)
    cells = nbformat.from_dict(revision.notebook).cells
    given = [cell.source for cell in cells if cell.cell_type == "code" and "given" in cell.id]
    script = "import matplotlib; matplotlib.use('agg')\n" + "\n".join(given)
    script += "\nsay(vector([1, 2]))"
    script += "\nimport helpers\nprint(helpers.__file__, hasattr(helpers, 'metropolis_step'))"
    said = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path / "run", text=True)
    assert said.split()[-2:] == [str(tmp_path / "run" / "helpers.py"), "False"]


@pytest.mark.slow
def test_a_hand_in_is_graded_with_the_points_that_its_folder_set(edition, tmp_path):
    path = edition / layout.EDITION
    path.write_bytes(path.read_bytes().replace(b'"points": 3', b'"points": 4'))
    folders.write_files(tmp_path / "in", {"a.zip": stored("Student_A-handin.zip")})
    flags = ["--out", tmp_path / "marks", "--from", edition]
    assert main(["grade", str(tmp_path / "in"), *map(str, flags)]) == 0
    (row,) = rows(tmp_path / "marks").values()
    assert (row["automatic_total"], row["out_of"], row["problems"]) == ("12", "22", "")
