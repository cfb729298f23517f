"""Hamiltonian Monte Carlo for many chains at once, in coordinates fitted to the posterior.

With w = centre + axes @ u the well is nearly |u|^2 / 2. Motion in that well is a rotation of
u + ip, which we do exactly, so that only what is left of the force need be given as kicks. Like
leapfrog, a step of turn, kick, turn is reversible and keeps volume.
"""

from collections.abc import Callable

import numpy as np

import helpers
from _helpers.progress import progress_bar
from coursekit._posterior.force import LeftoverForce
from helpers import Array

_CHAINS = 128
_DURATION = 1.7  # of a trajectory: about a quarter period, after which the start is forgotten
_KICKS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64)  # a trajectory's choices of how many steps
_ENERGY_COST = 2  # of ending a trajectory, in kicks from every training point
_MOST_NUMBERS, _MOST_KICKS = 2e7, 40_000  # they bound the memory and the time of a hopeless run


class Trajectories:
    """Chains in lock step. Their positions u have a column for each chain."""

    first_draws = 256

    def __init__(self, x: Array, y: Array, s: float, rng: np.random.Generator) -> None:
        self._signed, self._s, self._rng = helpers.inputs(x) * (1 - 2 * y)[:, None], s, rng
        self._E = helpers.energy_function(x, y, s)
        self._centre = helpers.find_optimum(x, y, s)
        self._axes = helpers.laplace_axes(self._centre, x, s)
        self._force = LeftoverForce(self._signed, s, self._centre, self._axes)
        self._u = np.zeros((len(self._centre), _CHAINS))
        self._energy = self._E(self._weights(self._u))
        self._kicks = 2

    @property
    def most_draws(self) -> float:
        return min(_MOST_NUMBERS / self._u.size, _MOST_KICKS / self._kicks)

    def warm_up(self) -> None:
        """Refit the coordinates and the steps, until the fit changes by no more than its noise."""
        n_moves = 8 + len(self._u) // 3  # a larger covariance takes more samples
        noise = np.sqrt(len(self._u) / (_CHAINS * n_moves))  # in its extreme widths
        for _ in progress_bar(range(30), desc="warming up", unit=" rounds"):
            self._advance(3)  # to settle, before anything is measured
            moved, stretched = self._refit(self._advance(n_moves))
            self._choose_kicks()
            if moved < 0.15 and stretched < 0.1 + 3 * noise:
                break

    def draw(self, n_moves: int) -> Array:
        """The weights after each of the next moves, with shape (moves, chains, weights)."""
        return self._weights(self._advance(n_moves))

    def _weights(self, u: Array) -> Array:
        """The rows of weights that these columns of u stand for."""
        return u.mT @ self._axes.T + self._centre

    def _advance(self, n_moves: int) -> Array:
        """Move every chain this many times. The result has shape (moves, weights, chains)."""
        visited = self._rng.standard_normal((n_moves, *self._u.shape))  # first it holds momenta
        allowed_rise = self._rng.standard_exponential((n_moves, _CHAINS))  # distributed as -log r
        for k, duration in enumerate(self._durations(n_moves)):
            u, energy, rise = self._propose(visited[k], duration, self._kicks)
            accepted = rise < allowed_rise[k]
            self._u = visited[k] = np.where(accepted, u, self._u)
            self._energy = np.where(accepted, energy, self._energy)
        return visited

    def _refit(self, visited: Array) -> tuple[float, float]:
        """Make these positions round, and of width 1.

        Returns how far the centre moved (rms, in sds), and the largest log of a change in width.
        """
        u = np.hstack(list(visited))
        shift = u.mean(axis=1)
        blur = 0.01 * np.eye(len(u))  # if no chain has moved, shrink, but not to nothing
        stretch = np.linalg.cholesky(np.cov(u) + blur)
        self._centre, self._axes = self._centre + self._axes @ shift, self._axes @ stretch
        self._force = LeftoverForce(self._signed, self._s, self._centre, self._axes)
        self._u = np.linalg.solve(stretch, self._u - shift[:, None])
        widths = np.linalg.svd(stretch, compute_uv=False)
        return float(np.sqrt(np.mean(shift**2))), float(abs(np.log(widths)).max())

    def _choose_kicks(self) -> None:
        """Try one trajectory with ever finer steps, and keep what gives most for its cost."""
        p, best = self._rng.standard_normal(self._u.shape), 0.0
        for kicks in _KICKS:
            cost = kicks * self._force.share + _ENERGY_COST
            if 1 / cost < best:  # it could not win even if it were always accepted
                break
            _, _, rise = self._propose(p, np.full(_CHAINS, _DURATION), kicks)
            accepted = np.exp(-rise.clip(min=0)).mean()
            # If an accepted move forgets the past, a move is worth a / (2 - a) samples. Count it
            # for less still, since the rejections fall mostly on a few chains, which then stick.
            if (worth := accepted**2 / (2 - accepted) / cost) >= best:
                self._kicks, best = kicks, worth

    def _durations(self, n_moves: int) -> Array:
        """All differ a little, and a tenth are far shorter: those can leave a steep wall."""
        jitter, chance = self._rng.random((2, n_moves, _CHAINS))
        return _DURATION * np.where(chance < 0.1, jitter, 0.85 + 0.4 * jitter)

    def _propose(self, p: Array, duration: Array, kicks: int) -> tuple[Array, Array, Array]:
        """Where each trajectory ends, E there, and the rise in total energy on the way."""
        u, p_new = trajectory(self._force, self._u, p, duration / kicks, kicks)
        energy = self._E(self._weights(u))
        return u, energy, energy - self._energy + (p_new**2 - p**2).sum(axis=0) / 2


def trajectory(
    force: Callable[[Array], Array], u: Array, p: Array, dt: Array, n_steps: int
) -> tuple[Array, Array]:
    """Follow du/dt = p and dp/dt = -u + force(u), for n_steps of dt."""
    state, half_turn = u + 1j * p, np.exp(-0.5j * dt)
    for _ in range(n_steps):
        state *= half_turn
        state.imag += dt * force(state.real)
        state *= half_turn
    return state.real, state.imag
