"""Notebook 07: what its figures draw, and what its prose and its answers claim."""

import numpy as np
import pytest
from matplotlib.text import Text
from numpy.testing import assert_allclose
from sklearn.linear_model import LogisticRegression

from coursekit import exact_posterior, sample_posterior
from helpers import find_optimum, inputs, loss, p1
from support.parts import run_part
from support.walkthrough import answer, follows, stored

pytestmark = pytest.mark.slow
ESS = 2000  # at the least, of the 4,000 networks that the notebook keeps


def test_the_fit_never_sees_the_held_out_cases():
    v = stored(7)
    assert v.y.sum() == 212 and not set(v.train) & set(v.held_out)
    assert v.x[v.train].mean(axis=0) == pytest.approx([0, 0], abs=1e-12)


def test_the_boundaries_and_the_two_patients():
    v = stored(7)
    (bundle,), histograms, *_ = v.drawn
    for ends, w in zip(bundle.collections[-1].get_segments(), v.networks[:100], strict=True):
        assert_allclose(p1(ends, w), 0.5)
    bundle.figure.draw_without_rendering()
    dots = bundle.transData.transform(v.x[v.train])
    assert [name.get_text() for name in bundle.texts] == ["borderline", "clear"]
    for name in bundle.texts:  # the words alone, without the line that leads from them
        assert Text.get_window_extent(name).count_contains(dots) == 0
    for ax, name in zip(histograms, v.cases, strict=True):
        for other, case in v.cases.items():
            assert follows(ax.patches[0], v.exact.p1(case), ESS) == (other == name)


def test_the_model_is_calibrated():
    (calibration,) = stored(7).drawn[2]
    _, observed = calibration.lines[1].get_data()
    low, high = np.array(calibration.collections[0].get_segments())[..., 1].T
    assert ((low <= observed) & (observed <= high)).all()
    assert not ((low <= observed**2) & (observed**2 <= high)).all()


def test_the_mean_is_the_better_rule_for_referring():
    v = stored(7)
    (referral,) = v.drawn[3]
    by_mean, by_spread = (curve.get_ydata() for curve in referral.lines)
    assert by_mean[0] == by_spread[0] == pytest.approx(100 * v.by_mean[:, 0].mean() / 284)
    assert by_mean[57] < by_spread[57] and 1 < by_mean[-1] < by_mean[0] / 2
    for n in (57, 85):  # a fifth of the cases, and three tenths
        assert np.mean(v.by_mean[:, n] < v.by_spread[:, n]) > 0.5
    for rule in (v.by_mean, v.by_best):
        assert rule[:, 57].mean() < rule[:, 0].mean() / 2
    assert abs((v.by_best - v.by_mean)[:, 57].mean()) < 0.5
    assert (v.by_spread - v.by_mean)[:, 57].mean() > 0.5


def test_the_spread_forecasts_how_far_more_cases_move_the_mean():
    v = stored(7)
    _, spreads = v.drawn[4]
    few, many = (curve.get_ydata().mean() for curve in spreads.lines)
    moved = [row[1] for row in v.rows.values()]
    assert moved == sorted(moved) and few > 2 * many
    for before, moved, after in v.rows.values():
        assert 2 / 3 < moved / before < 3 / 2 and after < before / 2


def exact_moments(x, y, cases):
    """The mean and variance of p1 at each case, from the grid."""
    exact = exact_posterior(x, y)
    return np.transpose([(p.mean, p.sd**2) for p in map(exact.p1, cases)])


def test_a_dear_miss_lowers_the_threshold():
    v = answer("7.1")
    thresholds = np.arange(1, 100) / 100
    expected = [np.where(v.mean > t, 1 - v.mean, 9 * v.mean).sum() for t in thresholds]
    assert thresholds[np.argmin(expected)] == 0.1
    before, after = (int(line.split()[-1]) for line in v.text.splitlines())
    assert 0.5 < after / before < 0.6 and v.missed < 5 and v.missed + v.alarms > 31


def test_the_variance_of_a_label_has_two_parts():
    v = answer("7.2")
    assert_allclose(v.mean * (1 - v.mean), (v.p * (1 - v.p)).mean(axis=0) + v.p.var(axis=0))
    sets = {"trained on 30": (v.x_few, v.few, "8%"), "trained on 285": (v.x, v.train, "1%")}
    for name, (x, rows, said) in sets.items():
        some = slice(None, None, 10)
        mean, variance = exact_moments(x[rows], v.y[rows], x[v.held_out][some])
        sampled = v.both[name][:, some]
        assert abs((sampled.mean(axis=0) - mean) / np.sqrt(variance)).max() < 4 / np.sqrt(ESS)
        error = abs(sampled.var(axis=0).sum() / variance.sum() - 1)
        assert (
            error
            < 4 * np.sqrt(2 / ESS)
            < abs(v.shares["trained on 285"] / v.shares["trained on 30"] - 1)
        )
        assert f"{v.shares[name]:.0%}" == said and said in v.says


def test_thirty_measurements_make_far_fewer_errors():
    v = answer("7.3")
    assert v.counts[0] == pytest.approx(v.by_best[:, 0].mean())
    errors = []
    for deal in range(30):
        x, train, held_out = v.split(deal, measured=v.data.data)
        peer = LogisticRegression(C=1, fit_intercept=False, solver="newton-cholesky")
        peer.fit(inputs(x[train]), v.y[train])
        errors.append(np.sum(peer.predict(inputs(x[held_out])) != v.y[held_out]))
    assert v.counts[1] == pytest.approx(np.mean(errors))
    assert f"about {v.counts[1]:.0f} in place of {v.counts[0]:.0f}" in v.says


def test_averaging_loses_a_little_and_gains_more():
    v = stored(7)
    narrow, wide = np.mean([*v.gains.values()], axis=1)
    assert "s = 1: **averaging loses" in v.text and "s = 10: **averaging gains" in v.text
    assert 0 < -3 * narrow < wide


def test_log_score_is_the_log_of_the_mean_and_not_the_mean_of_the_log(data):
    v, (x, y) = stored(7), data
    few = exact_posterior(x[:10], y[:10])
    right = few.average(lambda w: np.where(y == 1, p1(x, w), 1 - p1(x, w)))
    chains = sample_posterior(x[:10], y[:10], seed=0).samples.reshape(16, -1, 3)
    scores = np.array([v.log_score(networks, x, y) for networks in chains])
    error = 4.5 * scores.std(ddof=1) / np.sqrt(len(scores))
    of_logs = np.mean([v.log_score([w], x, y) for w in chains[:, ::100].reshape(-1, 3)])
    assert abs(scores.mean() - np.log(right).mean()) < error < abs(of_logs - np.log(right).mean())
    w = find_optimum(x, y)
    assert v.log_score([w], x, y) == pytest.approx(-(loss(w, x, y) - w @ w / 2) / len(y))


@pytest.mark.parametrize("s", [0.1, 10])
def test_the_ensemble_has_the_readers_seed_and_prior(s):
    wanted = ["data = load", "seed = 414", "picked = ", "exact = ", "called = ", "band = "]
    v = run_part(7, wanted, {"seed = 414": "seed = 1", "s = 1.0": f"s = {s}"})
    assert set(v.train) == set(v.split(1)[1]) != set(v.split(414)[1])
    assert set(v.split(1, n_train=30)[1]) < set(v.train)
    missed = np.sum((v.mean <= 0.5) & (v.y[v.held_out] == 1))
    assert f"| cancers missed | {missed} |" in v.text
    usual = exact_posterior(v.x[v.train], v.y[v.train])
    error, mean = 4 * v.exact.sd / np.sqrt(ESS), v.networks.mean(axis=0)
    assert (abs(mean - v.exact.mean) < error).all() and (abs(mean - usual.mean) > error).any()
    assert v.size.sum() == 284 and v.size.min() > 0  # a narrow prior leaves some bands empty
