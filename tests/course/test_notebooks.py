"""How the notebooks are stored."""

import base64
import re
import tomllib
from itertools import pairwise

import nbformat
import pytest
from markdown_it import MarkdownIt
from nbformat.v4 import new_code_cell, new_notebook

from coursekit._places import NOTEBOOKS
from coursekit.classroom.execute import execute
from support import ROOT, TESTS
from support.walkthrough import exercise_in

PATHS = sorted(NOTEBOOKS.glob("*.ipynb"))
each_notebook = pytest.mark.parametrize("path", PATHS, ids=lambda path: path.stem)


def pictures(cells):
    """Each stored output that is a picture."""
    outputs = [output for cell in cells for output in cell.get("outputs", [])]
    return [output for output in outputs if "image/png" in output.get("data", {})]


def prose(path):
    return [cell for cell in nbformat.read(path, 4).cells if cell.cell_type == "markdown"]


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


@each_notebook
def test_every_figure_is_a_plain_picture_with_a_description_of_its_own(path):
    cells, said = nbformat.read(path, 4).cells, []
    assert "<img" not in str([cell.get("outputs") for cell in cells])
    for output in pictures(cells):
        assert set(output.data) == {"image/png", "text/plain"}
        said.append(description := output.metadata["image/png"]["alt"])
        assert len(description.split()) >= 15
        assert not re.search(r"[$\\]", description), "TeX is not read aloud as maths"
    assert said and len(set(said)) == len(said)


def test_every_description_has_a_key_of_its_own_that_is_used():
    files = (ROOT / "coursekit" / "descriptions").glob("*.toml")
    keys = [key for file in files for key in tomllib.loads(file.read_text(encoding="utf-8"))]
    assert len(set(keys)) == len(keys)
    sources = [cell.source for path in PATHS for cell in nbformat.read(path, 4).cells]
    sources += [file.read_text(encoding="utf-8") for file in ROOT.glob("coursekit/**/*.py")]
    assert [key for key in keys if not any(f'"{key}"' in source for source in sources)] == []


def test_the_stored_run_is_named_sparingly():
    texts = [cell.source for path in PATHS for cell in prose(path)]
    for path in PATHS:
        texts += [output.data["text/plain"] for output in pictures(nbformat.read(path, 4).cells)]
    assert sum(text.lower().count("in the stored run") for text in texts) <= 25


@each_notebook
def test_the_title_has_its_number_and_citations_are_links(path):
    cells = prose(path)
    assert cells[0].source.startswith(f"# {path.name[:2]} · ")
    for cell in cells:
        for text, number in re.findall(r"\[([^\]]*)\]\((\d\d)_\w+\.ipynb", cell.source):
            assert set(re.findall(r"[Nn]otebook (\d\d)", text)) <= {number}
        unlinked = re.sub(r"\[[^\]]*\]\([^)]*\)", "", cell.source)
        assert not re.search(r"[Nn]otebooks? \d\d", unlinked), cell.source


@each_notebook
def test_exercises_are_numbered_folded_tested_and_kept_out_of_the_hand_in(path):
    number, cells = int(path.name[:2]), [cell for cell in prose(path) if exercise_in(cell)]
    assert len(cells) in ([0] if number == 8 else [2, 3, 4, 5])
    tests = "".join(file.read_text(encoding="utf-8") for file in TESTS.glob("course/*.py"))
    for n, cell in enumerate(cells, 1):
        assert exercise_in(cell) == f"{number}.{n}" and f'answer("{number}.{n}")' in tests
        assert re.search(
            r" · \*(predict, then run|derive|code)\* · about \d+ minutes\n", cell.source
        )
        assert "<details><summary>Answer</summary>\n\n" in cell.source
        assert cell.source.endswith("\n\n</details>") and "screen-only" in cell.metadata.tags


@each_notebook
def test_the_headings_run_in_order(path):
    tokens = [token for cell in prose(path) for token in MarkdownIt().parse(cell.source)]
    levels = [int(token.tag[1]) for token in tokens if token.type == "heading_open"]
    assert tokens[0].tag == "h1" and levels.count(1) == 1
    assert all(level <= above + 1 for above, level in pairwise(levels))


def test_readme_figure_is_the_notebooks():
    outputs = pictures(nbformat.read(PATHS[4], 4).cells)
    stored = [base64.b64decode(output.data["image/png"]) for output in outputs]
    assert (NOTEBOOKS.parent / "docs" / "histograms.png").read_bytes() in stored


@pytest.mark.slow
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
