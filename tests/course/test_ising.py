"""The lattice, and notebook 09."""

import re
from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose

from coursekit import ising
from coursekit.chains import summarise
from coursekit.ising import kaufman_energy, run_lattice
from support.walkthrough import answer, line, run, stored

slow = pytest.mark.slow


def energy(spins):
    return -(spins * (np.roll(spins, 1, -1) + np.roll(spins, 1, -2))).mean(axis=(-1, -2))


def agrees_with_the_exact_sum(size, T=4.0):
    states = np.reshape([*product([1, -1], repeat=size**2)], (-1, size, size))
    e, m = energy(states), states.mean(axis=(1, 2))
    exact = np.average([e, m**2], axis=1, weights=np.exp(-e * size**2 / T))
    chain = run_lattice(size, T, 12_000, seed=0)
    summary = summarise(np.column_stack([chain.energy, chain.magnetisation**2])[100:])
    return not summary.too_short and (abs(summary.mean - exact) < 4.5 * summary.mcse).all()


@pytest.mark.parametrize("size", [2, 3, 4])
def test_small_lattices_agree_with_the_exact_sum(size):
    assert agrees_with_the_exact_sum(size)


def test_offering_every_flip_traps_the_smallest_lattice(monkeypatch):
    monkeypatch.setattr(ising, "_OFFERED", 1.0)
    assert not agrees_with_the_exact_sum(2)


def test_two_colours_are_not_enough_for_an_odd_size(monkeypatch):
    black = np.indices((3, 3)).sum(axis=0) % 2 == 0
    monkeypatch.setattr(ising, "_colours", lambda size: [black, ~black])
    assert not agrees_with_the_exact_sum(3)


@pytest.mark.parametrize("size", range(2, 9))
def test_every_spin_has_one_colour_and_no_neighbour_shares_it(size):
    colours = np.array(ising._colours(size))
    assert (colours.sum(axis=0) == 1).all()
    assert not (colours & (np.roll(colours, 1, 1) | np.roll(colours, 1, 2))).any()


def test_a_run_records_its_lattice_and_repeats_for_a_seed():
    first, again, other = (run_lattice(20, 3, 1e1, seed=seed) for seed in (1, 1, 2))
    assert first.energy.shape == first.magnetisation.shape == (10,) and {*first.spins.flat} == {
        1,
        -1,
    }
    assert (first.energy[-1], first.magnetisation[-1]) == (energy(first.spins), first.spins.mean())
    assert np.array_equal(first.spins, again.spins) and not np.array_equal(first.spins, other.spins)
    assert run_lattice(200, 1e-3, 2).energy.tolist() == [-2, -2]


@pytest.mark.parametrize(
    "arguments, cause",
    [((1, 2, 5), "size"), ((4.5, 2, 5), "size"), ((4, 0, 5), "T must"), ((4, 2, 0), "n_sweeps")],
)
def test_bad_arguments_name_their_cause(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        run_lattice(*arguments)


@pytest.mark.parametrize("size", [2, 3, 4])
def test_kaufmans_energy_is_the_sum_over_all_states(size):
    e = energy(np.reshape([*product([1, -1], repeat=size**2)], (-1, size, size)))
    for T in (0.5, 1.5, 2.27, 4.0, 50.0):
        exact = np.average(e, weights=np.exp(-(e + 2) * size**2 / T))
        assert kaufman_energy(size, T) == pytest.approx(exact, abs=1e-7)


@slow
def test_a_large_lattice_differs_from_an_infinite_one_only_near_the_critical_point():
    v = stored(9)
    for T in v.temperatures:
        assert (abs(kaufman_energy(100, T) - v.theory(T)[0]) > 0.001) == (T == 2.27)


@slow
def test_what_the_stored_run_shows():
    v = stored(9)
    stripes, snapshots, theory, (slowing,) = v.drawn
    first, second, third, _ = (ax.images[0].get_array() for ax in stripes)
    assert np.array_equal(first, -second) and np.array_equal(first, third) and "True" in v.text
    for size in (2, 4):
        board = v.checkerboard(size)
        assert abs(v.miss(size, 4.0, board, 0.9)) < 4 < abs(v.miss(size, 4.0, [True], 0.9))
        assert (abs(v.miss(size, 4.0, board, 1)) > 4) == (size == 2)
    cold, _, hot = (ax.images[0].get_array().mean() for ax in snapshots)
    assert cold > 0.97 and abs(hot) < 0.2
    onsager = [v.theory(T)[0] for T in (1.5, 2.0, 2.6, 3.0, v.T_c + 1e-7)]
    assert_allclose(onsager, [-1.9511, -1.7456, -1.0283, -0.8173, -(2**0.5)], atol=1e-4)
    assert v.summaries[2.27].too_short and v.T_c < 2.27
    assert v.summaries[2.27].mean[1] > 0.2 and v.theory(2.27)[1] == 0  # the open dot is far off
    for i, ax in enumerate(theory):
        T, mean = ax.containers[0].lines[0].get_data()
        error = np.array([v.summaries[t].mcse[i] for t in T])
        exact, warmer = (np.array([v.theory(k * t)[i] for t in T]) for k in (1, 1.01))
        assert len(T) >= 6 and (abs(mean - exact) < 4.5 * error).all()
        assert (abs(mean - warmer) > 4.5 * error).any()
        assert_allclose(np.interp(T, *ax.lines[0].get_data()), exact, atol=1e-4)
        assert i or abs(mean - exact).max() < 0.005
    (together, mirrored), above = v.rhat.values()
    assert max(together, *above) < 1.05 and mirrored > 10
    up, down = (
        v.sweep(sign * v.spins, v.checkerboard(100), 2.15, np.random.default_rng(0))
        for sign in (1, -1)
    )
    assert np.array_equal(down, -up)  # so changing the sign is starting from all down
    (T, tau), (_, crossing) = (curve.get_data() for curve in slowing.lines[:2])
    (arrows,) = slowing.containers
    T_short, least = line(slowing, "too short: a lower bound").T
    foot, tip = np.array(arrows.lines[2][0].get_segments())[..., 1].T
    assert np.array_equal(foot, least) and (tip > least).all()
    assert list(T_short) == list(T[np.isnan(tau)]) == [2.27, 2.4]
    assert least[0] > 100 * max(tau[0], tau[-1]) and least[0] > v.m.shape[1] / 2
    assert np.nanmax(abs(np.log(tau / crossing))) < np.log(5)


@slow
def test_fewer_offers_leave_the_temperature_alone():
    v = answer("9.1")
    assert abs(v.misses_at[0.5]) < 4 < -v.misses_at[0.01]


@slow
def test_the_first_specks_approach_yangs_magnetisation():
    v = answer("9.2")

    def series(T):
        return np.cumsum([1, -2 * np.exp(-8 / T), -8 * np.exp(-12 / T)])[1:]

    assert all(f"{m:.4f}" in v.says for m in [*series(1.5), v.theory(1.5)[1]])
    singles, pairs = series(0.7) - v.theory(0.7)[1]
    assert 0 < pairs < 50 * np.exp(-16 / 0.7) < singles  # what is left is of the next order


@slow
def test_fluctuations_give_the_heat_capacity():
    v = answer("9.3")
    exact = (kaufman_energy(100, 3.01) - kaufman_energy(100, 2.99)) / 0.02
    assert f"slope is {exact:.3f}" in v.says and f"slope: {exact:.3f}" in v.text
    assert abs(v.c.mean[0] - exact) < 4 * v.c.mcse[0] < abs(3.0 * v.c.mean[0] - exact)  # T for T^2
    assert 0.01 < v.c.mcse[0] / exact < 0.05


def exact_tau(size, T):
    """The magnetisation's autocorrelation time, by taking its expectation through each sweep."""
    states = np.arange(2 ** (size**2))
    spins = 2 * ((states[:, None] >> np.arange(size**2)) & 1) - 1
    E, m = size**2 * energy(spins.reshape(-1, size, size)), spins.mean(axis=1)
    order = np.concatenate([np.flatnonzero(colour) for colour in ising._colours(size)])
    flipped = [states ^ (1 << i) for i in order[::-1]]
    chances = [0.9 * np.exp(-(E[new] - E).clip(min=0) / T) for new in flipped]
    later, C = m, []
    for _ in range(30):
        C.append(np.average(m * later, weights=np.exp(-E / T)))
        for new, chance in zip(flipped, chances, strict=True):
            later = later + chance * (later[new] - later)
    decay = C[-1] / C[-2]  # by now one mode is left, so the rest of the sum is geometric
    return 1 + 2 * (sum(C[1:]) + C[-1] * decay / (1 - decay)) / C[0]


@slow
def test_small_lattices_show_that_the_large_one_needs_tens_of_thousands_of_sweeps():
    v = answer("9.4")
    quoted = np.array([round(exact_tau(4, v.T_c), -1), 180, 850])  # two are from long runs
    assert "about {:.0f}, {:.0f} and {:.0f} sweeps".format(*quoted) in v.says
    errors = np.sqrt(4 * 3 * quoted / (8000 * v.sides))  # of log tau, summed to a lag of 3 tau
    assert (abs(np.log(v.taus / quoted)) < 3 * errors).all() and "too short" not in v.text
    error = np.hypot(*errors[[0, 2]]) / np.log(4)
    assert abs(v.z - 2.17) < 3 * error < abs(v.z - 1)
    assert 10_000 < np.exp(v.intercept) * 100**v.z < 100_000


@slow
def test_the_lattice_has_the_readers_size_and_length():
    v = run(9, {"100, 5000,": "31, 1e3,"})
    assert {(r.spins.shape, r.energy.shape) for r in v.runs.values()} == {((31, 31), (1000,))}
    assert v.pair.shape == (2, 1000)
    assert re.search(r"= 2.27 .* too short", v.text) and not re.search(
        r"= 1.5 .* too short", v.text
    )
