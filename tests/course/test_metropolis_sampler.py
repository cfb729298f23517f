"""Notebook 03: what its figures draw, what its prose claims, and its exercises."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize_scalar
from scipy.stats import qmc

from coursekit.chains import summarise
from helpers import energy_function, loss, metropolis
from support.quoted import holds
from support.walkthrough import answer, line, stored

pytestmark = pytest.mark.slow
W_STAR = [-0.858865, 2.118823, 1.170744]


def test_sampler(data):
    v = stored(3)
    assert np.array_equal(v.chain.samples, v.samples)
    _, traces, (energy,), _ = v.drawn
    for i, ax in enumerate(traces):
        steps, w = ax.lines[0].get_data()
        assert np.array_equal(w, v.samples[steps.astype(int) - 1, i])
    excess = energy.lines[0].get_ydata()
    assert_allclose(excess, loss(v.samples, *data) - 19.080714, atol=1e-5)
    late = summarise(excess[5000:])
    assert abs(late.mean - 1.5) < 4 * late.mcse < min(late.mean, excess[:500].mean() - 1.5)
    assert excess[500] < 0.05 * excess[0] and "too short" in v.text


def test_the_path_and_the_well_are_both_seen_along_w3(data):
    v = stored(3)
    (ax,), *_ = v.drawn
    early, late = line(ax, "first 1,000 steps"), line(ax, "the rest")
    assert np.array_equal(np.vstack([early, late[1:]]), v.samples[:, :2])
    (contours,) = ax.collections
    assert list(contours.levels) == [1, 3, 10, 30, 100]

    def excess(w3, point):
        return loss([*point, w3], *data) - 19.080714

    for level, outline in zip(contours.levels, contours.get_paths(), strict=True):
        points = outline.vertices[::10]
        assert_allclose([minimize_scalar(excess, args=(p,)).fun for p in points], level, rtol=0.03)
        assert max(excess(W_STAR[2], point) for point in points) > 1.3 * level  # so it is no slice
    inside = [minimize_scalar(excess, args=(point,)).fun < 3 for point in late[::200]]
    assert np.mean(inside) > 0.8


def test_repeats_gather_on_the_slopes(data):
    v, rng = stored(3), np.random.default_rng(0)
    *_, (ax,) = v.drawn
    shares = ax.lines[0].get_ydata() / 100
    # The rule's own chance of a rejection from each row, by a fresh proposal.
    trials = v.samples + 0.05 * (rng.random(v.samples.shape) - 0.5)
    chances = 1 - np.exp(-(loss(trials, *data) - loss(v.samples, *data)).clip(min=0))
    expected = np.array([chances[group].mean() for group in v.groups])
    error = 4 * np.sqrt(2 * expected / len(v.groups[0]))  # that of two counts
    assert (abs(shares - expected) < error).all()
    assert not (abs(shares[::-1] - expected) < error).all()
    assert shares.argmin() == 0 and list(shares[[0, -1]].round(2)) == [0.02, 0.12]


def error_of_mean(values, blocks=20):
    """From the scatter of the means of long blocks."""
    means = [block.mean() for block in np.array_split(values, blocks)]
    return np.std(means, ddof=1) / np.sqrt(blocks)


def test_a_chain_on_level_ground_diffuses():
    a, n = answer("3.1"), 400
    delta = 0.05 / np.sqrt(12)
    assert holds(a.says, [delta], ".4f") and holds(a.says, [100 * delta], ".2f")
    assert holds(a.says, [100 * delta / 0.025], ".0f")
    for steps in (10, 1000):  # n weights at once, which on level ground are independent
        end = metropolis(lambda w: 0.0, np.zeros(n), steps + 1, seed=0).samples[-1]
        mean_square, error = np.mean(end**2) / delta**2, 4 * np.sqrt(2 / n)
        assert abs(mean_square / steps - 1) < error < abs(mean_square / steps**2 - 1)


def test_the_thermometer_reads_each_chains_temperature(data, exact):
    a = answer("3.2")
    virial = exact.average(lambda w: np.vecdot(w - a.w_star, a.gradient(w, *data, 1)))
    assert virial == pytest.approx(3, abs=1e-3)
    for readings, right, wrong in zip(a.readings.values(), [1, 0.5], [0.5, 1], strict=True):
        error = error_of_mean(readings)
        assert abs(readings.mean() - right) < 4 * error < abs(readings.mean() - wrong)
        assert error < 0.03  # "a few hundredths"


@pytest.mark.parametrize("step, low, high", [(0.05, -0.03, -0.02), (2, 0.35, 0.45)])
def test_dropping_the_repeats_favours_what_is_easy_to_leave(data, exact, step, low, high):
    a, E = answer("3.3"), energy_function(*data)
    moves = step * (qmc.Sobol(3, rng=0).random(256) - 0.5)

    def weighted(w):
        """f and f E, where f is the chance of leaving w."""
        rises = E((w[:, None] + moves).reshape(-1, 3)).reshape(len(w), -1) - E(w)[:, None]
        f = np.exp(-rises.clip(min=0)).mean(axis=1)
        return np.column_stack([f, f * E(w)])

    f, f_E = exact.average(weighted)
    shift = f_E / f - exact.average(E)
    assert low < shift < high and "only 0.02 or 0.03" in a.says and "by about 0.4 " in a.says

    found = a.shifts[step]
    assert abs(found.mean[0] - shift) < 4 * found.mcse[0] < abs(found.mean[0])
    assert a.shifts[2].mean == pytest.approx(a.energies[a.moved].mean() - a.energies.mean())
