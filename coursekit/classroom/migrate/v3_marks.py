"""A marks folder of format version 3, into the store.

That version kept a record of each row as JSON, points and comments in nbgrader's gradebook, and all
else that was typed in its copy of the last grades.csv that it wrote.
"""

import json
import sqlite3
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from nbformat import v4

from coursekit.classroom import UserError, digest, layout
from coursekit.classroom.edition import stored
from coursekit.classroom.edition.stored import Release
from coursekit.classroom.gradebook import sheet, tables
from coursekit.classroom.gradebook.columns import VERSION
from coursekit.classroom.gradebook.entry import with_digests
from coursekit.classroom.gradebook.folder import MarksFolder
from coursekit.classroom.gradebook.row import ADJUSTMENT, BELONGS_TO, COMMENT, FLAG, Row
from coursekit.classroom.gradebook.store import Entry
from coursekit.classroom.migrate import v4_marks
from coursekit.classroom.migrate.v4_marks import EARLIER, EARLIER_WORK, KEPT
from coursekit.classroom.submissions import names, received
from coursekit.classroom.submissions.submission import Submission

RUN = "mcmc"  # each row had one folder, named after nbgrader's assignment
_TYPED = """
    SELECT submission.student_id, cell.name, {columns} FROM {table} AS entry
    JOIN base_cell AS cell ON cell.id = entry.cell_id
    JOIN submitted_notebook AS notebook ON notebook.id = entry.notebook_id
    JOIN submitted_assignment AS submission ON submission.id = notebook.assignment_id
"""
_FLAGGED = """
    SELECT student_id FROM submitted_notebook AS notebook
    JOIN submitted_assignment AS submission ON submission.id = notebook.assignment_id
    WHERE notebook.flagged
"""


@dataclass
class Version3:
    """What its JSON files held."""

    release: Release
    records: list[dict[str, Any]]
    last_sheet: bytes


def read(folder: MarksFolder) -> Version3:
    root = folder.root
    records = [read_json(path) for path in sorted(root.glob("rows/*.json"))]
    return Version3(stored.read(root / "release.json"), records, last_sheet(folder))


def last_sheet(folder: MarksFolder) -> bytes:
    path = folder.root / "last-written.csv"
    return path.read_bytes() if path.is_file() else b""


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except ValueError:
        raise UserError(f"{path} is damaged. Put it back from a copy.") from None


def enter(held: Version3, folder: MarksFolder) -> None:
    store, root = folder.store, folder.root
    folder.save_release(held.release)
    if (root / "roster.csv").is_file():
        store.save_roster("roster.csv", (root / "roster.csv").read_bytes())
    if (root / "batches.json").is_file():
        folder.save_deliveries(set(read_json(root / "batches.json")))

    rows = {}
    for record in held.records:
        submission = _submission(record, folder)
        store.save_submission(submission)
        rows[submission.id] = Row(submission, held.release.newest)
    if not rows:
        return
    was_out_of = {record["id"]: record.get("was_out_of", {}) for record in held.records}
    typed = v4_marks.Typed(folder)
    for entry in [*_marks(rows, was_out_of, root), *_comments(rows, root), *_flags(rows, root)]:
        typed.add(entry)
    if held.last_sheet:
        _enter_the_sheet(held.last_sheet, rows, typed, folder)


def _submission(record: dict[str, Any], folder: MarksFolder) -> Submission:
    gone = ("doubts", "was_out_of", "batch")
    same = {key: value for key, value in record.items() if key not in gone}
    same |= {"run": RUN, "why_waiting": record.get("doubts", {})}
    submission = v4_marks.submission_from(same)
    if batch := record.get("batch"):
        submission.delivery, submission.deliveries = batch, [batch]
    if submission.system:
        batches = (folder.out / received.FOLDER / submission.name_key).glob("*/")
        by_age = sorted(batches, key=lambda batch: _age(batch, submission))
        submission.deliveries = [f"{submission.name_key}/{batch.name}" for batch in by_age]

    place = folder.run_folder(submission)
    ran = v4.reads((place / layout.EDITION).read_text(encoding="utf-8"))  # valid or not
    files = {n: (place / n).read_bytes() for n in submission.result.beside if (place / n).is_file()}
    return with_digests(submission, ran, files)


def _age(batch: Path, submission: Submission) -> tuple[Any, float]:
    """By the uploads' numbers where there are any, since a copy of the folder has new dates."""
    origins = names.recognise([path.name for path in batch.iterdir()], [submission.system_id])
    orders = ["", *(origin.order for origin in origins.values())]
    return max(map(names.age, orders)), batch.stat().st_mtime


def _marks(rows: dict[str, Row], was_out_of: dict[str, Any], root: Path) -> list[Entry]:
    """Extra credit becomes part of the mark. A mark that waited goes on waiting, and says why."""
    entries = []
    wanted = "manual_score, extra_credit, needs_manual_grade"
    typed = _select(root, _TYPED.format(table="grade", columns=wanted))
    for key, question, points, extra, unconfirmed in typed:
        if key not in rows or (points is None and not extra):
            continue
        row = rows[key]
        if points is None:
            points = row.submission.result.earned(question, row.revision.points[question])
        if points is None:  # extra credit for an answer that had no mark yet
            entries.append(row.entry(KEPT + question, f"{extra:g} of extra credit", EARLIER))
            continue
        entry = row.entry(question, f"{points + (extra or 0):.12g}", EARLIER)
        earlier = was_out_of[key].get(question)
        if unconfirmed and earlier not in (None, entry.out_of):
            entry = replace(entry, out_of=earlier)
        elif unconfirmed:
            entry = replace(entry, answer=EARLIER_WORK)
        entries.append(entry)
    return entries


def _comments(rows: dict[str, Row], root: Path) -> list[Entry]:
    entries = []
    for key, cell, text in _select(root, _TYPED.format(table="comment", columns="manual_comment")):
        if key in rows and (comment := (text or "").replace("\r\n", "\n").strip()):
            questions = {cell: name for name, cell in rows[key].revision.comment_cells.items()}
            entries.append(rows[key].entry(COMMENT + questions[cell], comment, EARLIER))
    return entries


def _flags(rows: dict[str, Row], root: Path) -> list[Entry]:
    keys = [key for (key,) in _select(root, _FLAGGED) if key in rows]
    return [rows[key].entry(FLAG, "flagged", EARLIER) for key in keys]


def _select(root: Path, query: str) -> list[Any]:
    path = root / "gradebook.db"
    if not path.is_file():
        raise UserError(f"{path}, which has the marks, is missing. Put it back from a copy.")
    try:
        with closing(sqlite3.connect(path)) as database:
            return database.execute(query).fetchall()
    except sqlite3.Error as error:
        raise UserError(f"{path} could not be read: {error}.") from None


def _enter_the_sheet(
    content: bytes, rows: dict[str, Row], typed: v4_marks.Typed, folder: MarksFolder
) -> None:
    """What lived in the sheet alone, and each line as the state that later edits differ from."""
    lines = [*sheet.read(content, folder.root / "last-written.csv", typed.ours)[0].values()]
    sheet.keep_additions(lines, typed.ours, folder.store)
    written = {line["id"]: line for line in lines if line.get("id") in rows}
    for key, line in written.items():
        for column, text in line.items():
            if text and (column in (ADJUSTMENT, BELONGS_TO) or column not in typed.ours):
                is_own = column not in typed.ours and not column.startswith(KEPT)
                entry = rows[key].entry(column, text if is_own else tables.as_typed(text), EARLIER)
                is_current = _is_for(line, _beginning_of_version(rows[key])[0])
                typed.add(entry if is_current else replace(entry, answer=EARLIER_WORK))
    typed.settle_as_the_sheet_does()
    for key, row in folder.rows().items():
        if key in written:
            is_current = _is_for(written[key], "-".join(_beginning_of_version(row)))
            known = v4_marks.line_from(row, written[key], is_current)
            folder.store.save_sheet_line(key, written[key].get(VERSION, ""), known)


def _is_for(line: dict[str, str], beginning: str) -> bool:
    version = line.get(VERSION, "")
    return not version.startswith("v") or version.startswith(beginning)


def _beginning_of_version(row: Row) -> tuple[str, str]:
    """As version 3 made it: from the notebook, and from how its questions were judged."""
    submission, points = row.submission, row.revision.points
    judged = [(worth, submission.result.earned(name, worth)) for name, worth in points.items()]
    return f"v{digest(submission.notebook_digest)[:5]}", digest(judged)[:5]
