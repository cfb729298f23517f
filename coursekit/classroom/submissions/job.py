"""What is to be done for one submission: the notebook to run, and the files that go with it."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from coursekit.classroom import digest
from coursekit.classroom.submissions import received
from coursekit.classroom.submissions.attempts import Attempt, read_attempts
from coursekit.classroom.submissions.beside import files_beside
from coursekit.classroom.submissions.download import fingerprint
from coursekit.classroom.submissions.submission import Submission


@dataclass
class Job:
    submission: Submission
    attempt: Attempt | None = None  # None if there is nothing to run
    files: dict[str, Path] = field(default_factory=dict)  # all else that the student ever sent
    notes: list[str] = field(default_factory=list)
    delivery: str = ""  # this and the next two replace the submission's, once the run has been made
    late: bool | None = None
    seen: list[str] = field(default_factory=list)

    def gather_files(self, attempt: Attempt | None, out: Path, scratch: Path) -> None:
        """From all the submission's deliveries, under the names that this notebook would use."""
        sent = [received.reopen(self.submission, one, out) for one in self.submission.deliveries]
        self.files = files_beside(attempt.around if attempt else {}, sent, scratch)

    def has_new_files(self) -> bool:
        if not self.submission.other_files_digest:  # there were none, or format 3 knew only names
            return not self.files.keys() <= set(self.submission.result.beside)
        return self._sent() != self.submission.other_files_digest

    def taken(self) -> Submission:
        """The submission once this job's notebook and files are the ones that count."""
        submission, attempt = self.submission, self.attempt
        return replace(
            submission,
            file=attempt.file if attempt else submission.files[-1],
            upload=attempt.order if attempt and self.delivery else submission.upload,
            outputs_digest=attempt.saved if attempt else "",
            delivery=self.delivery or submission.delivery,
            other_files_digest=self._sent(),
            late=submission.late if self.late is None else self.late,
            notebooks_seen=sorted({*submission.notebooks_seen, *self.seen}),
        )

    def _sent(self) -> str:
        return digest(sorted(set(map(fingerprint, self.files.values())))) if self.files else ""


def graded_attempt(submission: Submission, out: Path, scratch: Path) -> Attempt | None:
    """From the files that were kept. None if they were not, as by version 2."""
    if not (submission.notebook_digest and submission.delivery):
        return None
    kept, _ = read_attempts(received.reopen(submission, submission.delivery, out), scratch)
    return next((one for one in reversed(kept) if one.digest == submission.notebook_digest), None)
