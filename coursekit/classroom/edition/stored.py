"""A release as it is stored: all that grading needs, so that nothing is ever built again."""

import base64
import json
import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from coursekit.classroom import UserError, digest, layout
from coursekit.classroom.cells import (
    Cell,
    grade_id,
    has_role,
    is_check,
    is_untouched,
    points_of,
    roles,
)
from coursekit.classroom.edition import setup_cell
from coursekit.classroom.edition.setup_cell import SETUP, Constants

FILE, FORMAT = "release.json", 3
Notebook = Mapping[str, Any]


@dataclass(frozen=True)
class Revision:
    release: str  # the id that its notebook carries
    title: str
    notebook: Notebook  # as students get it
    guides: dict[str, str]  # by question that a person marks: its rubric and model answer
    data: str  # the data as a file, in base64, for work that reads one
    made: str = ""  # when; a revision that goes back to an earlier wording is still a new one

    @cached_property
    def points(self) -> dict[str, float]:
        return points_of(self.notebook)

    @cached_property
    def constants(self) -> Constants:
        return setup_cell.constants_of(self.notebook)

    @cached_property
    def wording(self) -> str:
        return wording_of(self.notebook)

    @property
    def files(self) -> dict[str, bytes]:
        return {layout.DATA: base64.b64decode(self.data)}

    @cached_property
    def comment_cells(self) -> dict[str, str]:
        """The cell that each question's comment is about: for a check, the code above it."""
        found: dict[str, str] = {}
        above = ""
        for cell in self.notebook["cells"]:
            name = grade_id(cell)
            if has_role(cell, "solution"):
                found[name] = name
                above = "" if has_role(cell, "grade") else name
            elif is_check(cell) and above:
                found[name], above = found.pop(above), ""
        return found

    def sets(self, constants: Constants) -> bool:
        """Whether work with these data, s and test points is work on this revision's problem."""
        return all(self.constants.get(name, value) == value for name, value in constants.items())

    def runs_like(self, other: Self) -> bool:
        """Whether the two differ only in their prose, points and guides."""
        return self._code() == other._code()

    def _code(self) -> list[object]:
        code: list[object] = [self.data]
        for cell in self.notebook["cells"]:
            code.append(grade_id(cell))
            if cell["cell_type"] == "code" and not has_role(cell, "solution"):
                code.append(setup_cell.unstamped(cell["source"]))
        return code


@dataclass(frozen=True)
class Release:
    revisions: list[Revision]  # oldest first
    made_from: str = ""  # a digest of the settings, source and data that lie beside it

    @property
    def newest(self) -> Revision:
        """Its points and title hold for everyone."""
        return self.revisions[-1]

    @property
    def ids(self) -> set[str]:
        return {revision.release for revision in self.revisions}

    def has(self, wording: str) -> bool:
        return any(revision.wording == wording for revision in self.revisions)

    def revised(self, revision: Revision) -> "Release":
        self.require_same_questions(revision.points)
        return Release([*self.revisions, revision])

    def require_same_questions(self, points: Mapping[str, float]) -> None:
        if list(points) != list(self.newest.points):
            raise UserError(
                "that edition has other questions, so it is no revision of this release. "
                "Give it a release and a marks folder of its own."
            )

    def meant_for(self, constants: Constants) -> int:
        """The newest revision that sets this problem, or else the newest of all."""
        fitting = [n for n, revision in enumerate(self.revisions) if revision.sets(constants)]
        return max(fitting, default=len(self.revisions) - 1)

    def has_new_code(self, revision: int) -> bool:
        """Whether work that ran on this revision must run again, on a later one of its problem."""
        own = self.revisions[revision]
        return not own.runs_like(self.revisions[self.meant_for(own.constants)])

    def gave(self, notebook: Notebook) -> bool:
        """False if the notebook shows that it came from another release, or an unknown revision."""
        release = setup_cell.release_of(notebook)
        if release and release not in self.ids:
            return False
        setup = setup_cell.find(notebook)
        if setup is None:  # the walkthrough, say, or a notebook without its metadata
            return True
        ours = set().union(*(_checksums(revision.notebook) for revision in self.revisions))
        if not _checksums(notebook) <= ours:
            return False
        constants = setup_cell.constants_of({"cells": [setup]})
        return not is_untouched(setup) or any(r.sets(constants) for r in self.revisions)

    def to_bytes(self) -> bytes:
        return json.dumps({"format": FORMAT} | asdict(self), indent=1).encode()


def to_store(title: str, student: Notebook, guides: dict[str, str], data: bytes) -> Revision:
    release = setup_cell.release_of(student) or wording_of(student)
    notebook = json.loads(json.dumps(student))
    made = datetime.now(UTC).isoformat(timespec="seconds")
    return Revision(release, title, notebook, guides, base64.b64encode(data).decode(), made)


def guides_of(solved: Notebook, rubric: Mapping[str, str]) -> dict[str, str]:
    cells = {grade_id(cell): cell for cell in solved["cells"]}
    return {name: _guide(cells[name], text) for name, text in rubric.items()}


def _guide(answer: Cell, rubric: str) -> str:
    """What the marker reads beside an answer, as Markdown with its pictures inside it."""
    model = answer["source"]
    if answer["cell_type"] == "code":
        model = f"```python\n{model}\n```"
    for output in answer.get("outputs", []):
        if png := output.get("data", {}).get("image/png"):
            address = f"data:image/png;base64,{''.join(png.split())}"
            model += f"\n\n![The model answer's plot]({address})"
    return f"**Rubric for {grade_id(answer)}**\n\n{rubric}\n\n**Model answer**\n\n{model}"


def read(path: Path) -> Release:
    try:
        stored = json.loads(path.read_bytes())
        if stored["format"] > FORMAT:
            raise UserError(f"{path} is from a later version of coursekit. Upgrade this one.")
        return Release([Revision(**entry) for entry in stored["revisions"]], stored["made_from"])
    except (ValueError, LookupError, TypeError):
        raise UserError(f"{path} is damaged. Put it back from a copy.") from None


def wording_of(notebook: Notebook) -> str:
    """A digest of all that students are given, which is also the id of a new release."""
    given = [cell for cell in notebook["cells"] if not has_role(cell, "solution")]
    texts = [setup_cell.unstamped(cell["source"]) for cell in given]
    return digest(points_of(notebook), texts)


def inputs_of(files: Mapping[str, bytes]) -> str:
    """A digest of those files of a solutions folder that an instructor may edit."""
    names = [name for name in sorted(files) if re.fullmatch(r"edition\.[^/]*|data/[^/]*", name)]
    return digest([files[name].split() for name in names])


def inputs_in(folder: Path) -> str:
    paths = [path for path in (*folder.glob("edition.*"), *folder.glob("data/*")) if path.is_file()]
    return inputs_of({path.relative_to(folder).as_posix(): path.read_bytes() for path in paths})


def _checksums(notebook: Notebook) -> set[str]:
    """These stay with the cells whatever a student types. The checks' own text may differ."""
    cells = [cell for cell in notebook["cells"] if grade_id(cell) != SETUP]
    return {str(roles(cell)["checksum"]) for cell in cells if "checksum" in roles(cell)}
