"""Entering a run or a revision. No typed mark is touched: it waits if its work has changed."""

import hashlib
from collections.abc import Mapping
from dataclasses import replace

import nbformat
from nbformat import NotebookNode

from coursekit.classroom import digest, folders, layout
from coursekit.classroom.autograde import evidence
from coursekit.classroom.autograde.assess import Run
from coursekit.classroom.edition.stored import Release
from coursekit.classroom.gradebook.folder import MarksFolder
from coursekit.classroom.submissions.submission import Submission


def enter_release(folder: MarksFolder, release: Release) -> list[str]:
    """Take a first release or later revisions, for everyone. Returns what became of the marks."""
    points = release.newest.points
    was = folder.release.newest.points if folder.store.exists() else points
    folder.save_release(release)
    said, rows = [], folder.rows().values()
    for name in [name for name in points if points[name] != was[name]]:
        waiting = sum(bool(row.value(name)) and not row.is_current(name) for row in rows)
        said.append(
            f"{name} is now out of {points[name]:g}, not {was[name]:g}, for everyone. "
            f"Marks typed for it that are kept, and wait to be confirmed or changed: {waiting}."
        )
    return said


def enter_run(folder: MarksFolder, run: Run) -> None:
    """The run's files have a folder of their own, so the row changes over at one stroke."""
    submission = run.submission
    if run.notebook is not None:
        submission = with_digests(submission, run.notebook, run.files)
        notebook = {layout.EDITION: nbformat.v4.writes(run.notebook).encode()}
        folders.write_files(folder.run_folder(submission), run.files | notebook)
    elif run.unread:  # the marks may be for work that the student meant to replace
        submission = replace(submission, unreadable_arrivals=submission.unreadable_arrivals + 1)
    folder.store.save_submission(submission)


def with_digests(
    submission: Submission, ran: NotebookNode, files: Mapping[str, bytes]
) -> Submission:
    """What its marks will be typed for: each answer, and the files, which may bear on any."""
    result = submission.result
    beside = sorted(hashlib.sha256(files[name]).digest() for name in result.beside if name in files)
    result = replace(result, answer_digests=evidence.answers(ran), beside_digest=digest(beside))
    return replace(submission, result=result)
