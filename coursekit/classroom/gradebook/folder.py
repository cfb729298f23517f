"""A marks folder: the store, the notebooks as they ran, and the files that are made from them."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from coursekit._data.cells import number
from coursekit._files import write_whole
from coursekit.classroom import UserError
from coursekit.classroom.edition.stored import Release
from coursekit.classroom.gradebook import gate, newer, roster
from coursekit.classroom.gradebook.row import ADJUSTMENT, COMMENT, FLAG, Row
from coursekit.classroom.gradebook.store import Store
from coursekit.classroom.gradebook.tables import MOST_IN_A_CELL, UNWRITABLE
from coursekit.classroom.submissions.submission import Submission

UPLOADS = (
    "canvas.csv",
    "canvas-feedback.zip",
    "moodle.csv",
    "moodle-feedback.zip",
    "marks.csv",
    "README.txt",
)


class Changed(UserError):
    """What an editor showed is no longer so, and what was typed in it has not been saved."""


class MarksFolder:
    def __init__(self, out: Path) -> None:
        self.out, self.root = out, out.resolve() / "course"
        self.store = Store(self.root / "marks.sqlite", before_a_change=self.withdraw_uploads)
        self._stamp: str | None = None  # of the store, when recent_rows last read it

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Wait until no other command is at work here. The browser does not wait for this."""
        from filelock import FileLock, Timeout

        self.root.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self.root / ".lock")
        try:
            lock.acquire(timeout=0)
        except Timeout:
            print(f"Another command is writing to {self.out}. Waiting for it.", file=sys.stderr)
            lock.acquire()
        try:
            yield
        finally:
            lock.release()

    def withdraw_uploads(self) -> None:
        """The store does this before it commits any change, so no file outlives its marks."""
        for name in UPLOADS:
            (self.root.parent / "upload" / name).unlink(missing_ok=True)

    def second_stores(self) -> list[Path]:
        """Those beside ours, as a sync client leaves one when two people have changed it."""
        return sorted(set(self.root.glob("[!.]*.sqlite")) - {self.store.path})

    @cached_property
    def release(self) -> Release:
        return self._stored_release()

    def save_release(self, release: Release) -> None:
        """Its revisions begin with those that are stored."""
        with self.store.changing():
            for revision in release.revisions[len(self.store.revisions()) :]:
                self.store.add_revision(revision)
        self.release = release

    def roster(self) -> roster.Roster | None:
        match self.store.roster():
            case (name, content):
                return roster.parse(content, name)
        return None

    def save_roster(self, file: Path) -> None:
        roster.read_roster(file)  # or a bad one would replace a good one
        self.store.save_roster(file.name, file.read_bytes())

    def submissions(self) -> dict[str, Submission]:
        """By id, in the order of their names."""
        found = sorted(self.store.submissions(), key=lambda one: (one.name.casefold(), one.id))
        return {submission.id: submission for submission in found}

    def deliveries(self) -> set[str]:
        """The folders under received/ that have been dealt with, and need not be read again."""
        return set(self.store.note("deliveries", []))

    def save_deliveries(self, deliveries: set[str]) -> None:
        self.store.save_note("deliveries", sorted(deliveries))

    def run_folder(self, submission: Submission) -> Path:
        """The notebook as it ran, with the files that came beside it."""
        return self.root / "autograded" / submission.id / submission.result.folder

    def rows(self) -> dict[str, Row]:
        """The whole class as it stands at one moment, through the gate."""
        with self.store.reading():
            self.release = self._stored_release()
            rows = {key: Row(one, self.release.newest) for key, one in self.submissions().items()}
            for entry in self.store.entries():
                rows[entry.submission].take(entry)
            people, downloads = self.roster(), self.store.note(newer.NOTE, {})
        gate.review(list(rows.values()), people, downloads)
        return rows

    def recent_rows(self) -> dict[str, Row]:
        """The same dict as last time, unless the store has changed by other means than `enter`."""
        with self.store.reading():
            if (stamp := self.store.stamp()) != self._stamp:
                self._rows, self.recent_roster, self._stamp = self.rows(), self.roster(), stamp
        return self._rows

    def enter(self, submission: str, field: str, text: str, seen: str) -> Row:
        """Save what was typed in the browser, on a page that showed `row.seen(field)`."""
        text = text.replace("\r\n", "\n").strip()
        with self.store.changing():
            row = self.recent_rows().get(submission)
            if row is None or not _is_for_the_browser(field, row):
                raise UserError("there is no such submission or question. Reload the page.")
            if len(text) > MOST_IN_A_CELL or UNWRITABLE.search(text):
                raise UserError(f"it has a control character, or over {MOST_IN_A_CELL:,} letters.")
            if text and (field == ADJUSTMENT or field in row.marks) and number(text) is None:
                raise UserError("that is not a number.")
            if seen.partition("-")[0] != row.seen(field).partition("-")[0]:
                raise Changed("this work or its points have changed meanwhile. Reload the page.")
            if text == row.value(field) and row.is_current(field):
                return row
            if seen != row.seen(field):
                change = f"changed to {row.value(field):.60}" if row.value(field) else "cleared"
                raise Changed(f"it was {change} meanwhile. Reload the page.")
            self.store.add(entry := row.entry(field, text, "the browser"))
        if gate.review_alone(row, entry, self.recent_roster):
            self._stamp = self.store.own_stamp
        return self.recent_rows()[submission]

    def _stored_release(self) -> Release:
        if not (revisions := self.store.revisions()):
            raise UserError(f"nobody in {self.out} has been graded yet. Run coursekit grade again.")
        return Release(revisions)


def _is_for_the_browser(field: str, row: Row) -> bool:
    return field in (*row.decisive, *(COMMENT + name for name in row.comments), FLAG)


def write_if_new(path: Path, content: bytes) -> None:
    """Leave a file alone if it is right already. It may be open in another program."""
    if not (path.is_file() and path.read_bytes() == content):
        write_whole(path, content)
