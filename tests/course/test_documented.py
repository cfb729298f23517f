"""What the docs promise: the calls of docs/methods.md, and one order for the notebooks."""

import inspect
import pydoc
import re

import numpy as np

import coursekit
import helpers
from coursekit import ising, scaling  # noqa: F401
from support import ROOT, TRAINING_POINTS, notebooks_in_tables


def test_each_call_in_the_table_works_as_written(data):
    x, y = data
    names = {
        "x": x[:20],
        "y": y[:20],
        "path": TRAINING_POINTS,
        "w": np.ones(3),
        "start": np.ones(3),
        "energy": helpers.energy_function(x, y),
        "rng": np.random.default_rng(0),
        "s": 1.0,
        "standardise": True,
        **dict.fromkeys(["n_samples", "size", "T", "n_sweeps"], 4),
    }
    manual = (ROOT / "docs" / "methods.md").read_text(encoding="utf-8")
    rows = re.findall(r"(?m)^\| `((?:helpers|coursekit)[\w.]+)\((.*?)\)` \|(.*)", manual)
    assert len(rows) >= 14
    for name, written, gives in rows:
        function = eval(name, {"helpers": helpers, "coursekit": coursekit})
        shown = inspect.signature(eval(f"lambda {written.removesuffix(', ...')}: None")).parameters
        real = inspect.signature(function).parameters
        assert list(shown) == list(real)[: len(shown)], name
        assert all(shown[p].default == real[p].default for p in shown), name
        result = function(**{p: names[p] for p in shown if p in names})
        result = result[1] if name.endswith("choose_units") else result
        for attribute in re.findall(r"`\.(\w+)", gives.partition("each with")[0]):
            assert hasattr(result, attribute), (name, attribute)


def test_help_shows_the_short_names_of_types():
    text = pydoc.render_doc(helpers.metropolis)
    assert "Energy" in text and "numpy." not in text


def test_the_readme_lists_every_notebook_in_the_maps_order():
    listed = notebooks_in_tables("README.md")
    assert listed == notebooks_in_tables("docs/course.md")
    assert sorted(listed) == sorted(path.stem for path in ROOT.glob("notebooks/[0-9]*.ipynb"))
