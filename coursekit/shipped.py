"""Where the project's own notebooks and data are, and whether some data is the shipped data."""

import zlib
from pathlib import Path

import numpy as np
from IPython.display import display

from coursekit.report import say
from helpers import Array

_PACKAGE = Path(__file__).parent
# A wheel carries the notebooks inside the package; a checkout has them beside it.
NOTEBOOKS = (_PACKAGE if (_PACKAGE / "notebooks").is_dir() else _PACKAGE.parent) / "notebooks"
TRAINING_POINTS = NOTEBOOKS / "data" / "training_points.csv"

_CHECKSUM = 0x70562033  # of the values, since the file is the very thing that students replace


def note_if_replaced(x: Array, y: Array) -> None:
    """Show a notice if x and y are not the data that the notebooks' prose was written for."""
    values = np.column_stack([x, y]).astype("<f8") + 0.0
    if zlib.crc32(values.tobytes()) != _CHECKSUM:
        display(
            say(f"""
            > **You are using your own data ({len(y):,} points).** The tables, figures and answers
            > are computed from it. The written interpretation and the captions were for the
            > shipped data, and may not hold for yours.""")
        )
