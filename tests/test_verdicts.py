import numpy as np
import pytest
from scipy.signal import lfilter

from coursekit import verdicts
from coursekit.chains import steps_needed, summarise
from coursekit.report import literal
from helpers import Chain, energy_function, metropolis


def test_error_bar_is_right_where_the_naive_one_is_not():
    """An AR(1) series with coefficient 0.9 has a mean whose sd is 10 / sqrt(n)."""
    series = lfilter([1], [1, -0.9], np.random.default_rng(0).normal(size=(8, 20_000, 1)), axis=1)
    summary, truth = summarise(series), 10 / np.sqrt(series.size)
    # Summing about 100 lags gives tau to sqrt(2 * 200 / n) = 5%, so its root to 2.5%.
    assert summary.mcse == pytest.approx(truth, rel=4 * 0.025)
    assert summary.sd / np.sqrt(series.size) != pytest.approx(truth, rel=4 * 0.025)


def test_a_stuck_chain_is_too_short():
    assert summarise(np.ones((5000, 3))).too_short


def test_a_short_chain_says_how_long_it_must_be(data, exact):
    chain = metropolis(energy_function(*data), (1, 1, 1), 10_001, seed=0, vectorized=True)
    assert "too short" in verdicts.chain_length(chain, summarise(chain.samples), exact)
    assert steps_needed(exact.cov, 0.945) == pytest.approx(3e6, rel=0.1)


@pytest.mark.parametrize("shift, verdict", [(0, "long enough"), (0.5, "too short")])
def test_a_chain_that_mixes_in_the_wrong_place_is_not_passed(exact, shift, verdict):
    draws = np.random.default_rng(0).multivariate_normal(exact.mean + shift, exact.cov, 2000)
    assert verdict in verdicts.chain_length(Chain(draws, 0.5), summarise(draws), exact)


def test_similarity_depends_on_the_gap():
    assert "are similar" in verdicts.similarity(np.full(3, 0.3), np.zeros(3), np.ones(3))
    assert "not similar" in verdicts.similarity(np.full(3, 3.0), np.zeros(3), np.ones(3))


@pytest.mark.parametrize(
    "low, high, words",
    [
        (0.1, 0.9, ["broad", "do not trust"]),
        (0.48, 0.52, ["narrow", "do not trust"]),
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
