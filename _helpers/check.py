"""Each check hands back its argument, fit for use, or raises a ValueError that names the cause."""

import math
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from _helpers import Array, Energy

# The cure for a posterior too sharp for the numerical methods. Either half alone may not do.
RESCALE = "Standardise the features, and keep s at 10 or less."


def weights(w: ArrayLike) -> Array:
    return _rows(w, 3, "w")


def network(w: ArrayLike) -> Array:
    """One set of weights."""
    w = np.asarray(w, dtype=float)
    if w.shape != (3,):
        raise ValueError(f"w must have shape (3,), not {w.shape}")
    return w


def ensemble(samples: ArrayLike) -> Array:
    """Many sets of weights, one a row."""
    samples = np.asarray(samples, dtype=float)
    if samples.ndim != 2 or samples.shape[1] != 3:
        raise ValueError(f"samples must have shape (K, 3), not {samples.shape}")
    return samples


def points(x: ArrayLike) -> Array:
    x = _rows(x, 2, "x")
    if not np.isfinite(x).all():
        raise ValueError("x contains NaN or infinity")
    return x


def data(x: ArrayLike, y: ArrayLike, s: float) -> tuple[Array, Array]:
    x, y = np.asarray(x, dtype=float), np.asarray(y)
    positive(s, "s")
    if x.ndim != 2 or x.shape[1] != 2 or y.shape != x.shape[:1]:
        raise ValueError(f"x must have shape (n, 2) and y shape (n,), not {x.shape} and {y.shape}")
    if (odd := y[(y != 0) & (y != 1)]).size:
        raise ValueError(f"the labels y must be 0 or 1, not {odd.tolist()[0]!r}")
    return points(x), y.astype(float)


def positive(value: float, name: str) -> float:
    if not 0 < value < math.inf:
        raise ValueError(f"{name} must be positive and finite, not {value}")
    return value


def count(n: float, name: str, least: int = 1) -> int:
    """A whole number, however it was typed: 1e6 will do."""
    if not (isinstance(n, Real) and least <= n < math.inf and n == int(n)):
        raise ValueError(f"{name} must be an integer of at least {least}, not {n!r}")
    return int(n)


def starting_energy(energy: Energy, w: Array, step: float, vectorized: bool = False) -> float:
    """E(w), once the arguments have been found fit to start a chain."""
    positive(step, "step")
    if w.ndim != 1 or not w.size or not np.isfinite(w).all():
        raise ValueError(f"start must be one vector of finite numbers, not {w} (shape {w.shape})")
    batch = np.tile(w, (len(w) + 1, 1)) if vectorized else w
    e = np.asarray(energy(batch), dtype=float)
    if e.shape != batch.shape[:-1]:
        each = "row, since vectorized=True" if vectorized else "call"
        raise ValueError(f"energy must return one number per {each}; it gave shape {e.shape}")
    if not np.isfinite(e).all():
        raise ValueError(f"the energy at the start is {e.flat[0]}; it must not be NaN or infinite")
    return float(e.flat[0])


def arrived(slope: Array, w: Array, s: float) -> bool:
    """Whether Newton's method may stop. A w* far smaller than s is wanted to as many digits."""
    return math.hypot(*slope) <= 1e-10 * min(1.0, math.hypot(*w) / s)


def optimum(w: Array, slope: Array) -> Array:
    """w, if it is within 1e-4 posterior sd of the minimum."""
    if not math.hypot(*slope) < 1e-4:
        raise ValueError(f"w* is lost in rounding error. {RESCALE}")
    return w


def _rows(values: ArrayLike, width: int, name: str) -> Array:
    values = np.asarray(values, dtype=float)
    if values.ndim not in (1, 2) or values.shape[-1] != width:
        raise ValueError(f"{name} must have shape ({width},) or (n, {width}), not {values.shape}")
    return values
