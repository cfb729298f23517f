"""The tuned sampler and importance sampling, from 1 to 100 features, against known answers."""

import numpy as np
import pytest
from scipy.special import expit, logsumexp, softmax
from scipy.stats import norm
from sklearn.datasets import load_breast_cancer

from coursekit import exact_posterior, importance_posterior, sample_posterior
from coursekit._posterior import hamiltonian, tuned
from helpers import find_optimum, gradient, inputs, laplace_axes, p1

slow = pytest.mark.slow


def tumours(d):
    x, benign = load_breast_cancer(return_X_y=True)
    return ((x - x.mean(axis=0)) / x.std(axis=0))[:, :d], 1 - benign


def errors(found, mean, sd):
    """The largest error of a mean or an sd, in sds. At an ESS of n, each is near 1 / sqrt(n)."""
    return max(abs((found.mean - mean) / sd).max(), abs(found.sd / sd - 1).max())


@pytest.mark.parametrize(
    "d, mean, sd, log_Z",
    [
        pytest.param(2, (3.382, 0.885, -0.691), (0.302, 0.151, 0.144), -157.46, marks=slow),
        pytest.param(10, (1.038, 1.453, -0.592), (0.825, 0.234, 0.220), -92.59, marks=slow),
        (30, (0.473, 0.474, -0.205), (0.892, 0.553, 0.408), -55.23),
    ],
)
def test_reference_values(d, mean, sd, log_Z):
    x, y = tumours(d)
    weighted, ensemble = importance_posterior(x, y, seed=0), sample_posterior(x, y, seed=0)
    assert weighted.log_evidence == pytest.approx(log_Z, abs=0.02) and weighted.ess >= 40_000
    assert ensemble.converged and ensemble.weights.shape[1] == d + 1
    for found in (weighted, ensemble.summary):
        assert abs((found.mean[[0, 1, -1]] - mean) / sd).max() < 0.04  # four errors at ESS 10,000
        assert abs(found.sd[[0, 1, -1]] / sd - 1).max() < 0.04
    assert abs((find_optimum(x, y)[[0, 1, -1]] - mean) / sd).max() > 0.1  # w* would not pass


def test_importance_sampling_agrees_with_the_grid(data, exact):
    found = importance_posterior(*data, seed=0)
    assert errors(found, exact.mean, exact.sd) < 4 / np.sqrt(found.ess)
    assert abs(found.log_evidence - exact.log_evidence) < 4 / np.sqrt(found.ess)
    wrong = importance_posterior(*data, s=1.1, seed=0)
    assert errors(wrong, exact.mean, exact.sd) > 0.1
    assert abs(wrong.log_evidence - exact.log_evidence) > 0.1


def orthogonal(n, d, s):
    """n points with orthogonal inputs, and the exact mean, sd and log Z that follow from that.

    Each point's activation is then independent of the others, and is a one-dimensional integral.
    """
    rng = np.random.default_rng(d)
    rows = np.linalg.qr(rng.normal(size=(d + 1, n))).Q.T
    rows = rows @ np.linalg.qr(np.c_[rows.sum(axis=0), np.eye(d + 1)]).Q[:, ::-1]
    X = rows / rows[:, -1:]  # the turn gave every row the same last entry, which is now 1
    y, length = np.arange(n) % 2, np.sqrt(n)
    t = np.linspace(-10, 10, 4001)
    weight = norm.pdf(t) * expit(length * s * t)
    m, square = np.average([t, t**2], axis=1, weights=weight)
    mean = s * m * (2 * y - 1) @ X / length
    variance = s**2 * (1 + (square - m**2 - 1) * (X**2).sum(axis=0) / n)
    return X[:, :-1], y, mean, np.sqrt(variance), n * np.log(0.5)


@pytest.mark.parametrize("n, d", [(2, 1), (3, 3), (12, 30), pytest.param(6, 100, marks=slow)])
def test_more_weights_than_points_against_the_exact_answer(n, d):
    x, y, mean, sd, log_Z = orthogonal(n, d, s=1.5)
    ensemble, weighted = (
        sample_posterior(x, y, 1.5, seed=0),
        importance_posterior(x, y, 1.5, seed=0),
    )
    assert ensemble.converged and errors(ensemble.summary, mean, sd) < 0.05  # five errors
    assert errors(weighted, mean, sd) < 5 / np.sqrt(weighted.ess)
    assert weighted.log_evidence == pytest.approx(log_Z, abs=4 / np.sqrt(weighted.ess))
    assert errors(sample_posterior(x, y, 1.65, seed=0).summary, mean, sd) > 0.05


def test_one_feature_against_a_plain_sum(data):
    x, y = data[0][:, 1:], data[1]
    w = np.stack(np.meshgrid(np.linspace(-1, 4, 101), np.linspace(-4, 2, 101)), -1).reshape(-1, 2)
    p = p1(x, w)
    log_joint = np.log(np.where(y, p, 1 - p)).sum(axis=1) + norm.logpdf(w).sum(axis=1)
    mean = softmax(log_joint) @ w
    sd = np.sqrt(softmax(log_joint) @ (w - mean) ** 2)
    weighted = importance_posterior(x, y, seed=0)
    assert weighted.log_evidence == pytest.approx(logsumexp(log_joint, b=0.05 * 0.06), abs=0.02)
    assert errors(weighted, mean, sd) < 0.02
    assert errors(sample_posterior(x, y, seed=0).summary, mean, sd) < 0.04
    assert errors(sample_posterior(x, y, 0.7, seed=0).summary, mean, sd) > 0.04


def awkward(name):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(60, 6))
    y = rng.random(60) < expit(x @ rng.normal(size=6))
    return {
        "collinear": (np.c_[x, x[:, 0], 2 * x[:, 1] - x[:, 2] + 1, np.ones(60)], y, 3),
        "separable": (x, x.sum(axis=1) > 0, 10),
        "unscaled": (x * [1e-3, 1, 10, 100, 1e3, 1e4] + [0, 0, 60, 0, 4e4, 0], y, 1),
        "one class": (x[:15], np.ones(15), 3),
        "wide": (rng.normal(size=(10, 25)), y[:10], 1),
    }[name]


@pytest.mark.parametrize("name", ["collinear", "separable", "unscaled", "one class", "wide"])
def test_awkward_data(name):
    x, y, s = awkward(name)
    truth, ensemble = importance_posterior(x, y, s, seed=0), sample_posterior(x, y, s, seed=0)
    tolerance = 4.5 * np.sqrt(1 / truth.ess + 1 / 10_000)
    assert ensemble.converged and errors(ensemble.summary, truth.mean, truth.sd) < tolerance
    wider = sample_posterior(x, y, 1.15 * s, seed=0).summary  # the control
    assert errors(wider, truth.mean, truth.sd) > tolerance


@pytest.mark.parametrize("mistake", [None, "a force that is 10% off", "a kick out of turn"])
def test_the_chains_are_unbiased_if_and_only_if_they_are_reversible(
    data, exact, monkeypatch, mistake
):
    """With a third feature that is always 0, the other three weights are still the grid's."""
    force, follow = hamiltonian.LeftoverForce, hamiltonian.trajectory
    if mistake == "a force that is 10% off":
        monkeypatch.setattr(hamiltonian, "LeftoverForce", lambda X, *rest: force(1.1 * X, *rest))
    if mistake == "a kick out of turn":
        monkeypatch.setattr(
            hamiltonian, "trajectory", lambda f, u, p, dt, n: follow(f, u, p + dt * f(u), dt, n)
        )
    samples = sample_posterior(np.c_[data[0], np.zeros(80)], data[1], seed=0).samples
    z = (samples[..., [0, 1, 3]] - exact.mean) / exact.sd
    per_chain = np.hstack([z.mean(axis=1), (z**2).mean(axis=1) - 1])
    within = abs(per_chain.mean(axis=0)) < 4.5 * per_chain.std(axis=0) / np.sqrt(len(per_chain))
    assert within.all() == (mistake != "a kick out of turn")


@pytest.mark.parametrize(
    "n, widening, share, most_error",
    [(500, 1, 1, 1e-8), (1300, 100, 1, 1e-4), (3000, 1, 0.2, 0.01)],
)
def test_the_quick_force_is_the_plain_gradient(n, widening, share, most_error):
    """To rounding, unless there are so many points that most of them can be taken as straight."""
    rng = np.random.default_rng(0)
    x, y, u = rng.normal(size=(n, 5)), rng.integers(2, size=n), rng.normal(size=(6, 20))
    centre = find_optimum(x, y, 0.5) + 0.1
    axes = widening * laplace_axes(centre, x, 0.5)
    force = hamiltonian.LeftoverForce(inputs(x) * (1 - 2 * y)[:, None], 0.5, centre, axes)
    plain = np.transpose([gradient(centre + axes @ column, x, y, 0.5) @ axes for column in u.T])
    assert force.share == share
    assert np.mean((u - force(u) - plain) ** 2) < most_error < np.mean((u - plain) ** 2)


def test_a_seed_repeats_and_the_arguments_are_left_alone():
    x, y, s = awkward("one class")
    before = x.copy()
    first, second = (sample_posterior(x, y, s, seed=3).samples for _ in range(2))
    assert np.array_equal(first, second) and np.array_equal(x, before)
    assert len({importance_posterior(x, y, seed=3).log_evidence for _ in range(2)}) == 1


def test_the_sampler_warns_when_its_allowance_runs_out(monkeypatch):
    monkeypatch.setattr(tuned, "_TARGET_ESS", 10**9)
    monkeypatch.setattr(hamiltonian, "_MOST_NUMBERS", 128 * 7 * 600)
    with pytest.warns(RuntimeWarning, match="did not converge"):
        ensemble = sample_posterior(*awkward("one class"), seed=0)
    assert not ensemble.converged and ensemble.samples.shape == (128, 512, 7)


@slow
def test_importance_sampling_refuses_a_posterior_that_is_all_corners():
    x, y, *_ = orthogonal(60, 60, s=100)
    with pytest.raises(ValueError, match="cannot be trusted.*sample_posterior"):
        importance_posterior(x, y, 100, seed=0)


@pytest.mark.parametrize("method", [sample_posterior, importance_posterior, exact_posterior])
def test_wrong_sizes_are_refused(data, method):
    with pytest.raises(ValueError, match="transposed"):
        method(data[0].T, data[1])
    with pytest.raises(ValueError, match="the limit is 100"):
        method(np.ones((80, 101)), data[1])


@pytest.mark.parametrize("d", [1, 3])
def test_the_grid_refuses_other_than_three_weights(d):
    with pytest.raises(ValueError, match="three weights.*importance_posterior"):
        exact_posterior(*tumours(d))
