"""Notebook 02: what its figures draw, what its prose claims, and its exercises."""

import re

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax

from support.parts import run_part
from support.quoted import holds
from support.walkthrough import answer, stored

pytestmark = pytest.mark.slow


def test_detailed_balance():
    v = stored(2)
    good, squared, pairs = (v.examine(W) for W in v.rules.values())
    assert max(*good[:2], *pairs[:2]) < 1e-15 and min(squared[:2]) > 1e-4
    assert (good[2], pairs[2]) == ("512", "256")
    _, (running,) = v.drawn
    last, level = (curve.get_ydata()[-1] for curve in running.lines)
    assert abs(last - level) < 4 * v.sampled.mcse < abs(v.A.mean() - level)


def test_the_flows_cancel_only_between_boltzmanns_crowds():
    panels, _ = stored(2).drawn
    for ax, crowds, ratio in zip(panels, [(12, 12), (18, 6)], [1 / 3, 1], strict=True):
        dots = [curve for curve in ax.lines if curve.get_marker() == "o"]
        assert tuple(len(curve.get_xdata()) for curve in dots) == crowds
        up, down = (np.ptp(arrow.get_xy()[3:5, 0]) for arrow in ax.patches)  # across the tail
        assert up / down == pytest.approx(ratio)


def test_glaubers_rule_balances_every_flow():
    v = stored(2)
    assert answer("2.1").says.strip().startswith("Yes")
    for sign, balances in [(1, True), (-1, False)]:  # rho is e to the minus Delta E
        W = v.transition_matrix(v.one_spin, lambda rho, sign=sign: 1 / (1 + rho**-sign))
        assert (max(v.examine(W)[:2]) < 1e-15) == balances


def test_metropolis_forgets_its_start_sooner():
    a = answer("2.2")
    times = []
    for W in (a.rules["Metropolis"], a.glauber):  # by watching the departure die away
        departure = np.linalg.matrix_power(W, 512)[:, 0] - a.p_eq
        times.append(1 / np.log(np.linalg.norm(departure) / np.linalg.norm(W @ departure)))
        assert_allclose(W @ a.p_eq, a.p_eq)
    assert times[0] < times[1] and "{:.0f} steps against {:.0f}".format(*times) in a.says
    assert holds(a.text, times, ".0f")
    moves = ~np.eye(512, dtype=bool) & (a.glauber > 0)
    ratio = a.rules["Metropolis"][moves] / a.glauber[moves]
    assert ratio.min() > 1 and ratio.max() == pytest.approx(2)


def test_a_lopsided_proposal_is_a_magnetic_field():
    a = answer("2.3")
    total, h = a.spins.sum(axis=(1, 2)), np.log(2) / (2 * a.beta)
    in_field = softmax(-a.beta * (a.energies - h * total))
    assert_allclose(a.settled, in_field, atol=1e-12)
    assert_allclose(a.lopsided @ in_field, in_field)
    assert "its flows balance: True" in a.text
    assert all(holds(text, [in_field @ total / 9], ".2f") for text in (a.text, a.says))
    assert a.p_eq @ total == pytest.approx(0)

    mended = np.zeros((512, 512))
    for flip in a.one_spin:
        down = a.states & flip > 0
        rho = a.p_eq[a.states ^ flip] / a.p_eq * np.where(down, 2, 1 / 2)
        mended[a.states ^ flip, a.states] = np.where(down, 1 / 3, 2 / 3) / 9 * np.minimum(1, rho)
    assert a.examine(mended)[0] < 1e-15 and a.examine(a.lopsided)[0] > 1e-4


def test_the_lopsided_chain_is_right_on_a_cold_lattice(capsys):
    """Ten thousand steps from all down would still be near -1 there."""
    v = run_part(2, ["beta, states =", "one_spin ="], {"= 0.3,": "= 1.0,"})
    exec(re.search(r"(?s)```python\n(.*?)```", answer("2.3").says)[1], vars(v))
    assert capsys.readouterr().out == "its flows balance: True\nmean spin: 1.00\n"


def test_a_short_chain_has_no_error_bar():
    wanted = ["beta, states =", "one_spin =", "visited"]
    text = run_part(2, wanted, {"200_000,": "300,"}).text
    assert "too short" in text and "±" not in text and "±" in stored(2).text
