import os
import shutil
from importlib.util import find_spec
from pathlib import Path

import matplotlib
import pytest
from hypothesis import settings

from coursekit import exact_posterior, read_points

TRAINING_POINTS = Path(__file__).parent / "data" / "training_points.csv"  # users replace theirs

matplotlib.use("agg")
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    return read_points(TRAINING_POINTS)


@pytest.fixture(scope="session")
def exact(data):
    return exact_posterior(*data)


@pytest.fixture(scope="session")
def needs():
    """Skip a test whose extra is missing, unless this run has promised every extra."""

    def check(present, what):
        if not present:
            stop = pytest.fail if os.environ.get("COURSEKIT_REQUIRE_EXTRAS") else pytest.skip
            stop(f"needs {what}")

    return check


@pytest.fixture(scope="session")
def chromium(needs):
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    needs(path and find_spec("playwright"), "Chromium on PATH, and playwright (the dev extra)")
    return path
