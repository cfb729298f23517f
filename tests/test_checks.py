import numpy as np
import pytest
from samplers import ADVICE, DIFFERENT, MISTAKES, changed

from coursekit import checks
from helpers import TEST_POINTS, energy_function, metropolis, metropolis_step, p1


def define(answers):
    names = {"np": np}
    exec(answers["b_step_code"] + answers["b_loop_code"], names)
    return names["metropolis_step"], names["run_chain"]


@pytest.mark.parametrize("seed", [0, *(pytest.param(n, marks=pytest.mark.slow) for n in (1, 2, 3))])
def test_a_correct_sampler_passes_whatever_its_seed(data, seed, capsys):
    step, loop = define(changed("seed(5)", f"seed({seed})"))
    checks.check_step(step)
    checks.check_chain(loop)
    assert not capsys.readouterr().err
    E = energy_function(*data)
    checks.check_samples(loop(E, (1, 1, 1), 10_001, None), E)


@pytest.mark.slow
@pytest.mark.parametrize(
    "answers, advice",
    [
        (MISTAKES["flipped"], ADVICE["flipped"]),
        (MISTAKES["one-sided"], ADVICE["one-sided"]),
        (changed("(-0.025, 0.025)", "(-0.02, 0.025)"), "lopsided"),
        (changed("(-0.025, 0.025)", "(-0.05, 0.05)"), "most allowed"),
        (changed("(-0.025, 0.025)", "(-0.01, 0.01)"), "range of width"),
        (changed("E(trial) - before", "1.2 * (E(trial) - before)"), "check rho"),
        (changed("<= threshold", "<= 0"), "descent"),
        (changed("<= threshold", "<= 1e9"), "every uphill step moved"),
        (changed("    return w\n", "        return w\n"), "returned None"),
        (
            changed("    threshold, b", "    random.seed(1)\n    threshold, b"),
            "seed the generator once",
        ),
        (changed("E(trial) - before", "E(trial) + before"), "check its brackets"),
        (changed("return w\n", "return w, True\n"), "next w alone"),
    ],
)
def test_step_check_names_the_mistake(answers, advice):
    with pytest.raises(AssertionError, match=advice):
        checks.check_step(define(answers)[0])


@pytest.mark.slow
@pytest.mark.parametrize("mistake", MISTAKES)
def test_loop_check_names_the_mistake(mistake):
    with pytest.raises(AssertionError, match=ADVICE[mistake]):
        checks.check_chain(define(MISTAKES[mistake])[1])


@pytest.mark.slow
@pytest.mark.parametrize(
    "old, new, advice",
    [
        ("    out[0] = start\n", "", "first row must be the start"),
        ("    return", "        return", "return inside the loop"),
        ("    return out", "", "returned None"),
        ("return out", "return out[2000:]", "keep the burn-in"),
        ("range(1, K)", "range(1, K - 1)", "last row was never filled"),
        ("3))", "3), int)", "integers"),
        ("out[k] = w", "out[k] = w if moved else 0", "rejected steps are missing"),
    ],
)
def test_slips_in_filling_an_array_are_told_apart(old, new, advice):
    loop = """
def run_chain(E, start, K, rng):
    out, w = np.zeros((K, 3)), start
    out[0] = start
    for k in range(1, K):
        new = metropolis_step(E, w.copy(), rng)
        w, moved = new, (new != w).any()
        out[k] = w
    return out
"""
    with pytest.raises(AssertionError, match=advice):
        checks.check_chain(define(DIFFERENT | {"b_loop_code": loop.replace(old, new)})[1])


def test_loop_check_notices_the_wrong_temperature():
    hot = changed("E(trial) - before", "0.7 * (E(trial) - before)")
    with pytest.raises(AssertionError, match="rejects fewer moves"):
        checks.check_chain(define(hot)[1])


def test_later_checks_name_the_mistake(data):
    E = energy_function(*data)
    samples = define(DIFFERENT)[1](E, (1, 1, 1), 2000, None)
    right = {name: p1(point, samples) for name, point in TEST_POINTS.items()}
    for check, arguments, advice in [
        (checks.check_samples, (samples, E), "more than 10,000"),
        (checks.check_samples, (samples[500:], E), "the start"),
        (checks.check_samples, (samples.T, E), "shape"),
        (checks.check_mean, (samples.mean(axis=1), samples), "axis"),
        (checks.check_mean, (samples[500:].mean(axis=0), samples), "all K rows"),
        (checks.check_predictions, (right | {"A": 0.5}, samples), "one prediction from each"),
        (checks.check_predictions, (right | {"A": right["C"]}, samples), "not what row"),
    ]:
        with pytest.raises(AssertionError, match=advice):
            check(*arguments)


@pytest.mark.slow
def test_the_step_may_return_a_record_and_the_energy_may_take_one_row_at_a_time(data):
    checks.check_step(metropolis_step)
    E = energy_function(*data)
    samples = metropolis(E, (1, 1, 1), 10_001, seed=0, vectorized=True).samples
    with pytest.raises(AssertionError, match="rejects fewer moves"):
        checks.check_samples(samples, lambda w: 50 * float(np.sum(np.square(w - samples[-1]))))


def test_a_chain_need_not_reject_where_the_energy_is_level():
    walk = metropolis(lambda w: 0.0, (1, 1, 1), 10_001, seed=0).samples
    checks.check_samples(walk, lambda w: 1e-6 * np.square(w).sum(axis=-1))
    with pytest.raises(AssertionError, match="no row repeats"):
        checks.check_samples(walk, lambda w: np.sin(5 * w).sum(axis=-1))
