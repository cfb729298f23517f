"""Notebook 05: what its figures draw, what its prose claims, and its exercises."""

import re

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

from coursekit import exact_posterior, verdicts
from coursekit.chains import summarise
from helpers import (
    TEST_POINTS,
    p1,
)
from support.parts import run_part
from support.walkthrough import answer, follows, stored

pytestmark = pytest.mark.slow


def test_histograms(exact):
    v = stored(5)
    ess = v.summary.ess.min()
    common, close, (sigmoid, ranges) = v.drawn
    truth = {name: exact.p1(point) for name, point in TEST_POINTS.items()}
    for name, wide, zoomed in zip(TEST_POINTS, common, close, strict=True):
        drawn = np.cumsum([bar.get_height() * bar.get_width() for bar in wide.patches])
        for other, distribution in truth.items():
            error = abs(drawn - distribution.cdf(v.bins[1:])).max()
            assert (error < 4 * 0.5 / np.sqrt(ess)) == (other == name)
            assert follows(zoomed.patches[0], distribution, ess) == (other == name)
    A, B, C = (curve.get_xdata() for curve in ranges.lines[:3])
    assert A[1] < B[0] < 0 < B[1] < C[0] and np.ptp(B) < min(np.ptp(A), np.ptp(C))
    for ends, point in zip([A, B, C], TEST_POINTS.values(), strict=True):
        tails = exact.activation(point).cdf(ends)
        assert_allclose(tails, [0.025, 0.975], atol=4 * np.sqrt(0.025 * 0.975 / ess))
    assert_allclose(sigmoid.lines[2].get_ydata()[[0, -1]], expit(B))
    assert v.text.count("so trust it") == 2 and "**B is broad**" in v.text
    assert "far from" not in v.text


def test_the_mean_network_is_surer_than_the_ensemble(exact):
    a, A = answer("5.1"), TEST_POINTS["A"]
    of_the_mean, mean = p1(A, exact.mean), exact.p1(A).mean
    assert f"a chance of {of_the_mean:.3f}, where the ensemble gives {mean:.3f}" in a.says
    error = summarise(a.activation(A, a.samples)).mcse[0]  # of a, and so of log p1 out here
    assert abs(np.log(a.of_the_mean / of_the_mean)) < 4 * error < np.log(mean / a.of_the_mean)


def test_a_new_label_moves_the_mean_by_the_variance(data, exact):
    (x, y), B = data, TEST_POINTS["B"]
    before = exact.p1(B)
    after = exact_posterior(np.vstack([x, B]), np.append(y, 1)).p1(B).mean
    assert after == pytest.approx(before.mean + before.sd**2 / before.mean, abs=1e-4)
    assert f"from {before.mean:.2f} to {after:.2f}" in answer("5.2").says


def test_a_toss_up_among_the_data_is_narrower_than_one_outside_it(exact):
    a = answer("5.3")
    inside, B = exact.p1(a.inside), exact.p1(TEST_POINTS["B"])
    assert p1(a.inside, a.w_star) == pytest.approx(0.5)
    assert max(abs(inside.mean - 0.5), abs(B.mean - 0.5)) < 0.03
    assert f"the sd is {inside.sd:.2f} inside" in a.says
    assert round(B.sd / inside.sd) == 2
    assert round((B.sd**2 / B.mean) / (inside.sd**2 / inside.mean)) == 4
    error = 4 / np.sqrt(2 * summarise(a.opinions["inside"]).ess[0])
    _, sd = a.found["inside"]
    assert abs(sd / inside.sd - 1) < error < abs(sd / B.sd - 1)


def test_a_broad_histogram_whose_mean_is_sure_is_not_called_agreement(exact):
    point = (-1, -2.6)
    truth, text = exact.p1(point), verdicts.trust({"D": p1(point, stored(5).samples)})
    assert np.ptp(truth.quantile([0.025, 0.975])) > 0.2 and truth.mean < 0.05
    assert "is broad" in text and "so trust it" in text and "agree" not in text


def test_with_a_wide_prior_every_number_from_the_chain_is_marked():
    wanted = ["K, step, seed =", "TEST_POINTS = ", "predictions = ", "too_short"]
    text = run_part(5, wanted, {"s = 1.0": "s = 10.0", "3_000_000,": "50_000,"}).text
    rows = re.findall(r"(?m)^\| [ABC] \|.*", text)
    assert [row.count("too short") for row in rows] == [3] * 6 and "No verdict" in text
