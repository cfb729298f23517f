"""Notebook 06: what its figures draw, what its prose claims, and its exercises."""

import re

import numpy as np
import pytest
from arviz_stats.base import array_stats
from scipy.integrate import quad
from scipy.signal import lfilter

from coursekit import verdicts
from coursekit.chains import summarise
from helpers import energy_function, find_optimum, metropolis
from support.parts import run_part
from support.walkthrough import answer, everyday, follows, stored

MEAN = np.array([-0.912538, 2.256812, 1.225450])
pytestmark = pytest.mark.slow


def test_what_the_stored_run_shows(exact):
    v = stored(6)
    traces, (memory,), (acceptance, ess), mistakes = v.drawn
    assert np.array_equal(traces[1].lines[3].get_ydata(), v.chains[3, :40_000:16, 1])
    starts = (v.chains[:, 0] - MEAN) / exact.sd
    assert (starts.min(axis=0) < -3).all() and (starts.max(axis=0) > 3).all()
    assert summarise(v.chains[:, :10_000]).rhat.min() > 1.05 > v.summary.rhat.max()
    errors = abs(v.summary.mean - MEAN)
    assert (10 * v.summary.sd / np.sqrt(4 * v.K) < errors).all() and (errors < v.summary.mcse).all()
    assert not v.summary.too_short and v.summary.ess.max() < 400
    for i, curve in enumerate(memory.lines):
        lag, C = curve.get_data()
        # Summed to lag M, tau has a relative error of sqrt(4 M / rows).
        tau, error = 2 * np.trapezoid(C, lag), 4 * np.sqrt(4 * lag[-1] / (4 * v.K))
        assert abs(np.log(tau * v.summary.ess[i] / (4 * v.K))) < error < np.log(tau / 1000)
    rates = acceptance.lines[0].get_ydata()
    assert (np.diff(rates) < 0).all() and rates[np.argmax(ess.lines[0].get_ydata())] < 0.5
    costs = list(v.cost.values())
    assert costs[:4] == sorted(costs[:4], reverse=True) and costs[0] > 2000 and costs[4] < 2.5
    for draws in v.samplers.values():
        summary = summarise(draws)
        assert (abs(summary.mean - MEAN) < 4.5 * summary.mcse).all()

    def honest(share, nominal):
        return share < nominal + 4 * np.sqrt(nominal * (1 - nominal) / 400)

    def shares(length, values, truth, bars):
        return np.mean(v.misses(values[:, :length], truth) > bars)

    w2 = v.correct[..., 1]
    mean, variance = (w2, MEAN[1]), ((w2 - MEAN[1]) ** 2, exact.sd[1] ** 2)
    assert not honest(shares(120, *mean, 3), 0.003) and honest(shares(1200, *mean, 3), 0.003)
    assert honest(shares(1200, *mean, 2), 0.046) and not honest(shares(1200, *variance, 3), 0.003)

    dropped, lopsided, early = (summarise(draws) for draws in v.mistakes.values())
    assert v.text.count("too short") == v.text.count("stopped too early (too short)") == 1
    assert early.too_short and dropped.sd[1] > exact.sd[1]
    for wrong, ax in zip((dropped, lopsided), mistakes, strict=False):
        assert wrong.rhat.max() < 1.01 and not wrong.too_short
        assert (abs(wrong.mean - MEAN) > 4.5 * wrong.mcse).any()
        assert not follows(ax.patches[0], exact.weight(1), wrong.ess[1])
        assert follows(ax.patches[1], exact.weight(1), 1e9)


def test_the_rule_holds_and_the_cold_control_breaks_it():
    v = answer("6.5")
    ((rule,),) = v.drawn
    assert v.text.index("The rule holds") < v.text.index("The rule is broken")
    for curve, (rises, _), obeys in zip(
        rule.lines[1:], [v.right, v.too_cold], [True, False], strict=True
    ):
        rise, taken = curve.get_data()
        counts = np.histogram(rises, np.linspace(-2, 4, 19))[0]
        assert (abs(taken - np.minimum(1, np.exp(-rise))) < 4 * 0.5 / counts**0.5).all() == obeys


def test_our_r_hat_is_the_split_one_and_the_default_also_sees_unequal_widths():
    chains = np.random.default_rng(0).normal(size=(4, 1000)) * [[1], [1], [3], [3]]
    ours = summarise(chains[..., None]).rhat[0]
    assert ours == pytest.approx(array_stats.rhat(chains, method="split"))
    assert ours < 1.01 and array_stats.rhat(chains) > 1.05


def test_thinning_makes_the_mean_slightly_worse():
    says, lags = answer("6.1").says, np.arange(1, 10_000)
    every, kept = (1 + 2 * np.sum(0.99 ** (n * lags)) for n in (1, 100))
    assert every < 100 * kept
    for quoted in (f"{every:.0f} steps", f"{0.99**100:.3f}", f"{kept:.2f} rows"):
        assert quoted in says
    assert f"costs {100 * kept:.0f} steps" in says


def test_blocks_give_the_exact_error_bar_only_when_they_are_long():
    v = answer("6.2")
    noise = np.random.default_rng(0).normal(0, np.sqrt(1 - 0.9**2), (4, 100_000))
    values = lfilter([1], [1, -0.9], noise)  # C(t) = 0.9^t and sd = 1, so tau = 19
    exact, tolerance = np.sqrt(19 / values.size), 4 / np.sqrt(2 * 400)  # of an sd from 400 blocks
    assert abs(v.block_error(values, 1000) / exact - 1) < tolerance
    assert abs(v.block_error(values, 10) / exact - 1) > tolerance

    w2 = v.chains[..., 1]
    naive, short, plateau = (v.block_error(w2, b) for b in (1, 100, 50_000))
    assert naive == pytest.approx(w2.std() / np.sqrt(w2.size))
    assert short / naive == pytest.approx(np.sqrt(100), rel=100 / 6000)  # to order b / tau
    assert "about 0.03" in v.says and round(v.summary.mcse[1], 2) == 0.03
    assert abs(np.log(plateau / v.summary.mcse[1])) < 4 / np.sqrt(2 * 31)
    assert 4 * naive < abs(w2.mean() - MEAN[1]) < 4 * plateau


def test_chains_in_one_of_two_wells_pass_every_diagnostic():
    v = answer("6.3")
    Z, moment = (quad(lambda u, n=n: u**n * np.exp(-20 * (u**2 - 1) ** 2), 0, 3)[0] for n in (0, 1))
    assert f"give {moment / Z:.2f}" in v.says
    assert abs(v.together.mean[0] - moment / Z) < 4 * v.together.mcse[0] < v.together.mean[0]
    assert v.together.ess[0] > 2000 and v.together.rhat[0] < 1.005
    assert v.apart.rhat[0] > 10 and abs(v.apart.mean[0]) < 4 * v.together.mcse[0]
    assert not v.leaping.too_short and abs(v.leaping.mean[0]) < 4 * v.leaping.mcse[0]


def test_jumps_with_thin_tails_stick_in_proportion_to_f():
    u = np.linspace(-4, 4, 81)

    def bell(width):
        return np.exp(-((u / width) ** 2) / 2) / np.exp(-((u / width) ** 2) / 2).sum()

    def moves(g):
        f = bell(1) / g
        return g[:, None] * np.minimum(1, f[:, None] / f), f  # from the column to the row

    assert r"f(\mathbf{w}') / f(\mathbf{w})" in answer("6.4").says
    assert np.allclose(moves(bell(1))[0].sum(axis=0), 1)
    W, f = moves(bell(0.5))
    assert np.allclose(W * bell(1), (W * bell(1)).T, rtol=1e-9, atol=0)
    stay = 1 / W.sum(axis=0)
    assert stay[:5] == pytest.approx(f[:5], rel=0.01) and stay[0] > 1e6
    assert 1 / moves(bell(2))[0].sum(axis=0).min() < 3


def compared(changes, data=None):
    """The notebook as far as its table of samplers, with fewer of the jumping chains' steps."""
    wanted = [
        "K, seed =",
        "summary, exact =",
        "sweep = ",
        "best = ",
        "shaped = ",
        "jumping",
        "cost = ",
    ]
    return run_part(6, wanted, changes | {"n_steps=2000": "n_steps=200"}, data)


@pytest.mark.parametrize("name", ["age_salary", "height_weight"])
def test_diagnostics_in_everyday_units(name):
    text = compared({"400_000, 414": "2e3, 414", "40_000\n": "5000\n"}, everyday(name)).text
    assert re.search(r"prescribed step .* too short", text) and "nan" not in text
    assert re.search(r"the best of these .* too short", text)


def test_with_a_wide_prior_and_another_seed_each_sampler_is_right_or_too_short():
    v = compared({"400_000, 414": "2e4, 1", "s = 1.0": "s = 10.0", "40_000\n": "5000\n"})
    assert v.chains.shape == (4, 20_000, 3)
    assert np.array_equal(v.chains[0], metropolis(v.E, v.starts[0], 20_000, seed=1).samples)
    assert re.search(r"autocorrelation time .* too short", v.text)
    assert "too short" in v.rows["prescribed step"] and "too short" not in v.rows["shaped step"]
    for name, draws in v.samplers.items():
        found = summarise(draws)
        right, wrong = (abs(found.mean - mean) / found.mcse for mean in (v.exact.mean, MEAN))
        assert v.rows[name] == ["too short"] * 3 or right.max() < 4.5 < wrong.max()


@pytest.mark.parametrize(
    "file, K, step", [("age_salary", 20_000, 0.5), (None, 20_000, 1e-5), (None, 100, 0.5)]
)
def test_the_advised_step_or_length_lets_the_rule_be_tested(data, file, K, step):
    x, y = everyday(file) if file else data
    names = {"np": np, "metropolis": metropolis}
    names |= {"E": energy_function(x, y), "w_star": find_optimum(x, y)}
    exec(re.search(r"(?s)def tally.*?\n\n\n", answer("6.5").says)[0], names)

    def said():
        return verdicts.acceptance(*names["tally"](names["E"], K=K, step=step))

    assert "The rule holds" not in said()
    setting, factor = re.search(r"multiply `(\w+)` by (\S+)\.$", said()).groups()
    if setting == "K":
        K *= int(factor)
    else:
        step *= float(factor.replace(",", ""))
    assert "The rule holds" in said()
