"""A store of format version 4, in which a field's value was simply its newest entry.

A value that could not be taken had a field of its own, `kept_` and the column's name. It becomes
one that clashes. Copies that are upgraded apart give the same keys to the entries that they share.
"""

import json
import time
from collections import defaultdict
from dataclasses import fields, replace
from typing import Any

from coursekit.classroom import UserError, digest
from coursekit.classroom.gradebook import columns, sheet
from coursekit.classroom.gradebook.folder import MarksFolder
from coursekit.classroom.gradebook.row import ADJUSTMENT, Row
from coursekit.classroom.gradebook.store import ROSTER_GIVEN, Entry, SheetLine
from coursekit.classroom.submissions import names
from coursekit.classroom.submissions.submission import Result, Submission

KEPT, EARLIER = "kept_", "an earlier version"
EARLIER_WORK = "unknown"  # in place of the digest of an answer that has been replaced
_RENAMED = {
    **{"suggested": "name_key", "seen": "notebooks_seen", "sent": "other_files_digest"},
    **{"notes": "file_problems", "unread": "unreadable_arrivals", "graded": "notebook_digest"},
    **{"saved": "outputs_digest", "run": "folder", "missing": "missing_packages"},
    **{"found": "problems", "answers": "answer_digests", "written": "word_digests"},
}


def upgrade(folder: MarksFolder) -> None:
    store, old = folder.store, {}
    with store.changing() as database:
        for table in ("submissions", "entries", "sheet_lines"):
            old[table] = database.execute(f"SELECT * FROM {table} ORDER BY rowid").fetchall()
            database.execute(f"DROP TABLE {table}")
        store.make_tables()
        store.save_note(ROSTER_GIVEN, time.time())
        for _, text in old["submissions"]:
            store.save_submission(submission_from(json.loads(text)))
        if not old["submissions"]:
            return
        typed = Typed(folder)
        for entry in old["entries"]:
            typed.add(Entry(*entry[1:] + ("", "")))
        typed.settle_as_the_sheet_does()
        rows = folder.rows()
        for key, version, text in old["sheet_lines"]:
            line = json.loads(text)
            if line["written"]:
                known = line_from(rows[key], line["written"], line["work"] == _work_of(rows[key]))
                store.save_sheet_line(key, version, replace(known, read=line["read"]))


def submission_from(record: dict[str, Any]) -> Submission:
    record = {_RENAMED.get(name, name): value for name, value in record.items()}
    result = {one.name: record.pop(one.name) for one in fields(Result) if one.name in record}
    if (record["system"], record["name"]) == (names.MOODLE, "Participant"):
        record["name"] = names.participant(record["system_id"])
    return Submission(**record, result=Result(**result))


def line_from(row: Row, written: dict[str, str], is_of_this_work: bool) -> SheetLine:
    """Whoever types in the line has seen the entries whose values it shows."""
    seen = []
    for field, history in row.entries.items():
        shown = [written.get(field, ""), *_kept_values(written.get(KEPT + field, ""))]
        seen += [e.key for e in history if any(columns.same(e.value, text) for text in shown)]
    work = columns.line_of(row).work
    if not is_of_this_work:
        work = {field: (EARLIER_WORK, out_of) for field, (_, out_of) in work.items()}
    return SheetLine(written, seen, work, {})


class Typed:
    """Takes version 4's entries, oldest first, and stores each with what it replaces."""

    def __init__(self, folder: MarksFolder) -> None:
        self.folder, self.ours = folder, columns.ours(next(iter(folder.rows().values())))
        self.newest: dict[tuple[str, str], Entry] = {}  # by submission and field
        self.kept: dict[tuple[str, str], list[Entry]] = defaultdict(list)

    def add(self, old: Entry) -> None:
        place, column = (old.submission, old.field), old.field.removeprefix(KEPT)
        if column == old.field or column in columns.NOT_READ:
            self.newest[place] = self._store(old, [self.newest.get(place)])
            return
        # What was typed over a sum bears on the total, as an adjustment does.
        is_a_sum = column in self.ours and columns.is_a_sum(column)
        field = ADJUSTMENT if is_a_sum else column
        if (beside := (old.submission, field)) not in self.newest:
            self.add(replace(old, field=field, value="", answer=EARLIER_WORK, out_of=None))
        taken, earlier = replace(self.newest[beside], when=old.when), self.kept[place]
        values = [f"{v} under {column}" if is_a_sum else v for v in _kept_values(old.value)]
        self.kept[place] = [
            self._store(replace(taken, value=value, where=old.where), earlier) for value in values
        ]
        if not values:  # it was settled, for the value that had been taken
            self.newest[beside] = self._store(taken, [*earlier, self.newest[beside]])

    def settle_as_the_sheet_does(self) -> None:
        """A kept_ cell that was emptied, with no command run since."""
        if not (path := self.folder.out / sheet.FILE).is_file():
            return
        try:
            lines, _ = sheet.read(path.read_bytes(), path, self.ours)
        except UserError:
            if sheet.is_as_written(self.folder):  # it could write a cell that it could not read
                path.unlink()
            return
        for line in lines.values():
            for column in [column for column, text in line.items() if not text]:
                if kept := self.kept.get((line.get("id", ""), column)):
                    self.add(replace(kept[0], field=column, value=""))

    def _store(self, entry: Entry, replaced: Any) -> Entry:
        over = " ".join(other.key for other in replaced if other)
        when = "" if entry.where == EARLIER else entry.when  # which is that of each copy's upgrade
        key = digest(entry.submission, entry.field, entry.value, entry.answer, when, over)
        self.folder.store.add(entry := replace(entry, key=key, replaces=over))
        return entry


def _kept_values(text: str) -> list[str]:
    return ["" if value == "(empty)" else value for value in text.split(" | ") if value]


def _work_of(row: Row) -> str:
    """As version 4 told that a line was written for the work as it is."""
    marks = [(row.answer(name), mark.checked, mark.out_of) for name, mark in row.marks.items()]
    return digest(row.submission.notebook_digest, marks)[:8]
