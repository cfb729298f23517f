"""What nbval cannot see: that outputs are stored, what is plotted, and whether the prose holds."""

import base64
import re

import matplotlib.pyplot as plt
import nbformat
import numpy as np
import pytest
from nbformat.v4 import new_code_cell, new_notebook

from coursekit.chains import summarise
from coursekit.classroom.execute import execute
from coursekit.classroom.start import start
from coursekit.shipped import NOTEBOOKS

PATHS = sorted(NOTEBOOKS.glob("*.ipynb"))


def outputs(notebook, kind="text/markdown"):
    every = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    return [output.data[kind] for output in every if kind in output.get("data", {})]


@pytest.mark.parametrize("path", PATHS, ids=lambda path: path.stem)
def test_stored_executed_and_clean(path):
    notebook = nbformat.read(path, 4)
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert [cell.execution_count for cell in code] == list(range(1, len(code) + 1))
    assert not re.search(
        r"(?i)nbval|widget-(view|state)|stderr|%\|", re.sub(r"\S{500,}", "", str(notebook))
    )
    for cell, following in zip(notebook.cells, notebook.cells[1:], strict=False):
        if outputs(new_notebook(cells=[cell]), "image/png"):
            assert "caption" in following.metadata.get("tags", []), cell.source
    for target in re.findall(r"\]\((\w+\.ipynb)\)", str(notebook)):
        assert (NOTEBOOKS / target).exists()


def test_readme_figure_is_the_notebooks():
    stored = [base64.b64decode(png) for png in outputs(nbformat.read(PATHS[4], 4), "image/png")]
    assert (NOTEBOOKS.parent / "docs" / "histograms.png").read_bytes() in stored


@pytest.fixture
def run(monkeypatch):
    """Run a notebook's cells in this process, and return its variables."""

    def run(number):
        monkeypatch.chdir(NOTEBOOKS)
        names = {}
        for cell in nbformat.read(PATHS[number - 1], 4).cells:
            if cell.cell_type == "code":
                exec(cell.source, names)
        return type("Variables", (), names)

    plt.close("all")
    with plt.rc_context():
        yield run
    plt.close("all")


def test_claims_of_part_a(run):
    v = run(2)
    good, squared, pairs = (v.examine(W) for W in v.rules.values())
    assert good[0] < 1e-16 and pairs[0] < 1e-16 and squared[0] > 1e-4
    assert (good[2], pairs[2]) == ("512", "256")
    assert abs(v.sampled.mean - v.exact_sum) < 4 * v.sampled.mcse < abs(v.A.mean() - v.exact_sum)
    for *_, ratio, rho, error in v.rows.values():
        assert abs(ratio - rho) < 4 * error < abs(ratio - rho**2)


def test_claims_of_parts_c_and_d(run):
    v = run(5)
    summary = summarise(v.samples)  # the same chain as in part (c)
    assert v.samples.shape == (3_000_000, 3) and not summary.too_short
    assert (abs(summary.mean - v.exact.mean) < 4 * summary.mcse).all()
    assert not (abs(summary.mean - v.w_star) < 4 * summary.mcse).all()
    assert (abs(summary.mean - v.w_star) < 0.5 * summary.sd).all()

    A, B, C = (np.quantile(v.predictions[name], [0.025, 0.975]) for name in "ABC")
    assert B[0] < 0.2 and B[1] > 0.8 and A[1] < 0.05 and C[0] > 0.99
    assert min("ABC", key=lambda name: np.ptp(v.intervals[name])) == "B"

    drawn = plt.figure(plt.get_fignums()[0]).axes
    for ax, name in zip(drawn, "BAC", strict=True):
        cumulative = np.cumsum([bar.get_height() * bar.get_width() for bar in ax.patches])
        for other, truth in v.truth.items():
            error = abs(cumulative - truth.cdf(np.linspace(0.02, 1, 50)))
            assert (error.max() < 4 * 0.5 / np.sqrt(summary.ess.min())) == (other == name)


def test_claims_about_trusting_the_chain(run):
    v = run(6)
    assert 0.05 < v.best < max(v.steps) and v.sweep[v.best].acceptance_rate < 0.5
    costs = list(v.cost.values())
    assert costs[:4] == sorted(costs[:4], reverse=True)
    for draws in v.samplers.values():
        summary = summarise(draws)
        assert (abs(summary.mean - v.exact.mean) < 4.5 * summary.mcse).all()
    dropped, lopsided, early = (summarise(draws) for draws in v.mistakes.values())
    assert early.too_short and not dropped.too_short and not lopsided.too_short
    for wrong in (dropped, lopsided):
        assert wrong.rhat.max() < 1.01
        assert (abs(wrong.mean - v.exact.mean) > 4.5 * wrong.mcse).any()


def test_claims_about_tumours(run):
    v = run(7)
    assert v.y.sum() == 212 and not set(v.train) & set(v.held_out)
    assert v.x[v.train].mean(axis=0) == pytest.approx([0, 0], abs=1e-12)
    assert ((v.low <= v.observed) & (v.observed <= v.high)).all()
    assert np.mean(v.by_mean[:, v.n] < v.by_spread[:, v.n]) > 0.5
    assert v.by_mean[:, v.n].mean() < v.by_mean[:, 0].mean() / 2
    moved = [row[1] for row in v.rows.values()]
    assert moved == sorted(moved) and v.spread_few.mean() > 2 * v.spread.mean()


@pytest.fixture
def exam_marks(tmp_path):
    """A working folder whose data is unscaled, tab-separated, with no header and -1/+1 labels."""
    start(tmp_path, launch=False)
    rng = np.random.default_rng(1)
    x = rng.uniform(30, 100, (45, 2))
    y = np.where(x.sum(axis=1) + rng.normal(0, 10, 45) > 130, 1, -1)
    np.savetxt(tmp_path / "data" / "training_points.csv", np.column_stack([x, y]), delimiter="\t")
    return tmp_path


@pytest.mark.parametrize(
    "number, said, not_said",
    [
        (1, "On these 45 points", "19.08"),
        (2, "counting error", "nan"),
        (3, "too short for this data", "long enough"),
        (4, r"too short for this data.* needs about [\d,]{10,} steps", "long enough"),
        (5, r"too short for this data.* needs about [\d,]{10,} steps", "agree on class 1"),
    ],
)
def test_assignment_reports_truthfully_on_other_data(exam_marks, number, said, not_said):
    notebook = execute(exam_marks / PATHS[number - 1].name, timeout=600)
    text = "\n".join(outputs(notebook))
    assert text.count("were for the\n> shipped data") == 1
    assert re.search(said, text) and not_said not in text
    assert "'stderr'" not in str(notebook)


def test_standardising_your_own_data(exam_marks):
    path = exam_marks / PATHS[7].name
    assert "dominates the data" in "".join(outputs(execute(path, timeout=300)))
    notebook = nbformat.read(path, 4)
    for cell in notebook.cells:
        cell.source = cell.source.replace("standardise = False", "standardise = True")
    notebook.cells.append(new_code_cell("np.allclose(p1(x, in_file_units(w_star)), p1(z, w_star))"))
    nbformat.write(notebook, path)
    after = execute(path, timeout=300)
    assert "does not dominate" in "".join(outputs(after))
    assert outputs(after, "text/plain")[-1] == "True"


def test_progress_bar_shows_and_leaves_nothing(tmp_path):
    source = """
        import time, helpers
        from _helpers import progress
        lines, write = [], progress._CellLine.write
        progress._CellLine.write = lambda self, text: (lines.append(text), write(self, text))
        for _ in helpers.progress_bar(range(5)): time.sleep(0.4)
        assert any("%|" in line for line in lines)"""
    nbformat.write(new_notebook(cells=[new_code_cell(source)]), tmp_path / "slow.ipynb")
    assert execute(tmp_path / "slow.ipynb", timeout=60).cells[0].outputs == []
