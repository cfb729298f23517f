"""Notebook 10: its own thermodynamic integration, its verdicts, and what its prose claims."""

import re
from functools import partial
from types import SimpleNamespace

import nbformat
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit
from scipy.stats import multivariate_t

from coursekit import evidence_verdicts, exact_posterior
from coursekit._places import NOTEBOOKS
from coursekit.chains import Summary, summarise
from coursekit.scaling import choose_units
from helpers import energy_function, find_optimum, inputs, laplace_axes, p1
from support.parts import run_part
from support.walkthrough import answer, everyday, line, run, stored

slow = pytest.mark.slow
QUICK = {
    "10_000, 0.6, 414": "4000, 1.0, 414",
    "(0.1, 30, 32)": "(0.1, 30, 5)",
}


def functions(x, y, change=("", ""), K=3000, spacing=0.7, seed=0):
    """The functions that the notebook defines, with one piece of their source replaced."""
    cells = nbformat.read(NOTEBOOKS / "10_free_energy.ipynb", 4).cells
    setup, *code = [cell.source for cell in cells if cell.cell_type == "code"]
    imports = re.findall(r"(?m)^(?:import|from) .*", setup)
    source = "\n".join(imports + [cell for cell in code if cell.startswith("def ")])
    source = source.partition("\ndef curved")[0]
    assert change[0] in source
    names = {"x": x, "y": y, "K": K, "spacing": spacing, "rng": np.random.default_rng(seed)}
    exec(source.replace(*change), names)
    return SimpleNamespace(**names)


def log_Z(notebook, s):
    ladder, U, _ = notebook.cool(inputs(notebook.x), s)
    assert not U.too_short
    return notebook.integrate(ladder, U)


@pytest.mark.parametrize(
    "change",
    [
        ("", ""),
        ("(2 * s**2)", "(s**2)"),
        ("beta * misfit", "2 * beta * misfit"),
        ("ladder), ladder * U.mean", "ladder), (ladder + 0.01) * U.mean"),
    ],
    ids=["as written", "wrong prior", "too cold", "wrong change of variable"],
)
def test_the_integration_finds_the_reference_value(data, change):
    estimate, error = log_Z(functions(*data, change), 1.0)
    assert error < 0.5
    assert (abs(estimate + 22.670) < 3 * error) == (change == ("", ""))


@slow
def test_the_error_bar_is_honest_on_other_data(data):
    x, y = data[0][:15] - 2, 1 - data[1][:15]
    truth = exact_posterior(x, y, 0.5).log_evidence
    estimates, errors = np.transpose([log_Z(functions(x, y, seed=n), 0.5) for n in range(16)])
    bars = abs(estimates - truth) / errors
    assert 0.2 < np.sqrt(np.mean(bars**2)) < 1 + 3 / np.sqrt(2 * 16)  # cautious, but not absurdly
    standard_error = estimates.std(ddof=1) / 4
    assert abs(estimates.mean() - truth) < 4 * standard_error
    assert abs(estimates.mean() - exact_posterior(x, y, 0.3).log_evidence) > 4 * standard_error


def harmonic(n_rungs, noise, rng):
    """A ladder for the misfit 50 |w|^2 + 20 with s = 1, whose log Z is -20 - 1.5 log 101."""
    ladder = np.geomspace(1 / 170, 1 + 1 / 170, n_rungs)
    U = 20 + 150 / (1 + 100 * (ladder - ladder[0]))
    ones = np.ones(n_rungs)
    return ladder, Summary(U * rng.normal(1, noise, n_rungs), noise * U, ones, ones)


@pytest.mark.parametrize(
    "n_rungs, noise, without",
    [(5, 1e-6, "sampling"), (41, 0.02, "abs(gaps)")],
    ids=["gaps", "noise"],
)
def test_the_error_bar_needs_both_its_parts(data, n_rungs, noise, without):
    def share_missed(change):
        integrate, rng = functions(*data, change).integrate, np.random.default_rng(0)
        results = [integrate(*harmonic(n_rungs, noise, rng)) for _ in range(300)]
        estimates, errors = np.transpose(results)
        return np.mean(abs(estimates + 20 + 1.5 * np.log(101)) > 2 * errors)

    most = 0.046 + 4 * np.sqrt(0.046 / 300)
    assert share_missed(("", "")) < most < share_missed(("np.hypot(sampling, gaps)", without))


def test_verdict_on_the_integration():
    assert "agrees with" in evidence_verdicts.agreement(-10.1, 0.1, -10)
    assert "disagrees with" in evidence_verdicts.agreement(-10.5, 0.1, -10)
    assert "No verdict" in evidence_verdicts.agreement(-10, 0.1, -10, reliable=False)


@pytest.mark.parametrize(
    "F, F_at_s, said",
    [
        ([5, 1, 3], 1 + np.log(12), "prefers s = 2 to s = 3**, by about 12 to one."),
        ([5, 1, 3], 1.2, "much better than s = 3.**"),
        ([5, 1, 3], 0.0, "much better than s = 3.**"),
        ([5, 3, 1], 5000, "a million to one. That is the end of the range in `widths`, so"),
    ],
)
def test_verdict_on_the_width(F, F_at_s, said):
    text = evidence_verdicts.best_width(np.array([1, 2, 4]), np.array(F), 3, F_at_s)
    assert said in text and ("end of the range" in text) == (F[-1] == 1)


@pytest.mark.parametrize(
    "curved, error, said",
    [
        (-9, 0.1, "only mildly prefers the curved model"),
        (-15, 0.1, "clearly prefers the straight model"),
        (-13, 1.0, "only mildly prefers the straight model"),
        (-9, 0.6, "cannot tell"),
    ],
)
def test_verdict_on_the_models(curved, error, said):
    verdict = partial(evidence_verdicts.best_model, {"straight": -10, "curved": curved}, error)
    assert said in verdict(best_straight=-10) and "own best s" not in verdict(best_straight=-10)
    assert ("own best s" in verdict(best_straight=-8)) == ("curved" in said)
    assert "No verdict" in verdict(best_straight=-10, reliable=False)


@slow
def test_what_the_stored_run_shows(data):
    v, (x, y) = stored(10), data
    (by_beta, by_t), (widths,), _, _, (plane, histograms) = v.drawn
    assert v.laplace(x, 1.0) == pytest.approx(-22.696, abs=0.001) and abs(v.log_Z + 22.670) < 0.1
    assert abs(v.curved_log_Z + 21.198) < 3 * v.curved_error < 1
    for ax in (by_beta, by_t):  # chords lie a little above a convex curve
        along, height = ax.lines[0].get_data()
        assert 22.670 < np.trapezoid(height, along) < 1.05 * 22.670

    (s, F), (_, U), (_, lost) = (curve.get_data() for curve in widths.lines[:3])
    assert_allclose(np.interp(np.log([0.3, 3, 10]), np.log(s), F), [33.16, 20.31, 22.41], atol=0.03)
    assert_allclose(U + lost, F)
    assert (lost > 0).all() and np.ptp(U[s > 2.5]) < 0.5 and (np.diff(lost[s > 3]) > 0).all()
    hump = lost[s < 1].argmax()
    assert 0.15 < s[hump] < 0.3 and lost[hump] > 1 + max(lost[0], lost[s > 1].min())
    shift = np.linalg.norm(v.posteriors[hump].mean) / s[hump]  # in widths of the prior
    assert shift > 3 and shift**2 / 2 > 0.75 * lost[hump]  # and that is most of the loss
    assert line(widths, "least $F$")[0, 0] == pytest.approx(2.7, abs=0.1)
    assert "by about 11 to one" in v.text and "only mildly prefers the curved" in v.text
    assert v.exact.log_evidence < v.curved_log_Z < -F.min()

    straight, curved = (patch.get_data().values / 20 for patch in histograms.patches)
    assert straight[0] > 0.95 and curved[-1] > 0.75 and curved[0] > 0
    at_A = v.models["curved"]([(-1, -4)])
    assert abs(at_A.mean() - 0.90) < 4 * v.summarise(at_A).mcse[0]
    boundary = plane.collections[-1].get_paths()[0].vertices
    assert_allclose(v.models["curved"](boundary).mean(axis=0), 0.5, atol=0.03)
    for model in v.models.values():
        assert np.mean((model(x).mean(axis=0) > 0.5) == y) > 0.85
    by_straight, by_curved = (model(v.points).mean(axis=0) for model in v.models.values())
    assert abs(by_straight - by_curved).argmax() == 0
    assert np.linalg.norm(x - v.TEST_POINTS["A"], axis=1).min() > 2
    at_C = v.summarise(v.models["curved"]([(-1, 3)]))
    assert 0.5 < at_C.mean[0] < 0.95 - 4 * at_C.mcse[0] and by_straight[2] > 0.95

    rng = np.random.default_rng(414)  # the weights that it calls true give exactly these labels
    rng.normal(size=(80, 2))
    assert np.array_equal(rng.random(80) < p1(x, v.w_true), y)
    assert np.sqrt(np.mean(np.square(v.w_true))) == pytest.approx(1.8, abs=0.05)
    assert f"at A is {expit(-7.5):.4f}" in v.text


@slow
def test_the_map_of_the_mean(exact):
    v = stored(10)
    ess = summarise(v.w_straight).ess.min()
    error = 4 * 0.5 / np.sqrt(ess)  # p1 has an sd of at most 0.5
    assert abs(v.p_mean - v.p_exact).max() < error < abs(v.p_best - v.p_exact).max()
    (best,), (sampled, true) = (
        [c for c in ax.collections if hasattr(c, "levels")] for ax in v.drawn[2]
    )
    for lines, fans in [(best, False), (sampled, True), (true, True)]:
        low, high = (np.vstack(lines.allsegs[i]) for i in (1, 3))  # where p1 is 0.1 and 0.9
        low, high = (points[np.argsort(points[:, 0])] for points in (low, high))
        far, near = (np.interp(x1, *high.T) - np.interp(x1, *low.T) for x1 in (-10, 3))
        assert far > 1.5 * near if fans else far == pytest.approx(near)
        # By another route: the distribution of p1 at that one point.
        p = exact.p1(high[0])
        tolerance = 4 * p.sd / np.sqrt(ess) if lines is sampled else 0.002
        assert (abs(p.mean - 0.9) < tolerance) == fans


def inside(path, point):
    """By the even-odd rule, since a band between two contours has holes."""
    rings = path.to_polygons(closed_only=False)
    return sum(type(path)(ring).contains_point(point) for ring in rings) % 2


@slow
def test_the_map_of_the_spread(exact):
    v = stored(10)
    bands = next(c for c in v.drawn[3][0].collections if hasattr(c, "levels"))
    ess = summarise(v.w_straight).ess.min()
    for point in v.TEST_POINTS.values():
        (band,) = [n for n, path in enumerate(bands.get_paths()) if inside(path, point)]
        sd = exact.p1(point).sd
        error = 4 * sd / np.sqrt(2 * ess)
        assert bands.levels[band] - error <= sd < bands.levels[band + 1] + error


@slow
def test_a_prior_of_no_width_is_a_tossed_coin(data):
    F = -exact_posterior(*data, 1e-4).log_evidence
    assert F == pytest.approx(80 * np.log(2), abs=0.01) and f"= {F:.1f}$" in answer("10.1").says


@slow
def test_a_huge_width_costs_evidence_and_changes_no_prediction():
    v = answer("10.2")
    fall = v.wide.log_evidence - v.wider.log_evidence
    assert f"= {3 * np.log(10):.1f}$" in v.says and f"falls by {fall:.1f}," in v.says
    assert f"about {abs(v.wide.mean - v.wider.mean).max():.2f}," in v.says
    assert abs(v.wide.mean / v.wider.mean - 1).max() < 0.01


def weighed(x, y, s, at):
    """log Z, and the mean p1 at each row of `at`, by importance sampling."""
    w_star = find_optimum(x, y, s)
    L = laplace_axes(w_star, x, s)
    g = multivariate_t(w_star, 1.3 * L @ L.T, df=5, seed=0)
    w = g.rvs(60_000)
    log_prior_volume = len(w_star) / 2 * np.log(2 * np.pi * s**2)
    f = np.exp(-energy_function(x, y, s)(w) - log_prior_volume - g.logpdf(w))
    assert f.sum() ** 2 / (f @ f) > 15_000  # so log Z is good to 0.01
    return np.log(f.mean()), np.average(p1(at, w), axis=0, weights=f)


@slow
def test_each_model_has_its_own_best_width_and_they_disagree_about_a(data):
    v, (x, y) = stored(10), data
    ess, log_Zs, at_A = summarise(v.w).ess.min(), [v.tuned["straight"][1]], []
    for label, features in {"raw squares": v.curved, "scaled squares": v.scaled}.items():
        s, log_Z, error, *means = map(float, v.tuned[label])
        (narrower, _), (truth, p), (wider, _) = (
            weighed(features(x), y, factor * s, features(v.points)) for factor in (2 / 3, 1, 3 / 2)
        )
        assert max(narrower, wider) < truth and abs(log_Z - truth) < 3 * error
        assert abs(means - p).max() < 4 * 0.5 / np.sqrt(ess)
        log_Zs.append(truth)
        at_A.append(p[0])
    untuned, p = weighed(v.scaled(x), y, 1.0, v.scaled(v.points))  # the wrong control
    assert abs(log_Z - untuned) > 3 * error and abs(means - p).max() > 4 * 0.5 / np.sqrt(ess)
    assert np.argmax(log_Zs) == 2 and np.ptp(log_Zs) < 1.5
    assert round(at_A[0], 1) == 0.9 and 0.4 < at_A[1] < 0.5 and v.tuned["raw squares"][-1] < 0.95

    z, units = choose_units(x, standardise=True)
    s = max(v.widths, key=lambda width: v.laplace(v.curved(z), width))
    log_Z, p = weighed(v.curved(z), y, s, v.curved(units.convert(v.points)))
    says = answer("10.3").says
    assert f"is about {s:.0f}, where $\\log Z$ is −{-log_Z:.1f}," in says
    assert 0.5 < p[0] < 0.6 and "a little over one half" in says


STRAIGHT = ["K, spacing, seed =", "log_Z, error =", ".agreement(", "widths = ", ".best_width("]
CURVED = ["TEST_POINTS = ", "curved_ladder, ", 'name = "A"', "w_true = "]


@slow
def test_with_the_best_width_and_another_point():
    changes = {"s = 1.0": "s = 2.7", 'name = "A"': 'name = "C"', "(0.1, 30, 32)": "(0.1, 30, 5)"}
    text = run_part(10, STRAIGHT + CURVED, changes | {"0.6, 414": "1.0, 414"}).text
    assert "much better than s = 2.7" in text and "agrees with the grid" in text
    assert "**At this s" in text and "too short" not in text  # at the default length
    assert f"at C is {expit(10):.4f}" in text


@slow
def test_a_curved_truth_is_found():
    x = np.random.default_rng(0).normal(size=(60, 2))
    text = run_part(10, STRAIGHT + CURVED, QUICK, (x, np.hypot(*x.T) > 1.2)).text
    assert "clearly prefers the curved" in text and "those weights do not apply" in text


@slow
def test_everyday_units_and_the_advice_to_standardise():
    heights = everyday("height_weight")
    raw = run_part(10, STRAIGHT[:3], {"10_000, 0.6, 414": "4000, 1.0, 414"}, heights).text
    assert "standardise=True" in raw and "agrees with the grid" in raw
    changes = QUICK | {"(-1, -4)": "(160, 60)", "standardise=False": "standardise=True"}
    v = run_part(10, STRAIGHT + CURVED[:2], changes, heights)
    assert "dominates" not in v.text and "prefers the curved" not in v.text
    assert v.exact.p1(v.TEST_POINTS["A"]).mean < 0.2  # a short person, as the file has them


@slow
def test_short_chains_give_no_verdict_and_no_number(data):
    x, y = data
    text = run(10, QUICK | {"10_000, 0.6, 414": "60, 1.0, 414"}, (x[:6], y[:6])).text
    assert text.count("No verdict") == 2 and not re.search(r"\bnan\b", text)
    rows = re.findall(r"(?m)^\| (?:thermodynamic|raw|scaled) .*", text)
    assert [row.count("too short") for row in rows] == [2, 5, 5]
