"""`coursekit export`: the totals, and all that is made from them."""

from collections import Counter
from pathlib import Path

from coursekit.classroom import listed
from coursekit.classroom.commands.opening import open_marks
from coursekit.classroom.export import feedback, overview, uploads
from coursekit.classroom.gradebook import gate, sheet
from coursekit.classroom.gradebook.folder import MarksFolder
from coursekit.classroom.gradebook.row import ADJUSTMENT, Row


def export(out: Path, roster: Path | None = None) -> None:
    with open_marks(out) as folder:
        if roster:
            folder.save_roster(roster)
        write_all(folder)


def write_all(folder: MarksFolder) -> None:
    """For a caller who holds the lock. It starts over if anything is typed meanwhile."""
    while True:
        folder.withdraw_uploads()  # so that a failure below leaves no outdated mark ready to go
        everyone = sheet.update(folder)
        rows, roster = [row for row in everyone.values() if not row.set_aside], folder.roster()
        absent = [str(person) for person in gate.absent(rows, roster)] if roster else []
        feedback.write_pages(folder, rows)
        overview.write(folder, rows, absent)
        with folder.store.changing():  # the browser waits, and its save then withdraws the files
            if folder.rows() != everyone or not sheet.is_as_written(folder):
                continue
            files, advice = uploads.write(folder, rows, roster)
            if sheet.is_as_written(folder):
                break

    _say_who_is_held_back(rows)
    if absent:
        print(f"Nothing has been matched to: {listed(absent, 30)}.")
    _say_what_is_missing(rows)
    ready = sum(row.ready for row in rows)
    names = ", ".join([sheet.FILE, overview.PAGE, "feedback", *files])
    print(f"{ready} of {len(rows)} are ready to upload. In {folder.out}: {names}.")
    if any(row.marked() is None or row.clash(ADJUSTMENT) for row in rows):
        print(f'To mark the rest, run: coursekit mark "{folder.out}"')
    for line in advice:
        print(line)


def _say_who_is_held_back(rows: list[Row]) -> None:
    """What a run left in doubt is common, and is only listed. Anything else is spelt out."""
    to_look_at = []
    for row in rows:
        name = row.submission.name
        undecided = {q: m for q, m in row.marks.items() if m.checked is None and not m.typed}
        waiting = [question for question, mark in undecided.items() if mark.why_waiting]
        if waiting:
            to_look_at.append(f"{name} ({', '.join(waiting)})")
        if len(row.held_back) > len(waiting):
            print(f"{name} is held back: {'. '.join(row.held_back)}.")
    if to_look_at:
        print(f"Blank or in doubt, for the reasons in grades.csv: {listed(to_look_at)}.")


def _say_what_is_missing(rows: list[Row]) -> None:
    results = [row.submission.result for row in rows if row.marked() is None]
    if missing := Counter(name for result in results for name in result.missing_packages):
        packages = ", ".join(f"{name} ({students})" for name, students in missing.most_common())
        print(
            f"Packages that students used and that are not here: {packages}. "
            "Install those that you know and trust, and run grade with --again."
        )
