import numpy as np
import pytest
from scipy.special import logit

from coursekit import checks, selfcheck
from coursekit.selfcheck import CheckFailed
from helpers import TEST_POINTS, energy_function, metropolis, metropolis_step, p1
from support.samplers import ADVICE, DIFFERENT, MISTAKES, changed
from support.solutions import ALIAS, FLIP, RHO, inline, listed, loop, step


def define(answers):
    names = {"np": np}
    cells = step() | loop() | answers
    exec(cells["b_step_code"] + cells["b_loop_code"], names)
    return names["metropolis_step"], names["run_chain"]


def failure(check, *arguments):
    with pytest.raises(CheckFailed) as caught:
        check(*arguments)
    return caught.value


@pytest.mark.parametrize("seed", [0, *(pytest.param(n, marks=pytest.mark.slow) for n in (1, 2, 3))])
def test_a_correct_sampler_passes_whatever_its_seed(data, seed, capsys):
    one_step, run_chain = define(changed("seed(5)", f"seed({seed})"))
    checks.check_step(one_step)
    checks.check_chain(run_chain)
    assert not capsys.readouterr().err
    E = energy_function(*data)
    checks.check_samples(run_chain(E, (1, 1, 1), 10_001, None), E)


def drawn_once(r):
    return step(
        "(E, w, rng)",
        f"(E, w, rng, r={r})",
        "q, r = rng.random(3), rng.random()",
        "q = rng.random(3)",
    )


FIXED = "a fixed threshold decides, and not a new r"
NO_OLD_ENERGY = "the energy is never taken at the old point"
TRIAL_TWICE = (
    f"rho = {RHO}",
    "trial = w + dw\n    before, after = E(trial), E(trial)\n    rho = np.exp(before - after)",
)
STEP_MISTAKES = [
    (step(*FLIP), "the energy difference has the wrong sign"),
    (step("r < rho", "r > rho"), "accepting and rejecting are swapped"),
    (step("np.exp", ""), "rho has no exponential"),
    (step(RHO, "E(w + dw) - E(w)"), "rho has no exponential"),
    (step(RHO, "np.exp(-E(w + dw) - E(w))"), "rho depends on more than the energy difference"),
    *[(drawn_once(r), FIXED) for r in (0.001, 0.5, 0.9)],
    (step("r < rho", "0.5 < rho"), FIXED),
    (step("exp(-(", "exp(-100 * ("), "uphill moves are accepted at the wrong rate"),
    (
        step(RHO, "np.exp(min(0, 4 - E(w + dw) + E(w)))"),
        "uphill moves are accepted at the wrong rate",
    ),
    (step("- E(w))", "- E(w + dw))"), NO_OLD_ENERGY),
    (step(*TRIAL_TWICE), NO_OLD_ENERGY),
    (
        step(f"rho = {RHO}", "new = w; new += dw; dw = 0\n    rho = np.exp(E(w) - E(new))"),
        "the proposal overwrites w",
    ),
    (step("r < rho", "rho > 1"), "no uphill move is accepted"),
    (step("r < rho", "np.log(r) < rho"), "no move is rejected"),
    (step(*ALIAS), "the proposal overwrites w"),
    (step("else w", "else metropolis_step(E, w, rng)"), "rejected steps are dropped"),
    (step("w + dw", "dw"), "the move is not added to w"),
    (step("return w + dw", "return dw"), "the move is not added to w"),
    (step("E(w + dw)", "E(dw)"), "the energy is not taken at the proposed point"),
    (step("return w + dw", "return w - dw"), "the energy is not taken at the proposed point"),
    (
        step("rng.random(3)", "np.random.default_rng(1).random(3)"),
        "every step proposes the same move",
    ),
    (step("rng.random(3)", "rng.random()"), "the weights share one random number"),
    (step("(q - 0.5)", "q"), "the proposal is one-sided"),
    (step("(q - 0.5)", "q - 0.5"), "the moves are too large"),
    (step("0.05", "0.005"), "the moves are too small"),
    (changed("(-0.025, 0.025)", "(-0.02, 0.025)"), "the proposal is lopsided"),
    (step("else w", "else E(w)"), "the step does not return three numbers"),
]


@pytest.mark.slow
@pytest.mark.parametrize("answers, mistake", STEP_MISTAKES, ids=[name for _, name in STEP_MISTAKES])
def test_step_check_names_the_mistake(answers, mistake):
    assert failure(checks.check_step, define(answers)[0]).mistake == mistake


LOOP_MISTAKES = [
    (listed("    return", "        return"), "the loop stops after one step"),
    (loop("    return", "        return", "zeros", "empty"), "the loop stops after one step"),
    (listed("        rows.append", "    rows.append"), "steps are taken but not stored"),
    (loop("out[k] =", "out[1] ="), "steps are taken but not stored"),
    (loop("return out", "return out[::10]"), "steps are taken but not stored"),
    (listed("(E, w, rng)", "(E, start, rng)"), "a step does not start where the last one ended"),
    (loop("w, rng)\n", "w, np.random.default_rng(3))\n"), "every step proposes the same move"),
    (
        loop("out[k] = w", "if (w != last).any(): out[k] = w", "w = m", "last = w; w = m"),
        "rejected steps are dropped",
    ),
    (loop("    out[0] = w\n", ""), "the first row is not the start"),
    (inline("np.array(start, dtype=float)", "np.zeros(3)"), "the first row is not the start"),
    (loop("(1, K)", "(1, K - 1)"), "the last row is not filled"),
    (loop("(K, 3))", "(K, 3), int)"), "the samples are integers"),
    (loop("return out", "return out, 0.5"), "the samples have the wrong shape"),
    (inline("new = w + ", "new = "), "the move is not added to w"),
]


@pytest.mark.slow
@pytest.mark.parametrize("answers, mistake", LOOP_MISTAKES, ids=[name for _, name in LOOP_MISTAKES])
def test_loop_check_names_the_mistake(answers, mistake):
    assert failure(checks.check_chain, define(answers)[1]).mistake == mistake


@pytest.mark.slow
@pytest.mark.parametrize("mistake", ["flipped", "one-sided"])  # test_marks has the loop's own
def test_loop_check_shows_its_advice_about_the_step_on_one_line(mistake):
    lines = failure(checks.check_chain, define(MISTAKES[mistake])[1])._render_traceback_()
    assert any(ADVICE[mistake] in line for line in lines)


@pytest.mark.slow
@pytest.mark.parametrize(
    "answers, seen",
    [
        (step("rng.random()", "rng.normal()"), "does not take every downhill move"),
        (step(RHO, "-np.exp(E(w + dw) - E(w))"), "never moved"),
        (step("(q - 0.5)", "(q - 0.5) * [1, 1, 0]"), "never changes w3"),
        (step("(q - 0.5)", "np.sign(q - 0.5) / 2"), "not independent and uniform"),
        (loop("return out", "return out[2000:]"), "the loop gave 38,000"),
        (loop("(E, w, rng)\n", "(E, out[k], rng)\n"), "rows are zeros"),
        (inline("w, e = new, e_new", "w = new"), "Its first step is right"),
    ],
)
def test_without_evidence_of_one_cause_a_check_only_says_what_it_saw(answers, seen):
    one_step, run_chain = define(answers)
    if "b_step_code" in answers:
        fault = failure(checks.check_step, one_step)
    else:
        fault = failure(checks.check_chain, run_chain)
    assert seen in str(fault) and fault.mistake == ""


@pytest.mark.slow
def test_loop_check_notices_the_wrong_temperature():
    hot = changed("E(trial) - before", "0.7 * (E(trial) - before)")
    with pytest.raises(AssertionError, match="uphill moves at the wrong rate"):
        checks.check_chain(define(hot)[1])


def test_later_checks_name_a_mistake_or_only_say_what_they_saw(data):
    E = energy_function(*data)
    samples = define(DIFFERENT)[1](E, (1, 1, 1), 2000, None)
    right = {name: p1(point, samples) for name, point in TEST_POINTS.items()}

    def of_chain(rows):
        return failure(checks.check_samples, rows, E).mistake

    def of_mean(w_mean):
        return failure(checks.check_mean, w_mean, samples).mistake

    def of_predictions(predictions):
        return failure(checks.check_predictions, predictions, samples).mistake

    assert of_chain(samples) == "the chain is too short"
    assert of_chain(samples[500:]) == "the first row is not the start"
    assert of_chain(samples.T) == "the samples have the wrong shape"
    assert of_chain(samples[::3]) == ""  # thinned, or made with larger moves
    assert of_mean(samples.mean(axis=1)) == "the mean is along the wrong axis"
    assert of_mean(samples[500:].mean(axis=0)) == "the mean leaves out a burn-in"
    assert of_mean(samples.mean(axis=0)[:2]) == of_mean(samples[-1]) == ""
    assert of_predictions(right | {"A": 0.5}) == "there is not one prediction for each network"
    assert "other class" in of_predictions({name: 1 - p for name, p in right.items()})
    assert "activations" in of_predictions({name: logit(p) for name, p in right.items()})
    assert "classes" in of_predictions({name: p > 0.5 for name, p in right.items()})
    assert of_predictions(right | {"B": right["B"] + 0.01}) == ""  # more than rounding explains
    assert of_predictions(right | {"A": 1 - right["A"]}) == ""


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


@pytest.mark.parametrize("size", ["0.5", "0.005"])
def test_a_reader_who_changes_the_steps_size_is_told_where_that_may_be_done(size):
    resized, flipped = define(step("0.05", size))[0], define(step(*FLIP))[0]
    assert "set `step` in notebook 04" in str(failure(checks.check_step, resized))
    assert "notebook 04" not in str(failure(checks.check_step, flipped))
    assert "notebook 04" not in str(failure(selfcheck.check_step, resized))  # the edition's
