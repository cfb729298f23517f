"""Whether some data is the shipped data."""

import numpy as np
from IPython.display import display

from coursekit.places import NOTEBOOKS as NOTEBOOKS
from coursekit.places import TRAINING_POINTS as TRAINING_POINTS
from coursekit.report import say
from helpers import Array, p1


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
