"""Making a class's submissions, and reading what grading leaves."""

import csv
import shutil
import tarfile
import zipfile
from copy import deepcopy
from dataclasses import replace
from functools import cache

import nbformat

from coursekit.classroom import paper
from coursekit.classroom.autograde import confine
from coursekit.classroom.cells import grade_id
from coursekit.classroom.cli import main
from coursekit.classroom.commands import release
from coursekit.classroom.edition import build
from coursekit.classroom.edition.stored import Release, Revision
from coursekit.classroom.gradebook.folder import MarksFolder
from coursekit.classroom.migrate import v1_edition
from coursekit.classroom.submissions.attempts import Attempt
from support import STORED, TESTS
from support.importers import Canvas
from support.samplers import DIFFERENT

WRITTEN = {
    "a_argument": "It balances.",
    "c_comparison": "They are close.",
    "d_interpretation": "B is broad.",
}
RIGHT = DIFFERENT | WRITTEN
BY_HAND = {"a_argument": "4.5", "c_comparison": "2", "d_histograms": "1", "d_interpretation": "1"}
A, B = (f"Student {s}_{n}_assignsubmission_file/assignment.ipynb" for s, n in ["A1", "B2"])
WORKSHEET = """\
Identifier,Full name,Grade,Maximum Grade,Last modified (grade),Feedback comments
Participant 1,Student A,,20.00,-,
Participant 2,Student B,,20.00,-,
"""
_load = build.load
_TWO_GRADED = {}


@cache
def load(settings=None, source=None):
    """The installed edition, with the tests' own data."""
    return _load(settings, source or TESTS)


def answered(answers=RIGHT, blank=None):
    notebook = deepcopy(blank or load().student)
    for cell in notebook.cells:
        cell.source = answers.get(grade_id(cell), cell.source)
    return notebook


def attempt_of(notebook, name="a.ipynb"):
    """As it comes in, for the installed edition."""
    attempt = Attempt(name, name, "", notebook, {})
    v1_edition.convert(attempt, Release([Revision("", "", load().student, {}, "")]))
    return attempt


def from_version_1(name):
    """The blank edition, a hand-in zip of it, or the grades.csv for that, as 1.0 wrote them."""
    with zipfile.ZipFile(STORED / "marking-v1.zip") as archive:
        return archive.read(name)


def unpack(version, folder):
    """What format 2, 3 or 4 was: an edition, its solutions, a download and a half-marked folder."""
    if version == 2:
        shutil.unpack_archive(STORED / "marking-v2.zip", folder)
    else:
        with tarfile.open(STORED / f"marking-v{version}.tar.xz") as archive:
            save(folder, {m.name: archive.extractfile(m).read() for m in archive if m.isfile()})
    return folder


def save(path, files):
    """Write notebooks, text and bytes to a folder or a zip."""
    files = {n: nbformat.writes(f) if isinstance(f, dict) else f for n, f in files.items()}
    files = {n: f.encode() if isinstance(f, str) else f for n, f in files.items()}
    if path.suffix == ".zip":
        path.parent.mkdir(parents=True, exist_ok=True)
        with zipfile.ZipFile(path, "w") as archive:
            for name, content in files.items():
                archive.writestr(zipfile.ZipInfo(name), content)  # all of one date
    else:
        for name, content in files.items():
            (path / name).parent.mkdir(parents=True, exist_ok=True)
            (path / name).write_bytes(content)
    return path


def run(*words):
    if words[0] == "grade" and confine.fault():
        words += ("--unconfined",)
    return main([str(word) for word in words])


def read_csv(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def rows(out):
    return {row["student"]: row for row in read_csv(out / "grades.csv")}


def page(out, student):
    return (out / rows(out)[student]["feedback"]).read_text(encoding="utf-8")


def grade(folder, files, *options):
    return run("grade", save(folder / "in.zip", files), "--out", folder / "marks", *options)


def two_graded(folder):
    """The marks folder of a Moodle class of two, with its worksheet. It is graded only once."""
    if not _TWO_GRADED:
        roster = save(folder, {"worksheet.csv": WORKSHEET}) / "worksheet.csv"
        assert grade(folder, {A: answered(), B: answered()}, "--roster", roster) == 0
        _TWO_GRADED.update(files_in(folder / "marks"))
    return save(folder / "marks", _TWO_GRADED)


def files_in(folder):
    return {path.relative_to(folder): content for path, content in snapshot(folder).items()}


def copy_of(out, name):
    return save(out.parent / name, files_in(out))


def revised(out, **points):
    """A solutions folder of the marks folder's release, with other points for these questions."""
    release = MarksFolder(out).release
    notebook = deepcopy(release.newest.notebook)
    for cell in notebook["cells"]:
        if cell["id"] in points:
            cell["metadata"]["nbgrader"]["points"] = points[cell["id"]]
    release = release.revised(replace(release.newest, notebook=notebook))
    return save(out.parent / "solutions", {"release.json": release.to_bytes()})


def gradebook(folder, *users, **assignment):
    """The file that Canvas exports for these users' IDs. By default the assignment is ours."""
    canvas = Canvas(
        **{"title": load().settings.title} | assignment, users={n: f"User {n}" for n in users}
    )
    return save(folder, {"gradebook.csv": canvas.gradebook()}) / "gradebook.csv"


def let_through(out):
    """The totals that the gate lets through, by owner."""
    ready = [row for row in MarksFolder(out).rows().values() if row.ready]
    return {person.name: f"{row.total:g}" for row in ready for person in row.owners}


def uploaded(out):
    path = out / "upload" / "moodle.csv"
    return {row["Identifier"]: row["Grade"] for row in read_csv(path)} if path.exists() else {}


def type_in(out, student, **cells):
    """Into the rows of grades.csv that have this name or id."""
    table = read_csv(out / "grades.csv")
    write(
        out, [row | cells if student in (row["student"], row.get("id")) else row for row in table]
    )


def in_browser(out, key, **fields):
    """As the marking page saves them, for the row with this id."""
    folder = MarksFolder(out)
    for field, text in fields.items():
        folder.enter(key, field, text, folder.rows()[key].seen(field))


def write(out, table, encoding="utf-8-sig", title="", **dialect):
    columns = list(dict.fromkeys(column for row in table for column in row))
    with (out / "grades.csv").open("w", encoding=encoding, newline="") as file:
        file.write(title)
        writer = csv.DictWriter(file, columns, **dialect)
        writer.writeheader()
        writer.writerows(table)


def mark_all(out):
    """Type the same points for everyone, which makes 18.5 of right work, and export."""
    write(out, [row | BY_HAND for row in read_csv(out / "grades.csv")])
    assert run("export", out) == 0


def own_work(who, blank=None):
    """Right work, with written answers that are nobody else's."""
    return answered(
        RIGHT | {name: f"{text} So says {who}." for name, text in WRITTEN.items()}, blank
    )


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


class Text:
    """Stands in for the typesetter."""

    def __init__(self, notebooks, author, folder):
        self.html = lambda: "\n".join(c.source for n in notebooks.values() for c in n.cells)


def without_kernels(monkeypatch):
    """Every check passes, and nothing is typeset. Returns the notebooks that would have run."""
    from coursekit.classroom.autograde.runner import Runner

    notebooks = []

    def pretend(self, notebook, folder):
        notebooks.append(notebook)
        for cell in (cell for cell in notebook.cells if cell.cell_type == "code"):
            cell.execution_count = 1
        return []

    def quickly(settings=None, source=None, revising=None):
        if settings or source or revising:
            return _load(settings, source or TESTS, revising)
        return load()

    def no_rubric(self):
        return {name: "" for name in self.points if name in self.answers}

    monkeypatch.setattr(confine, "fault", lambda: "")
    monkeypatch.setattr(Runner, "run", pretend)
    monkeypatch.setattr(paper, "Paper", Text)
    monkeypatch.setattr(build, "load", quickly)
    monkeypatch.setattr(build.Edition, "rubric", property(no_rubric))
    monkeypatch.setattr(build.Edition, "revision", property(build.Edition.revision.func))
    monkeypatch.setattr(release, "_run_solved", lambda made, *_: made.solved)
    return notebooks
