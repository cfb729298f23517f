"""The Ising model on a square lattice, sampled by the Metropolis rule. J = k_B = 1."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import logsumexp

from _helpers import Array, Seed, check
from helpers import progress_bar

# Offer every spin its flip, and stripes turn over for ever: each flip costs nothing, so is certain.
_OFFERED = 0.9
_BATCH = 100_000  # random numbers that are drawn at once
_Spins = NDArray[np.int8]


class LatticeRun(NamedTuple):
    energy: Array  # per spin, after each sweep
    magnetisation: Array  # likewise, with its sign
    spins: NDArray[np.int_]  # the last lattice, of +1 and -1


def run_lattice(size: int, T: float, n_sweeps: int, *, seed: Seed = None) -> LatticeRun:
    """Run size x size spins with periodic edges at temperature T, from all spins up.

    A sweep takes each colour of a checkerboard in turn, and offers each of its spins a flip with
    probability 0.9. Nothing is dropped as burn-in.
    """
    size, n_sweeps = check.count(size, "size", least=2), check.count(n_sweeps, "n_sweeps")
    rng, spins = np.random.default_rng(seed), np.ones((size, size), dtype=np.int8)
    # A flip raises E by 2 * agreement, where agreement = spin * (sum of its four neighbours).
    chances = _OFFERED * np.exp(-np.array([0, 4, 8]) / check.positive(T, "T"))
    colours, totals = _colours(size), []
    batch = max(1, _BATCH // size**2)
    with progress_bar(total=n_sweeps, unit=" sweeps") as bar:
        for done in range(0, n_sweeps, batch):
            r = rng.random((min(batch, n_sweeps - done), size, size))
            history = _sweeps(spins, colours, chances, r)
            spins = history[-1]
            bonds = history * _neighbours(history)
            totals.append([-bonds.sum(axis=(1, 2)) / 2, history.sum(axis=(1, 2))])
            bar.update(len(r))
    energy, magnetisation = np.hstack(totals) / size**2
    return LatticeRun(energy, magnetisation, spins.astype(int))


def _sweeps(spins: _Spins, colours: list[NDArray[np.bool_]], chances: Array, r: Array) -> _Spins:
    """The lattice after each of len(r) sweeps, where r has a random number for every spin."""
    free, small, large = ((r < chance).view(np.int8) for chance in chances)
    limits = 5 * (free - 1) + 2 * small + 2 * large  # the most agreement that r can overcome
    history = np.empty_like(limits)
    for k, limit in enumerate(limits):
        for colour in colours:
            flip = colour & (spins * _neighbours(spins) <= limit)
            spins = spins - 2 * (spins * flip.view(np.int8))
        history[k] = spins
    return history


def kaufman_energy(size: int, T: float) -> float:
    """The exact mean energy per spin of size x size spins with periodic edges: -d log Z / d beta.

    Z is from B. Kaufman, Phys. Rev. 76, 1232 (1949).
    """
    size, beta, h = check.count(size, "size", least=2), 1 / check.positive(T, "T"), 1e-6
    return (_log_Z(size, beta - h) - _log_Z(size, beta + h)) / (2 * h * size**2)


def _log_Z(size: int, beta: float) -> float:
    """Z = (2 sinh 2 beta)^(N/2) / 2, times four terms: the products of 2 cosh and of 2 sinh of
    size * gamma / 2, over the odd modes and over the even ones.
    """
    angles = np.pi * np.arange(1, 2 * size) / size
    gamma = np.arccosh(np.cosh(2 * beta) / np.tanh(2 * beta) - np.cos(angles))
    gamma = np.insert(gamma, 0, 2 * beta + np.log(np.tanh(beta)))  # this one changes sign at T_c
    halves = size * gamma.reshape(size, 2) / 2  # the even modes, beside the odd ones
    log_coshes = np.logaddexp(halves, -halves).sum(axis=0)
    four_terms = logsumexp(log_coshes, b=1 + np.tanh(halves).prod(axis=0))  # sinh = cosh * tanh
    return float(size**2 / 2 * np.log(2 * np.sinh(2 * beta)) + four_terms - np.log(2))


def _neighbours(spins: _Spins) -> _Spins:
    """The sum of each spin's four neighbours, in one lattice or a stack of them."""
    tall = np.concatenate([spins[..., -1:, :], spins, spins[..., :1, :]], axis=-2)
    wide = np.concatenate([spins[..., -1:], spins, spins[..., :1]], axis=-1)
    return tall[..., :-2, :] + tall[..., 2:, :] + wide[..., :-2] + wide[..., 2:]


def _colours(size: int) -> list[NDArray[np.bool_]]:
    """Groups in which no two spins are neighbours. An odd size wraps round to need three."""
    n_colours, ring = 2 + size % 2, np.arange(size) % 2
    ring[-1] = n_colours - 1
    return [np.add.outer(ring, ring) % n_colours == colour for colour in range(n_colours)]
