"""A pytest plugin: how the tests are shared among the cores."""

import os

import pytest

# Before NumPy loads. The workers and their kernels inherit it, and would else fight for the cores.
for library in ("OPENBLAS", "OMP", "MKL"):
    os.environ[f"{library}_NUM_THREADS"] = "1"

# Begun first, so that no core is left waiting at the end for one of these to finish.
_LONGEST = ("test_book", "test_browser", "test_marks", "test_handin", "test_reruns", "test_picker")


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: item.path.suffix != ".ipynb" and item.path.stem not in _LONGEST)


@pytest.hookimpl(wrapper=True)
def pytest_xdist_auto_num_workers(config):
    """A file goes to one worker whole, so for a single file there are none."""
    cores = yield
    files = {argument.partition("::")[0] for argument in config.args}
    return 0 if len(files) == 1 and os.path.isfile(*files) else cores
