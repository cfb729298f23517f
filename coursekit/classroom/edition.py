"""The edition: one source notebook, filled in from one settings file.

The source is an nbgrader notebook. Each {{name}} in it is filled in here, and a cell tagged
`rubric` says how to mark the answer above it. docs/edition.md lists the names.
"""

import inspect
import os
import re
import subprocess
import sys
import textwrap
from copy import deepcopy
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path

import nbformat
import numpy as np
from nbformat import NotebookNode
from nbformat.v4 import new_markdown_cell

import helpers
from coursekit import read_points, selfcheck
from coursekit.classroom import UserError, folders, legacy
from coursekit.classroom.execute import read_notebook
from coursekit.classroom.legacy import merge as merge
from coursekit.classroom.problem import CHAINS, Problem, pose
from coursekit.classroom.settings import DEFAULTS, Settings, read_settings, unknown
from coursekit.report import literal, table
from coursekit.shipped import NOTEBOOKS, TRAINING_POINTS

ASSIGNMENT = "mcmc"
SOURCE = DEFAULTS.with_suffix(".ipynb")
_FIELD = re.compile(r"\{\{(\w+)\}\}")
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
        return {_id(cell): cell.source for cell in self.solved.cells if _role(cell).get("solution")}

    @property
    def points(self) -> dict[str, float]:
        return _points(self.source)

    @cached_property
    def rubric(self) -> dict[str, str]:
        """How to mark each answer that is marked by hand."""
        texts = {
            name: self.rubric_cells.get(name, "") for name in self.points if name in self.answers
        }
        needed = any("_ranges}}" in text for text in texts.values())
        return {
            name: _fill(text, self.problem.ranges if needed else {}) or "See the model answer."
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
        ours, theirs = _constants(self.student), _constants(submitted)
        changed = any(theirs[name] != value for name, value in ours.items() if name in theirs)
        outputs = [out for cell in (ran.cells if ran else []) for out in cell.get("outputs", [])]
        noted = any("E is no longer the loss" in out.get("text", "") for out in outputs)
        if data_file and data_file.is_file() and "training_data" not in theirs:
            try:
                x, y = read_points(data_file)
                changed |= not (np.array_equal(x, self.x) and np.array_equal(y, self.y))
            except ValueError:
                changed |= data_file.read_bytes() != self.data.read_bytes()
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
    problem, doubts = pose(chosen, data)
    doubts += _ignored_helpers(folder)
    old = legacy.source(worked) if worked and not own_source.is_file() else None
    if old and chosen.path == DEFAULTS:
        edition = Edition(_tidy(old), chosen, problem, worked[0].parent, data)
    else:
        if old:
            doubts.append(
                f"with a settings file, the notebooks in {worked[0].parent} are not used."
            )
        origin = own_source if own_source.is_file() else SOURCE
        notebook, rubric = _compose(read_notebook(origin), chosen, problem)
        edition = Edition(notebook, chosen, problem, origin, data, rubric)
    for doubt in doubts:
        print(f"Warning: {doubt}", file=sys.stderr)
    return edition


def given_code() -> str:
    """The network and its loss, as the installed source gives them to students."""
    cells = read_notebook(SOURCE).cells
    return "\n\n\n".join(cell.source for cell in cells if _id(cell) in ("given_p1", "given_loss"))


def _worked(source: Path | None) -> list[Path]:
    if find_spec("nbgrader") is None:
        raise UserError(
            'this needs nbgrader. In the repository, run: pip install -e ".[instructor]"'
        )
    return folders.worked_notebooks(source or Path.cwd())


def _ignored_helpers(folder: Path) -> list[str]:
    """The edition takes nothing from helpers.py, so say so if someone has changed that."""
    remedy = f"The edition does not use it: change {DEFAULTS.name} or {SOURCE.name} instead."
    installed, copy = Path(helpers.__file__), folder / "helpers.py"
    x, y, w = np.array([[1.0, 2.0], [-3.0, 0.5]]), np.array([1, 0]), np.array([0.3, -0.7, 0.2])
    given: dict = {"np": np}
    exec(given_code(), given)
    alike = {
        "p1": np.allclose(helpers.p1(x, w), given["p1"](x, w)),
        "loss": np.allclose(helpers.loss(w, x, y, 2.0), given["loss"](w, x, y, 2.0)),
        "TEST_POINTS": read_settings(None).test_points == helpers.TEST_POINTS,
        "step": inspect.signature(helpers.metropolis).parameters["step"].default == selfcheck.WIDTH,
    }
    edited = [
        f"{name} has been changed in {installed}." for name, same in alike.items() if not same
    ]
    if copy.is_file() and copy.read_bytes().split() != installed.read_bytes().split():
        edited.append(f"{copy} differs from the installed helpers.py.")
    return [f"{what} {remedy}" for what in edited]


def _compose(
    notebook: NotebookNode, settings: Settings, problem: Problem
) -> tuple[NotebookNode, dict[str, str]]:
    """The source with the settings filled in, and its rubric taken out."""
    cells: list[NotebookNode] = []
    rubric: dict[str, str] = {}
    for cell in notebook.cells:
        if "rubric" in cell.metadata.get("tags", []):
            answers = [_id(c) for c in cells if _role(c).get("solution")]
            rubric["".join(answers[-1:])] = cell.source
        else:
            cells.append(cell)
    notebook.cells = cells
    _apportion(notebook, settings)
    extra, taken = [], {name.split("_")[0] for name in _points(notebook)}
    letters = [letter for letter in "efghijklmnopqrstuvwxyz" if letter not in taken]
    for part, question in zip(letters, settings.questions, strict=False):
        heading = f"## Part ({part}): a further question ({_worth(question.points)})"
        role = {"grade_id": f"{part}_question", "points": question.points}
        role |= {"grade": True, "solution": True, "locked": False, "schema_version": 3}
        extra += [
            new_markdown_cell(f"{heading}\n\n{question.text}"),
            new_markdown_cell(question.answer or "No model answer.", metadata={"nbgrader": role}),
        ]
    points = _points(NotebookNode(cells=cells + extra))
    values = _values(settings, problem, points)
    for cell in cells:
        cell.source = _fill(cell.source, values)
        if stray := [name for name in _FIELD.findall(cell.source) if name not in settings.title]:
            raise UserError(f"{SOURCE.name}: {{{{{stray[0]}}}}}: {unknown(stray[0], values)}")
        if cell.cell_type == "code" and not _role(cell).get("solution"):
            cell.source = _set_constants(cell.source, problem)
    rubric = {name: _fill(text, values) for name, text in rubric.items()}
    rubric |= {_id(cell): q.rubric for cell, q in zip(extra[1::2], settings.questions, strict=True)}
    end = next((i for i, cell in enumerate(cells) if _id(cell) == "given_end"), len(cells))
    cells[end:end] = extra
    notebook.metadata = NotebookNode(title=settings.title)
    return _tidy(notebook), rubric


def _apportion(notebook: NotebookNode, settings: Settings) -> None:
    """Set the points. A part's are shared among its answers in the source's proportions."""
    roles = {_id(cell): _role(cell) for cell in notebook.cells if _role(cell).get("grade")}
    parts = {name: name.split("_")[0] for name in roles}
    known = [*dict.fromkeys(parts.values()), *roles]
    for key, total in settings.points.items():
        if key not in known:
            raise settings.fault(f"points.{key}", f"there is no such part; {unknown(key, known)}")
        if key in roles:
            roles[key].points = total
            continue
        names = [name for name in roles if parts[name] == key]
        free = [name for name in names if name not in settings.points]
        left = round(total - sum(settings.points.get(name, 0) for name in names), 9)
        if left < 0 or (left and not free):
            remedy = (
                f"its answers' own points come to {total - left:g}. Change or delete this line."
            )
            raise settings.fault(f"points.{key}", remedy)
        shares = np.cumsum([0, *(roles[name].points or 1e-9 for name in free)])
        unit = 0.5 if left >= len(free) + 1 else 0.05
        edges = [*(np.round(shares[:-1] / shares[-1:] * left / unit) * unit).clip(max=left), left]
        for name, share in zip(free, np.diff(edges), strict=True):
            roles[name].points = round(float(share), 9)


def _values(settings: Settings, problem: Problem, points: dict[str, float]) -> dict[str, str]:
    totals: dict[str, float] = {}
    for name, worth in points.items():
        totals[name.split("_")[0]] = totals.get(name.split("_")[0], 0) + worth
    places = {literal(k): [f"{v:g}" for v in point] for k, point in problem.test_points.items()}
    return {
        **{name: _worth(worth) for name, worth in (totals | points).items()},
        "total": _worth(sum(points.values())),
        "title": literal(settings.title),
        "due": _due(settings.due),
        "n": f"{len(problem.y):,}",
        "s": f"{problem.s:g}",
        "units": " Each feature has been scaled to have mean 0 and standard deviation 1."
        * settings.standardise,
        "test_points": table(["$x_1$", "$x_2$"], places).text.replace("| -", "| \N{MINUS SIGN}"),
        "K": f"{_advised_length(problem):,}",
        **problem.exact_results,
        "chains": str(CHAINS),
    }


def _advised_length(problem: Problem) -> int:
    """A K that takes a plain loop a few seconds."""
    return 100_000 if len(problem.y) <= 200 else 50_000 if len(problem.y) <= 500 else 20_000


def _set_constants(code: str, problem: Problem) -> str:
    """Put the data, the checks and the settings in place of the source's own lines for them."""
    rows = [
        f"[{a!r},{b!r},{c:g}]," for (a, b), c in zip(problem.x.tolist(), problem.y, strict=True)
    ]
    data = textwrap.fill(" ".join(rows), 96, initial_indent="    ", subsequent_indent="    ")
    checks = Path(selfcheck.__file__).read_text(encoding="utf-8")
    lines = {
        "training_data = .*": f"training_data = np.array([\n{data}\n])",
        "s = .*": f"s = {problem.s!r}",
        "TEST_POINTS = .*": f"TEST_POINTS = {problem.test_points!r}".replace("'", '"'),
        "from coursekit.selfcheck import SelfCheck": (
            "# The checks have their own namespace, where no name of yours can upset them.\n"
            f"_checks = {{'__name__': 'selfcheck'}}\nexec(r'''\n{checks}''', _checks)\n"
            "SelfCheck = _checks['SelfCheck']"
        ),
    }
    pattern = "(?m)^(?:" + "|".join(f"({line})" for line in lines) + ")$"
    return re.sub(pattern, lambda found: [*lines.values()][(found.lastindex or 0) - 1], code)


def _constants(notebook: NotebookNode) -> dict[str, list[float]]:
    """The numbers with which a notebook first sets its data, s and test points."""
    code = "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "code")
    patterns = {
        "training_data": r"np\.array\(([^)]*)",
        "TEST_POINTS": r"\{([^}]*)",
        "s": r"([\d.][^#\n]*)",
    }
    number = r"(?<![\w\"'])-?\d*\.?\d+(?:e[-+]?\d+)?"
    return {
        name: [float(value) for value in re.findall(number, found[1])]
        for name, pattern in patterns.items()
        if (found := re.search(rf"(?m)^{name} *= *{pattern}", code))
    }


def _tidy(notebook: NotebookNode) -> NotebookNode:
    """No outputs, the standard kernel, and a name for every cell. Unnamed ones are locked."""
    given = {"grade": False, "solution": False, "locked": True, "schema_version": 3}
    for n, cell in enumerate(notebook.cells):
        if not _id(cell):
            cell.metadata.nbgrader = nbformat.from_dict(given | {"grade_id": f"given_cell_{n}"})
        cell.id = _id(cell)
        if cell.cell_type == "code":
            cell.outputs, cell.execution_count = [], None
    notebook.nbformat_minor = 5
    notebook.metadata.kernelspec = NotebookNode(
        name="python3", display_name="Python 3", language="python"
    )
    return notebook


def _fill(text: str, values: dict[str, str]) -> str:
    return _FIELD.sub(lambda found: values.get(found[1], found[0]), text)


def _worth(points: float) -> str:
    return f"{points:g} point{'s' * (points != 1)}"


def _due(due: datetime | None) -> str:
    if due is None:
        return ""
    hour = "" if f"{due:%H%M%S}" == "235959" else f" at {due:%H:%M %Z}".rstrip()
    return f"**Due {due:%A} {due.day} {due:%B %Y}{hour}.** "


def _role(cell: NotebookNode) -> NotebookNode:
    return cell.metadata.get("nbgrader", NotebookNode())


def _id(cell: NotebookNode) -> str:
    return _role(cell).get("grade_id", "")


def _points(notebook: NotebookNode) -> dict[str, float]:
    return {_id(c): float(_role(c).points) for c in notebook.cells if _role(c).get("grade")}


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
