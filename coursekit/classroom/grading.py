"""`coursekit grade`: run each new submission, and enter what the checks find in the gradebook."""

import re
from concurrent.futures import ThreadPoolExecutor, as_completed
from copy import deepcopy
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

from nbformat import NotebookNode

from coursekit.classroom import CELL_TIMEOUT, UserError, edition, folders
from coursekit.classroom.edition import Edition
from coursekit.classroom.export import export
from coursekit.classroom.grade.autograde import Runner, scores
from coursekit.classroom.grade.restore import grade_id, has_role, restore
from coursekit.classroom.grade.submissions import Attempt, Student, find_students, read_attempts
from coursekit.classroom.gradebook import sheet
from coursekit.classroom.gradebook.course import Course, Record, cores, digest
from helpers import find_optimum, progress_bar


@dataclass
class _Outcome:
    record: Record
    notebook: NotebookNode | None = None  # None if the gradebook stays as it is
    folder: Path = Path()
    scores: dict[str, float | None] = field(default_factory=dict)


def grade(
    submissions: Path,
    out: Path,
    source: Path | None = None,
    timeout: int = CELL_TIMEOUT,
    settings: Path | None = None,
    jobs: int | None = None,
    again: bool = False,
) -> None:
    course = Course(out)
    if not (course.exists() or (out / "grades.csv").is_file() or course.root.exists()):
        folders.require_empty(out)
    records = course.records()
    with TemporaryDirectory(ignore_cleanup_errors=True) as temporary:
        scratch = Path(temporary)
        students = find_students(submissions, scratch, out, known=records)
        assignment = _set_edition(course, settings, source, again)
        sheet.update(course)  # points typed there belong to the answers graded so far
        runner = Runner(timeout, scratch)
        _warn_of_namesakes(students, records)

        def job(student: Student) -> _Outcome:
            return _grade(student, records.get(student.id), assignment, runner, scratch, again)

        pool, ran = ThreadPoolExecutor(jobs or cores()), 0
        try:
            outcomes = as_completed([pool.submit(job, student) for student in students])
            bar = progress_bar(outcomes, total=len(students), desc="Grading", unit=" students")
            for future in bar:
                record = (outcome := future.result()).record
                ran += _save(course, outcome, records.get(record.id))
                if outcome.notebook or record != records.get(record.id):
                    bar.write(" ".join([f"{record.name}:", *_report(outcome), *record.problems]))
        except KeyboardInterrupt:
            print("Interrupted. The same command carries on from here.")
            raise
        finally:
            runner.stop()
            pool.shutdown(cancel_futures=True)

    records = course.records()
    graded = sum(bool(records[student.id].graded) for student in students)
    print(f"Graded {graded} of {len(students)}, {ran} of them just now.")
    export(out)
    if not graded:
        raise UserError("no submission could be graded.")


def _warn_of_namesakes(students: list[Student], records: dict[str, Record]) -> None:
    """A file with an earlier one's name, in another folder, could be a resubmission."""
    for student in (s for s in students if not s.system and s.id not in records):
        names = {Path(file).name for file in student.files}
        alike = [r for r in records.values() if Path(r.file).name in names]
        if len(alike) == 1:
            print(
                f"Warning: {student.name} is graded as a new student. If it is {alike[0].name} "
                f"again, grade it as {alike[0].file}, and leave the new row unmarked."
            )


def _set_edition(
    course: Course, settings: Path | None, source: Path | None, again: bool
) -> Edition:
    """The edition named, or else the one that this folder was last graded with."""
    before = course.about() if course.exists() else {}
    if before and not (settings or source):
        settings, source = (Path(path) if path else None for path in before["origin"])
    assignment = edition.load(settings, source)
    if before and list(before["points"]) != list(assignment.points):
        raise UserError(f"{course.out} holds marks for other questions. Name a new folder.")
    if before and before["edition"] != _digest(assignment) and not again:
        raise UserError(
            f"{course.out} was graded with another edition. Name that one with --from, or add "
            "--again to grade with this one; the marks that you typed are kept."
        )
    about = before | {"origin": [path and str(path.resolve()) for path in (settings, source)]}
    if again or not before:
        about |= {
            "edition": _digest(assignment),
            "title": assignment.title,
            "points": assignment.points,
            "guides": {name: _guide(assignment, name) for name in assignment.rubric},
        }
    course.set_edition(assignment.student, about)
    return assignment


def _digest(assignment: Edition) -> str:
    return digest(assignment.points, [cell.source for cell in assignment.student.cells])


def _guide(assignment: Edition, name: str) -> str:
    model = assignment.answers[name]
    if any(grade_id(c) == name and c.cell_type == "code" for c in assignment.student.cells):
        model = f"```python\n{model}\n```"
    return f"**Rubric for {name}**\n\n{assignment.rubric[name]}\n\n**Model answer**\n\n{model}"


def _grade(
    student: Student,
    old: Record | None,
    assignment: Edition,
    runner: Runner,
    scratch: Path,
    again: bool,
) -> _Outcome:
    """Never raises: whatever goes wrong with one student is written in their record."""
    old = old or Record(student.id, student.name, student.system, student.system_id)
    record = replace(old, files=list(dict.fromkeys([*old.files, *student.files])))
    folder = Path(mkdtemp(dir=scratch))
    try:
        attempts, faults = read_attempts(student, scratch)
        due = again or old.edition != _digest(assignment)
        fresh = [a for a in attempts if a.digest not in old.seen or due and a.digest == old.graded]
        best, others = _choose(fresh, assignment.student, faults, blank_will_do=not old.graded)
        notes = [f"{Path(name).name} was not graded: {why}" for name, why in faults.items()]
        if best:
            record.file, record.late = best.file, student.late
            record.graded, record.edition = best.digest, _digest(assignment)
            record.seen = sorted({*old.seen, *(attempt.digest for attempt in attempts)})
            notebook, record.problems = _run(best, assignment, runner, folder)
            record.answers = _answers(notebook)
            if not student.system:
                record.name = _author(best.notebook, assignment.student) or student.name
            if others:
                notes.append(f"Graded {Path(best.name).name}, and not {', '.join(others)}.")
            if old.graded not in ("", best.digest):
                notes.append("This replaces an earlier submission.")
            record.problems += notes
            points = scores(notebook) if record.answers else dict.fromkeys(assignment.points, 0.0)
            return _Outcome(record, notebook, folder, {**points})
        failure = " ".join(faults.values())
    except Exception as error:
        record, failure = replace(old, files=record.files), f"{type(error).__name__}: {error}"
        notes = [f"A later run failed: {failure}"]
    if old.graded:
        record.problems = list(dict.fromkeys([*old.problems, *notes]))
        return _Outcome(record)
    record.file, record.late = list(student.files)[-1], student.late
    record.problems = [f"Not graded: {failure}"]
    return _Outcome(record, deepcopy(assignment.student), folder)


def _choose(
    attempts: list[Attempt], released: NotebookNode, faults: dict[str, str], blank_will_do: bool
) -> tuple[Attempt | None, list[str]]:
    """The latest of those that answer most questions, and the names of others with answers."""
    questions = {grade_id(cell) for cell in released.cells if has_role(cell, "solution")}
    counted = {}
    for attempt in attempts:
        trial = deepcopy(attempt.notebook)
        try:
            restore(trial, released)
        except UserError as error:
            faults[attempt.name] = str(error)
            continue
        answered = len(questions & _answers(trial).keys())
        if answered or blank_will_do:
            counted[attempt.digest] = answered, attempt
        else:
            faults[attempt.name] = "no question is answered in it."
    ranked = sorted(counted.values(), key=lambda pair: pair[0])
    others = [Path(attempt.name).name for answered, attempt in ranked[:-1] if answered]
    return ranked[-1][1] if ranked else None, others


def _run(
    attempt: Attempt, assignment: Edition, runner: Runner, folder: Path
) -> tuple[NotebookNode, list[str]]:
    notebook = deepcopy(attempt.notebook)
    problems = restore(notebook, assignment.student)
    notebook.metadata = deepcopy(assignment.student.metadata)
    if not _answers(notebook):
        return notebook, ["No question is answered. Is it the right file?"]
    attempt.copy_files(folder)
    folders.write_files(folder, assignment.files)
    problems += runner.run(notebook, folder)
    data = attempt.folder / folders.DATA if attempt.folder else None
    flag = assignment.other_data(attempt.notebook, notebook, data)
    problems.append(flag or _other_optimum(attempt.notebook, assignment))
    if not any(scores(notebook).values()):
        problems.append("No check passed: the feedback page shows the errors.")
    return notebook, list(filter(None, problems))


def _other_optimum(submitted: NotebookNode, assignment: Edition) -> str:
    """Version 1.0's notebook holds no data, but the w* that it last printed gives it away."""
    outputs = str([cell.get("outputs") for cell in submitted.cells]).replace("\N{MINUS SIGN}", "-")
    if row := re.search(r"\{w\}\^\*\$" + r" \| (-?\d+\.\d{3})" * 4, outputs):
        w_star = find_optimum(assignment.x, assignment.y, assignment.s)
        if abs(w_star - [float(w) for w in row.groups()[:3]]).max() > 0.002:
            return "It seems to have been done with other data: the w* that it shows is not ours."
    return ""


def _answers(notebook: NotebookNode) -> dict[str, str]:
    """A digest of all that each answered question's mark rests on. For code, that is all code."""
    theirs = [cell for cell in notebook.cells if "answers" in cell.metadata]
    code = [cell.source for cell in theirs if cell.cell_type == "code"]
    found = {}
    for cell in notebook.cells:
        near = [(c.source, c.get("attachments")) for c in theirs if c.metadata.answers == cell.id]
        if near or (code and has_role(cell, "grade") and not has_role(cell, "solution")):
            points = cell.metadata.nbgrader.get("points")
            found[cell.id] = digest(near, points, code * (cell.cell_type == "code"))
    return found


def _author(notebook: NotebookNode, released: NotebookNode) -> str:
    match notebook.metadata.get("authors"):
        case [{"name": str(name)}, *_] as authors if authors != released.metadata.get("authors"):
            return name
    return ""


def _save(course: Course, outcome: _Outcome, old: Record | None) -> bool:
    record = outcome.record
    if outcome.notebook is None:
        course.save_record(record)
        return False
    was, now = old.answers if old else {}, record.answers
    changed = {name for name in was | now if was.get(name) != now.get(name)}
    course.save(record, outcome.notebook, outcome.folder, outcome.scores, changed)
    return bool(record.graded)


def _report(outcome: _Outcome) -> list[str]:
    if not (outcome.notebook and outcome.scores):
        return []
    checks = [c for c in outcome.notebook.cells if has_role(c, "grade") and has_role(c, "locked")]
    got = sum(outcome.scores[grade_id(cell)] or 0 for cell in checks)
    most = sum(cell.metadata.nbgrader.points for cell in checks)
    return [f"{got:g} of {most:g} automatic points."]
