"""Filling in the source notebook from the settings.

The source is an nbgrader notebook. Each {{name}} in its Markdown is filled in, and a cell tagged
`rubric` says how to mark the answer above it. docs/edition.md lists the names.
"""

import re
import textwrap
from datetime import datetime
from pathlib import Path

import nbformat
import numpy as np
from nbformat import NotebookNode
from nbformat.v4 import new_markdown_cell

from coursekit import selfcheck
from coursekit.classroom import UserError
from coursekit.classroom.edition.problem import CHAINS, RANGES, Problem
from coursekit.classroom.edition.settings import Settings, unknown
from coursekit.classroom.grade.restore import grade_id, has_role
from coursekit.report import literal, table

_FIELD = re.compile(r"\{\{(\w+)\}\}")


def compose(
    notebook: NotebookNode, settings: Settings, problem: Problem
) -> tuple[NotebookNode, dict[str, str]]:
    """The source with the settings filled in, and its rubric taken out."""
    cells: list[NotebookNode] = []
    rubric: dict[str, str] = {}
    for cell in notebook.cells:
        if "rubric" in cell.metadata.get("tags", []):
            answers = [grade_id(c) for c in cells if has_role(c, "solution")]
            rubric["".join(answers[-1:])] = cell.source
        else:
            cells.append(cell)
    notebook.cells = cells
    _apportion(notebook, settings)
    extra, taken = [], {name.split("_")[0] for name in points_of(notebook)}
    letters = [letter for letter in "efghijklmnopqrstuvwxyz" if letter not in taken]
    for part, question in zip(letters, settings.questions, strict=False):
        heading = f"## Part ({part}): a further question ({_worth(question.points)})"
        marks = {"grade_id": f"{part}_question", "points": question.points}
        marks |= {"grade": True, "solution": True, "locked": False, "schema_version": 3}
        extra += [
            new_markdown_cell(f"{heading}\n\n{question.text}"),
            new_markdown_cell(question.answer or "No model answer.", metadata={"nbgrader": marks}),
        ]
    points = points_of(NotebookNode(cells=cells + extra))
    values = _values(settings, problem, points)
    prose = [cell for cell in cells if cell.cell_type == "markdown"]
    for text, lazy in [*((c.source, ()) for c in prose), *((r, RANGES) for r in rubric.values())]:
        for name in set(_FIELD.findall(text)) - {*values, *lazy}:
            raise UserError(f"edition.ipynb: there is no {{{{{name}}}}}; {unknown(name, values)}")
    for cell in prose:
        cell.source = fill(cell.source, values)
    _set_constants(next((c for c in cells if grade_id(c) == "given_setup"), None), problem)
    for cell in cells:
        if grade_id(cell) == "given_loss":  # or energy_function(x, y) would be another problem's
            cell.source = cell.source.replace("s=1.0)", f"s={problem.s!r})")
    rubric = {name: fill(text, values) for name, text in rubric.items()}
    rubric |= {
        grade_id(cell): q.rubric for cell, q in zip(extra[1::2], settings.questions, strict=True)
    }
    end = next((i for i, cell in enumerate(cells) if grade_id(cell) == "given_end"), len(cells))
    cells[end:end] = extra
    notebook.metadata = NotebookNode(title=settings.title)
    return tidy(notebook), rubric


def _apportion(notebook: NotebookNode, settings: Settings) -> None:
    """Set the points. A part's are shared among its answers in the source's proportions."""
    roles = {
        grade_id(cell): cell.metadata.nbgrader for cell in notebook.cells if has_role(cell, "grade")
    }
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
        weights = np.array([roles[name].points or 1e-9 for name in free])
        shares = np.round(left * weights / weights.sum(), 2)
        if free:  # the rounding's remainder goes to an answer whose weight is its own, if any is
            alike = (weights == weights[:, None]).sum(axis=1)
            shares[np.lexsort((-weights, alike))[0]] += left - shares.sum()
        for name, share in zip(free, shares, strict=True):
            roles[name].points = round(float(share), 9)


def _values(settings: Settings, problem: Problem, points: dict[str, float]) -> dict[str, str]:
    totals: dict[str, float] = {}
    for name, worth in points.items():
        totals[name.split("_")[0]] = totals.get(name.split("_")[0], 0) + worth
    places: dict[str, tuple[float, ...]]
    places = {literal(name): point for name, point in problem.test_points.items()}
    columns = ["$x_1$", "$x_2$"]
    if settings.standardise:
        columns += ["$x_1$ before scaling", "$x_2$ before scaling"]
        places = {
            literal(n): (*p, *settings.test_points[n]) for n, p in problem.test_points.items()
        }
    return {
        **{name: _worth(worth) for name, worth in (totals | points).items()},
        "total": _worth(sum(points.values())),
        "title": literal(settings.title),
        "due": _due(settings.due),
        "n": f"{len(problem.y):,}",
        "s": f"{problem.s:g}",
        "units": " Each feature has been scaled to have mean 0 and standard deviation 1."
        * settings.standardise,
        "test_points": table(columns, places, "g").text,
        "K": f"{_advised_length(problem):,}",
        **problem.exact_results,
        "chains": str(CHAINS),
    }


def _advised_length(problem: Problem) -> int:
    """A K that takes a plain loop a tenth or so of the time that a cell is allowed."""
    return 100_000 if len(problem.y) <= 200 else 50_000 if len(problem.y) <= 500 else 20_000


def _set_constants(cell: NotebookNode | None, problem: Problem) -> None:
    """Put the data, the checks and the settings in place of the source's own lines for them."""
    rows = [
        f"[{a!r},{b!r},{c:g}]," for (a, b), c in zip(problem.x.tolist(), problem.y, strict=True)
    ]
    data = textwrap.fill(" ".join(rows), 96, initial_indent="    ", subsequent_indent="    ")
    checks = Path(selfcheck.__file__).read_text(encoding="utf-8")
    lines = {
        "training_data =": f"training_data = np.array([\n{data}\n])",
        "s =": f"s = {problem.s!r}",
        "TEST_POINTS =": f"TEST_POINTS = {problem.test_points!r}".replace("'", '"'),
        "from coursekit.selfcheck import SelfCheck": (
            "# The checks have their own namespace, where no name of yours can upset them.\n"
            f"_checks = {{'__name__': 'selfcheck'}}\nexec(r'''\n{checks}''', _checks)\n"
            "SelfCheck = _checks['SelfCheck']"
        ),
    }
    for start, text in lines.items():
        found = re.search(f"(?m)^{start}.*", cell.source) if cell else None
        if not (cell and found):
            raise UserError(f"edition.ipynb: the cell given_setup must keep its line `{start}`.")
        cell.source = cell.source[: found.start()] + text + cell.source[found.end() :]


def constants(notebook: NotebookNode) -> dict[str, list[float]]:
    """The numbers with which a notebook's given cells set its data, s and test points."""
    cells = [cell.source for cell in notebook.cells if cell.cell_type == "code"]
    code = "\n".join(text for text in cells if re.search(r"SelfCheck\(|energy_function\(", text))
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


def tidy(notebook: NotebookNode) -> NotebookNode:
    """No outputs, the standard kernel, and a name for every cell. Unnamed ones are locked."""
    given = {"grade": False, "solution": False, "locked": True, "schema_version": 3}
    for n, cell in enumerate(notebook.cells):
        if not grade_id(cell):
            cell.metadata.nbgrader = nbformat.from_dict(given | {"grade_id": f"given_cell_{n}"})
        cell.id = grade_id(cell)
        if cell.cell_type == "code":
            cell.outputs, cell.execution_count = [], None
    notebook.nbformat_minor = 5
    notebook.metadata.kernelspec = NotebookNode(
        name="python3", display_name="Python 3", language="python"
    )
    return notebook


def fill(text: str, values: dict[str, str]) -> str:
    return _FIELD.sub(lambda found: values.get(found[1], found[0]), text)


def _worth(points: float) -> str:
    return f"{points:g} point{'s' * (points != 1)}"


def _due(due: datetime | None) -> str:
    if due is None:
        return ""
    hour = "" if f"{due:%H%M%S}" == "235959" else f" at {due:%H:%M %Z}".rstrip()
    return f"**Due {due:%A} {due.day} {due:%B %Y}{hour}.** "


def points_of(notebook: NotebookNode) -> dict[str, float]:
    return {
        grade_id(c): float(c.metadata.nbgrader.points)
        for c in notebook.cells
        if has_role(c, "grade")
    }
