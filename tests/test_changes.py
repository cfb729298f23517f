"""The notebooks stay truthful when the reader changes what they invite the reader to change."""

import re

import numpy as np
import pytest
from scipy.special import expit
from walkthrough import run

from helpers import loss

SETTINGS = "3_000_000, 0.05, 414"
QUICK = {SETTINGS: "1e5, 0.5, 414"}
FEW_TRIALS = {"range(30)": "range(2)"}
CONCLUSIONS = "so trust it|do not trust|favour|similar|gap is real"
slow = pytest.mark.slow


def everyday(name):
    """Data in its own units, far from A, B and C."""
    rng = np.random.default_rng(1)
    if name == "salaries":
        x = rng.uniform((18, 15_000), (60, 150_000), (100, 2))
        a = (x - (40, 80_000)) @ (0.2, 3e-5)
    else:
        x = rng.normal((172, 70), (8, 11), (100, 2))
        a = (x - (172, 70)) @ (0.2, 0.03)
    return x, rng.random(100) < expit(a)


def steps_advised(text):
    return int(re.search(r"needs about ([\d,]+) steps", text)[1].replace(",", ""))


@pytest.mark.parametrize("number, more", [(4, {}), (5, FEW_TRIALS)])
def test_a_short_chain_draws_no_conclusion(number, more):
    text = run(number, {SETTINGS: "10_001, 0.05, 414"} | more).text
    assert "too short" in text and "No verdict" in text and not re.search(CONCLUSIONS, text)


@slow
def test_advice_follows_the_step_and_can_be_followed():
    K = steps_advised(run(4, {SETTINGS: "3e3, 0.5, 414"}).text)
    v = run(4, {SETTINGS: f"{K}, 0.5, 414"})
    assert K < 200_000 and "long enough" in v.text and re.search(CONCLUSIONS, v.text)


@slow
def test_a_narrow_prior_and_new_test_points():
    points = "TEST_POINTS.update(A=(3, 5), D=(40, 60))\npredictions = {"
    changes = {"s = 1.0": "s = 0.1", "predictions = {": points, SETTINGS: "1e5, 0.2, 414"}
    v = run(5, changes | FEW_TRIALS)
    A, B, C, D = re.findall(r"(?m)^- \*\*[A-D] is .*", v.text)
    assert "B is narrow" in B and "class 1" in A and len(v.drawn[0]) == 4
    assert "far from all the data" in D and "trust it" not in D and "far from" not in A + B + C


@slow
@pytest.mark.parametrize(
    "number, changes, said",
    [
        (2, {"200_000,": "1e4,"}, "The rule holds"),
        (3, {"50_000, 414": "2e4, 1"}, "True\n"),
        (4, {SETTINGS: "1e6, 0.05, 1"}, "1,000,000 steps"),
        (6, {"400_000, 414": "2e4, 1"}, "too short"),
        (7, {"seed = 414": "seed = 1"} | FEW_TRIALS, "cancers missed"),
        (9, {"100, 5000,": "31, 1e3,"}, "too short"),
    ],
)
def test_other_lengths_and_seeds(number, changes, said):
    assert said in run(number, changes).text


@pytest.mark.parametrize("name", ["salaries", "heights"])
def test_the_first_notebook_in_everyday_units(name):
    x, y = everyday(name)
    v = run(1, data=(x, y))
    assert "not the shipped data" in v.text and "dominates the data" in v.text
    row = re.search(r"(?m)^\| \$\\mathbf\{w\}\^\*\$ \|(.*)\|", v.text)[1].replace("−", "-")
    *w, E = map(float, row.split("|"))
    assert loss(w, x, y) == pytest.approx(E, abs=0.02) != loss(np.round(w, 2), x, y)
    (ax,) = v.drawn[0]
    ax.figure.draw_without_rendering()
    A, B, C = (ax.transData.transform(t.xy) + t.xyann for t in ax.texts)
    assert min(np.linalg.norm(gap) for gap in (A - B, B - C, A - C)) > 10


def test_detailed_balance_says_when_it_cannot_be_tested():
    text = run(2, {"200_000,": "1000,"}, everyday("salaries")).text
    assert text.count("cannot test the rule") == 2 and "smaller step" in text


@slow
@pytest.mark.parametrize("name", ["salaries", "heights"])
@pytest.mark.parametrize("number, changes", [(3, {}), (4, {}), (5, FEW_TRIALS)])
def test_a_failed_chain_gives_advice_and_no_verdict(name, number, changes):
    text = run(number, changes, everyday(name)).text
    assert "too short" in text and not re.search(CONCLUSIONS + r"|\bnan\b|needs about", text)
    assert "tandardise the features" in text
    assert ("Far from all the data: A, B, C" in text) == (number == 5)


@slow
def test_standardising_as_advised_gives_a_verdict():
    advice = re.search("`(x = .*?)`", run(1, data=everyday("salaries")).text)[1]
    changes = QUICK | FEW_TRIALS | {"s = 1.0": f"{advice}\ns = 1.0"}
    text = run(5, changes, everyday("salaries")).text
    assert "long enough" in text and "dominates" not in text and "agree on class 0" in text


@slow
@pytest.mark.parametrize("name", ["salaries", "heights"])
def test_diagnostics_in_everyday_units(name):
    text = run(6, {"400_000, 414": "5e4, 414"}, everyday(name)).text
    assert re.search(r"prescribed step .* too short", text) and "nan" not in text
