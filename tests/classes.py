"""Making a class's submissions, and reading what grading leaves."""

import csv
import zipfile
from copy import deepcopy
from functools import cache
from pathlib import Path

import nbformat
from samplers import DIFFERENT

from coursekit.classroom import edition
from coursekit.classroom.cli import main
from coursekit.classroom.grade.restore import grade_id

TESTS = Path(__file__).parent
WRITTEN = {
    "a_argument": "It balances.",
    "c_comparison": "They are close.",
    "d_interpretation": "B is broad.",
}
RIGHT = DIFFERENT | WRITTEN
_load = cache(edition.load)


def load(settings=None, source=None):
    """The installed edition, with the tests' own data."""
    return _load(settings, source or TESTS)


def answered(answers=RIGHT, blank=None):
    notebook = deepcopy(blank or load().student)
    for cell in notebook.cells:
        cell.source = answers.get(grade_id(cell), cell.source)
    return notebook


def from_version_1(name):
    """The blank edition, a hand-in zip of it, or the grades.csv for that, as 1.0 wrote them."""
    with zipfile.ZipFile(TESTS / "released" / "marking-v1.zip") as archive:
        return archive.read(name)


def save(path, files):
    """Write notebooks, text and bytes to a folder or a zip."""
    files = {n: nbformat.writes(f) if isinstance(f, dict) else f for n, f in files.items()}
    files = {n: f.encode() if isinstance(f, str) else f for n, f in files.items()}
    if path.suffix == ".zip":
        path.parent.mkdir(parents=True, exist_ok=True)
        with zipfile.ZipFile(path, "w") as archive:
            for name, content in files.items():
                archive.writestr(name, content)
    else:
        for name, content in files.items():
            (path / name).parent.mkdir(parents=True, exist_ok=True)
            (path / name).write_bytes(content)
    return path


def run(*words):
    return main([str(word) for word in words])


def read_csv(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def rows(out):
    return {row["student"]: row for row in read_csv(out / "grades.csv")}


def page(out, student):
    return (out / rows(out)[student]["feedback"]).read_text(encoding="utf-8")
