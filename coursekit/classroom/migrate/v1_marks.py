"""Version 1's grades.csv, which was all its gradebook. A line is entered when its file comes."""

from coursekit.classroom import listed
from coursekit.classroom.gradebook import columns, sheet, tables
from coursekit.classroom.gradebook.columns import Cells
from coursekit.classroom.gradebook.folder import MarksFolder
from coursekit.classroom.gradebook.row import Row
from coursekit.classroom.migrate.v4_marks import EARLIER, KEPT, Typed

_WAITING = "lines of version 1"


def put_aside(folder: MarksFolder) -> None:
    """For a caller who has kept a copy of the sheet."""
    path = folder.out / sheet.FILE
    if content := tables.content_of(path):
        lines = sheet.read(content, path, {})[0].values()
        with folder.store.changing():
            folder.store.save_note(_WAITING, [line for line in lines if line["file"]])
            own = [line | {"id": ""} for line in lines if not line["file"]]
            folder.store.save_note(sheet.ADDED_ROWS, own)
    path.unlink()


def enter(folder: MarksFolder) -> None:
    if not (lines := folder.store.note(_WAITING, [])):
        return
    with folder.store.changing():
        rows, typed, waiting = folder.rows().values(), Typed(folder), []
        for line in lines:
            found = [row for row in rows if tables.as_typed(line["file"]) in row.submission.files]
            if len(found) == 1:
                _enter_line(line, found[0], typed)
            else:
                waiting.append(line)
        folder.store.save_note(_WAITING, waiting)
    if names := listed([line["student"] for line in waiting]):
        print(f"What was typed in version 1.0's sheet waits for the files of: {names}.")


def _enter_line(line: Cells, row: Row, typed: Typed) -> None:
    """The questions first. Whatever then differs from a sum of ours is for a person to settle."""
    ours = columns.ours(row)
    cells = {sheet.name_of(column, ours): text for column, text in line.items() if text}
    for column in sorted(cells, key=lambda column: not columns.question_under(column, row)):
        field, text = columns.question_under(column, row) or column, cells[column]
        if column in columns.NOT_READ or columns.same(text, columns.ours(row).get(column, "")):
            continue
        if (field in ours and columns.is_a_sum(field)) or row.history(field):
            field = KEPT + field
        entry = row.entry(field, tables.as_typed(text) if field in ours else text, EARLIER)
        typed.add(entry)
        row.take(entry)
