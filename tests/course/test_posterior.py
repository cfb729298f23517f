"""The grid and the tuned sampler, against reference values and an independent integration."""

import re
import warnings
from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.integrate import quad
from scipy.special import expit, logit, logsumexp, softmax
from scipy.stats import multivariate_t, norm

from coursekit import exact_posterior, sample_posterior
from coursekit._posterior import jumps, tuned
from helpers import TEST_POINTS, energy_function, p1
from support import ROOT

A, B, C = TEST_POINTS.values()


def test_reference_values(exact):
    assert_allclose(exact.mean, [-0.912538, 2.256812, 1.225450], atol=1e-6)
    assert_allclose(exact.sd, [0.206306, 0.470185, 0.605968], atol=1e-6)
    at = [exact.p1(point) for point in (A, B, C)]
    assert_allclose([p.mean for p in at], [0.004329, 0.474374, 0.999517], atol=2e-6)
    assert_allclose([p.sd for p in at], [0.011085, 0.176689, 0.001122], atol=5e-6)
    assert_allclose(at[1].quantile([0.025, 0.5, 0.975]), [0.152, 0.472, 0.810], atol=0.002)
    widths = [np.ptp(exact.activation(point).quantile([0.025, 0.975])) for point in (A, B, C)]
    assert_allclose(widths, [7.3, 3.2, 6.8], atol=0.05)


@pytest.mark.parametrize(
    "s, log_Z",
    [(0.3, -33.158), (1, -22.670), (2, -20.507), (2.5, -20.317), (3, -20.311), (10, -22.406)],
)
def test_reference_evidence(data, s, log_Z):
    assert exact_posterior(*data, s).log_evidence == pytest.approx(log_Z, abs=0.005)


def test_the_evidence_of_every_possible_labelling_sums_to_one(data):
    x = data[0][:3]
    Z = [np.exp(exact_posterior(x, y, 0.7).log_evidence) for y in product((0, 1), repeat=3)]
    assert sum(Z) == pytest.approx(1, abs=1e-4) and np.ptp(Z) > 0.05


@pytest.mark.parametrize("s", [0.01, 2, 300])
def test_the_evidence_of_one_repeated_point_is_an_integral_over_its_activation(s):
    x, y = np.tile((2, -2), (9, 1)), np.arange(9) < 6
    prior = norm(scale=3 * s)  # of a = 2 w1 - 2 w2 + w3
    limit = min(30, 30 * s)
    Z, _ = quad(lambda a: expit(a) ** 6 * expit(-a) ** 3 * prior.pdf(a), -limit, limit)
    assert exact_posterior(x, y, s).log_evidence == pytest.approx(np.log(Z), abs=1e-3)


def test_with_no_data_the_posterior_is_the_prior():
    prior = exact_posterior(np.empty((0, 2)), [], s=3)
    assert prior.log_evidence == pytest.approx(0, abs=1e-6)
    assert_allclose(prior.cov, 9 * np.eye(3), atol=1e-4)
    assert_allclose(prior.weight(0).cdf([0, 3]), [0.5, 0.841345], atol=1e-5)
    edges = np.linspace(0, 1, 11)  # at B, a is normal with variance (1 + 1 + 1) s^2
    heights = np.diff(norm.cdf(logit(edges), scale=27**0.5)) / 0.1
    assert_allclose(prior.p1(B).density(edges), heights, atol=1e-3)


def test_averages_over_the_posterior(exact):
    assert_allclose(exact.average(lambda w: w), [-0.912538, 2.256812, 1.225450], atol=1e-5)
    means = exact.average(lambda w: p1([A, B, C], w))
    assert_allclose(means, [0.004329, 0.474374, 0.999517], atol=1e-5)


def awkward(name, x, y):
    return {
        "default": (x, y),
        "one class": (x[:12], np.ones(12)),
        "two points": ([(0, 1), (1, 0)], [0, 1]),
        "collinear": (np.column_stack([x[:, 0], 2 * x[:, 0] + 1]), y),
        "unscaled": (1000 * x + 40_000, y),
        "far from zero": (x + 40_000, y),
        "separable": (x[:10] + 5, x[:10, 0] > 3),
    }[name]


def importance_sample(x, y, s, guide):
    """Mean, sd and log Z by importance sampling, which does not depend on its guide's accuracy."""
    centre = guide.mean(axis=0)
    axes = np.linalg.qr(guide - centre, mode="r") / np.sqrt(len(guide))
    proposal = multivariate_t(np.zeros(3), 1.5, df=3, seed=0)
    u = proposal.rvs(400_000)
    w = centre + u @ axes
    log_weight = -energy_function(x, y, s)(w) - proposal.logpdf(u)
    weight = softmax(log_weight)
    log_Z = logsumexp(log_weight, b=abs(np.linalg.det(axes)) / len(u) / (2 * np.pi * s**2) ** 1.5)
    assert 1 / (weight @ weight) > 40_000  # so this reference is good to about 0.005 sd
    mean = weight @ w
    return mean, np.sqrt(weight @ (w - mean) ** 2), log_Z


@pytest.mark.parametrize("s", [10, *(pytest.param(s, marks=pytest.mark.slow) for s in (0.1, 1000))])
@pytest.mark.parametrize(
    "name",
    ["default", "one class", "two points", "collinear", "unscaled", "far from zero", "separable"],
)
def test_awkward_data(data, name, s):
    x, y = awkward(name, *data)
    ensemble = sample_posterior(x, y, s, seed=0)
    mean, sd, log_Z = importance_sample(x, y, s, ensemble.weights)

    def error(result):
        return max(abs((result.mean - mean) / sd).max(), abs(result.sd / sd - 1).max())

    assert ensemble.converged and error(ensemble.summary) < 0.06  # six Monte Carlo errors
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        grid = exact_posterior(x, y, s)
    assert error(grid) < 0.03  # six errors of the reference
    assert grid.log_evidence == pytest.approx(log_Z, abs=0.02)  # four errors of the reference
    assert bool(caught) == ((name, s) == ("two points", 1000))  # the one with a sharp edge


@pytest.mark.parametrize("mistake", [None, "no Hastings correction", "wrong s"])
def test_tuned_sampler_is_unbiased(data, exact, monkeypatch, mistake):
    if mistake == "no Hastings correction":
        monkeypatch.setattr(jumps, "_t_energy", lambda u: np.zeros(len(u)))
    s = 1.05 if mistake == "wrong s" else 1.0
    runs = [sample_posterior(*data, s, seed=seed).samples for seed in range(4)]
    z = [(run - exact.mean) / exact.sd for run in runs]
    per_chain = np.vstack([np.hstack([v.mean(axis=1), (v**2).mean(axis=1) - 1]) for v in z])
    standard_error = per_chain.std(axis=0) / np.sqrt(len(per_chain))
    assert (abs(per_chain.mean(axis=0)) < 4.5 * standard_error).all() == (mistake is None)


def test_tuned_sampler_repeats_for_a_seed(data):
    first, second = (sample_posterior(*data, seed=3).samples for _ in range(2))
    assert first.shape[::2] == (128, 3) and np.array_equal(first, second)


def test_tuned_sampler_warns_when_it_cannot_converge(data, monkeypatch):
    monkeypatch.setattr(tuned, "_TARGET_ESS", 10**9)
    monkeypatch.setattr(jumps.Jumps, "most_draws", 768)
    with pytest.warns(RuntimeWarning, match="did not converge"):
        assert not sample_posterior(*data, seed=0).converged


def test_grid_warns_at_a_sharp_edge():
    with pytest.warns(RuntimeWarning, match="did not converge"):
        exact_posterior([(0, 0)], [1], s=1000)


def test_nothing_that_the_samplers_import_imports_them():
    def imported_by(name):
        path = ROOT / "coursekit" / name
        files = path.glob("*.py") if path.is_dir() else [path.with_suffix(".py")]
        text = "".join(file.read_text(encoding="utf-8") for file in files if file.exists())
        found = re.findall(r"(?m)^ *(?:from|import) coursekit(?:\.(\w+)| import ([\w, ]+))", text)
        return set(re.findall(r"\w+", str(found))) - {name}

    below = imported_by("_posterior")
    while more := set().union(*map(imported_by, below)) - below:
        below |= more
    assert "chains" in below
    assert not below & {"_posterior", "exact_posterior", "importance_posterior", "sample_posterior"}
