"""The marks folder's own store: an nbgrader course, its gradebook, and a record of each student."""

import hashlib
import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import nbformat
from nbformat import NotebookNode

from coursekit.classroom import UserError, folders
from coursekit.classroom.edition import ASSIGNMENT
from coursekit.classroom.grade.restore import grade_id, has_role

NOTEBOOK = Path(folders.EDITION).stem


@dataclass
class Record:
    """What the gradebook has no place for."""

    id: str
    name: str
    system: str = ""
    system_id: str = ""
    late: bool = False
    file: str = ""
    files: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    edition: str = ""  # this and the rest are digests
    graded: str = ""
    seen: list[str] = field(default_factory=list)
    answers: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Mark:
    points: float | None  # None while it waits for the instructor
    out_of: float
    automatic: bool
    checked: float | None  # what the check gave, or 0 for a blank answer


@dataclass(frozen=True)
class Result:
    record: Record
    marks: dict[str, Mark]
    comments: dict[str, str]

    def of(self, part: str = "") -> dict[str, Mark]:
        return {name: m for name, m in self.marks.items() if part in ("", name.split("_")[0])}

    @property
    def parts(self) -> list[str]:
        return sorted({name.split("_")[0] for name in self.marks})

    def out_of(self, part: str = "") -> float:
        return sum(mark.out_of for mark in self.of(part).values())

    def total(self, part: str = "") -> float | None:
        return _sum([mark.points for mark in self.of(part).values()])

    def automatic(self, part: str = "") -> float | None:
        return _sum([mark.checked for mark in self.of(part).values() if mark.automatic])


class Course:
    def __init__(self, out: Path) -> None:
        self.out, self.root = out, out.resolve() / "course"
        self._about = self.root / "edition.json"

    def exists(self) -> bool:
        return self._about.is_file()

    def about(self) -> dict[str, Any]:
        """The title, the questions and their guides, and where the edition came from."""
        if not self.exists():
            raise UserError(
                f"{self.out} has no gradebook. Run: coursekit grade SUBMISSIONS --out {self.out}"
            )
        return json.loads(self._about.read_bytes())

    def folder(self, student: str) -> Path:
        return self.root / "autograded" / student / ASSIGNMENT

    @contextmanager
    def gradebook(self) -> Iterator[Any]:
        with self._book as book, book.db.no_autoflush:  # or nbgrader's own additions warn
            yield book

    @cached_property
    def _book(self) -> Any:
        if find_spec("nbgrader") is None:
            raise UserError('this needs nbgrader. Run: pip install -e ".[instructor]"')
        from nbgrader.api import Gradebook
        from sqlalchemy import URL

        url = URL.create("sqlite", database=str(self.root / "gradebook.db"))
        if not self.exists():
            _stamp(url)
        return Gradebook(url)

    def set_edition(self, released: NotebookNode, about: dict[str, Any]) -> None:
        (self.root / "source" / ASSIGNMENT).mkdir(parents=True, exist_ok=True)
        with self.gradebook() as book:
            book.update_or_create_assignment(ASSIGNMENT)
            book.update_or_create_notebook(NOTEBOOK, ASSIGNMENT)
            for cell in released.cells:
                where = (grade_id(cell), NOTEBOOK, ASSIGNMENT)
                if has_role(cell, "solution"):
                    book.update_or_create_solution_cell(*where)
                if has_role(cell, "grade"):
                    points = cell.metadata.nbgrader.points
                    book.update_or_create_grade_cell(
                        *where, max_score=points, cell_type=cell.cell_type
                    )
        write_whole(self._about, json.dumps(about, indent=1).encode())

    def records(self) -> dict[str, Record]:
        found = [Record(**json.loads(p.read_bytes())) for p in self.root.glob("students/*.json")]
        return {r.id: r for r in sorted(found, key=lambda r: (r.name.casefold(), r.id))}

    def save_record(self, record: Record) -> None:
        content = json.dumps(asdict(record), indent=1).encode()
        write_whole(self.root / "students" / f"{record.id}.json", content)

    def save(
        self,
        record: Record,
        notebook: NotebookNode,
        files: Path,
        scores: dict[str, float | None],
        changed: set[str],
    ) -> None:
        """Enter a run. A typed mark stays, but waits to be confirmed if its answer has changed."""
        with self.gradebook() as book:
            book.update_or_create_student(record.id, last_name=record.name, first_name=record.id)
            submission = book.update_or_create_submission(ASSIGNMENT, record.id).notebooks[0]
            for grade in submission.grades:
                grade.auto_score = scores.get(grade.name)
                if grade.manual_score is None and not grade.extra_credit:
                    grade.needs_manual_grade = grade.auto_score is None
                elif grade.name in changed:
                    grade.needs_manual_grade = True
            book.db.commit()
        shutil.rmtree(self.folder(record.id), ignore_errors=True)
        shutil.copytree(files, self.folder(record.id), ignore_dangling_symlinks=True)
        nbformat.write(notebook, self.folder(record.id) / folders.EDITION)
        self.save_record(record)  # last: until it is there, an interrupted run starts over

    def enter(self, student: str, question: str, points: float) -> None:
        with self.gradebook() as book:
            grade = book.find_grade(question, NOTEBOOK, ASSIGNMENT, student)
            grade.manual_score, grade.extra_credit, grade.needs_manual_grade = points, None, False
            book.db.commit()

    def results(self) -> dict[str, Result]:
        about, results = self.about(), {}
        with self.gradebook() as book:
            for record in self.records().values():
                submission = book.find_submission_notebook(NOTEBOOK, ASSIGNMENT, record.id)
                grades = {grade.name: grade for grade in submission.grades}
                marks = {
                    name: Mark(
                        None if grades[name].needs_manual_grade else grades[name].score,
                        out_of,
                        name not in about["guides"],
                        grades[name].auto_score,
                    )
                    for name, out_of in about["points"].items()
                }
                said = {c.name: c.manual_comment for c in submission.comments if c.manual_comment}
                comments = {name: said[name] for name in sorted(said)}
                results[record.id] = Result(record, marks, comments)
        return results

    def work(self, student: str) -> list[NotebookNode]:
        """The student's cells and the checks, as they ran, each under its question's text."""
        cells = nbformat.read(self.folder(student) / folders.EDITION, 4).cells

        def theirs(cell: NotebookNode) -> bool:
            failed = any(output.output_type == "error" for output in cell.get("outputs", []))
            given = "setup" in cell.metadata.get("tags", []) or has_role(cell, "locked")
            return has_role(cell, "grade") or failed or not given

        return [
            cell
            for cell, after in zip(cells, [*cells[1:], cells[-1]], strict=True)
            if theirs(cell) or (cell.cell_type == "markdown" and theirs(after))
        ]


def cores() -> int:
    """As many as this process may use, which in a container is fewer than the machine has."""
    from joblib import cpu_count

    return cpu_count()


def digest(*things: object) -> str:
    return hashlib.sha256(ascii(things).encode()).hexdigest()[:16]


def write_whole(path: Path, content: bytes) -> None:
    """Replace a file at one stroke, so that an interruption cannot leave half of it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.part")
    draft.write_bytes(content)
    try:
        draft.replace(path)
    except PermissionError:
        draft.unlink()
        raise UserError(f"{path} cannot be replaced. Close it, and run this again.") from None


def _sum(values: list[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return sum(known) if known and len(known) == len(values) else None


def _stamp(url: Any) -> None:
    """Give a new gradebook its version. nbgrader would look for an `alembic` command on PATH."""
    from alembic.migration import MigrationContext
    from alembic.script import ScriptDirectory
    from nbgrader.dbutil import ALEMBIC_DIR
    from sqlalchemy import NullPool, create_engine

    with create_engine(url, poolclass=NullPool).begin() as connection:
        MigrationContext.configure(connection).stamp(ScriptDirectory(ALEMBIC_DIR), "head")
