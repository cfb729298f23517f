"""The course's map and its glossary say what the notebooks hold."""

import re

import pytest

from coursekit._places import NOTEBOOKS
from support import ROOT
from support.walkthrough import exercise_in, read

MAP, GLOSSARY = (
    (ROOT / "docs" / name).read_text(encoding="utf-8") for name in ("course.md", "glossary.md")
)
ROW = r"(?m)^\| \[(\d\d) ([^\]]*)\]\(\.\./notebooks/([^)]*)\) \|([^|]*)\|.*\|([^|]*)\|$"
ROWS = re.findall(ROW, MAP)
TERMS = re.findall(r"(?m)^\| \[([^\]]*)\]\(\.\./notebooks/([^#)]*)#?([^)]*)\)", GLOSSARY)


def parts_of_the_course():
    """The numbers of the notebooks under each heading of the map that has some."""
    parts = [[row[0] for row in re.findall(ROW, section)] for section in MAP.split("\n## ")]
    return [part for part in parts if part]


def test_the_map_has_every_notebook_once():
    assert sorted(row[2] for row in ROWS) == sorted(path.name for path in NOTEBOOKS.glob("*.ipynb"))


@pytest.mark.parametrize("number, title, file, needs, minutes", ROWS, ids=[row[0] for row in ROWS])
def test_a_row_has_its_notebooks_title_and_times(number, title, file, needs, minutes):
    cells = read(int(number)).cells
    assert file.startswith(number) and cells[0].source.startswith(f"# {number} · {title}\n")
    times = [re.search(r"about (\d+) minutes", c.source)[1] for c in cells if exercise_in(c)]
    assert minutes.strip() == (f"{sum(map(int, times))} min" if times else "")
    assert all(needed < number for needed in re.findall(r"\d\d", needs))


def test_the_plans_set_exercises_that_exist():
    planned = re.findall(r"\b(\d+)\.(\d)\b", MAP)
    assert len(planned) > 8
    for number, n in planned:
        assert f"{number}.{n}" in map(exercise_in, read(int(number)).cells)


def test_each_closing_link_follows_the_map():
    assignment, before, *branches = parts_of_the_course()
    assert len(branches) == 3
    for part in [assignment + before, *branches]:
        other_branches = {branch[0] for branch in branches if branch != part}
        for number, following in zip(part, [*part[1:], None], strict=True):
            linked = set(re.findall(r"\]\((\d\d)_\w+\.ipynb", read(int(number)).cells[-1].source))
            assert linked == ({following} if following else other_branches), number


def sections(file):
    """A notebook's prose under each heading's anchor. That of its opening is empty."""
    cells = read(int(file[:2])).cells
    text = "\n".join(cell.source for cell in cells if cell.cell_type == "markdown")
    opening, *rest = re.split(r"(?m)^## (.*)", text)
    anchors = [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in rest[::2]]
    return {"": opening} | dict(zip(anchors, rest[1::2], strict=True))


def test_each_name_links_to_the_first_section_that_has_it_in_bold():
    assert len(TERMS) == GLOSSARY.count("](../notebooks/") > 30
    for name, file, anchor in TERMS:
        assert (NOTEBOOKS / file).exists()
        bold = f"**{name.lower()}**"
        holding = [place for place, text in sections(file).items() if bold in text.lower()]
        assert holding[:1] == [anchor], name


def test_the_glossary_has_the_names_that_a_reader_will_look_for():
    wanted = (
        "logistic regression, cross-entropy, map estimate, hessian, ergodic, credible interval, "
        "posterior predictive, marginal likelihood, bayes factor, correlation length, "
        "hamiltonian monte carlo, importance sampling"
    )
    assert set(wanted.split(", ")) <= {name.lower() for name, _, _ in TERMS}
