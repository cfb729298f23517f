"""Measuring the plane by the training points' own spread, so that their units do not matter."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from helpers import Array

_FAR = 2.0  # sds of the data


def standardiser(x: Array) -> tuple[Array, Array]:
    """The centre and scale that give each feature mean 0 and sd 1. A constant one keeps scale 1."""
    return x.mean(axis=0), np.where(np.ptp(x, axis=0) > 0, x.std(axis=0), 1.0)


def far_from(x: Array, points: Mapping[str, ArrayLike]) -> list[str]:
    """The points that are over two sds from every training point.

    The sd is the data's own in that direction (Mahalanobis's distance), so a point can be far by
    lying off the line along which two correlated features go together.
    """
    centre, scale = standardiser(x)
    z = (x - centre) / scale
    metric = np.linalg.inv(z.T @ z / len(z) + 1e-6 * np.eye(2))  # collinear data has no width
    gaps = {name: (x - np.asarray(point)) / scale for name, point in points.items()}
    return [name for name, gap in gaps.items() if np.vecdot(gap @ metric, gap).min() > _FAR**2]
