"""The marks and the feedback, as Canvas takes them.

This follows its gradebook_importer.rb, and generate_comments_from_files in its assignment.rb.
"""

import re

from coursekit.classroom import file_stem
from coursekit.classroom.export.common import Marked, Refusal, Upload, require_maximum, zipped
from coursekit.classroom.export.feedback import notebook_of
from coursekit.classroom.gradebook.folder import MarksFolder
from coursekit.classroom.gradebook.roster import Person, Roster
from coursekit.classroom.gradebook.row import Row, shown
from coursekit.classroom.gradebook.tables import as_text
from coursekit.classroom.submissions.names import CANVAS

_HEADER = ["Student", "ID", "SIS User ID", "SIS Login ID", "Section"]
_AGAIN = "export the gradebook again, and give that as --roster"
WHY_A_ROSTER = (
    "only its gradebook says what the assignment is out of, and who is excused. Export that "
    "(Grades, Export), and give it as --roster."
)


def upload(folder: MarksFolder, marked: Marked, gradebook: Roster) -> Upload:
    """Canvas finds each student by ID. No other assignment is touched."""
    title, out_of = folder.release.newest.title, sum(folder.release.newest.points.values())
    heading = _heading(gradebook, title, out_of)
    made = Upload(
        [[*_HEADER, as_text(heading)], ["Points Possible", "", "", "", "", shown(out_of)]]
    )
    for person, row in marked.items():
        made.marks.append([as_text(person.name), person.id, "", "", "", shown(row.total)])
        if files := _feedback(folder, person, row):
            made.feedback |= files
            made.reached.add(person)
    return made


def _heading(gradebook: Roster, title: str, out_of: float) -> str:
    """Of the assignment's column. Canvas reads only the number that it ends with."""
    columns = gradebook.columns_for(title)
    if len(columns) != 1:
        raise Refusal(
            f"the roster has {len(columns) or 'no'} assignments called `{title}`. Give that name "
            f"to the right one alone in Canvas, {_AGAIN}. Or retype its heading in the roster, "
            "and keep the number in brackets."
        )
    there = gradebook.points_possible[columns[0]] if gradebook.points_possible else ""
    require_maximum(there, out_of, f"In Canvas, set its Points to {out_of:g}, {_AGAIN}.")
    return gradebook.header[columns[0]]


def _feedback(folder: MarksFolder, person: Person, row: Row) -> dict[str, bytes]:
    """For Re-Upload Submissions, which takes the first two numbers in a name for user and upload.

    It shows the file under the student's own file's name, so the kind of file must be the same.
    """
    submission = row.submission
    is_sender = (submission.system, submission.system_id) == (CANVAS, person.id)
    is_quiz = re.search(rf"{person.id}_question_\d+_{submission.upload}_", submission.file)
    is_latest = submission.deliveries[-1:] == [submission.delivery]  # Canvas ignores the earlier
    if is_quiz or not (is_sender and is_latest and submission.is_graded and submission.upload):
        return {}
    name = re.sub(r"[\d_]", "", file_stem(submission.name)) or "student"
    stem = f"{name}_{person.id}_{submission.upload}_feedback"
    notebook = notebook_of(folder, row).read_bytes()
    if submission.file.lower().endswith(".zip"):
        page = (folder.out / row.feedback_page).read_bytes()
        return {f"{stem}.zip": zipped({"feedback.ipynb": notebook, "feedback.html": page})}
    return {f"{stem}.ipynb": notebook}
