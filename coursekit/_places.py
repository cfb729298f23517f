"""Where the project's own notebooks are."""

from pathlib import Path

_PACKAGE = Path(__file__).parent
# A wheel carries the notebooks inside the package; a checkout has them beside it.
NOTEBOOKS = (_PACKAGE if (_PACKAGE / "notebooks").is_dir() else _PACKAGE.parent) / "notebooks"
TRAINING_POINTS = NOTEBOOKS / "data" / "training_points.csv"
PENGUINS = NOTEBOOKS / "data" / "penguins_raw.csv"


def shipped_notebooks() -> list[Path]:
    return sorted(NOTEBOOKS.glob("[0-9][0-9]_*.ipynb"))
