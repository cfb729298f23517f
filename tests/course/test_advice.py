"""Each piece of advice that a notebook prints is read off the page and followed to the letter."""

import re

import numpy as np
import pytest

from coursekit import exact_posterior, sample_posterior
from coursekit.chains import summarise
from coursekit.scaling import choose_units
from helpers import TEST_POINTS, find_optimum
from support.walkthrough import everyday, run

SETTINGS = "3_000_000, 0.05, 414"
QUICK = {SETTINGS: "1e5, 0.5, 414"}
LAST_POINT = '"C": (-1, 3)'
slow = pytest.mark.slow


def standardising(text):
    """The change to the first cell that the text asks for."""
    setting = re.search(r"Set `(standardise=\w+)` in the first code cell", text)[1]
    return {"standardise=False": setting}


def advised_settings(text, K, step):
    if needs := re.search(r"It needs about ([\d,]+) steps", text):
        return int(needs[1].replace(",", "")), step
    return K, float(re.search(r"Set `step` to (\S+) in part \(c\) or \(d\)", text)[1])


@slow
def test_standardising_takes_the_test_points_along_on_every_run():
    (x, y), point = everyday("height_weight"), (155, 60)
    changes = QUICK | {LAST_POINT: f'{LAST_POINT}, "D": {point}'}
    before = run(5, changes, (x, y), n_cells=3)
    assert "too short" in before.text
    changes |= standardising(before.text)
    first = run(5, changes, (x, y), after=before, n_cells=5)
    second = run(5, changes, (x, y), after=first)

    centre, scale = x.mean(axis=0), x.std(axis=0)
    exact = exact_posterior((x - centre) / scale, y)
    right, left_behind = exact.p1((point - centre) / scale).mean, exact.p1(point).mean
    assert right < 0.1 and left_behind > 0.9
    for v in (first, second):
        assert "long enough" in v.text and "dominates" not in v.text
        sampled = summarise(v.predictions["D"])
        assert abs(sampled.mean[0] - right) < 4 * sampled.mcse[0]
    assert second.drawn[0][-1].get_title() == f"D = {point}"
    A, _, _, D = re.findall(r"(?m)^- \*\*[A-D] is .*", second.text)
    assert "far from" in A and "class 0" in D and "far from" not in D


def test_a_point_added_later_is_in_the_files_units_too():
    raw = np.array([[10.0, 1000], [30, 5000]])
    x, units = choose_units(raw, standardise=True)
    points = units.points({"A": (20, 3000)})
    points["B"] = (30, 1000)
    assert x.tolist() == [[-1, -1], [1, 1]] and dict(points) == {"A": (0, 0), "B": (1, -1)}
    assert np.array_equal(choose_units(raw, standardise=False)[0], raw)
    with pytest.raises(ValueError, match="the point C must be two numbers"):
        points["C"] = (1, 2, 3)


@slow
def test_a_test_point_goes_when_it_is_deleted():
    first = run(5, QUICK | {LAST_POINT: '"C": (0, 3), "D": (4, 1)'}, n_cells=7)
    second = run(5, QUICK, after=first, n_cells=7)
    assert "at A, B, C, D." in first.text and "at A, B, C." in second.text
    assert TEST_POINTS == {"A": (-1, -4), "B": (-1, -1), "C": (-1, 3)}


@slow
@pytest.mark.parametrize("number", [1, 3, 4, 5, 6, 10])
def test_standardising_ends_the_complaint_in_every_notebook(number):
    data = everyday("age_salary")
    before = run(number, data=data, n_cells=1)
    after = run(number, standardising(before.text), data, after=before, n_cells=1)
    assert "dominates" in before.text and "dominates" not in after.text
    assert "The features are standardised" in after.text
    assert after.x.std(axis=0) == pytest.approx(1)


@slow
@pytest.mark.parametrize("K, step", [(3000, 0.5), (3000, 1e-4), (3000, 1e4)])
def test_the_advised_length_and_step_lead_to_a_verdict(K, step):
    def said():
        return run(4, {SETTINGS: f"{K}, {step}, 414", "range(20)": "range(2)"}).text

    text = said()
    assert "No verdict" in text
    for _ in range(2):  # a new step, and then a length to suit it
        if "too short" in text:
            K, step = advised_settings(text, K, step)
            text = said()
    assert K < 200_000 and "long enough" in text and "are similar" in text


@slow
def test_the_advised_prior_shows_what_a_narrow_one_did():
    narrow = run(1, {"s = 1.0": "s = 0.05"})
    advised = re.search(r"compare them with those for `(s = \S+)`", narrow.text)[1]
    wider = run(1, {"s = 1.0": advised})
    assert "standardis" not in narrow.text and "dominates" not in wider.text
    assert np.linalg.norm(wider.w_star) > 2 * np.linalg.norm(narrow.w_star)


@slow
def test_notebook_08_can_sample_what_no_single_step_can(data):
    x, y = data
    collinear = np.column_stack([x[:, 1], x[:, 1] + 1e-4 * x[:, 0]])
    changes = {"standardise=False": "standardise=True", "s = 1.0": "s = 100.0"}
    text = run(4, changes | {SETTINGS: "10_001, 0.05, 414"}, (collinear, y), n_cells=6).text
    assert "Take this file to notebook 08" in text and "Set `standardise" not in text
    assert run(8, {"1.0": "100.0"}, (collinear, y)).ensemble.converged


@slow
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "method, case, s",
    [
        (exact_posterior, "large units", 1),
        (exact_posterior, "two points", 1000),
        (find_optimum, "far from zero", 1),
    ],
)
def test_the_advice_of_a_method_that_gives_up_leads_to_a_result(data, method, case, s):
    x, y = {
        "large units": (1e6 * data[0], data[0][:, 1] > 0),  # with classes that a line separates
        "two points": (np.eye(2), [1, 0]),
        "far from zero": (data[0] + 1e15, data[1]),
    }[case]
    with pytest.raises((RuntimeWarning, ValueError), match="Standardise the features") as said:
        method(x, y, s)
    x, _ = choose_units(x, standardise=True)
    s = float(re.search(r"keep s at (\d+) or less", str(said.value))[1])
    exact, sampled = exact_posterior(x, y, s), sample_posterior(x, y, s, seed=0).summary
    assert (abs(sampled.mean - exact.mean) < 4.5 * sampled.mcse).all()
    assert (abs(find_optimum(x, y, s) - exact.mean) > 4.5 * sampled.mcse).any()  # the wrong control
