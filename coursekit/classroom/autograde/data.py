"""Whether work that reads its data from a file, as the walkthrough does, used what was set."""

import re
from pathlib import Path

import numpy as np
from nbformat import NotebookNode

from coursekit import read_points
from coursekit.classroom.submissions.attempts import Attempt
from helpers import find_optimum


def is_other(attempt: Attempt, ours: Path, s: float) -> bool:
    if attempt.data and not _same_points(attempt.data, ours):
        return True
    return _shows_another_optimum(attempt.notebook, ours, s)


def _points_in(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """The points of a file, or none if only a notebook's own arguments can read it."""
    try:
        return read_points(path)
    except ValueError:
        return np.empty((0, 2)), np.empty(0)


def _same_points(theirs: Path, ours: Path) -> bool:
    if theirs.read_bytes() == ours.read_bytes():
        return True
    (x, y), (our_x, our_y) = _points_in(theirs), _points_in(ours)
    return bool(y.size) and np.array_equal(x, our_x) and np.array_equal(y, our_y)


def _shows_another_optimum(submitted: NotebookNode, ours: Path, s: float) -> bool:
    """The w* that the notebook last printed is the only trace of its data."""
    outputs = str([cell.get("outputs") for cell in submitted.cells]).replace("\N{MINUS SIGN}", "-")
    row = re.search(r"\{w\}\^\*\$" + r" \| (-?\d+\.\d{3})" * 4, outputs)
    if not row:
        return False
    x, y = _points_in(ours)
    shown = [float(w) for w in row.groups()[:3]]
    return bool(y.size) and abs(find_optimum(x, y, s) - shown).max() > 0.002
