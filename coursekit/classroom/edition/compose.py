"""Filling in the source notebook from the settings.

The source is an nbgrader notebook. Each {{name}} in its Markdown is filled in, and a cell tagged
`rubric` says how to mark the answer above it. docs/edition.md lists the names.
"""

import re
from collections.abc import Collection
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np
from nbformat import NotebookNode
from nbformat.v4 import new_markdown_cell

from coursekit.classroom import UserError
from coursekit.classroom.cells import grade_id, has_role, part_of, points_of
from coursekit.classroom.edition import checks, setup_cell
from coursekit.classroom.edition.pictures import Pictures
from coursekit.classroom.edition.problem import CHAINS, RANGES, Problem
from coursekit.classroom.edition.settings import Settings, unknown
from coursekit.classroom.edition.setup_cell import SETUP
from coursekit.classroom.edition.student import tidy
from coursekit.report import counted, literal, table

_FIELD = re.compile(r"\{\{(\w+)\}\}")


def embed_pictures(
    notebook: NotebookNode, origin: Path, settings: Settings
) -> tuple[Settings, dict[str, bytes]]:
    """Put the notebook's pictures in its text. Returns such settings too, and the files read."""
    pictures = Pictures()
    for n, cell in enumerate(notebook.cells, start=1):
        attached = cell.pop("attachments", None)
        if cell.cell_type == "markdown":
            place = f"{origin}, cell {grade_id(cell) or n}"
            cell.source = pictures.embed(cell.source, origin.parent, place, attached)
    questions = []
    for n, question in enumerate(settings.questions, start=1):
        where = settings.path.parent, f"{settings.path}: questions[{n}]"
        texts: dict[str, Any] = {
            key: pictures.embed(getattr(question, key), *where)
            for key in ("text", "answer", "rubric")
        }
        questions.append(replace(question, **texts))
    return replace(settings, questions=questions), pictures.files


def compose(
    notebook: NotebookNode, settings: Settings, problem: Problem, earlier_checks: str | None = None
) -> tuple[NotebookNode, dict[str, str]]:
    """The source with the settings filled in, and its rubric taken out.

    `earlier_checks` is the text of an earlier release's checks, to use in place of those installed.
    """
    rubric = _take_rubric(notebook)
    _apportion(notebook, settings)
    extra, extra_rubric = _further_questions(notebook, settings)
    values = _values(settings, problem, points_of({"cells": notebook.cells + extra}))
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            _require_known(cell.source, values)
            _require_no_results(cell, problem)
            cell.source = fill(cell.source, values)
    for name, text in rubric.items():
        _require_known(text, [*values, *RANGES])
        rubric[name] = fill(text, values)
    _set_problem(notebook, problem, earlier_checks or checks.joined())

    names = [grade_id(cell) for cell in notebook.cells]
    end = names.index("given_end") if "given_end" in names else len(names)
    notebook.cells[end:end] = extra
    notebook.metadata = NotebookNode(title=settings.title)
    return tidy(notebook), rubric | extra_rubric


def _take_rubric(notebook: NotebookNode) -> dict[str, str]:
    """Remove the rubric's cells. Returns their texts, by the answer above each."""
    cells, answer = [], ""
    rubric: dict[str, str] = {}
    for n, cell in enumerate(notebook.cells, start=1):
        if "rubric" not in map(str.casefold, cell.metadata.get("tags", [])):
            cells.append(cell)
            if has_role(cell, "solution"):
                answer = grade_id(cell) if has_role(cell, "grade") else ""
        elif answer:
            rubric[answer] = f"{rubric.get(answer, '')}\n\n{cell.source}".strip()
        else:
            raise UserError(
                f"edition.ipynb: cell {n} is a rubric that no marker would see. "
                "Put it under an answer that is marked by hand."
            )
    notebook.cells = cells
    return rubric


def _further_questions(
    notebook: NotebookNode, settings: Settings
) -> tuple[list[NotebookNode], dict[str, str]]:
    """The cells and the rubric of the questions that the settings add."""
    taken = {part_of(name) for name in points_of(notebook)}
    letters = [letter for letter in "efghijklmnopqrstuvwxyz" if letter not in taken]
    cells, rubric = [], {}
    for part, question in zip(letters, settings.questions, strict=False):
        name = f"{part}_question"
        heading = f"## Part ({part}): a further question ({_worth(question.points)})"
        marks = {"grade_id": name, "points": question.points}
        marks |= {"grade": True, "solution": True, "locked": False, "schema_version": 3}
        cells += [
            new_markdown_cell(f"{heading}\n\n{question.text}"),
            new_markdown_cell(question.answer or "No model answer.", metadata={"nbgrader": marks}),
        ]
        rubric[name] = question.rubric
    return cells, rubric


def _require_known(text: str, known: Collection[str]) -> None:
    for name in _FIELD.findall(text):
        if name not in known:
            raise UserError(f"edition.ipynb: there is no {{{{{name}}}}}; {unknown(name, known)}")


def _require_no_results(cell: NotebookNode, problem: Problem) -> None:
    for name in _FIELD.findall(cell.source):
        if name in problem.exact_results and not has_role(cell, "solution"):
            raise UserError(
                f"edition.ipynb: {{{{{name}}}}} is an answer, and students get the cell that has "
                "it. Keep it to the model answers, and the cells tagged `rubric`."
            )


def _apportion(notebook: NotebookNode, settings: Settings) -> None:
    """Set the points. A part's are shared among its answers in the source's proportions."""
    roles = {
        grade_id(cell): cell.metadata.nbgrader for cell in notebook.cells if has_role(cell, "grade")
    }
    parts = {name: part_of(name) for name in roles}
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
        for name, share in zip(free, _shares(left, weights) if free else [], strict=True):
            roles[name].points = round(float(share), 9)


def _shares(total: float, weights: np.ndarray) -> np.ndarray:
    """In the roundest steps that leave each share within a third of its due, and add up."""
    due = total * weights / weights.sum()
    alike = (weights == weights[:, None]).sum(axis=1)
    for step in (0.5, 0.25, 0.1, 0.05, 0.01):
        shares = step * np.round(due / step)
        # The remainder goes to an answer whose weight is its own, if any is.
        shares[np.lexsort((-weights, alike))[0]] += total - shares.sum()
        if np.allclose(shares, due, rtol=1 / 3):
            break
    return shares


def _values(settings: Settings, problem: Problem, points: dict[str, float]) -> dict[str, str]:
    totals: dict[str, float] = {}
    for name, worth in points.items():
        totals[part_of(name)] = totals.get(part_of(name), 0) + worth
    places: dict[str, tuple[float, ...]]
    places = {literal(name): point for name, point in problem.test_points.items()}
    columns = ["$x_1$", "$x_2$"]
    units = ""
    if settings.standardise:
        units = " Each feature has been scaled to have mean 0 and standard deviation 1."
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
        "units": units,
        "test_points": table(columns, places, "g").text,
        "K": f"{_advised_length(problem):,}",
        "stretch": str(problem.stretch),
        **problem.exact_results,
        "chains": str(CHAINS),
    }


def _advised_length(problem: Problem) -> int:
    """A K that takes a plain loop a tenth or so of the time that a cell is allowed."""
    return 100_000 if len(problem.y) <= 200 else 50_000 if len(problem.y) <= 500 else 20_000


def _set_problem(notebook: NotebookNode, problem: Problem, code: str) -> None:
    """Put the data, s, the test points and the checks in the given code."""
    cells = {grade_id(cell): cell for cell in notebook.cells}
    if SETUP not in cells:
        raise UserError(f"edition.ipynb must keep its cell {SETUP}.")
    constants = {
        "training_data": np.column_stack([problem.x, problem.y]).tolist(),
        "s": problem.s,
        "TEST_POINTS": problem.test_points,
    }
    cells[SETUP].source = setup_cell.filled(cells[SETUP].source, constants, code)
    cells[SETUP].metadata.transient = {"remove_source": True}  # nbconvert then leaves it out
    if loss := cells.get("given_loss"):  # or energy_function(x, y) would be another problem's
        loss.source = loss.source.replace("s=1.0)", f"s={problem.s!r})")


def fill(text: str, values: dict[str, str]) -> str:
    return _FIELD.sub(lambda found: values.get(found[1], found[0]), text)


def _worth(points: float) -> str:
    return counted(f"{points:g}", "point")


def _due(due: datetime | None) -> str:
    if due is None:
        return ""
    hour = "" if f"{due:%H%M%S}" == "235959" else f" at {due:%H:%M %Z}".rstrip()
    return f"**Due {due:%A} {due.day} {due:%B %Y}{hour}.** "
