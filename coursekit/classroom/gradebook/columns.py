"""The columns of grades.csv: how a row is written in them, and when two cells say the same."""

from coursekit._data.cells import number
from coursekit.classroom import digest, listed
from coursekit.classroom.cells import part_of
from coursekit.classroom.gradebook.row import ADJUSTMENT, BELONGS_TO, COMMENT, FLAG, Row, shown
from coursekit.classroom.gradebook.store import SheetLine
from coursekit.classroom.gradebook.tables import as_text, as_typed, guarded

Cells = dict[str, str]  # one line of the sheet, by column
VERSION = "version"
# Typing over these says nothing of the marks, so it stays only in the sheet's copy in edited/.
NOT_READ = (
    *("student", "file", "feedback", "id", "late", "problems", VERSION),
    *("to_mark", "uploaded_as", "held_back", "same_as"),
)


def ours(row: Row) -> Cells:
    """The columns that every sheet has."""
    submission = row.submission
    waiting = [
        f"{name} (out of {mark.out_of:g})"
        for name, mark in sorted(row.marks.items())
        if mark.points is None and not row.set_aside
    ]
    automatic = sum(mark.out_of for mark in row.marks.values() if mark.automatic)
    twins = [f"{name}: {listed(others, 3)}" for name, others in row.same_as.items()]
    return {
        "student": as_text(submission.name),
        "file": as_text(submission.file),
        **{f"part_{part}": shown(row.automatic(part)) for part in row.parts},
        "automatic_total": shown(row.automatic()),
        "automatic_out_of": shown(None if row.automatic() is None else automatic),
        "to_mark": "; ".join(waiting),
        "problems": as_text(" ".join(submission.problems)),
        "feedback": row.feedback_page,
        "id": submission.id,
        "late": "late" if submission.late else "",
        "total": shown(row.total),
        "out_of": shown(row.out_of()),
        **{f"total_{part}": shown(row.marked(part)) for part in row.parts},
        ADJUSTMENT: _as_cell(row.adjustment),
        **{name: _points(row, name) for name in row.marks},
        **{COMMENT + name: guarded(text) for name, text in row.comments.items()},
        BELONGS_TO: guarded(row.belongs_to),
        "uploaded_as": as_text("; ".join(map(str, row.owners))),
        "held_back": as_text(". ".join(row.held_back)),
        "same_as": as_text(". ".join(twins)),
        VERSION: "",
    }


def cells_of(row: Row) -> Cells:
    """Our columns, and then the instructor's own as they were typed."""
    cells = ours(row)
    for name in [name for name in row.entries if name not in cells and row.value(name)]:
        cells[name] = guarded(row.value(name)) if name == FLAG else row.value(name)
    return cells


def line_of(row: Row) -> SheetLine:
    """With a version that stands for all that it shows, and all that it would be typed over."""
    cells = cells_of(row)
    entries = sorted(entry.key for field in row.entries for entry in row.standing(field))
    work = {name: (row.answer(name), row.revision.points.get(name)) for name in row.decisive}
    return SheetLine(cells | {VERSION: f"v{digest(cells, entries, work)}"}, entries, work, {})


def is_a_sum(column: str) -> bool:
    """Of our columns: whether it is one that we work out."""
    return column.startswith(("part_", "total", "automatic_", "out_of"))


def question_under(column: str, row: Row) -> str:
    """The question whose points these are. A part that has one question may stand for it."""
    if column in row.marks:
        return column
    kind, _, part = column.partition("_")
    questions = [name for name in row.marks if part_of(name) == part]
    return questions[0] if kind in ("part", "total") and len(questions) == 1 else ""


def plain(cell: str) -> str:
    """The same however a spreadsheet writes a number, and with or without a guard."""
    value = number(as_typed(cell))
    return as_typed(cell) if value is None else repr(value)


def same(saved: str, written: str) -> bool:
    return plain(saved) == plain(written)


def _points(row: Row, question: str) -> str:
    """A slip stays in its cell, to be seen and mended. A mark for earlier work leaves it."""
    mark = row.marks[question]
    if mark.points is None and row.is_current(question):
        return _as_cell(mark.typed)
    return shown(mark.points)


def _as_cell(text: str) -> str:
    return guarded(text) if number(text) is None else text
