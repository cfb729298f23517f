"""The folder upload/. Whoever is not ready is left out, so no mark is blanked."""

from coursekit._files import write_whole
from coursekit.classroom.export import canvas, moodle
from coursekit.classroom.export.common import Marked, Refusal, zipped
from coursekit.classroom.gradebook.folder import MarksFolder
from coursekit.classroom.gradebook.roster import Roster
from coursekit.classroom.gradebook.row import Row, shown
from coursekit.classroom.gradebook.tables import as_text, to_csv
from coursekit.classroom.submissions.names import CANVAS, MOODLE

_SYSTEMS = {CANVAS: canvas, MOODLE: moodle}
_NO_ROSTER = (
    "The totals are in grades.csv. For a file to upload, give Canvas's gradebook, Moodle's grading "
    "worksheet or a list of names as --roster."
)
_SEND_BY_HAND = (
    "These get their mark from the upload, but not their feedback. Send each their page:"
)


def write(
    folder: MarksFolder, rows: list[Row], roster: Roster | None
) -> tuple[list[str], list[str]]:
    """Returns the files written, and what is not in them and why."""
    marked = {person: row for row in rows if row.ready for person in row.owners}
    files: dict[str, bytes] = {}
    if roster and roster.system:
        try:
            files, notes = _for_its_system(roster, folder, marked)
        except Refusal as refusal:
            notes = [_no_file(roster.system, str(refusal))]
    else:
        sources = sorted({row.submission.system for row in rows} & _SYSTEMS.keys())
        notes = [_no_file(system, _SYSTEMS[system].WHY_A_ROSTER) for system in sources]
        if roster and marked:
            files["marks.csv"] = _list(roster, marked)
        elif not (roster or sources):
            notes = [_NO_ROSTER]
    if notes:
        files["README.txt"] = "\n\n".join(notes).encode()
    for name, content in files.items():
        write_whole(folder.out / "upload" / name, content)
    return [f"upload/{name}" for name in files], notes


def _for_its_system(
    roster: Roster, folder: MarksFolder, marked: Marked
) -> tuple[dict[str, bytes], list[str]]:
    system = roster.system
    upload = _SYSTEMS[system].upload(folder, marked, roster)  # it may refuse before anyone is ready
    files = {f"{system}.csv": to_csv(upload.marks).encode()} if marked else {}
    if upload.feedback:
        files[f"{system}-feedback.zip"] = zipped(upload.feedback)
    missed = [person for person in marked if person not in upload.reached]
    pages = [f"  {person.name}: {marked[person].feedback_page}" for person in missed]
    return files, ["\n".join([_SEND_BY_HAND, *pages])] if missed else []


def _no_file(system: str, why: str) -> str:
    return f"There is no file for {system.title()}, since {why}"


def _list(roster: Roster, marked: Marked) -> bytes:
    lines = [["Name", "total", "out_of", "feedback"]]
    for person in roster.lines:
        cells = ["", "", ""]
        if row := marked.get(person):
            cells = [shown(row.total), shown(row.out_of()), row.feedback_page]
        lines.append([as_text(person.name), *cells])
    return to_csv(lines).encode("utf-8-sig")
