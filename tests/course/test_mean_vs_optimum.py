"""Notebook 04: what its figures draw, what its prose claims, and its exercises."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.integrate import quad
from scipy.optimize import minimize

from coursekit import exact_posterior
from helpers import (
    find_optimum,
    laplace_axes,
    loss,
)
from support.parts import run_part
from support.quoted import holds
from support.walkthrough import answer, follows, line, stored

pytestmark = pytest.mark.slow
W_STAR = [-0.858865, 2.118823, 1.170744]
MEAN = np.array([-0.912538, 2.256812, 1.225450])


def test_mean_and_optimum(exact):
    v = stored(4)
    assert all(words in v.text for words in ["long enough", "similar, but not equal"])
    assert (abs(v.w_mean - MEAN) < 4 * v.summary.mcse).all()
    assert not (abs(v.w_mean - W_STAR) < 4 * v.summary.mcse).all()
    assert (abs(v.w_mean - W_STAR) < exact.sd / 3).all() and (abs(v.shift) < v.summary.mcse).all()
    cloud, marginals, (means,) = v.drawn
    for ax, pair in zip(cloud, [[0, 1], [0, 2], [1, 2]], strict=True):
        dots = line(ax, "samples").mean(axis=0)
        assert (abs(dots - MEAN[pair]) < 4 * v.summary.mcse[pair]).all()
        assert_allclose(line(ax, "mean of the samples")[0], v.w_mean[pair])
    for i, ax in enumerate(marginals):
        for j in range(3):
            assert follows(ax.patches[0], exact.weight(j), v.summary.ess[i]) == (i == j)
            assert follows(ax.patches[1], exact.weight(j), 1e9) == (i == j)
    for i in (0, 1):  # the longer tail points away from zero
        low, middle, high = exact.weight(i).quantile([0.01, 0.5, 0.99])
        assert (high + low - 2 * middle) * middle > 0
    short = line(means, "short chains")
    assert (short.std(axis=0) > abs(MEAN - W_STAR)[:2]).all()
    assert np.mean((short[:, 0] > MEAN[0]) & (short[:, 1] < MEAN[1])) > 0.5
    tau = v.K / v.summary.ess
    assert 0.5 < v.crossing.max() / tau.max() < 2 < tau[0] / v.crossing[0]
    assert np.linalg.inv(exact.cov)[0, 0] ** -0.5 < exact.sd[0] / 2  # with w2 and w3 held still


@pytest.mark.parametrize("k, T", [(1, 1), (3, 1), (1, 0.25)])
def test_a_lopsided_well_expands_with_temperature(k, T):
    def moment(n, c=1e-3):
        return quad(lambda u: u**n * np.exp(-(k * u**2 / 2 - c * u**3) / T), -10, 10)[0]

    assert r"\frac{3 c T}{k^2}" in answer("4.1").says
    assert moment(1) / moment(0) == pytest.approx(3e-3 * T / k**2, rel=1e-3)
    assert moment(2) / moment(0) == pytest.approx(T / k, rel=1e-3)


def repeated(data, times, s):
    """The exact posterior when each point counts this many times."""
    return exact_posterior(np.tile(data[0], (times, 1)), np.tile(data[1], times), s)


def test_a_colder_cloud_is_narrower_and_leans_less(data, exact):
    a, cold = answer("4.2"), repeated(data, 4, s=0.5)  # whose energy is 4 E
    assert holds(a.says, cold.sd / exact.sd, ".2f")
    assert holds(a.says, (cold.mean - a.w_star) / (exact.mean - a.w_star), ".2f")
    sampled = a.found
    assert (abs(sampled.mean - cold.mean) < 4 * sampled.mcse).all()
    assert (abs(sampled.mean - exact.mean) > 4 * sampled.mcse).all()
    error = 4 / np.sqrt(2 * sampled.ess)  # of an sd, as a share of it
    assert (abs(sampled.sd / cold.sd - 1) < error).all()
    assert (abs(sampled.sd / exact.sd - 1) > error).all()


def test_twice_the_data_is_not_half_the_temperature(data, exact):
    a, (x, y) = answer("4.3"), data

    # By another route: weight the old posterior by the likelihood once more.
    def likelihood(w):
        return np.exp(np.vecdot(w, w) / 2 - loss(w, x, y))

    total, mean, square = (
        exact.average(lambda w, n=n: likelihood(w)[:, None] * w**n) for n in range(3)
    )
    shares = np.sqrt(square / total - (mean / total) ** 2) / exact.sd
    assert all(holds(text, shares, ".2f") for text in (a.text, a.says))
    peak = minimize(lambda w: 2 * loss(w, x, y) - w @ w / 2, a.w_star).x
    assert f"from {a.w_star[1]:.2f} to {peak[1]:.2f}" in a.says
    assert holds(a.says, repeated(data, 2, s=0.5**0.5).sd / exact.sd, ".2f")

    def widths(times):  # with this much data the well is quadratic
        many = np.tile(x, (times, 1))
        axes = laplace_axes(find_optimum(many, np.tile(y, times)), many, 1)
        return np.linalg.norm(axes, axis=1)

    assert_allclose(widths(1000) / widths(500), 0.5**0.5, atol=0.005)


def test_the_short_chains_keep_the_prescribed_step_and_a_short_one_has_no_error_bar():
    wanted = ["K, step, seed =", "w_mean = samples", "too_short", "short = ["]
    changes = {"3_000_000, 0.05, 414": "1000, 0.5, 414", "range(20)": "range(2)"}
    v = run_part(4, wanted, changes)
    longest = [abs(np.diff(chain.samples, axis=0)).max() for chain in (v.chain, *v.short)]
    assert longest == pytest.approx([0.25, 0.025, 0.025], rel=0.1)
    assert v.text.count("| too short | too short | too short |") == 3
