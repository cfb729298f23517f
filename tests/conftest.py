import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import matplotlib
import nbval.plugin
import pytest
from hypothesis import settings

from coursekit import exact_posterior, read_points
from support import TRAINING_POINTS
from support.browser import serving
from support.extras import chromium_path

matplotlib.use("agg")
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


def pytest_configure(config):
    """Have nbval start its kernels beside the tests' copy of the data."""
    scratch, kernel = TemporaryDirectory(), nbval.plugin.RunningKernel
    config.add_cleanup(scratch.cleanup)
    shutil.copytree(TRAINING_POINTS.parent, Path(scratch.name, "data"))
    nbval.plugin.RunningKernel = lambda name, cwd, **options: kernel(name, scratch.name, **options)


@pytest.fixture(scope="session")
def data():
    return read_points(TRAINING_POINTS)


@pytest.fixture(scope="session")
def exact(data):
    return exact_posterior(*data)


@pytest.fixture(scope="session")
def chromium(needs):
    needs("browser")
    return chromium_path()


@pytest.fixture(scope="session")
def jupyter(chromium, tmp_path_factory):
    """One server over every test's tmp_path."""
    with serving(tmp_path_factory.getbasetemp(), chromium) as server:
        yield server


@pytest.fixture
def ran(monkeypatch, needs):
    """Grading with no kernel. This lists the notebooks that would have run."""
    needs("instructor")
    from support.classes import without_kernels

    return without_kernels(monkeypatch)
