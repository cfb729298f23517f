"""One attempt: set into the revision that it was done on, run, and judged."""

import shutil
from copy import deepcopy
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import mkdtemp
from urllib.parse import unquote
from uuid import uuid4

import nbformat
import numpy as np
from nbformat import NotebookNode

from coursekit import read_points
from coursekit.classroom import folders, layout
from coursekit.classroom.autograde import confine, evidence, given
from coursekit.classroom.autograde.restore import restore
from coursekit.classroom.autograde.runner import Runner
from coursekit.classroom.edition import setup_cell
from coursekit.classroom.edition.stored import Release, Revision
from coursekit.classroom.submissions.attempts import Attempt
from coursekit.classroom.submissions.download import files_under
from coursekit.classroom.submissions.job import Job
from coursekit.classroom.submissions.submission import Outcome, Result, Submission

_MOST_DRAWN = 5_000_000  # bytes of pictures that a run saves and an answer then shows
_NO_NOTEBOOK = "No notebook came, so nothing was run."


@dataclass
class Run:
    submission: Submission
    notebook: NotebookNode | None = None  # None if the gradebook stays as it is
    files: dict[str, bytes] = field(default_factory=dict)  # what is shown with it
    unread: bool = False  # something new came that could not be graded
    unfinished: str = ""  # a delivery that failed through no fault of its own, to be tried again


def assess(job: Job, release: Release, runner: Runner, scratch: Path) -> Run:
    """Never raises: whatever goes wrong with one student is written in their submission."""
    submission, failure = replace(job.submission), ""
    if job.attempt and job.attempt.digest != submission.notebook_digest:
        notes = job.notes
    else:
        notes = list(dict.fromkeys([*submission.file_problems, *job.notes]))
    files = {name: path.read_bytes() for name, path in job.files.items()}
    if job.attempt:
        home = Path(mkdtemp(dir=scratch))
        try:
            taken = replace(job.taken(), file_problems=notes)
            return _assess(taken, job.attempt, files, release, runner, home / "work")
        except Exception as error:
            failure = f"The run of {Path(job.attempt.name).name} failed: {error!r:.200}"
        finally:
            shutil.rmtree(home, ignore_errors=True)

    unfinished = job.delivery if failure else ""
    if not submission.is_graded:
        problem = f"Not graded. {failure}".strip() if failure or job.notes else _NO_NOTEBOOK
        newest = len(release.revisions) - 1
        result = Result(uuid4().hex, newest, problems=[problem], beside=sorted(files))
        submission = replace(job.taken(), file_problems=job.notes, result=result)
        blank = nbformat.from_dict(release.newest.notebook)
        return Run(submission, blank, files, unfinished=unfinished)
    if failure:
        problems = list(dict.fromkeys([*submission.result.problems, failure]))
        submission.result = replace(submission.result, problems=problems)
    else:
        submission.file_problems = notes
    unread = bool(job.delivery or job.notes) and submission.problems != job.submission.problems
    return Run(submission, unread=unread, unfinished=unfinished)


def _assess(
    submission: Submission,
    attempt: Attempt,
    files: dict[str, bytes],
    release: Release,
    runner: Runner,
    folder: Path,
) -> Run:
    number = release.meant_for(setup_cell.constants_of(attempt.notebook))
    revision = release.revisions[number]
    released, notebook = nbformat.from_dict(revision.notebook), deepcopy(attempt.notebook)
    problems = restore(notebook, released, attempt.editions(release))
    notebook.metadata = released.metadata
    if not release.gave(attempt.notebook):
        problems.append("It comes from another release of the assignment, or an unknown revision.")

    modules = given.modules(attempt, files.get(given.HELPERS))
    files = {name: content for name, content in files.items() if name not in modules}
    beside = sorted(files)
    if evidence.answers(notebook):
        folders.write_files(folder.parent / confine.GIVEN, modules)
        folders.write_files(folder, files | revision.files)
        problems += runner.run(notebook, folder)
        problems += evidence.problems(notebook)
        if _on_other_data(attempt, notebook, revision, Path(mkdtemp(dir=folder.parent))):
            problems.append(
                "It seems to have been done with other data, test points or s than were set."
            )
        outcomes, why_waiting = evidence.judge(notebook)
        if Outcome.PASSED not in outcomes.values():
            problems.append("No check passed: the feedback page shows the errors.")
        files = _drawn(notebook, folder) | files
    else:
        problems.append("No question is answered. Is it the right file?")
        outcomes, why_waiting = dict.fromkeys(revision.points, Outcome.FAILED), {}

    submission.notebook_digest = attempt.digest
    submission.result = Result(
        folder=uuid4().hex,
        revision=number,
        outcomes=outcomes,
        why_waiting=why_waiting,
        mistakes=evidence.mistakes(notebook, outcomes),
        missing_packages=evidence.missing_packages(notebook),
        problems=problems,
        beside=beside,
        word_digests=evidence.written(notebook),
    )
    if not submission.system:
        submission.name = _author(attempt.notebook, released) or submission.name
    return Run(submission, notebook, files)


def _on_other_data(attempt: Attempt, ran: NotebookNode, revision: Revision, home: Path) -> bool:
    """By the notebook's own constants, what the checks found, or the data file that came."""
    constants = setup_cell.constants_of(attempt.notebook)
    if not revision.sets(constants) or evidence.changed_energy(ran):
        return True
    if "training_data" in constants or not attempt.data:
        return False
    (ours := home / "set.csv").write_bytes(revision.files[layout.DATA])
    try:
        return not all(map(np.array_equal, read_points(attempt.data), read_points(ours)))
    except ValueError:  # only a notebook's own arguments can read it
        return attempt.data.read_bytes() != ours.read_bytes()


def _drawn(notebook: NotebookNode, folder: Path) -> dict[str, bytes]:
    """Nothing that a run writes is kept, but for a picture that the student's text shows."""
    prose = unquote(" ".join(c.source for c in notebook.cells if c.cell_type == "markdown"))
    drawn, room = {}, _MOST_DRAWN
    for name, path in files_under(folder).items():
        is_own = path.resolve() == folder.parent.resolve() / folder.name / name  # and no link
        if is_own and name.lower().endswith(layout.PICTURES) and name in prose:
            room -= path.stat().st_size
            if room >= 0:
                drawn[name] = path.read_bytes()
    return drawn


def _author(notebook: NotebookNode, released: NotebookNode) -> str:
    match notebook.metadata.get("authors"):
        case [{"name": str(name)}, *_] as authors if authors != released.metadata.get("authors"):
            return name
    return ""
