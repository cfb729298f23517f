"""Which submission each newly received notebook is for, and which submissions need a run.

A learning system says who someone is, so a student's later notebook replaces the earlier. Anywhere
else a name only suggests it, so each different notebook is a submission until a person decides.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

from coursekit.classroom import UserError, digest, listed
from coursekit.classroom.edition.stored import Release
from coursekit.classroom.submissions import names, received
from coursekit.classroom.submissions.attempts import Attempt, read_attempts
from coursekit.classroom.submissions.download import Delivery
from coursekit.classroom.submissions.job import Job, graded_attempt
from coursekit.classroom.submissions.submission import Submission, submissions_of


@dataclass
class Contents:
    """What a delivery holds."""

    delivery: Delivery
    attempts: list[Attempt] = field(default_factory=list)  # those of this assignment, oldest first
    answered: dict[str, int] = field(default_factory=dict)  # questions, by each attempt's digest
    faults: dict[str, str] = field(default_factory=dict)  # why a file gives no attempt
    foreign: bool = False  # all of its notebooks are of another release, or another assignment

    def copies_of(self, submission: Submission) -> list[Attempt]:
        """Of the notebook that it was graded on."""
        return [one for one in self.attempts if one.digest == submission.notebook_digest]


def read(
    delivery: Delivery,
    release: Release,
    scratch: Path,
    count_answers: Callable[[Attempt, Release], int],
) -> Contents:
    """Never raises: what is wrong with a file is one of the faults."""
    contents = Contents(delivery)
    attempts, contents.faults = read_attempts(delivery, scratch)
    ours = []
    for attempt in attempts:
        try:
            answered = count_answers(attempt, release)
            ours.append(release.gave(attempt.notebook))
        except Exception as error:
            known = isinstance(error, UserError)
            contents.faults[attempt.name] = str(error) if known else f"it is damaged ({error!r})."
            continue
        contents.attempts.append(attempt)
        contents.answered[attempt.digest] = answered
    contents.foreign = bool(attempts) and not any(ours)
    return contents


def jobs_for(
    contents: Contents, everyone: dict[str, Submission], out: Path, scratch: Path
) -> list[Job]:
    """For a delivery that has been kept in `out`. New submissions are added to `everyone`."""
    delivery, jobs = contents.delivery, []
    own = submissions_of(delivery, everyone)
    for submission in own:
        copies = contents.copies_of(submission)
        if copies and _has_new_outputs(copies, submission):
            jobs.append(_job(submission, contents, copies[-1]))
        elif copies:
            jobs.append(Job(replace(submission, delivery=submission.delivery or delivery.folder)))
    if delivery.system:
        submission = own[0] if own else _new_submission(delivery, everyone)
        jobs = _for_a_known_person(contents, submission, jobs)
    else:
        jobs += _for_whoever(contents, own, everyone, out)

    faults = [f"{Path(name).name} was not graded: {why}" for name, why in contents.faults.items()]
    for job in jobs:
        job.notes += faults
        _add_files(job, contents, out, scratch)
    return jobs


def _add_files(job: Job, contents: Contents, out: Path, scratch: Path) -> None:
    """A new file has the notebook run again, which may read or show it."""
    submission, delivery = job.submission, contents.delivery
    submission.files = list(dict.fromkeys([*submission.files, *delivery.files]))
    submission.deliveries = list(dict.fromkeys([*submission.deliveries, delivery.folder]))
    copies = contents.copies_of(submission)
    attempt = job.attempt or (copies[-1] if copies else graded_attempt(submission, out, scratch))
    job.gather_files(attempt, out, scratch)
    if job.attempt or not submission.is_graded or not job.has_new_files():
        return
    if attempt:
        job.attempt, job.late = attempt, submission.late or delivery.late
        job.delivery = delivery.folder if copies else ""
    else:
        job.notes.append(f"Sent after the notebook: {listed(sorted(job.files))}.")


def _for_a_known_person(
    contents: Contents, submission: Submission, pending: list[Job]
) -> list[Job]:
    """Of what is new, the latest of the notebooks that answer most questions."""
    fresh = _new_to(submission, contents)
    if submission.is_graded:
        for attempt in [attempt for attempt in fresh if not contents.answered[attempt.digest]]:
            contents.faults[attempt.name] = "no question is answered in it."
            fresh.remove(attempt)
    ranked = sorted(_distinct(fresh), key=lambda attempt: contents.answered[attempt.digest])
    if ranked:
        job = _job(submission, contents, ranked[-1])
        if others := [Path(a.name).name for a in ranked[:-1] if contents.answered[a.digest]]:
            job.notes.append(f"Graded {Path(ranked[-1].name).name}, and not {', '.join(others)}.")
        if submission.is_graded:
            job.notes.append("This replaces an earlier submission.")
    elif submission.is_graded:
        job = pending[0] if pending else Job(replace(submission))
    else:
        job = _job(submission, contents, None)
    job.seen = list(contents.answered)
    return [job]


def _new_to(submission: Submission, contents: Contents) -> list[Attempt]:
    """What has not been seen, or is handed in anew in place of the graded notebook."""
    if not submission.is_graded:
        return list(contents.attempts)
    fresh = []
    for attempt in contents.attempts:
        is_unseen = attempt.digest not in {*submission.notebooks_seen, submission.notebook_digest}
        order, graded = names.age(attempt.order), names.age(submission.upload or attempt.order)
        if attempt.order and order < graded:
            # A file's date is less sure than an upload's number.
            if is_unseen and submission.system == names.MOODLE:
                contents.faults[attempt.name] = "it is dated before the one that was."
        elif is_unseen or (order > graded and submission.notebook_digest not in contents.answered):
            fresh.append(attempt)
    return fresh


def _has_new_outputs(copies: list[Attempt], submission: Submission) -> bool:
    """The same notebook, sent again with the outputs that it lacked."""
    is_other = all(copy.saved != submission.outputs_digest for copy in copies)
    return bool(submission.delivery and copies[-1].saved) and is_other


def _for_whoever(
    contents: Contents, own: list[Submission], everyone: dict[str, Submission], out: Path
) -> list[Job]:
    """A submission for each new notebook that has answers, or else one for what there is.

    One with no notebook is taken over only if all its files have come again.
    """
    seen = {key for one in own if one.is_graded for key in one.notebooks_seen}
    fresh = _distinct([attempt for attempt in contents.attempts if attempt.digest not in seen])
    chosen: list[Attempt | None] = [a for a in fresh if contents.answered[a.digest]]
    if not chosen and seen & contents.answered.keys():
        return []
    bare = [one for one in own if not one.is_graded]
    unfinished = [one for one in bare if received.has_come_again(one, contents.delivery, out)]
    jobs = []
    for attempt in chosen or fresh[-1:] or [None]:
        submission = (
            unfinished.pop() if unfinished else _new_submission(contents.delivery, everyone)
        )
        jobs.append(job := _job(submission, contents, attempt))
        job.seen = [attempt.digest] if attempt else []
    return jobs


def _distinct(attempts: list[Attempt]) -> list[Attempt]:
    """The latest copy of each notebook, oldest first."""
    latest = {attempt.digest: attempt for attempt in attempts}
    return [attempt for attempt in attempts if latest[attempt.digest] is attempt]


def _new_submission(delivery: Delivery, everyone: dict[str, Submission]) -> Submission:
    key = delivery.id
    while key.casefold() in map(str.casefold, everyone):  # it names files, so case is not enough
        key = f"{delivery.id}-{digest(key, delivery.folder)[:4]}"
    everyone[key] = Submission(key, delivery.name, delivery.system, delivery.system_id, delivery.id)
    return everyone[key]


def _job(submission: Submission, contents: Contents, attempt: Attempt | None) -> Job:
    delivery = contents.delivery
    return Job(replace(submission), attempt, delivery=delivery.folder, late=delivery.late)
