import re

import numpy as np
import pytest
from scipy.signal import lfilter

from coursekit import verdicts
from coursekit.chains import Summary, steps_needed, summarise
from coursekit.report import literal, roughly, with_error
from coursekit.scaling import choose_units, far_from, unchanged
from helpers import TEST_POINTS, Chain, energy_function, metropolis

RAW = unchanged()


def test_error_bar_is_right_where_the_naive_one_is_not():
    """An AR(1) series with coefficient 0.9 has a mean whose sd is 10 / sqrt(n)."""
    series = lfilter([1], [1, -0.9], np.random.default_rng(0).normal(size=(8, 20_000, 1)), axis=1)
    summary, truth = summarise(series), 10 / np.sqrt(series.size)
    # Summing about 100 lags gives tau to sqrt(2 * 200 / n) = 5%, so its root to 2.5%.
    assert summary.mcse == pytest.approx(truth, rel=4 * 0.025)
    assert summary.sd / np.sqrt(series.size) != pytest.approx(truth, rel=4 * 0.025)


def test_a_stuck_chain_is_too_short():
    assert summarise(np.ones((5000, 3))).too_short


@pytest.mark.parametrize("step", [0.3, 1.5])
def test_the_advised_length_gives_about_the_promised_ess(data, exact, step):
    def run(n):
        chain = metropolis(E, (1, 1, 1), n, step=step, seed=0, vectorized=True)
        summary = summarise(chain.samples)
        return verdicts.chain_length(chain, summary, exact, units=RAW), summary

    E = energy_function(*data)
    advised = int(re.search(r"needs about ([\d,]+) steps", run(2000)[0])[1].replace(",", ""))
    verdict, summary = run(advised)
    assert "long enough" in verdict and 400 / 3 < summary.ess.min() < 400 * 3
    assert steps_needed(exact.cov, 0.5) > 10 * advised  # as if the step were the prescribed one


@pytest.mark.parametrize(
    "step, advice",
    [(0.05, r"needs about 3,\d00,000"), (1e-4, "Set `step` to 0.[6-9]"), (1e5, "never moved")],
)
def test_the_advice_suits_the_failure(data, exact, step, advice):
    chain = metropolis(energy_function(*data), exact.mean, 5000, step=step, seed=0, vectorized=True)
    assert re.search(
        advice, verdicts.chain_length(chain, summarise(chain.samples), exact, units=RAW)
    )


@pytest.mark.parametrize(
    "scale, power, verdict",
    [(1, 1, "holds"), (1, 1.2, "is broken"), (1e4, 1, "smaller step"), (1e-5, 1, "larger step")],
)
def test_acceptance(scale, power, verdict):
    rng = np.random.default_rng(0)
    rise = scale * rng.normal(size=20_000)
    assert verdict in verdicts.acceptance(rise, rng.exponential(size=20_000) > power * rise)


def test_a_rejected_downhill_move_breaks_the_rule():
    assert "is broken" in verdicts.acceptance(np.array([-1.0, 1.0]), [False, False])


@pytest.mark.parametrize(
    "n, shift, verdict",
    [
        (2000, 0.5, "similar, but not equal"),
        (2000, 0, "cannot tell them apart"),
        (2000, 2, "not similar"),
        (50, 1, "No verdict"),
    ],
)
def test_gap(exact, n, shift, verdict):
    draws = np.random.default_rng(0).multivariate_normal(exact.mean, exact.cov, n)
    assert verdict in verdicts.gap(summarise(draws), exact.mean + shift * exact.sd, exact)


@pytest.mark.parametrize("mean, verdict", [(1, "gains"), (-1, "loses"), (0.1, "no clear")])
def test_averaging(mean, verdict):
    assert verdict in verdicts.averaging({"trial": mean + np.linspace(-1, 1, 20)})


def test_unreliable_samples_get_no_verdict_and_a_far_point_no_trust():
    sure = {"P": np.full(100, 0.999)}
    assert "so trust it" in verdicts.trust(sure)
    assert "class" not in verdicts.trust(sure, reliable=False)
    assert "trust" not in (text := verdicts.trust(sure, far=["P"])) and "far from all" in text
    assert "similar" not in verdicts.similarity(*np.ones((3, 3)), reliable=False)


def test_far_is_measured_in_the_datas_own_spread(data):
    x, points = data[0], {"among": (3, 1), "beyond": (3, 15)}
    assert far_from(x, TEST_POINTS | points) == ["beyond"]
    assert far_from(x * (1, 1e4), {n: (a, b * 1e4) for n, (a, b) in points.items()}) == ["beyond"]
    assert far_from(x[:, [0, 0]], {"on the line": (3, 3), "off": (3, 4)}) == ["off"]


def test_the_notice_is_for_other_data_only(data):
    x, y = data
    assert verdicts.data_notice(x, y, 1.0, RAW) is None
    for other in [(x[1:], y[1:]), (x, 1 - y), (x + 0.01, y)]:
        assert "not the shipped data" in verdicts.data_notice(*other, 1.0, RAW)


@pytest.mark.parametrize("shift, verdict", [(0, "long enough"), (0.5, "too short")])
def test_a_chain_that_mixes_in_the_wrong_place_is_not_passed(exact, shift, verdict):
    draws = np.random.default_rng(0).multivariate_normal(exact.mean + shift, exact.cov, 2000)
    assert verdict in verdicts.chain_length(Chain(draws, 0.5), summarise(draws), exact, units=RAW)


def test_similarity_depends_on_the_gap():
    assert "are similar" in verdicts.similarity(np.full(3, 0.3), np.zeros(3), np.ones(3))
    assert "not similar" in verdicts.similarity(np.full(3, 3.0), np.zeros(3), np.ones(3))


@pytest.mark.parametrize(
    "low, high, words",
    [
        (0.1, 0.9, ["broad", "disagree", "do not trust"]),
        (0.48, 0.52, ["narrow", "toss-up", "do not trust"]),
        (0.6, 0.7, ["narrow", "favour class 1"]),
        (0.0, 0.02, ["narrow", "agree on class 0"]),
    ],
)
def test_trust(low, high, words):
    text = verdicts.trust({"*P*": np.linspace(low, high, 100)})
    assert all(word in text for word in [*words, literal("*P*")])


@pytest.mark.parametrize(
    "scale, offset, noted", [(1, 0, False), (0.001, 0, True), (10, 60, True), (1000, 40_000, True)]
)
def test_note_on_a_dominant_prior(data, scale, offset, noted):
    x, y = data[0] * scale + offset, data[1]
    assert ("standardise = True" in verdicts.prior_influence(x, y, 1.0)) == noted
    centre, width = verdicts.standardiser(x)
    assert "does not dominate" in verdicts.prior_influence((x - centre) / width, y, 1.0)


@pytest.mark.parametrize(
    "ess, worth",
    [
        (1, "1 independent sample,"),
        (1.46, "1 independent sample,"),
        (1.6, "2 independent samples,"),
    ],
)
def test_a_count_agrees_with_its_noun(exact, ess, worth):
    summary = Summary(exact.mean, exact.sd, np.full(3, ess), np.full(3, 2.0))
    assert worth in verdicts.chain_length(Chain(np.eye(3), 0.5), summary, exact, units=RAW)


@pytest.mark.parametrize(
    "value, text", [(9.46, "9"), (47.4, "47"), (99.7, "100"), (3_149_000, "3,100,000")]
)
def test_a_rough_count_is_rounded_once(value, text):
    assert roughly(value) == text


@pytest.mark.parametrize(
    "value, error, text",
    [
        (0.105, 0.02, "+0.105 ± 0.020"),
        (-0.0012, 0.0003, "−0.0012 ± 0.0003"),
        (0, 0, "+0.000 ± 0.000"),
    ],
)
def test_an_error_bar_never_rounds_to_nothing(value, error, text):
    assert with_error(value, error) == text


def test_only_a_chain_that_is_long_enough_gives_an_estimate():
    long, short = (Summary(*np.array([[2.0], [1.0], [ess], [1.0]])) for ess in (400, 50))
    assert verdicts.estimate(long, ".2f") == "2.00 ± 0.05"
    assert verdicts.estimate(short, ".2f") == "none, since the chain is too short"


def test_the_shipped_data_is_still_itself_when_standardised(data):
    x, units = choose_units(data[0], standardise=True)
    text = verdicts.data_notice(x, data[1], 1.0, units)
    assert "are standardised" in text and "not the shipped data" not in text
    assert "not the shipped data" in verdicts.data_notice(x + 0.01, data[1], 1.0, units)


@pytest.mark.parametrize("tau", [1, 9, 39])
def test_a_long_chain_may_have_an_autocorrelation_time_shorter_than_its_spacing(tau):
    noise = np.random.default_rng(0).normal(size=(2, 1_000_001, 1))
    series = lfilter([1], [1, -(tau - 1) / (tau + 1)], noise, axis=1)
    error = 4 * np.sqrt(4 * 3 / 40_000)  # of log tau, summed over three lags of 40,000 blocks
    whole, spaced = (series.size / summarise(rows).ess[0] for rows in (series, series[:, ::51]))
    assert abs(np.log(whole / tau)) < error < np.log(spaced / tau)
