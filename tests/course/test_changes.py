"""Notebooks 01 to 05 stay truthful when the reader changes what they invite a change to."""

import re
from itertools import combinations

import numpy as np
import pytest

from helpers import loss, metropolis
from support.walkthrough import everyday, run

SETTINGS = "3_000_000, 0.05, 414"
SHORTER = {SETTINGS: "300_000, 0.05, 414"}
CONCLUSIONS = "so trust it|do not trust|favour|similar"
pytestmark = pytest.mark.slow


@pytest.mark.parametrize("number", [4, 5])
def test_a_short_chain_draws_no_conclusion(number):
    text = run(number, {SETTINGS: "10_001, 0.05, 414"}).text
    assert "too short" in text and "No verdict" in text and not re.search(CONCLUSIONS, text)


def test_a_narrow_prior_and_new_test_points():
    points = {'"A": (-1, -4)': '"A": (3, 5)', '"C": (-1, 3)': '"C": (-1, 3), "D": (40, 60)'}
    changes = points | {"s = 1.0": "s = 0.1", SETTINGS: "1e5, 0.2, 414"}
    v = run(5, changes)
    A, B, C, D = re.findall(r"(?m)^- \*\*[A-D] is .*", v.text)
    assert "B is narrow" in B and "class 1" in A and len(v.drawn[0]) == 4
    assert "far from all the data" in D and "trust it" not in D and "far from" not in A + B + C


def test_one_test_point_is_enough():
    points = {'"A": (-1, -4), "B": (-1, -1), "C": (-1, 3)': '"D": (4, 1)'}
    v = run(5, points | {SETTINGS: "1e5, 1, 414"})
    assert [ax.get_title() for ax in v.drawn[0]] == ["D = (4, 1)"]
    assert re.findall(r"(?m)^- \*\*([A-D]) is ", v.text) == ["D"]


def test_six_titles_are_in_the_files_units_and_do_not_collide():
    typed = {name: (20 + n, 31_500 + 20_000 * n) for n, name in enumerate("ABCDEF")}
    points = {'{"A": (-1, -4), "B": (-1, -1), "C": (-1, 3)}': str(typed)}
    changes = points | {SETTINGS: "2e4, 1, 414", "standardise=False": "standardise=True"}
    panels = run(5, changes, everyday("age_salary")).drawn[0]
    assert [ax.get_title() for ax in panels] == [f"{name} = {at}" for name, at in typed.items()]
    panels[0].figure.draw_without_rendering()
    titles = [ax.title.get_window_extent() for ax in panels]
    assert not any(one.overlaps(other) for one, other in combinations(titles, 2))


@pytest.mark.parametrize("name", ["age_salary", "height_weight"])
def test_the_first_notebook_in_everyday_units(name):
    x, y = everyday(name)
    v = run(1, data=(x, y))
    assert "not the shipped data" in v.text and "dominates the data" in v.text
    row = re.search(r"(?m)^\| \$\\mathbf\{w\}\^\*\$ \|(.*)\|", v.text)[1].replace("−", "-")
    *w, E = map(float, row.split("|"))
    assert loss(w, x, y) == pytest.approx(E, abs=0.02) != loss(np.round(w, 1), x, y)
    (ax,) = v.drawn[0]
    ax.figure.draw_without_rendering()
    A, B, C = (ax.transData.transform(t.xy) + t.xyann for t in ax.texts)
    assert min(np.linalg.norm(gap) for gap in (A - B, B - C, A - C)) > 10


@pytest.mark.parametrize(
    "name, number, changes",
    [
        ("age_salary", 3, {}),
        ("height_weight", 4, SHORTER | {"range(20)": "range(2)"}),
        ("age_salary", 5, SHORTER),
    ],
)
def test_a_failed_chain_gives_advice_and_no_verdict(name, number, changes):
    text = run(number, changes, everyday(name)).text
    assert "too short" in text and not re.search(CONCLUSIONS + r"|\bnan\b|needs about", text)
    assert "Set `standardise=True`" in text
    assert ("Far from all the data: A, B, C" in text) == (number == 5)


@pytest.mark.parametrize(
    "number, changes",
    [
        (3, {"50_000, 414": "2e4, 1"}),
        (4, {SETTINGS: "2e4, 0.05, 1"}),
        (5, {SETTINGS: "2e4, 0.05, 1"}),
    ],
)
def test_the_chain_has_the_readers_length_and_seed(number, changes):
    v = run(number, changes)
    asked, shipped = (metropolis(v.E, (1, 1, 1), 20_000, seed=seed).samples for seed in (1, 414))
    assert np.array_equal(v.samples, asked) and not np.array_equal(v.samples, shipped)
    assert "Its 20,000 steps" in v.text and "False" not in v.text


def test_the_small_lattice_has_the_readers_length():
    v = run(2, {"200_000,": "1e4,"})
    assert len(v.visited) == len(v.drawn[-1][0].lines[0].get_xdata()) == 10_000
    assert abs(v.sampled.mean[0] - v.exact_sum) < 4 * v.sampled.mcse[0]
