"""The one SQLite file that holds a class's marks, and all that they rest on.

What a person types is an entry, and entries are only ever added. Each names the entries that its
typist saw and typed over, so the entries of two copies can be put together in any order.
"""

import json
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict, astuple, dataclass
from pathlib import Path
from typing import Any
from uuid import uuid4

from coursekit.classroom import UserError
from coursekit.classroom.edition.stored import Revision
from coursekit.classroom.submissions.submission import Result, Submission

FORMAT = 5  # SQLite's user_version
ROSTER_GIVEN = "roster given"  # the note of when it was
_PATIENCE = 60  # seconds, for which a writer waits for another
_RESTORE = "Put it back from a backup or a marker's copy, and merge the other copies into that."
_SCHEMA = Path(__file__).with_name("schema.sql")


@dataclass(frozen=True)
class Entry:
    """One thing that a person typed."""

    submission: str
    field: str  # its column in grades.csv
    value: str  # empty if they cleared it
    answer: str  # a digest of the work that they typed it for
    out_of: float | None  # what the question was worth then
    where: str
    when: str  # in UTC
    key: str  # the same in every copy of the folder
    replaces: str  # the keys of the entries that they typed over, with spaces between


@dataclass
class SheetLine:
    """One version of a row of grades.csv: what whoever types in it has seen."""

    written: dict[str, str]  # its cells
    entries: list[str]  # the keys of those that stood
    work: dict[str, tuple[str, float | None]]  # an entry's answer and out_of, by field
    read: dict[str, str]  # the edits of it that have been taken in


class Store:
    """Each call is a transaction, unless it is made inside one. A Store serves one thread."""

    def __init__(self, path: Path, before_a_change: Callable[[], None]) -> None:
        self.path, self._before_a_change = path, before_a_change
        self._open: sqlite3.Connection | None = None
        self.own_stamp = ""  # that of the last change that was made through this Store

    def exists(self) -> bool:
        with self.reading() as database:
            return bool(database.execute("SELECT 1 FROM revisions").fetchone())

    def format(self) -> int:
        return self._select("PRAGMA user_version")[0][0]

    def stamp(self) -> str:
        """Each change gives the store a new one."""
        return self.note("stamp", "")

    def make_tables(self) -> None:
        """One statement at a time, since executescript would end the transaction."""
        for statement in _SCHEMA.read_text(encoding="utf-8").split("\n\n"):
            self._write(statement)
        self._write(f"PRAGMA user_version = {FORMAT}")

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        """All that is read inside is of one moment. A store that is not there yet is empty."""
        with self._transaction(writing=False) as database:
            yield database

    @contextmanager
    def changing(self) -> Iterator[sqlite3.Connection]:
        """All that is done inside is kept, or none of it. Other writers wait meanwhile."""
        with self._transaction(writing=True) as database:
            yield database

    def revisions(self) -> list[Revision]:
        found = self._select("SELECT json FROM revisions ORDER BY number")
        return [Revision(**json.loads(text)) for (text,) in found]

    def add_revision(self, revision: Revision) -> None:
        self._write("INSERT INTO revisions (json) VALUES (?)", json.dumps(asdict(revision)))

    def submissions(self) -> list[Submission]:
        found = [json.loads(text) for (text,) in self._select("SELECT json FROM submissions")]
        return [Submission(**one | {"result": Result(**one["result"])}) for one in found]

    def save_submission(self, submission: Submission) -> None:
        self._save("submissions", "id", submission.id, asdict(submission))

    def roster(self) -> tuple[str, bytes] | None:
        """The name and the content of the file that was given last."""
        found = self._select("SELECT name, content FROM roster ORDER BY number DESC LIMIT 1")
        return found[0] if found else None

    def save_roster(self, name: str, content: bytes) -> None:
        if self.roster() != (name, content):
            self._write("INSERT INTO roster (name, content) VALUES (?, ?)", name, content)
            self.save_note(ROSTER_GIVEN, time.time())

    def entries(self) -> list[Entry]:
        """Oldest first."""
        return [Entry(*row[1:]) for row in self._select("SELECT * FROM entries ORDER BY number")]

    def add(self, entry: Entry) -> None:
        """Unless it is there already."""
        statement = "INSERT OR IGNORE INTO entries VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
        self._write(statement, *astuple(entry))

    def sheet_lines(self, submission: str) -> dict[str, SheetLine]:
        """By version."""
        query = "SELECT version, json FROM sheet_lines WHERE submission = ?"
        found = self._select(query, submission)
        return {version: SheetLine(**json.loads(text)) for version, text in found}

    def save_sheet_line(self, submission: str, version: str, line: SheetLine) -> None:
        statement = "REPLACE INTO sheet_lines VALUES (?, ?, ?)"
        self._write(statement, submission, version, json.dumps(vars(line)))

    def note(self, name: str, default: Any) -> Any:
        """What a command left for the next."""
        found = self._select("SELECT json FROM notes WHERE name = ?", name)
        return json.loads(found[0][0]) if found else default

    def save_note(self, name: str, value: object) -> None:
        self._save("notes", "name", name, value)

    def _select(self, query: str, *values: object) -> list[Any]:
        with self.reading() as database:
            return database.execute(query, values).fetchall()

    def _write(self, statement: str, *values: object) -> None:
        with self.changing() as database:
            database.execute(statement, values)

    def _save(self, table: str, by: str, key: str, value: object) -> None:
        """Saving what is there already is no change."""
        update = "UPDATE SET json = excluded.json WHERE json != excluded.json"
        statement = f"INSERT INTO {table} VALUES (?, ?) ON CONFLICT ({by}) DO {update}"
        self._write(statement, key, json.dumps(value))

    @contextmanager
    def _transaction(self, writing: bool) -> Iterator[sqlite3.Connection]:
        if self._open:
            yield self._open
            return
        # A plain path and SQLite's own rollback journal also work on a Windows share.
        place = self.path if writing or self.path.exists() else ":memory:"
        try:
            connection = sqlite3.connect(place, timeout=_PATIENCE, isolation_level=None)
            with closing(connection) as database:
                database.execute("BEGIN IMMEDIATE" if writing else "BEGIN")
                self._open = database
                self._require_whole()
                yield database
                if writing:  # closing the connection takes back whatever is not committed
                    if database.total_changes:
                        self._before_a_change()
                        self.own_stamp = uuid4().hex
                        self.save_note("stamp", self.own_stamp)
                    database.execute("COMMIT")
        except (sqlite3.Error, json.JSONDecodeError) as error:
            if type(error) in (sqlite3.DatabaseError, json.JSONDecodeError):
                raise UserError(f"{self.path} is damaged ({error}). {_RESTORE}") from None
            failure = "written" if writing else "read"
            raise UserError(f"{self.path} could not be {failure}: {error}.") from None
        finally:
            self._open = None

    def _require_whole(self) -> None:
        found = self.format()
        if found > FORMAT:
            raise UserError(f"{self.path} is from a later version of coursekit. Upgrade this one.")
        if not found:
            self.make_tables()
        elif self.path.stat().st_size % self._select("PRAGMA page_size")[0][0]:
            raise sqlite3.DatabaseError("its end is missing")  # SQLite would read zeros there
