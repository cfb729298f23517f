"""The second derivatives of E: H = sum[p1 (1 - p1) u u^T] + I / s^2, where u = (x1, x2, 1)."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit

from _helpers import Array


def laplace_axes(w: Array, x: ArrayLike, s: float) -> Array:
    """A matrix L such that L @ L.T is the inverse of the loss's curvature (Hessian) at w."""
    inputs = np.insert(np.asarray(x, dtype=float), 2, 1.0, axis=1)
    a = (inputs @ w)[:, None]
    # Factoring the Hessian's square root keeps twice the digits, which unscaled data needs.
    root = np.vstack([np.sqrt(expit(a) * expit(-a)) * inputs, np.eye(3) / s])
    return np.linalg.inv(np.linalg.qr(root, mode="r"))
