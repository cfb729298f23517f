"""Whether a case is far from the training points, beside their own distances from each other."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from _helpers import Array

_LEAST = 2.0  # sds of the data: however dense the points are, nothing nearer than this is far
_SHARE = 0.99  # of the training points have a neighbour within the reach
_BLOCK = 500  # points at a time


class Neighbourhood:
    """All that is within reach of some training point. Every feature must be standardised.

    Distances are in the data's own sd in each direction (Mahalanobis's), so a case can be far by
    lying off the line along which two correlated features go together.
    """

    def __init__(self, z: Array) -> None:
        z = np.unique(z, axis=0)  # a repeated row is no neighbour of itself
        self._centre = z.mean(axis=0)
        z = z - self._centre
        # As if one more point lay along each axis, so that collinear data has some width.
        cov = (z.T @ z + np.eye(z.shape[1])) / len(z)
        self._rounding = np.linalg.inv(np.linalg.cholesky(cov)).T
        self._points = z @ self._rounding
        self._squares = np.vecdot(self._points, self._points)

    @cached_property
    def reach(self) -> float:
        n = len(self._points)
        if n < 2:
            return _LEAST
        distances = [self._to_the_others(i) for i in range(0, n, -(-n // _BLOCK))]
        return max(_LEAST, float(np.quantile(distances, _SHARE, method="lower")))

    def excludes(self, z: Array) -> NDArray[np.bool_]:
        """For each row, whether it is out of reach of every training point."""
        cases, far = (z - self._centre) @ self._rounding, np.ones(len(z), dtype=bool)
        for first in range(0, len(self._points), _BLOCK):
            points, left = self._points[first : first + _BLOCK], cases[far]
            squares = (np.vecdot(points, points) - 2 * left @ points.T).min(axis=1)
            far[far] = squares + np.vecdot(left, left) > self.reach**2
        return far

    def _to_the_others(self, i: int) -> float:
        """The distance from a training point to its nearest neighbour, as if it were a new case.

        A point widens the data in its own direction, and with many features that hides most of
        its distance. So take it out of the covariance, by Sherman and Morrison's formula.
        """
        point, n = self._points[i], len(self._points)
        overlaps, own = self._points @ point, point @ point
        squares = self._squares - 2 * overlaps + own
        squares += (overlaps - own) ** 2 / (n - 1 - own)
        return float(np.sqrt(np.delete(squares, i).min().clip(min=0)))
