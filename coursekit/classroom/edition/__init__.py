"""The edition: one source notebook, filled in from one settings file."""

import inspect
import os
import re
import subprocess
import sys
from copy import deepcopy
from dataclasses import dataclass, field
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path

import nbformat
import numpy as np
from nbformat import NotebookNode

import helpers
from coursekit import read_points, selfcheck
from coursekit.classroom import UserError, folders
from coursekit.classroom.edition.compose import compose, constants, fill, points_of, tidy
from coursekit.classroom.edition.problem import Problem, pose
from coursekit.classroom.edition.settings import DEFAULTS, Settings, read_settings
from coursekit.classroom.execute import read_notebook
from coursekit.classroom.grade.restore import grade_id, has_role
from coursekit.classroom.v1 import calls as legacy
from coursekit.classroom.v1.calls import merge as merge
from coursekit.shipped import NOTEBOOKS, TRAINING_POINTS

ASSIGNMENT = "mcmc"
SOURCE = DEFAULTS.with_suffix(".ipynb")
_OTHER_DATA = "It seems to have been done with other data, test points or s than were set."


@dataclass(frozen=True)
class Edition:
    source: NotebookNode  # solved, with nbgrader's marks round the solutions
    settings: Settings
    problem: Problem
    origin: Path  # the source notebook, or the folder of notebooks that version 1.0 defined it by
    data: Path
    rubric_cells: dict[str, str] = field(default_factory=dict)

    title = property(lambda self: self.settings.title)
    due = property(lambda self: self.settings.due)
    x = property(lambda self: self.problem.x)
    y = property(lambda self: self.problem.y)
    s = property(lambda self: self.problem.s)
    test_points = property(lambda self: self.problem.test_points)

    @cached_property
    def student(self) -> NotebookNode:
        from nbgrader import preprocessors as steps

        notebook = deepcopy(self.source)
        try:
            for step in ("LockCells", "ClearSolutions", "CheckCellMetadata", "ComputeChecksums"):
                notebook, _ = getattr(steps, step)().preprocess(notebook, {})
        except (RuntimeError, nbformat.ValidationError) as error:
            raise UserError(f"nbgrader refuses {self.origin}: {error}") from None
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

    @property
    def files(self) -> dict[str, bytes]:
        """What notebooks other than our own expect to find beside them."""
        rows = "".join(
            f"{a!r},{b!r},{c:g}\n" for (a, b), c in zip(self.x.tolist(), self.y, strict=True)
        )
        plain = f"x1,x2,label\n{rows}".encode()
        return {folders.DATA: self.data.read_bytes() if self.origin.is_dir() else plain}

    def other_data(
        self,
        submitted: NotebookNode,
        ran: NotebookNode | None = None,
        data_file: Path | None = None,
    ) -> str:
        """A sentence if the work shows signs of other data, or else nothing.

        The signs are in the notebook as it was submitted, in what the checks said when it ran,
        and in the data file that came with it.
        """
        ours, theirs = constants(self.student), constants(submitted)
        changed = any(theirs[name] != value for name, value in ours.items() if name in theirs)
        outputs = [out for cell in (ran.cells if ran else []) for out in cell.get("outputs", [])]
        noted = any("E is no longer the loss" in out.get("text", "") for out in outputs)
        if data_file and data_file.is_file() and "training_data" not in theirs:
            x, y = _points_in(data_file)
            alike = y.size and np.array_equal(x, self.x) and np.array_equal(y, self.y)
            changed |= not alike and data_file.read_bytes() != self.data.read_bytes()
        return _OTHER_DATA if changed or noted else ""


def load(settings: Path | None = None, source: Path | None = None) -> Edition:
    """The edition for a settings file. What is not named comes from the folder `source` (by
    default the current one) if it is there, and otherwise as installed.
    """
    worked, folder = _worked(source), source or Path.cwd()
    own_settings, own_source = (folder / path.name for path in (DEFAULTS, SOURCE))
    data = (worked[0].parent if worked else folder) / folders.DATA
    if source and not (worked or any(p.is_file() for p in (own_settings, own_source, data))):
        raise UserError(
            f"{source} holds none of {DEFAULTS.name}, {SOURCE.name} and notebooks 01 to 05."
        )
    chosen = read_settings(settings or (own_settings if own_settings.is_file() else None))
    data = chosen.data or (data if data.is_file() else TRAINING_POINTS)
    old = legacy.source(worked) if worked and not own_source.is_file() else None
    doubts = _ignored_helpers(folder, chosen)
    if old and chosen.path == DEFAULTS:
        x, y = _points_in(data)
        problem = Problem(x, y, (constants(old).get("s") or [1.0])[0], helpers.TEST_POINTS)
        edition = Edition(tidy(old), chosen, problem, worked[0].parent, data)
    else:
        problem, more = pose(chosen, data)
        doubts += more
        if old:
            doubts.append(f"given settings, the notebooks in {worked[0].parent} are not used.")
        origin = own_source if own_source.is_file() else SOURCE
        notebook, rubric = compose(read_notebook(origin), chosen, problem)
        edition = Edition(notebook, chosen, problem, origin, data, rubric)
    for doubt in doubts:
        print(f"Warning: {doubt}", file=sys.stderr)
    return edition


def given_code() -> str:
    """The network and its loss, as the installed source gives them to students."""
    cells = read_notebook(SOURCE).cells
    return "\n\n\n".join(
        cell.source for cell in cells if grade_id(cell) in ("given_p1", "given_loss")
    )


def _worked(source: Path | None) -> list[Path]:
    if find_spec("nbgrader") is None:
        raise UserError(
            'this needs nbgrader. In the repository, run: pip install -e ".[instructor]"'
        )
    return folders.worked_notebooks(source or Path.cwd())


def _points_in(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """The points of a file, or none if only a notebook's own arguments can read it."""
    try:
        return read_points(path)
    except ValueError:
        return np.empty((0, 2)), np.empty(0)


def _ignored_helpers(folder: Path, settings: Settings) -> list[str]:
    """The edition takes nothing from helpers.py, so say so if someone has changed that."""
    remedy = f"The edition does not use it: change {DEFAULTS.name} or {SOURCE.name} instead."
    installed, copy = Path(helpers.__file__), folder / "helpers.py"
    x, y, w = np.array([[1.0, 2.0], [-3.0, 0.5]]), np.array([1, 0]), np.array([0.3, -0.7, 0.2])
    given: dict = {"np": np}
    exec(given_code(), given)
    alike = {
        "p1": np.allclose(helpers.p1(x, w), given["p1"](x, w)),
        "loss": np.allclose(helpers.loss(w, x, y, 2.0), given["loss"](w, x, y, 2.0)),
        "energy_function": np.allclose(helpers.energy_function(x, y)(w), given["loss"](w, x, y)),
        "TEST_POINTS": settings.test_points == helpers.TEST_POINTS
        or np.ravel([*helpers.TEST_POINTS.values()]).tolist()
        == constants(read_notebook(SOURCE))["TEST_POINTS"],
        "step": inspect.signature(helpers.metropolis).parameters["step"].default == selfcheck.WIDTH,
    }
    edited = [
        f"{name} has been changed in {installed}." for name, same in alike.items() if not same
    ]
    if copy.is_file() and copy.read_bytes().split() != installed.read_bytes().split():
        edited.append(f"{copy} differs from the installed helpers.py.")
    return [f"{what} {remedy}" for what in edited]


def find_source(source: Path | None) -> list[Path]:
    """The worked notebooks: in the folder named, or else in this one, or else as installed."""
    paths = _worked(source)
    if source and not paths:
        raise UserError(f"{source} does not hold notebooks 01 to 05.")
    return paths or folders.worked_notebooks(NOTEBOOKS)


def build_course(course: Path, paths: list[Path]) -> Path:
    """Lay out an nbgrader course and generate its assignment. Returns the released folder."""
    notebook = nbformat.writes(load(None, paths[0].parent).source)
    folders.write_files(course / "source" / ASSIGNMENT, {folders.EDITION: notebook.encode()})
    nbgrader(course, "generate_assignment")
    return course / "release" / ASSIGNMENT


def nbgrader(course: Path, command: str, *options: str, timeout: float | None = None) -> None:
    """Run an nbgrader command, untouched by the user's own Jupyter settings and kernels."""
    private = {
        name: str(course / ".jupyter") for name in ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR")
    }
    log = course / "nbgrader.log"
    with log.open("wb") as output:
        status = subprocess.call(
            [sys.executable, "-m", "nbgrader", command, ASSIGNMENT, *options],
            cwd=course,
            env=os.environ | private,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            timeout=timeout,
        )
    if status:
        text = log.read_text(encoding="utf-8", errors="replace")
        causes = re.findall(r"(?m)^\s*[\w.]+(?:Error|Entry): .*", text) or text.strip().splitlines()
        raise UserError(f"nbgrader {command} failed: {''.join(causes[-1:]).strip()}")
