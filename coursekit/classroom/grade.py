"""`coursekit grade`: nbgrader marks each submission, and we write up what it found."""

import csv
import subprocess
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

import nbformat
from nbformat import NotebookNode
from nbformat.v4 import new_markdown_cell, new_notebook

from coursekit.classroom import CELL_TIMEOUT, UserError, edition, file_stem, folders
from coursekit.classroom.execute import read_notebook
from coursekit.classroom.paper import Paper
from coursekit.classroom.restore import grade_id, restore
from coursekit.classroom.submissions import find_submissions, unpack
from coursekit.report import literal, table

_PARTS = "abcd"  # a graded cell's id starts with the letter of its part


@dataclass(frozen=True)
class _Mark:
    points: float | None  # None while it waits for the instructor
    out_of: float
    automatic: bool


@dataclass
class _Result:
    student: str
    file: str
    marks: dict[str, _Mark] = field(default_factory=dict)  # empty if it could not be graded
    problems: list[str] = field(default_factory=list)
    notebook: NotebookNode = field(default_factory=new_notebook)

    def automatic(self, part: str = "") -> tuple[float, float]:
        marks = [m for name, m in self.marks.items() if m.automatic and name.startswith(part)]
        return sum(m.points or 0 for m in marks), sum(m.out_of for m in marks)

    def to_mark(self, part: str = "") -> str:
        waiting = {n: m for n, m in self.marks.items() if m.points is None and n.startswith(part)}
        return "; ".join(f"{name} (out of {mark.out_of:g})" for name, mark in waiting.items())


def grade(
    submissions: Path, out: Path, source: Path | None = None, timeout: int = CELL_TIMEOUT
) -> None:
    paths, files = edition.find_source(source), find_submissions(submissions)
    folders.require_empty(out)  # an earlier grades.csv may hold the instructor's own marks
    (out / "feedback").mkdir(parents=True)
    graded = 0
    with (
        TemporaryDirectory() as scratch,
        (out / "grades.csv").open("w", encoding="utf-8-sig", newline="") as sheet,
    ):
        course, writer = Path(scratch), csv.writer(sheet)
        released = read_notebook(edition.build_course(course, paths) / folders.EDITION)
        totals = ["automatic_total", "automatic_out_of"]
        parts = [f"part_{part}" for part in _PARTS]
        writer.writerow(["student", "file", *parts, *totals, "to_mark", "problems", "feedback"])
        for n, file in enumerate(files, start=1):
            name, folder = file.relative_to(submissions), course / "submitted" / str(n)
            print(f"[{n}/{len(files)}] {name}: ", end="", flush=True)
            result = _Result(name.with_suffix("").as_posix(), name.as_posix())
            folder /= edition.ASSIGNMENT
            try:
                notebook = unpack(file, folder, paths[0].parent / folders.DATA)
                result.student = _author(notebook) or result.student
                result.problems += restore(notebook, released)
                nbformat.write(notebook, folder / folders.EDITION)
                _autograde(course, str(n), timeout, result)
                print("{:g} of {:g} automatic points".format(*result.automatic()), *result.problems)
                graded += 1
            except (UserError, OSError) as error:
                result.problems = [f"Not graded: {error}"]
                print(*result.problems)
            page = Path("feedback", f"{n:03}-{file_stem(result.student)}.html")
            (out / page).write_text(_feedback(result, folder), encoding="utf-8")
            writer.writerow(_row(result, page))
            sheet.flush()
    print(f"Graded {graded} of {len(files)}. Wrote {out / 'grades.csv'} and {out / 'feedback'}.")
    if not graded:
        raise UserError("no submission could be graded.")


def _author(notebook: NotebookNode) -> str:
    match notebook.metadata.get("authors"):
        case [{"name": str(name)}, *_]:
            return name
    return ""


def _autograde(course: Path, student: str, timeout: int, result: _Result) -> None:
    from nbgrader.api import Gradebook  # an extra, whose absence find_source has explained

    options, limit = [f"--student={student}", f"--Execute.timeout={timeout}"], 6 * timeout + 60
    try:
        edition.nbgrader(course, "autograde", *options, timeout=limit)
    except subprocess.TimeoutExpired:
        raise UserError(f"it was still running after {limit} s.") from None
    result.notebook = read_notebook(
        course / "autograded" / student / edition.ASSIGNMENT / folders.EDITION
    )
    with Gradebook(f"sqlite:///{course / 'gradebook.db'}") as book:
        grades = book.find_submission(edition.ASSIGNMENT, student).notebooks[0].grades
        for g in sorted(grades, key=lambda g: g.name):
            by_hand = g.name in {cell.name for cell in g.notebook.notebook.solution_cells}
            points = g.auto_score if by_hand else g.score
            result.marks[g.name] = _Mark(points, g.max_score, not by_hand)
    for n, cell in enumerate(result.notebook.cells, start=1):
        if any(output.get("ename") == "CellTimeoutError" for output in cell.get("outputs", [])):
            result.problems.append(f"Cell {n} timed out after {timeout} s: an endless loop?")


def _row(result: _Result, page: Path) -> list[str]:
    total, most = result.automatic()
    scores = [*map(result.automatic, _PARTS), (total, most), (most, most)]
    numbers = [f"{points:g}" if out_of else "" for points, out_of in scores]
    cells = [result.student, result.file, *numbers, result.to_mark(), " ".join(result.problems)]
    # A spreadsheet would run a cell that starts like a formula, unless an apostrophe comes first.
    safe = ["'" * cell.lstrip().startswith(("=", "+", "-", "@")) + cell for cell in cells]
    return [*safe, page.as_posix()]


def _feedback(result: _Result, folder: Path) -> str:
    """The points, then the student's notebook as it ran, with each mark in its place."""
    summary = ["# Feedback", *(f"> {literal(problem)}" for problem in result.problems)]
    if result.marks:
        rows = {
            f"Part ({part})": [
                "{:g} of {:g}".format(*result.automatic(part)) if result.automatic(part)[1] else "",
                literal(result.to_mark(part)),
            ]
            for part in _PARTS
        }
        summary.append(table(["automatic points", "for the instructor to mark"], rows).text)
    cells = [new_markdown_cell("\n\n".join(summary))]
    for cell in result.notebook.cells:
        cell.metadata.pop("tags", None)  # the marker sees everything
        cells.append(cell)
        if mark := result.marks.get(name := grade_id(cell)):
            if mark.points is None:
                note = f"To be marked by the instructor, out of {mark.out_of:g}"
            else:
                note = (
                    f"{mark.points:g} of {mark.out_of:g}{'' if mark.automatic else ', no answer'}"
                )
            cells.append(new_markdown_cell(f"> **{literal(name)}: {note}.**"))
    return Paper({result.file: NotebookNode(cells=cells)}, result.student, folder).html()
