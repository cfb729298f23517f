"""The marks and the feedback, as Moodle takes them.

This follows its mod/assign/feedback/offline and mod/assign/feedback/file/importziplib.php.
"""

import re

from coursekit.classroom.export.common import Marked, Upload, require_maximum
from coursekit.classroom.gradebook.folder import MarksFolder
from coursekit.classroom.gradebook.roster import Person, Roster
from coursekit.classroom.gradebook.row import Row, shown
from coursekit.classroom.gradebook.tables import as_text
from coursekit.classroom.submissions.names import MOODLE, participant

# Moodle skips a row if the grade was touched after this date, which it reads in the server's zone.
_NEVER_STALE = "2099-01-01"
_WORKSHEET = "download the grading worksheet, and give that as --roster"
WHY_A_ROSTER = (
    "in a download, a group's number looks just like a participant's. Turn on the "
    f"assignment's feedback type Offline grading worksheet, {_WORKSHEET}."
)


def upload(folder: MarksFolder, marked: Marked, worksheet: Roster) -> Upload:
    """An offline grading worksheet. With no column of comments, it leaves Moodle's alone."""
    out_of = sum(folder.release.newest.points.values())
    there = worksheet.cell(next(iter(worksheet.lines)), "maximum grade")
    require_maximum(there, out_of, f"In Moodle, set its Maximum grade to {out_of:g}, {_WORKSHEET}.")

    made = Upload([["Identifier", "Full name", "Grade", "Last modified (grade)"]])
    for person, row in marked.items():
        called = as_text(person.name.replace("\\", " "))  # which Moodle would take for an escape
        made.marks.append([participant(person.id), called, shown(row.total), _NEVER_STALE])
        name, number, readers = _folder_of(person, row, worksheet)
        if person in readers and set(readers) <= set(row.owners):
            name = re.sub(r"[_/\\]", " ", name)
            place = f"{name}_{number}_assignsubmission_file_/feedback.html"
            made.feedback[place] = (folder.out / row.feedback_page).read_bytes()
            made.reached.add(person)
    return made


def _folder_of(person: Person, row: Row, worksheet: Roster) -> tuple[str, str, list[Person]]:
    """The name and the number that this person's feedback must bear, and all who then get it.

    For a group assignment they are the group's, which only the download tells.
    """
    if worksheet.column("group") is None:
        return person.name, person.id, [person]
    name, number = row.submission.name, row.submission.system_id
    return name, number, worksheet.behind(name, number) if row.submission.system == MOODLE else []
