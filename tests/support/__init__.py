"""What several test files share."""

import re
from pathlib import Path

TESTS = Path(__file__).parents[1]
ROOT = TESTS.parent
STORED = TESTS / "stored"  # files that earlier releases wrote
TRAINING_POINTS = TESTS / "data" / "training_points.csv"  # users replace the notebooks' copy


def notebooks_in_tables(page):
    """The notebooks that have a row in this Markdown page's tables, in their order there."""
    text = (ROOT / page).read_text(encoding="utf-8")
    return re.findall(r"(?m)^\|.*?notebooks/(\w+)\.ipynb", text)
