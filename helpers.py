"""The network, its loss, the best weights w*, and the Metropolis rule, each as its formula.

Throughout, w = (w1, w2, w3) are the weights, x holds one training point (x1, x2) per row,
y holds their labels (0 or 1), and s is the width of the Gaussian prior on each weight.
With d features in place of two, x has d columns and there are d + 1 weights, the bias last.
Argument checks and speed-ups are in _helpers/, which you need not read.
"""

from __future__ import annotations  # so that help() shows the short names of types

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, log_expit  # the sigmoid 1 / (1 + e^-a), and its logarithm

from _helpers import Array, Energy, Seed, check, fast
from _helpers.curvature import laplace_axes
from _helpers.progress import progress_bar

TEST_POINTS = {"A": (-1.0, -4.0), "B": (-1.0, -1.0), "C": (-1.0, 3.0)}


def inputs(x: ArrayLike) -> Array:
    """(x1, x2, 1) for each point: the numbers that the weights multiply."""
    x = check.points(x)
    return np.insert(x, x.shape[-1], 1.0, axis=-1)


def activation(x: ArrayLike, w: ArrayLike) -> Array:
    """a = w1 x1 + w2 x2 + w3. For K rows of w, one point gives shape (K,) and n give (K, n)."""
    x, w = check.matching(x, w)
    return w @ inputs(x).T


def p1(x: ArrayLike, w: ArrayLike) -> Array:
    """p1 = 1 / (1 + e^-a), the probability of class 1 at x. Its shapes are activation's."""
    return fast.in_place(expit, activation(x, w))  # expit(a), written over a to save memory


@fast.in_batches  # many rows of w go through a few at a time, to save memory
def loss(w: ArrayLike, x: ArrayLike, y: ArrayLike, s: float = 1.0) -> Any:
    """E(w) = -sum[y log p1 + (1 - y) log(1 - p1)] + |w|^2 / (2 s^2), for w or each row of w."""
    x, y = check.data(x, y, s)
    a = activation(x, w)
    log_likelihood = y * log_expit(a) + (1 - y) * log_expit(-a)  # 1 - p1 is the sigmoid of -a
    return -log_likelihood.sum(axis=-1) + np.square(w).sum(axis=-1) / (2 * s**2)


def energy_function(x: ArrayLike, y: ArrayLike, s: float = 1.0) -> Energy:
    """The function E for which E(w) = loss(w, x, y, s), made quick to call over and over."""
    x, y = check.data(x, y, s)
    return fast.energy(inputs(x), y, s)


def gradient(w: ArrayLike, x: ArrayLike, y: ArrayLike, s: float) -> Array:
    """dE/dw = sum[(p1 - y) (x1, x2, 1)] + w / s^2."""
    w, (x, y) = check.numbers(w, "w"), check.data(x, y, s)
    a = activation(x, w)
    error = (1 - y) * expit(a) - y * expit(-a)  # p1 - y, even where p1 rounds to 1
    return error @ inputs(x) + w / s**2


def find_optimum(x: ArrayLike, y: ArrayLike, s: float = 1.0) -> Array:
    """w*, the one minimum of the loss, by Newton's method: dw = -H^-1 dE/dw, until it is tiny.

    H is the matrix of E's second derivatives. Its inverse comes as L @ L.T, to keep more digits.
    """
    x, y = check.data(x, y, s)
    w = np.zeros(x.shape[1] + 1)
    for _ in range(300):
        L = laplace_axes(w, x, s)
        slope = L.T @ gradient(w, x, y, s)  # |slope|^2 / 2 is about how far E can still fall
        if check.arrived(slope, w, s):
            break
        dw = -L @ slope
        while gradient(w + dw, x, y, s) @ dw > 0:  # past the bottom of the valley: go half as far
            dw /= 2
        w = w + dw
    return check.optimum(w, slope)


class Step(NamedTuple):
    w: Array  # where the chain is after the step
    energy: float  # E there
    proposal: Array
    rho: float
    r: float
    accepted: bool


def metropolis_step(
    energy: Energy,
    w: ArrayLike,
    rng: np.random.Generator,
    *,
    step: float = 0.05,
    energy_now: float | None = None,  # E(w), if you know it already
) -> Step:
    """One step of the rule, with a record of how it went. The next state is the record's .w."""
    w = check.numbers(w, "w").copy()
    if energy_now is None:
        energy_now = check.starting_energy(energy, w, step)
    draws = rng.random(len(w) + 1)
    q, r = draws[:-1], draws[-1]
    proposal = w + step * (q - 0.5)
    energy_new = float(energy(proposal))
    rho = fast.exp(-(energy_new - energy_now)) if np.isfinite(energy_new) else 0.0
    if r < rho:  # r < 1, so this covers rho >= 1 too
        return Step(proposal, energy_new, proposal, rho, r, accepted=True)
    return Step(w, energy_now, proposal, rho, r, accepted=False)


class Chain(NamedTuple):
    samples: Array  # one row per step, the start first; a rejection repeats the row before
    acceptance_rate: float


def metropolis(
    energy: Energy,
    start: ArrayLike,
    n_samples: float,
    *,
    step: float = 0.05,
    seed: Seed = None,
    vectorized: bool = False,  # True if energy takes many rows at once: the same chain, sooner
) -> Chain:
    """A chain of n_samples states that settles to exp(-energy), in any number of dimensions.

    Each proposal moves every coordinate by up to step / 2. The same seed gives the same chain.
    """
    w, rng = check.numbers(start, "start"), np.random.default_rng(seed)
    energy_now = check.starting_energy(energy, w, step, vectorized)
    samples = np.full((check.count(n_samples, "n_samples"), len(w)), w)
    if vectorized:
        fast.fill_chain(samples, energy, rng, step)
    else:
        for k in progress_bar(range(1, len(samples))):
            move = metropolis_step(energy, samples[k - 1], rng, step=step, energy_now=energy_now)
            samples[k], energy_now = move.w, move.energy
    moved = (samples[1:] != samples[:-1]).any(axis=1)
    return Chain(samples, acceptance_rate=float(moved.mean()) if len(moved) else np.nan)
