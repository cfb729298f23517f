"""nbgrader's gradebook, which holds what people type, so that its formgrader can show it."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

from coursekit.classroom import UserError, folders
from coursekit.classroom.edition import ASSIGNMENT
from coursekit.classroom.gradebook.results import Typed

NOTEBOOK = Path(folders.EDITION).stem

# Importing nbgrader takes longer than all the rest of a `grade` that finds nothing new, so its
# tables are read directly. test_gradebook.py holds this equal to what its API gives.
_READ = """
    SELECT submission.student_id, cell.name, {columns} FROM {table} AS entry
    JOIN base_cell AS cell ON cell.id = entry.cell_id
    JOIN submitted_notebook AS notebook ON notebook.id = entry.notebook_id
    JOIN submitted_assignment AS submission ON submission.id = notebook.assignment_id
"""


class Database:
    def __init__(self, path: Path) -> None:
        self.path = path

    def marks(self) -> dict[str, dict[str, Typed]]:
        """By student and question."""
        found: dict[str, dict[str, Typed]] = defaultdict(dict)
        rows = self._read("grade", "manual_score, extra_credit, needs_manual_grade")
        for student, question, points, extra, unconfirmed in rows:
            found[student][question] = Typed(points, extra, bool(unconfirmed))
        return found

    def comments(self) -> dict[str, dict[str, str]]:
        """By student and cell."""
        found: dict[str, dict[str, str]] = defaultdict(dict)
        for student, cell, text in self._read("comment", "manual_comment"):
            found[student][cell] = text or ""
        return found

    @contextmanager
    def open(self) -> Iterator[Any]:
        """nbgrader's Gradebook, which is committed at the end."""
        from sqlalchemy.exc import DBAPIError

        try:
            with self._book as book, book.db.no_autoflush:  # or nbgrader's own additions warn
                yield book
                book.db.commit()
        except DBAPIError as error:
            raise UserError(f"{self.path} could not be written: {error.orig}.") from None

    def set_mark(self, student: str, question: str, points: float | None) -> None:
        """None takes a typed mark back."""
        with self.open() as book:
            grade = book.find_grade(question, NOTEBOOK, ASSIGNMENT, student)
            grade.manual_score, grade.extra_credit = points, None
            grade.needs_manual_grade = points is None and grade.auto_score is None

    def set_comment(self, student: str, cell: str, text: str) -> None:
        with self.open() as book:
            book.find_comment(cell, NOTEBOOK, ASSIGNMENT, student).manual_comment = text

    def _read(self, table: str, columns: str) -> list[Any]:
        try:
            with closing(sqlite3.connect(f"{self.path.as_uri()}?mode=rw", uri=True)) as database:
                return database.execute(_READ.format(table=table, columns=columns)).fetchall()
        except sqlite3.Error as error:
            raise UserError(f"{self.path} could not be read: {error}.") from None

    @cached_property
    def _book(self) -> Any:
        from nbgrader.api import Gradebook
        from sqlalchemy import URL

        url = URL.create("sqlite", database=str(self.path))
        if not self.path.exists() or not self.path.stat().st_size:
            _stamp(url)
        return Gradebook(url)


def _stamp(url: Any) -> None:
    """Give a new gradebook its version.

    nbgrader would run an `alembic` command, which is not on PATH unless the environment is
    activated, and has no public way round that. test_grading.py grades with a bare PATH.
    """
    from alembic.migration import MigrationContext
    from alembic.script import ScriptDirectory
    from nbgrader.dbutil import ALEMBIC_DIR
    from sqlalchemy import NullPool, create_engine

    with create_engine(url, poolclass=NullPool).begin() as connection:
        MigrationContext.configure(connection).stamp(ScriptDirectory(ALEMBIC_DIR), "head")
