"""The first step of `coursekit grade`: what is to be done. Finding that out writes nothing."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from coursekit.classroom import UserError
from coursekit.classroom.edition import choice
from coursekit.classroom.edition.stored import Release
from coursekit.classroom.gradebook.folder import MarksFolder
from coursekit.classroom.gradebook.roster import read_roster
from coursekit.classroom.migrate import solutions_folder
from coursekit.classroom.submissions import names
from coursekit.classroom.submissions.download import Delivery, find_deliveries
from coursekit.classroom.submissions.submission import Submission, submissions_of

if TYPE_CHECKING:
    from coursekit.classroom.submissions.attempts import Attempt
    from coursekit.classroom.submissions.intake import Contents

_SAME_DATE = 120  # seconds


@dataclass(frozen=True)
class Request:
    """The command's arguments, which cli.py explains."""

    submissions: Path
    out: Path
    source: Path | None
    settings: Path | None
    roster: Path | None
    again: bool
    timeout: int
    memory: int
    disk: int
    jobs: int | None
    unconfined: bool


@dataclass(frozen=True)
class Plan:
    release: Release
    has_new_revisions: bool
    deliveries: list[Delivery]  # all that the download holds
    new: list["Contents"]  # those of them that are new, read
    reruns: list[str]  # the submissions that must be run again, by id

    @property
    def runs_code(self) -> bool:
        return bool(self.new or self.reruns)


def make_plan(request: Request, folder: MarksFolder, scratch: Path) -> Plan:
    submissions = folder.submissions()
    canvas_ids = _canvas_ids(request, folder, submissions)
    deliveries = find_deliveries(request.submissions, scratch, folder.out, submissions, canvas_ids)
    if request.submissions.is_dir():
        _require_true_dates(deliveries, folder, submissions)
    kept = folder.release if folder.store.exists() else None
    release = kept
    if release is None or request.source or request.settings:
        offered = solutions_folder.release_in(request.source or Path.cwd())
        release = choice.choose(kept, offered, request.source, request.settings, request.again)

    done, new, named = folder.deliveries(), [], set()
    for delivery in deliveries:
        own = submissions_of(delivery, submissions)
        named |= {submission.id for submission in own}
        # Moodle gives the same name to a notebook that is handed in again after another.
        is_back = any(one.delivery != delivery.folder for one in own)
        if delivery.folder not in done or (is_back and delivery.system == names.MOODLE):
            from coursekit.classroom.submissions import intake

            new.append(intake.read(delivery, release, scratch, _count_answers))
    _require_the_right_release(new, len(deliveries), is_first=not submissions)

    has_new_revisions = kept is None or kept.revisions != release.revisions
    outdated = {n for n in range(len(release.revisions)) if release.has_new_code(n)}
    has_news = has_new_revisions or bool(new)
    reruns = []
    for key, submission in submissions.items():
        is_asked = request.again and (key in named or submission.result.missing_packages)
        # One whose files were not kept has its chance only when something new comes.
        is_due = submission.result.revision in outdated and (submission.delivery or has_news)
        if submission.is_graded and (is_asked or is_due):
            reruns.append(key)
    return Plan(release, has_new_revisions, deliveries, new, reruns)


def _count_answers(attempt: "Attempt", release: Release) -> int:
    from coursekit.classroom.autograde.evidence import count_answers
    from coursekit.classroom.migrate import v1_edition

    v1_edition.convert(attempt, release)
    return count_answers(attempt, release)


def _canvas_ids(
    request: Request, folder: MarksFolder, submissions: dict[str, Submission]
) -> set[str]:
    """They tell how to read a file's name that could be read in two ways."""
    roster = read_roster(request.roster) if request.roster else folder.roster()
    people = [(person.system, person.id) for person in (roster.lines if roster else [])]
    people += [(submission.system, submission.system_id) for submission in submissions.values()]
    return {number for system, number in people if system == names.CANVAS}


def _require_true_dates(
    deliveries: list[Delivery], folder: MarksFolder, submissions: dict[str, Submission]
) -> None:
    """Only the files' dates tell Moodle's attempts apart, and unzipping may set them all to now."""
    done, delays = folder.deliveries(), []
    for delivery in deliveries:
        if delivery.system == names.MOODLE and delivery.folder in done:
            date = min(int(origin.order) for origin in delivery.origins.values())
            own = submissions_of(delivery, submissions)
            delays += [date - int(submission.upload) for submission in own if submission.upload]
    if delays and min(delays) > _SAME_DATE:
        raise UserError(
            "files that were graded before are now dated later, as after unzipping or copying, so "
            "old work could pass for new. Nothing was written. Name Moodle's zip, as it came."
        )


def _require_the_right_release(new: list["Contents"], everyone: int, is_first: bool) -> None:
    """One odd notebook in a class is only flagged, even if it comes late and alone."""
    foreign = sum(contents.foreign for contents in new)
    readable = everyone - sum(not (contents.attempts or contents.foreign) for contents in new)
    if foreign > readable / 2 and (is_first or foreign > 1):
        raise UserError(
            f"{foreign} of these {readable} students handed in another edition or assignment than "
            "this would grade them against, so nothing was written. Is it the right download? If "
            "so, name the solutions folder of their release, or its latest revision, with --from."
        )
