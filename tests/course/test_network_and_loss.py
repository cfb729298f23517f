"""Notebook 01: what its figures draw, what its prose claims, and its exercises."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize

from helpers import find_optimum, inputs, loss, p1
from support.quoted import holds
from support.walkthrough import answer, stored

pytestmark = pytest.mark.slow
W_STAR = [-0.858865, 2.118823, 1.170744]


def test_network_and_loss(data):
    v, (x, y) = stored(1), data
    (points,), (boundary,), (cut,) = v.drawn
    for label in (0, 1):
        assert_allclose(points.collections[label].get_offsets(), x[y == label])
    assert (x[:, 0] <= -1).sum() == 1 and "shipped data" not in v.text
    assert v.loss_as_written(v.w) == pytest.approx(loss(v.w, x, y)) != loss(v.w, x, 1 - y)
    assert_allclose(p1(boundary.collections[-1].get_segments()[0], W_STAR), 0.5, atol=1e-4)
    factor, excess = cut.lines[0].get_data()
    assert_allclose(excess, loss(np.outer(factor, W_STAR), x, y) - 19.080714, atol=1e-4)
    low, high = factor[excess < 1][[0, -1]]
    assert 0.2 < 1 - low < high - 1 < 0.33  # about a quarter, and steeper towards small weights


def test_doubling_the_weights_lowers_the_misfit(data):
    a, (x, y) = answer("1.1"), data
    both = np.outer([1, 2], a.w_star)
    misfits = -np.log(np.where(y == 1, p1(x, both), 1 - p1(x, both))).sum(axis=1)
    prices = loss(both, x, y) - misfits
    assert misfits[1] < misfits[0] and prices[1] - prices[0] > misfits[0] - misfits[1]
    assert all(holds(text, [*misfits, *prices], ".1f") for text in (a.text, a.says))


def test_only_the_prior_holds_the_weights_of_parted_classes(data):
    a, (x, y) = answer("1.2"), data
    no_prior = minimize(lambda w: loss(w, x, y, 1e9), a.w_star).x
    parted = x[a.right], y[a.right]
    # The loss is nearly flat out there, so it is scaled up for the general-purpose minimiser.
    widest = minimize(lambda w: 1e4 * loss(w, *parted, 1000), a.w_star, jac="3-point").x
    lengths = np.linalg.norm([no_prior, widest], axis=1)
    assert all(holds(text, lengths, ".1f") for text in (a.text, a.says))
    assert np.linalg.norm(find_optimum(*parted, 1e4)) > 1.2 * lengths[1]
    assert (np.diff(loss(np.outer([1, 2, 4, 8], a.w_star), *parted, 1e9)) < 0).all()


def test_the_loss_curves_upwards_along_every_line(data):
    (x, y), rng, h, s = data, np.random.default_rng(0), 1e-3, 0.7
    assert r"\sum_n P_n (1 - P_n)\, c_n^2 + \frac{1}{s^2}" in answer("1.3").says
    for w, v in rng.normal(size=(20, 2, 3)):
        v /= np.linalg.norm(v)
        before, here, after = loss([w - h * v, w, w + h * v], x, y, s)
        P, c = p1(x, w), inputs(x) @ v
        assert (after - before) / (2 * h) == pytest.approx((P - y) @ c + w @ v / s**2, abs=1e-3)
        curvature = P * (1 - P) @ c**2 + 1 / s**2
        assert (before - 2 * here + after) / h**2 == pytest.approx(curvature, rel=1e-3)
