"""The edition: one source notebook, filled in from one settings file."""

import re
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from nbformat import NotebookNode

from coursekit._places import TRAINING_POINTS
from coursekit.classroom import UserError, layout
from coursekit.classroom.cells import grade_id, has_role, points_of
from coursekit.classroom.edition import setup_cell, stored
from coursekit.classroom.edition.compose import compose, embed_pictures, fill
from coursekit.classroom.edition.problem import Problem, pose
from coursekit.classroom.edition.settings import DEFAULTS, Settings, read_settings
from coursekit.classroom.edition.stored import Revision, wording_of
from coursekit.classroom.edition.student import for_students, require_no_answers
from coursekit.classroom.execute import read_notebook

SOURCE = DEFAULTS.with_suffix(".ipynb")


@dataclass(frozen=True)
class Edition:
    source: NotebookNode  # solved, with nbgrader's marks round the solutions
    settings: Settings
    problem: Problem
    origin: Path  # of the source notebook
    data: Path
    rubric_cells: dict[str, str]
    pictures: dict[str, bytes]  # the files that the source and the settings show

    @cached_property
    def student(self) -> NotebookNode:
        notebook = for_students(self.source)
        require_no_answers(notebook, self.answers, self.rubric_cells)
        return notebook

    @cached_property
    def solved(self) -> NotebookNode:
        """The source as a student would leave it."""
        notebook = deepcopy(self.source)
        for cell in notebook.cells:
            cell.source = re.sub(r"(?m)^ *### (BEGIN|END) SOLUTION\n?", "", cell.source).rstrip()
        return notebook

    @property
    def answers(self) -> dict[str, str]:
        return {
            grade_id(cell): cell.source for cell in self.solved.cells if has_role(cell, "solution")
        }

    @property
    def points(self) -> dict[str, float]:
        return points_of(self.source)

    @cached_property
    def rubric(self) -> dict[str, str]:
        """How to mark each answer that is marked by hand."""
        texts = {
            name: self.rubric_cells.get(name, "") for name in self.points if name in self.answers
        }
        needed = any("_ranges}}" in text for text in texts.values())
        return {
            name: fill(text, self.problem.ranges if needed else {}) or "See the model answer."
            for name, text in texts.items()
        }

    @cached_property
    def revision(self) -> Revision:
        return self.revision_with(self.solved)

    def revision_with(self, solved: NotebookNode) -> Revision:
        """If `solved` has been run, the marker is shown its plots too."""
        notebook = self.student  # first, since it may refuse, and the rubric is slow
        guides = stored.guides_of(solved, self.rubric)
        data = data_file(np.column_stack([self.problem.x, self.problem.y]).tolist())
        return stored.to_store(self.settings.title, notebook, guides, data)


def load(
    settings: Path | None = None, source: Path | None = None, revising: Revision | None = None
) -> Edition:
    """The edition for a settings file.

    What is not named comes from the folder `source` (by default the current one) if it is there,
    and otherwise as installed. A revision keeps the id and the checks of what it revises.
    """
    folder = source or Path.cwd()
    worked = layout.worked_notebooks(folder)
    own_settings, own_source = (folder / path.name for path in (DEFAULTS, SOURCE))
    data = (worked[0].parent if worked else folder) / layout.DATA
    if source and not any(path.is_file() for path in (own_settings, own_source, data, *worked)):
        raise UserError(f"{source} holds none of {DEFAULTS.name}, {SOURCE.name} and {layout.DATA}.")
    chosen = read_settings(settings or (own_settings if own_settings.is_file() else None))
    origin = own_source if own_source.is_file() else SOURCE
    data = chosen.data or (data if data.is_file() else TRAINING_POINTS)
    problem = pose(chosen, data)

    notebook = read_notebook(origin)
    chosen, pictures = embed_pictures(notebook, origin, chosen)
    checks = setup_cell.checks_of(revising.notebook) if revising else None
    notebook, rubric = compose(notebook, chosen, problem, checks)
    setup_cell.stamp(notebook, revising.release if revising else wording_of(notebook))
    return Edition(notebook, chosen, problem, origin, data, rubric, pictures)


def data_file(points: list[list[float]]) -> bytes:
    rows = "".join(f"{a!r},{b!r},{label:g}\n" for a, b, label in points)
    return f"x1,x2,label\n{rows}".encode()
