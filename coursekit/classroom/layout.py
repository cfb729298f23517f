"""What the assignment's files are called, and where its notebooks are."""

from pathlib import Path

from coursekit.classroom import UserError

EDITION = "assignment.ipynb"
DATA = "data/training_points.csv"
_WORKED = [
    "01_network_and_loss.ipynb",
    "02_detailed_balance.ipynb",
    "03_metropolis_sampler.ipynb",
    "04_mean_vs_optimum.ipynb",
    "05_prediction_histograms.ipynb",
]
PICTURES = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".svg", ".bmp", ".tif", ".tiff")
STUDENT_README = Path(__file__).parent / "source" / "student_readme.md"


def worked_notebooks(folder: Path) -> list[Path]:
    """Notebooks 01 to 05, from this folder or its notebooks/. Empty if there are none."""
    for place in (folder, folder / "notebooks"):
        missing = [name for name in _WORKED if not (place / name).is_file()]
        if not missing:
            return [place / name for name in _WORKED]
        if missing != _WORKED:
            raise UserError(f"{place.resolve()} lacks {', '.join(missing)}.")
    return []
