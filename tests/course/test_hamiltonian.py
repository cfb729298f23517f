"""Notebook 11: its own samplers, its explorer, and what its prose and its answers claim."""

import re

import matplotlib.pyplot as plt
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.integrate import quad
from scipy.stats import norm

from coursekit import exact_posterior, hamiltonian_figures
from coursekit.chains import summarise
from helpers import activation, laplace_axes
from support.parts import run_part
from support.walkthrough import answer, follows, line, stored

pytestmark = pytest.mark.slow


def misses(w, mean, sd):
    """The largest errors of a mean and of a variance, in error bars from the chains' scatter."""
    z = (w - mean) / sd
    per_chain = np.hstack([z.mean(axis=1), (z**2).mean(axis=1) - 1])
    return abs(per_chain.mean(axis=0) / per_chain.std(axis=0, ddof=1)).max() * np.sqrt(len(w))


def test_the_random_walk_samples_the_posterior():
    v = stored(11)
    exact, w = exact_posterior(v.tumours[:, :2], v.malignant), v.wells[3].weights(v.walks[3])
    assert misses(w, exact.mean, exact.sd) < 4.5 < misses(w, exact.mean, 1.1 * exact.sd)


def test_the_best_walk_accepts_ever_nearer_0_234():
    v = stored(11)
    (ax,), *_ = v.drawn
    rate, moved = line(ax, "infinitely many").T
    assert rate[moved.argmax()] == pytest.approx(0.234, abs=0.002)
    gaps = []
    for d in (3, 11, 31):
        accepted, squared = line(ax, f"{d} weights").T
        gaps.append(abs(squared - np.interp(accepted, rate[::-1], moved[::-1])).max())
        really = np.diff(v.walks[d], axis=1).any(axis=2).mean(axis=1)  # of each chain, at 2.4
        error = np.hypot(really.std() / np.sqrt(len(really)), 0.5 / np.sqrt(10_000))
        assert abs(really.mean() - accepted[5]) < 4 * error < abs(really.mean() - accepted[3])
    assert gaps == sorted(gaps, reverse=True)


def test_the_walks_cost_follows_the_number_of_weights_and_the_trajectorys_does_not():
    v = stored(11)
    walking, flying = (np.array(costs)[:, :2].T.astype(float) for costs in (v.walking, v.flying))
    assert_allclose(walking[0] / v.sizes, 3.3, atol=0.6)  # diffusion gives 4 d / 1.33
    means, variances = flying
    assert means.max() < 2 * means.min() and means.max() < 5 < variances.min()
    for_mean, for_variance = walking[:, -1] / flying[:, -1]
    assert 3 < for_variance < 10 < for_mean


def test_the_two_paths_cost_the_same_and_start_together():
    v = stored(11)
    walk, flight = (np.array(path) for path in v.paths.values())
    assert walk.shape == flight.shape == (21, 3) and np.array_equal(walk[0], flight[0])
    assert_allclose(flight[-1], v.leapfrog(v.force, v.start, v.push, v.sigma, 20)[0])
    assert np.ptp(flight[:, 1]) > 3 * np.ptp(walk[:, 1])


def test_leapfrog_is_reversible_and_keeps_volume_and_eulers_method_neither():
    v = stored(11)
    distance, volume, rise = v.examine(v.leapfrog)
    assert distance < 1e-12 and volume == pytest.approx(1, abs=1e-6) and 0.001 < abs(rise) < 0.1
    distance, volume, _ = v.examine(v.euler)
    assert distance > 1 and volume > 2


def test_only_leapfrogs_chain_finds_the_grids_posterior(exact):
    v = stored(11)
    panels = v.drawn[2]
    for ax, (name, w) in zip(panels, v.chains.items(), strict=True):
        right = name == "leapfrog"
        assert (misses(w, exact.mean, exact.sd) < 4.5) == right
        assert follows(ax.patches[0], exact.weight(1), summarise(w).ess[1]) == right
    assert (summarise(v.chains["Euler"]).sd > 1.1 * exact.sd).all()


def test_thirty_one_weights_against_the_reference():
    v = stored(11)
    w, mean, sd = v.flights[31], np.array([0.473, 0.474, -0.205]), np.array([0.892, 0.553, 0.408])
    assert misses(w[..., [0, 1, -1]], mean, sd) < 4.5
    assert misses(w, v.weighted.mean, v.weighted.sd) < 5  # the largest of 62
    assert misses(w, v.wells[31].w_star, v.weighted.sd) > 10
    assert v.weighted.log_evidence == pytest.approx(-55.23, abs=0.02)


def test_the_explorer_shows_the_error_wobble_and_then_blow_up():
    v = stored(11)
    explorer = hamiltonian_figures.explorer(v.leapfrog, v.x, v.y, 1.0, v.start, v.push)

    def errors(dt):
        explorer.move(dt=dt, n_steps=40)
        return explorer.figure.axes[1].lines[1].get_ydata()

    w, p = v.leapfrog(v.force, v.start, v.push, v.sigma / 2, 40)
    short = errors(0.5)
    assert short[-1] == pytest.approx(v.E(w) + p @ p / 2 - v.E(v.start) - v.push @ v.push / 2)
    assert abs(short[20:]).max() < 1.5 * abs(short[:20]).max() < 0.2
    assert abs(errors(1.25)).max() < 1 and errors(1.75).max() > 10 and errors(2.5).max() > 100
    assert "probability 0.00" in explorer.figure.get_suptitle()


def test_the_valley_is_narrower_where_the_path_first_goes():
    v = stored(11)
    w, _ = v.leapfrog(v.force, v.start, v.push, 1.75 * v.sigma, 1)
    width = np.linalg.svd(laplace_axes(w, v.x, 1.0), compute_uv=False).min()
    assert width / v.sigma == pytest.approx(0.85, abs=0.02)


def test_the_held_out_cases_are_notebook_07s():
    v, earlier = stored(11), run_part(7, ["data = load", "seed = 414"])
    _, (cases, truth) = v.split(2, 414)
    assert np.array_equal(truth, earlier.truth)
    assert_allclose(cases, earlier.x[earlier.held_out])
    exact = exact_posterior(earlier.x[earlier.train], earlier.y[earlier.train])
    assert v.text.count(f"| −{-exact.log_evidence:.0f} |") == 1
    on_two = exact.p1(cases[v.picked["largest fall"]])
    assert follows(v.drawn[-1][2].patches[0], on_two, 1000)
    assert not follows(v.drawn[-1][5].patches[0], on_two, 1000)


def test_what_thirty_measurements_do_for_the_patients():
    v = stored(11)
    rows = re.findall(r"(?m)^\| \d+ measurements \|(.*)\|", v.text.replace("−", "-"))
    two, thirty = (np.array(row.split("|"), dtype=float) for row in rows)
    assert sum(two[:2]) > 3 * sum(thirty[:2]) and thirty[3] - two[3] > 50
    clear, borderline, settled = v.picked.values()
    assert (
        v.truth[clear] == 1 and v.predictions[2][:, clear].max() < 0.25 and v.thirty[clear] > 0.95
    )
    sure = [
        np.mean(v.predictions[30][:, borderline] < 0.1),
        np.mean(v.predictions[30][:, borderline] > 0.9),
    ]
    assert min(sure) > 0.35 and np.sum(abs(v.cases[borderline]) > 5) > 1
    assert v.truth[settled] == 0 and v.thirty[settled] < 0.1 and 0.6 < v.two[settled] < 0.9
    assert "too short" not in v.text


def test_the_borderline_patients_activation_is_ill_known():
    v = stored(11)
    doubt = activation(v.cases, v.ensemble.weights[:1000]).std(axis=0)
    assert doubt[v.picked["widest spread"]] > 4 * np.median(doubt)


def test_with_a_wide_prior_stuck_chains_are_marked_and_the_forecast_is_right():
    defined = run_part(11, ["measured, benign ="], {"s, seed = 1.0": "s, seed = 10.0"})
    v = stored(11)
    stuck = defined.hamiltonian_chains(defined.RoundWell(v.tumours, v.malignant), n_moves=50)
    assert not np.diff(stuck, axis=1).any(axis=(1, 2)).all()
    assert v.compare(stuck, v.weighted) == v.costs(stuck, 5) == ["too short"] * 3
    hamiltonian_figures.against_importance(summarise(stuck), v.weighted, v.wells[31].w_star)
    assert "the chain, too short" in plt.gca().get_legend_handles_labels()[1]
    plt.close("all")

    changes = {"s, seed = 1.0": "s, seed = 10.0", "in (2, 30)": "in [30]"}
    changes["coursekit.importance_posterior(*training, s, seed=seed).log_evidence"] = "0"
    wide = run_part(11, ["measured, benign =", "rows, predictions ="], changes)
    assert [round(row[2]) for row in wide.rows.values()] == [7]  # the stuck chains said 23


def test_where_0_234_comes_from():
    v = answer("11.1")
    assert v.text == "2.38, 0.234\n" and "2.38" in v.says and "0.234" in v.says
    for length in (1, 2.38):
        rise = norm(length**2 / 2, length)
        uphill = quad(lambda dE, rise=rise: np.exp(-dE) * rise.pdf(dE), 0, np.inf)[0]
        assert rise.cdf(0) + uphill == pytest.approx(2 * norm.cdf(-length / 2))


@pytest.mark.parametrize("h", [0.1, 1.9, 2.1])
def test_the_two_methods_as_matrices(h):
    v = answer("11.2")
    leapfrog, euler = (np.array(f(np.negative, *np.eye(2), h, 1)) for f in (v.leapfrog, v.euler))
    assert_allclose(leapfrog, [[1 - h**2 / 2, h], [-h + h**3 / 4, 1 - h**2 / 2]])
    assert np.linalg.det(leapfrog) == pytest.approx(1)
    assert (abs(np.linalg.eigvals(leapfrog)).max() < 1 + 1e-9) == (h < 2)
    assert_allclose(euler, [[1, h], [-h, 1]])
    assert_allclose(euler.T @ euler, (1 + h**2) * np.eye(2), atol=1e-12)


def test_a_longer_trajectory_is_not_better():
    v = answer("11.3")
    found = np.array(re.findall(r"'(.*?)'", v.text), dtype=float).reshape(3, 2)
    t = 2 * np.pi * np.outer([0.25, 0.5, 1], np.linspace(0.8, 1.2, 2001))
    exact = np.column_stack([np.cos(t).mean(axis=1), (np.cos(t) ** 2).mean(axis=1)])
    tolerance = 4 / np.sqrt(len(v.old)) + 0.005  # and the rounding of what is printed
    assert abs(found - exact).max() < tolerance < abs(found[:, 0] - [0, -1, 1]).max()
    assert exact.round(1).tolist() == [[0, 0], [-0.9, 0.9], [0.8, 0.6]]


def test_only_a_motion_that_keeps_volume_obeys_jarzynski():
    v = answer("11.4")
    assert v.text.startswith("leapfrog: 1.00") and np.exp(-v.rise).mean() < 0.5
    new, kick = v.leapfrog(v.force, v.old, v.kick, v.sigma / 2, 4)
    rise = v.E(new) - v.E(v.old) + (kick**2 - v.kick**2).sum(axis=1) / 2
    error = np.exp(-rise).std() / np.sqrt(len(rise))
    assert abs(np.exp(-rise).mean() - 1) < 4 * error < 0.005
