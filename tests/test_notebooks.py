"""How the notebooks are stored, and that those of earlier releases still run."""

import base64
import re
import zipfile
from pathlib import Path

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_notebook
from walkthrough import run

from coursekit.classroom.execute import execute
from coursekit.shipped import NOTEBOOKS

PATHS = sorted(NOTEBOOKS.glob("0*.ipynb"))
each_notebook = pytest.mark.parametrize("path", PATHS, ids=lambda path: path.stem)


def pictures(cells):
    every = [output for cell in cells for output in cell.get("outputs", [])]
    return [output.data["image/png"] for output in every if "image/png" in output.get("data", {})]


@each_notebook
def test_stored_executed_and_clean(path):
    notebook = nbformat.read(path, 4)
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert [cell.execution_count for cell in code] == list(range(1, len(code) + 1))
    assert not re.search(
        r"(?i)nbval|widget-(view|state)|stderr|%\|", re.sub(r"\S{500,}", "", str(notebook))
    )
    for cell, following in zip(notebook.cells, notebook.cells[1:], strict=False):
        if pictures([cell]):
            assert "caption" in following.metadata.get("tags", []), cell.source
    for target in re.findall(r"\]\((\w+\.ipynb)\)", str(notebook)):
        assert (NOTEBOOKS / target).exists()


@each_notebook
def test_nothing_is_folded_and_every_cell_is_short(path):
    code = [cell for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]
    assert not any("jupyter" in cell.metadata or "collapsed" in cell.metadata for cell in code)
    assert [cell for cell in code if "setup" in cell.metadata.get("tags", [])] == code[:1]
    for cell in code:
        assert len(cell.source.splitlines()) <= 15, cell.source
        assert not re.search(r'\br?f"""', cell.source), "prose belongs in Markdown"


def test_readme_figure_is_the_notebooks():
    stored = map(base64.b64decode, pictures(nbformat.read(PATHS[4], 4).cells))
    assert (NOTEBOOKS.parent / "docs" / "histograms.png").read_bytes() in stored


def test_progress_bar_shows_and_leaves_nothing(tmp_path):
    source = """
        import time, helpers
        from _helpers.progress import _CellLine
        lines, write = [], _CellLine.write
        _CellLine.write = lambda self, text: (lines.append(text), write(self, text))
        for _ in helpers.progress_bar(range(3), delay=0.1): time.sleep(0.3)
        assert any("%|" in line for line in lines)"""
    nbformat.write(new_notebook(cells=[new_code_cell(source)]), tmp_path / "slow.ipynb")
    assert execute(tmp_path / "slow.ipynb", timeout=60).cells[0].outputs == []


@pytest.mark.slow
@pytest.mark.parametrize(
    "number, result",
    [
        (1, "(−0.86, 2.12, 1.17)"),
        (2, "The exact sum is 0.6365"),
        (3, "It needs about 3,200,000 steps"),
        (4, "The mean of all 3,000,000 samples is (−0.91, 2.25, 1.24)"),
        (5, "**B is broad**"),
        (6, "The best step here is 1.6"),
        (7, "it gets 31 wrong"),
        (8, "**The sampler converged.**"),
    ],
)
def test_a_copy_made_by_version_1_gives_the_results_that_it_did(tmp_path, number, result):
    zipfile.ZipFile(Path(__file__).parent / "released" / "notebooks-v1.zip").extractall(tmp_path)
    assert result in run(number, folder=tmp_path).text
