"""The force that steers a trajectory, in coordinates u for which w = centre + axes @ u.

Only the energy that accepts a move need be exact: any force that depends on u alone leaves the
chain's law unchanged. So this one is in single precision. And in a large table, most points have an
activation that varies so little that the sigmoid is nearly straight there. Their forces add up to
one spring, which costs no more than a single point.
"""

import numpy as np
from scipy.special import expit, roots_hermitenorm

from helpers import Array

_BLOCK = 600  # training points at a time, so that the work stays in the processor's cache
_MOST_NEGLECTED = 0.002  # mean square force; it costs a few per cent of the acceptances


class LeftoverForce:
    """The function u - dE/du, nearly. `signed` holds the inputs, negated where the label is 1."""

    def __init__(self, signed: Array, s: float, centre: Array, axes: Array) -> None:
        slopes, offsets = signed @ axes, signed @ centre
        height, steepness, neglected = _straight_lines(offsets, np.linalg.norm(slopes, axis=1))
        order = np.argsort(neglected)
        n_straight = int(np.searchsorted(neglected[order].cumsum(), _MOST_NEGLECTED))
        straight, curved = np.split(order, [min(n_straight, max(len(order) - _BLOCK, 0))])
        self.share = len(curved) / len(order)  # of the points, which are worked out in full

        stiffness = (
            axes.T @ axes / s**2 + slopes[straight].T * steepness[straight] @ slopes[straight]
        )
        self._spring = np.eye(len(centre)) - stiffness
        self._pull = (axes.T @ centre / s**2 + height[straight] @ slopes[straight])[:, None]
        halves = (np.column_stack([slopes, offsets])[curved] / 2).astype(np.float32)
        self._blocks = np.split(halves, range(_BLOCK, len(halves), _BLOCK))

    def __call__(self, u: Array) -> Array:
        padded = np.ones((len(u) + 1, u.shape[1]), np.float32)  # the ones multiply the offsets
        padded[:-1] = u
        total = self._spring @ np.ascontiguousarray(u) - self._pull
        for halves in self._blocks:
            z = halves @ padded
            np.tanh(z, out=z)
            z += 1  # 1 + tanh(a / 2) is twice the sigmoid, and the quickest way to it
            total -= (halves.T @ z)[:-1]
        return total


def _straight_lines(mean: Array, sd: Array) -> tuple[Array, Array, Array]:
    """The line that best fits the sigmoid over each Gaussian range of activations.

    Returns its height at the mean, its slope, and the mean square of the force that it misses.
    """
    nodes, weights = roots_hermitenorm(9)
    weights = weights / weights.sum()
    p = expit(mean[:, None] + sd[:, None] * nodes)
    height, rise = p @ weights, p @ (weights * nodes)
    missed = p - height[:, None] - rise[:, None] * nodes
    return height, rise / sd, missed**2 @ weights * sd**2
