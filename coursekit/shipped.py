"""Where the project's own notebooks and data are, and whether some data is the shipped data."""

from pathlib import Path

import numpy as np
from IPython.display import display

from coursekit.report import say
from helpers import Array, p1

_PACKAGE = Path(__file__).parent
# A wheel carries the notebooks inside the package; a checkout has them beside it.
NOTEBOOKS = (_PACKAGE if (_PACKAGE / "notebooks").is_dir() else _PACKAGE.parent) / "notebooks"
TRAINING_POINTS = NOTEBOOKS / "data" / "training_points.csv"


def is_shipped(x: Array, y: Array) -> bool:
    """Judged by the data's recipe, since its file is the very thing that students replace."""
    rng = np.random.default_rng(414)
    points = rng.normal((3, 1), 2, (80, 2)).round(2)
    labels = rng.random(80) < p1(points, (-1, 2.5, 1.5))
    return np.array_equal(y, labels) and np.allclose(x, points)


def note_if_replaced(x: Array, y: Array) -> None:
    """The notice that version 1's notebooks show, whose prose holds only for the shipped data."""
    if not is_shipped(x, y):
        display(
            say(f"""
            > **You are using your own data ({len(y):,} points).** The tables, figures and answers
            > are computed from it. The written interpretation and the captions were for the
            > shipped data, and may not hold for yours.""")
        )
