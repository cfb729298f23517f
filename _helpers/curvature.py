"""The second derivatives of E: H = sum[p1 (1 - p1) u u^T] + I / s^2, where u = (x1, x2, 1)."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit

from _helpers import Array, check


def laplace_axes(w: Array, x: ArrayLike, s: float) -> Array:
    """A matrix L such that L @ L.T is the inverse of the loss's curvature (Hessian) at w."""
    check.positive(s, "s")
    inputs = np.insert(np.atleast_2d(check.points(x)), 2, 1.0, axis=1)
    a = (inputs @ check.network(w))[:, None]
    # Factoring the Hessian's square root keeps twice the digits, which unscaled data needs.
    root = np.vstack([np.sqrt(expit(a) * expit(-a)) * inputs, np.eye(3) / s])
    return np.linalg.inv(np.linalg.qr(root, mode="r"))
